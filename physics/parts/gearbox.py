"""Choosing a gear, forward or reverse."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.sheet import RPM, Sheet, driven_radius
from slipangle.physics.parts.specs import from_car
from slipangle.physics.simd import (
    Block,
    Ints,
    Kept,
    Lanes,
    Mask,
    Row,
    dot,
    formula,
    inlined,
    ints,
    maximum,
    minimum,
    recall,
    routine,
    where,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, World

LEVER_THRESHOLD = 0.5
HUNTING_MARGIN = 0.95
"""A downshift must leave the engine this far under the speed at which it could shift up again."""
WHEELSPIN_ALLOWANCE = 1.12
"""Shifts follow road speed, so that wheelspin cannot cause hunting. The engine may lead it by this much."""


class Spec(Block):
    first_gear_row: Ints
    """Row of reverse in the fleet's table of gears; gear n lies n rows on."""
    top_gear: Ints = from_car(lambda s: len(s.gearbox.ratios))
    automatic: Mask = from_car(lambda s: s.gearbox.automatic)
    shift_time: Lanes = from_car(lambda s: s.gearbox.shift_time)
    shift_up_speed: Lanes = from_car(lambda s: s.gearbox.shift_up_rpm * RPM)
    reverse_below: Lanes = from_car(lambda s: s.gearbox.reverse_below)


class State(Block):
    gear: Ints
    """-1 for reverse, and from 1 up."""
    shift_clock: Lanes
    """s until the gear change is done."""
    shift_held: Mask


class Gear(NamedTuple):
    ratio: Lanes
    """rad of the engine per m of tread; negative in reverse."""
    shift_down_speed: Lanes
    lower_ratio: Lanes


class KeptGear(Kept):
    rows: Annotated[Row[Gear], 1]


def gear_rows(sheet: Sheet) -> NDArray[np.float64]:
    """The `ratio` and `shift_down_speed` of reverse, then of each forward gear."""
    gearbox, ratios = sheet.gearbox, np.array(sheet.gearbox.ratios)
    steady = HUNTING_MARGIN * gearbox.shift_up_rpm / WHEELSPIN_ALLOWANCE * ratios[1:] / ratios[:-1]
    down = np.concatenate([[0.0, 0.0], np.minimum(steady, gearbox.shift_down_rpm)]) * RPM
    radius = driven_radius(sheet.wheels)
    return np.column_stack([np.array([-gearbox.reverse, *ratios]) * gearbox.final_drive / radius, down])


@formula
def _gear_row(car: CarState) -> Ints:
    return car.spec.first_gear_row + maximum(car.gear, 0)


def selected_gear(car: CarState, world: World) -> Gear:
    return world.gears[_gear_row(car)]


def automatic_shifts(car: CarState, gear: Gear, speed: Lanes) -> tuple[Mask, Mask]:
    road_revs = speed * gear.ratio
    revs = minimum(car.engine_speed, road_revs * WHEELSPIN_ALLOWANCE)
    return revs > car.spec.shift_up_speed, road_revs < gear.shift_down_speed


def _manual_shifts(car: CarState, gear: Gear, speed: Lanes, ready: Mask) -> tuple[Mask, Mask]:
    """One gear per push of the lever. A downshift that would over-rev the engine is refused."""
    lever, fresh = car.controls.shift, ~car.shift_held
    car.shift_held = (abs(lever) > LEVER_THRESHOLD) & (ready | car.shift_held)
    safe = speed * gear.lower_ratio < car.spec.max_speed
    return fresh & (lever > LEVER_THRESHOLD), fresh & (lever < -LEVER_THRESHOLD) & safe


@formula
def _shift(car: CarState, world: World, gear: Gear) -> None:
    spec, speed = car.spec, dot(car.velocity, car.ahead)
    ready = (car.shift_clock <= 0.0) & (car.gear > 0)
    # With air control the pedals fly the car, and in a flip its nose passes through every direction.
    driving = ~(car.airborne & spec.has_air_control)
    wishes = zip(automatic_shifts(car, gear, speed), _manual_shifts(car, gear, speed, ready), strict=True)
    up, down = (ready & where(spec.automatic, automatic & driving, manual) for automatic, manual in wishes)
    up, down = up & (car.gear < spec.top_gear), down & (car.gear > 1)
    shifted = car.gear + ints(up) - ints(down)
    backward = (car.controls.throttle < 0.0) & (speed < spec.reverse_below)
    forward = (car.controls.throttle > 0.0) & (speed > -spec.reverse_below) & (car.gear < 0)
    car.gear = where(backward & driving, -1, where(forward & driving, 1, shifted))
    car.shift_clock = where(up | down, spec.shift_time, maximum(car.shift_clock - world.dt, 0.0))


@routine
def _in_gear(car: CarState, world: World, kept: KeptGear) -> None:
    recall(kept, world.gears, _gear_row(car))


@inlined
def change_gear(car: CarState, world: World, kept: KeptGear) -> Lanes:
    """Shift if it is time to, and return the ratio that drives this step."""
    _in_gear(car, world, kept)
    _shift(car, world, kept.rows[0])
    _in_gear(car, world, kept)
    return kept.rows[0].ratio
