"""From the steer input to the direction of each wheel."""

from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.state import Car, Wheel, World
from slipangle.physics.simd import Lanes, Vec3, approach, formula, maximum, norm, sin_cos

MIN_PIVOT = 0.05
"""Keeps an inner wheel from turning past a right angle when the centre of the turn lies under the car."""


@formula
def turn_steering(car: Car, world: World) -> Lanes:
    """Move toward the commanded angle, and return its tangent."""
    target = car.controls.steer * look_up(world.curves, car.spec.lock, norm(car.velocity))
    car.steer_angle = approach(car.steer_angle, target, car.spec.steer_rate * world.dt)
    sine, cosine = sin_cos(car.steer_angle)
    return sine / cosine


@formula
def axle_direction(car: Car, wheel: Wheel, tangent: Lanes) -> Vec3:
    """Along the wheel's axle to the left, and not of unit length. Full Ackermann aims all at one centre."""
    from_middle = wheel.spec.droop.y - car.spec.body.centre.y
    pivot = maximum(1.0 - car.spec.ackermann * from_middle * tangent / car.spec.wheelbase, MIN_PIVOT)
    return car.left * pivot - car.ahead * (wheel.spec.steer * tangent)
