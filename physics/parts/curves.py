"""Curves such as torque over engine speed, sampled evenly into one table that all cars share."""

from typing import NamedTuple

from slipangle.physics.simd import Block, Ints, Lanes, Table, clamp, floor, ints

CURVE_STEPS = 256


class CurvePoint(NamedTuple):
    value: Lanes
    rise: Lanes
    """To the next point."""


class Curve(Block):
    first_row: Ints
    per_input: Lanes
    """Rows per unit of the input."""


def look_up(curves: Table[CurvePoint], curve: Curve, at: Lanes) -> Lanes:
    """The value of a curve, which is level beyond its ends."""
    position = clamp(at * curve.per_input, 0.0, CURVE_STEPS)
    point = curves[curve.first_row + ints(position)]
    return point.value + point.rise * (position - floor(position))
