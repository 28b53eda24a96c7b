"""Works the pedals and the gear lever, from the force that the plan asks for and the tyres allow.

The drivers in `agents.drivers` import several of these constants, and their results are released.
"""

from typing import NamedTuple

from slipangle.envs.drivers.feel import Feel
from slipangle.envs.drivers.guide import Room, View, between, lane_at, off_line, own_line
from slipangle.physics.parts.engine import full_and_closed_torque
from slipangle.physics.parts.gearbox import automatic_shifts, selected_gear
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Lanes,
    blend,
    clamp,
    formula,
    lanes,
    maximum,
    minimum,
    ramp,
    where,
)

SPEED_TIME = 0.6
"""Beats in which an error of speed is taken out."""
SPEED_STEPS = 1.5
"""The fewest control steps for that."""
LEAST_BRAKING = 0.3
"""g that it may brake with even when cornering takes all the grip."""
EASING_SLIP, CUT_SLIP = 0.6, 1.05
"""Multiples of the peak slip at which the throttle starts to ease, and gives no force."""
LOCKING_SLIP = 0.8
"""That at which the brake starts to ease."""
TAIL_SLIPS = (1.0, 0.55)
"""Multiples of the peak slip angle at the rear, at which it brakes not at all, and freely."""
WIDE_WHEELBASES = 0.37
WIDE_SLOWING = 0.05
"""Share of speed given up for each `WIDE_WHEELBASES` that it runs wide, past the first."""


class Forces(NamedTuple):
    """N forward at the wheels."""

    full: Lanes
    closed: Lanes
    """At each end of the throttle."""
    steady: Lanes
    """What holds the speed."""
    most: Lanes
    """What the driver is willing to ask of the engine and the tyres."""
    easing: Lanes
    """The share of that which is left as the driven tyres spin, or the steered ones wash out."""


@formula
def forces_now(car: CarState, world: World, view: View, feel: Feel) -> Forces:
    spec, ratio = car.spec, abs(selected_gear(car, world).ratio)
    full, closed = (ratio * torque for torque in full_and_closed_torque(car, world))
    uphill = spec.gravity * (spec.rolling_resistance + car.ahead.z)
    steady = spec.mass * uphill + spec.drag * view.motion.forward**2
    most = minimum(feel.traction, minimum(blend(steady, full, view.model.effort), full))
    slip = maximum(feel.driven_slip / feel.driven_load, feel.steered_slip / feel.steered_load)
    return Forces(full, closed, steady, most, between(slip, CUT_SLIP, EASING_SLIP))


def pedal(car: CarState, world: World, view: View, feel: Feel, room: Room) -> Lanes:
    """Throttle above zero, and brake below."""
    full, closed, steady, most, easing = forces_now(car, world, view, feel)
    force = steady + car.spec.mass * _acceleration(car, world, view, room)
    # Easing goes toward no force at all: on ice or in a slide, a shut throttle would spin the car as well.
    force *= where(force < 0.0, between(feel.rear_slip / feel.rear_load, *TAIL_SLIPS), 1.0)
    push = clamp(force, -feel.traction, most) * easing
    throttle = ramp((push - closed) / maximum(full - closed, NEGLIGIBLE))
    return where(force > closed, throttle, -_brake(car, view, feel, closed - force))


def _acceleration(car: CarState, world: World, view: View, room: Room) -> Lanes:
    offset, speed, share = car.ground.offset, view.motion.forward, off_line(car, view, room)
    line, lane = own_line(view), lane_at(view, offset)
    goal = lane_at(view, blend(offset, room.goal, room.urge))
    wide = abs(offset - line.offset) / (WIDE_WHEELBASES * car.spec.wheelbase) - 1.0
    caution = 1.0 - WIDE_SLOWING * clamp(wide, 0.0, 3.0)
    now = blend(line.speed * caution, minimum(lane.speed, goal.speed), share)
    later = blend(line.later_speed * caution, minimum(lane.later_speed, goal.later_speed), share)
    seconds = maximum(SPEED_TIME * view.motion.beat, SPEED_STEPS * world.period)
    holding = where(room.speed > 0.0, 0.0, LEAST_BRAKING * car.spec.gravity)
    following = (maximum(room.speed, 0.0) - speed) / seconds - holding
    return minimum((later - now) * speed / view.lead + (now - speed) / seconds, following)


def _brake(car: CarState, view: View, feel: Feel, force: Lanes) -> Lanes:
    most = maximum(
        minimum(feel.spare, view.model.locking * feel.load), LEAST_BRAKING * car.spec.mass * car.spec.gravity
    )
    easing = maximum(feel.braked_slip / (LOCKING_SLIP * feel.braked_load), 1.0)
    return ramp(minimum(force, most) / (feel.pads * easing))


def shift(car: CarState, world: World, view: View) -> Lanes:
    """Works a manual gearbox as the automatic would, letting go of the lever on every other step."""
    up, down = automatic_shifts(car, selected_gear(car, world), view.motion.forward)
    return where((car.steps & 1) != 0, lanes(up) - lanes(down), 0.0)
