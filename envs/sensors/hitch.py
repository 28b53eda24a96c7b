"""What a car that tows knows of its trailer."""

from collections.abc import Iterable

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.physics.common.errors import InputError
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.hitch import hitch_of, trailer_of
from slipangle.physics.simd import Lanes, dot

ANGLE_SCALE, RATE_SCALE = 0.6, 0.25
"""rad; and paces over the wheelbase."""


@register_sensor
class HitchSensor(Sensor):
    name = "hitch"
    entries = (
        Entry("angle", "from the car's heading to the trailer's, positive left", "rad", ANGLE_SCALE),
        Entry("rate", "at which that grows", "rad/s", lambda car: RATE_SCALE * car.pace / car.wheelbase),
    )

    def names(self, rig: Rig) -> tuple[str, ...]:
        if not rig.tows:
            raise InputError("the sensor 'hitch' needs a trailer; give trailer='caravan', or leave it out")
        return self.entries

    def read(self, now: Now) -> Iterable[Lanes]:
        car = now.car
        rate = dot(trailer_of(car, now.world).omega - car.omega, car.up)
        return hitch_of(car, now.world).angle / ANGLE_SCALE, rate * now.wheelbase / (
            RATE_SCALE * pace_of(car)
        )
