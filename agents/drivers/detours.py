"""The way of a scripted driver among props: round those that stand free, and slowly through the rest."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.drivers.speed_plan import FASTEST, Floats, abilities
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.tracks import Prop, Track
from slipangle.physics.tracks.footprints import Footprints, footprints
from slipangle.physics.tracks.track import filter_mode, rate

BERTH, RIDER_BERTH = 0.8, 1.4
"""Wheelbases that it leaves beside a prop, where there is room."""
OVERHANG = 0.15
"""Share of its width by which it may then leave the road."""
EASING = 25.0
"""Wheelbases in which it moves over, at most."""
SWERVING = 0.3
"""Share of its grip, for moving over."""
ROOMS, PASSING = (0.3, 0.8, 1.8), (0.4, 0.55, 1.0)
"""Wheelbases between it and a prop, and the share of its grip that it then uses for a bend."""
APPROACH, STEADY = 15.0, 2.0
"""Wheelbases before the prop from which it does so, and over which it holds the speed for a bend."""
CUTTING = 0.33
"""Times the curvature and the wheelbase squared."""
CRAWL = 0.7
"""Wheelbases per beat, through a gate or over a deck."""


class Way(NamedTuple):
    """By sample of a track."""

    offset: Floats
    limit: Floats
    """m/s."""


class _Pass(NamedTuple):
    start: float
    end: float
    shift: float
    """m from the middle of the road; NaN if there is no way round."""


def way_among(track: Track, fit: PackedCar, props: Sequence[Prop]) -> Way:
    """With no prop on the road, that is its middle."""
    middle, limit = (track.width_left - track.width_right) / 2, np.full(len(track.x), FASTEST)
    length, _, height = _size(fit)
    low, crawl = [each for each in props if each.height < height], CRAWL * _pace(fit)
    yielding = footprints([each for each in low if each.joint or each.surface])
    for distance, _, half, _ in np.transpose(yielding)[yielding.on_road(track)]:
        limit[_between(track, distance - half - 2 * length, distance + half + 2 * length)] = crawl
    standing = footprints([each for each in low if not (each.joint or each.surface)])
    if not len(standing.distance):
        return Way(middle, limit)
    passes = [*_passes(track, fit, standing)]
    for start, end, _ in (each for each in passes if math.isnan(each.shift)):
        limit[_between(track, start - 2 * length, end)] = crawl
    shift = _eased(track, fit, passes) if passes else 0 * middle
    limit = np.minimum(limit, _careful_speeds(track, fit, standing, middle, shift))
    return Way(middle + shift - _cutting(track, fit), limit)


def _cutting(track: Track, fit: PackedCar) -> Floats:
    """m to the left of its way, at which a slow car takes a tight bend."""
    from scipy.ndimage import gaussian_filter1d

    wheelbase = fit.sheet.car.chassis.wheelbase
    bends = gaussian_filter1d(track.curvature, STEADY * wheelbase / track.spacing, mode=filter_mode(track))
    return np.asarray(CUTTING * wheelbase**2 * bends)


def _careful_speeds(track: Track, fit: PackedCar, taken: Footprints, middle: Floats, shift: Floats) -> Floats:
    """A car runs wide at the limit of its grip, so it uses less of that where it has less room."""
    from scipy.ndimage import maximum_filter1d

    chassis, bends = fit.sheet.car.chassis, np.zeros(len(shift))
    aside = abs(np.interp(taken.distance, track.distance, middle + shift) - taken.offset) - taken.half_width
    shares = np.interp((aside - _size(fit)[1] / 2) / chassis.wheelbase, ROOMS, PASSING)
    for distance, half, share in np.column_stack([taken.distance, taken.half_length, shares])[shares < 1]:
        near = _between(
            track, distance - half - APPROACH * chassis.wheelbase, distance + half + _size(fit)[0]
        )
        bends[near] = np.maximum(bends[near], abs(track.curvature[near]) / share)
    bends += abs(rate(track, rate(track, shift))) / SWERVING
    span = 2 * round(STEADY * chassis.wheelbase / track.spacing) + 1
    bends = maximum_filter1d(bends, span, mode=filter_mode(track))
    return np.asarray(np.sqrt(abilities(fit).cornering * chassis.gravity / (bends + 1e-9)))


def _size(fit: PackedCar) -> Floats:
    """The length, width and height of the car with its trailer."""
    own, towed = (
        2 * np.array(each.spec["outline.half"]) if each else np.zeros(3) for each in (fit, fit.trailer)
    )
    return np.append(own[0] + towed[0], np.maximum(own, towed)[1:])


def _pace(fit: PackedCar) -> float:
    return math.sqrt(fit.sheet.car.chassis.wheelbase * fit.sheet.car.chassis.gravity)


def _between(track: Track, start: float, end: float) -> NDArray[np.bool_]:
    past = track.distance - start + track.spacing
    past = past % track.length if track.closed else past
    return np.asarray((past >= 0) & (past <= end - start + 2 * track.spacing))


def _passes(track: Track, fit: PackedCar, taken: Footprints) -> Iterator[_Pass]:
    """One for each group of props on the road that the car is beside at once."""
    reach, groups = taken.half_length + 0.75 * _size(fit)[0], list[list[float]]()
    starts, ends = taken.distance - reach, taken.distance + reach
    for start, end in sorted(np.column_stack([starts, ends])[taken.on_road(track)].tolist()):
        if not groups or start > groups[-1][1]:
            groups.append([start, end])
        groups[-1][1] = max(groups[-1][1], end)
    for start, end in groups:
        beside = (taken.distance + taken.half_length > start) & (taken.distance - taken.half_length < end)
        yield _Pass(
            start, end, _best_shift(track, fit, (start + end) / 2, Footprints(*np.array(taken)[:, beside]))
        )


def _best_shift(track: Track, fit: PackedCar, distance: float, taken: Footprints) -> float:
    """The least that leaves the berth, or else the one that leaves most."""
    car, width = fit.sheet.car, _size(fit)[1]
    left, right = (
        np.interp(distance, track.distance, side) for side in (track.width_left, track.width_right)
    )
    shifts = np.linspace(-1, 1, 101) * max((left + right - width) / 2 + OVERHANG * width, 0.0)
    offsets, berth = (left - right) / 2 + shifts, (RIDER_BERTH if car.lean else BERTH) * car.chassis.wheelbase
    room = (abs(offsets[:, None] - taken.offset) - taken.half_width).min(axis=1) - width / 2
    to_edge = (left + right - width) / 2 - abs(shifts)
    best = (
        np.minimum(np.minimum(room, berth), 2 * (to_edge + OVERHANG * width)) - 1e-3 * abs(shifts)
    ).argmax()
    return float(shifts[best]) if room[best] > 0 else math.nan


def _eased(track: Track, fit: PackedCar, passes: list[_Pass]) -> Floats:
    """The shift at each sample. Between two passes that are far apart, it comes back to the middle."""
    easing, lap = EASING * fit.sheet.car.chassis.wheelbase, track.length
    laps = (-lap, 0.0, lap) if track.closed else (0.0,)
    rows = [(start + turn, end + turn, np.nan_to_num(shift)) for turn in laps for start, end, shift in passes]
    knots = [(rows[0][0] - easing, 0.0)]
    for (start, end, shift), (following, *_) in zip(rows, [*rows[1:], (math.inf,)], strict=True):
        knots += [(start, shift), (min(end, following), shift)]
        if following - end > 2 * easing:
            knots += [(end + easing, 0.0), (min(following - easing, end + easing + 3 * lap), 0.0)]
    distances, shifts = np.transpose(knots)
    share, index = np.modf(np.interp(track.distance, distances, np.arange(len(knots))))
    return np.asarray(np.interp(index + share**2 * (3 - 2 * share), np.arange(len(knots)), shifts))
