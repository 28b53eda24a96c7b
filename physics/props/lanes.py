"""Bits and fields in some lanes, since each lane has props of its own."""

from typing import Any

from slipangle.physics.simd import (
    Block,
    Ints,
    Mask,
    formula,
    inlined,
    ints,
    lane_bits,
    number_in,
    routine,
    trailing_zeros,
    where,
    whole_slots,
)


@formula
def bit(chosen: Mask, number: int) -> Ints:
    return ints(chosen) << ints(number)


@formula
def has_bit(bits: Ints, number: int) -> Mask:
    return ((bits >> ints(number)) & 1) != 0


@formula
def without(bits: Ints, others: Ints) -> Ints:
    return bits & (others ^ -1)


def assign(block: Any, chosen: Mask, **values: Any) -> None:
    """Set some fields in some lanes."""
    for name, value in values.items():
        setattr(block, name, where(chosen, value, getattr(block, name)))


@inlined
def first_of(values: Ints, pending: Mask) -> tuple[int, Mask]:
    """The value in the first of some lanes, of which there must be one; and those of them that share it."""
    value = number_in(values, trailing_zeros(lane_bits(pending)))
    return value, pending & (values == value)


@routine
def copy_slots(target: Block, source: Block, count: int, chosen: Mask) -> None:
    own, given = whole_slots(target), whole_slots(source)
    for slot in range(count):
        own[slot] = where(chosen, given[slot], own[slot])


@routine
def clear_slots(target: Block, count: int, chosen: Mask) -> None:
    own = whole_slots(target)
    for slot in range(count):
        own[slot] = where(chosen, ints(0), own[slot])
