"""Polygon filling with exact anti-aliasing and transparency, which pygame's drawing lacks.

Each edge writes into `steps` how much the covered share of a pixel differs from its left neighbour's,
so a running sum along a row gives the coverage. Polygons that are traced together meet without seams.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.simd.compiling import kernel, routine, trailing_zeros
from slipangle.physics.tracks.track import Floats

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


@routine
def _add_step(raster: Raster, row: int, column: int, step: float) -> None:
    raster.steps[np.uint64(row), np.uint64(column)] += step
    raster.touched[np.uint64(row), np.uint64(column >> WORD_BITS)] |= 1 << (column >> BLOCK_BITS & 63)


@routine
def _trace_edge(raster: Raster, start: Floats, end: Floats, weight: float) -> None:
    height, width = raster.pixels.shape
    top, bottom = max(min(start[1], end[1]), 0.0), min(max(start[1], end[1]), height)
    if bottom - top < LEAST_WIDTH or min(start[0], end[0]) >= width:
        return
    slope, signed = (end[0] - start[0]) / (end[1] - start[1]), math.copysign(weight, start[1] - end[1])
    for row in range(int(top), math.ceil(bottom)):
        above, below = max(top, row), min(bottom, row + 1)
        upper, lower = start[0] + (above - start[1]) * slope, start[0] + (below - start[1]) * slope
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


@routine
def _trace(raster: Raster, polygon: Floats, weight: float) -> None:
    """Trace a polygon in the direction that makes its coverage positive."""
    area = 0.0
    for corner in range(len(polygon)):
        area += polygon[corner - 1, 0] * polygon[corner, 1] - polygon[corner, 0] * polygon[corner - 1, 1]
    if math.isfinite(area):
        for corner in range(len(polygon)):
            start, end = (corner - 1, corner) if area > 0 else (corner, corner - 1)
            _trace_edge(raster, polygon[start], polygon[end], weight)


@routine
def _blend(run: NDArray[np.uint32], colour: int, share: float) -> None:
    alpha = int(share * OPAQUE + 0.5)
    if alpha >= OPAQUE:
        run[:] = colour
    elif alpha > 0:
        # Red and blue are far enough apart to share one multiplication.
        red_blue, green = np.uint32((colour & RED_BLUE) * alpha), np.uint32((colour & GREEN) * alpha)
        kept = np.uint32(OPAQUE - alpha)
        for column in range(np.uint64(len(run))):
            outer = np.uint32((run[column] & RED_BLUE) * kept + red_blue) >> 8 & RED_BLUE
            run[column] = outer | np.uint32((run[column] & GREEN) * kept + green) >> 8 & GREEN


@routine
def _sweep(raster: Raster, colour: int, opacity: float) -> None:
    """Paint what has been traced, one run of equal coverage at a time, and clear the traces."""
    pixels, steps, touched = raster
    for row in range(len(pixels)):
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
    raster: Raster, polygons: Floats, weights: Floats, colours: NDArray[np.int64], opacity: float
) -> None:
    """Fill (n, corners, 2) polygons in order. Neighbours in the list of one colour merge into one shape.

    `weights` and `colours` hold one value, or one for each polygon.
    """
    for index in range(len(polygons)):
        _trace(raster, polygons[index], weights[index % len(weights)])
        colour = colours[index % len(colours)]
        if index == len(polygons) - 1 or colours[(index + 1) % len(colours)] != colour:
            _sweep(raster, colour, opacity)
