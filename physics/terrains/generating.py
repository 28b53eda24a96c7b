"""Terrains of hills, ruts and rocks, and flat ones. Only + - * / and roots are used, so bits never differ."""

import math

import numpy as np

from slipangle.physics.common.errors import check_numbers
from slipangle.physics.terrains.terrain import MAX_SIDE, MAX_SPACING, Terrain
from slipangle.physics.tracks.generators.pools import start_draft
from slipangle.physics.tracks.generators.streams import Stream
from slipangle.physics.tracks.samples import Codes, Floats
from slipangle.physics.tracks.surfaces import ASPHALT, GRASS, GRAVEL

VERSION = 1
SPACING, SIZE, MIN_SIZE = 0.5, 128.0, 16.0
DIFFICULTY = 0.5
WAVELENGTHS = (32.0, 16.0, 8.0, 4.0)
"""m between the knots of each layer of hills."""
ROUGHNESS = 0.4
"""Each layer is this share as high as the one before."""
Range = tuple[float, float]
HILL_SLOPE = (0.04, 0.3)
"""The root mean square. This and the other ranges run from difficulty 0 to 1."""
RUT_DEPTH, ROCK_HEIGHT, ROCKS_PER_M2 = (0.0, 0.35), (0.15, 2.0), (0.0, 0.014)
RUT_WAVELENGTH, RUT_GAUGE, RUT_WIDTH = 40.0, 1.9, 1.6
ROCK_RADIUS = (0.7, 1.6)
CLEARING = 6.0
"""m round the middle, where cars start, that are free of ruts and rocks."""


def generate_terrain(
    seed: int = 0,
    index: int = 0,
    split: str = "train",
    *,
    difficulty: float = DIFFICULTY,
    size: float = SIZE,
    slope: float | None = None,
) -> Terrain:
    """Grassy hills, with pairs of gravel ruts that wind over them and rocks that grip like asphalt.

    Args:
        seed: With `index` and `split`, it picks the terrain, which has the same bits on every machine.
        index: Its place in the seed's series.
        split: "train", "validation" or "test". They share no terrain.
        difficulty: From 0, gentle hills alone, to 1. It scales the same hills and ruts, and adds rocks.
        size: m along each side, from 16 to 2,048.
        slope: The root mean square slope of the hills, from 0 to 1, in place of the difficulty's.
    """
    draft = start_draft("terrain", seed, index, split, VERSION)
    difficulty = float(check_numbers("difficulty", difficulty, (), 0.0, 1.0))
    size = float(check_numbers("size", size, (), MIN_SIZE, (MAX_SIDE - 1) * SPACING))
    slope = (
        _at(difficulty, HILL_SLOPE) if slope is None else float(check_numbers("slope", slope, (), 0.0, 1.0))
    )
    axis = SPACING * np.arange(round(size / SPACING) + 1, dtype=np.float64)
    from_middle = _length(*np.meshgrid(axis - axis[-1] / 2, axis - axis[-1] / 2, sparse=True))
    wild = np.clip(from_middle - CLEARING, 0.0, 1.0)
    hills = _hills(draft.rng, axis) * slope
    ruts = _ruts(draft.rng, axis) * wild
    rocks = _rocks(draft.rng, axis, difficulty) * wild
    heights = hills - ruts * _at(difficulty, RUT_DEPTH) + rocks
    name = f"terrain-{split}-{seed}-{index}"
    return Terrain(heights, SPACING, _surfaces(ruts, rocks), name=name)


def flat_terrain(size: float = 200.0, surface: str = "asphalt") -> Terrain:
    """Level open ground at z = 0, with its middle at x = y = 0.

    Args:
        size: m along each side, from 1 to 100,000.
        surface: What it is made of.
    """
    size = float(check_numbers("size", size, (), 1.0, 100_000.0))
    cells = math.ceil(size / MAX_SPACING)
    return Terrain(np.zeros((cells + 1, cells + 1)), size / cells, surface, (-size / 2,) * 2, "open-ground")


def _at(difficulty: float, ends: Range) -> float:
    return ends[0] + (ends[1] - ends[0]) * difficulty


def _length(x: Floats, y: Floats) -> Floats:
    return np.sqrt(x * x + y * y)


def _bump(share: Floats) -> Floats:
    """From 1 at zero down to 0 at one, with no kink."""
    rest = np.maximum(1.0 - share * share, 0.0)
    return rest * rest


def _splined(knots: Floats, steps: Floats) -> Floats:
    """The cubic B-spline of each column, with its rows and columns swapped."""
    first = steps.astype(np.intp)
    t = (steps - first)[:, None]
    s = 1.0 - t
    weights = s * s * s, 4.0 - 3.0 * t * t * (1.0 + s), 4.0 - 3.0 * s * s * (1.0 + t), t * t * t
    return np.asarray(sum(weight * knots[first + each] for each, weight in enumerate(weights)) / 6.0).T


def _noise(rng: Stream, axis: Floats, wavelength: float) -> Floats:
    count = int(axis[-1] / wavelength) + 5
    knots = rng.uniform(-1.0, 1.0, (count, count))
    return _splined(_splined(knots, axis / wavelength + rng.random()), axis / wavelength + rng.random())


def _slope(heights: Floats) -> Floats:
    return _length(*np.gradient(heights, SPACING))


def _hills(rng: Stream, axis: Floats) -> Floats:
    """With a root mean square slope of 1."""
    heights = np.zeros((len(axis), len(axis)))
    for wavelength in WAVELENGTHS:
        heights = heights / ROUGHNESS + _noise(rng, axis, wavelength)
    slope = _slope(heights)
    return heights / math.sqrt((slope * slope).cumsum()[-1] / slope.size)


def _ruts(rng: Stream, axis: Floats) -> Floats:
    """From 0 to 1 in depth. They run on both sides of the lines on which a noise is zero."""
    noise = _noise(rng, axis, RUT_WAVELENGTH)
    from_line = np.abs(noise) / (_slope(noise) + 1e-9)
    return _bump((from_line - RUT_GAUGE / 2) / (RUT_WIDTH / 2))


def _rocks(rng: Stream, axis: Floats, difficulty: float) -> Floats:
    heights, reach = np.zeros((len(axis), len(axis))), math.ceil(ROCK_RADIUS[1] / SPACING) + 1
    count = round(_at(difficulty, ROCKS_PER_M2) * axis[-1] * axis[-1])
    for x, y, length, width, tall in rng.random((count, 5)):
        columns, rows = (
            slice(max(at - reach, 0), at + reach + 1) for at in (int(x * len(axis)), int(y * len(axis)))
        )
        along = (axis[columns] - x * axis[-1]) / _at(length, ROCK_RADIUS)
        across = (axis[rows, None] - y * axis[-1]) / _at(width, ROCK_RADIUS)
        dome = (1.0 - along * along - across * across) * _at(tall * difficulty * difficulty, ROCK_HEIGHT)
        heights[rows, columns] = np.maximum(heights[rows, columns], dome)
    return heights


def _surfaces(ruts: Floats, rocks: Floats) -> Codes:
    return np.where(rocks > 0.0, ASPHALT, np.where(ruts > 0.25, GRAVEL, GRASS)).astype(np.uint8)
