"""What may break up a long edge of a circuit's polygon: esses, chicanes, kinks and hooks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slipangle.physics.tracks.generators.pools import Range, alternating
from slipangle.physics.tracks.generators.streams import Stream
from slipangle.physics.tracks.track import Complexes, Floats

ESSES_RADIUS, ESSES_STEP = (45.0, 110.0), 68.0
"""m. The step is the least from one bend to the next."""
BUS_STOP_RADIUS, BUS_STOP_LEG, BUS_STOP_SLANT = (10.0, 45.0), (28.0, 70.0), (0.25, 0.6)
KINK_RADIUS, KINK_PLACE, KINK_SLANT = (110.0, 1000.0), (0.2, 0.85), (0.06, 0.3)
HOOK_LENGTH, HOOK_SLANT = (25.0, 110.0), (0.2, 0.8)
"""A slant is m aside for each m along the edge."""

Detour = tuple[Complexes, Floats]
"""New corners, in m along the edge and to its left, and the radius of each. Zero leaves a radius open."""


class Detail(NamedTuple):
    chance: float
    least_edge: float
    """m."""
    draw: Callable[[Stream, float], Detour]
    """Given the length of the edge."""


class Chicane(NamedTuple):
    """A quick step sideways."""

    radius: Range
    half_step: Range = (9.0, 14.0)
    """m, along the edge and across it."""
    place: Range = (0.4, 0.6)
    """Share of the edge that comes before it."""

    def __call__(self, rng: Stream, length: float) -> Detour:
        step = complex(rng.uniform(*self.half_step), rng.uniform(*self.half_step) * _side(rng))
        return length * rng.uniform(*self.place) + np.array([-step, step]), rng.uniform(*self.radius, 2)


def esses(rng: Stream, length: float) -> Detour:
    """The middle of the edge weaves from side to side."""
    count = min(int(length / ESSES_STEP) - 1, 5)
    step = length / (count + 1.6)
    along = 0.5 * length + step * (np.arange(count) - 0.5 * (count - 1) + rng.uniform(-0.12, 0.12, count))
    aside = step * rng.uniform(0.15, 0.35, count) * alternating(count) * _side(rng)
    return along + 1j * aside, rng.uniform(*ESSES_RADIUS, count)


def bus_stop(rng: Stream, length: float) -> Detour:
    """A chicane of three bends, which comes back to the edge."""
    before, after = rng.uniform(*BUS_STOP_LEG, 2)
    aside = min(before, after) * rng.uniform(*BUS_STOP_SLANT) * _side(rng)
    apex = length * rng.uniform(0.45, 0.7)
    return apex + np.array([-before, 1j * aside, after]), rng.uniform(*BUS_STOP_RADIUS, 3)


def kink(rng: Stream, length: float) -> Detour:
    """A fast bend, or a straight that curves all the way."""
    place = rng.uniform(*KINK_PLACE)
    aside = place * (1.0 - place) * rng.uniform(*KINK_SLANT) * _side(rng)
    least, most = KINK_RADIUS
    return np.array([length * complex(place, aside)]), least + (most - least) * np.square(rng.random(1))


def hook(rng: Stream, length: float) -> Detour:
    """A bend close to a corner: a second apex, or a flick the other way."""
    reach = rng.uniform(*HOOK_LENGTH)
    along = reach if rng.random() < 0.5 else length - reach
    return np.array([complex(along, reach * rng.uniform(*HOOK_SLANT) * _side(rng))]), np.zeros(1)


def _side(rng: Stream) -> float:
    return -1.0 if rng.integers(2) else 1.0
