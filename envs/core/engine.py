"""The memory of a batch, and the calls of the kernel on it. It checks nothing, and calls no user's code."""

import functools
import json
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.disturbances import Queue
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.goals import Goals, with_goals
from slipangle.envs.core.kernel import Phase, step_envs
from slipangle.envs.core.observer import Observer
from slipangle.envs.core.packing import pack_changes, pack_rules, pack_stores, rank_tracks
from slipangle.envs.core.reports import Reports
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.rules import Rules, StartRequest
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.signals import env_signals
from slipangle.envs.core.starts import go_to_start
from slipangle.envs.core.task import Task
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.races.seating import Seating
from slipangle.physics.simd import Blocks, Code, Matrix, entry_point, stream_keys
from slipangle.physics.snapshots import StateKeeper
from slipangle.physics.telemetry import Signals

NOTHING, NO_ROWS, _NO_REPORT = np.empty((0, 0), np.float32), np.arange(0), np.empty((0, 0))
COLD_STEPS = 4
"""Pictures push all else out of the CPU's caches, so threads then pay for a step of fewer blocks."""


class Engine:
    goals: Goals | None = None
    """Those of a goal-conditioned task."""

    def __init__(
        self, task: Task, settings: EnvSettings, fleet: Fleet, threads: int, same_step: bool, max_steps: int
    ) -> None:
        self._task, self._fleet, self._threads = task, fleet, threads
        rig = Rig.of(task, settings, fleet.wheel_count, fleet.kind)
        self.ranks = rank_tracks(task, settings, fleet.tracks)
        self.rules = pack_rules(rig, settings, fleet, self.ranks)
        self.rules.link("go_to_start", self._start_stage())
        self.rules.write("same_step", same_step)
        if same_step:
            self.rules.link("copy_cars", fleet.copier)
        self.rules.write("max_steps", max_steps)
        self.observer = Observer(rig, settings, self.rules, fleet)
        self.episodes, kept = fleet.seating.blocks(task.episode), fleet.seating if same_step else Seating(1)
        self.reports = Reports(task, fleet.cars, self.episodes)
        waiting = max(settings.delays[1] * len(settings.actions), 1)
        self.queues = queues = fleet.seating.blocks(Queue, waiting)
        last_cars = kept.blocks(fleet.cars.kind, fleet.wheel_count, fleet.cars.annexes)
        self._finals = last_cars, kept.blocks(task.episode)
        """The blocks in which an episode ended in the last step, as they were before it restarted."""
        self.stores, self.final_stores = (
            pack_stores(cars=cars, episodes=episodes, world=fleet.world, rules=self.rules, queues=queues)
            for cars, episodes in ((fleet.cars, self.episodes), self._finals)
        )
        changing: dict[str, Blocks[Any]] = {"task": self.episodes} | (
            {"queue": queues} if settings.delays[1] else {}
        )
        changing |= {f"history.{name}": each for name, each in self.observer.histories.items()}
        self.states = StateKeeper(fleet, changing, **_setup(task, settings, fleet, self.observer))
        self._is_one_call = len(self.episodes) == 1 and not fleet.props
        self._kernel: Callable[..., None] | None = None

    def _start_stage(self) -> Code:
        return Code(go_to_start, (CarState, World, Episode, Rules, StartRequest))

    def seed(self, rows: NDArray[np.intp], seeds: Sequence[int]) -> None:
        if len(rows):
            low, high = stream_keys(seeds).T
            for name, value in (("key_low", low), ("key_high", high), ("draws", 0)):
                self.episodes.write(f"stream.{name}", value, rows)

    def change(self, settings: EnvSettings, names: Collection[str]) -> None:
        """Take up the named settings, which are among those that may change while an env runs."""
        pack_changes(self.rules, settings, len(self.ranks))

    @property
    def calls_python(self) -> bool:
        """Whether a step calls a user's function, which rules out rollouts."""
        return False

    def prepare_rollout(self, autoreset: bool) -> None:
        """Do now whatever would be done between steps."""

    def run(self, phases: int, given: Matrix) -> tuple[Matrix, Matrix]:
        """Phases that report and observe. Returns the sensors' rows, and those of episodes that restarted."""
        shape = self._fleet.count, len(self.observer.names)
        rows, final_rows = np.empty(shape, np.float32), np.empty(shape, np.float32)
        self.call_kernel(phases, (given, rows, final_rows, self.reports.blank()))
        return rows, final_rows

    def drive(self, actions: Matrix) -> None:
        """The first phase of a step alone."""
        self.call_kernel(int(Phase.DRIVE), (actions, NOTHING, NOTHING, _NO_REPORT))

    def readings(self, row: int) -> NDArray[np.float32]:
        """The sensors' row of one car."""
        block = row // self._fleet.seating.rows_per_block
        return np.asarray(self.observe(range(block, block + 1))[row])

    def observe(self, blocks: range | None = None) -> Matrix:
        """The sensors' rows once more, of all cars or of some blocks."""
        seen = np.empty((self._fleet.count, len(self.observer.names)), np.float32)
        self.call_kernel(int(Phase.OBSERVE), (NOTHING, seen, NOTHING, _NO_REPORT), blocks)
        return seen

    def add_goals(self, sensed: Any, final: bool = False) -> Any:
        """With `final`, those on which the rows that just restarted ended."""
        if self.goals is None or sensed is None:
            return sensed
        return with_goals(sensed, self.goals, self._finals[1] if final else self.episodes)

    def signals(
        self,
        final_rows: NDArray[np.intp] = NO_ROWS,
        action_count: int = 0,
        rows: Any = None,
        fleet: Fleet | None = None,
        **others: Any,
    ) -> Signals:
        """Of all rows, or of an array of `rows`, in which `final_rows` are then positions.

        With `fleet.whole` as the `fleet`, every car is a row.
        """
        fleet = fleet or self._fleet

        def read(now: Blocks[Any], before: Blocks[Any], path: str) -> NDArray[Any]:
            values = now.read(path, rows)
            if len(final_rows):
                ended = final_rows if rows is None else rows[final_rows]
                values[final_rows] = fleet.seating.view(before).read(path, ended)
            return values

        car = functools.partial(read, fleet.cars, self._finals[0])
        episode = functools.partial(read, fleet.seating.view(self.episodes), self._finals[1])
        return env_signals(fleet, self._task, car, episode, action_count, **others)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kernel": None}

    def call_kernel(self, phases: int, matrices: tuple[Any, ...], blocks: range | None = None) -> None:
        arguments = self.stores, self.final_stores, matrices, phases
        self._kernel = self._kernel or entry_point(step_envs, *arguments, 0, 0)
        if self._is_one_call:
            self._kernel(*arguments, 0, 1)
            return
        steps = COLD_STEPS if self.observer.arrays else 1
        self._fleet.run(self._kernel, blocks or len(self.episodes), self._threads, *arguments, steps=steps)


def _setup(task: Task, settings: EnvSettings, fleet: Fleet, observer: Observer) -> dict[str, str]:
    """What a snapshot must share with the env that takes it, besides cars, tracks and rates."""
    ranges = {name: np.asarray(ends, float).tolist() for name, ends in settings.randomize.items()}
    ages = settings.lags[1] + 1
    late = "".join(f", {each.open_length // ages} of {name}" for name, each in observer.histories.items())
    return {
        "task": task.env_id,
        "list of actions": ", ".join(settings.actions),
        "action_delay": "{} to {} steps".format(*settings.delays),
        "observation_delay": "{} to {} steps".format(*settings.lags) + late,
        "randomize": f"{json.dumps(ranges, sort_keys=True)} in {fleet.variant_count}",
    }
