"""The batch as a Stable-Baselines3 `VecEnv`. Beyond a small info each, only finished rows cost Python."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from slipangle.envs.core.observer import Observations, row_of
from slipangle.envs.interfaces.shared import DrivingInterface, check_options
from slipangle.envs.interfaces.vector import DrivingVectorEnv
from slipangle.envs.registry import find_task
from slipangle.physics import Snapshot
from slipangle.physics.common.errors import InputError, check_integer

# What these names mean for one row, where the vector env uses them for the whole batch.
_SINGLE_NAMES = {"observation_space": "single_observation_space", "action_space": "single_action_space"}
_SETTERS = {"difficulty": "set_difficulty", "rewards": "set_reward_weights"}
_PURE = ("compute_reward", "compute_terminated", "compute_truncated")
"""Methods that any row answers alike."""


class DrivingVecEnv(DrivingInterface, VecEnv):
    """Cars that reset in the step that ends their episode, and report episodes as `Monitor` does.

    It has the vector env's own methods, such as `telemetry`, which SB3's wrappers pass through.
    `env_method` gives their results row by row.
    """

    def __init__(self, env_id: str, num_envs: int, seed: int | None = None, **kwargs: Any) -> None:
        env_id = find_task(env_id, "env_id").env_id
        if "autoreset_mode" in kwargs:
            raise InputError("autoreset_mode cannot be chosen: a VecEnv always resets in the same step")
        if seed is not None:
            seed = check_integer("seed", seed, 0)
        self._envs = cast(
            DrivingVectorEnv, gym.make_vec(gym.spec(env_id), num_envs, autoreset_mode="SameStep", **kwargs)
        )
        self.batch, self.display = self._envs.batch, self._envs.display
        self._row_attributes: dict[str, dict[int, Any]] = {}
        self._made_at = time.monotonic()
        super().__init__(
            self._envs.num_envs, self._envs.single_observation_space, self._envs.single_action_space
        )
        self.metadata["render_fps"] = self._envs.metadata["render_fps"]
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Observations:
        if len(self._options) != self.num_envs:
            raise InputError(f"options has {len(self._options)} entries; expected {self.num_envs}")
        groups = list(_grouped(self._options))
        for rows, options in groups:  # refuse a bad option before any row resets
            self.batch.fleet.seating.check_whole("the rows whose options have the same names", np.array(rows))
            self.batch.read_options(options)
        for rows, options in groups:
            observations = self._reset_rows(rows, self._seeds, options)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        result = self.batch.step(self._actions)
        dones = result.terminated | result.truncated
        infos = self.batch.reports.cost_infos()
        if len(rows := np.flatnonzero(dones)):
            seconds = round(time.monotonic() - self._made_at, 6)
            for row, info in zip(rows.tolist(), self.batch.reports.row_infos(rows), strict=True):
                info["terminal_observation"] = row_of(result.final_observations, row)
                info["TimeLimit.truncated"] = not result.terminated[row]
                info["episode"] = {"r": info["episode_return"], "l": info["episode_steps"], "t": seconds}
                infos[row] = info
            self._note_starts(rows)
        self.display.show()
        return result.observations, result.rewards, dones, infos

    def close(self) -> None:
        self._envs.close()

    def get_images(self) -> Sequence[NDArray[np.uint8] | None]:
        return self._render_rows(self._rows(None))

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        own, shared = self._row_attributes.get(attr_name, {}), _SINGLE_NAMES.get(attr_name, attr_name)
        return [own[row] if row in own else getattr(self._envs, shared) for row in self._rows(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Keep a value for some rows, for `get_attr`. The env's own attributes are fixed when it is made."""
        if attr_name in _SETTERS:
            raise InputError(f"{attr_name} cannot be set as an attribute; call {_SETTERS[attr_name]}")
        if hasattr(self._envs, attr_name) or attr_name in self.settings.names():
            raise InputError(f"{attr_name} cannot be set: it is fixed when the env is made")
        self._row_attributes.setdefault(attr_name, {}).update(dict.fromkeys(self._rows(indices), value))

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of the env. One that changes a setting acts on every row at once."""
        rows = self._rows(indices)
        by_row: dict[str, Any] = {
            "render": self._render_rows,
            "reset": self._reset_as_single_envs,
            "telemetry": self._telemetry_rows,
            "get_state": self._get_state_rows,
            "set_state": self._set_state_rows,
        }
        if method_name in by_row:
            return list(by_row[method_name](rows, *args, **kwargs)) if rows else []
        method = getattr(self._envs, method_name)
        if len(set(rows)) != self.num_envs and method_name not in _PURE:
            raise InputError(f"{method_name} acts on all {self.num_envs} rows at once; leave out indices")
        return [method(*args, **kwargs)] * len(rows)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._rows(indices)]

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        count = self._envs.num_envs
        if indices is None:
            return list(range(count))
        chosen = [indices] if isinstance(indices, int | np.integer) else indices
        return [check_integer("indices", index, -count, count - 1) % count for index in chosen]

    def _reset_rows(self, rows: list[int], seeds: list[int | None], options: dict[str, Any]) -> Observations:
        mask = np.zeros(self.num_envs, bool)
        mask[rows] = True
        observations, _ = self._envs.reset(seed=seeds, options=options | {"reset_mask": mask})
        self._note_starts(np.array(rows))
        return observations

    def _note_starts(self, rows: NDArray[np.intp]) -> None:
        for row, info in zip(rows.tolist(), self.batch.reports.start_infos(rows), strict=True):
            self.reset_infos[row] = info

    def _reset_as_single_envs(
        self, rows: list[int], seed: int | None = None, options: dict[str, Any] | None = None
    ) -> list[Any]:
        observations = self._reset_rows(rows, [seed] * self.num_envs, dict(check_options(options)))
        return [(row_of(observations, row), self.reset_infos[row]) for row in rows]

    def _render_rows(self, rows: list[int]) -> list[Any]:
        return self.display.rendered(rows)

    def _race_of(self, row: int, size: int = 0) -> NDArray[np.intp]:
        """Its rows, or its cars if `size` is the grid."""
        seats = len(self.settings.lineup.seats)
        return row // seats * (size or seats) + np.arange(size or seats)

    def _telemetry_rows(
        self, rows: list[int], *names: str, final: bool = False, all_cars: bool = False
    ) -> list[Any]:
        signals = self.telemetry(*names, final=final, all_cars=all_cars)
        places = [self._race_of(row, self.settings.lineup.grid) for row in rows] if all_cars else rows
        return [{name: values[place] for name, values in signals.items()} for place in places]

    def _get_state_rows(self, rows: list[int]) -> list[Snapshot]:
        races = np.array([*map(self._race_of, rows)])
        snapshot = self.get_state(races.ravel())
        return [snapshot[places] for places in np.arange(races.size).reshape(races.shape)]

    def _set_state_rows(self, rows: list[int], snapshot: Snapshot) -> list[Any]:
        races = dict.fromkeys(tuple(self._race_of(row)) for row in rows)
        observations = self.set_state(snapshot, np.concatenate([*races]))
        return [row_of(observations, row) for row in rows]


def _grouped(options_by_row: Sequence[Any]) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """The rows that give the same options, and those options as the vector env takes them."""
    groups: dict[tuple[frozenset[str], int], dict[int, Mapping[str, Any]]] = {}
    for row, options in enumerate(map(check_options, options_by_row)):
        names = frozenset(name for name, value in options.items() if value is not None)
        groups.setdefault((names, id(options.get("state"))), {})[row] = options
    for (names, _), group in groups.items():
        first = next(iter(group.values()))
        merged = {name: first[name] for name in names}
        for name in names:
            if any(options[name] is not first[name] for options in group.values()):
                merged[name] = [group.get(row, first)[name] for row in range(len(options_by_row))]
        yield list(group), merged
