"""Sixteen cars per instruction. This is the only package that touches LLVM or Numba's internals.

Code for a block of cars is one of three things. A `formula` is straight-line arithmetic, with `where`
for branches. A `routine` adds loops, and branches that a whole block takes. A `kernel` is a routine that
Python calls. The names here serve the other packages, and are not public.
"""

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.compiling import entry_point, inlined, kernel, routine
from slipangle.physics.simd.functions import (
    NEGLIGIBLE,
    any_car,
    approach,
    blend,
    clamp,
    clear,
    copy,
    cross,
    dot,
    floor,
    flush,
    ints,
    is_finite,
    lanes,
    maximum,
    minimum,
    norm,
    ramp,
    sqrt,
    unit,
    where,
    with_sign,
)
from slipangle.physics.simd.memory import Block, Quad, Row, Table, slot_total
from slipangle.physics.simd.random import Stream, draw, fraction, normal, side_key, stream_keys
from slipangle.physics.simd.storage import Blocks, pack_quads, pack_table
from slipangle.physics.simd.threads import MAX_THREADS, run_blocks
from slipangle.physics.simd.transfer import (
    Matrix,
    copy_block,
    load_rows,
    prefetch_block,
    prefetch_rows,
    scratch,
    slot_count,
    slots,
    store_rows,
    whole_slots,
)
from slipangle.physics.simd.trigonometry import atan2, sin_cos
from slipangle.physics.simd.values import WIDTH, Ints, Lanes, Mask, Vec3

__all__ = [
    "MAX_THREADS",
    "NEGLIGIBLE",
    "WIDTH",
    "Block",
    "Blocks",
    "Ints",
    "Lanes",
    "Mask",
    "Matrix",
    "Quad",
    "Row",
    "Stream",
    "Table",
    "Vec3",
    "any_car",
    "approach",
    "atan2",
    "blend",
    "clamp",
    "clear",
    "copy",
    "copy_block",
    "cross",
    "dot",
    "draw",
    "entry_point",
    "floor",
    "flush",
    "formula",
    "fraction",
    "inlined",
    "ints",
    "is_finite",
    "kernel",
    "lanes",
    "load_rows",
    "maximum",
    "minimum",
    "norm",
    "normal",
    "pack_quads",
    "pack_table",
    "prefetch_block",
    "prefetch_rows",
    "ramp",
    "routine",
    "run_blocks",
    "scratch",
    "side_key",
    "sin_cos",
    "slot_count",
    "slot_total",
    "slots",
    "sqrt",
    "store_rows",
    "stream_keys",
    "unit",
    "where",
    "whole_slots",
    "with_sign",
]
