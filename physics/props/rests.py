"""The records of the props that sleep, and the marks of those that are not where the track put them."""

from slipangle.physics.props.lanes import assign, bit, first_of, has_bit
from slipangle.physics.props.state import WORD, Pose, Props, Rest, Rests
from slipangle.physics.props.stock import Stock, rests_of
from slipangle.physics.simd import (
    WIDTH,
    Ints,
    Lanes,
    Mask,
    any_car,
    clear,
    formula,
    inlined,
    ints,
    number_in,
    routine,
    trailing_zeros,
    where,
)


@inlined
def _union(bits: Ints, chosen: Mask) -> int:
    kept, total = where(chosen, bits, ints(0)), 0
    for lane in range(WIDTH):
        total |= number_in(kept, lane)
    return total & (2**WORD - 1)  # type: ignore[no-any-return]


@routine
def next_moved(rests: Rests, number: int, chosen: Mask) -> int:
    """The first from this number on that has moved in any of these lanes, or else -1."""
    words = _union(rests.moved_words, chosen) >> (number // WORD)
    while words:
        left = _union(rests.moved[number // WORD], chosen) >> (number % WORD) if words & 1 else 0
        if left:
            return number + trailing_zeros(left)
        number, words = number + WORD - number % WORD, words >> 1
    return -1


@inlined
def is_moved(rests: Rests, number: int) -> Mask:
    return has_bit(rests.moved[number // WORD], number % WORD)


@inlined
def mark_moved(props: Props, rests: Rests, number: int, chosen: Mask) -> None:
    rests.moved[number // WORD] |= bit(chosen, number % WORD)
    rests.moved_words |= bit(chosen, number // WORD)
    rests.each[number].has_woken |= chosen
    props.has_moved |= chosen


@formula
def rest_at(rest: Rest, pose: Pose, radius: Lanes, chosen: Mask) -> None:
    assign(rest, chosen, **pose._asdict(), radius=radius)


@routine
def put_down(stock: Stock, props: Props, numbers: Ints, pose: Pose, radius: Lanes, pending: Mask) -> None:
    """Give props that have not stirred another place to sleep."""
    rests = rests_of(props, stock)
    while any_car(pending):
        number, same = first_of(numbers, pending)
        rest_at(rests.each[number], pose, radius, same)
        mark_moved(props, rests, number, same)
        pending &= ~same


@routine
def send_home(rests: Rests, chosen: Mask) -> None:
    number = next_moved(rests, 0, chosen)
    while number >= 0:
        clear(rests.each[number], chosen)
        number = next_moved(rests, number + 1, chosen)
    for word in range(WORD):
        if any_car(chosen & has_bit(rests.moved_words, word)):
            rests.moved[word] = where(chosen, ints(0), rests.moved[word])
    clear(rests, chosen)
