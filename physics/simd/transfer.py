"""Working memory inside a kernel, and copies between it and NumPy's arrays."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

from slipangle.physics.simd.bridge import Floats, formula
from slipangle.physics.simd.compiling import routine
from slipangle.physics.simd.memory import BYTE_POINTER, SLOT_BYTES, Block, Linked, Row, slot_total
from slipangle.physics.simd.quads import QUAD, write_quads
from slipangle.physics.simd.storage import Blocks
from slipangle.physics.simd.values import FLOAT, LONG, WIDTH, Flag, Index, Ints, Lanes, builder

B = TypeVar("B", bound=Block)
Matrix = NDArray[np.float32]
Readout = NDArray[np.float64]
"""One row per quantity and one column per car, so that Python can hand out its rows as they are."""


def scratch(kind: type[B]) -> Callable[[], B]:
    """A formula that gives a block on the stack of the routine that calls it. It starts unset."""

    def allocate() -> B:
        with builder().goto_entry_block():
            space = builder().alloca(ir.ArrayType(Lanes.llvm, slot_total(kind)))
        space.align = SLOT_BYTES
        return kind(builder().bitcast(space, BYTE_POINTER))

    return formula(allocate)


@formula
def copy_block(target: B, source: B, length: int) -> None:
    """Copy so many slots, in all lanes."""
    count = length.code if isinstance(length, Index) else LONG(length)
    cgutils.raw_memcpy(builder(), target.code, source.code, count, SLOT_BYTES)


@formula
def is_same(one: Block, other: Block) -> bool:
    """Whether they lie in one place."""
    return cast(bool, Flag(builder().icmp_unsigned("==", one.code, other.code)))


@formula
def slots(block: Block) -> Row[Lanes]:
    """All of a block's fields as one row, whatever their kind."""
    return Row(block.code, Lanes)


def block_in(block: Block, slot: int, kind: type[B]) -> B:
    """An inner block whose place is known only at run time."""
    return kind(slots(block).rest(slot).code)


@formula
def whole_slots(block: Block) -> Row[Ints]:
    """`slots`, read as whole numbers."""
    return Row(block.code, Ints)


@formula
def slot_count(blocks: Blocks[B] | Linked[B]) -> int:
    """The slots in each block, its open-ended row included."""
    return cast(int, Index(builder().udiv(blocks.stride, LONG(SLOT_BYTES))))


@formula
def _numbers(row: Row[Lanes]) -> Any:
    return cast(Any, Floats(builder().bitcast(row.code, FLOAT.as_pointer())))


def _pointer(address: Any) -> Any:
    return builder().inttoptr(address.code, BYTE_POINTER)


@routine
def load_rows(matrix: Matrix, block: int, columns: Row[Lanes]) -> None:
    """Copy one block's rows of `matrix` into `columns`. Spare lanes repeat the last row."""
    numbers = _numbers(columns)
    for lane in range(WIDTH):
        row = min(block * WIDTH + lane, len(matrix) - 1)
        for column in range(matrix.shape[1]):
            numbers[column * WIDTH + lane] = matrix[row, column]


@routine
def put_lane(columns: Row[Lanes], lane: int, values: Row[Lanes], count: int) -> None:
    """Give one car's `columns` the first `count` numbers of `values`, taken lane by lane."""
    numbers, given = _numbers(columns), _numbers(values)
    for column in range(count):
        numbers[column * WIDTH + lane] = given[column]


@formula
def _store_quad(address: int, stride: Any, columns: Row[Lanes], first: int) -> None:
    """Four columns of 16 rows, which begin `stride` bytes apart."""
    emit, numbers = builder(), _pointer(address)
    rows = [emit.gep(numbers, [emit.mul(stride.code, LONG(lane))]) for lane in range(WIDTH)]
    write_quads(rows, [columns.rest(first)[index].code for index in range(QUAD)])


@routine
def store_rows(matrix: Matrix, block: int, columns: Row[Lanes]) -> None:
    """Copy `columns` into one block's rows of `matrix`. Spare lanes are dropped."""
    numbers, rows = _numbers(columns), matrix[block * WIDTH : (block + 1) * WIDTH]
    count, width = rows.shape
    in_quads = width - width % QUAD if count == WIDTH and rows.strides[1] == rows.itemsize else 0
    for first in range(0, in_quads, QUAD):
        _store_quad(rows.ctypes.data + rows.itemsize * first, rows.strides[0], columns, first)
    for lane in range(count):
        for column in range(in_quads, width):
            rows[lane, column] = numbers[column * WIDTH + lane]


@formula
def _store_doubles(address: int, values: Lanes) -> None:
    doubles = builder().fpext(values.code, ir.VectorType(ir.DoubleType(), WIDTH))
    builder().store(doubles, builder().bitcast(_pointer(address), doubles.type.as_pointer()), align=8)


@routine
def store_readout(readout: Readout, block: int, rows: Row[Lanes]) -> None:
    """Copy `rows` into one block's columns of a readout in C order. Spare lanes are dropped."""
    numbers, first = _numbers(rows), block * WIDTH
    count = min(readout.shape[1] - first, WIDTH)
    for row in range(len(readout)):
        if count == WIDTH:
            _store_doubles(readout[row, first:].ctypes.data, rows[row])
        else:
            for lane in range(count):
                readout[row, first + lane] = numbers[row * WIDTH + lane]
