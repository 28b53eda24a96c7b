"""The engine behind all three interfaces: a batch of episodes, with the checks on what goes in."""

import functools
import json
import secrets
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Space
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from slipangle.envs.core.actions import checked_actions
from slipangle.envs.core.disturbances import Queue
from slipangle.envs.core.hooks import apply_hooks
from slipangle.envs.core.kernel import Phase, step_envs
from slipangle.envs.core.reports import END, REWARD, TERMINATED, TRUNCATED, ReportFormat
from slipangle.envs.core.rulebook import Rulebook
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.signals import Readers, env_signals, outcome_readers
from slipangle.envs.core.start_options import NO_REQUEST, requests_from
from slipangle.envs.interfaces.display import Display
from slipangle.envs.registry import find_task
from slipangle.envs.sensors import geometry as sensor_geometry
from slipangle.envs.sensors.groups import BOUND
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, check_integer, check_rows, shown
from slipangle.physics.fleet import MAX_CARS, Fleet
from slipangle.physics.packing.checks import TuningWarning, load_cars
from slipangle.physics.simd import (
    MAX_THREADS,
    WIDTH,
    Blocks,
    Matrix,
    Readout,
    entry_point,
    run_blocks,
    stream_keys,
)
from slipangle.physics.snapshots import Snapshot, StateKeeper
from slipangle.physics.telemetry import Signals
from slipangle.physics.tracks import load_tracks

