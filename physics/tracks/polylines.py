"""The order of surveyed points: repeats, laps, closure and strays. Points are x + iy."""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.track import Complexes, Floats

END_STEPS, CLOSING_STEPS = 3, 2.5
"""A loop's gap is at most CLOSING_STEPS times the longest of the END_STEPS steps at either end."""
MAX_GAP_SHARE = 0.4
"""Of the line's length. A square that does not repeat its first corner has a third."""
CLOSING_GRADE = 0.3
MIN_LAP = 6.0
"""Road widths."""
REVERSAL = np.radians(150.0)


def spaced(plan: Complexes, least: float) -> NDArray[np.intp]:
    """The points that lie further than `least` from the one kept before them."""
    points, kept = plan.tolist(), [0]
    for index, point in enumerate(points):
        if abs(point - points[kept[-1]]) > least:
            kept.append(index)
    return np.array(kept)


def first_lap(points: Floats, width: float) -> int:
    """How many of the (N, 3) points come before the line passes its start again, going the same way."""
    plan = points[:, 0] - points[0, 0] + 1j * (points[:, 1] - points[0, 1])
    seen = plan * np.exp(-1j * np.angle(plan[np.argmax(np.abs(plan) > width)]))
    steps = np.diff(seen)
    for index in np.flatnonzero((seen.real[:-1] < 0.0) & (seen.real[1:] >= 0.0)):
        share = -seen[index].real / steps[index].real
        rise = points[index, 2] + share * (points[index + 1, 2] - points[index, 2]) - points[0, 2]
        near = np.hypot(abs(seen[index] + share * steps[index]), rise) < 0.5 * width
        if (
            near
            and abs(steps[index].imag) < steps[index].real
            and np.abs(steps[:index]).sum() > MIN_LAP * width
        ):
            return int(index) + 1
    return len(points)


def is_loop(plan: Complexes, rise: float, width: float) -> bool:
    """Whether the gap between the ends, which differ in height by `rise`, is one more step of the line."""
    steps, gap = np.abs(np.diff(plan)), abs(plan[-1] - plan[0])
    usual = max(steps[:END_STEPS].max(), steps[-END_STEPS:].max())
    level = abs(rise) <= 0.5 * width + CLOSING_GRADE * gap
    return bool(level and gap <= min(max(CLOSING_STEPS * usual, 2.0 * width), MAX_GAP_SHARE * steps.sum()))


def first_reversal(plan: Complexes, closed: bool, least: float) -> int | None:
    """The first point at which the line doubles back between two steps longer than `least`."""
    before, after = plan - np.roll(plan, 1), np.roll(plan, -1) - plan
    back = (np.abs(np.angle(after * before.conj())) > REVERSAL) & (
        np.minimum(abs(before), abs(after)) > least
    )
    back[[0, -1]] &= closed
    return int(back.argmax()) if back.any() else None
