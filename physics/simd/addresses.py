"""Memory at a plain address, for kernels whose lanes hold pixels. Nothing here checks a bound."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

from llvmlite import ir

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.memory import BYTE_POINTER, Block, columns
from slipangle.physics.simd.quads import shuffle
from slipangle.physics.simd.values import INT, LONG, WIDTH, Index, Ints, Lanes, Vec3, builder, splat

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
    """Of each lane in turn, the bytes at these places, counted from its lowest."""
    emit, half = builder(), WIDTH // 2
    for first in (0, half):  # LLVM shuffles bytes well only within one register
        own = shuffle(values.code, values.code, [*range(first, first + half)])
        own = emit.bitcast(own, ir.VectorType(_BYTE, 4 * half))
        kept = shuffle(own, own, [4 * lane + place for lane in range(half) for place in places])
        emit.store(kept, _pointer(address, first * len(places), kept.type), align=1)


def as_bits(value: Lanes) -> Ints:
    return Ints(builder().bitcast(value.code, Ints.llvm))


def from_bits(bits: Ints) -> Lanes:
    return Lanes(builder().bitcast(bits.code, Lanes.llvm))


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
