"""Choosing a gear, forward or reverse."""

from slipangle.physics.parts.state import Car, Gear, World
from slipangle.physics.simd import Lanes, dot, formula, ints, maximum, minimum, where

WHEELSPIN_ALLOWANCE = 1.12
"""Shifts follow road speed, so that wheelspin cannot cause hunting. The engine may lead it by this much."""


def selected_gear(car: Car, world: World) -> Gear:
    return world.gears[car.spec.first_gear_row + maximum(car.gear, 0)]


@formula
def change_gear(car: Car, world: World) -> Lanes:
    """Shift if it is time to, and return the ratio that drives this step."""
    spec, gear, speed = car.spec, selected_gear(car, world), dot(car.velocity, car.ahead)
    road_revs = speed * gear.ratio
    ready = (car.shift_clock <= 0.0) & (car.gear > 0)
    revs = minimum(car.engine_speed, road_revs * WHEELSPIN_ALLOWANCE)
    up = ready & (car.gear < spec.top_gear) & (revs > spec.shift_up_speed)
    down = ready & (car.gear > 1) & (road_revs < gear.shift_down_speed)
    shifted = car.gear + ints(up) - ints(down)
    backward = (car.controls.throttle < 0.0) & (speed < spec.reverse_below)
    forward = (car.controls.throttle > 0.0) & (speed > -spec.reverse_below) & (car.gear < 0)
    car.gear = where(backward, -1, where(forward, 1, shifted))
    car.shift_clock = where(up | down, spec.shift_time, maximum(car.shift_clock - world.dt, 0.0))
    return selected_gear(car, world).ratio
