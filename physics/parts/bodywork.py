"""The box of a car's body and its outline. `touches` finds where they meet the ground and the walls."""

from __future__ import annotations

import math

from slipangle.physics.cars.sheet import Sheet, Vector
from slipangle.physics.dynamics.body import BodySpec, Box
from slipangle.physics.parts.specs import from_car, from_wheel
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Vec3,
)


def _half_body(sheet: Sheet) -> Vector:
    shape = sheet.shape
    return shape.length / 2, shape.width / 2, (shape.height - shape.clearance) / 2


def _middle(sheet: Sheet) -> float:
    """m from the ground to the middle of the body."""
    return (sheet.shape.height + sheet.shape.clearance) / 2 + sheet.car.suspension.ride_offset


def _half_outline(sheet: Sheet) -> Vector:
    x, y, z = _half_body(sheet)
    ends = max(x, *(abs(wheel.x) + wheel.radius for wheel in sheet.wheels))
    sides = max(y, *(abs(wheel.y) + wheel.width / 2 for wheel in sheet.wheels))
    return ends, sides, max(_middle(sheet) + z, *(2 * wheel.radius for wheel in sheet.wheels)) / 2


def body_centre(sheet: Sheet) -> Vector:
    return sheet.from_com(0.0, 0.0, _middle(sheet))


class _Body(Box):
    centre: Vec3 = from_car(body_centre)
    half: Vec3 = from_car(_half_body)


class _Outline(Box):
    centre: Vec3 = from_car(lambda s: s.from_com(0.0, 0.0, _half_outline(s)[2]))
    half: Vec3 = from_car(_half_outline)


class Spec(BodySpec):
    body: _Body
    outline: _Outline
    friction: Lanes = from_car(lambda s: s.car.body.friction)
    restitution: Lanes = from_car(lambda s: s.car.body.restitution)
    impact_threshold: Lanes = from_car(lambda s: s.car.body.impact_threshold)


class SpecPerWheel(Block):
    face: Lanes = from_wheel(lambda _, wheel: math.copysign(wheel.width / 2, wheel.y) if wheel.y else 0.0)
    """m left from the hub to the wheel's outer side."""


class State(Block):
    airborne: Mask
    """Neither wheels nor body touch anything. The other fields cover the last control step."""
    hit_wall: Mask
    hit_ground: Mask
    impact_speed: Lanes
