"""One car behind Gymnasium's `Env` interface."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.core.batch import Batch
from slipangle.envs.interfaces.shared import RENDER_MODES, DrivingInterface, check_options
from slipangle.physics import Snapshot
from slipangle.physics.common.errors import InputError, check_integer

Vector = NDArray[np.float32]
_ONLY_ROW = slice(1)
_FOR_BATCHES = {"num_envs", "threads", "autoreset_mode"}


class DrivingEnv(DrivingInterface, gymnasium.Env[Vector, Vector]):
    """What `gymnasium.make` gives. The step limit is left to Gymnasium's `TimeLimit` wrapper."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 20}  # noqa: RUF012

    def __init__(self, task: str, **settings: Any) -> None:
        if misplaced := _FOR_BATCHES & {*settings}:
            raise InputError(f"{min(misplaced)} is for a batch, and gym.make gives one car; use gym.make_vec")
        self.batch = Batch(task, settings)
        self.observation_space, self.action_space = self.batch.spaces()
        self.render_mode = self.settings.render_mode
        self.metadata = {**self.metadata, "render_fps": self.settings.control_hz}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        seed = None if seed is None else check_integer("seed", seed, 0)
        observations = self.batch.reset([seed], None, check_options(options))
        super().reset(seed=seed)
        self._show()
        return observations[0], self.batch.row_infos(_ONLY_ROW)[0]

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        step = self.batch.step(action, self.action_space.shape)
        self._show()
        flags = bool(step.terminated[0]), bool(step.truncated[0])
        return step.observations[0], float(step.rewards[0]), *flags, self.batch.row_infos(_ONLY_ROW)[0]

    def set_state(self, snapshot: Snapshot, rows: ArrayLike | None = None) -> Vector:
        """Restore a snapshot of one row, and return the observation."""
        observation: Vector = super().set_state(snapshot, rows)[0]
        return observation

    def render(self) -> Any:
        return self.batch.frame(0) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self.batch.display.close()
