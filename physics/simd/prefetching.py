"""Brings memory into the cache before it is needed, in turns: a CPU takes only a few dozen lines at once."""

from typing import Annotated, Any, TypeVar, cast

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.compiling import inlined
from slipangle.physics.simd.memory import BYTE_POINTER, Block, Linked, Row, prefetch
from slipangle.physics.simd.transfer import Matrix, Readout, scratch, slot_count, slots
from slipangle.physics.simd.values import LONG, WIDTH, Index, Lanes, builder

B = TypeVar("B", bound=Block)
CACHE_LINE = 64
STRETCHES = 4


class _Stretch(Block):
    words: Lanes
    """As 64-bit numbers: an address, the bytes from line to line, and the lines in each turn."""


class Upcoming(Block):
    """What a kernel will soon need, which the physics asks for in turns while it works on something else."""

    block: _Stretch
    """Just the address of the next block of cars."""
    stretches: Annotated[Row[_Stretch], STRETCHES]


_blank = scratch(Upcoming)


def _word(stretch: _Stretch, number: int) -> Any:
    return builder().gep(builder().bitcast(stretch.code, LONG.as_pointer()), [LONG(number)])


@formula
def _write(stretch: _Stretch, *numbers: Any) -> None:
    for place, number in enumerate(numbers):
        builder().store(number.code, _word(stretch, place))


@formula
def _read(stretch: _Stretch) -> tuple[int, ...]:
    return tuple(cast(int, Index(builder().load(_word(stretch, number)))) for number in range(3))


@formula
def _address(block: Block) -> int:
    return cast(int, Index(builder().ptrtoint(block.code, LONG)))


@formula
def _prefetch_at(address: Any) -> None:
    prefetch(builder().inttoptr(address.code, BYTE_POINTER))


@formula
def only(block: Block) -> Upcoming:
    """A block, and no stretches yet."""
    upcoming = _blank()
    _write(upcoming.block, _address(block))
    for number in range(STRETCHES):
        upcoming.stretches[number].words = Lanes.of(0.0)
    return upcoming


@formula
def next_block(upcoming: Upcoming, like: B) -> B:
    return type(like)(builder().inttoptr(builder().load(_word(upcoming.block, 0)), BYTE_POINTER))


@inlined
def want_all(
    upcoming: Upcoming, turns: int, blocks: Linked[B], rows: Matrix, readout: Readout, at: int
) -> None:
    """Add the block after this one, and this one's part of the two arrays."""
    own, first = rows[at * WIDTH : (at + 1) * WIDTH], readout.ctypes.data + at * WIDTH * readout.itemsize
    _write(upcoming.stretches[0], _address(blocks[at + 1]), CACHE_LINE, -(-slot_count(blocks) // turns))
    _write(upcoming.stretches[1], own.ctypes.data, CACHE_LINE, own.nbytes // (CACHE_LINE * turns) + 1)
    for line in range(1, 3):
        start = first + line * CACHE_LINE
        _write(upcoming.stretches[1 + line], start, readout.strides[0], -(-len(readout) // turns))


@inlined
def prefetch_stretch(upcoming: Upcoming, number: int, turn: int) -> None:
    start, step, lines = _read(upcoming.stretches[number])
    for line in range(turn * lines, (turn + 1) * lines):
        _prefetch_at(start + line * step)


@formula
def _prefetch_slot(block: Block, slot: int) -> None:
    prefetch(slots(block).rest(slot).code)


@inlined
def prefetch_part(block: Block, part: int, length: int) -> None:
    """One of the parts of `length` slots into which a block is cut."""
    for slot in range(part * length, (part + 1) * length, 2):
        _prefetch_slot(block, slot)
        _prefetch_slot(block, slot + 1)
