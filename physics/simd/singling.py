"""Takes one lane out of a value, for work that uses the lanes for something other than cars."""

from typing import Any, TypeVar, cast

from llvmlite import ir

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.values import LONG, WIDTH, Index, Ints, Mask, Vec3, builder, splat

T = TypeVar("T")


@formula
def spread(value: T, lane: int) -> T:
    """One lane of a value, or of a named tuple of values, in all of its lanes."""
    whole: Any = value
    if isinstance(whole, tuple | Vec3):
        parts = whole.axes if isinstance(whole, Vec3) else whole
        return cast(T, type(whole)(*(spread(part, lane) for part in parts)))
    return cast(T, type(whole)(splat(builder().extract_element(whole.code, cast(Index, lane).code))))


@formula
def number_in(values: Ints, lane: int) -> int:
    number = builder().extract_element(values.code, cast(Index, lane).code)
    return cast(int, Index(builder().sext(number, LONG)))


@formula
def lane_bits(mask: Mask) -> int:
    """A bit for each lane, from the lowest up."""
    return cast(int, Index(builder().zext(builder().bitcast(mask.code, ir.IntType(WIDTH)), LONG)))
