"""The colours of one picture: an episode's own paints and light, the haze, and the sky."""

from typing import NamedTuple

from slipangle.envs.camera.words import Colour, colour_in, six_bits
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Ints,
    Lanes,
    Vec3,
    clamp,
    dot,
    formula,
    fraction,
    ints,
    norm,
    pick,
    threefry,
)

MOST_SHIFT = 128.0
"""Of each channel of a label's colour, either way."""
BRIGHTNESS, TINT, SLANT = 0.5, 0.15, 0.35
"""The most by which the light changes: as a whole, in each channel, and with the way that a face looks."""


class Look(Block):
    shift: Vec3
    """Of red, green and blue, with a lane for each label."""
    gain: Vec3
    slant: Vec3


class Haze(NamedTuple):
    clear: Lanes
    """m of depth at which it begins."""
    thickening: Lanes


@formula
def draw_look(look: Look, luck: Lanes, numbers: Ints, colours: Lanes, light: Lanes) -> None:
    """`numbers` counts the lanes. The last two are the strengths of the changes."""
    bits = [each for n in (0, 1) for each in threefry((ints(luck), ints(n)), (numbers, ints(0)))]
    *shifts, others = (2.0 * fraction(each) - 1.0 for each in bits)
    look.shift = Vec3(*shifts) * (colours * MOST_SHIFT)
    brightness, east, north, *tints = (pick(others, ints(lane)) * light for lane in range(6))
    look.gain = Vec3(*(1.0 + TINT * each for each in tints)) * (1.0 + BRIGHTNESS * brightness)
    look.slant = Vec3(east, north, 0.0) * SLANT


@formula
def varied(paint: Ints, look: Look, normal: Vec3) -> Colour:
    light = look.gain * (1.0 + dot(normal, look.slant) / (norm(normal) + NEGLIGIBLE))
    colour = (Vec3(*colour_in(paint)) + pick(look.shift, paint >> 24)) * light
    return Colour(*(clamp(each, 0.0, 255.0) for each in colour.axes))


@formula
def hazy(colour: Colour, depth: Lanes, haze: Haze, air: Colour) -> Ints:
    share = clamp((depth - haze.clear) * haze.thickening, 0.0, 1.0)
    return six_bits(Colour(*(own + (far - own) * share for own, far in zip(colour, air, strict=True))))
