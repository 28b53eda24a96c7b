"""The engine behind all interfaces: a batch of episodes, with the checks on what goes in."""

import functools
import json
import secrets
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from slipangle.envs.core.actions import checked_actions
from slipangle.envs.core.disturbances import Queue
from slipangle.envs.core.hooks import ObservationHook, apply_hooks
from slipangle.envs.core.observer import Observations, Observer, by_part
from slipangle.envs.core.packing import count_in_use, pack_changes, pack_rules, pack_stores, rank_tracks
from slipangle.envs.core.reports import END, REWARD, TERMINATED, TRUNCATED, Reports
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.settings import HOOKS, EnvSettings
from slipangle.envs.core.signals import env_signals
from slipangle.envs.core.start_options import NO_REQUEST, requests_from
from slipangle.envs.core.step_kernel import Phase, step_envs
from slipangle.envs.core.task import Task
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, check_choice, check_integer, check_rows, shown
from slipangle.physics.fleet import MAX_CARS, Fleet
from slipangle.physics.packing.checks import TuningWarning, load_cars
from slipangle.physics.simd import MAX_THREADS, WIDTH, Blocks, Matrix, entry_point, run_blocks, stream_keys
from slipangle.physics.snapshots import Snapshot, StateKeeper
from slipangle.physics.telemetry import Signals
from slipangle.physics.tracks import load_tracks

Flags = NDArray[np.bool_]
NO_LIMIT = 2**31 - 1
_NOTHING, _NO_REPORT, _NO_ROWS = np.empty((0, 0), np.float32), np.empty((0, 0)), np.arange(0)
_BEGIN, _SETTLE = int(Phase.START | Phase.OBSERVE), int(Phase.SETTLE | Phase.OBSERVE)
_CONCLUDE, _STEP = int(Phase.COUNT | _SETTLE), int(Phase.DRIVE | Phase.COUNT | _SETTLE)


class Step(NamedTuple):
    observations: Observations
    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags
    final_observations: Observations
    """Set only in finished rows, and only when they reset in the same step."""


class Listener(Protocol):
    """Is told of each reset and step, once the kernel has run."""

    def on_reset(self, batch: "Batch", chosen: Flags, seeds: Sequence[int | None]) -> None: ...

    def on_step(self, batch: "Batch", actions: Matrix, step: Step) -> None: ...


