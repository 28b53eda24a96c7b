"""Runs the user's own NumPy functions: those that judge a step, and the one that makes observations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from slipangle.envs.core.arrays import as_space, full_range, tamed
from slipangle.envs.core.observer import Observations, by_part
from slipangle.envs.core.settings import EnvSettings, Hook
from slipangle.envs.core.signals import Array
from slipangle.envs.core.task import CUSTOM, DIVERGED
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.races.seating import Seating
from slipangle.physics.simd import Blocks
from slipangle.physics.telemetry import Signals

MAX_REWARD = 1e30


def apply_hooks(settings: EnvSettings, episodes: Blocks[Any], signals: Signals, seating: Seating) -> None:
    """Rows that diverged, and those whose step was only a reset, keep the kernel's results.

    An end for one car is one for its whole race.
    """
    judged = (episodes.read("end") != DIVERGED) & (signals["episode_steps"] > 0)
    if settings.success_fn is not None:
        succeeded = _result("success_fn", settings.success_fn(signals), episodes.count, "b", "true or false")
        episodes.write("is_success", succeeded & judged)
    if settings.end_fn is not None:
        wanted = _result("end_fn", settings.end_fn(signals), episodes.count, "b", "true or false")
        rows = np.flatnonzero(seating.widened(wanted) & judged & ~signals["terminated"])
        episodes.write("end", CUSTOM, rows)
        episodes.write("terminated", True, rows)
    if settings.reward_fn is not None:
        rewards = _result("reward_fn", settings.reward_fn(signals), episodes.count, "fiub", "a number")
        for row in np.flatnonzero(judged & ~(np.abs(rewards, dtype=float) <= MAX_REWARD))[:1]:
            raise InputError(f"reward_fn gave {rewards[row]} for row {row}; it must give a finite number")
        episodes.write("reward", np.where(judged, rewards, 0.0))


def _result(name: str, value: Any, count: int, kinds: str, meaning: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in kinds or array.shape not in ((), (count,)):
        raise InputError(
            f"{name} gave {_found(value)}; it must give {meaning} for each env, in shape ({count},)"
        )
    return np.broadcast_to(array, (count,))


def _found(value: Any) -> str:
    return f"{array.dtype} of shape {array.shape}" if (array := np.asarray(value)).ndim else shown(value)


class ObservationHook:
    """`observation_fn`. Its first result sets the space, which all later ones must fit."""

    def __init__(self, function: Hook, count: int, signals: Signals) -> None:
        self._function, self._count = function, count
        self._layout = _layout(first := self._call(signals))
        self.space = as_space(by_part(lambda values: full_range(values.shape[1:], values.dtype), first))
        is_row = not isinstance(first, dict) and first.ndim == 2
        self.names = tuple(f"observation_fn.{index}" for index in range(first.shape[1])) if is_row else ()

    def __call__(self, signals: Signals) -> Observations:
        if (layout := _layout(result := self._call(signals))) != self._layout:
            raise InputError(f"observation_fn gave {layout}, and at first {self._layout}; it must not change")
        return result

    def _call(self, signals: Signals) -> Observations:
        result = self._function(signals)
        if isinstance(result, Mapping) and result:
            return {key: self._checked(part) for key, part in result.items()}
        return self._checked(result)

    def _checked(self, value: Any) -> Array:
        if (
            not isinstance(value, np.ndarray)
            or value.dtype.kind not in "fiub"
            or value.shape[:1] != (self._count,)
        ):
            found = _found(value) if isinstance(value, np.ndarray) else shown(value)
            raise InputError(
                f"observation_fn gave {found}; it must give an array of numbers with a row for each of the "
                f"{self._count} envs, such as np.column_stack([...]), or a dict of such arrays"
            )
        rows = value[:, None] if value.ndim == 1 else value
        return tamed(rows, np.float32 if value.dtype.kind == "f" else value.dtype)


def _layout(observations: Observations) -> Any:
    return by_part(_found, observations)
