"""Tasks and sensors of your own, compiled into the same step as the built-in ones.

Their methods are formulas: Python that runs once, when an env is made, over values that stand for many cars.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from slipangle.agents.recipes import add_recipe
from slipangle.agents.recipes.base import plain_recipe
from slipangle.agents.training.config import TrainConfig
from slipangle.envs.core.entries import Entry
from slipangle.envs.core.episode import Episode, Verdict
from slipangle.envs.core.now import Now
from slipangle.envs.core.route import RouteEpisode
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.envs.own_tasks import own_task
from slipangle.envs.registry import add_task
from slipangle.physics.simd import Lanes, Mask, atan2, clamp, maximum, minimum, sin_cos, sqrt, where

__all__ = [
    "Entry",
    "Episode",
    "Lanes",
    "Mask",
    "Now",
    "RouteEpisode",
    "Sensor",
    "Verdict",
    "atan2",
    "clamp",
    "maximum",
    "minimum",
    "register_sensor",
    "register_task",
    "sin_cos",
    "sqrt",
    "where",
]


def register_task(
    env_id: str,
    episode: type[Episode],
    *,
    rewards: Mapping[str, float] | None = None,
    failures: Iterable[str] = (),
    finishes: Iterable[str] = (),
    info: Iterable[str] = (),
    arguments: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
    max_episode_steps: int = 1000,
    reward_threshold: float | None = None,
    training: Mapping[str, Any] | None = None,
) -> None:
    """Give a task an env id, for Gymnasium, `make_sb3_env`, `train`, `evaluate` and the command line.

    Args:
        env_id: Such as "BayParking-v0". Registering your id again replaces it for envs made later.
        episode: A subclass of `Episode`, or of `RouteEpisode` to follow the track.
        rewards: The weight of each term that `judge` gives.
        failures: The task's own end reasons that cost the `crash` term. The first that applies is given.
        finishes: Those that do not, and that count as success.
        info: Fields of `episode` to put in `info`. All of them are in `telemetry()`.
        arguments: Env arguments of the task's own, with their defaults. Formulas read `now.settings`.
        defaults: Other values for the arguments of every env, such as `track` and `sensors`.
        max_episode_steps: The time limit.
        reward_threshold: The mean return at which Gymnasium counts the task as solved.
        training: Values of `TrainConfig` that suit the task.
    """
    task = own_task(
        env_id,
        episode,
        max_episode_steps,
        reward_threshold,
        failures=failures,
        finishes=finishes,
        info=info,
        rewards=rewards,
        arguments=arguments,
        defaults=defaults,
    )
    recipe = plain_recipe(task, training or {})
    TrainConfig(minutes=recipe.minutes, **recipe.config)  # refuses a mistake now, and not at the first run
    add_task(task)
    add_recipe(recipe)
