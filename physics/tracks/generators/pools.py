"""What the generators share: a random stream for each track, pools that are made once, and open roads."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from slipangle.physics.common.errors import check_choice, check_integer
from slipangle.physics.tracks.arithmetic import NATIVE, PORTABLE, Arithmetic
from slipangle.physics.tracks.bends import trace
from slipangle.physics.tracks.finishing import SPACING, Line, Section, finish_track
from slipangle.physics.tracks.generators.streams import PortableStream, Stream
from slipangle.physics.tracks.track import Floats, Track, generated_by

# A split's position here keys its random streams, so new ones go at the end.
SPLITS = ("train", "validation", "test")
MAX_SEED, MAX_INDEX, MAX_VERSION = 2**64 - 1, 2**32 - 1, 1
MAX_POOL, MAX_POOL_SAMPLES = 8192, 16_000_000
CACHED_POOLS = 4

Range = tuple[float, float]
Generate = Callable[[int, int, str, int], Track]
"""Makes a track from a seed, an index, a split and a version."""
WAVELENGTH = (250.0, 500.0)
"""m along the road, of the rise and fall and of the camber."""


class Draft(NamedTuple):
    """A track in the making."""

    name: str
    generator: str
    rng: Stream
    maths: Arithmetic

    def finish(self, line: Line, z: Floats | float, bank: Floats | float, section: Section) -> Track:
        return generated_by(self.generator, finish_track(self.name, line, z, bank, section))


def start_draft(kind: str, seed: int, index: int, split: str, version: int) -> Draft:
    """Every seed, index, split and version has a random stream of its own."""
    seed, index = check_integer("seed", seed, 0, MAX_SEED), check_integer("index", index, 0, MAX_INDEX)
    key = (SPLITS.index(check_choice("split", split, SPLITS)), index)
    version = check_integer("version", version, 0, MAX_VERSION)
    place, generator = f"{split}-{seed}-{index}", f"{kind}-v{version}"
    if version == 0:
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
        return Draft(f"{kind}-{place}", generator, rng, NATIVE)
    stream = PortableStream(np.random.SeedSequence(seed, spawn_key=(*key, version)))
    return Draft(f"{generator}-{place}", generator, stream, PORTABLE)


def arithmetic_of(track: Track) -> Arithmetic:
    """That which made the track."""
    return NATIVE if track.generator is None or track.generator.endswith("-v0") else PORTABLE


def alternating(count: int) -> Floats:
    """1, -1, 1 and so on."""
    return 1.0 - 2.0 * (np.arange(count, dtype=np.float64) % 2.0)


def track_pool(generate: Generate, count: int, seed: int, split: str, version: int) -> tuple[Track, ...]:
    """Tracks 0 to `count` - 1 of a seed, split and version. The last few pools are kept and shared."""
    count, seed = check_integer("count", count, 1, MAX_POOL), check_integer("seed", seed, 0, MAX_SEED)
    version = check_integer("version", version, 0, MAX_VERSION)
    return _cached_pool(generate, count, seed, check_choice("split", split, SPLITS), version)


@lru_cache(maxsize=CACHED_POOLS)
def _cached_pool(generate: Generate, count: int, seed: int, split: str, version: int) -> tuple[Track, ...]:
    return tuple(generate(seed, index, split, version) for index in range(count))


class Layout(NamedTuple):
    knots: Floats
    """m from the start. The last is the end of the road."""
    curvatures: Floats
    """At each knot, and linear between them."""
    max_grade: float
    max_bank: float


def open_road(draft: Draft, layout: Layout, section: Section) -> Track:
    distance = SPACING * np.arange(round(layout.knots[-1] / SPACING) + 1)
    curvature = draft.maths.interp(distance, layout.knots, layout.curvatures)
    heading, position = trace(curvature, SPACING, 0.0, draft.maths)
    z = SPACING * np.cumsum(_draw_wave(draft, distance, layout.max_grade))
    bank = _draw_wave(draft, distance, layout.max_bank)
    return draft.finish(Line(False, SPACING, position, heading, curvature), z - z[0], bank, section)


def _draw_wave(draft: Draft, distance: Floats, most: float) -> Floats:
    phase = 2.0 * np.pi * (distance / draft.rng.uniform(*WAVELENGTH) + draft.rng.random())
    return np.asarray(draft.rng.uniform(0.0, most) * draft.maths.sin_cos(phase)[0])
