"""What the track generators share: a random stream for each track, and pools that are made once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from slipangle.physics.errors import check_choice, check_integer
from slipangle.physics.tracks.track import Track

# A split's position here keys its random streams, so new ones go at the end.
SPLITS = ("train", "validation", "test")
MAX_SEED, MAX_INDEX = 2**64 - 1, 2**32 - 1
MAX_POOL, MAX_POOL_SAMPLES = 8192, 16_000_000
CACHED_POOLS = 4

Generate = Callable[[int, int, str], Track]
"""Makes a track from a seed, an index and a split."""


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
