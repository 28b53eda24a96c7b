"""Aids to the driver: ABS, traction control, the automatic handbrake and the tilt limit."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from slipangle.physics.dynamics.body import spin_from
from slipangle.physics.parts.specs import from_car
from slipangle.physics.parts.tyres import Tyre
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    Mask,
    Vec3,
    at_most,
    atan2,
    cross,
    dot,
    formula,
    maximum,
    norm,
    sqrt,
    unit,
    where,
    with_sign,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Footprint, WheelState, World

LEAST_SLIP_ROOM = 0.3
"""Share of the peak slip that the aids allow even when cornering takes all the grip."""
ABS_CUT_OUT = 0.25
"""Share of the creep speed under which ABS lets the wheels lock, so that the car can be held."""
HANDBRAKE_STEER = 0.5
"""Steer input past which braking pulls the automatic handbrake."""
RIGHTING_RATE = 2.0
"""rad/s at which a car that is beyond its tilt limit is brought back."""


class Spec(Block):
    anti_lock: Mask = from_car(lambda s: s.car.assists.abs)
    traction_control: Mask = from_car(lambda s: s.car.assists.traction_control)
    assisted_speed: Mask = from_car(lambda s: s.car.speed_control.assists)
    handbrake_above: Lanes = from_car(lambda s: s.car.handbrake.automatic_above)
    tilt_limit: Lanes = from_car(lambda s: math.radians(s.car.chassis.tilt_limit))


class State(Block):
    handbrake: Lanes
    """How far it is on, by hand or automatically."""


def _slip_room(tyre: Tyre, wheel: WheelState, foot: Footprint) -> Lanes:
    """m/s of sliding along the wheel that brings the tyre to its peak."""
    sideways = wheel.side_slip * tyre.across.per_peak
    share = sqrt(maximum(1.0 - sideways * sideways, LEAST_SLIP_ROOM**2))
    return share / (tyre.along.per_peak * foot.per_speed)


@formula
def has_anti_lock(car: CarState, world: World) -> Mask:
    """The speed controller may bring both aids with it."""
    return car.spec.anti_lock | (world.holds_speed & car.spec.assisted_speed)


@formula
def has_traction_control(car: CarState, world: World) -> Mask:
    return car.spec.traction_control | (world.holds_speed & car.spec.assisted_speed)


@formula
def anti_lock_speed(car: CarState, world: World) -> Lanes:
    """m/s above which it acts."""
    return where(has_anti_lock(car, world), ABS_CUT_OUT * car.spec.creep_speed, math.inf)


@formula
def anti_lock(above: Lanes, tyre: Tyre, wheel: WheelState, foot: Footprint, pads: Lanes) -> Lanes:
    """The most of the brake force that leaves the tyre at its peak."""
    ground_speed = dot(foot.velocity, foot.forward)
    rolling = with_sign(foot.free_speed + foot.give * wheel.drive_force, ground_speed)
    room = at_most(_slip_room(tyre, wheel, foot), 0.5 * abs(ground_speed))
    most = maximum(rolling - abs(ground_speed) + room, 0.0) / foot.give
    return where(abs(ground_speed) > above, at_most(pads, most), pads)


@formula
def traction_speed(car: CarState, tyre: Tyre, wheel: WheelState, foot: Footprint) -> Lanes:
    """This wheel's part of the greatest shaft speed that traction control allows, along the gear."""
    ground_speed = dot(foot.velocity, foot.forward)
    return wheel.spec.drive * (
        where(car.gear < 0, -ground_speed, ground_speed) + _slip_room(tyre, wheel, foot)
    )


@formula
def pull_handbrake(car: CarState) -> None:
    controls = car.controls
    automatic = (norm(car.velocity) > car.spec.handbrake_above) & (abs(controls.steer) > HANDBRAKE_STEER)
    car.handbrake = maximum(controls.handbrake, where(automatic, controls.brake, 0.0))


def tilt_of(up: Vec3) -> Lanes:
    return atan2(sqrt(up.x * up.x + up.y * up.y), up.z)


@formula
def has_tilt_limit(car: CarState) -> Mask:
    return car.spec.tilt_limit < math.pi


@formula
def limit_tilt(car: CarState, world: World) -> None:
    """Take out just the rotation that would carry the up axis outside its cone in this step."""
    allowed = maximum(car.spec.tilt_limit, tilt_of(car.up) - RIGHTING_RATE * world.dt)
    for _ in range(2):
        up = car.up + cross(car.omega, car.up) * world.dt
        axis = where(up.x * up.x + up.y * up.y > NEGLIGIBLE**2, unit(Vec3(up.y, -up.x, 0.0)), car.ahead)
        excess = tilt_of(up) - allowed
        twist = axis * (excess / (world.dt * dot(axis, spin_from(car, axis))))
        outside = (excess > 0.0) & has_tilt_limit(car)
        car.momentum = where(outside, car.momentum + twist, car.momentum)
        car.omega = where(outside, spin_from(car, car.momentum), car.omega)
