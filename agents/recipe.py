"""What training and evaluation need to know about a task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Info = dict[str, Any]
Figures = dict[str, Any]
Policy = Callable[[NDArray[Any]], NDArray[Any]]

RELIABILITY_EXPONENT = 4
"""In choosing a checkpoint, one more failure in a hundred episodes outweighs 4% of speed or score."""


@dataclass(frozen=True)
class Recipe:
    minutes: float
    """The budget when none is given."""
    config: dict[str, Any]
    """Values of `TrainConfig` that suit the task."""
    driver: Callable[[Any], Policy]
    """Makes the scripted driver for an env."""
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
