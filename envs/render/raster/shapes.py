"""Flat shapes, with exact anti-aliasing and transparency, which pygame's drawing lacks.

Each edge writes into `steps` how much the covered share of a pixel differs from its left neighbour's,
so a running sum along a row gives the coverage. Polygons that are traced together meet without seams.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.simd.compiling import inlined, kernel, trailing_zeros
from slipangle.physics.tracks.track import Complexes

OPAQUE = 256
RED_BLUE, GREEN = 0xFF00FF, 0x00FF00
LEAST_WIDTH = 1e-6
"""Pixels. An upright edge is given this width, to need no case of its own; one less tall is skipped."""
BLOCK_BITS = 3
"""A block is 8 columns."""
WORD_BITS = BLOCK_BITS + 6
"""A word has a bit for each of 64 blocks."""


class Raster(NamedTuple):
    pixels: NDArray[np.uint32]
    """(height, width) of 0xRRGGBB."""
    steps: NDArray[np.float32]
    """Wider than `pixels` by at least one column, and all zero between fills."""
    touched: NDArray[np.int64]
    """Which blocks of each row hold a step, so that a sweep can skip the rest."""


def blank_raster(width: int, height: int) -> Raster:
    blocks, words = (width >> BLOCK_BITS) + 1, (width >> WORD_BITS) + 1
    steps = np.zeros((height, blocks << BLOCK_BITS), np.float32)
    return Raster(np.zeros((height, width), np.uint32), steps, np.zeros((height, words), np.int64))


# Indices in the loops below are unsigned, which spares Numba's test for counting from the end.


@inlined
def _add_step(raster: Raster, row: int, column: int, step: float) -> None:
    raster.steps[np.uint64(row), np.uint64(column)] += step
    raster.touched[np.uint64(row), np.uint64(column >> WORD_BITS)] |= 1 << (column >> BLOCK_BITS & 63)


@inlined
def _trace_edge(raster: Raster, start: complex, end: complex) -> None:
    height, width = raster.pixels.shape
    top, bottom = max(min(start.imag, end.imag), 0.0), min(max(start.imag, end.imag), height)
    if bottom - top < LEAST_WIDTH or min(start.real, end.real) >= width:
        return
    slope, signed = (
        (end.real - start.real) / (end.imag - start.imag),
        math.copysign(1.0, start.imag - end.imag),
    )
    for row in range(int(top), math.ceil(bottom)):
        above, below = max(top, row), min(bottom, row + 1)
        upper, lower = start.real + (above - start.imag) * slope, start.real + (below - start.imag) * slope
        left = min(upper, lower, width)
        right = max(upper, lower, left + LEAST_WIDTH)
        density = signed * (below - above) / (right - left)
        if left < 0.0:
            _add_step(raster, row, 0, density * (min(right, 0.0) - left))
        for column in range(int(max(left, 0.0)), math.ceil(min(max(right, 0.0), width))):
            enters, leaves = max(left - column, 0.0), min(right - column, 1.0)
            share, middle = density * (leaves - enters), 0.5 * (enters + leaves)
            _add_step(raster, row, column, share * (1.0 - middle))
            _add_step(raster, row, column + 1, share * middle)


@inlined
def _trace(raster: Raster, polygon: Complexes, scale: complex, origin: complex) -> tuple[float, float]:
    """Trace a polygon in the direction that makes its coverage positive. Returns its top and its bottom."""
    area, top, bottom = 0.0, math.inf, -math.inf
    for corner in range(len(polygon)):
        area += (polygon[corner - 1].conjugate() * polygon[corner]).imag
    if math.isfinite(area):
        for corner in range(len(polygon)):
            one, other = origin + scale * polygon[corner - 1], origin + scale * polygon[corner]
            _trace_edge(raster, one if area > 0 else other, other if area > 0 else one)
            top, bottom = min(top, one.imag), max(bottom, one.imag)
    return top, bottom


@inlined
def mix(colour: int, other: int, alpha: int) -> int:
    """`alpha` parts in OPAQUE of the other colour. Red and blue are far enough apart to share a product."""
    kept = np.uint32(OPAQUE - alpha)
    red_blue = np.uint32(np.uint32(colour & RED_BLUE) * kept + np.uint32(other & RED_BLUE) * np.uint32(alpha))
    green = np.uint32(np.uint32(colour & GREEN) * kept + np.uint32(other & GREEN) * np.uint32(alpha))
    return int(np.int64(red_blue >> 8 & RED_BLUE | green >> 8 & GREEN))


@inlined
def _blend(run: NDArray[np.uint32], colour: int, share: float) -> None:
    alpha = int(share * OPAQUE + 0.5)
    if len(run) == 1:
        run[0] = mix(run[0], colour, alpha)
    elif alpha > 0:
        for column in range(np.uint64(len(run))):
            run[column] = mix(run[column], colour, alpha)


@inlined
def _sweep(raster: Raster, top: float, bottom: float, colour: int, opacity: float) -> None:
    """Paint what has been traced, one run of equal coverage at a time, and clear the traces."""
    pixels, steps, touched = raster
    for row in range(int(min(max(top, 0.0), len(pixels))), math.ceil(min(max(bottom, 0.0), len(pixels)))):
        coverage, start = 0.0, np.int64(0)
        for word in range(touched.shape[1]):
            blocks = touched[row, word]
            touched[row, word] = 0
            while blocks:
                first = (word << WORD_BITS) + (trailing_zeros(np.int64(blocks)) << BLOCK_BITS)
                blocks &= blocks - 1
                for column in range(first, first + (1 << BLOCK_BITS)):
                    step = steps[row, np.uint64(column)]
                    if step != 0.0:
                        _blend(pixels[row, start:column], colour, min(coverage, 1.0) * opacity)
                        coverage, start = coverage + step, np.int64(column)
                        steps[row, np.uint64(column)] = 0.0
        if coverage:
            _blend(pixels[row, start:], colour, min(coverage, 1.0) * opacity)


@kernel
def fill_polygons(
    raster: Raster,
    polygons: Complexes,
    placing: tuple[complex, complex],
    colours: NDArray[np.int64],
    opacity: float,
) -> None:
    """Fill (n, corners) polygons in order, each times the first of `placing` and plus the second.

    `colours` holds one value, or one for each polygon. Neighbours in the list of one colour merge.
    """
    top, bottom = math.inf, -math.inf
    for index in range(len(polygons)):
        above, below = _trace(raster, polygons[index], *placing)
        top, bottom, colour = min(top, above), max(bottom, below), colours[index % len(colours)]
        if index == len(polygons) - 1 or colours[(index + 1) % len(colours)] != colour:
            _sweep(raster, top, bottom, colour, opacity)
            top, bottom = math.inf, -math.inf


@kernel
def lay_sheet(pixels: NDArray[np.uint32], sheet: NDArray[np.uint32], left: int, top: int) -> None:
    """Lay on a picture whose top byte is how much shows through, out of 255, and whose colour is added."""
    first, last = max(-left, 0), min(sheet.shape[1], pixels.shape[1] - left)
    for row in range(max(-top, 0), min(len(sheet), len(pixels) - top)):
        run, own = pixels[top + row, left + first : left + last], sheet[row, first:last]
        for column in range(np.uint64(min(len(run), len(own)))):
            through = np.uint32(own[column] >> 24)
            run[column] = mix(0, run[column], int(through + (through >> 7))) + (
                own[column] & (RED_BLUE | GREEN)
            )


@kernel
def unpack_pixels(pixels: NDArray[np.uint32], channels: NDArray[np.uint8]) -> None:
    """Write a flat array of 0xRRGGBB as bytes of red, green and blue."""
    for index in range(len(pixels)):
        pixel, first = pixels[np.uint64(index)], 3 * index
        channels[np.uint64(first)] = pixel >> 16
        channels[np.uint64(first + 1)] = pixel >> 8
        channels[np.uint64(first + 2)] = pixel
