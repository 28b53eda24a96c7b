"""How much room a closed line leaves for its walls, where it bends and where two legs come close."""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.arithmetic import Arithmetic
from slipangle.physics.tracks.bends import STRIDE, ahead, blur
from slipangle.physics.tracks.finishing import Line
from slipangle.physics.tracks.track import Floats

WALL_MARGIN = 1.5
"""m that a wall keeps from the midway line to another leg. It covers the error of the coarse search."""
MAX_ROOM = 40.0
"""m from the line to a wall."""
HAIRPIN_RADIUS, HAIRPIN_REACH = 11.0, 24.0
"""m: of a hairpin, and how far along the road it may leave little room."""
SEARCHED_AT_ONCE = 96

Singles = NDArray[np.float32]


def near_hairpin(line: Line, maths: Arithmetic) -> NDArray[np.bool_]:
    hairpin = np.where(np.abs(line.curvature) > 1.0 / HAIRPIN_RADIUS, 1.0, 0.0)
    return blur(line, hairpin, HAIRPIN_REACH, maths).astype(np.bool_)


def room_beside(line: Line, maths: Arithmetic) -> Floats:
    """Left and right rows of how far a wall can stand from the line and stay clear of all other walls.

    That is the radius of the largest circle that touches the line there and holds no other part of it.
    """
    tightest = _touching_curvatures(line, slice(None, -1, STRIDE), maths)
    # Each stretch takes the worse of its two ends.
    coarse = np.maximum(tightest, ahead(tightest))
    tightest = np.concatenate([coarse.repeat(STRIDE, axis=1), coarse[:, :1]], axis=1)
    # The outside of a hairpin sweeps too much ground between those ends, so it is searched at every sample.
    hairpin = np.flatnonzero(np.abs(line.curvature) > 1.0 / HAIRPIN_RADIUS)
    outside = (line.curvature[hairpin] > 0).astype(int)
    finer = np.choose(outside, _touching_curvatures(line, hairpin, maths))
    np.maximum.at(tightest, (outside, hairpin), finer)
    return 1.0 / np.maximum(tightest, 1.0 / MAX_ROOM) - WALL_MARGIN


def _touching_curvatures(line: Line, samples: slice | NDArray[np.intp], maths: Arithmetic) -> Floats:
    """Left and right rows of the curvature of that circle, against every STRIDE-th sample."""
    plan = np.array([line.position.real, line.position.imag], np.float32)
    facing = np.array(maths.sin_cos(line.heading[samples].astype(np.float32)), np.float32)
    others, these = plan[:, :-1:STRIDE, None], np.vstack([plan[:, samples], facing])
    # In parts, since large fresh arrays cost more than the arithmetic.
    starts = range(0, others.shape[1], SEARCHED_AT_ONCE)
    parts = np.array([_extremes(others[:, start : start + SEARCHED_AT_ONCE], these) for start in starts])
    return np.asarray(2.0 * parts.max(axis=0), np.float64)


def _extremes(others: Singles, these: Singles) -> tuple[Singles, Singles]:
    """Half of those curvatures, from the x and y of other samples, and the x, y, sine and cosine of these."""
    dx, dy = others[0] - these[0], others[1] - these[1]
    squared = dx * dx
    squared += dy * dy
    squared[squared == 0.0] = 1.0
    dx *= these[2]
    dy *= these[3]
    half_curvature = np.divide(np.subtract(dy, dx, out=dy), squared, out=dy)
    return half_curvature.max(axis=0), -half_curvature.min(axis=0)
