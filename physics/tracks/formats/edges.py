"""Two edges of a road, in any direction and with any number of points, as pairs of points across it."""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.formats.matching import beside, directions, evenly
from slipangle.physics.tracks.formats.polylines import distances, in_plan, is_loop
from slipangle.physics.tracks.track import Complexes, Floats

ROUGH_SAMPLES = 20_000
STEP, FINE_STEP = 0.125, 0.02
"""Road widths between the pairs, and between the points of the other edge that they choose from."""
TURN_REACH = 1.5
"""Road widths."""
SKEW = 1.5
"""Rows are pairs if those of nine in ten are at most so many times as far apart as the edges are."""
WIDEST, LEAST_SHARE = 4.0, 0.9
"""Two lines are edges if this share of each has the other on one hand, within so many usual widths."""
LEAST_LENGTH = 3.0
"""Road widths."""


def are_paired(one: Floats, other: Floats) -> bool:
    apart = abs(in_plan(one - other))
    return bool(
        np.mean(apart <= SKEW * abs(_to_nearest(one, other)[0]) + np.median(apart) / 10) >= LEAST_SHARE
    )


def are_edges(one: Floats, other: Floats) -> bool:
    if not (distances(one)[-1] and distances(other)[-1]):
        return False
    for line, second in (one, other), (other, one):
        line = _roughly(line, ROUGH_SAMPLES // 10)
        across = _to_nearest(line, second)[0] / directions(line)
        width, length = np.median(abs(across)), distances(line)[-1]
        is_abreast = (abs(across) <= WIDEST * width) & (abs(across.real) <= abs(across.imag))
        share = max(np.mean(is_abreast & (hand * across.imag > 0)) for hand in (1, -1))
        if share < LEAST_SHARE or length < LEAST_LENGTH * width:
            return False
    return True


def paired(one: Floats, other: Floats) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Points along `one`, those across the road from them, and the row of `one` that each follows."""
    if min(len(one), len(other)) < 2 or not are_edges(one, other):
        raise InputError("its two edges do not run side by side; check that each lists its points in order")
    across, agreement = _to_nearest(_roughly(one, ROUGH_SAMPLES // 10), other)
    width = float(np.median(abs(across)))
    one, other = np.column_stack([one, np.arange(len(one))]), other[:: 1 if agreement >= 0 else -1]
    # Edges that are cut at different places may both be loops, though one has the wider gap.
    if any(is_loop(in_plan(edge), 0.0, width) for edge in (one, other)):
        one, other = (np.vstack([edge, edge[:1]]) for edge in (one, other))
    one, other = evenly(one, STEP * width), evenly(other, FINE_STEP * width)
    return one[:, :3], other[beside(one, other, TURN_REACH * width)], one[:, 3].astype(np.intp)


def _roughly(line: Floats, samples: int) -> Floats:
    return evenly(line, distances(line)[-1] / samples or 1.0)


def _to_nearest(line: Floats, other: Floats) -> tuple[Complexes, float]:
    """The way from each point to the other line, and the mean cosine between their directions."""
    nearest = beside(line, other := _roughly(other, ROUGH_SAMPLES))
    cosines = (directions(line) / directions(other)[nearest]).real
    return in_plan(other[nearest]) - in_plan(line), float(cosines.mean())
