"""The state of a jump or a flight."""

from typing import Any

import numpy as np

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor, routine_code
from slipangle.envs.sensors.onboard import turning_rates
from slipangle.physics.dynamics.body import to_body
from slipangle.physics.ground.obstacles import relief_at
from slipangle.physics.ground.ribbon import own_site
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.flight import fall_time
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    Code,
    Lanes,
    Row,
    formula,
    lanes,
    maximum,
    routine,
)
from slipangle.physics.tracks.track import Track


@register_sensor
class Air(Sensor):
    name = "air"
    grounds = (Track,)
    entries = (
        Entry("jump_charge", "share of a full charge", span=(0, 1)),
        Entry("airborne", "1 in the air", span=(0, 1)),
        Entry("time", "of this flight so far", "s", lambda car: 2.0 * car.wheelbase / car.pace),
        Entry("height", "air over the bare road", "m", lambda car: 2.0 * car.wheelbase),
        Entry("clearance", "air over any ramp or gap beneath", "m", lambda car: 2.0 * car.wheelbase),
        Entry("climb", "vertical velocity", "m/s", lambda car: car.pace),
        Entry("fall_time", "until the car is down", "s", lambda car: 2.0 * car.wheelbase / car.pace),
        Entry("tilt_ahead", "the car's z axis, along the road"),
        Entry("tilt_left", "the car's z axis, across the road"),
        Entry("upright", "the car's z axis, upward"),
        *turning_rates(2.0),
        *(Entry(name, "net turn in this flight", "rad", np.pi) for name in ("rolled", "pitched", "yawed")),
    )

    def code(self, rig: Rig) -> Code:
        return routine_code(_read_air)


@formula
def _air(car: CarState, rise: Lanes, columns: Row[Lanes]) -> None:
    spec, road, up = car.spec, car.ground.road, car.up
    pace = pace_of(car)
    per_time, height = 0.5 * pace / spec.wheelbase, car.ground.height - spec.ride_height
    heights = (each / (2.0 * spec.wheelbase) for each in (height, height - rise))
    to_fall = fall_time(car, height - maximum(rise, 0.0))
    flight = (car.air_time * per_time, *heights, car.velocity.z / pace, to_fall * per_time)
    attitude = (up.x * road.cos + up.y * road.sin, up.y * road.cos - up.x * road.sin, up.z)
    rates, turned = to_body(car, car.omega) * (0.25 / per_time), car.air_turned * (1.0 / np.pi)
    columns.put(0, (car.jump_charge, lanes(car.airborne), *flight, *attitude, *rates.axes, *turned.axes))


@routine
def _read_air(car: CarState, world: World, episode: Any, numbers: Any, columns: Row[Lanes]) -> None:
    _air(car, relief_at(world.land.patches, own_site(car, world.land)).rise, columns)
