"""Working memory inside a kernel, and copies between it and NumPy's one-row-per-car matrices."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

from slipangle.physics.simd.bridge import Floats, formula
from slipangle.physics.simd.compiling import routine
from slipangle.physics.simd.memory import BYTE_POINTER, SLOT_BYTES, Block, Row, slot_total
from slipangle.physics.simd.storage import Blocks
from slipangle.physics.simd.values import FLOAT, LONG, WIDTH, Index, Ints, Lanes, builder

B = TypeVar("B", bound=Block)
Matrix = NDArray[np.float32]


def scratch(kind: type[B]) -> Callable[[], B]:
    """A formula that gives a block on the stack of the routine that calls it. It starts unset."""

    def allocate() -> B:
        with builder().goto_entry_block():
            space = builder().alloca(ir.ArrayType(Lanes.llvm, slot_total(kind)))
        space.align = SLOT_BYTES
        return kind(builder().bitcast(space, BYTE_POINTER))

    return formula(allocate)


@formula
def copy_block(target: Blocks[B], source: Blocks[B], block: int) -> None:
    """Copy one whole block, its open-ended row included."""
    stride = builder().extract_value(cast(Any, source).code, 1)
    cgutils.raw_memcpy(builder(), target[block].code, source[block].code, stride, 1)


@formula
def slots(block: Block) -> Row[Lanes]:
    """All of a block's fields as one row, whatever their kind."""
    return Row(block.code, Lanes)


@formula
def whole_slots(block: Block) -> Row[Ints]:
    """`slots`, read as whole numbers."""
    return Row(block.code, Ints)


@formula
def slot_count(blocks: Blocks[B]) -> int:
    """The slots in each block, its open-ended row included."""
    stride = builder().extract_value(cast(Any, blocks).code, 1)
    return cast(int, Index(builder().udiv(stride, LONG(SLOT_BYTES))))


@formula
def _numbers(row: Row[Lanes]) -> Any:
    return cast(Any, Floats(builder().bitcast(row.code, FLOAT.as_pointer())))


@routine
def load_rows(matrix: Matrix, block: int, columns: Row[Lanes]) -> None:
    """Copy one block's rows of `matrix` into `columns`. Spare lanes repeat the last row."""
    numbers = _numbers(columns)
    for lane in range(WIDTH):
        row = min(block * WIDTH + lane, len(matrix) - 1)
        for column in range(matrix.shape[1]):
            numbers[column * WIDTH + lane] = matrix[row, column]


@routine
def store_rows(matrix: Matrix, block: int, columns: Row[Lanes]) -> None:
    """Copy `columns` into one block's rows of `matrix`. Spare lanes are dropped."""
    numbers = _numbers(columns)
    for lane in range(min(WIDTH, len(matrix) - block * WIDTH)):
        row = matrix[block * WIDTH + lane]
        for column in range(len(row)):
            row[column] = numbers[column * WIDTH + lane]