class Batch:
    """`num_envs` episodes of one task. Every array that it returns is fresh."""

    def __init__(
        self,
        task: Task,
        arguments: Mapping[str, Any],
        num_envs: int = 1,
        threads: int = 1,
        mode: AutoresetMode = AutoresetMode.DISABLED,
        max_steps: int = NO_LIMIT,
    ) -> None:
        self.task, self.num_envs = task, check_integer("num_envs", num_envs, 1, MAX_CARS)
        self.threads, self.mode = check_integer("threads", threads, 1, MAX_THREADS), mode
        self.settings = settings = task.settings(**arguments)
        for reason in settings.disabled_ends:
            check_choice("disabled_ends", reason, task.reasons)
        self.cars, self.action_names = _checked_cars(settings, self.num_envs), settings.actions
        self.fleet = _fleet(task, settings, self.cars, self.num_envs)
        self.tracks, self._ranks = self.fleet.tracks, rank_tracks(task, settings, self.fleet.tracks)
        self.episodes, self.reports = Blocks(task.episode, self.num_envs), Reports(task, self.fleet.cars)
        self._lay_out(Rig.of(task, settings, self.fleet.wheel_count), max_steps)
        self._restarted = np.zeros(self.num_envs, bool)
        self._kernel: Callable[..., None] | None = None
        self.listeners: list[Listener] = []
        self.hooks = [name for name in HOOKS if getattr(settings, name) is not None]
        self._observation_hook = self._try_observation_hook()
        shown_as = self._observation_hook or self.observer
        self.observation_space, self.observation_names = shown_as.space, shown_as.names
        self.observes_a_row = shown_as.space.shape == (len(shown_as.names),)
        self.action_space = Box(-1.0, 1.0, (len(self.action_names),), np.float32)
        self.first_seed = secrets.randbits(63)
        """Stands in until the user gives one."""
        self._seed(np.arange(self.num_envs), range(self.first_seed, self.first_seed + self.num_envs))

    @property
    def tracks_in_use(self) -> NDArray[np.intp]:
        """Positions in the pool of the tracks that `difficulty` allows, in order."""
        return np.sort(self._ranks[: count_in_use(self.settings, len(self.tracks))])

    def read_options(self, options: Mapping[str, Any]) -> Matrix:
        """What the options of `reset` ask of the kernel."""
        on_line = self.settings.start == "line"
        return requests_from(options, self.num_envs, self.tracks, self.tracks_in_use, on_line)

    def reset(
        self, seeds: Sequence[int | None], chosen: Flags | None, options: Mapping[str, Any]
    ) -> Observations:
        """Start new episodes in the chosen rows, or in all. A row with no seed carries its stream on."""
        requests = self.read_options(options)
        if chosen is None or not self.reports.latest.size:
            chosen = np.ones(self.num_envs, bool)
        seeded = [row for row in np.flatnonzero(chosen).tolist() if seeds and seeds[row] is not None]
        checked = [check_integer("seed", seeds[row], 0) for row in seeded]
        if (state := options.get("state")) is not None:
            by_env = isinstance(state, Snapshot) and len(state) == self.num_envs
            self._states.restore(state[chosen] if by_env else state, chosen, but=("task.stream.",))
        self._seed(np.array(seeded, np.intp), checked)
        self.episodes.write("restart", chosen)
        return self._start(chosen, seeds, requests)

    def step(self, actions: Any, shape: tuple[int, ...] | None = None) -> Step:
        """Step every row. `shape` is that which the caller's interface expects of the actions."""
        names = self.action_names
        checked = checked_actions(actions, shape or (self.num_envs, len(names)), names)
        self.require_reset("step")
        if self.mode is AutoresetMode.DISABLED and np.count_nonzero(self.reports.latest[END]):
            rows = np.flatnonzero(self.reports.latest[END]).tolist()
            raise ResetNeeded(f"the episode has ended in rows {shown(rows)}; reset before the next step")
        if not self.hooks:
            return self._conclude(_STEP, checked)
        self._call(int(Phase.DRIVE), (checked, _NOTHING, _NOTHING, _NO_REPORT))
        try:
            apply_hooks(self.settings, self.episodes, self._signals(_NO_ROWS, len(names)))
        finally:
            step = self._conclude(_CONCLUDE, checked)
        return step

    def settle(self) -> Observations:
        """Conclude the steps of a rollout."""
        return self._conclude(_SETTLE, _NOTHING).observations

    def require_reset(self, action: str) -> None:
        if not self.reports.latest.size:
            raise ResetNeeded(f"call reset before {action}")

    def telemetry(self, *names: str, final: bool = False, rows: Any = None) -> dict[str, NDArray[Any]]:
        """The named signals, or all of them. With `final`, rows that just restarted give their last ones."""
        self.require_reset("telemetry")
        restarted = self._restarted if rows is None else self._restarted[rows]
        return self._signals(np.flatnonzero(restarted) if final else _NO_ROWS, rows=rows).pick(names)

    @property
    def signal_names(self) -> tuple[str, ...]:
        return tuple(self._signals(_NO_ROWS))

    def readings(self, row: int) -> NDArray[np.float32]:
        """The row of one car's sensors."""
        seen, block = np.empty((self.num_envs, len(self.observer.names)), np.float32), row // WIDTH
        self._call(int(Phase.OBSERVE), (_NOTHING, seen, _NOTHING, _NO_REPORT), range(block, block + 1))
        return np.asarray(seen[row])

    def get_state(self, rows: Any) -> Snapshot:
        self.require_reset("get_state")
        return self._states.take(rows)

    def set_state(self, snapshot: Snapshot, rows: Any) -> Observations:
        """Restore some rows, and return the observations of all."""
        self.require_reset("set_state")
        has_ended = isinstance(snapshot, Snapshot) and np.any(snapshot.fields.get("task.end", 0))
        if has_ended and self.mode is AutoresetMode.SAME_STEP:
            raise InputError(
                "snapshot holds an episode that has ended, and a SameStep env has no way to reset it"
            )
        self._states.restore(snapshot, rows)
        return self._start(np.isin(np.arange(self.num_envs), check_rows(rows, self.num_envs)), (), NO_REQUEST)

    def change(self, **changes: object) -> None:
        """Change `rewards` or `difficulty`, from the next step on."""
        checked = self.task.settings(**self.settings.model_dump(include={"rewards"})).replace(changes)
        self.settings = self.settings.model_copy(update={name: getattr(checked, name) for name in changes})
        pack_changes(self._rules, self.settings, len(self.tracks))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"listeners": [], "_kernel": None}

    def _lay_out(self, rig: Rig, max_steps: int) -> None:
        settings, fleet, same_step = self.settings, self.fleet, self.mode is AutoresetMode.SAME_STEP
        self._rules = rules = pack_rules(rig, settings, fleet, self._ranks)
        rules.write("same_step", same_step)
        rules.write("max_steps", max_steps)
        self.observer = Observer(rig, settings, rules)
        queues = Blocks(Queue, self.num_envs, max(settings.delays[1] * len(settings.actions), 1))
        kept = self.num_envs if same_step else 1
        self._finals = fleet.cars.like(kept), self.episodes.like(kept)
        """The blocks in which an episode ended in the last step, as they were before it restarted."""
        self.memory, self._last_memory = (
            pack_stores(cars=cars, episodes=episodes, world=fleet.world, rules=rules, queues=queues)
            for cars, episodes in ((fleet.cars, self.episodes), self._finals)
        )
        stores = {"task": self.episodes} | ({"queue": queues} if settings.delays[1] else {})
        self._states = StateKeeper(fleet, stores, **_setup(self.task, settings, fleet))

    def _try_observation_hook(self) -> ObservationHook | None:
        """Only a call of `observation_fn` tells its space, so episodes start that nobody will see."""
        if self.settings.observation_fn is None:
            return None
        self.episodes.write("restart", True)
        seen = self.observer.complete(self._run(_BEGIN, NO_REQUEST)[0], self.memory, self.threads)
        self.reports.latest = _NO_REPORT
        signals = self._signals(_NO_ROWS, len(self.action_names), observation=lambda: seen)
        return ObservationHook(self.settings.observation_fn, self.num_envs, signals)

    def _start(self, chosen: Flags, seeds: Sequence[int | None], requests: Matrix) -> Observations:
        rows = self._run(_BEGIN, requests)[0]
        self._restarted = self._restarted & ~chosen
        for listener in self.listeners:
            listener.on_reset(self, chosen, seeds)
        return self._hooked(self.observer.complete(rows, self.memory, self.threads), _NO_ROWS)

    def _conclude(self, phases: int, actions: Matrix) -> Step:
        rows, final_rows = self._run(phases, actions)
        report = self.reports.latest
        ends = report[TERMINATED].astype(bool), report[TRUNCATED].astype(bool)
        step = Step(rows, report[REWARD].astype(np.float32), *ends, final_rows)
        if self.mode is AutoresetMode.SAME_STEP:
            self._restarted = step.terminated | step.truncated
        for listener in self.listeners:
            listener.on_step(self, actions, step)
        return self._completed(step) if self.observer.arrays or self._observation_hook else step

    def _completed(self, step: Step) -> Step:
        """The step with whole observations, in place of the kernel's rows."""
        seen, final = self.observer.complete(step.observations, self.memory, self.threads), None
        if len(ended := np.flatnonzero(self._restarted)):
            last = self.observer.complete(step.final_observations, self._last_memory, self.threads)
            final = self._hooked(by_part(functools.partial(_overlaid, ended), seen, last), ended)
        return step._replace(observations=self._hooked(seen, _NO_ROWS), final_observations=final)

    def _hooked(self, seen: Observations, final_rows: NDArray[np.intp]) -> Observations:
        if self._observation_hook is None:
            return seen
        signals = self._signals(final_rows, len(self.action_names), observation=lambda: seen)
        return self._observation_hook(signals)

    def _signals(
        self, final_rows: NDArray[np.intp], action_count: int = 0, rows: Any = None, **others: Any
    ) -> Signals:
        """Of all rows, or of an array of `rows`, in which `final_rows` are then positions."""

        def read(now: Blocks[Any], before: Blocks[Any], path: str) -> NDArray[Any]:
            values = now.read(path, rows)
            if len(final_rows):
                values[final_rows] = before.read(path, final_rows if rows is None else rows[final_rows])
            return values

        car = functools.partial(read, self.fleet.cars, self._finals[0])
        episode = functools.partial(read, self.episodes, self._finals[1])
        return env_signals(self.fleet, self.task, car, episode, action_count, **others)

    def _run(self, phases: int, given: Matrix) -> tuple[Matrix, Matrix]:
        shape = self.num_envs, len(self.observer.names)
        rows, final_rows = np.empty(shape, np.float32), np.empty(shape, np.float32)
        self._call(phases, (given, rows, final_rows, self.reports.renew()))
        return rows, final_rows

    def _call(self, phases: int, matrices: tuple[Any, ...], blocks: range | None = None) -> None:
        arguments = self.memory, self._last_memory, matrices, phases
        self._kernel = self._kernel or entry_point(step_envs, *arguments, 0, 0)
        run_blocks(self._kernel, blocks or len(self.episodes), self.threads, *arguments)

    def _seed(self, rows: NDArray[np.intp], seeds: Sequence[int]) -> None:
        if len(rows):
            low, high = stream_keys(seeds).T
            for name, value in (("key_low", low), ("key_high", high), ("draws", 0)):
                self.episodes.write(f"stream.{name}", value, rows)


