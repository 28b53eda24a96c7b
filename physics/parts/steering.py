"""From the steer input to the direction of each wheel."""

from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.state import CarState, WheelState, World
from slipangle.physics.simd import Lanes, Vec3, approach, formula, maximum, norm, sin_cos

MIN_PIVOT = 0.05
"""Keeps an inner wheel from turning past a right angle when the centre of the turn lies under the car."""


def tangent(angle: Lanes) -> Lanes:
    sine, cosine = sin_cos(angle)
    return sine / cosine


@formula
def commanded_angle(car: CarState, world: World) -> Lanes:
    return car.controls.steer * look_up(world.curves, car.spec.lock, norm(car.velocity))


@formula
def turn_steering(car: CarState, world: World, target: Lanes) -> Lanes:
    """Move toward an angle, and return the tangent of the angle reached."""
    car.steer_angle = approach(car.steer_angle, target, car.spec.steer_rate * world.dt)
    return tangent(car.steer_angle)


@formula
def axle_direction(car: CarState, wheel: WheelState, steering: Lanes) -> Vec3:
    """Along the wheel's axle to the left, and not of unit length. Full Ackermann aims all at one centre."""
    from_middle = wheel.spec.droop.y - car.spec.body.centre.y
    pivot = maximum(1.0 - car.spec.ackermann * from_middle * steering / car.spec.wheelbase, MIN_PIVOT)
    return car.left * pivot - car.ahead * (wheel.spec.steer * steering)
