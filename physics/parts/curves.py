"""Curves such as torque over engine speed, sampled evenly into one table that all cars share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.curves import Points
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


class Samples(NamedTuple):
    """A `Curve` before it has its place in the table."""

    values: NDArray[np.float64]
    per_input: float


def sample(points: Points, end: float, input_unit: float = 1.0) -> Samples:
    """From zero to `end`. The kernel's input is that of the points times `input_unit`."""
    values = np.interp(np.linspace(0.0, 1.0, CURVE_STEPS + 1) * end, *np.array(points).T)
    return Samples(values, CURVE_STEPS / (end * input_unit))


def look_up(curves: Table[CurvePoint], curve: Curve, at: Lanes) -> Lanes:
    """The value of a curve, which is level beyond its ends."""
    position = clamp(at * curve.per_input, 0.0, CURVE_STEPS)
    point = curves[curve.first_row + ints(position)]
    return point.value + point.rise * (position - floor(position))
