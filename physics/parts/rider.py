"""The rider of a motorcycle, who leans first and then steers to balance the lean.

The steer input asks for the bend that it would give a car. The rider rolls toward the lean for that bend,
and steers so that cornering balances the present lean. In a steady bend the roll takes no torque. Elsewhere
the torque stands in for countersteering, and like that it draws its work from the forward motion.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from slipangle.physics.dynamics.body import to_body
from slipangle.physics.parts.assists import tilt_of
from slipangle.physics.parts.specs import from_car
from slipangle.physics.parts.steering import tangent
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    atan2,
    clamp,
    cross,
    dot,
    flush,
    formula,
    maximum,
    sqrt,
    where,
    with_sign,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Work, World

# Rates and times are in units of sqrt(wheelbase / gravity).
LEAN_FREQUENCY = 2.2
"""Of the roll, which is critically damped."""
YAW_GAIN, TRIM_GAIN = 0.3, 0.5
"""rad of steering for an error of yaw rate, and for the angle that it adds up to."""
MAX_TRIM = 0.05
MAX_STEER = math.radians(60)
BALANCING_SPEED = 2.0
"""Below this, steering can no longer balance a lean, and follows the input instead."""
FALLEN = math.radians(75)
"""The rider cannot pick the machine up from further over than this."""


class Spec(Block):
    max_lean: Lanes = from_car(lambda s: math.radians(s.car.lean.max_angle) if s.car.lean else 0.0)


class State(Block):
    steer_trim: Lanes
    """What a rider has learned to add, in this bend."""


@formula
def has_rider(car: CarState) -> Mask:
    return car.spec.max_lean > 0.0


def _riding(car: CarState) -> Mask:
    return has_rider(car) & (tilt_of(car.up) < FALLEN)


def _wanted_bend(car: CarState, work: Work) -> tuple[Lanes, Lanes]:
    """The curvature that the input asks for within the largest lean, and its sideways acceleration in g."""
    spec, speed = car.spec, dot(car.velocity, car.ahead)
    per_curvature = maximum(speed * speed / spec.gravity, 1e-6)
    most = tangent(spec.max_lean) / per_curvature
    curvature = clamp(tangent(work.wanted_angle) / spec.wheelbase, -most, most)
    return curvature, curvature * per_curvature


@formula
def steer_to_balance(car: CarState, world: World, work: Work) -> Lanes:
    """The steering angle that a rider aims for, or the wanted one where there is no rider."""
    spec, speed, beat = car.spec, dot(car.velocity, car.ahead), sqrt(car.spec.wheelbase / car.spec.gravity)
    curvature, pull = _wanted_bend(car, work)
    unbalanced = pull + car.left.z / maximum(car.up.z, math.cos(FALLEN))
    curvature -= unbalanced / maximum(speed * speed / spec.gravity, BALANCING_SPEED**2 * spec.wheelbase)
    error = where(car.on_wheels & (speed > 0.0), curvature * speed - car.omega.z, 0.0)
    trim = clamp(car.steer_trim + TRIM_GAIN * error * world.dt, -MAX_TRIM, MAX_TRIM)
    car.steer_trim = where(_riding(car), flush(trim), 0.0)
    angle = atan2(curvature * spec.wheelbase * car.up.z, Lanes.of(1.0)) + trim + YAW_GAIN * beat * error
    return where(_riding(car), clamp(angle, -MAX_STEER, MAX_STEER), work.wanted_angle)


def _drag_for(car: CarState, world: World, joules: Lanes) -> Lanes:
    """N along the nose that take this much from the forward motion in one step, or all that it has."""
    mass, speed = car.spec.mass, dot(car.velocity, car.ahead)
    slower = sqrt(maximum(speed * speed - 2.0 * joules / mass, 0.0))
    return (with_sign(slower, speed) - speed) * mass / world.dt


@formula
def lean_into_turn(car: CarState, world: World, work: Work) -> None:
    spec, omega = car.spec, to_body(car, car.omega)
    error = atan2(-_wanted_bend(car, work)[1], Lanes.of(1.0)) - atan2(car.left.z, car.up.z)
    frequency = LEAN_FREQUENCY * sqrt(spec.gravity / spec.wheelbase)
    quickening = frequency * (frequency * error - 2.0 * omega.x)
    wanted = spec.inertia.x * quickening + cross(omega, omega * spec.inertia).x
    torque = wanted - dot(work.torque, car.ahead)
    # Work against the roll is lost, as in a damper.
    joules = maximum(torque * (omega.x + 0.5 * quickening * world.dt) * world.dt, 0.0)
    work.torque = where(_riding(car), work.torque + car.ahead * torque, work.torque)
    work.force = where(_riding(car), work.force + car.ahead * _drag_for(car, world, joules), work.force)
