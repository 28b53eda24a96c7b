"""The kernel that paints polygons with a depth test, anti-aliased by four samples to a pixel.

The sixteen lanes that elsewhere hold cars here hold a tile: the samples of four pixels side by side.
The picture is made in bands of rows that fit the CPU's cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.raster.faces import Indices
from slipangle.envs.render.raster.projecting import SAMPLES, Polygons
from slipangle.envs.render.raster.shapes import GREEN, OPAQUE, RED_BLUE, mix
from slipangle.physics.simd import Block, Blocks, Ints, Lanes, formula, ints, kernel, lanes, where
from slipangle.physics.simd.compiling import inlined

TILE, BAND = 4, 8
"""Pixels in a tile, and rows in a band, which is a power of two."""
SAMPLE_X, SAMPLE_Y = (0.375, 0.875, 0.125, 0.625), (0.125, 0.375, 0.625, 0.875)
"""No two share a row or a column, which smooths edges that are nearly upright or level."""
COLOUR_BITS, RGB = 24, 0xFFFFFF
SOLID, HIDING = 255, 0
"""Opacities. A solid polygon hides what is behind it; so does a hiding one, which is itself not seen."""


class Pattern(Block):
    """Where each sample lies in its tile."""

    x: Lanes
    y: Lanes


class Depths(Block):
    nearness: Lanes


class Colours(Block):
    colour: Ints


Tiles = tuple[Blocks[Depths], Blocks[Colours]]


class Air(NamedTuple):
    backdrop: Indices
    """The colour of each row of pixels, where no polygon is."""
    haze: int
    clear: float
    """The depth, in units of `Lens.near`, at which haze begins."""
    thickening: float
    """The share of haze that each further unit adds."""


class Painter:
    """The working space for pictures of one width."""

    def __init__(self, width: int) -> None:
        self._pattern, count = Blocks(Pattern, TILE * SAMPLES), BAND * -(-width // TILE) * TILE * SAMPLES
        self._pattern.write("x", np.add.outer(np.arange(TILE), SAMPLE_X).ravel())
        self._pattern.write("y", np.tile(SAMPLE_Y, TILE))
        self._depths, self._colours = Blocks(Depths, count), Blocks(Colours, count)
        self._samples = self._colours.array.view(np.uint32).reshape(BAND, -1)

    def paint(self, pixels: NDArray[np.uint32], polygons: Polygons, air: Air) -> None:
        """Fill the whole picture. A polygon that is not solid tints those listed before it."""
        paint_polygons(pixels, self._samples, self._pattern, self._depths, self._colours, polygons, air)


@formula
def _least(first: Lanes, second: Lanes, third: Lanes) -> Lanes:
    """Unlike `minimum`, this spends nothing on NaN."""
    lesser = where(first < second, first, second)
    return where(lesser < third, lesser, third)


@formula
def _tinted(old: Ints, colour: int, alpha: Ints) -> Ints:
    red_blue, green = (
        ((old & mask) * (OPAQUE - alpha) + (ints(colour) & mask) * alpha) >> 8 & mask
        for mask in (RED_BLUE, GREEN)
    )
    return red_blue | green


@inlined
def _span(
    edges: NDArray[Any], row: int, heights: Lanes, low: float, high: float
) -> tuple[Lanes, Lanes, float, float]:
    """The x of a polygon's left and right at each sample's height in a row, and bounds on both."""
    left, right = lanes(-np.inf), lanes(np.inf)
    for edge in edges:
        x = edge.x + (row - edge.y) * edge.slope
        limit = lanes(x) + heights * edge.slope
        if edge.is_left:
            left, low = where(limit > left, limit, left), max(low, x + min(edge.slope, 0.0))
        else:
            right, high = where(limit < right, limit, right), min(high, x + max(edge.slope, 0.0))
    return left, right, low, high


@inlined
def _hazy(polygon: Any, nearness: float, haze: int, clear: float, thickening: float) -> int:
    share = (1.0 / min(max(nearness, polygon.furthest), polygon.nearest) - clear) * thickening
    return mix(polygon.colour, haze, int(min(max(share, 0.0), 1.0) * OPAQUE))


@inlined
def _paint_run(
    tiles: Tiles,
    run: range,
    margins: tuple[Lanes, Lanes],
    plane: tuple[Lanes, Lanes],
    colour: int,
    opacity: int,
) -> None:
    """`margins`: how far the first tile's samples are from the sides; `plane`, their nearness and step."""
    (depths, colours), (left, right), (nearness, step), column = tiles, margins, plane, lanes(0.0)
    # Each kind has its own loop with one comparison, which keeps the mask in its registers. Nearness is added
    # to, because choosing between old and new becomes a masked store, which is slow on AMD's processors.
    if opacity == SOLID:
        for tile in run:
            depth, paint = depths[tile], colours[tile]
            gain, old = nearness - depth.nearness, paint.colour
            shows = _least(left + column, right - column, gain) >= 0.0
            depth.nearness += where(shows, gain, 0.0)
            paint.colour = where(shows, colour, old)
            nearness, column = nearness + step, column + TILE
    else:
        for tile in run:
            depth, paint = depths[tile], colours[tile]
            gain, old = nearness - depth.nearness, paint.colour
            shows = _least(left + column, right - column, gain) > 0.0
            depth.nearness += where(shows, gain * (1.0 if opacity == HIDING else 0.0), 0.0)
            paint.colour = _tinted(old, colour, where(shows, ints(opacity), 0))
            nearness, column = nearness + step, column + TILE


