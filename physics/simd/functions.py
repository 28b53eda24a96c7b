"""Selection, rounding, reductions, vector algebra and trigonometry on SIMD values.

The trigonometry is from arithmetic alone: maths libraries differ in their last bits, and these do not.
"""

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast, overload

from llvmlite import ir

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.memory import Block, fields, is_block
from slipangle.physics.simd.values import WIDTH, Flag, Index, Ints, Lanes, Mask, N, Vec3, builder, fenced

T = TypeVar("T")
V = TypeVar("V", Lanes, Vec3)
NEGLIGIBLE = 1e-9
"""Small enough to be nothing in SI units, and its fourth power is still a normal float32."""
_VALUES = (Lanes, Ints, Mask, Vec3)
_LARGEST_INT = 2.0**31 - 128
# Taylor series, cut where the next term is below float32's resolution on the reduced range.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(5)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(5)]
_ARCTANGENT = [(-1) ** n / (2 * n + 1) for n in range(8)]
# A quarter turn in two parts. The first has so few bits that its multiples are exact.
_QUARTER_HIGH = 201 / 128
_QUARTER_LOW = math.pi / 2 - _QUARTER_HIGH
_SMALLEST = 1e-30


@formula
def lanes(value: Lanes | Ints | Mask | float) -> Lanes:
    """A number for every car, or `Ints` or a `Mask` as floats."""
    if isinstance(value, Mask):
        return where(value, 1.0, 0.0)
    return Lanes(builder().sitofp(value.code, Lanes.llvm)) if isinstance(value, Ints) else Lanes.of(value)


@formula
def ints(value: Lanes | Mask | int) -> Ints:
    """A whole number for every car, a `Mask` as 0 or 1, or `Lanes` rounded down and kept in range."""
    if isinstance(value, Mask):
        return Ints(builder().zext(value.code, Ints.llvm))
    if not isinstance(value, Lanes):
        return Ints.of(value)
    # Converting NaN or a value out of range would give a different result on each CPU.
    bounded = where(value > -_LARGEST_INT, value, -_LARGEST_INT)
    return Ints(builder().fptosi(floor(minimum(bounded, _LARGEST_INT)).code, Ints.llvm))


@overload
def where(condition: Mask, yes: Vec3, no: Vec3) -> Vec3: ...
@overload
def where(condition: Mask, yes: Mask, no: Mask | bool) -> Mask: ...
@overload
def where(condition: Mask, yes: Ints | int, no: Ints | int) -> Ints: ...
@overload
def where(condition: Mask, yes: Lanes | float, no: Lanes | float) -> Lanes: ...
@formula
def where(condition: Mask, yes: Any, no: Any) -> Any:
    """`yes` for the cars that meet the condition, and `no` for the others."""
    if isinstance(yes, Vec3):
        return Vec3(*(where(condition, *pair) for pair in zip(yes.axes, Vec3.of(no).axes, strict=True)))
    kind = _common_kind(yes, no)
    return kind(builder().select(Mask.of(condition).code, kind.of(yes).code, kind.of(no).code))


def _common_kind(*values: Any) -> Any:
    for kind in (Lanes, Ints, Mask):
        if any(isinstance(value, kind) for value in values):
            return kind
    if all(isinstance(value, bool) for value in values):
        return Mask
    return Ints if all(isinstance(value, int | Index) for value in values) else Lanes


def _limit(kind: type[N], value: Any) -> N:
    """If LLVM sees that a limit is zero, it compares and masks, where one instruction would do."""
    return fenced(kind.of(value)) if isinstance(value, float) and value == 0.0 else kind.of(value)


def _extreme(first: Any, second: Any, keeps_second: str) -> Any:
    """One instruction lets NaN through from one side only, so the other side needs a test of its own."""
    if isinstance(first, numbers.Real):
        first, second = second, first
    other = _limit(_common_kind(first, second), second)
    chosen = where(getattr(other, keeps_second)(first), other, first)
    if isinstance(second, Lanes):
        return where(second == second, chosen, second)
    return chosen


@formula
def maximum(first: N, second: N | float) -> N:
    """The larger of two. NaN on either side gives NaN, so that a limit never hides a diverged car."""
    return cast(N, _extreme(first, second, "__gt__"))


@formula
def minimum(first: N, second: N | float) -> N:
    """The smaller of two. NaN on either side gives NaN."""
    return cast(N, _extreme(first, second, "__lt__"))


@formula
def clamp(value: N, low: N | float, high: N | float) -> N:
    """`value` kept from `low` to `high`. A NaN value stays NaN, and a NaN limit limits nothing."""
    return at_most(at_least(value, low), high)


def at_least(value: N, low: N | float) -> N:
    """One side of `clamp`, at a third of the cost of `maximum`."""
    limit = _limit(type(value), low)
    return where(limit > value, limit, value)


def at_most(value: N, high: N | float) -> N:
    limit = _limit(type(value), high)
    return where(limit < value, limit, value)


def ramp(value: Lanes) -> Lanes:
    """`value` kept from 0 to 1."""
    return clamp(value, 0.0, 1.0)


def blend(start: Lanes, end: Lanes | float, share: Lanes) -> Lanes:
    """Linear interpolation."""
    return start + (end - start) * share


