"""The engine behind all three interfaces: a batch of episodes, with the checks on what goes in."""

import functools
import math
import secrets
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Space
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from slipangle.envs.actions import CHANNELS, UNUSED
from slipangle.envs.display import Display
from slipangle.envs.episode import MAX_TERMS, Rank
from slipangle.envs.kernel import step_envs
from slipangle.envs.reports import REWARD, TERMINATED, TRUNCATED, ReportFormat
from slipangle.envs.sensors import BOUND, SENSORS, Rig
from slipangle.envs.tasks import TASKS
from slipangle.physics.cars.advice import TuningWarning
from slipangle.physics.cars.loading import load_cars
from slipangle.physics.errors import InputError, check_choice, check_indices, check_integer, check_rows, shown
from slipangle.physics.fleet import MAX_CARS, Fleet
from slipangle.physics.simd import MAX_THREADS, Blocks, Matrix, pack_table, run_blocks, stream_keys
from slipangle.physics.snapshots import Snapshot, StateKeeper
from slipangle.physics.telemetry import Signals
from slipangle.physics.tracks import load_tracks

Flags = NDArray[np.bool_]
NO_LIMIT = 2**31 - 1
FOREIGN_OPTIONS = ("minari_autoseed",)
"""Reset options that other libraries pass down to the env, and that mean nothing to it."""


class Step(NamedTuple):
    observations: Matrix
    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags
    final_observations: Matrix
    """Set only in finished rows, and only when they reset in the same step."""


class Listener(Protocol):
    """Is told of each reset and step, once the kernel has run."""

    def on_reset(self, batch: "Batch", chosen: Flags, seeds: Sequence[int | None]) -> None: ...

    def on_step(self, batch: "Batch", actions: Matrix, step: Step) -> None: ...


