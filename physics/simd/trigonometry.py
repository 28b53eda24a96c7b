"""Trigonometry from arithmetic alone: maths libraries differ in their last bits, and these do not."""

import math
from collections.abc import Sequence

from slipangle.physics.simd.functions import floor, ints, maximum, minimum, where, with_sign
from slipangle.physics.simd.values import Lanes

# Taylor series, cut where the next term is below float32's resolution on the reduced range.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(5)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(5)]
_ARCTANGENT = [(-1) ** n / (2 * n + 1) for n in range(8)]
# A quarter turn in two parts. The first has so few bits that its multiples are exact.
_QUARTER_HIGH = 201 / 128
_QUARTER_LOW = math.pi / 2 - _QUARTER_HIGH
_SMALLEST = 1e-30


def _polynomial(coefficients: Sequence[float], value: Lanes) -> Lanes:
    total = Lanes.of(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * value + coefficient
    return total


def sin_cos(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Sine and cosine, within 2e-7 for angles up to 1,000 rad."""
    quarters = floor(angle * (2 / math.pi) + 0.5)
    rest = angle - quarters * _QUARTER_HIGH - quarters * _QUARTER_LOW
    sine, cosine = rest * _polynomial(_SINE, rest * rest), _polynomial(_COSINE, rest * rest)
    quadrant = ints(quarters)
    odd = (quadrant & 1) != 0
    sine, cosine = where(odd, cosine, sine), where(odd, sine, cosine)
    return where((quadrant & 2) != 0, -sine, sine), where(((quadrant + 1) & 2) != 0, -cosine, cosine)


def atan2(y: Lanes, x: Lanes) -> Lanes:
    """The angle of the point (x, y), from -pi to pi, within 4e-7. The origin gives zero."""
    small, large = minimum(abs(x), abs(y)), maximum(abs(x), abs(y))
    past_eighth = small > large * math.tan(math.pi / 8)
    ratio = where(past_eighth, small - large, small)
    ratio = ratio / maximum(where(past_eighth, small + large, large), _SMALLEST)
    angle = ratio * _polynomial(_ARCTANGENT, ratio * ratio) + where(past_eighth, math.pi / 4, 0.0)
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    return with_sign(where(x < 0.0, math.pi - angle, angle), y)
