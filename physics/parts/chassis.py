"""The chassis: its mass, what the air does to it, and the care of a car that has blown up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from slipangle.physics.dynamics.body import BodySpec
from slipangle.physics.parts.specs import from_car
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    Mask,
    Vec3,
    any_car,
    dot,
    formula,
    is_finite,
    maximum,
    minimum,
    norm,
    sqrt,
    where,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Work, World

AIR_DENSITY = 1.2
DIVERGED_SPEED = 1000.0
"""m/s and rad/s. No sound simulation gets here."""
RUNAWAY_SPEED = 10_000.0
"""m/s and rad/s: more than the longest fall gives, and far from the end of float32."""


class Spec(BodySpec):
    mass: Lanes = from_car(lambda s: s.car.chassis.mass)
    inertia: Vec3 = from_car(lambda s: s.shape.inertia)
    gravity: Lanes = from_car(lambda s: s.car.chassis.gravity)
    scale: Lanes = from_car(lambda s: s.car.chassis.wheelbase)
    wheelbase: Lanes = from_car(lambda s: s.car.chassis.wheelbase)
    ride_height: Lanes = from_car(lambda s: s.ride_height)
    linear_damping: Lanes = from_car(lambda s: s.car.chassis.linear_damping)
    angular_damping: Lanes = from_car(lambda s: s.car.chassis.angular_damping)
    drag: Lanes = from_car(lambda s: AIR_DENSITY / 2 * s.shape.drag_area)
    """N per (m/s)2."""
    downforce: Lanes = from_car(lambda s: AIR_DENSITY / 2 * s.car.chassis.downforce_area)
    downforce_arm: Lanes = from_car(
        lambda s: s.car.chassis.wheelbase * (s.shape.downforce_front - s.car.chassis.front_weight)
    )
    """m forward of the centre of mass."""


class State(Block):
    blown_up: Mask
    """Since the car was placed."""


def pace_of(car: CarState) -> Lanes:
    """m/s, the unit of speed that suits a car of any size: about 5 for a road car."""
    return sqrt(car.spec.wheelbase * car.spec.gravity)


def has_diverged(car: CarState) -> Mask:
    fastest = maximum(norm(car.velocity), norm(car.omega))
    sound = (fastest < DIVERGED_SPEED) & is_finite(car.ground.height + car.engine_speed + car.drive_force)
    return car.blown_up | ~sound


@formula
def find_runaways(car: CarState) -> bool:
    car.blown_up |= dot(car.velocity, car.velocity) + dot(car.omega, car.omega) > RUNAWAY_SPEED**2
    return any_car(car.blown_up)


@formula
def hold_runaways(car: CarState) -> None:
    """Keep a car that has blown up where it is, so that its numbers stay finite."""
    still = Vec3(0.0, 0.0, 0.0)
    car.velocity, car.momentum, car.omega, car.acceleration = (
        where(car.blown_up, still, each) for each in (car.velocity, car.momentum, car.omega, car.acceleration)
    )


@formula
def meet_air(car: CarState, world: World, work: Work) -> None:
    """Start the step's sums with drag, downforce and damping."""
    spec = car.spec
    # Resistance may stop the car within a step, but never turn it back.
    resistance = minimum(
        spec.drag * norm(car.velocity) + spec.linear_damping * spec.mass, spec.mass / world.dt
    )
    work.force, torque = air_load(car, resistance, spec.downforce)
    work.torque = torque - car.momentum * spec.angular_damping


def air_load(car: CarState, resistance: Lanes, wings: Lanes) -> tuple[Vec3, Vec3]:
    """The force and torque from a resistance in N per m/s, and from downforce in N per (m/s)2."""
    forward = dot(car.velocity, car.ahead)
    downforce = wings * forward * forward
    # Like any lift it acts across the flow, and so cannot speed the car up.
    along_flow = dot(car.up, car.velocity) / (dot(car.velocity, car.velocity) + NEGLIGIBLE)
    force = -car.velocity * resistance - (car.up - car.velocity * along_flow) * downforce
    return force, car.left * (downforce * car.spec.downforce_arm)
