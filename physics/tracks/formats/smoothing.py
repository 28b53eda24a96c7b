"""From surveyed points to an even, smooth line. Lengths are in proportion to `size`, about a road's width.

A table has one row per point: x, y, z, the widths to the left and right, and bank.
"""

from typing import NamedTuple

import numpy as np

from slipangle.physics.tracks.building import blend, fit_spline
from slipangle.physics.tracks.formats.polylines import in_plan
from slipangle.physics.tracks.track import Floats

STEP = 0.125
"""Sizes between samples."""
MIN_STEPS = 8
PLAN_REACH, PROFILE_REACH = 0.2, 0.6
"""Sizes. The filter halves a ripple whose wavelength is 2 pi times its reach."""
WIDENINGS, NOISE_GROWTH = 2, 1.5
"""The reach doubles while that removes little more, which shows that what it removes is noise."""
WEAVING = 1.5
"""It also doubles if the line turns this many times as much in all as it would then. Real bends remain."""
MAX_BULGE, MAX_STEP_RATIO, SPLITS = 0.5, 3.0, 12
"""A step is halved if its length in sizes times the turn at an end, or its ratio to the next, is more."""
MIN_SIDE = 0.05
"""Sizes from the line to an edge."""


class Smoothed(NamedTuple):
    table: Floats
    """At even steps. A loop does not repeat its first row."""
    shift: float
    """The most that the line moved sideways, in m."""
    lift: float
    """The most that a height changed."""


def smooth(table: Floats, closed: bool, size: float) -> Smoothed:
    """Smooth the line and its profiles. Where a bend is cut, the widths change so that its edges stay."""
    even = _resample(table, closed, size)
    plan = _denoise(even[:, :2], closed, PLAN_REACH, WEAVING)
    z, sides, bank = (_denoise(part, closed, PROFILE_REACH) for part in np.split(even[:, 2:], [1, 3], axis=1))
    shift = _sideways(plan, even[:, :2], closed)[:, None]
    # Unfiltered, the shift would move the noise from the line to its edges.
    kept = filtered(shift, closed, PROFILE_REACH / STEP)
    sides = np.maximum(sides + kept * [-1.0, 1.0], MIN_SIDE * size)
    smoothed = np.hstack([plan, z + kept * np.tan(bank), sides, bank])
    return Smoothed(smoothed, float(np.abs(shift).max()), float(np.abs(z[:, 0] - even[:, 2]).max()))


def _resample(table: Floats, closed: bool, size: float) -> Floats:
    table = _split_straights(np.vstack([table, table[:1]]) if closed else table, closed, size)
    spline = fit_spline(table[:, :2], closed)
    steps = max(round(spline.x[-1] / (STEP * size)), MIN_STEPS)
    along = np.linspace(0.0, spline.x[-1], steps + 1)[: steps + (not closed)]
    return np.column_stack([spline(along), *blend(spline.x, table[:, 2:], along, closed)])


def _split_straights(table: Floats, closed: bool, size: float) -> Floats:
    """Add points along long steps. A map draws a straight with two points, and a spline would bow it."""
    for _ in range(SPLITS):
        steps = np.diff(in_plan(table))
        around = np.pad(steps, 1, "wrap" if closed else "edge")
        neighbours, length = np.array([around[:-2], around[2:]]), np.abs(steps)
        bowed = length * np.abs(np.angle(neighbours / steps)).max(axis=0) > MAX_BULGE * size
        uneven = length > MAX_STEP_RATIO * np.abs(neighbours).min(axis=0)
        long = np.flatnonzero((bowed | uneven) & (length > size))
        table = np.insert(table, long + 1, 0.5 * (table[long] + table[long + 1]), axis=0)
    return table


def filtered(values: Floats, closed: bool, reach: float) -> Floats:
    """Whittaker's smoother on third differences, which leaves straights and steady bends where they are.

    `reach` is in rows.
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    count = len(values)
    if not np.ptp(values, axis=0).any():
        return values
    rows = np.repeat(np.arange(count if closed else count - 3), 4)
    places = (rows + np.resize(np.arange(4), len(rows))) % count
    third = sparse.csc_matrix((np.resize([-1.0, 3.0, -3.0, 1.0], len(rows)), (rows, places)))
    weighted = reach**6 * third.T
    system = splu((sparse.identity(count) + weighted @ third).tocsc())
    # Solving for what is removed keeps the precision at map coordinates.
    return np.asarray(values - system.solve(weighted @ (third @ values)))


def _denoise(values: Floats, closed: bool, reach: float, weaving: float = np.inf) -> Floats:
    """The values filtered over `reach`, or further if they are noisy."""
    tried = [filtered(values, closed, reach * 2**widening / STEP) for widening in range(WIDENINGS + 1)]
    removed = [np.linalg.norm(each - values) for each in tried]
    bending = [np.linalg.norm(np.diff(each, 2, axis=0), axis=1).sum() for each in tried]
    for level in range(WIDENINGS):
        if (
            removed[level + 1] > NOISE_GROWTH * removed[level]
            and bending[level] / weaving <= bending[level + 1]
        ):
            return tried[level]
    return tried[-1]


def _sideways(plan: Floats, original: Floats, closed: bool) -> Floats:
    """m that each point lies to the left of its original."""
    line = in_plan(plan)
    tangents = np.roll(line, -1) - np.roll(line, 1) if closed else np.gradient(line)
    return np.asarray((in_plan(plan - original) * np.exp(-1j * np.angle(tangents))).imag)
