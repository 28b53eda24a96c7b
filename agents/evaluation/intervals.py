"""How far figures could move with other episodes, or other training runs, of the same kind."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.recipes.base import Figures, Info

CONFIDENCE = 0.95
RESAMPLES, RUN_RESAMPLES = 1000, 10_000


def confidence_intervals(episodes: list[Info], summarise: Callable[[list[Info]], Figures]) -> Figures:
    """[low, high] by figure, from a bootstrap over episodes. A figure that rests on one value has None.

    A rate that is a share of the episodes has Wilson's interval, since a bootstrap has no width at 0 or 1.
    """
    from scipy.stats import binomtest

    picks = _picks(len(episodes), RESAMPLES)
    resampled = [summarise([episodes[index] for index in pick.tolist()]) for pick in picks]
    alone = [summarise([episode]) for episode in episodes]
    intervals: Figures = {}
    for name, value in summarise(episodes).items():
        if value is None or isinstance(value, float):
            values = [each[name] for each in resampled if each[name] is not None]
            behind = [each[name] for each in alone if each[name] is not None]
            intervals[name] = _middle(values) if len(behind) > 1 else None
            if name.endswith("_rate") and behind and {*behind} <= {0, 1} and value == np.mean(behind):
                wilson = binomtest(round(sum(behind)), len(behind)).proportion_ci(CONFIDENCE, "wilson")
                intervals[name] = [float(wilson.low), float(wilson.high)]
    return intervals


def across_runs(values: Sequence[float | None]) -> Figures:
    """The interquartile mean of the runs that have a value, and from two up its bootstrap interval."""
    from scipy.stats import trim_mean

    known = np.sort([value for value in values if value is not None])
    iqm, ends = float(trim_mean(known, 0.25)) if len(known) else None, [None, None]
    if len(known) > 1:
        ends = _middle(trim_mean(known[_picks(len(known), RUN_RESAMPLES)], 0.25, axis=1))
    return {"iqm": iqm, "low": ends[0], "high": ends[1], "runs": len(known)}


def bootstrap(count: int, statistic: Callable[[NDArray[np.int64]], NDArray[Any]]) -> list[Any] | None:
    """[low, high] for each entry of an array that rests on some of `count` samples; None if there is one."""
    if count < 2:
        return None
    return list(np.stack(_middle([*map(statistic, _picks(count, RESAMPLES))]), axis=-1).tolist())


def _picks(count: int, resamples: int) -> NDArray[np.int64]:
    """Always the same, so that an interval is too."""
    return np.random.default_rng(0).integers(count, size=(resamples, count))


def _middle(values: Any) -> list[Any]:
    return list(np.quantile(values, 0.5 + np.array([-0.5, 0.5]) * CONFIDENCE, axis=0).tolist())
