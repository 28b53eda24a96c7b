"""Soft round blobs in the world, such as smoke, which spread and fade. They cover all that is solid."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.raster.projecting import Lens
from slipangle.envs.render.raster.shapes import OPAQUE, mix
from slipangle.physics.simd.compiling import inlined, kernel

PUFF = np.dtype(
    [("place", np.float64, 3), ("drift", np.float64, 3), ("colour", np.int64)]
    + [(name, np.float64) for name in ("born", "opacity", "radius", "growth")]
)
"""A puff starts at `place` with its `radius`, and over its life moves by `drift` and widens by `growth`."""
LIFE = 0.7
"""s."""
LARGEST, LARGE = 0.2, 0.1
"""Radii, in heights of the picture, between which a puff that comes near the camera fades in."""
FAINTEST = 0.04


@inlined
def _spray(
    pixels: NDArray[np.uint32], x: float, y: float, radius: float, opacity: float, colour: int
) -> None:
    (height, width), most, per_area = (
        pixels.shape,
        np.float32(opacity * OPAQUE),
        np.float32(1 / (radius * radius)),
    )
    for row in range(int(min(max(y - radius, 0.0), height)), int(max(min(y + radius + 1, height), 0.0))):
        room = max(radius * radius - (row - y) * (row - y), 0.0)
        first = math.ceil(min(max(x - math.sqrt(room), 0.0), width))
        run = pixels[row, first : math.ceil(min(max(x + math.sqrt(room), 0.0), width))]
        start, middle = np.float32(first - x), np.float32(room * per_area)
        for column in range(np.uint64(len(run))):
            away = start + np.float32(np.int32(column))
            density = middle - away * away * per_area
            run[column] = mix(run[column], colour, int(np.int32(most * density * density)))


@inlined
def _seen(row: NDArray[np.float64], puff: Any, spread: float) -> float:
    value: float = row[3]
    for axis in range(3):
        value += row[axis] * (puff.place[axis] + puff.drift[axis] * spread)
    return value


@kernel
def spray_puffs(
    pixels: NDArray[np.uint32], lens: Lens, focal: float, puffs: NDArray[Any], now: float
) -> None:
    for puff in puffs:
        left = 1.0 - (now - puff.born) / LIFE
        spread = 1.0 - left * left
        depth = _seen(lens.matrix[2], puff, spread)
        if 0.0 < left <= 1.0 and depth > lens.near:
            radius = (puff.radius + puff.growth * spread) * focal / depth
            distant = min((LARGEST - radius / len(pixels)) / (LARGEST - LARGE), 1.0)
            opacity = puff.opacity * left * math.sqrt(left) * distant
            x, y = _seen(lens.matrix[0], puff, spread) / depth, _seen(lens.matrix[1], puff, spread) / depth
            if opacity > FAINTEST and radius > 0.5 and math.isfinite(x + y):
                _spray(pixels, x - 0.5, y - 0.5, radius, opacity, puff.colour)
