"""How wide a road can be laid along a line before it covers its own other legs."""

import numpy as np

from slipangle.physics.tracks.building import MIN_WIDTH
from slipangle.physics.tracks.formats.matching import directions, evenly
from slipangle.physics.tracks.formats.polylines import distances, in_plan
from slipangle.physics.tracks.track import Floats

STEP, LEAST_SAMPLES = 0.125, 1000
"""Road widths."""
DETOUR, PARALLEL, BRIDGE = 1.6, 0.7, 4.0
"""Two points are on different legs if the way round is so many times the way across. They overlap if the legs
have this cosine, unlike a crossing's, and lie within so many m of height."""
TOLERATED_SHARE = 0.15
"""Of its length. A real street circuit may run beside itself for that much."""
TIGHTEST, MARGIN = 2.0, 0.9
"""The width is this share of the room that all but so many percent of the line has."""


def clear_width(table: Floats, closed: bool, width: float) -> float:
    """`width`, unless the road would overlap itself. Rows start with x, y and z."""
    from scipy.spatial import KDTree

    line = np.vstack([table, table[:1]]) if closed else table
    length = distances(line)[-1]
    line = evenly(line[:, :3], min(STEP * width, length / LEAST_SAMPLES))
    one, other = KDTree(line[:, :2]).query_pairs(width, output_type="ndarray").T
    across, along = abs(in_plan(line[one] - line[other])), (other - one) * length / (len(line) - 1)
    along, ahead = np.minimum(along, length - along) if closed else along, directions(line)
    overlaps = (along > DETOUR * across + STEP * width) & (abs((ahead[one] / ahead[other]).real) > PARALLEL)
    overlaps &= abs(line[one, 2] - line[other, 2]) < BRIDGE
    room = np.full(len(line), width)
    for end in one, other:
        np.minimum.at(room, end[overlaps], across[overlaps])
    if np.mean(room < width) <= TOLERATED_SHARE:
        return width
    return float(max(MARGIN * np.percentile(room, TIGHTEST), width / 12, MIN_WIDTH))
