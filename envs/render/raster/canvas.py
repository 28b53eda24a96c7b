"""The picture being drawn, and the plain shapes that go on it."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pygame
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.render.raster.faces import CHANNEL_PLACES, colour_code
from slipangle.envs.render.raster.palette import WHITE
from slipangle.envs.render.raster.shapes import blank_raster, fill_polygons, lay_sheet, unpack_pixels
from slipangle.physics.common.errors import InputError, check_integer, shown
from slipangle.physics.tracks.track import Floats

SIDE_RANGE = (16, 8192)
"""Pixels."""


def check_size(size: tuple[int, int]) -> tuple[int, int]:
    """Return `size` if it is a usable width and height in pixels."""
    try:
        width, height = size
    except (TypeError, ValueError):
        raise InputError(f"size = {shown(size)} must be a width and a height, such as (600, 400)") from None
    return check_integer("width", width, *SIDE_RANGE), check_integer("height", height, *SIDE_RANGE)


class Canvas:
    """Pixels, with x to the right and y down."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self._raster = blank_raster(*size)
        self.pixels = self._raster.pixels
        self._sprites: list[tuple[pygame.Surface, tuple[int, int]]] = []

    def fill(
        self,
        polygons: Floats,
        colour: Any,
        opacity: float = 1.0,
        placing: tuple[complex, complex] = (1 + 0j, 0j),
    ) -> None:
        """Fill one polygon or (n, corners, 2) of them, in one colour or in one each.

        Points, as x + iy, are multiplied by the first of `placing`, and the second is added.
        """
        if polygons.size:
            corners = as_complex(polygons).reshape(-1, polygons.shape[-2])
            codes = _cached_codes(colour) if isinstance(colour, tuple) else _codes(colour)
            fill_polygons(self._raster, corners, placing, codes, opacity)

    def lay(self, sheet: NDArray[np.uint32], left: int, top: int) -> None:
        """Lay on what `make_sheet` gave."""
        lay_sheet(self.pixels, sheet, left, top)

    def overlay(self, sprite: pygame.Surface, place: tuple[int, int]) -> None:
        """Lay a sprite over everything that is filled, before or after."""
        self._sprites.append((sprite, place))

    def finish(self) -> NDArray[np.uint8]:
        """A new (height, width, 3) array of the picture."""
        frame = np.empty((*self.pixels.shape, 3), np.uint8)
        unpack_pixels(self.pixels.reshape(-1), frame.reshape(-1))
        pygame.image.frombuffer(frame.data, self.size, "RGB").fblits(self._sprites)
        self._sprites.clear()
        return frame


def make_sheet(size: tuple[int, int], draw: Callable[[Canvas], object]) -> NDArray[np.uint32]:
    """A drawing, kept with its transparency so that it can be laid on many pictures at little cost."""
    canvas, pictures = Canvas(size), []
    for ground in (0, colour_code(WHITE)):
        canvas.pixels.fill(ground)
        draw(canvas)
        pictures.append(canvas.finish().astype(np.int64))
    on_black, through = pictures[0], np.maximum(pictures[1] - pictures[0], 0).min(axis=2)
    return np.asarray(on_black.dot(CHANNEL_PLACES) + (through << 24), np.uint32)


def _codes(colours: ArrayLike) -> NDArray[np.int64]:
    codes: NDArray[np.int64] = np.array(colours, np.int64, ndmin=2).dot(CHANNEL_PLACES)
    return codes


_cached_codes = functools.lru_cache(maxsize=256)(_codes)


def as_complex(points: Floats) -> NDArray[np.complex128]:
    """(..., 2) points as x + iy, on which NumPy turns and shifts several times faster."""
    return np.ascontiguousarray(points).view(np.complex128)


def arcs(starts: ArrayLike, ends: ArrayLike, radii: tuple[float, float], steps: int = 16) -> Floats:
    """Parts of a ring about the origin, between angles that run clockwise from straight up."""
    first, last = np.asarray(starts)[..., None], np.asarray(ends)[..., None]
    rim = -1j * np.exp(1j * (first + (last - first) * (np.arange(steps + 1) / steps)))
    return np.concatenate([rim * radii[1], rim[..., ::-1] * radii[0]], axis=-1)[..., None].view(np.float64)


@functools.lru_cache(maxsize=1024)
def _sweep_by_degrees(degrees: int, radii: tuple[float, float]) -> Floats:
    return arcs(0.0, math.radians(degrees), radii, abs(degrees) // 10 + 1)


def sweep(angle: float, radii: tuple[float, float]) -> Floats:
    """The part of a ring from straight up to an angle, to the nearest degree."""
    return _sweep_by_degrees(round(math.degrees(angle)), radii)


def strokes(starts: Floats, ends: Floats, width: ArrayLike) -> Floats:
    """A rectangle along each line between (n, 2) points."""
    start, end = as_complex(starts), as_complex(ends)
    side = 0.5j * np.exp(1j * np.angle(end - start)) * np.reshape(width, (-1, 1))
    return np.concatenate([start - side, end - side, end + side, start + side], 1)[..., None].view(np.float64)


def band(one_side: Floats, other_side: Floats) -> Floats:
    """The band between two lines of points, as one polygon."""
    return np.concatenate([one_side, other_side[::-1]])
