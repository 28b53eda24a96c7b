"""Memory at a plain address, for kernels whose lanes hold pixels. Nothing here checks a bound."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

from llvmlite import ir

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.memory import BYTE_POINTER, Block, columns
from slipangle.physics.simd.quads import QUAD, shuffle
from slipangle.physics.simd.values import INT, LONG, WIDTH, Index, Ints, Lanes, Vec3, builder, fenced, splat

B = TypeVar("B", bound=Block)
T = TypeVar("T")
_BYTE = ir.IntType(8)


def _pointer(address: Any, offset: int, kind: Any) -> Any:
    emit = builder()
    return emit.bitcast(
        emit.gep(emit.inttoptr(address.code, BYTE_POINTER), [LONG(offset)]), kind.as_pointer()
    )


def block_at(kind: type[B]) -> Any:
    """A formula that gives the block at an address, which need not be aligned."""
    return formula(lambda address: kind(_pointer(address, 0, _BYTE)))


@formula
def address_of(block: Block) -> int:
    return cast(int, Index(builder().ptrtoint(block.code, LONG)))


def shared_at(address: int, kind: type[T], stride: int = 4) -> T:
    """A named tuple of numbers that lie `stride` bytes apart, each in all lanes."""
    offsets = iter(range(0, 2**31, stride))

    def read(part: Any) -> Any:
        if part is Vec3:
            return Vec3(read(Lanes), read(Lanes), read(Lanes))
        if issubclass(part, tuple):
            return part(*map(read, columns(part).values()))
        return part(splat(builder().load(_pointer(address, next(offsets), part.llvm.element), align=4)))

    return cast(T, read(kind))


def store_bytes(address: int, values: Ints, places: Sequence[int]) -> None:
    """Of each lane in turn, the bytes at these places, counted from its lowest.

    CPUs shuffle bytes only within groups of four lanes, so those are packed first and then brought together.
    """
    emit, count = builder(), len(places)
    picks = [4 * lane + place for lane in range(QUAD) for place in places]
    order = [4 * first + picks[at % len(picks)] for first in range(0, WIDTH, QUAD) for at in range(4 * QUAD)]
    own = emit.bitcast(values.code, ir.VectorType(_BYTE, 4 * WIDTH))
    packed = fenced(Ints(emit.bitcast(shuffle(own, own, order), Ints.llvm))).code
    for first in range(0, WIDTH, 2 * QUAD):
        kept = shuffle(packed, packed, [first + group + at for group in (0, QUAD) for at in range(count)])
        emit.store(kept, _pointer(address, first * count, kept.type), align=1)


def truncated(value: Lanes) -> Ints:
    """Rounded toward zero. Unlike `ints`, it needs a value that is known to be in range."""
    return Ints(builder().fptosi(value.code, Ints.llvm))


def higher_unsigned(one: Ints, other: Ints) -> Ints:
    emit = builder()
    return Ints(emit.select(emit.icmp_unsigned(">", one.code, other.code), one.code, other.code))


def least_lane(values: Ints) -> int:
    """The least of all lanes."""
    kind = ir.FunctionType(INT, [Ints.llvm])
    reduce = builder().module.declare_intrinsic(f"llvm.vector.reduce.smin.v{WIDTH}i32", (), kind)
    return cast(int, Index(builder().sext(builder().call(reduce, [values.code]), LONG)))
