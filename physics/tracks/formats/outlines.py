"""The outlines of a map's walls, as straight pieces."""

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
STRAIGHT = 1e-6


def outlines(floor: Cells) -> Complexes:
    """(n, 2) starts and ends, as column + i row, of pieces that have the cells of `floor` on their left."""
    from contourpy import contour_generator

    lines: Any = contour_generator(z=_sealed(floor)).lines(LEVEL)
    pieces, count = [np.empty((0, 2), np.complex128)], 0
    for line in map(in_plan, lines):
        steps = np.diff(line)
        corners = line[np.r_[True, abs(np.angle(steps[1:] / steps[:-1])) > STRAIGHT, True]]
        pieces.append(np.column_stack([corners[:-1], corners[1:]]))
        if (count := count + len(corners) - 1) > MAX_BARRIERS:
            raise InputError(f"is a map whose walls have over {MAX_BARRIERS:,} sides; crop it or clean it")
    return np.concatenate(pieces)


def _sealed(floor: Cells) -> Cells:
    """With one more cell of wall wherever two meet only at a corner, so that no beam slips through there."""
    sealed, (below, above) = floor.copy(), (floor[:-1], floor[1:])
    crossed = (below[:, :-1] == above[:, 1:]) & (below[:, 1:] == above[:, :-1])
    crossed &= below[:, :-1] != below[:, 1:]
    sealed[:-1, :-1] &= ~crossed
    sealed[:-1, 1:] &= ~crossed
    return sealed
