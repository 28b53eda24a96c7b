"""The policy behind a dataset, with its noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.recipes.base import Policy
from slipangle.envs.core.batch import Batch


@dataclass(frozen=True, eq=False)
class Behaviour:
    """Gives checked actions that lie in the env's space. With no `policy`, they are uniformly random."""

    batch: Batch
    policy: Policy | None
    noise: float
    """The deviation of normal noise; or for discrete actions, the chance of a random one."""
    random: np.random.Generator

    def __call__(self, observations: Any) -> NDArray[Any]:
        if self.policy is None:
            return self._uniform()
        actions, count, space = self.policy(observations), self.batch.num_envs, self.batch.action_space
        channels = self.batch.read_actions(actions, (count,))
        if self.batch.action_rows is not None:
            return np.where(self.random.random(count) < self.noise, self._uniform(), np.asarray(actions, int))
        channels.clip(space.low, space.high, out=channels)
        if self.noise:
            channels += self.noise * self.random.standard_normal(channels.shape, np.float32)
        return channels.clip(space.low, space.high)

    def _uniform(self) -> NDArray[Any]:
        batch = self.batch
        if batch.action_rows is not None:
            return self.random.integers(len(batch.action_rows), size=batch.num_envs)
        return self.random.uniform(
            batch.action_space.low, 1.0, (batch.num_envs, len(batch.action_names))
        ).astype(np.float32)
