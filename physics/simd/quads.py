"""Moves four numbers per car between rows in memory and lanes, by a transpose: far quicker than gathers."""

import functools
from typing import Any

from llvmlite import ir

from slipangle.physics.simd.values import FLOAT, INT, WIDTH, builder

QUAD = 4
"""The width that every CPU's shuffles handle well."""
_QUAD_POINTER = ir.VectorType(FLOAT, QUAD).as_pointer()


def read_quads(addresses: list[Any]) -> list[Any]:
    """Four vectors, from the four numbers at each car's address."""
    quads = [builder().load(builder().bitcast(address, _QUAD_POINTER), align=4) for address in addresses]
    return _transposed(*(join(quads[lane::QUAD]) for lane in range(QUAD)))


def write_quads(addresses: list[Any], vectors: list[Any]) -> None:
    """The reverse of `read_quads`."""
    joined = _transposed(*vectors)
    for lane, address in enumerate(addresses):
        group, source = lane - lane % QUAD, joined[lane % QUAD]
        quad = shuffle(source, source, list(range(group, group + QUAD)))
        builder().store(quad, builder().bitcast(address, _QUAD_POINTER), align=4)


def shuffle(first: Any, second: Any, order: list[int]) -> Any:
    return builder().shuffle_vector(first, second, _order(*order))


@functools.cache
def _order(*lanes: int) -> Any:
    return ir.Constant(ir.VectorType(INT, len(lanes)), [*lanes])


def join(parts: list[Any]) -> Any:
    while len(parts) > 1:
        order = list(range(2 * parts[0].type.count))
        parts = [shuffle(low, high, order) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _mix(first: Any, second: Any, pattern: tuple[int, ...]) -> Any:
    """Shuffle every group of four alike: 0 to 3 pick from `first`, and 4 to 7 from `second`."""
    picks = [pick % QUAD + WIDTH * (pick // QUAD) for pick in pattern]
    return shuffle(first, second, [group + pick for group in range(0, WIDTH, QUAD) for pick in picks])


def _transposed(a: Any, b: Any, c: Any, d: Any) -> list[Any]:
    """Within each group of four lanes."""
    pairs = [(_mix(a, b, half), _mix(c, d, half)) for half in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [_mix(*pair, half) for pair in pairs for half in ((0, 1, 4, 5), (2, 3, 6, 7))]
