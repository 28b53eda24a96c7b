"""An env's signals: those of its cars, and those of their episodes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.disturbances import action_delay, observation_delay
from slipangle.envs.core.task import Task
from slipangle.physics.fleet import Fleet
from slipangle.physics.telemetry import Signals

Array = NDArray[Any]
Fields = Callable[[str], Array]
"""Reads a field of all cars by its path."""


def env_signals(
    fleet: Fleet, task: Task, car: Fields, episode: Fields, action_count: int = 0, **others: Callable[[], Any]
) -> Signals:
    """With an `action_count`, also what the last step was given, and what it gave."""

    def typed(read: Fields, path: str, kind: type) -> Array:
        return read(path).astype(kind)

    def placed(name: str) -> Array:
        return np.asarray(episode(name) + fleet.tables.origins[car("ground.course.index")])[:, :2]

    def drawn(name: str) -> Array:
        return np.asarray(fleet.drawn[name][car("spec.first_variant") + episode("variant")])

    kinds = {**task.episode.common_statistics, "is_success": bool, **task.statistics, **task.signals}
    fields = {
        **{name: (episode, name, kind) for name, kind in kinds.items()},
        **{name: (episode, path, float) for name, path in task.episode.common_signals.items()},
        "episode_steps": (car, "steps", int),
    }
    readers: dict[str, Callable[[], Any]] = {
        **{name: functools.partial(typed, *field) for name, field in fields.items()},
        **{name: functools.partial(placed, name) for name in task.episode.places},
        "action_delay": lambda: action_delay(typed(episode, "delay", int)),
        "observation_delay": lambda: observation_delay(typed(episode, "delay", int)),
        **{name: functools.partial(drawn, name) for name in fleet.drawn},
    }
    if action_count:
        readers["action"] = lambda: episode("action.columns")[:, :action_count]
        for name, kind in ("reward", float), ("terminated", bool), ("truncated", bool):
            readers[name] = functools.partial(typed, episode, name, kind)
    return Signals(fleet, car, readers | others)
