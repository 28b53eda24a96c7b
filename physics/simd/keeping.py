"""Rows of a table that a routine keeps by it, since from one substep to the next few cars need another."""

import functools
from typing import Any, TypeVar, cast

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.compiling import inlined, routine, trailing_zeros
from slipangle.physics.simd.crossing import count_bits, lane_bits
from slipangle.physics.simd.functions import any_car
from slipangle.physics.simd.memory import Block, Row, Table, columns, fields
from slipangle.physics.simd.values import Ints, builder

T = TypeVar("T")
MOST_ONE_BY_ONE = 5
"""Cars. With more to read for, it is quicker to read for all."""


class Kept(Block):
    """A subclass adds `rows: Annotated[Row[...], n]`, for each car's row of a table and those after it."""

    index: Ints


@formula
def forget(kept: Kept) -> None:
    """Make it ready for its first `recall`."""
    kept.index = Ints.of(-(2**31))


@functools.cache
def _as_block(row: Any) -> type[Block]:
    return type(row.__name__, (Block,), {"__annotations__": columns(row), "__module__": __name__})


@formula
def lazily(rows: Row[T], number: int) -> T:
    """`rows[number]`, whose values are read where they are used, and need no registers till then."""
    return cast(T, _as_block(rows.item)(rows.rest(number).code))


def _length(kept: Any) -> int:
    return fields(cast(Any, type(kept)))["rows"].length or 0


@formula
def _leave_in_memory() -> None:
    """Or LLVM would load all that a loop reads beforehand, only to store it again for lack of registers."""
    builder().fence("acq_rel", "singlethread")


@formula
def _read_for_all(kept: Any, table: Table[Any]) -> None:
    for number, row in enumerate(table.rows_from(kept.index, _length(kept))):
        kept.rows[number] = row


@formula
def _read_for_one(kept: Any, table: Table[Any], lane: Any) -> None:
    table.copy_for(lane, kept.index, kept.rows, _length(kept))


@routine
def _refresh(kept: Any, table: Table[Any], index: Ints) -> None:
    stale = lane_bits(kept.index != index)
    kept.index = index
    if count_bits(stale) > MOST_ONE_BY_ONE:
        _read_for_all(kept, table)
        return
    while stale:
        _read_for_one(kept, table, trailing_zeros(stale))
        stale &= stale - 1


@inlined
def recall(kept: Any, table: Table[Any], index: Ints) -> None:
    """Make `kept.rows` those from `index` on."""
    _leave_in_memory()
    if any_car(kept.index != index):
        _refresh(kept, table, index)