@inlined
def _paint_rows(
    polygon: Any, edges: NDArray[Any], rows: range, tiles: Tiles, pattern: Pattern, across: int, air: Air
) -> None:
    own, bounds = edges[polygon.first : polygon.last], (float(polygon.left), float(polygon.right))
    at_origin, per_x, per_y, bias = polygon.nearness, polygon.per_x, polygon.per_y, polygon.bias
    tilt, step = pattern.x * (per_x * bias) + pattern.y * (per_y * bias), lanes(per_x * bias * TILE)
    colour, opacity, is_hazy = (
        polygon.colour & RGB,
        polygon.colour >> COLOUR_BITS & SOLID,
        polygon.furthest * air.clear < 1.0,
    )
    for row in rows:
        left, right, low, high = _span(own, row, pattern.y, *bounds)
        if low <= high:
            first, start, nearness = int(low / TILE), (row & (BAND - 1)) * across, at_origin + per_y * row
            if is_hazy:
                middle = nearness + 0.5 * (per_y + per_x * (low + high))
                colour = _hazy(polygon, middle, air.haze, air.clear, air.thickening)
            x, plane = (
                pattern.x + float(first * TILE),
                (tilt + (nearness + per_x * (first * TILE)) * bias, step),
            )
            run = range(start + first, start + int(high / TILE) + 1)
            _paint_run(tiles, run, (x - left, right - x), plane, colour, opacity)


@inlined
def _average(samples: NDArray[np.uint32], pixels: NDArray[np.uint32]) -> None:
    for column in range(len(pixels)):
        red_blue, green = np.uint32(0), np.uint32(0)
        for index in range(SAMPLES):
            sample = samples[np.uint64(SAMPLES * column + index)]
            red_blue, green = np.uint32(red_blue + (sample & RED_BLUE)), np.uint32(green + (sample & GREEN))
        pixels[np.uint64(column)] = red_blue >> 2 & RED_BLUE | green >> 2 & GREEN


@kernel
def paint_polygons(
    pixels: NDArray[np.uint32],
    samples: NDArray[np.uint32],
    patterns: Blocks[Pattern],
    depths: Blocks[Depths],
    colours: Blocks[Colours],
    polygons: Polygons,
    air: Air,
) -> None:
    across, tiles = samples.shape[1] // (SAMPLES * TILE), (depths, colours)
    for top in range(0, len(pixels), BAND):
        bottom = min(top + BAND, len(pixels))
        for row in range(top, bottom):
            for tile in range((row - top) * across, (row - top + 1) * across):
                depths[tile].nearness, colours[tile].colour = lanes(0.0), ints(air.backdrop[row])
        for index in range(np.uint64(polygons.used[0])):
            first, last = max(polygons.rows[index, 0], top), min(polygons.rows[index, 1], bottom)
            if first < last:
                _paint_rows(
                    polygons.table[index], polygons.edges, range(first, last), tiles, patterns[0], across, air
                )
        for row in range(top, bottom):
            _average(samples[row - top], pixels[row])
