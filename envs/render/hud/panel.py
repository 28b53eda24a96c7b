"""A translucent card at a side or corner of the picture, laid out in units that scale with the picture."""

import cmath
import functools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas, make_sheet
from slipangle.envs.render.raster.faces import CHANNEL_PLACES, circle
from slipangle.envs.render.raster.palette import Colour
from slipangle.physics.tracks.track import Floats

REFERENCE_SIZE = (560, 400)
"""The picture in which one unit is one pixel."""
GROWTH = 0.75
"""In a larger picture, units grow by this power of its size, which leaves more of the world in view."""
MARGIN, GAP, PADDING = 10, 6, 10
CORNER_RADIUS = 8
OPACITY = 0.76
SMALLEST_FONT = 7
"""Pixels. Smaller text cannot be read, and is left out."""
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
TOP_LEFT, TOP, TOP_RIGHT = (LEFT, 0.0), (CENTRE, 0.0), (RIGHT, 0.0)
BOTTOM_LEFT, BOTTOM, BOTTOM_RIGHT = (LEFT, 1.0), (CENTRE, 1.0), (RIGHT, 1.0)
MIDDLE = (CENTRE, 0.5)

Point = tuple[float, float]
Face = Callable[["Area"], None]
Style = tuple[float, Colour]
"""Size and colour."""
LABEL, FIGURE = (15, palette.LABEL), (19, palette.TEXT)
BANNER, KEY, MEANING = (20, palette.TEXT), (17, palette.GOLD), (17, palette.TEXT)
HEADLINE, COUNT = (28, palette.GOLD), (72, palette.GOLD)
COUNT_SIZE, CALL_OUT_INSET = (90, 56), 36
HELP_ROW, HELP_GUTTER = 16, 14
TIMELINE_SIZE, TIMELINE_BAR = (240, 14), (7, 5, 226, 4)


@functools.lru_cache(maxsize=8)
def hud_scale(size: tuple[int, int]) -> float:
    """Pixels per unit."""
    scale = min(size[0] / REFERENCE_SIZE[0], size[1] / REFERENCE_SIZE[1])
    return float(min(scale, scale**GROWTH))


@functools.lru_cache(maxsize=1024)
def _lettering(text: str, size: int, colour: Colour) -> tuple[pygame.Surface, int, int]:
    """The text, its width, and the pixels from its top to its baseline."""
    # No font is kept, because any other library's pygame.quit() would free it under us.
    pygame.font.init()
    font = pygame.font.Font(None, size)
    sprite = font.render(text, True, colour)
    return sprite, sprite.get_width(), font.get_ascent()


@functools.lru_cache(maxsize=256)
def _line(text: str, size: int, colour: Colour) -> tuple[int, list[tuple[pygame.Surface, int, int]]]:
    """A text's width, and its pieces with their places. Each digit is a piece, since numbers change."""
    left, pieces = 0, []
    for piece in re.findall(r"\d|\D+", text):
        sprite, width, ascent = _lettering(piece, size, colour)
        pieces.append((sprite, left, ascent))
        left += width
    return left, pieces


def text_width(text: str, style: Style) -> float:
    """In units."""
    return _line(text, round(4 * style[0]), style[1])[0] / 4


