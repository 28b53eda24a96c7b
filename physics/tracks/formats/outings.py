"""One lap from a whole outing: its wild fixes, pits, out-lap and parking go, and its laps are averaged.

A table has one row per point, which starts with x, y and z and ends with the point's number in the file.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.formats.heights import drift
from slipangle.physics.tracks.formats.matching import beside, directions, evenly
from slipangle.physics.tracks.formats.polylines import distances, first_lap, in_plan, moving, spaced
from slipangle.physics.tracks.formats.smoothing import filtered
from slipangle.physics.tracks.track import Complexes, Floats

SAME_ROAD, EXTENTS = 15.0, 20.0
"""Two passes are on the same road within so many m, or so small a part of the outing's extent."""
STEP = 0.0625
"""Of that reach, between samples."""
TRIALS, REPEATED_SHARE = 64, 0.25
"""Start lines are tried at so many places, and an outing passes this share of them more than once."""
SAME_LENGTH = 0.1
AGREEMENT = 0.002
"""Of the reach. Laps that lie closer together than this are copies."""
GAP_STEPS = 4.0
"""Usual steps. Along a longer one, the line is not known."""
OUTLIER, FADE = 0.4, 65
"""Of the reach. A lap that lies further from the others, as in the pits, fades from their mean over so many
samples."""
NOISE_REACH, REACH_PER_SCATTER = 0.4, 5.0
"""Ripples in the mean lap are filtered over this share of the reach, or less where the laps agree."""
JUMP_STEPS, JUMP_SHARE, WILD_RUN = 4.0, 0.03, 10
"""A jump is so many usual steps. A log has at most this share of them, unlike a line drawn on a map, and
comes back from one within so many fixes."""


def wild_fixes(table: Floats, size: float) -> NDArray[np.bool_]:
    """The points between a jump away from the line and the jump back to it."""
    kept, wild = spaced(in_plan(table), 2 * STEP * size), np.zeros(len(table), bool)
    steps = abs(np.diff(plan := in_plan(table[kept])))
    jumps = np.flatnonzero(steps > JUMP_STEPS * np.median(steps if len(steps) else 0.0))
    if len(jumps) > JUMP_SHARE * len(steps):
        return wild
    for place, away in enumerate(jumps):
        for back in jumps[place + 1 : place + WILD_RUN]:
            skipped = abs(plan[back + 1] - plan[away])
            if back - away <= WILD_RUN and skipped < min(steps[[away, back]]) and not wild[kept[away]]:
                wild[kept[away + 1] : kept[back + 1]] = True
                break
    return wild


def one_lap(table: Floats, size: float, heights_hold: bool, notes: list[str]) -> Floats | None:
    """The mean lap, which ends on its first row. None for a line with no laps, or a clean first one."""
    reach = min(SAME_ROAD, float(np.hypot(*np.ptp(table[:, :2], axis=0))) / EXTENTS)
    fine = min(size, reach)
    line = table[moving(in_plan(table), 2 * STEP * fine, fine)[0]]
    if len(line) < 2 or not (laps := _laps(_sampled(line, reach), reach, heights_hold)):
        return None
    lap, scatter = _mean_lap(laps, reach, heights_hold)
    cut = first_lap(table[:, :3] * [1, 1, heights_hold], size)
    first = distances(line[line[:, -1] <= table[cut - 1, -1]])[-1]
    is_whole = cut < len(table) and abs(first / distances(lap)[-1] - 1) < SAME_LENGTH / 2
    if is_whole and scatter < AGREEMENT * reach:
        return None
    notes.append(f"Averaged {len(laps)} laps, and dropped the rest" if laps[1:] else "Kept its one whole lap")
    lap[:, :2] = filtered(lap[:, :2], True, min(NOISE_REACH, REACH_PER_SCATTER * scatter / reach) / STEP)
    lap = np.roll(lap, -beside(line[:1], lap)[0], axis=0)
    return np.vstack([lap, lap[:1]])


