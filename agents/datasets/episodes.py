"""From the steps of a batch to whole episodes, each with a seed of its own."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector.utils import create_empty_array
from numpy.typing import NDArray

from slipangle.agents.recipes.base import Policy
from slipangle.envs.core.batch import Batch, Flags
from slipangle.envs.core.observer import Observations, by_part


class Episode(NamedTuple):
    seed: int
    """A reset with this seed, then the actions, gives the same episode again."""
    observations: Observations
    """One more than there are steps."""
    actions: NDArray[Any]
    rewards: NDArray[np.float64]
    terminated: bool
    truncated: bool
    end_reason: str
    """Empty if the end of the collection cut it short, which counts as truncated."""


class Drive:
    """Takes exactly `steps` steps, shared evenly among the rows of a batch that does not reset by itself."""

    def __init__(self, batch: Batch, steps: int, longest: int, first_seed: int) -> None:
        count, self._batch, self._next_seed = batch.num_envs, batch, first_seed
        self._left = steps // count + (np.arange(count) < steps % count)
        room = min(longest, int(self._left[0])) + 1
        self._observations: Observations = create_empty_array(batch.observation_space, count * room, np.empty)
        self._actions: Any = create_empty_array(batch.action_space, count * room, np.empty)
        self._rewards, self._firsts = np.empty(count * room), np.arange(count) * room
        self._places, self._seeds = self._firsts.copy(), np.full(count, None, object)
        """Each row has a stretch of those arrays for its running episode, and a present place in it."""
        self.steps, self.steps_taken = steps, 0
        self._begin(np.ones(count, bool))

    @property
    def is_done(self) -> bool:
        return not self._left.any()

    def step(self, policy: Policy) -> Iterator[Episode]:
        """One step of every row, and the episodes that end with it."""
        actions = policy(self._seen)
        step, rows = self._batch.step(actions), np.flatnonzero(self._left)
        self._actions[self._places[rows]] = actions[rows]
        self._rewards[self._places[rows]] = step.rewards[rows]
        self._places[rows] += 1
        self._left[rows] -= 1
        self.steps_taken += len(rows)
        self._note(step.observations, rows)
        if (ended := step.terminated | step.truncated).any():
            reasons = self._batch.reports.info()["end_reason"]
            for row in rows[ended[rows]].tolist():
                yield self._take(row, bool(step.terminated[row]), bool(step.truncated[row]), reasons[row])
            if not self.is_done:
                self._begin(ended)

    def cut_short(self) -> Iterator[Episode]:
        """Those that are still running."""
        for row in np.flatnonzero(self._places > self._firsts).tolist():
            yield self._take(row, False, True, "")

    def _begin(self, chosen: Flags) -> None:
        rows = np.flatnonzero(chosen)
        self._seeds[rows] = range(self._next_seed, self._next_seed + len(rows))
        self._next_seed += len(rows)
        self._note(self._batch.reset(self._seeds.tolist(), chosen, {}), rows)

    def _note(self, seen: Observations, rows: NDArray[np.intp]) -> None:
        def put(kept: NDArray[Any], values: NDArray[Any]) -> None:
            kept[self._places[rows]] = values[rows]

        self._seen = seen
        by_part(put, self._observations, seen)

    def _take(self, row: int, terminated: bool, truncated: bool, reason: str) -> Episode:
        first, last = self._firsts[row], self._places[row]
        self._places[row] = first
        seen = by_part(lambda kept: kept[first : last + 1].copy(), self._observations)
        actions, rewards = self._actions[first:last].copy(), self._rewards[first:last].copy()
        return Episode(self._seeds[row], seen, actions, rewards, terminated, truncated, reason)