def approach(value: Lanes, target: Lanes, most: Lanes) -> Lanes:
    """Move toward `target` by at most `most`, and arrive exactly."""
    return clamp(target, value - most, value + most)


@formula
def sqrt(value: Lanes) -> Lanes:
    return Lanes.of(value).intrinsic("sqrt")


@formula
def floor(value: Lanes) -> Lanes:
    return Lanes.of(value).intrinsic("floor")


def with_sign(size: Lanes | float, sign: Lanes) -> Lanes:
    """`size`, negated where `sign` is below zero."""
    return where(sign < 0.0, -Lanes.of(size), size)


def is_finite(value: Lanes) -> Mask:
    return abs(value) < float("inf")


def flush(value: V) -> V:
    """Zero in place of a negligible value. Left to decay, it would turn denormal, which is slow."""
    if isinstance(value, Vec3):
        return Vec3(*map(flush, value.axes))
    return where(abs(value) < NEGLIGIBLE, 0.0, value)


@formula
def everyone() -> Mask:
    return Mask.of(True)


@formula
def any_car(mask: Mask) -> bool:
    """Whether the mask holds for any car of the block."""
    bits = builder().bitcast(Mask.of(mask).code, ir.IntType(WIDTH))
    return cast(bool, Flag(builder().icmp_unsigned("!=", bits, bits.type(0))))


def shortcut(holds: Mask, quick: Callable[[], T], in_full: Callable[[], T]) -> T:
    """`in_full()`, which is one value or several. If `holds` for every car, `quick()` gives the same."""
    emit, results = builder(), []
    with emit.if_else(cast(Flag, any_car(~holds)).code) as branches:
        for branch, function in zip(branches, (in_full, quick), strict=True):
            with branch:
                results.append((function(), emit.block))
    values, blocks = zip(*results, strict=True)

    def joined(*pair: Any) -> Any:
        phi = emit.phi(pair[0].llvm)
        for value, block in zip(pair, blocks, strict=True):
            phi.add_incoming(value.code, block)
        return type(pair[0])(phi)

    return cast(T, tuple(map(joined, *values)) if isinstance(values[0], tuple) else joined(*values))


def value_fields(block: type[Block]) -> dict[str, Any]:
    """The kinds of a block's own values, without the blocks and rows inside it."""
    return {name: field.kind for name, field in fields(cast(Any, block)).items() if field.kind in _VALUES}


@formula
def clear(block: Block, cars: Mask) -> None:
    """Zero a block's own values for some cars."""
    for name, kind in value_fields(type(block)).items():
        zero = Vec3(0.0, 0.0, 0.0) if kind is Vec3 else False if kind is Mask else 0
        setattr(block, name, where(cars, cast(Any, zero), getattr(block, name)))


def copy(target: Block, source: Block, cars: Mask, nested: bool = False) -> None:
    """Copy a block's own values for some cars, and those of the blocks inside it if `nested`."""
    for name, field in fields(cast(Any, type(source))).items():
        if field.kind in _VALUES:
            setattr(target, name, where(cars, getattr(source, name), getattr(target, name)))
        elif nested and is_block(field.kind):
            copy(getattr(target, name), getattr(source, name), cars, nested)


def dot(a: Vec3, b: Vec3) -> Lanes:
    return a.x * b.x + a.y * b.y + a.z * b.z


def cross(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


def norm(vector: Vec3) -> Lanes:
    return sqrt(dot(vector, vector))


def unit(vector: Vec3) -> Vec3:
    """The direction of a vector. The zero vector stays zero."""
    return vector * (1.0 / maximum(norm(vector), NEGLIGIBLE))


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
    return shortcut(quarters == 0.0, lambda: (sine, cosine), lambda: _turned(sine, cosine, ints(quarters)))


def _turned(sine: Lanes, cosine: Lanes, quadrant: Ints) -> tuple[Lanes, Lanes]:
    odd = (quadrant & 1) != 0
    sine, cosine = where(odd, cosine, sine), where(odd, sine, cosine)
    return where((quadrant & 2) != 0, -sine, sine), where(((quadrant + 1) & 2) != 0, -cosine, cosine)


def atan2(y: Lanes, x: Lanes) -> Lanes:
    """The angle of the point (x, y), from -pi to pi, within 4e-7. The origin gives zero."""
    ahead = (abs(y) <= x * math.tan(math.pi / 8)) & (x > _SMALLEST)
    return shortcut(ahead, lambda: with_sign(_arctangent(abs(y) / x) + 0.0, y), lambda: _atan2(y, x))


def _arctangent(ratio: Lanes) -> Lanes:
    return ratio * _polynomial(_ARCTANGENT, ratio * ratio)


def _atan2(y: Lanes, x: Lanes) -> Lanes:
    small, large = minimum(abs(x), abs(y)), maximum(abs(x), abs(y))
    past_eighth = small > large * math.tan(math.pi / 8)
    ratio = where(past_eighth, small - large, small)
    ratio = ratio / maximum(where(past_eighth, small + large, large), _SMALLEST)
    angle = _arctangent(ratio) + where(past_eighth, math.pi / 4, 0.0)
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    return with_sign(where(x < 0.0, math.pi - angle, angle), y)