def clock(seconds: float) -> str:
    """A time as minutes, seconds and hundredths."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"


def _card(size: Point, radius: float) -> Floats:
    """A rectangle whose corners are quarters of a circle."""
    arcs = circle(40)[(np.arange(4)[:, None] * 10 + np.arange(11)) % 40]
    corners = np.array([BOTTOM_RIGHT, BOTTOM_LEFT, TOP_LEFT, TOP_RIGHT])[:, None]
    outline: Floats = radius * (1 + arcs) + corners * (np.array(size) - 2 * radius)
    return outline.reshape(-1, 2)


def draw_sheet(size: Point, radius: float, scale: float, face: Face | None) -> NDArray[np.uint32]:
    def draw(canvas: Canvas) -> None:
        area = Area(canvas, scale, 0, 0)
        area.fill(_card(size, radius), palette.PANEL, OPACITY)
        if face:
            face(area)

    return make_sheet((math.ceil(size[0] * scale), math.ceil(size[1] * scale)), draw)


_shared_sheets = functools.lru_cache(maxsize=32)(draw_sheet)


class Area:
    """A part of a canvas, in which places are in units from its top left."""

    def __init__(self, canvas: Canvas, scale: float, left: int, top: int) -> None:
        self._canvas, self._scale, self._left, self._top = canvas, scale, left, top

    def fill(
        self, polygons: Floats, colour: Any, opacity: float = 1.0, at: Point = (0, 0), turn: float = 0.0
    ) -> None:
        """Fill polygons whose origin is `at`, turned clockwise about it."""
        origin = complex(self._left + at[0] * self._scale, self._top + at[1] * self._scale)
        self._canvas.fill(polygons, colour, opacity, (cmath.rect(self._scale, turn), origin))

    def bar(self, box: tuple[float, float, float, float], colour: Colour) -> None:
        """Fill a rectangle that is given as one corner, its width and its height."""
        x, y, width, height = box
        if width and height:
            self.fill(
                np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float64), colour, at=(x, y)
            )

    def paste(self, picture: NDArray[np.uint8], box: tuple[float, float, float, float]) -> None:
        """Stretch a (height, width, 3) picture over a rectangle. Its pixels stay sharp."""
        x, y, width, height = (round(each * self._scale) for each in box)
        rows, columns = (
            np.arange(new) * old // new for new, old in zip((height, width), picture.shape, strict=False)
        )
        sheet = picture.dot(CHANNEL_PLACES).astype(np.uint32)[np.ix_(rows, columns)]
        self._canvas.lay(sheet, self._left + x, self._top + y)

    def write(self, text: str, place: Point, style: Style, align: float = LEFT) -> None:
        """Write on the baseline through `place`."""
        size, colour = round(style[0] * self._scale), style[1]
        if size < SMALLEST_FONT:
            return
        width, pieces = _line(text, size, colour)
        start = round(self._left + place[0] * self._scale - align * width)
        baseline = round(self._top + place[1] * self._scale)
        for sprite, left, ascent in pieces:
            self._canvas.overlay(sprite, (start + left, baseline - ascent))


class Panel(Area):
    """Draws its card when made, `inset` further from the top or the bottom.

    `face` draws what never changes on the card, and is called only the first time. A face that belongs
    to one track comes with its own cache of `sheets`, so that they are freed together.
    """

    def __init__(
        self,
        canvas: Canvas,
        anchor: Point,
        size: Point,
        inset: float = 0.0,
        radius: float = CORNER_RADIUS,
        face: Face | None = None,
        sheets: Callable[..., NDArray[np.uint32]] = _shared_sheets,
    ) -> None:
        scale, (width, height), above = hud_scale(canvas.size), canvas.size, MARGIN + inset
        left = round(MARGIN * scale + (width - (size[0] + 2 * MARGIN) * scale) * anchor[0])
        top = round(above * scale + (height - (size[1] + 2 * above) * scale) * anchor[1])
        super().__init__(canvas, scale, left, top)
        self.next_inset = inset + size[1] + GAP
        canvas.lay(sheets(size, radius, scale, face), left, top)


def draw_banner(canvas: Canvas, text: str) -> None:
    width = text_width(text, BANNER) + 3 * PADDING
    Panel(canvas, TOP, (width, 28)).write(text, (width / 2, 19), BANNER, CENTRE)


def draw_call_out(canvas: Canvas, headline: str, detail: str) -> None:
    width = max(text_width(headline, HEADLINE), text_width(detail, LABEL)) + 2 * PADDING
    panel = Panel(canvas, TOP, (width, 46), CALL_OUT_INSET)
    panel.write(headline, (width / 2, 23), HEADLINE, CENTRE)
    panel.write(detail, (width / 2, 38), (15, palette.TEXT), CENTRE)


def draw_count(canvas: Canvas, text: str) -> None:
    Panel(canvas, TOP, COUNT_SIZE).write(text, (COUNT_SIZE[0] / 2, 45), COUNT, CENTRE)


def draw_help(canvas: Canvas, keys: Mapping[str, str]) -> None:
    split = max(text_width(key, KEY) for key in keys) + 2 * PADDING
    width = split + HELP_GUTTER + max(text_width(meaning, MEANING) for meaning in keys.values()) + 2 * PADDING
    panel = Panel(canvas, MIDDLE, (width, HELP_ROW * len(keys) + 2 * PADDING))
    for row, (key, meaning) in enumerate(keys.items(), start=1):
        panel.write(key, (split, HELP_ROW * row + 6), KEY, RIGHT)
        panel.write(meaning, (split + HELP_GUTTER, HELP_ROW * row + 6), MEANING)


def draw_timeline(canvas: Canvas, share: float) -> None:
    left, top, width, height = TIMELINE_BAR
    panel = Panel(canvas, BOTTOM, TIMELINE_SIZE, radius=TIMELINE_SIZE[1] / 2)
    panel.bar(TIMELINE_BAR, palette.GAUGE)
    panel.bar((left, top, width * share, height), palette.BODY)
