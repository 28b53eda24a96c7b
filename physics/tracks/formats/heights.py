"""A receiver's altitudes, without the drift and the jitter that would make hills of them."""

import numpy as np

from slipangle.physics.tracks.formats.polylines import distances
from slipangle.physics.tracks.formats.smoothing import filtered
from slipangle.physics.tracks.track import Floats

STEP = 4.0
"""m between the heights that are filtered."""
SEAM_RISE, SEAM_GRADE = 1.0, 0.15
"""A loop's ends differ in height by more than so many m, and this grade, only through drift."""
SEAM_SPAN = 150.0
"""m to each side of a loop's seam over which the grade counts as steady."""
BUMPS = {8.0: 0.25, 25.0: 0.5}
"""m. By a filter's reach, the root mean square of what it removes, which no road comes up to."""
NOISE_REACH, REACH_PER_NOISE = 25.0, 60.0
"""m. Noise is what the first removes. A metre of it is filtered over the second, for grades of about 1%."""


def drift(along: Floats, z: Floats) -> float:
    """m by which a loop's heights end above their start. Jitter would spoil a plain difference."""
    from_seam = np.where(is_late := along > along[-1] / 2, along - along[-1], along)
    near = abs(from_seam) <= min(SEAM_SPAN, along[-1] / 10)
    terms = np.column_stack([is_late, from_seam, from_seam**2, np.ones(len(z))])[near]
    return float(np.linalg.lstsq(terms, z[near])[0][0] if near.sum() > 8 else z[-1] - z[0])


def steady_heights(table: Floats, closed: bool, is_log: bool, notes: list[str]) -> Floats:
    """For rows that start with x, y and z. Unless they are surely a log, good heights stay as they are."""
    along, z = distances(np.vstack([table, table[:1]]) if closed else table), table[:, 2]
    length, along = along[-1], along[: len(z)]
    if closed and abs(z[-1] - z[0]) > SEAM_RISE + SEAM_GRADE * (length - along[-1]):
        notes.append(f"Took out {abs(rise := drift(along, z)):.2g} m by which the height drifts over the lap")
        z = z - rise * along / along[-1]
    if length < 2 * np.pi * NOISE_REACH or not np.ptp(z):
        return z
    marks, period = np.arange(0.0, length, STEP), length if closed else None
    even = np.interp(marks, along, z, period=period)[:, None]
    removed = {reach: (even - filtered(even, closed, reach / STEP)).std() for reach in BUMPS}
    if not is_log and all(removed[reach] <= most for reach, most in BUMPS.items()):
        return z
    reach = max(REACH_PER_NOISE * removed[NOISE_REACH] ** (2 / 3), NOISE_REACH)
    notes.append(f"Smoothed the jitter out of the heights, and any hill under {2 * np.pi * reach:.0f} m long")
    return np.interp(along, marks, filtered(even, closed, reach / STEP)[:, 0], period=period)