Flags = NDArray[np.bool_]
NO_LIMIT = 2**31 - 1
_NOTHING, _NO_REPORT, _NO_ROWS = np.empty((0, 0), np.float32), np.empty((0, 0)), np.arange(0)
_BEGIN, _SETTLE = int(Phase.START | Phase.OBSERVE), int(Phase.SETTLE | Phase.OBSERVE)
_CONCLUDE, _STEP = int(Phase.COUNT | _SETTLE), int(Phase.DRIVE | Phase.COUNT | _SETTLE)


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
        self.task_name, self.task = task, find_task(task)
        self.num_envs = check_integer("num_envs", num_envs, 1, MAX_CARS)
        self.threads, self.mode = check_integer("threads", threads, 1, MAX_THREADS), mode
        settings = self.task.settings(**arguments)
        self.cars = _checked_cars(settings, self.num_envs)
        self.display = Display(settings)
        pool = settings.num_tracks, settings.track_seed, settings.track_split
        self.tracks = self.task.courses(*pool) if settings.track is None else load_tracks(settings.track)
        rates, self.randomized = (settings.physics_hz, settings.control_hz), tuple(settings.randomize)
        ranges = tuple((name, *ends) for name, ends in settings.randomize.items())
        self.fleet = Fleet(self.cars, self.tracks, self.num_envs, rates, ranges, settings.num_variants)
        self.rulebook = Rulebook(self.task, settings, self.fleet, mode is AutoresetMode.SAME_STEP, max_steps)
        self.action_names, self.observation_names = settings.actions, self.rulebook.observation_names
        self.episodes = Blocks(self.task.episode, self.num_envs)
        self._queues = Blocks(Queue, self.num_envs, max(settings.delays[1] * len(settings.actions), 1))
        kept = self.num_envs if mode is AutoresetMode.SAME_STEP else 1
        self._finals = self.fleet.cars.like(kept), self.episodes.like(kept)
        """The blocks in which an episode ended in the last step, as they were before it restarted."""
        self._restarted = np.zeros(self.num_envs, bool)
        self.has_hooks = settings.reward_fn is not None or settings.end_fn is not None
        self._kernel: Callable[..., None] | None = None
        self.listeners: list[Listener] = []
        self._states = self._state_keeper()
        self._format, self._report = ReportFormat(self.task), _NO_REPORT
        self._seed(np.arange(self.num_envs), range(first := secrets.randbits(63), first + self.num_envs))

    @property
    def settings(self) -> EnvSettings:
        return self.rulebook.settings

    def spaces(self) -> tuple[Space[Any], Space[Any]]:
        """One env's observation and action spaces."""
        observations, actions = (len(self.observation_names),), (len(self.action_names),)
        return Box(-BOUND, BOUND, observations, np.float32), Box(-1.0, 1.0, actions, np.float32)

    def reset(self, seeds: Sequence[int | None], chosen: Flags | None, options: Mapping[str, Any]) -> Matrix:
        """Start new episodes in the chosen rows, or in all. A row with no seed carries its stream on."""
        wishes = requests_from(options, self.num_envs, self.tracks, self.tracks_in_use)
        if chosen is None or not self._report.size:
            chosen = np.ones(self.num_envs, bool)
        seeded = [row for row in np.flatnonzero(chosen).tolist() if seeds and seeds[row] is not None]
        checked = [check_integer("seed", seeds[row], 0) for row in seeded]
        if (state := options.get("state")) is not None:
            by_env = isinstance(state, Snapshot) and len(state) == self.num_envs
            self._states.restore(state[chosen] if by_env else state, chosen, but=("task.stream.",))
        self._seed(np.array(seeded, np.intp), checked)
        self.episodes.write("restart", chosen)
        return self._start(chosen, seeds, wishes)

    def step(self, actions: Any, shape: tuple[int, ...] | None = None) -> Step:
        """Step every row. `shape` is that which the caller's interface expects of the actions."""
        checked = checked_actions(
            actions, shape or (self.num_envs, len(self.action_names)), self.action_names
        )
        self.require_reset("step")
        if self.mode is AutoresetMode.DISABLED and np.count_nonzero(self._report[END]):
            rows = np.flatnonzero(self._report[END]).tolist()
            raise ResetNeeded(f"the episode has ended in rows {shown(rows)}; reset before the next step")
        if not self.has_hooks:
            return self._conclude(_STEP, checked)
        self._call(int(Phase.DRIVE), (checked, NO_REQUEST, _NOTHING, _NOTHING, _NO_REPORT))
        try:
            outcome = outcome_readers(self.episodes.read, len(self.action_names))
            apply_hooks(self.settings, self.episodes, self._signals(_NO_ROWS, outcome))
        finally:
            step = self._conclude(_CONCLUDE, checked)
        return step

    def settle(self) -> Matrix:
        """Conclude the steps of a rollout, and return the observations."""
        return self._conclude(_SETTLE, _NOTHING).observations

    def kernel_state(self) -> tuple[Any, Any, Any, Any, Any]:
        """The first arguments of every kernel that steps envs."""
        return self.fleet.cars, self.fleet.world, self.episodes, self.rulebook.rules, self._queues

    def require_reset(self, action: str) -> None:
        if not self._report.size:
            raise ResetNeeded(f"call reset before {action}")

    def report(self, restarted: Flags | None = None) -> dict[str, Any]:
        """Every row's info at the end of the last step, but that of a new episode in `restarted` rows.

        Two calls after one step share arrays.
        """
        report = self._report
        if restarted is not None:
            report = report.copy()
            report[:, restarted] = self._format.fresh(self._tracks_of(np.flatnonzero(restarted)))
        return self._format.arrays(report)

    def row_infos(self, rows: Any) -> list[dict[str, Any]]:
        """The info of some rows at the end of the last step, before any autoreset."""
        return self._format.dicts(self._report[:, rows])

    def start_infos(self, rows: Any) -> list[dict[str, Any]]:
        """The info of rows that have just been reset."""
        return self._format.fresh_dicts(self._tracks_of(np.asarray(rows, np.intp)))

    def telemetry(self, *names: str, final: bool = False, rows: Any = None) -> dict[str, NDArray[Any]]:
        """The named signals, or all of them. With `final`, rows that just restarted give their last ones."""
        self.require_reset("telemetry")
        restarted = self._restarted if rows is None else self._restarted[rows]
        return self._signals(np.flatnonzero(restarted) if final else _NO_ROWS, rows=rows).pick(names)

    @property
    def signal_names(self) -> tuple[str, ...]:
        return tuple(self._signals(_NO_ROWS))

    def get_state(self, rows: Any) -> Snapshot:
        self.require_reset("get_state")
        return self._states.take(rows)

    def set_state(self, snapshot: Snapshot, rows: Any) -> Matrix:
        """Restore some rows, and return the observations of all."""
        self.require_reset("set_state")
        if self.mode is AutoresetMode.SAME_STEP and np.any(
            getattr(snapshot, "fields", {}).get("task.end", 0)
        ):
            raise InputError(
                "snapshot holds an episode that has ended, and a SameStep env has no way to reset it"
            )
        self._states.restore(snapshot, rows)
        return self._start(np.isin(np.arange(self.num_envs), check_rows(rows, self.num_envs)), (), NO_REQUEST)

    def set_reward_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of some reward terms, from the next step on."""
        self.rulebook.change({"rewards": weights})

    def set_difficulty(self, difficulty: float) -> None:
        """Change the share of the pool from which new episodes draw."""
        self.rulebook.change({"difficulty": difficulty})

    @property
    def tracks_in_use(self) -> NDArray[np.intp]:
        return self.rulebook.tracks_in_use

    def sensor_geometry(self, row: int) -> dict[str, NDArray[np.float64]]:
        """The points in the world at which one car's sensors look."""
        car = {name: values[row] for name, values in self.telemetry(*sensor_geometry.SIGNALS).items()}
        seen = np.empty((self.num_envs, len(self.observation_names)), np.float32)
        matrices, block = (_NOTHING, NO_REQUEST, seen, _NOTHING, _NO_REPORT), row // WIDTH
        step_envs(*self.kernel_state(), *self._finals, matrices, int(Phase.OBSERVE), block, block + 1)
        ranges = seen[row, [name.startswith("range_finders.") for name in self.observation_names]]
        wheelbase = float(self.fleet.cars.read("spec.wheelbase", np.array([row]))[0])
        return sensor_geometry.sensor_geometry(
            self.settings, self.tracks[car["track_index"]], wheelbase, car, ranges
        )

    def frame(self, row: int) -> NDArray[np.uint8]:
        return self.frames([row])[0]

    def frames(self, rows: Sequence[int]) -> list[NDArray[np.uint8]]:
        self.require_reset("render")
        return self.display.frames(self, rows)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"listeners": [], "_kernel": None}

    def _start(self, chosen: Flags, seeds: Sequence[int | None], wishes: Matrix) -> Matrix:
        observations = self._run(_BEGIN, _NOTHING, wishes)[0]
        self._restarted = self._restarted & ~chosen
        for listener in self.listeners:
            listener.on_reset(self, chosen, seeds)
        return observations

    def _conclude(self, phases: int, actions: Matrix) -> Step:
        observations, final = self._run(phases, actions, NO_REQUEST)
        report = self._report
        ends = report[TERMINATED].astype(bool), report[TRUNCATED].astype(bool)
        step = Step(observations, report[REWARD].astype(np.float32), *ends, final)
        if self.mode is AutoresetMode.SAME_STEP:
            self._restarted = step.terminated | step.truncated
        for listener in self.listeners:
            listener.on_step(self, actions, step)
        return step

    def _signals(
        self, final_rows: NDArray[np.intp], others: Readers | None = None, rows: Any = None
    ) -> Signals:
        """Of all rows, or of an array of `rows`, in which `final_rows` are then positions."""

        def read(now: Blocks[Any], before: Blocks[Any], path: str) -> NDArray[Any]:
            values = now.read(path, rows)
            if len(final_rows):
                values[final_rows] = before.read(path, final_rows if rows is None else rows[final_rows])
            return values

        car = functools.partial(read, self.fleet.cars, self._finals[0])
        episode = functools.partial(read, self.episodes, self._finals[1])
        return env_signals(self.fleet, self.task, car, episode, others or {})

    def _state_keeper(self) -> StateKeeper:
        settings = self.settings
        ranges = {name: np.asarray(ends, float).tolist() for name, ends in settings.randomize.items()}
        setup = {
            "task": self.task.env_id,
            "list of actions": ", ".join(self.action_names),
            "action_delay": "{} to {} steps".format(*settings.delays),
            "randomize": f"{json.dumps(ranges, sort_keys=True)} in {self.fleet.variant_count}",
        }
        queues = {"queue": self._queues} if settings.delays[1] else {}
        return StateKeeper(self.fleet, {"task": self.episodes} | queues, **setup)

    def _run(self, phases: int, actions: Matrix, wishes: Matrix) -> tuple[Matrix, Matrix]:
        shape = self.num_envs, len(self.observation_names)
        observations, final = np.empty(shape, np.float32), np.empty(shape, np.float32)
        self._report = np.empty((self._format.height, self.num_envs))
        self._call(phases, (actions, wishes, observations, final, self._report))
        return observations, final

    def _call(self, phases: int, matrices: tuple[Matrix | Readout, ...]) -> None:
        arguments = *self.kernel_state(), *self._finals, matrices, phases
        self._kernel = self._kernel or entry_point(step_envs, *arguments, 0, 0)
        run_blocks(self._kernel, len(self.episodes), self.threads, *arguments)

    def _tracks_of(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        return self.fleet.cars.read("ground.course.index", rows)

    def _seed(self, rows: NDArray[np.intp], seeds: Sequence[int]) -> None:
        if len(rows):
            low, high = stream_keys(seeds).T
            for name, value in (("key_low", low), ("key_high", high), ("draws", 0)):
                self.episodes.write(f"stream.{name}", value, rows)


def _checked_cars(settings: EnvSettings, num_envs: int) -> tuple[Car, ...]:
    cars = load_cars(settings.car)
    if len(cars) > num_envs:
        raise InputError(f"car lists {len(cars)} cars, and must list at most num_envs = {num_envs}")
    if "shift" not in settings.actions and any(car.gearbox and not car.gearbox.automatic for car in cars):
        message = "a car with a manual gearbox stays in its first gear; add 'shift' to actions"
        warnings.warn(message, TuningWarning, stacklevel=1)
    return cars
