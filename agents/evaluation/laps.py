"""Sets the laps of an evaluation against the quickest line, in all and track by track."""

import collections
import warnings
import weakref
from collections.abc import Sequence

from slipangle.agents.recipes.base import BestTime, Figures, Info, mean
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks import Track

FLYING_LAPS = 2
"""The first of them only gets the car up to speed."""
_SOLVED = weakref.WeakKeyDictionary[Track, dict[tuple[BestTime, Car], float]]()
"""Times by track, for as long as it lives, since many policies are often scored on one pool."""


def against_line(details: list[Info], places: Sequence[tuple[Track, Car]], best_time: BestTime) -> list[Info]:
    """Each episode with `line_time` and `line_ratio`, which are None unless it has a successful lap."""
    lapped = [each["is_success"] and each["lap_time"] > 0 for each in details]
    wanted = dict.fromkeys(place for place, has_lap in zip(places, lapped, strict=True) if has_lap)
    known = {place: _time_or_none(best_time, *place) for place in wanted}
    times = [known[place] if has_lap else None for place, has_lap in zip(places, lapped, strict=True)]
    return [
        each | {"line_time": time, "line_ratio": time and each["lap_time"] / time}
        for each, time in zip(details, times, strict=True)
    ]


def _time_or_none(best_time: BestTime, track: Track, car: Car) -> float | None:
    """A car may get round with some wheels off a road that is too narrow for a line."""
    known = _SOLVED.setdefault(track, {})
    try:
        known[best_time, car] = known.get((best_time, car)) or best_time(track, car)
    except InputError as error:
        warnings.warn(f"laps go without line_ratio: {error}", stacklevel=1)
    return known.get((best_time, car))


def line_figures(episodes: list[Info]) -> Figures:
    laps = [each for each in episodes if each["line_ratio"]]
    return {f"{name}_mean": mean([each[name] for each in laps]) for name in ("line_time", "line_ratio")}


def flying_figures(episodes: list[Info]) -> Figures:
    """An episode that fails has begun one lap more than it has finished."""
    finished = sum(min(each["laps"], FLYING_LAPS - (not each["is_success"])) for each in episodes)
    return {"lap_rate": finished / (finished + sum(not each["is_success"] for each in episodes))}


def by_track(details: list[Info]) -> list[list[Info]]:
    groups = collections.defaultdict(list)
    for each in details:
        groups[each["track_index"]].append(each)
    return [*groups.values()]
