"""The results of groups of runs, as Agarwal et al. (2021) advise: interquartile means, with intervals."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from slipangle.agents.comparison.curves import common_span, curve_of
from slipangle.agents.comparison.groups import Group, grouped
from slipangle.agents.comparison.stored import StoredRun, find_runs
from slipangle.agents.evaluation.intervals import CONFIDENCE, across_runs
from slipangle.agents.evaluation.scoring import DEFAULT_EPISODES, check_callback, evaluate
from slipangle.agents.recipes.base import Figures
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, blaming, check_choice

RunPath = str | os.PathLike[str]

DEFAULT_METRIC = "validation/return_mean"
"""That of the training episodes can fall while a policy improves, as a recipe ramps up its penalties."""
MAX_POINTS = 200
"""Of a group's curve."""


def compare(
    runs: RunPath | Iterable[RunPath],
    *,
    task: str | None = None,
    episodes: int = DEFAULT_EPISODES,
    seed: int = 0,
    metric: str | None = None,
    over: str = "steps",
    on_progress: Callable[[int, int], None] | None = None,
    **scoring: Any,
) -> Figures:
    """Score the policy of each run as `evaluate` does, and sum up the runs that differ only in their seed.

    Args:
        runs: Run folders, or folders that hold them.
        task: Take only the runs of this task.
        episodes: For each policy.
        seed: Picks the tracks and the starts, which are the same for every policy.
        metric: The column of history.csv that the curves show. By default, "validation/return_mean".
        over: "steps" or "seconds", along which the curves run.
        on_progress: Called with the number of runs that are scored, and the number of all.
        **scoring: Further arguments of `evaluate`, such as `track` and `flying`.

    Returns:
        JSON values. Each of `groups` has its `env_id`, `label`, `settings`, `runs`, `figures` and `curve`.
    """
    check_choice("over", over, ("steps", "seconds"))
    check_callback("on_progress", on_progress)
    groups = grouped(_read(runs, task))
    members = [run for group in groups for run in group.runs]
    metric = _checked_metric(metric, members)
    scores = {}
    for done, run in enumerate(members, 1):
        scores[run] = _score(run, episodes, seed, scoring)
        if on_progress:
            on_progress(done, len(members))
    summaries = [_summary(group, scores) | {"curve": _curve(group, over, metric)} for group in groups]
    method = {"episodes": int(episodes), "seed": int(seed), "confidence": CONFIDENCE}
    return method | {"metric": metric, "over": over, "groups": summaries}


def by_env(groups: Iterable[Figures]) -> dict[str, list[Figures]]:
    """Of the `groups` that `compare` returns."""
    found: dict[str, list[Figures]] = {}
    for group in groups:
        found.setdefault(group["env_id"], []).append(group)
    return found


def _read(given: object, task: str | None) -> list[StoredRun]:
    env_id = None if task is None else find_task(task).env_id  # first, as it may register a user's task
    runs = [run for run in map(StoredRun.read, find_runs(given)) if env_id in (None, run.env_id)]
    if not runs:
        raise InputError(f"none of the runs was trained on {env_id}")
    return runs


def _checked_metric(metric: str | None, runs: Sequence[StoredRun]) -> str:
    """A run that has yet to validate lacks the default, which is no reason to refuse its table."""
    logged = {name for run in runs for row in run.history.rows for name in row}
    return DEFAULT_METRIC if metric is None else check_choice("metric", metric, sorted(logged))


def _score(run: StoredRun, episodes: int, seed: int, scoring: dict[str, Any]) -> Figures:
    if run.config.env["track"] is not None and scoring.get("track") is None:
        message = "runs that trained on tracks of their own are scored on the task's, unless a track is given"
        warnings.warn(message, stacklevel=1)
    with blaming(run.path):
        results = evaluate(run.env_id, run.path, episodes, seed, **scoring)
    spent = {"steps": run.status.steps, "seconds": run.status.seconds}
    return {name: results[name] for name in results["intervals"]} | spent


def _summary(group: Group, scores: dict[StoredRun, Figures]) -> Figures:
    own = [scores[run] for run in group.runs]
    names = dict.fromkeys(name for each in own for name in each)
    return {
        "env_id": group.first.env_id,
        "label": group.label,
        "settings": dict(sorted(group.settings.items())),
        "finished": group.first.status.finished,
        "runs": [{"path": str(run.path), "seed": run.config.seed, **scores[run]} for run in group.runs],
        "figures": {name: across_runs([each.get(name) for each in own]) for name in names},
    }


def _curve(group: Group, over: str, metric: str) -> list[Figures]:
    """Every point rests on the same runs, so that the curve does not jump where one of them ends."""
    curves = [curve for run in group.runs if (curve := curve_of(run.history, over, metric))]
    name = f"{group.first.env_id}, {group.label}"
    if lacking := len(group.runs) - len(curves):
        warnings.warn(f"{name}: {lacking} of {len(group.runs)} runs logged no {metric}", stacklevel=1)
    if not curves:
        return []
    along, values = common_span(curves)
    if not len(along):
        warnings.warn(f"{name}: has no curve, as its runs cover no common span of {over}", stacklevel=1)
    kept = np.linspace(0, len(along) - 1, min(len(along), MAX_POINTS)).round().astype(int)
    places = along.astype(int if over == "steps" else float).tolist()
    return [{over: places[index], **across_runs(values[:, index].tolist())} for index in kept]
