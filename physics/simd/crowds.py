"""Brings together the few lanes of several items that need some work, such as the wheels near a ramp."""

from typing import Annotated, Any, cast

from slipangle.physics.simd.bridge import formula
from slipangle.physics.simd.compiling import inlined, trailing_zeros
from slipangle.physics.simd.crossing import lane_bits
from slipangle.physics.simd.memory import SLOT_BYTES, Block, Row, fields, is_block, size, slot_total
from slipangle.physics.simd.transfer import scratch, whole_slots
from slipangle.physics.simd.values import INT, LONG, WIDTH, Index, Ints, Mask, builder, splat

MAX_ITEMS = 16


class Crowd(Block):
    """A list of members, each of which is one lane of one item."""

    members: Annotated[Row[Ints], MAX_ITEMS]


new_crowd = scratch(Crowd)


def _word(block: Block, number: Any, slot: int = 0) -> Any:
    emit = builder()
    first = emit.gep(emit.bitcast(block.code, INT.as_pointer()), [number.code])
    return emit.gep(first, [LONG(slot * WIDTH)])


@formula
def _list(crowd: Crowd, number: int, value: Any) -> None:
    builder().store(builder().trunc(value.code, INT), _word(crowd, number))


@formula
def _listed(crowd: Crowd, number: int) -> int:
    return cast(int, Index(builder().zext(builder().load(_word(crowd, number)), LONG)))


@inlined
def enlist(crowd: Crowd, count: int, item: int, chosen: Mask) -> int:
    """Add the chosen lanes of an item to the first `count` members, and return the new count."""
    bits = lane_bits(chosen)
    while bits:
        _list(crowd, count, item * WIDTH + trailing_zeros(bits))
        bits, count = bits & (bits - 1), count + 1
    return count


@inlined
def member(crowd: Crowd, number: int) -> tuple[int, int]:
    """Its item and its lane."""
    return _listed(crowd, number) // WIDTH, _listed(crowd, number) % WIDTH


@formula
def _lanes(members: Ints) -> Ints:
    return members & (WIDTH - 1)


@inlined
def lanes_from(crowd: Crowd, first: int) -> Ints:
    """The lanes of 16 members, for `pick`. `first` is a multiple of 16. Past the last, any lane."""
    return _lanes(crowd.members[first // WIDTH])


def spread_fields(target: Block, source: Block, lane: int, kind: type[Block]) -> None:
    """Give all lanes of the fields that a base class has what one lane of the source holds."""
    for name, field in fields(cast(Any, kind)).items():
        if is_block(field.kind):
            spread_fields(getattr(target, name), getattr(source, name), lane, field.kind)
            continue
        first = fields(cast(Any, type(source)))[name].offset // SLOT_BYTES
        for slot in range(first, first + size(field.kind) // SLOT_BYTES):
            whole_slots(target)[slot] = Ints(splat(builder().load(_word(source, lane, slot))))


@formula
def copy_lane(target: Block, to_lane: int, source: Block, lane: int) -> None:
    """One lane of the fields that two blocks share, since the kind of one is a subclass of the other's."""
    for slot in range(min(slot_total(type(target)), slot_total(type(source)))):
        builder().store(builder().load(_word(source, lane, slot)), _word(target, to_lane, slot))
