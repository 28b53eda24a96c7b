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
    """The end reason of an evaluation episode that `goal_field` stops."""
    goal_field: str
    """The field of the episode, and key of `info`, that is set once a car has done all that is asked."""
    figures: Callable[[list[Info]], Figures]
    """The task's own results, from the last info of each episode and its length in `seconds`."""
    score: Callable[[Figures], float]
    """Ranks checkpoints by their validation results; higher is better."""

    def reached_goal(self, info: Info) -> NDArray[np.bool_]:
        """From the info of one car or of a batch."""
        return np.asarray(info[self.goal_field], bool)


def mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
