"""Goal-conditioned observations, in the form that hindsight experience replay needs."""

from typing import Any, Protocol

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from slipangle.envs.core.arrays import as_space, tamed
from slipangle.envs.core.observer import Observations
from slipangle.envs.core.sensor import STATE
from slipangle.envs.core.settings import EnvSettings
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.simd import Blocks

OBSERVATION, ACHIEVED, DESIRED = "observation", "achieved_goal", "desired_goal"
GOAL_BOUND = 1000.0
Goal = NDArray[np.float32]
"""With its values along the last axis."""


class Goals(Protocol):
    """What a task's reward and end would have been, for any pair of goals."""

    names: tuple[str, ...]
    """Of the values of a goal."""

    def read(self, episodes: Blocks[Any]) -> tuple[Goal, Goal]:
        """The achieved and the desired one of each row."""

    def terms(self, settings: EnvSettings, achieved: Goal, desired: Goal) -> dict[str, Any]:
        """Those of the reward that follow from the goals, before their weights."""

    def terminated(self, settings: EnvSettings, achieved: Goal, desired: Goal) -> Any: ...


def _joined(sensed: Any, achieved: Any, desired: Any) -> dict[str, Any]:
    parts = dict(sensed) if hasattr(sensed, "keys") else {STATE: sensed}
    own = {OBSERVATION if key == STATE else key: part for key, part in parts.items()}
    return own | {ACHIEVED: achieved, DESIRED: desired}


def with_goals(sensed: Observations, goals: Goals, episodes: Blocks[Any]) -> Observations:
    pair = (tamed(each, np.float32).clip(-GOAL_BOUND, GOAL_BOUND) for each in goals.read(episodes))
    return _joined(sensed, *pair)


def space_with_goals(sensed: Any, goals: Goals) -> Any:
    boxes = (Box(-GOAL_BOUND, GOAL_BOUND, (len(goals.names),), np.float32) for _ in (ACHIEVED, DESIRED))
    return as_space(_joined(sensed, *boxes))


def without_goals(observations: Any) -> Any:
    """What the sensors alone give, from any env's observations or its space."""
    if not (hasattr(observations, "keys") and ACHIEVED in [*observations.keys()]):
        return observations
    parts = {key: part for key, part in observations.items() if key not in (ACHIEVED, DESIRED)}
    if len(parts) == 1:
        return parts.popitem()[1]
    return {STATE if key == OBSERVATION else key: part for key, part in parts.items()}


def checked_goals(goals: Goals, achieved: Any, desired: Any) -> tuple[Goal, Goal]:
    one, other = _checked(ACHIEVED, achieved, goals.names), _checked(DESIRED, desired, goals.names)
    try:
        one, other = np.broadcast_arrays(one, other)
    except ValueError:
        raise InputError(f"{ACHIEVED} has shape {one.shape}, and {DESIRED} {other.shape}") from None
    return one, other


def _checked(field: str, given: Any, names: tuple[str, ...]) -> Goal:
    try:
        goal = np.asarray(given, np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{field} = {shown(given)} must be an array of numbers") from None
    if goal.shape[-1:] != (len(names),):
        raise InputError(f"{field} has shape {goal.shape}; its last axis must hold {', '.join(names)}")
    return goal


def reward_for(goals: Goals, settings: EnvSettings, achieved: Goal, desired: Goal) -> Any:
    """Summed as the kernel does, so that it has the bits of a step's."""
    terms, reward = goals.terms(settings, achieved, desired), np.zeros(achieved.shape[:-1], np.float32)
    if settings.reward_fn is not None:
        raise InputError("compute_reward cannot tell what reward_fn would give; leave that out")
    for name, weight in settings.rewards:
        if name in terms:
            reward += np.float32(terms[name]) * np.float32(weight)
        elif weight:
            raise InputError(f"rewards.{name} = {weight:g} does not follow from the goals; set it to 0")
    return reward.astype(float)[()]
