"""A batch of cars behind Gymnasium's `VectorEnv` interface, stepped by one kernel call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from slipangle.envs.core.arrays import batched
from slipangle.envs.core.batch import NO_LIMIT, Batch, Flags
from slipangle.envs.core.observer import Observations, row_of
from slipangle.envs.core.task import Task
from slipangle.envs.interfaces.shared import RENDER_MODES, GymnasiumInterface, check_names, check_options
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, check_choice, check_integer, shown

Info = dict[str, Any]


def _masked(info: Info, rows: Flags) -> Info:
    """Add Gymnasium's mask beside every key, and blank the rows outside it."""
    masked: Info = {}
    inside = None if np.count_nonzero(rows) == len(rows) else np.flatnonzero(rows)
    for (key, values), mask in zip(info.items(), rows[None].repeat(len(info), 0), strict=True):
        if isinstance(values, dict):
            values = _masked(values, rows)
        elif inside is not None:
            kept, values = values[inside], np.full_like(values, None if values.dtype == object else 0)
            values[inside] = kept
        masked[key], masked[f"_{key}"] = values, mask
    return masked


def step_limit(task: Task, steps: int | None) -> int:
    if steps is None:
        return task.max_episode_steps
    if isinstance(steps, int | np.integer) and steps == -1:
        return NO_LIMIT
    return check_integer("max_episode_steps", steps, 1, NO_LIMIT)


class DrivingVectorEnv(GymnasiumInterface, VectorEnv[Observations, NDArray[Any], NDArray[Any]]):
    """What `gymnasium.make_vec` gives.

    Args:
        task: An env id, or a key of `TASKS`.
        num_envs: The number of cars.
        threads: The most that a step uses. Results are the same for any number.
        autoreset_mode: An `AutoresetMode`, or "NextStep", "SameStep" or "Disabled".
        max_episode_steps: None is the registered limit, and -1 is none.
        settings: As for the single env.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": 20,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        *,
        threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        found = find_task(task)
        check_names(found, settings, ("num_envs", "threads", "autoreset_mode", "max_episode_steps"))
        name = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        mode = AutoresetMode(check_choice("autoreset_mode", name, (mode.value for mode in AutoresetMode)))
        self._attach(
            batch := Batch(found, settings, num_envs, threads, mode, step_limit(found, max_episode_steps))
        )
        self.num_envs, self.autoreset_mode, self.metadata["autoreset_mode"] = batch.num_envs, mode, mode
        self.single_observation_space, self.single_action_space = batch.observation_space, batch.action_space
        self.observation_space = batched(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._all_rows = np.ones(self.num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Info]:
        """Reset all rows, or those of `options["reset_mask"]`. A seed `s` gives row `i` the seed `s + i`."""
        others = dict(check_options(options))
        chosen = self._checked_mask(others.pop("reset_mask")) if "reset_mask" in others else self._all_rows
        seeds = self._seeds(self._drawn_seed() if seed is None else seed)
        observations = self.batch.reset(seeds, chosen, others)
        if seed is not None and isinstance(seeds, range):
            super().reset(seed=seeds[0])
        self.display.show()
        return observations, _masked(self.batch.reports.info(), chosen)

    def step(self, actions: NDArray[Any]) -> tuple[Observations, NDArray[np.float64], Flags, Flags, Info]:
        step = self.batch.step(actions)
        if self.batch.mode is AutoresetMode.SAME_STEP and (ended := step.terminated | step.truncated).any():
            final_obs = np.full(self.num_envs, None, object)
            for row in np.flatnonzero(ended).tolist():
                final_obs[row] = row_of(step.final_observations, row)
            info = _masked(self.batch.reports.info(restarted=ended), self._all_rows)
            info |= _masked({"final_obs": final_obs, "final_info": self.batch.reports.info()}, ended)
        else:
            info = _masked(self.batch.reports.info(), self._all_rows)
        self.display.show()
        return step.observations, step.rewards.astype(float), step.terminated, step.truncated, info

    def render(self) -> Any:
        frames = tuple(self.display.rendered(range(self.num_envs)))
        return None if frames[0] is None else frames

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "display"):  # Gymnasium also closes an env whose constructor failed
            self.display.close()

    def _seeds(self, seed: Any) -> Sequence[int | None]:
        if seed is None:
            return ()
        if not isinstance(seed, list | tuple | range | np.ndarray):
            return range(first := check_integer("seed", seed, 0), first + self.num_envs)
        if getattr(seed, "ndim", 1) != 1 or len(seed) != self.num_envs:
            raise InputError(f"seed = {shown(seed)} must have one entry for each of the {self.num_envs} envs")
        return list(seed)

    def _checked_mask(self, mask: object) -> Flags:
        if not isinstance(mask, np.ndarray) or mask.dtype != bool:
            raise TypeError(f"options['reset_mask'] = {shown(mask)} must be a NumPy array of dtype bool")
        if mask.shape != (self.num_envs,) or not mask.any():
            wanted = f"shape ({self.num_envs},) and at least one True"
            raise InputError(f"options['reset_mask'] = {shown(mask)} must have {wanted}")
        return mask
