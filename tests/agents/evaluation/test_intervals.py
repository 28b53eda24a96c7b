import functools

import numpy as np
import pytest
from scipy import stats

from slipangle.agents import evaluate
from slipangle.agents.evaluation.intervals import across_runs, confidence_intervals


def summary(episodes):
    rate, mean = (float(np.mean([each[name] for each in episodes])) for name in ("is_success", "value"))
    lap = next((each["lap"] for each in episodes if "lap" in each), None)
    return {"success_rate": rate, "trick_rate": 1.0, "mean": mean, "lap": lap}


def test_intervals_are_wilsons_and_that_of_a_normal_mean():
    values = np.random.default_rng(1).normal(50, 10, 263)
    episodes = [{"is_success": index < 81, "value": value} for index, value in enumerate(values)]
    episodes[0]["lap"] = 80.0
    intervals = confidence_intervals(episodes, summary)
    assert intervals["trick_rate"] == pytest.approx([263 / (263 + 1.96**2), 1], abs=1e-4)
    # 81 of 263, from Newcombe, "Two-sided confidence intervals for the single proportion", 1998.
    assert intervals["success_rate"] == pytest.approx([0.2553, 0.3662], abs=1e-4)
    half = 1.96 * values.std() / np.sqrt(263)
    assert intervals["mean"] == pytest.approx(values.mean() + np.array([-half, half]), abs=0.15 * half)
    assert intervals["lap"] is None


def test_the_interquartile_mean_drops_a_quarter_of_the_runs_at_each_end():
    values = [1000, 3, None, 5, -1000, 4, 9, 2, 8]
    assert across_runs(values) == across_runs(values[::-1])
    assert (across_runs(values)["iqm"], across_runs(values)["runs"]) == (5, 8)
    assert across_runs([7.0]) == {"iqm": 7, "low": None, "high": None, "runs": 1}
    assert across_runs([None]) == {"iqm": None, "low": None, "high": None, "runs": 0}


def test_its_interval_is_scipy_s_percentile_bootstrap():
    values = np.random.default_rng(1).normal(50, 10, 20)
    iqm = functools.partial(stats.trim_mean, proportiontocut=0.25)
    expected = stats.bootstrap([values], iqm, method="percentile", rng=1).confidence_interval
    ours = across_runs(values.tolist())
    assert [ours["low"], ours["high"]] == pytest.approx(expected, abs=0.03 * np.ptp(expected))


def test_each_figure_of_an_evaluation_lies_in_its_interval():
    results = evaluate("racing", "scripted", episodes=4, line=True)
    means = (f"{name}_mean" for name in ("return", "lap_time", "speed", "cones", "line_time", "line_ratio"))
    assert results["intervals"].keys() == {"success_rate", *means}
    assert all(low <= results[name] <= high + 1e-9 for name, (low, high) in results["intervals"].items())
