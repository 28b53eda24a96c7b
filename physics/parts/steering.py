"""From the steer input to the direction of each wheel."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from slipangle.physics.cars.sheet import Sheet
from slipangle.physics.parts.curves import Curve, Samples, look_up, sample
from slipangle.physics.parts.specs import from_car, from_wheel
from slipangle.physics.simd import Block, Lanes, Vec3, approach, formula, maximum, norm, sin_cos

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, WheelState, World

MIN_PIVOT = 0.05
"""Keeps an inner wheel from turning past a right angle when the centre of the turn lies under the car."""


def _lock(sheet: Sheet) -> Samples:
    degrees, per_speed = sample(sheet.max_angle, max(sheet.max_angle[-1][0], 1.0))
    return Samples(np.radians(degrees), per_speed)


class Spec(Block):
    lock: Curve = from_car(_lock)
    """Largest steering angle over speed."""
    steer_rate: Lanes = from_car(lambda s: math.radians(s.car.steering.rate))
    ackermann: Lanes = from_car(lambda s: s.car.steering.ackermann)


class SpecPerWheel(Block):
    steer: Lanes = from_wheel(lambda s, wheel: 0.0 if s.car.crawler else wheel.steer)


class State(Block):
    steer_angle: Lanes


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
