"""Choosing a gear, forward or reverse."""

from slipangle.physics.parts.state import CarState, Gear, World
from slipangle.physics.simd import Lanes, Mask, dot, formula, ints, maximum, minimum, where

LEVER_THRESHOLD = 0.5
WHEELSPIN_ALLOWANCE = 1.12
"""Shifts follow road speed, so that wheelspin cannot cause hunting. The engine may lead it by this much."""


def selected_gear(car: CarState, world: World) -> Gear:
    return world.gears[car.spec.first_gear_row + maximum(car.gear, 0)]


def _automatic_shifts(car: CarState, gear: Gear, speed: Lanes) -> tuple[Mask, Mask]:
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
def change_gear(car: CarState, world: World) -> Lanes:
    """Shift if it is time to, and return the ratio that drives this step."""
    spec, gear, speed = car.spec, selected_gear(car, world), dot(car.velocity, car.ahead)
    ready = (car.shift_clock <= 0.0) & (car.gear > 0)
    # With air control the pedals fly the car, and in a flip its nose passes through every direction.
    driving = ~(car.airborne & spec.air.fitted)
    wishes = zip(_automatic_shifts(car, gear, speed), _manual_shifts(car, gear, speed, ready), strict=True)
    up, down = (ready & where(spec.automatic, automatic & driving, manual) for automatic, manual in wishes)
    up, down = up & (car.gear < spec.top_gear), down & (car.gear > 1)
    shifted = car.gear + ints(up) - ints(down)
    backward = (car.controls.throttle < 0.0) & (speed < spec.reverse_below)
    forward = (car.controls.throttle > 0.0) & (speed > -spec.reverse_below) & (car.gear < 0)
    car.gear = where(backward & driving, -1, where(forward & driving, 1, shifted))
    car.shift_clock = where(up | down, spec.shift_time, maximum(car.shift_clock - world.dt, 0.0))
    return selected_gear(car, world).ratio
