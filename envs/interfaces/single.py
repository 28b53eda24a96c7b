"""One car behind Gymnasium's `Env` interface."""

import operator
import sys
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.core.batch import Batch
from slipangle.envs.core.lone import Lone
from slipangle.envs.core.observer import Observations, by_part
from slipangle.envs.interfaces.shared import RENDER_MODES, GymnasiumInterface, check_names, check_options
from slipangle.envs.registry import find_task
from slipangle.physics import Snapshot
from slipangle.physics.common.errors import InputError, check_integer

Vector = NDArray[np.float32]
_ONLY_ROW, _only = slice(1), operator.itemgetter(0)
_FOR_BATCHES = {"num_envs", "threads", "autoreset_mode"}


class DrivingEnv(GymnasiumInterface, gymnasium.Env[Observations, Vector | int]):
    """What `gymnasium.make` gives. The step limit is left to Gymnasium's `TimeLimit` wrapper."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 20}  # noqa: RUF012

    def __init__(self, task: str, **settings: Any) -> None:
        if misplaced := _FOR_BATCHES & {*settings}:
            raise InputError(f"{min(misplaced)} is for a batch, and gym.make gives one car; use gym.make_vec")
        check_names(found := find_task(task), settings)
        self._attach(Batch(found, settings))
        self.observation_space, self.action_space = self.batch.observation_space, self.batch.action_space
        self._lone = Lone(self.batch)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        seeds = [self._drawn_seed() if seed is None else check_integer("seed", seed, 0)]
        observations = self.batch.reset(seeds, None, check_options(options))
        super().reset(seed=None if seed is None else seeds[0])
        _spare_text_from_conversion()
        self.display.show()
        return by_part(_only, observations), self.batch.reports.row_infos(_ONLY_ROW)[0]

    def step(self, action: Vector | int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        result = self._lone.step(action) or self._whole_step(action)
        if self.render_mode == "human":
            self.display.show()
        return result

    def _whole_step(self, action: Vector | int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        step = self.batch.step(action, single=True)
        outcome = float(step.rewards[0]), bool(step.terminated[0]), bool(step.truncated[0])
        return by_part(_only, step.observations), *outcome, self.batch.reports.row_infos(_ONLY_ROW)[0]

    def set_state(self, snapshot: Snapshot, rows: ArrayLike | None = None) -> Observations:
        """Restore a snapshot of one row, and return the observation."""
        return by_part(_only, super().set_state(snapshot, rows))

    def render(self) -> Any:
        return self.display.rendered([0])[0]

    def close(self) -> None:
        self.display.close()


def _spare_text_from_conversion() -> None:
    """Wrappers such as `NumpyToTorch` would take `end_reason` for a list, and convert it letter by letter."""
    if wrappers := sys.modules.get("gymnasium.wrappers.array_conversion"):
        wrappers.array_conversion.register(str, _unconverted)


def _unconverted(text: str, *how: Any, **options: Any) -> str:
    return text