def _overlaid(rows: NDArray[np.intp], below: NDArray[Any], above: NDArray[Any]) -> NDArray[Any]:
    result = below.copy()
    result[rows] = above[rows]
    return result


def _checked_cars(settings: EnvSettings, num_envs: int) -> tuple[Car, ...]:
    cars = load_cars(settings.car)
    if len(cars) > num_envs:
        raise InputError(f"car lists {len(cars)} cars, and must list at most num_envs = {num_envs}")
    if "shift" not in settings.actions and any(car.gearbox and not car.gearbox.automatic for car in cars):
        message = "a car with a manual gearbox stays in its first gear; add 'shift' to actions"
        warnings.warn(message, TuningWarning, stacklevel=1)
    return cars


def _fleet(task: Task, settings: EnvSettings, cars: Sequence[Car], count: int) -> Fleet:
    pool = settings.num_tracks, settings.track_seed, settings.track_split
    tracks = task.courses(*pool) if settings.track is None else load_tracks(settings.track)
    ranges = tuple((name, *ends) for name, ends in settings.randomize.items())
    return Fleet(
        cars, tracks, count, (settings.physics_hz, settings.control_hz), ranges, settings.num_variants
    )


def _setup(task: Task, settings: EnvSettings, fleet: Fleet) -> dict[str, str]:
    """What a snapshot must share with the env that takes it, besides cars, tracks and rates."""
    ranges = {name: np.asarray(ends, float).tolist() for name, ends in settings.randomize.items()}
    return {
        "task": task.env_id,
        "list of actions": ", ".join(settings.actions),
        "action_delay": "{} to {} steps".format(*settings.delays),
        "randomize": f"{json.dumps(ranges, sort_keys=True)} in {fleet.variant_count}",
    }
