"""An env's signals: those of its cars, and those of their episodes."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.episode import Task
from slipangle.physics.fleet import Fleet
from slipangle.physics.telemetry import Signals

Array = NDArray[Any]
Fields = Callable[[str], Array]
"""Reads a field of all cars by its path."""
Readers = Mapping[str, Callable[[], Array]]


def env_signals(fleet: Fleet, task: Task, car: Fields, episode: Fields, others: Readers) -> Signals:
    def typed(read: Fields, path: str, kind: type) -> Array:
        return read(path).astype(kind)

    def drawn(name: str) -> Array:
        return np.asarray(fleet.drawn[name][car("spec.first_variant") + episode("variant")])

    kinds = {"progress": float, "is_success": bool} | task.statistics | task.signals
    fields = {name: (episode, name, kind) for name, kind in kinds.items()} | {
        "step_progress": (episode, "gained", float),
        "episode_steps": (car, "steps", int),
        "action_delay": (episode, "delay", int),
    }
    own = {name: functools.partial(typed, *field) for name, field in fields.items()}
    return Signals(
        fleet, car, {**own, **{name: functools.partial(drawn, name) for name in fleet.drawn}, **others}
    )


def outcome_readers(episode: Fields, action_count: int) -> Readers:
    """What the last step was given, and what it gave."""
    return {
        "action": lambda: episode("action.columns")[:, :action_count],
        "reward": lambda: episode("reward").astype(float),
        "terminated": functools.partial(episode, "terminated"),
        "truncated": functools.partial(episode, "truncated"),
    }
