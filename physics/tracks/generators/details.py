"""What may break up a long edge of a circuit's polygon: esses, chicanes, kinks, hooks and loops."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slipangle.physics.tracks.generators.pools import Range, alternating
from slipangle.physics.tracks.generators.streams import Stream
from slipangle.physics.tracks.track import Complexes, Floats

ESSES_RADIUS, ESSES_STEP = (45.0, 110.0), 68.0
"""m. The step is the least from one bend to the next."""
BUS_STOP_RADIUS, BUS_STOP_LEG, BUS_STOP_SLANT = (10.0, 45.0), (28.0, 70.0), (0.25, 0.6)
KINK_RADIUS, KINK_PLACE, KINK_SLANT = (110.0, 1000.0), (0.2, 0.85), (0.06, 0.3)
LOOP_SIZE = (60.0, 140.0)
LOOP_NECK, LOOP_LEAN, LOOP_TAIL, LOOP_RADIUS = (0.4, 1.0), (-1.2, 1.5), (0.0, 1.0), (0.3, 1.2)
"""Shares of that size."""
HOOK_LENGTH, HOOK_SLANT = (25.0, 110.0), (0.2, 0.8)
"""A slant is m aside for each m along the edge."""

Detour = tuple[Complexes, Floats]
"""New corners, in m along the edge and to its left, and the radius of each. Zero leaves a radius open."""


class Edge(NamedTuple):
    length: float
    inside: float
    """1 if the corner at its end turns left, and -1 if right."""


class Detail(NamedTuple):
    chance: float
    least_edge: float
    """m."""
    draw: Callable[[Stream, Edge], Detour]


@dataclass(frozen=True)
class Chicane:
    """A quick step sideways."""

    radius: Range
    half_step: Range = (9.0, 14.0)
    """m, along the edge and across it."""
    place: Range = (0.4, 0.6)
    """Share of the edge that comes before it."""

    def __call__(self, rng: Stream, edge: Edge) -> Detour:
        step = complex(rng.uniform(*self.half_step), rng.uniform(*self.half_step) * _side(rng))
        return edge.length * rng.uniform(*self.place) + np.array([-step, step]), rng.uniform(*self.radius, 2)


def esses(rng: Stream, edge: Edge) -> Detour:
    """The middle of the edge weaves from side to side."""
    count = min(int(edge.length / ESSES_STEP) - 1, 5)
    step = edge.length / (count + 1.6)
    along = 0.5 * edge.length + step * (
        np.arange(count) - 0.5 * (count - 1) + rng.uniform(-0.12, 0.12, count)
    )
    aside = step * rng.uniform(0.15, 0.35, count) * alternating(count) * _side(rng)
    return along + 1j * aside, rng.uniform(*ESSES_RADIUS, count)


def bus_stop(rng: Stream, edge: Edge) -> Detour:
    """A chicane of three bends, which comes back to the edge."""
    before, after = rng.uniform(*BUS_STOP_LEG, 2)
    aside = min(before, after) * rng.uniform(*BUS_STOP_SLANT) * _side(rng)
    apex = edge.length * rng.uniform(0.45, 0.7)
    return apex + np.array([-before, 1j * aside, after]), rng.uniform(*BUS_STOP_RADIUS, 3)


def kink(rng: Stream, edge: Edge) -> Detour:
    """A fast bend, or a straight that curves all the way."""
    place = rng.uniform(*KINK_PLACE)
    aside = place * (1.0 - place) * rng.uniform(*KINK_SLANT) * _side(rng)
    least, most = KINK_RADIUS
    return np.array([edge.length * complex(place, aside)]), least + (most - least) * np.square(rng.random(1))


def hook(rng: Stream, edge: Edge) -> Detour:
    """A bend close to a corner: a second apex, or a flick the other way."""
    reach = rng.uniform(*HOOK_LENGTH)
    along = reach if rng.random() < 0.5 else edge.length - reach
    return np.array([complex(along, reach * rng.uniform(*HOOK_SLANT) * _side(rng))]), np.zeros(1)


def loop(rng: Stream, edge: Edge) -> Detour:
    """The road swings out before the corner, and takes it as one long turn that may tighten or open."""
    size = rng.uniform(*LOOP_SIZE)
    neck, outside = -rng.uniform(*LOOP_NECK), -1j * edge.inside
    lean, tail = rng.uniform(*LOOP_LEAN), rng.uniform(*LOOP_TAIL)
    shape = np.array([neck + min(lean, 0.0), neck - max(lean, 0.0) + outside, tail + outside])
    return edge.length + size * shape, size * rng.uniform(*LOOP_RADIUS, 3)


def _side(rng: Stream) -> float:
    return -1.0 if rng.integers(2) else 1.0
