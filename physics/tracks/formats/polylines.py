"""The order of surveyed points: repeats, laps, closure, strays and corners. Points are x + iy."""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.track import Complexes, Floats

END_STEPS, CLOSING_STEPS = 3, 2.5
"""A loop's gap is at most CLOSING_STEPS times the longest of the END_STEPS steps at either end."""
MAX_GAP_SHARE = 0.4
"""Of the line's length. A square that does not repeat its first corner has a third."""
CLOSING_GRADE = 0.3
MIN_LAP = 3.0
"""Road widths from its start that a lap must reach."""
REVERSAL = np.radians(150.0)
JITTER_TURN, JITTER_STEP, JITTER_PASSES = np.radians(75.0), 0.5, 50
"""No road turns by so much within a step of so many widths."""
SHARP_TURN, CORNER_RADIUS, CORNER_SHARE = np.radians(50.0), 0.75, 0.45
"""A sharper corner gets a radius of so many widths, if that takes at most this share of either step."""
ARC_STEPS = np.linspace(0.0, 1.0, 7)
ARC_WEIGHTS = np.column_stack([(1.0 - ARC_STEPS) ** 2, ARC_STEPS**2, 2.0 * ARC_STEPS * (1.0 - ARC_STEPS)])


def spaced(plan: Complexes, least: float) -> NDArray[np.intp]:
    """The points that lie further than `least` from the one kept before them."""
    points, kept = plan.tolist(), [0]
    for index, point in enumerate(points):
        if abs(point - points[kept[-1]]) > least:
            kept.append(index)
    return np.array(kept)


def first_lap(points: Floats, width: float) -> int:
    """How many of the (N, 3) points come before the line passes its start again, going the same way."""
    plan = in_plan(points - points[0])
    seen = plan * np.exp(-1j * np.angle(plan[np.argmax(np.abs(plan) > width)]))
    steps, reach = np.diff(seen), np.maximum.accumulate(np.abs(seen))
    for index in np.flatnonzero((seen.real[:-1] < 0.0) & (seen.real[1:] >= 0.0)):
        share = -seen[index].real / steps[index].real
        rise = points[index, 2] + share * (points[index + 1, 2] - points[index, 2]) - points[0, 2]
        near = np.hypot(abs(seen[index] + share * steps[index]), rise) < 0.5 * width
        if near and abs(steps[index].imag) < steps[index].real and reach[index] > MIN_LAP * width:
            return int(index) + 1
    return len(points)


def is_loop(plan: Complexes, rise: float, width: float) -> bool:
    """Whether the gap between the ends, which differ in height by `rise`, is one more step of the line."""
    steps, gap = np.abs(np.diff(plan)), abs(plan[-1] - plan[0])
    usual = max(steps[:END_STEPS].max(), steps[-END_STEPS:].max())
    level = abs(rise) <= 0.5 * width + CLOSING_GRADE * gap
    return bool(level and gap <= min(max(CLOSING_STEPS * usual, 2.0 * width), MAX_GAP_SHARE * steps.sum()))


def moving(plan: Complexes, least: float, width: float) -> tuple[NDArray[np.intp], int]:
    """The `spaced` points less the short steps back that a standing receiver makes, and how many it made."""
    kept = apart = spaced(plan, least)
    for _ in range(JITTER_PASSES):
        turn, shorter = corners(plan[kept], closed=False)
        jitter = (turn > JITTER_TURN) & (shorter <= JITTER_STEP * width)
        if not jitter.any():
            break
        kept = kept[~jitter]
    return kept, len(apart) - len(kept)


def first_reversal(plan: Complexes, closed: bool, width: float) -> int | None:
    """The first point at which the line doubles back by more than jitter."""
    turn, shorter = corners(plan, closed)
    back = (turn > REVERSAL) & (shorter > JITTER_STEP * width)
    return int(back.argmax()) if back.any() else None


def round_sharp_corners(table: Floats, closed: bool, width: float) -> tuple[Floats, int]:
    """Rows that start with x and y, with an arc for each sharp corner between long steps; and how many."""
    turn, shorter = corners(in_plan(table), closed)
    sharp = np.flatnonzero((turn > SHARP_TURN) & (shorter > width))
    pieces = np.split(table, np.column_stack([sharp, sharp + 1]).ravel())
    for place, corner in enumerate(sharp):
        tangent = min(CORNER_RADIUS * width * np.tan(0.5 * turn[corner]), CORNER_SHARE * shorter[corner])
        legs = table[[corner - 1, (corner + 1) % len(table)]] - table[corner]
        # A rational Bezier curve with these weights is a circle's arc.
        weights = ARC_WEIGHTS * [1.0, 1.0, np.cos(0.5 * turn[corner])]
        offsets = weights[:, :2] @ (legs * (tangent / np.abs(in_plan(legs)))[:, None])
        pieces[2 * place + 1] = table[corner] + offsets / weights.sum(axis=1, keepdims=True)
    return np.vstack(pieces), len(sharp)


def in_plan(table: Floats) -> Complexes:
    return np.asarray(table[:, 0] + 1j * table[:, 1])


def distances(table: Floats) -> Floats:
    """m in plan from the first row to each."""
    return np.append(0.0, np.abs(np.diff(in_plan(table))).cumsum())


def corners(plan: Complexes, closed: bool) -> tuple[Floats, Floats]:
    """rad that the line turns at each point, either way, and the shorter of the steps that meet there."""
    before, after = plan - np.roll(plan, 1), np.roll(plan, -1) - plan
    turn = np.abs(np.angle(after * before.conj()))
    turn[[0, -1]] *= closed
    return turn, np.minimum(np.abs(before), np.abs(after))
