"""The picture being drawn, and the plain shapes that go on it."""

import numpy as np
import pygame
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.render.palette import Colour
from slipangle.envs.render.raster import blank_raster, fill_polygons
from slipangle.physics.errors import InputError, check_integer, shown
from slipangle.physics.tracks.track import Floats

CHANNEL_PLACES = np.array([1 << 16, 1 << 8, 1])
UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
FULL_WEIGHT = np.ones(1)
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
        self._sprites: list[tuple[pygame.Surface, tuple[int, int]]] = []

    def clear(self, colour: Colour) -> None:
        self._raster.pixels.fill(CHANNEL_PLACES @ colour)

    def fill(
        self, polygons: Floats, colour: ArrayLike, opacity: float = 1.0, weights: Floats = FULL_WEIGHT
    ) -> None:
        """Fill one polygon or (n, corners, 2) of them.

        `colour` and `weights`, which scale the opacity, are given once or for each polygon.
        """
        if polygons.size:
            polygons = np.ascontiguousarray(polygons).reshape(-1, *polygons.shape[-2:])
            colours = np.array(colour, np.int64, ndmin=2).dot(CHANNEL_PLACES)
            fill_polygons(self._raster, polygons, weights, colours, float(opacity))

    def overlay(self, sprite: pygame.Surface, place: tuple[int, int]) -> None:
        """Lay a sprite over everything that is filled, before or after."""
        self._sprites.append((sprite, place))

    def finish(self) -> NDArray[np.uint8]:
        """A new (height, width, 3) array of the picture."""
        filled = pygame.image.frombuffer(self._raster.pixels.data, self.size, "BGRA")
        filled.set_alpha(None)
        frame = np.empty((*self._raster.pixels.shape, 3), np.uint8)
        pygame.image.frombuffer(frame.data, self.size, "RGB").fblits([(filled, (0, 0)), *self._sprites])
        self._sprites.clear()
        return frame


def as_complex(points: Floats) -> NDArray[np.complex128]:
    """(..., 2) points as x + iy, on which NumPy turns and shifts several times faster."""
    return np.ascontiguousarray(points).view(np.complex128)


def boxes(rectangles: ArrayLike) -> Floats:
    """The corners of rectangles that are each given as left, top, width, height."""
    table = np.asarray(rectangles, np.float64)[..., None, :]
    corners: Floats = table[..., :2] + UNIT_SQUARE * table[..., 2:]
    return corners


def circle(corners: int) -> Floats:
    """A regular polygon on the unit circle."""
    angles = np.arange(corners) * (2 * np.pi / corners)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def quads(one_side: Floats, other_side: Floats) -> Floats:
    """The band between two lines of points, as a quadrilateral for each step along it."""
    return np.stack([one_side[:-1], one_side[1:], other_side[1:], other_side[:-1]], axis=1)


def band(one_side: Floats, other_side: Floats) -> Floats:
    """The band between two lines of points, as one polygon."""
    return np.concatenate([one_side, other_side[::-1]])
