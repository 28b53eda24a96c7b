"""What training and evaluation need to know about a task."""

import functools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.drivers.scripted import ScriptedDriver
from slipangle.envs.core.aids import AIDS
from slipangle.envs.core.task import Task
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.common.settings import merge
from slipangle.physics.tracks import Track

Info = dict[str, Any]
Figures = dict[str, Any]
Policy = Callable[[NDArray[Any]], NDArray[Any]]
BestTime = Callable[[Track, Car], float]

RELIABILITY_EXPONENT = 4
"""In choosing a checkpoint, one more failure in a hundred episodes outweighs 4% of speed or score."""
CONFIG_1: dict[str, Any] = {
    "env": {"num_tracks": 2048},
    "threads": 2,
    "validation_episodes": 512,
    "initial_actions": {"throttle": 0.5, "pedal": 0.3},
    "ppo": {
        "lean": True,
        "num_envs": 1024,
        "n_steps": 32,
        "batch_size": 4096,
        "net_arch": [128, 128],
        "learning_rate": 6e-3,
        "gamma": 0.98,
        "gae_lambda": 0.9,
        "target_kl": 0.015,
        "bounds_coef": 0.02,
        "log_std_final": -2.6,
        "validation_interval": 5_000_000,
    },
}
"""What the recipes of version 1 start from."""


@dataclass(frozen=True)
class Recipe:
    env_id: str
    minutes: float
    """The budget when none is given."""
    config: dict[str, Any]
    """Values of `TrainConfig` that suit the task."""
    driver: Callable[[Any], Policy]
    """Makes the scripted driver for an env."""
    goal: str
    """The end reason of an evaluation episode that `goal_field` stops; "" to keep the episode's own."""
    goal_field: str
    """The field of the episode, and key of `info`, that is set once a car has done all that is asked."""
    figures: Callable[[list[Info]], Figures]
    """The task's own results, from the last info of each episode and its length in `seconds`."""
    score: Callable[[Figures], float]
    """Ranks checkpoints by their validation results; higher is better."""
    standing_start: bool = True
    """Whether evaluation chooses the starts and the time limit to suit each track, or keeps the env's."""
    carried: tuple[str, ...] = ()
    """Env arguments that a policy takes with it, besides those of its car, sensors and actions."""
    expert: Callable[[Any], Policy] | None = None
    """Makes the scripted driver that goes to the limit, if the task has one."""
    best_time: BestTime | None = None
    """For a task that counts `laps` and gives their `lap_time`: the time that they are set against."""
    against_line: bool = False
    """Whether `evaluate` does that unasked."""
    fitted: Callable[[Info], Info] = lambda run: {}
    """Further values of `config`, which depend on a run's other settings."""
    trial: Mapping[str, Any] = field(default_factory=dict)
    """Env arguments of `evaluate` and of validation, unless others are given."""
    validation: Callable[[Info], Info] = lambda env: {}
    """From the env arguments of a run, the task's own for its validation."""
    seeing: Mapping[str, Any] = field(default_factory=dict)
    """Further values of `config`, for a run that adds a camera."""
    guests: tuple[str, ...] = ()
    """The ids of other envs whose policies can be scored here."""

    def reached_goal(self, info: Info, times: int = 1) -> NDArray[np.bool_]:
        """From the info of one car or of a batch."""
        return np.asarray(info[self.goal_field] >= times)


def version_1(recipe: Recipe, **config: Any) -> Recipe:
    """That of the next version of the task, which is scored and scripted alike."""
    env_id = recipe.env_id.replace("-v0", "-v1")
    return replace(recipe, env_id=env_id, config=merge(CONFIG_1, config), carried=AIDS, against_line=True)


def plain_recipe(task: Task, config: Mapping[str, Any]) -> Recipe:
    """For a user's task: the best policy is that with the highest return."""
    if not isinstance(config, Mapping):
        raise InputError(f"training = {shown(config)} must be a dict of the settings of TrainConfig")
    values = dict(config)
    return Recipe(
        env_id=task.env_id,
        minutes=values.pop("minutes", 3.0),
        config=values,
        driver=ScriptedDriver,
        goal="",
        goal_field="is_success",
        figures=functools.partial(_means, tuple(task.all_statistics)),
        score=operator.itemgetter("return_mean"),
        standing_start=False,
        carried=("start", "disabled_ends", *task.own_arguments),
    )


def _means(names: tuple[str, ...], episodes: list[Info]) -> Figures:
    return {f"{name}_mean": mean([each[name] for each in episodes]) for name in names}


def mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
