"""How far an evaluation's figures could move with other episodes of the same kind."""

from collections.abc import Callable

import numpy as np

from slipangle.agents.recipes.base import Figures, Info

CONFIDENCE = 0.95
RESAMPLES = 1000


def confidence_intervals(episodes: list[Info], summarise: Callable[[list[Info]], Figures]) -> Figures:
    """[low, high] by figure, from a bootstrap over episodes. A figure that rests on one value has None.

    A rate that is a share of the episodes has Wilson's interval, since a bootstrap has no width at 0 or 1.
    """
    from scipy.stats import binomtest

    count, tails = len(episodes), 0.5 + np.array([-0.5, 0.5]) * CONFIDENCE
    picks = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    resampled = [summarise([episodes[index] for index in pick.tolist()]) for pick in picks]
    alone = [summarise([episode]) for episode in episodes]
    intervals: Figures = {}
    for name, value in summarise(episodes).items():
        if value is None or isinstance(value, float):
            values = [each[name] for each in resampled if each[name] is not None]
            behind = [each[name] for each in alone if each[name] is not None]
            intervals[name] = np.quantile(values, tails).tolist() if len(behind) > 1 else None
            if name.endswith("_rate") and behind and {*behind} <= {0, 1} and value == np.mean(behind):
                wilson = binomtest(round(sum(behind)), len(behind)).proportion_ci(CONFIDENCE, "wilson")
                intervals[name] = [float(wilson.low), float(wilson.high)]
    return intervals