def _sampled(line: Floats, reach: float) -> Floats:
    """At even steps, with one more column: whether the line is known there."""
    steps = abs(np.diff(in_plan(line)))
    is_known = np.append(steps <= max(GAP_STEPS * float(np.median(steps)), reach), True)
    even = evenly(np.column_stack([line, np.arange(len(line))]), STEP * reach)
    even[:, -1] = is_known[even[:, -1].astype(np.intp)]
    return even


def _laps(even: Floats, reach: float, heights_hold: bool) -> list[Floats]:
    """Those of like length, from a start line that gives the most of them."""
    ahead, starts = directions(even, reach / 2), np.linspace(0, len(even) - 1, TRIALS).astype(np.intp)
    trials = [_passes(even, ahead, start, reach, heights_hold) for start in starts]
    if np.mean([len(passes) > 1 for passes in trials]) < REPEATED_SHARE:
        return []
    usual = np.percentile(np.concatenate([np.diff(passes) for passes in trials]), 50, method="nearest")
    found = [
        [ends for ends in itertools.pairwise(passes) if abs((ends[1] - ends[0]) / usual - 1) < SAME_LENGTH]
        for passes in trials
    ]
    # The middle one of these keeps furthest from the ways out of the pits and into them.
    best = sorted(laps for laps in found if len(laps) == max(map(len, found)))
    return [even[first:last] for first, last in best[len(best) // 2]]


def _passes(even: Floats, ahead: Complexes, start: int, reach: float, heights_hold: bool) -> NDArray[np.intp]:
    """The samples at which the line goes by one of them, the same way."""
    seen = in_plan(even[:, :2] - even[start, :2]) / ahead[start]
    passes = np.flatnonzero((seen.real[:-1] <= 0) & (seen.real[1:] > 0) & (abs(seen[1:].imag) < reach))
    is_level = heights_hold * abs(even[passes, 2] - even[start, 2]) < reach / 4
    passes = passes[is_level & ((ahead[passes] / ahead[start]).real > np.sqrt(0.5))]
    return np.compress(np.diff(passes, prepend=-np.inf) > 2 * np.pi / STEP, passes)


def _mean_lap(laps: list[Floats], reach: float, heights_hold: bool) -> tuple[Floats, float]:
    """Also how far the furthest lap usually lies from it."""
    usual = np.median([*map(len, laps)])
    lap = max(laps, key=lambda each: (each[:, -1].mean().round(2), -abs(len(each) - usual))).copy()
    if not heights_hold:
        laps = [_levelled(each, lap[:, 2].mean()) for each in laps]
    for _ in range(2):
        passes = np.array([each[beside(lap, each, reach)] for each in laps])
        left = 1j * np.split(directions(np.tile(lap, (3, 1)), reach / 2), 3)[1]
        offsets = ((passes[..., 0] + 1j * passes[..., 1] - in_plan(lap)) / left).real
        weights = _weights(offsets, passes[..., -1] > 0, reach)
        lap[:, :2] += (left * (weights * offsets).sum(axis=0))[:, None].view(float)
        lap[:, 2:-2] = (weights[..., None] * passes[..., 2:-2]).sum(axis=0)
        lap = evenly(np.vstack([lap, lap[:1]]), STEP * reach)[:-1]
    return lap[:, :-1], float(np.median(np.ptp(offsets, axis=0)))


def _weights(offsets: Floats, known: NDArray[np.bool_], reach: float) -> Floats:
    """By lap and sample, the share that a lap has in the mean."""
    from scipy.ndimage import minimum_filter1d, uniform_filter1d

    known = known | ~known.any(axis=0)
    middle = np.nanmedian(np.where(known, offsets, np.nan), axis=0)
    counts = minimum_filter1d(1.0 * known * (abs(offsets - middle) <= OUTLIER * reach), FADE, mode="wrap")
    weights = uniform_filter1d(counts, FADE, mode="wrap") + known / FADE**2
    return np.asarray(weights / weights.sum(axis=0))


def _levelled(lap: Floats, mean: float) -> Floats:
    """A lap ends at the height where it began, so what is left over is the receiver's drift."""
    lap = lap.copy()
    lap[:, 2] -= np.linspace(-0.5, 0.5, len(lap)) * drift(distances(lap), lap[:, 2]) + lap[:, 2].mean() - mean
    return lap
