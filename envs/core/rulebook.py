"""Writes an env's settings into the block from which the kernel reads them."""

import functools
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.actions import CHANNELS, UNUSED
from slipangle.envs.core.disturbances import Noise
from slipangle.envs.core.episode import MAX_TERMS, Rank, Task
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.sensors.groups import SENSORS, Rig
from slipangle.envs.sensors.range_finders import Ray
from slipangle.physics.common.errors import InputError
from slipangle.physics.fleet import Fleet
from slipangle.physics.simd import Blocks, pack_table


class Rulebook:
    def __init__(
        self, task: Task, settings: EnvSettings, fleet: Fleet, same_step: bool, max_steps: int
    ) -> None:
        self.settings, self.rules, self._task, self._fleet = settings, Blocks(task.rules), task, fleet
        self.observation_names = self._lay_out_observation()
        self._write(self._values() | {"same_step": same_step, "max_steps": max_steps})
        self._write(task.rule_values(settings))
        self.rules.link("ranks", pack_table(Rank, track=self._ranks))
        self._write_scanner()
        self._write_noise()
        self.change({})

    def change(self, changes: dict[str, object]) -> None:
        """Change the reward weights or the difficulty."""
        checked = type(self.settings)(**self.settings.model_dump(include={"rewards"})).replace(changes)
        self.settings = self.settings.model_copy(update={name: getattr(checked, name) for name in changes})
        weights = list(self.settings.model_dump(include={"rewards"})["rewards"].values())
        self._write({"weights": np.pad(weights, (0, MAX_TERMS - len(weights))), "track_count": self._in_use})

    @property
    def tracks_in_use(self) -> NDArray[np.intp]:
        """Positions in the pool of the tracks that `difficulty` allows, in order."""
        return np.sort(self._ranks[: self._in_use])

    @property
    def _in_use(self) -> int:
        return math.ceil(round(self.settings.difficulty * len(self._fleet.tracks), 6)) or 1

    @functools.cached_property
    def _ranks(self) -> NDArray[np.intp]:
        """Easiest first. The user's own tracks are taken to be in that order."""
        if self.settings.track is not None:
            return np.arange(len(self._fleet.tracks))
        return np.argsort([self._task.hardness(track) for track in self._fleet.tracks], kind="stable")

    def _write(self, values: Mapping[str, object]) -> None:
        for path, value in values.items():
            self.rules.write(path, np.asarray(value))

    def _lay_out_observation(self) -> tuple[str, ...]:
        settings, names = self.settings, list[str]()
        rig = Rig(self._fleet.wheel_count, settings.actions, self._task.observed, settings.scanner.count)
        if "task" in settings.sensors and not rig.task_entries:
            raise InputError(f"sensors must leave out 'task': {self._task.env_id} has no entries for it")
        self._write({f"layout.{group}": -1 for group in SENSORS})
        for group in settings.sensors:
            self.rules.write(f"layout.{group}", len(names))
            names += [f"{group}.{name}" for name in SENSORS[group](rig)]
        return tuple(names)

    def _values(self) -> dict[str, object]:
        settings, actions = self.settings, self.settings.actions
        return {f"wiring.{name}": actions.index(name) if name in actions else UNUSED for name in CHANNELS} | {
            "layout.action_count": len(actions),
            "layout.count": len(self.observation_names),
            "start_anywhere": settings.start != "line",
            "start_rolling": settings.start == "rolling",
            "period": self._fleet.period,
            "crash_speed": settings.crash_speed,
            "stall_time": settings.stall_time,
            "variant_count": self._fleet.variant_count,
            "least_delay": settings.delays[0],
            "most_delay": settings.delays[1],
        }

    def _write_scanner(self) -> None:
        scanner = self.settings.scanner
        values = {"count": scanner.count, "reach": scanner.reach, "to_walls": scanner.target == "wall"}
        self._write({f"layout.scanner.{name}": value for name, value in values.items()})
        rays = pack_table(Ray, cos=np.cos(scanner.angles), sin=np.sin(scanner.angles))
        self.rules.link("layout.scanner.rays", rays)

    def _write_noise(self) -> None:
        noise, groups = self.settings.observation_noise, self.settings.sensors
        by_group = noise if isinstance(noise, dict) else dict.fromkeys(set(groups) - {"last_action"}, noise)
        deviations = [by_group.get(name.partition(".")[0], 0.0) for name in self.observation_names]
        self.rules.write("layout.noisy", any(deviations))
        self.rules.link("layout.noise", pack_table(Noise, deviation=deviations))
