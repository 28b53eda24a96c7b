"""Copies a block of cars among props, in a time that follows how many have stirred."""

from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lanes import copy_slots
from slipangle.physics.props.rests import next_moved
from slipangle.physics.props.state import PROP_SLOTS, Props, Rest, Rests, props_of, slots_in_use
from slipangle.physics.props.stock import rests_of, stock_of
from slipangle.physics.simd import everyone, routine, slot_total

_PROPS_SLOTS, _RESTS_SLOTS, _REST_SLOTS = map(slot_total, (Props, Rests, Rest))


@routine
def copy_among_props(source: CarState, world: World, target: CarState) -> None:
    """What neither has in use is all zeros in both."""
    stock, own, given = stock_of(world), props_of(target, world), props_of(source, world)
    rests = rests_of(own, stock), rests_of(given, stock)
    for side in range(2):
        number = next_moved(rests[side], 0, everyone())
        while number >= 0:
            copy_slots(rests[0].each[number], rests[1].each[number], _REST_SLOTS, everyone())
            number = next_moved(rests[side], number + 1, everyone())
    copy_slots(rests[0], rests[1], _RESTS_SLOTS, everyone())
    used = _PROPS_SLOTS + PROP_SLOTS * max(slots_in_use(own), slots_in_use(given))
    copy_slots(target, source, world.props.slot + used, everyone())
