"""A translucent card in a corner of the picture, laid out in units that scale with the picture."""

import functools

import numpy as np
import pygame
from numpy.typing import ArrayLike

from slipangle.envs.render import palette
from slipangle.envs.render.canvas import Canvas, as_complex, circle
from slipangle.envs.render.palette import Colour
from slipangle.physics.tracks.track import Floats

REFERENCE_SIZE = (600, 400)
"""The picture in which one unit is one pixel."""
MARGIN = 10
CORNER_RADIUS = 7
OPACITY = 0.8
SMALLEST_FONT = 7
"""Pixels. Smaller text cannot be read, and is left out."""
TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT, BOTTOM_RIGHT = (0, 0), (1, 0), (0, 1), (1, 1)
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0


def hud_scale(size: tuple[int, int]) -> float:
    """Pixels per unit."""
    return min(size[0] / REFERENCE_SIZE[0], size[1] / REFERENCE_SIZE[1])


@functools.lru_cache(maxsize=1024)
def _lettering(text: str, size: int, colour: Colour) -> tuple[pygame.Surface, int]:
    """The text, and the pixels from its top to its baseline."""
    # No font is kept, because any other library's pygame.quit() would free it under us.
    pygame.font.init()
    font = pygame.font.Font(None, size)
    return font.render(text, True, colour), font.get_ascent()


@functools.lru_cache(maxsize=64)
def _card(size: tuple[float, float]) -> Floats:
    """A rectangle whose corners are quarters of a 16-sided circle."""
    arcs = circle(16)[(np.arange(4)[:, None] * 4 + np.arange(5)) % 16]
    corners = np.array([BOTTOM_RIGHT, BOTTOM_LEFT, TOP_LEFT, TOP_RIGHT])[:, None]
    outline: Floats = CORNER_RADIUS * (1 + arcs) + corners * (np.array(size) - 2 * CORNER_RADIUS)
    return outline.reshape(-1, 2)


class Panel:
    """Draws its card when made. Positions are from the card's top left."""

    def __init__(self, canvas: Canvas, corner: tuple[int, int], size: tuple[float, float]) -> None:
        self._canvas, self._scale = canvas, hud_scale(canvas.size)
        self._left, self._top = (
            round(MARGIN * self._scale + (whole - (own + 2 * MARGIN) * self._scale) * far)
            for whole, own, far in zip(canvas.size, size, corner, strict=True)
        )
        self.fill(_card(size), palette.PANEL, OPACITY)

    def fill(self, polygons: Floats, colour: ArrayLike, opacity: float = 1.0) -> None:
        pixels = as_complex(polygons) * self._scale + complex(self._left, self._top)
        self._canvas.fill(pixels.view(np.float64), colour, opacity)

    def write(
        self, text: str, place: tuple[float, float], style: tuple[float, Colour], align: float = LEFT
    ) -> None:
        """Write on the baseline through `place`, in a style of size and colour."""
        size, colour = round(style[0] * self._scale), style[1]
        if size < SMALLEST_FONT:
            return
        # Numbers change with every frame, so they are set from single digits, which stay in the cache.
        pieces = [_lettering(piece, size, colour) for piece in (text if text[0].isdigit() else [text])]
        left, baseline = self._left + place[0] * self._scale, self._top + place[1] * self._scale
        left -= align * sum(sprite.get_width() for sprite, _ in pieces)
        for sprite, ascent in pieces:
            self._canvas.overlay(sprite, (round(left), round(baseline) - ascent))
            left += sprite.get_width()
