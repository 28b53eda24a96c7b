"""The operations whose last bits may follow the CPU or the NumPy version, and twins whose bits do not.

The twins use only real + - * / and square roots, in a fixed order. IEEE 754 leaves those no choice. A
complex number may still be added to another, or multiplied by a real or an imaginary one.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.tracks.track import Complexes, Floats

QUARTER_HIGH, QUARTER_LOW = 1.5707963267341256, 6.077100506506192e-11
"""Pi / 2 in two parts. The first has 33 bits, so its multiples are exact."""
QUADRANTS = np.array([1.0, 1j, -1.0, -1j])
SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(8)]
COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(9)]
ARCTANGENT = [(-1) ** n / (2 * n + 1) for n in range(11)]
HALVINGS = 3
"""They bring a right angle within reach of that series."""
BOXES = 3
"""So many moving averages in a row spread as widely as the bell of the same reach."""


class Arithmetic(NamedTuple):
    """Points in plan are x + iy."""

    sin_cos: Callable[[Any], tuple[Any, Any]]
    tan: Callable[[Any], Any]
    direction: Callable[[Any], Any]
    """The point at 1 m from the origin, at an angle."""
    angle: Callable[[Any], Any]
    norm: Callable[[Any], Any]
    times: Callable[[Any, Any], Any]
    over: Callable[[Any, Any], Any]
    total: Callable[[Any], Any]
    """The sum along the last axis."""
    matmul: Callable[[Floats, Floats], Floats]
    solve: Callable[[Floats, Floats], Floats]
    """For a symmetric, positive definite matrix."""
    interp: Callable[[Floats, Floats, Floats], Floats]
    blur: Callable[[Floats, int], Floats]
    """Smooths with a bell that reaches so many samples each way, and drops that many at each end."""


@cache
def _bell(reach: int) -> Floats:
    """Weights that fall to zero with no kink, so that even a step blurs into a smooth curve."""
    weights = (1.0 - (np.arange(-reach, reach + 1) / reach) ** 2) ** 3
    return np.asarray(weights / weights.sum())


NATIVE = Arithmetic(
    sin_cos=lambda angle: (np.sin(angle), np.cos(angle)),
    tan=np.tan,
    direction=lambda angle: np.exp(1j * angle),
    angle=np.angle,
    norm=abs,
    times=operator.mul,
    over=operator.truediv,
    total=lambda values: values.sum(axis=-1),
    matmul=operator.matmul,
    solve=lambda matrix, wanted: np.asarray(np.linalg.solve(matrix, wanted), np.float64),
    interp=np.interp,
    blur=lambda values, reach: np.correlate(values, _bell(reach)),
)


def _series(coefficients: Sequence[float], value: Floats) -> Floats:
    """A polynomial in the square of the value, from its constant term up."""
    square = value * value
    result = coefficients[-1] * square
    for coefficient in coefficients[-2:0:-1]:
        result += coefficient
        result *= square
    return result + coefficients[0]


def _direction(angle: Floats | float) -> Complexes:
    angle = np.asarray(angle, np.float64)
    quarters = np.floor(angle * (2.0 / np.pi) + 0.5)
    rest = angle - quarters * QUARTER_HIGH - quarters * QUARTER_LOW
    near = _series(COSINE, rest) + 1j * (rest * _series(SINE, rest))
    return np.asarray(near * QUADRANTS[quarters.astype(np.int64) & 3])


def _sin_cos(angle: Floats) -> tuple[Floats, Floats]:
    point = _direction(angle)
    return point.imag, point.real


def _angle(point: Complexes) -> Floats:
    x, y = np.abs(point.real), point.imag
    for _ in range(HALVINGS):
        x = x + np.sqrt(x * x + y * y)
    angle = 2**HALVINGS * (y / x) * _series(ARCTANGENT, y / x)
    return np.asarray(np.where(point.real < 0.0, np.copysign(np.pi, y) - angle, angle))


def _squared(point: Complexes) -> Floats:
    return point.real * point.real + point.imag * point.imag


def _times(one: Complexes, other: Complexes) -> Complexes:
    return np.asarray(one * other.real + one * (1j * other.imag))


def _total(values: Floats) -> Floats:
    return values.cumsum(axis=-1)[..., -1]


def _solve(matrix: Floats, wanted: Floats) -> Floats:
    """Gauss-Jordan elimination."""
    rows = np.column_stack([matrix, wanted])
    for place in range(len(rows)):
        pivot = rows[place] / rows[place, place]
        rows -= rows[:, place, None] * pivot
        rows[place] = pivot
    return rows[:, -1]


def _interp(at: Floats, knots: Floats, values: Floats) -> Floats:
    """Knots may repeat, except for the first and the last."""
    at = np.minimum(np.maximum(at, knots[0]), knots[-1])
    before = knots[1:-1].searchsorted(at, "right")
    share = (at - knots[before]) / (knots[before + 1] - knots[before])
    return np.asarray(values[before] + share * (values[before + 1] - values[before]))


def _blur(values: Floats, reach: int) -> Floats:
    for box in range(BOXES):
        width = 2 * ((reach + box) // BOXES) + 1
        running = np.concatenate([[0.0], values]).cumsum()
        values = (running[width:] - running[:-width]) / width
    return values


PORTABLE = Arithmetic(
    sin_cos=_sin_cos,
    tan=lambda angle: np.divide(*_sin_cos(angle)),
    direction=_direction,
    angle=_angle,
    norm=lambda point: np.sqrt(_squared(point)),
    times=_times,
    over=lambda one, other: _times(one, other.conj()) * (1.0 / _squared(other)),
    total=_total,
    matmul=lambda one, other: _total(one[..., None, :] * other.T),
    solve=_solve,
    interp=_interp,
    blur=_blur,
)
