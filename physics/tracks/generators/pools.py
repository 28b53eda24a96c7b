"""What the generators share: a random stream for each track, pools that are made once, and open roads."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from slipangle.physics.common.errors import check_choice, check_integer
from slipangle.physics.tracks.bends import trace
from slipangle.physics.tracks.finishing import SPACING, Line, Section, finish_track
from slipangle.physics.tracks.track import Floats, Track

# A split's position here keys its random streams, so new ones go at the end.
SPLITS = ("train", "validation", "test")
MAX_SEED, MAX_INDEX = 2**64 - 1, 2**32 - 1
MAX_POOL, MAX_POOL_SAMPLES = 8192, 16_000_000
CACHED_POOLS = 4

Generate = Callable[[int, int, str], Track]
"""Makes a track from a seed, an index and a split."""
WAVELENGTH = (250.0, 500.0)
"""m along the road, of the rise and fall and of the camber."""


def track_stream(seed: int, index: int, split: str) -> Generator:
    """Every seed, index and split has a random stream of its own."""
    seed, index = check_integer("seed", seed, 0, MAX_SEED), check_integer("index", index, 0, MAX_INDEX)
    stream = (SPLITS.index(check_choice("split", split, SPLITS)), index)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))


def track_pool(generate: Generate, count: int, seed: int, split: str) -> tuple[Track, ...]:
    """Tracks 0 to `count` - 1 of a seed and split. The last few pools are kept and shared."""
    count, seed = check_integer("count", count, 1, MAX_POOL), check_integer("seed", seed, 0, MAX_SEED)
    return _cached_pool(generate, count, seed, check_choice("split", split, SPLITS))


@lru_cache(maxsize=CACHED_POOLS)
def _cached_pool(generate: Generate, count: int, seed: int, split: str) -> tuple[Track, ...]:
    return tuple(generate(seed, index, split) for index in range(count))


class Layout(NamedTuple):
    knots: Floats
    """m from the start. The last is the end of the road."""
    curvatures: Floats
    """At each knot, and linear between them."""
    max_grade: float
    max_bank: float


def open_road(name: str, rng: Generator, layout: Layout, section: Section) -> Track:
    distance = SPACING * np.arange(round(layout.knots[-1] / SPACING) + 1)
    curvature = np.interp(distance, layout.knots, layout.curvatures)
    heading, position = trace(curvature, SPACING, 0.0)
    z = SPACING * np.cumsum(_draw_wave(rng, distance, layout.max_grade))
    line, bank = (
        Line(False, SPACING, position, heading, curvature),
        _draw_wave(rng, distance, layout.max_bank),
    )
    return finish_track(name, line, z - z[0], bank, section)


def _draw_wave(rng: Generator, distance: Floats, most: float) -> Floats:
    phase = 2.0 * np.pi * (distance / rng.uniform(*WAVELENGTH) + rng.random())
    return np.asarray(rng.uniform(0.0, most) * np.sin(phase))
