"""The outlines of a map's walls, as straight pieces."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.formats.polylines import in_plan
from slipangle.physics.tracks.track import MAX_BARRIERS, Complexes

Cells = NDArray[np.bool_]
"""By row from the bottom up, then by column."""
LEVEL = 0.4
"""From the middle of a wall's cell to that of its open neighbour. A mapping lidar marks the cell in which a
beam ends, so the wall lies a little behind that cell's side."""
SMOOTH_LEVEL, SLACK = 0.8, 0.6
"""The same for the smooth outline, and the cells that it may stray. So a wall of one cell keeps two sides."""
WINDOW, PASSES, STRIDE = 41, 3, 3
"""Points that the filter takes in, how often it runs, and one in how many points is kept."""
STRAIGHT, MOST_PIECES = 1e-6, MAX_BARRIERS // 2


def outlines(floor: Cells) -> Complexes:
    """(n, 2) starts and ends, as column + i row, of pieces that have the cells of `floor` on their left."""
    return _pieces(map(_corners, _contours(floor, LEVEL)))


def smooth_outlines(floor: Cells) -> Complexes:
    """The same without the steps of the cells, which would catch a car that grazes them."""
    return _pieces(map(_smoothed, _contours(floor, SMOOTH_LEVEL)))


def _contours(floor: Cells, level: float) -> Iterator[Complexes]:
    from contourpy import contour_generator

    lines: Any = contour_generator(z=_sealed(floor)).lines(level)
    return map(in_plan, lines)


def _pieces(lines: Iterator[Complexes]) -> Complexes:
    pieces, count = [np.empty((0, 2), np.complex128)], 0
    for line in lines:
        pieces.append(np.column_stack([line[:-1], line[1:]]))
        if (count := count + len(line) - 1) > MOST_PIECES:
            raise InputError(f"is a map whose walls have over {MOST_PIECES:,} sides; crop it or clean it")
    return np.concatenate(pieces)


def _corners(line: Complexes) -> Complexes:
    steps = np.diff(line)
    return line[np.r_[True, abs(np.angle(steps[1:] / steps[:-1])) > STRAIGHT, True]]


def _smoothed(line: Complexes) -> Complexes:
    """Savitzky and Golay's filter leaves bends their radius, and `SLACK` leaves corners their place."""
    from scipy import ndimage, signal

    is_loop, weights = line[0] == line[-1], signal.savgol_coeffs(WINDOW, 2)
    smooth = given = line[: len(line) - is_loop]
    for _ in range(PASSES):
        shift = ndimage.convolve1d(smooth, weights, mode="wrap" if is_loop else "nearest") - given
        smooth = given + shift * (SLACK / np.maximum(abs(shift), SLACK))
    kept = (np.arange(len(given)) % STRIDE == 0) | (abs(shift) > 2 * SLACK) | (len(given) < WINDOW)
    return np.append(smooth[kept], smooth[0 if is_loop else -1])


def _sealed(floor: Cells) -> Cells:
    """With one more cell of wall wherever two meet only at a corner, so that no beam slips through there."""
    sealed, (below, above) = floor.copy(), (floor[:-1], floor[1:])
    crossed = (below[:, :-1] == above[:, 1:]) & (below[:, 1:] == above[:, :-1])
    crossed &= below[:, :-1] != below[:, 1:]
    sealed[:-1, :-1] &= ~crossed
    sealed[:-1, 1:] &= ~crossed
    return sealed