class Batch:
    """`num_envs` episodes of one task. Every array that it returns is fresh."""

    def __init__(
        self,
        task: str,
        arguments: Mapping[str, Any],
        num_envs: int = 1,
        threads: int = 1,
        mode: AutoresetMode = AutoresetMode.DISABLED,
        max_steps: int = NO_LIMIT,
    ) -> None:
        self.task_name, self.task = task, TASKS[check_choice("task", task, TASKS)]
        self.num_envs = check_integer("num_envs", num_envs, 1, MAX_CARS)
        self.threads, self.mode = check_integer("threads", threads, 1, MAX_THREADS), mode
        settings = self.settings = self.task.settings(**arguments)
        self.cars = load_cars(settings.car)
        if len(self.cars) > self.num_envs:
            raise InputError(
                f"car lists {len(self.cars)} cars, and must list at most num_envs = {self.num_envs}"
            )
        if "shift" not in settings.actions and any(
            car.gearbox and not car.gearbox.automatic for car in self.cars
        ):
            message = "a car with a manual gearbox stays in its first gear; add 'shift' to actions"
            warnings.warn(message, TuningWarning, stacklevel=1)
        self.display = Display(settings)
        pool = settings.num_tracks, settings.track_seed, settings.track_split
        self.tracks = self.task.courses(*pool) if settings.track is None else load_tracks(settings.track)
        self.fleet = Fleet(self.cars, self.tracks, self.num_envs, settings.physics_hz, settings.control_hz)
        self.episodes, self._rules = Blocks(self.task.episode, self.num_envs), Blocks(self.task.rules)
        kept = self.num_envs if mode is AutoresetMode.SAME_STEP else 1
        self._finals = self.fleet.cars.like(kept), self.episodes.like(kept)
        """The blocks in which an episode ended in the last step, as they were before it restarted."""
        self._restarted = np.zeros(self.num_envs, bool)
        self.listeners: list[Listener] = []
        self.action_names = settings.actions
        setup = {"task": self.task.env_id, "list of actions": ", ".join(self.action_names)}
        self._states = StateKeeper(self.fleet, self.episodes, **setup)
        self.observation_names = self._lay_out_observation()
        self._write_rules(max_steps)
        self._format, self._report = ReportFormat(self.task), np.empty((0, 0), np.float32)
        self._seed(np.arange(self.num_envs), range(first := secrets.randbits(63), first + self.num_envs))

    def spaces(self) -> tuple[Space[Any], Space[Any]]:
        """One env's observation and action spaces."""
        observations, actions = (len(self.observation_names),), (len(self.action_names),)
        return Box(-BOUND, BOUND, observations, np.float32), Box(-1.0, 1.0, actions, np.float32)

    def reset(self, seeds: Sequence[int | None], chosen: Flags | None, options: Mapping[str, Any]) -> Matrix:
        """Start new episodes in the chosen rows, or in all. A row with no seed carries its stream on."""
        for name in options:
            if name not in FOREIGN_OPTIONS:
                check_choice("options", name, ("track",))
        wanted = options.get("track")
        tracks = -1 if wanted is None else check_indices("track", wanted, (self.num_envs,), len(self.tracks))
        if chosen is None or not self._report.size:
            chosen = np.ones(self.num_envs, bool)
        seeded = [row for row in np.flatnonzero(chosen).tolist() if seeds and seeds[row] is not None]
        self._seed(np.array(seeded, np.intp), [check_integer("seed", seeds[row], 0) for row in seeded])
        self.episodes.write("restart", chosen)
        self.episodes.write("wanted_track", np.where(chosen, tracks + 1, 0))
        return self._start(chosen, seeds)

    def step(self, actions: Any, shape: tuple[int, ...] | None = None) -> Step:
        """Step every row. `shape` is that which the caller's interface expects of the actions."""
        checked = self._checked(actions, shape or (self.num_envs, len(self.action_names)))
        self._require_reset("step")
        if self.mode is AutoresetMode.DISABLED and self._report[:, TERMINATED : TRUNCATED + 1].any():
            rows = np.flatnonzero(self._report[:, TERMINATED] + self._report[:, TRUNCATED]).tolist()
            raise ResetNeeded(f"the episode has ended in rows {shown(rows)}; reset before the next step")
        observations, final = self._run(checked)
        report = self._report
        step = Step(
            observations, report[:, REWARD].copy(), report[:, TERMINATED] > 0, report[:, TRUNCATED] > 0, final
        )
        if self.mode is AutoresetMode.SAME_STEP:
            self._restarted = step.terminated | step.truncated
        for listener in self.listeners:
            listener.on_step(self, checked, step)
        return step

    def report(self, restarted: Flags | None = None) -> dict[str, Any]:
        """Every row's info at the end of the last step, but that of a new episode in `restarted` rows."""
        report = self._report
        if restarted is not None:
            report = report.copy()
            report[restarted] = self._fresh_report(np.flatnonzero(restarted))
        return self._format.arrays(report)

    def row_infos(self, rows: Any) -> list[dict[str, Any]]:
        """The info of some rows at the end of the last step, before any autoreset."""
        return self._format.dicts(self._report[rows])

    def start_infos(self, rows: Any) -> list[dict[str, Any]]:
        """The info of rows that have just been reset."""
        return self._format.dicts(self._fresh_report(np.asarray(rows, np.intp)))

    def telemetry(self, *names: str, final: bool = False) -> dict[str, NDArray[Any]]:
        """The named signals, or all of them. With `final`, rows that just restarted give their last ones."""
        self._require_reset("telemetry")
        return self._signals(np.flatnonzero(self._restarted) if final else np.arange(0)).pick(names)

    @property
    def signal_names(self) -> tuple[str, ...]:
        return tuple(self._signals(np.arange(0)))

    def _signals(self, final_rows: NDArray[np.intp]) -> Signals:
        def read(now: Blocks[Any], before: Blocks[Any], path: str, kind: type | None = None) -> NDArray[Any]:
            values = now.read(path)
            if len(final_rows):
                values[final_rows] = before.read(path, final_rows)
            return values if kind is None else values.astype(kind)

        kinds = {"progress": float} | self.task.statistics | self.task.signals
        own = {
            name: functools.partial(read, self.episodes, self._finals[1], name, kind)
            for name, kind in kinds.items()
        }
        return Signals(self.fleet, functools.partial(read, self.fleet.cars, self._finals[0]), own)

    def get_state(self, rows: Any) -> Snapshot:
        self._require_reset("get_state")
        return self._states.take(rows)

    def set_state(self, snapshot: Snapshot, rows: Any) -> Matrix:
        """Restore some rows, and return the observations of all."""
        self._require_reset("set_state")
        if self.mode is AutoresetMode.SAME_STEP and np.any(
            getattr(snapshot, "fields", {}).get("task.end", 0)
        ):
            raise InputError(
                "snapshot holds an episode that has ended, and a SameStep env has no way to reset it"
            )
        self._states.restore(snapshot, rows)
        return self._start(np.isin(np.arange(self.num_envs), check_rows(rows, self.num_envs)), ())

    def set_reward_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of some reward terms, from the next step on."""
        self.settings = self.settings.replace({"rewards": weights})
        self._write_weights()

    def set_difficulty(self, difficulty: float) -> None:
        """Change the share of the pool from which new episodes draw."""
        self.settings = self.settings.replace({"difficulty": difficulty})
        self._rules.write("track_count", len(self.tracks_in_use))

    @property
    def tracks_in_use(self) -> NDArray[np.intp]:
        """Positions in the pool of the tracks that `difficulty` allows, in order."""
        return np.sort(self._ranks[: math.ceil(round(self.settings.difficulty * len(self.tracks), 6)) or 1])

    @functools.cached_property
    def _ranks(self) -> NDArray[np.intp]:
        """Easiest first. The user's own tracks are taken to be in that order."""
        if self.settings.track is not None:
            return np.arange(len(self.tracks))
        return np.argsort([self.task.hardness(track) for track in self.tracks], kind="stable")

    def frame(self, row: int) -> NDArray[np.uint8]:
        return self.frames([row])[0]

    def frames(self, rows: Sequence[int]) -> list[NDArray[np.uint8]]:
        self._require_reset("render")
        signals = self.telemetry()
        return [self.display.draw(self.fleet, signals, row) for row in rows]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"listeners": []}

    def _start(self, chosen: Flags, seeds: Sequence[int | None]) -> Matrix:
        observations = self._run(np.empty((0, 0), np.float32))[0]
        self._restarted = self._restarted & ~chosen
        for listener in self.listeners:
            listener.on_reset(self, chosen, seeds)
        return observations

    def _require_reset(self, action: str) -> None:
        if not self._report.size:
            raise ResetNeeded(f"call reset before {action}")

    def _checked(self, actions: Any, shape: tuple[int, ...]) -> Matrix:
        channels = ", ".join(self.action_names)
        try:
            given = np.asarray(actions)
        except (TypeError, ValueError):
            given = np.array(None)
        if given.dtype.kind not in "fiub":
            raise InputError(f"action = {shown(actions)} must be numbers of shape {shape}: {channels}")
        if given.shape != shape:
            raise InputError(f"action has shape {given.shape}; expected {shape}: {channels}")
        # The copy also gives the kernel the one array type that it is compiled for.
        small = given if given.dtype == np.float32 else np.clip(given.astype(float), -1.0, 1.0)
        checked = np.array(small, np.float32, order="C").reshape(self.num_envs, -1)
        if np.isnan(checked).any():
            row, column = np.argwhere(np.isnan(checked))[0]
            place = (
                f"{self.action_names[column]} of row {row}" if len(shape) > 1 else self.action_names[column]
            )
            raise InputError(f"action: {place} = nan must be a number from -1 to 1")
        return checked

    def _run(self, actions: Matrix) -> tuple[Matrix, Matrix]:
        shape, fleet = (self.num_envs, len(self.observation_names)), self.fleet
        observations, final = np.empty(shape, np.float32), np.empty(shape, np.float32)
        self._report = np.empty((self.num_envs, self._format.width), np.float32)
        state = fleet.cars, fleet.world, self.episodes, self._rules, *self._finals
        run_blocks(
            step_envs, len(fleet.cars), self.threads, *state, (actions, observations, final, self._report)
        )
        return observations, final

    def _fresh_report(self, rows: NDArray[np.intp]) -> Matrix:
        return self._format.fresh(self.fleet.cars.read("course.index", rows))

    def _seed(self, rows: NDArray[np.intp], seeds: Sequence[int]) -> None:
        if len(rows):
            low, high = stream_keys(seeds).T
            for name, value in (("key_low", low), ("key_high", high), ("draws", 0)):
                self.episodes.write(f"stream.{name}", value, rows)

    def _lay_out_observation(self) -> tuple[str, ...]:
        names: list[str] = []
        rig = Rig(self.fleet.wheel_count, self.action_names, self.task.observed)
        if "task" in self.settings.sensors and not rig.task_entries:
            raise InputError(f"sensors must leave out 'task': {self.task.env_id} has no entries for it")
        for group in SENSORS:
            self._rules.write(f"layout.{group}", -1)
        for group in self.settings.sensors:
            self._rules.write(f"layout.{group}", len(names))
            names += [f"{group}.{name}" for name in SENSORS[group](rig)]
        return tuple(names)

    def _write_rules(self, max_steps: int) -> None:
        settings, actions = self.settings, self.action_names
        values = {
            f"wiring.{name}": actions.index(name) if name in actions else UNUSED for name in CHANNELS
        } | {
            "layout.action_count": len(actions),
            "layout.count": len(self.observation_names),
            "same_step": self.mode is AutoresetMode.SAME_STEP,
            "start_anywhere": settings.start != "line",
            "start_rolling": settings.start == "rolling",
            "track_count": len(self.tracks_in_use),
            "max_steps": max_steps,
            "period": self.fleet.period,
            "crash_speed": settings.crash_speed,
            "stall_time": settings.stall_time,
        }
        for path, value in (values | self.task.rule_values(settings)).items():
            self._rules.write(path, value)
        self._rules.link("ranks", pack_table(Rank, track=self._ranks))
        self._write_weights()

    def _write_weights(self) -> None:
        weights = list(self.settings.model_dump(include={"rewards"})["rewards"].values())
        self._rules.write("weights", np.pad(weights, (0, MAX_TERMS - len(weights))))
