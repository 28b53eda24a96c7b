"""What training and evaluation need to know about each task. A new task adds one `Recipe`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.config import TrainConfig
from slipangle.envs import TASKS
from slipangle.envs.actions import CHANNELS
from slipangle.physics.errors import check_choice
from slipangle.physics.settings import merge

Info = dict[str, Any]
Figures = dict[str, Any]

RELIABILITY_EXPONENT = 4
"""In choosing a checkpoint, one more failure in a hundred laps outweighs 4% of speed."""


@dataclass(frozen=True)
class Recipe:
    minutes: float
    """The budget when none is given."""
    config: dict[str, Any]
    """Values of `TrainConfig` that suit the task."""
    goal: str
    """The end reason of an evaluation episode that `reached_goal` stops."""
    reached_goal: Callable[[Info], NDArray[np.bool_]]
    """Which cars have done all that an evaluation asks, from the info of one car or of a batch."""
    figures: Callable[[list[Info]], Figures]
    """The task's own results, from the last info of each episode and its length in `seconds`."""
    score: Callable[[Figures], float]
    """Ranks checkpoints by their validation results; higher is better."""


def mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _lap_figures(episodes: list[Info]) -> Figures:
    laps = [each for each in episodes if each["is_success"] and each["best_lap_time"] > 0]
    return {
        "lap_time_mean": mean([each["best_lap_time"] for each in laps]),
        "speed_mean": mean([each["progress"] / each["seconds"] for each in laps]),
    }


def _lap_score(results: Figures) -> float:
    return float(results["success_rate"] ** RELIABILITY_EXPONENT * (results["speed_mean"] or 0.0))


RECIPES = {
    "racing": Recipe(
        minutes=3.0,
        config={
            "env": {
                "start": "rolling",
                "num_tracks": 2048,
                "rewards": {"progress": 0.02, "crash": -20.0, "edge": -10.0},
            },
            "max_episode_steps": 1000,
            # With centred pedals the car mostly stalls. The brake stays centred all the same: below zero
            # it does nothing, so a policy that starts there may never find it.
            "initial_actions": {"throttle": 0.8, "pedal": 0.3},
            "reward_ramp": {"crash": 0.1, "edge": 0.1},
            "sac": {
                "num_envs": 64,
                "batch_size": 512,
                "gamma": 0.99,
                "validation_interval": 200_000,
            },
        },
        goal="lap",
        reached_goal=lambda info: np.asarray(info["laps"] >= 1),
        figures=_lap_figures,
        score=_lap_score,
    ),
}


def recipe_for(task: str) -> Recipe:
    return RECIPES[check_choice("task", task, RECIPES)]


def completed(config: TrainConfig) -> TrainConfig:
    """`config` over its task's recipe, checked and with every value stated, as a run stores it."""
    recipe = recipe_for(config.task)
    values = merge(recipe.config, config.stated())
    if config.minutes is None and config.steps is None:
        values["minutes"] = recipe.minutes
    values["env"] = env_values(config.task, values.get("env", {}))
    full = TrainConfig(**TrainConfig(**values).model_dump(mode="json"))
    for term in full.reward_ramp:
        check_choice("reward_ramp", term, full.env["rewards"])
    for channel in full.initial_actions:
        check_choice("initial_actions", channel, CHANNELS)
    return full


def env_values(task: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """All of an env's arguments as JSON values, with a car file read in."""
    values: dict[str, Any] = TASKS[task].settings(**arguments).model_dump(mode="json")
    return values
