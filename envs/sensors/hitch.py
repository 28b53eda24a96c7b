"""What a car that tows knows of its trailer."""

from collections.abc import Iterable

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.now import Now
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.hitch import hitch_of, trailer_of
from slipangle.physics.simd import Lanes, dot, ints, where

ANGLE_SCALE, RATE_SCALE = 0.6, 0.25
"""rad; and paces over the wheelbase."""


@register_sensor
class HitchSensor(Sensor):
    name = "hitch"
    entries = (
        Entry("angle", "from the car's heading to the trailer's, positive left", "rad", ANGLE_SCALE),
        Entry("rate", "at which that grows", "rad/s", lambda car: RATE_SCALE * car.pace / car.wheelbase),
    )

    def read(self, now: Now) -> Iterable[Lanes]:
        """With no trailer, `trailer_of` is the car itself, and both are zero."""
        car, tows = now.car, ints(now.world.towing.trailer_slot) != 0
        angle = where(tows, hitch_of(car, now.world).angle, 0.0)
        rate = dot(trailer_of(car, now.world).omega - car.omega, car.up)
        return angle / ANGLE_SCALE, rate * now.wheelbase / (RATE_SCALE * pace_of(car))
