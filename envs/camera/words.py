"""A pixel while it is painted: one word, with nearness in its high bits and what shows in its low ones.

The highest word wins, so faces need no order. Nearness is a float's own bits, which rise with its value.
"""

from typing import NamedTuple

from slipangle.envs.camera.meshes import LIFTS_PER_OCTAVE
from slipangle.physics.simd import Ints, Lanes, as_bits, formula, from_bits, lanes, where
from slipangle.physics.simd.addresses import truncated

RGB, GREY, DEPTH, LABELS = range(4)
MODES = ("rgb", "grey", "depth", "labels")
FURTHEST, AT_REACH, NEAREST = 2.0**-15, 2.0**-14, 0.999 * 2.0**-3
"""Nearness falls as one over the depth. With the lifts, these span the 16 octaves that four bits tell."""
_DROPPED, _EXPONENT = 5, 0x38000000
"""The bits of a float that are the same all through that range."""
_LIFT = 2**28 // LIFTS_PER_OCTAVE
COLOUR_BITS, DEPTH_BITS = 18, 8
"""Low bits: six for each of red, green and blue, which a label shares; in a depth picture, the lift."""


class Colour(NamedTuple):
    red: Lanes
    green: Lanes
    blue: Lanes


@formula
def colour_in(paint: Ints) -> Colour:
    return Colour(*(lanes(paint >> shift & 255) for shift in (16, 8, 0)))


@formula
def six_bits(colour: Colour) -> Ints:
    """Of channels from 0 to 255."""
    red, green, blue = (truncated(each * (63 / 255) + 0.5) for each in colour)
    return red | green << 6 | blue << 12


@formula
def lifted(shows: Ints, lift: Ints) -> Ints:
    """What a face adds to the nearness of each of its pixels."""
    return shows + lift * _LIFT


def word(nearness: Lanes, high_bits: Ints, own: Ints) -> Ints:
    return (as_bits(nearness) << _DROPPED & high_bits) + own


@formula
def channels(words: Ints) -> Ints:
    """Red, green and blue as bytes from the lowest up, each a multiple of four."""
    return words << 2 & 0xFC | words << 4 & 0xFC00 | words << 6 & 0xFC0000


@formula
def depth_in(words: Ints, reach: Lanes) -> Lanes:
    lift = words & 2**DEPTH_BITS - 1
    depth = reach * AT_REACH / from_bits((words - lifted(lift, lift)) >> _DROPPED | _EXPONENT)
    return where(depth < reach, depth, reach)
