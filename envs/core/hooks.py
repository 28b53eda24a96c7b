"""Runs the user's own end condition and reward, between the kernel's driving and its resets."""

from typing import Any

import numpy as np

from slipangle.envs.core.episode import End
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.signals import Array
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.simd import Blocks
from slipangle.physics.telemetry import Signals

MAX_REWARD = 1e30


def apply_hooks(settings: EnvSettings, episodes: Blocks[Any], signals: Signals) -> None:
    """Rows that diverged, and those whose step was only a reset, keep the kernel's results."""
    end = episodes.read("end")
    judged = (end != End.DIVERGED) & (signals["episode_steps"] > 0)
    if settings.end_fn is not None:
        wanted = _result("end_fn", settings.end_fn(signals), episodes.count, "b", "true or false")
        rows = np.flatnonzero(wanted & judged & ~signals["terminated"])
        episodes.write("end", End.CUSTOM, rows)
        episodes.write("terminated", True, rows)
    if settings.reward_fn is not None:
        rewards = _result("reward_fn", settings.reward_fn(signals), episodes.count, "fiub", "a number")
        for row in np.flatnonzero(judged & ~(np.abs(rewards, dtype=float) <= MAX_REWARD))[:1]:
            raise InputError(f"reward_fn gave {rewards[row]} for row {row}; it must give a finite number")
        episodes.write("reward", np.where(judged, rewards, 0.0))


def _result(name: str, value: Any, count: int, kinds: str, meaning: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in kinds or array.shape not in ((), (count,)):
        found = f"{array.dtype} of shape {array.shape}" if array.ndim else shown(value)
        raise InputError(f"{name} gave {found}; it must give {meaning} for each env, in shape ({count},)")
    return np.broadcast_to(array, (count,))
