"""Tyre forces from combined slip.

A wheel's spin is too stiff to advance explicitly. `grip_road` draws the chord from the origin of the force
curve to the present slip, the driveline solves the spins against that chord, and `push_chassis` then takes
the force at the new spin.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from slipangle.physics.cars.sheet import Grip
from slipangle.physics.dynamics.body import push
from slipangle.physics.parts.specs import Group, from_car, from_wheel
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    Vec3,
    at_least,
    blend,
    clamp,
    cross,
    dot,
    flush,
    formula,
    lanes,
    maximum,
    minimum,
    ramp,
    shortcut,
    sqrt,
    unit,
    where,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Footprint, WheelState, Work, World

MAX_LOAD_LOSS = 0.5
"""Load sensitivity never takes more than this share of the grip, so more load never gives less force."""
HOLD_PER_STEP = 0.12
"""Share of the slip that the tread stores in one step. It leaves the spring so made well damped."""
MAX_HELD = 0.6
"""Slip that the tread can store, as a share of the peak slip. Beyond it a parked car slides."""


from_grip = Group[Grip]()


class GripCurve(Block):
    """A tyre's force in one direction, over slip measured in multiples of the peak slip."""

    per_peak: Lanes = from_grip(lambda way: 1 / way.peak_slip)
    grip: Lanes = from_grip(lambda way: way.peak_grip)
    shape: Lanes = from_grip(lambda way: way.stiffness * way.peak_slip / way.peak_grip)
    """The initial slope, with slip and force both 1 at the peak."""
    per_fall: Lanes = from_grip(lambda way: 1 / (way.sliding_slip / way.peak_slip - 1))
    """One over the span of slip from the peak to full sliding."""
    loss: Lanes = from_grip(lambda way: 1 - way.sliding_grip / way.peak_grip)
    """Share of the peak force that sliding loses."""


class Tyre(Block):
    along: GripCurve = from_grip.block(GripCurve, lambda s: s.along)
    across: GripCurve = from_grip.block(GripCurve, lambda s: s.across)


class Spec(Tyre):
    load_sensitivity: Lanes = from_car(lambda s: s.car.tyres.load_sensitivity)
    per_mean_load: Lanes = from_car(lambda s: len(s.wheels) / (s.car.chassis.mass * s.car.chassis.gravity))
    rolling_resistance: Lanes = from_car(lambda s: s.car.tyres.rolling_resistance)
    wheel_reaction: Lanes = from_car(lambda s: s.car.chassis.wheel_reaction)
    creep_speed: Lanes
    """m/s, set by the fleet. Slip is measured against at least this speed, or a slow car would shake."""


class SpecPerWheel(Block):
    mass: Lanes = from_wheel(lambda _, wheel: wheel.inertia / (wheel.radius * wheel.radius))
    """Wheels are solved in tread speed and force, so their radii may differ."""
    grip: Lanes = from_wheel(lambda _, wheel: wheel.grip)


class StatePerWheel(Block):
    tread_speed: Lanes
    slip_ratio: Lanes
    side_slip: Lanes
    """Tangent of the slip angle, positive when the wheel slides to its left."""
    held_along: Lanes
    """Slip stored in the deflected tread, which holds a car at rest."""
    held_across: Lanes
    force_along: Lanes
    force_across: Lanes


def combined_slip(tyre: Tyre, wheel: WheelState) -> tuple[Lanes, Lanes]:
    """Slip as a multiple of the peak slip, and the share of its square that is sideways."""
    along, across = wheel.slip_ratio * tyre.along.per_peak, wheel.side_slip * tyre.across.per_peak
    square = along * along + across * across + NEGLIGIBLE
    return sqrt(square), across * across / square


def _chord(tyre: Tyre, grip: Lanes, slip: Lanes, sideways: Lanes) -> Lanes:
    """Force over slip, which is 1 at the peak. The curve is a blend of the two directions' curves."""
    shape = blend(tyre.along.shape, tyre.across.shape, sideways)
    square = minimum(slip * slip, 1.0)
    rising = shape / sqrt(1.0 + square * (shape * shape - 2.0 + square))
    is_plain = (slip <= 1.0) | (grip == 0.0)
    return grip * shortcut(is_plain, lambda: rising, lambda: _past_peak(tyre, slip, sideways, rising))


