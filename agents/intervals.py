"""How far an evaluation's figures could move with other episodes of the same kind."""

from collections.abc import Callable

import numpy as np

from slipangle.agents.recipe import Figures, Info

CONFIDENCE = 0.95
RESAMPLES = 1000


def confidence_intervals(episodes: list[Info], summarise: Callable[[list[Info]], Figures]) -> Figures:
    """[low, high] by figure: Wilson's interval for `success_rate`, and a bootstrap over episodes for others.

    A figure that has no value, or that rests on one episode, has None.
    """
    from scipy.stats import binomtest

    picks = np.random.default_rng(0).integers(len(episodes), size=(RESAMPLES, len(episodes)))
    resampled = [summarise([episodes[index] for index in pick.tolist()]) for pick in picks]
    intervals: Figures = {}
    for name, value in summarise(episodes).items():
        if value is None or isinstance(value, float):
            values = [each[name] for each in resampled if each[name] is not None]
            tails = 0.5 + np.array([-0.5, 0.5]) * CONFIDENCE
            intervals[name] = np.quantile(values, tails).tolist() if values and len(episodes) > 1 else None
    successes = sum(bool(each["is_success"]) for each in episodes)
    wilson = binomtest(successes, len(episodes)).proportion_ci(CONFIDENCE, "wilson")
    return intervals | {"success_rate": [float(wilson.low), float(wilson.high)]}
