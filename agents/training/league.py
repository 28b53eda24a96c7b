"""Self-play: the cars whose opponent is "past" go to earlier networks of the run."""

from typing import Any

import numpy as np

from slipangle.agents.recipes.grand_prix import PAST, fixed_opponents, listed
from slipangle.agents.training.config import TrainConfig
from slipangle.envs.interfaces.shared import DrivingInterface
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics.common.archives import Arrays

TURN_STEPS = 512
"""Steps of each car for which one driver has those cars."""
_POOL = "pool/"


def with_past(env: dict[str, Any], member: NetworkPolicy | None = None) -> dict[str, Any]:
    """Env arguments in which a member of the pool is "past", or else the first of the fixed opponents."""
    if PAST not in (opponents := listed(env.get("opponents"))):
        return env
    driver = member or fixed_opponents(env)[0]
    return env | {"opponents": [driver if each == PAST else each for each in opponents]}


class League:
    """The pool gains the run's network at even shares of the budget. Without "past", it stays empty."""

    def __init__(self, config: TrainConfig, env: DrivingInterface) -> None:
        self._config, self._env, self._pool = config, env, list[NetworkPolicy]()
        self._size = config.pool_size if PAST in listed(config.env.get("opponents")) else 0

    def is_due(self, budget_used: float) -> bool:
        return len(self._pool) < min(int(budget_used * (self._size + 1)), self._size)

    def admit(self, policy: NetworkPolicy) -> None:
        self._pool.append(policy)

    def seat(self, steps: int) -> None:
        """One member at a time, since each costs a pass of its network over all cars."""
        if self._pool:
            config = self._config
            random = np.random.default_rng([config.seed, steps // (TURN_STEPS * config.learner.num_envs)])
            plays, member = random.random() < config.pool_share, self._pool[random.integers(len(self._pool))]
            self._env.set_opponents(with_past(config.env, member if plays else None)["opponents"])

    def state(self) -> Arrays:
        return {
            f"{_POOL}{number}/{name}": values
            for number, member in enumerate(self._pool)
            for name, values in member.arrays().items()
        }

    def restore(self, state: Arrays, like: NetworkPolicy) -> None:
        """The members are of the same make as `like`."""
        while f"{(member := f'{_POOL}{len(self._pool)}/')}weights_0" in state:
            arrays = {name: state[member + name] for name in like.arrays()}
            self.admit(NetworkPolicy.from_arrays(like.header.model_dump(), arrays))