def _past_peak(tyre: Tyre, slip: Lanes, sideways: Lanes, rising: Lanes) -> Lanes:
    fallen = ramp((slip - 1.0) * blend(tyre.along.per_fall, tyre.across.per_fall, sideways))
    loss = blend(tyre.along.loss, tyre.across.loss, sideways) * fallen * fallen * (3.0 - 2.0 * fallen)
    return rising * (1.0 - loss) / maximum(slip, 1.0)


def aim_tyre(foot: Footprint, axle: Vec3) -> None:
    foot.forward = unit(cross(axle, foot.normal))


def measure_slip(car: CarState, wheel: WheelState, foot: Footprint) -> Lanes:
    """Returns the speed along the wheel, in creep speeds."""
    along, across = (
        dot(foot.velocity, foot.forward),
        dot(foot.velocity, cross(foot.normal, foot.forward)),
    )
    creep = car.spec.creep_speed * maximum(wheel.load / wheel.spec.static_load, 1.0)
    foot.per_speed = 1.0 / at_least(abs(along), creep)
    # Under the creep speed the stored slip makes up the rest, so steady slip is true at any speed.
    stored = 1.0 - abs(along) * foot.per_speed
    wheel.slip_ratio = (wheel.tread_speed - along) * foot.per_speed + wheel.held_along * stored
    wheel.side_slip = across * foot.per_speed + wheel.held_across * stored
    return abs(along) / creep


@formula
def grip_road(car: CarState, tyre: Tyre, wheel: WheelState, foot: Footprint) -> None:
    spec = car.spec
    load_loss = minimum(spec.load_sensitivity * (wheel.load * spec.per_mean_load - 1.0), MAX_LOAD_LOSS)
    grip = wheel.load * wheel.spec.grip * foot.grip * (1.0 - load_loss)
    grip *= 1.0 - wheel.spec.handbrake_loss * car.handbrake
    chord = _chord(tyre, grip, *combined_slip(tyre, wheel))
    foot.stiffness_along = chord * tyre.along.grip * tyre.along.per_peak
    across_share = -chord * wheel.side_slip * tyre.across.per_peak
    wheel.force_across = across_share * tyre.across.grip
    # The spin may leave the chord's range within the step; the force still keeps to the friction ellipse.
    foot.most_force = tyre.along.grip * sqrt(maximum(grip * grip - across_share * across_share, 0.0))


@formula
def free_wheel(world: World, wheel: WheelState, foot: Footprint) -> None:
    """Find the tread speed that the road alone would leave, and how a force would change it."""
    foot.give = world.dt / (wheel.spec.mass + world.dt * foot.stiffness_along * foot.per_speed)
    foot.free_speed = wheel.tread_speed - foot.give * foot.stiffness_along * wheel.slip_ratio


@formula
def push_chassis(
    car: CarState, world: World, work: Work, wheel: WheelState, foot: Footprint, tread_speed: Lanes
) -> None:
    wheel.slip_ratio += (tread_speed - wheel.tread_speed) * foot.per_speed
    # What spins a wheel up is taken from the body.
    spinning_up = (tread_speed - wheel.tread_speed) * wheel.spec.mass * wheel.spec.radius / world.dt
    work.torque -= car.left * (car.spec.wheel_reaction * spinning_up)
    wheel.tread_speed = flush(tread_speed)
    wheel.force_along = clamp(foot.stiffness_along * wheel.slip_ratio, -foot.most_force, foot.most_force)
    side = cross(foot.normal, foot.forward)
    push(work, foot.forward * wheel.force_along + side * wheel.force_across, foot.arm)


@formula
def store_slip(tyre: Tyre, wheel: WheelState) -> None:
    along = blend(wheel.held_along, wheel.slip_ratio, Lanes.of(HOLD_PER_STEP))
    across = blend(wheel.held_across, wheel.side_slip, Lanes.of(HOLD_PER_STEP))
    x, y = along * tyre.along.per_peak, across * tyre.across.per_peak
    square, is_loaded = x * x + y * y, wheel.load > 0.0
    fits = (square < 0.99 * MAX_HELD**2) | ~is_loaded
    share = shortcut(fits, lambda: lanes(1.0), lambda: MAX_HELD / maximum(sqrt(square), MAX_HELD))
    kept = where(is_loaded, share, 0.0)
    wheel.held_along, wheel.held_across = flush(along * kept), flush(across * kept)
