"""Moves values across lanes: between the cars of a race, or for lanes that hold something other than cars."""

from typing import Any, TypeVar, cast

from llvmlite import ir

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.quads import join, shuffle
from slipangle.physics.simd.values import INT, LONG, WIDTH, Index, Ints, Mask, Vec3, builder, splat

T = TypeVar("T")
_HALF = WIDTH // 2
"""LLVM finds the CPU's own permutation only in vectors that fit one register."""


def _by_part(function: Any, value: Any, *others: Any) -> Any:
    if not isinstance(value, tuple | Vec3):
        return function(value, *others)
    parts = (_by_part(function, part, *others) for part in (value.axes if isinstance(value, Vec3) else value))
    return tuple(parts) if type(value) is tuple else type(value)(*parts)


@formula
def spread(value: T, lane: int) -> T:
    """One lane of a value, or of a named tuple of values, in all of its lanes."""
    index = cast(Index, lane).code
    return cast(T, _by_part(lambda one: type(one)(splat(builder().extract_element(one.code, index))), value))


@formula
def pick(value: T, lanes: Ints) -> T:
    """For each car, what the car in one of these `lanes` has of a value, or of a tuple of values."""
    return cast(T, _by_part(_picked, value, lanes))


def _picked(value: Any, lanes: Ints) -> Any:
    if isinstance(value, Mask):
        return ((Ints.of(lane_bits(value)) >> lanes) & 1) != 0
    places = _halves((lanes & (_HALF - 1)).code)
    low, high = (join([_permuted(half, each) for each in places]) for half in _halves(value.code))
    return type(value)(builder().select((lanes < _HALF).code, low, high))


def _halves(vector: Any) -> list[Any]:
    return [shuffle(vector, vector, [*range(first, first + _HALF)]) for first in (0, _HALF)]


def _permuted(vector: Any, places: Any) -> Any:
    emit, result = builder(), ir.Constant(vector.type, ir.Undefined)
    for lane in map(INT, range(_HALF)):
        element = emit.extract_element(vector, emit.extract_element(places, lane))
        result = emit.insert_element(result, element, lane)
    return result


@formula
def number_in(values: Ints, lane: int) -> int:
    number = builder().extract_element(values.code, cast(Index, lane).code)
    return cast(int, Index(builder().sext(number, LONG)))


@formula
def lane_bits(mask: Mask) -> int:
    """A bit for each lane, from the lowest up."""
    return cast(int, Index(builder().zext(builder().bitcast(mask.code, ir.IntType(WIDTH)), LONG)))


@formula
def count_bits(bits: int) -> int:
    return cast(int, Index(builder().ctpop(cast(Index, bits).code)))
