"""A batch of episodes as all interfaces see it: the checks on what goes in, and the user's own functions."""

import functools
import secrets
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from slipangle.envs.core.actions import COMMANDS
from slipangle.envs.core.discrete import action_table, read_actions
from slipangle.envs.core.engine import NO_ROWS, NOTHING, Engine
from slipangle.envs.core.goals import space_with_goals
from slipangle.envs.core.hooks import ObservationHook, apply_hooks
from slipangle.envs.core.kernel import Phase
from slipangle.envs.core.observer import Observations, by_part, check_room
from slipangle.envs.core.packing import count_in_use
from slipangle.envs.core.reports import END, REWARD, TERMINATED, TRUNCATED
from slipangle.envs.core.settings import HOOKS, EnvSettings
from slipangle.envs.core.start_options import NO_REQUEST, requests_from
from slipangle.envs.core.task import Task
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, check_choice, check_integer, check_rows, shown
from slipangle.physics.common.settings import merge
from slipangle.physics.fleet import MAX_CARS, Fleet
from slipangle.physics.packing.checks import TuningWarning
from slipangle.physics.props.furnishing import Furnishing
from slipangle.physics.simd import MAX_THREADS, Matrix
from slipangle.physics.snapshots import Snapshot
from slipangle.physics.telemetry import Signals
from slipangle.physics.tracks.loading import generated_pool

Flags = NDArray[np.bool_]
NO_LIMIT = 2**31 - 1
_BEGIN, _SETTLE = int(Phase.START | Phase.OBSERVE), int(Phase.SETTLE | Phase.OBSERVE)
_CONCLUDE, STEP = int(Phase.COUNT | _SETTLE), int(Phase.DRIVE | Phase.COUNT | _SETTLE)


class Step(NamedTuple):
    observations: Observations
    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags
    final_observations: Observations
    """Set only in finished rows, and only when they reset in the same step."""


class Listener(Protocol):
    """Is told of each reset and step, once the kernel has run. If `observation_fn` fails, it sees None."""

    def on_reset(self, chosen: Flags, seeds: Sequence[int | None], seen: Observations) -> None: ...

    def on_step(self, actions: Matrix, step: Step) -> None: ...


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
        check_room(settings, self.num_envs)
        self.cars, self.action_names = _checked_cars(settings, self.num_envs), settings.actions
        self.fleet = _fleet(task, settings, self.cars, self.num_envs)
        self.engine: Engine = (task.engine or Engine)(
            task, settings, self.fleet, self.threads, mode is AutoresetMode.SAME_STEP, max_steps
        )
        self.tracks, self.reports = self.fleet.stated, self.engine.reports
        self._restarted = np.zeros(self.num_envs, bool)
        self.listeners: list[Listener] = []
        self.hooks = [name for name in HOOKS if getattr(settings, name) is not None]
        self._observation_hook = self._try_observation_hook()
        shown_as = self._observation_hook or self.engine.observer
        self.observation_space, self.observation_names = shown_as.space, shown_as.names
        self.observes_a_row = shown_as.space.shape == (len(shown_as.names),)
        """Besides any goals."""
        if self.engine.goals:
            self.observation_space = space_with_goals(shown_as.space, self.engine.goals)
        self.is_plain = not (self.hooks or self.engine.observer.arrays or self.engine.goals)
        """Whether one call of the kernel gives all of a step."""
        self.action_rows = rows = action_table(settings.discrete, settings.actions, self.cars)
        """There are rows only if the space is discrete."""
        lows = np.array([0 if name in settings.one_way else -1 for name in settings.actions], np.float32)
        self.action_space: Any = Box(lows, np.ones_like(lows)) if rows is None else Discrete(len(rows))
        self.first_seed = secrets.randbits(63)
        """Stands in until the user gives one."""
        self.engine.seed(np.arange(self.num_envs), range(self.first_seed, self.first_seed + self.num_envs))

    @property
    def tracks_in_use(self) -> NDArray[np.intp]:
        """Positions in the pool of the tracks that `difficulty` allows, in order."""
        return np.sort(self.engine.ranks[: count_in_use(self.settings, len(self.tracks))])

    def read_options(self, options: Mapping[str, Any]) -> tuple[Matrix, dict[str, Any]]:
        """What the options of `reset` ask of the kernel, and the fields of the episodes that they set."""
        shared, fields, on_line = dict(options), dict[str, Any](), self.settings.start == "line"
        for name, read in self.task.reset_options.items():
            if (value := shared.pop(name, None)) is not None:
                fields |= read(value)
        if shared.get("hitch_angle") is not None and not self.settings.tows:
            raise InputError("options has hitch_angle, which needs a trailer")
        return requests_from(shared, self.num_envs, self.tracks, self.tracks_in_use, on_line), fields

    def reset(
        self, seeds: Sequence[int | None], chosen: Flags | None, options: Mapping[str, Any]
    ) -> Observations:
        """Start new episodes in the chosen rows, or in all. A row with no seed carries its stream on."""
        requests, fields = self.read_options(options)
        if chosen is None or not self.reports.latest.size:
            chosen = np.ones(self.num_envs, bool)
        self.fleet.seating.check_whole("options['reset_mask']", np.flatnonzero(chosen))
        seeded = [row for row in np.flatnonzero(chosen).tolist() if seeds and seeds[row] is not None]
        checked = [check_integer("seed", seeds[row], 0) for row in seeded]
        if (state := options.get("state")) is not None:
            by_env = isinstance(state, Snapshot) and len(state) == self.num_envs
            self.engine.states.restore(state[chosen] if by_env else state, chosen, but=("task.stream.",))
        self.engine.seed(np.array(seeded, np.intp), checked)
        self.engine.episodes.write("restart", chosen)
        for name, value in fields.items():
            self.engine.episodes.write(name, value, np.flatnonzero(chosen))
        return self._finish_reset(chosen, seeds, requests)

    def read_actions(self, actions: Any, shape: tuple[int, ...]) -> Matrix:
        """The channels of each action, from an array of `shape` members of the action space."""
        return read_actions(self.action_rows, self.action_names, actions, shape)

    def step(self, actions: Any, single: bool = False) -> Step:
        """Step every row. A `single` env's action has no axis for the rows."""
        checked = read_actions(
            self.action_rows, self.action_names, actions, () if single else (self.num_envs,)
        )
        self.require_reset("step")
        if self.mode is AutoresetMode.DISABLED and np.count_nonzero(self.reports.latest[END]):
            rows = np.flatnonzero(self.reports.latest[END]).tolist()
            raise ResetNeeded(f"the episode has ended in rows {shown(rows)}; reset before the next step")
        if not self.hooks:
            return self._finish_step(STEP, checked)
        self.engine.drive(checked)
        try:
            signals = self.engine.signals(NO_ROWS, checked.shape[1])
            apply_hooks(self.settings, self.engine.episodes, signals, self.fleet.seating)
        finally:
            step = self._finish_step(_CONCLUDE, checked)
        return step

    def settle(self) -> Observations:
        """Conclude the steps of a rollout."""
        return self._finish_step(_SETTLE, NOTHING).observations

    def observe(self) -> Observations:
        """What the last reset or step returned."""
        return self.engine.add_goals(self._through_hook(self.sense(), NO_ROWS))

    def sense(self) -> Observations:
        """The same, before any `observation_fn`, and with no goals."""
        self.require_reset("observe")
        return self._sensed(self.engine.observe())

    def require_reset(self, action: str) -> None:
        if not self.reports.latest.size:
            raise ResetNeeded(f"call reset before {action}")

    def telemetry(
        self, *names: str, final: bool = False, rows: Any = None, all_cars: bool = False
    ) -> dict[str, NDArray[Any]]:
        """The named signals, or all of them."""
        return self.signals(final, rows, all_cars).pick(names)

    def signals(self, final: bool = False, rows: Any = None, all_cars: bool = False) -> Signals:
        """With `final`, rows that just restarted give their last ones.

        With `all_cars` there is a row for every car of every race, and `rows` counts those.
        """
        self.require_reset("telemetry")
        fleet, restarted = self.fleet, self._restarted
        if all_cars:
            fleet, restarted = fleet.whole, restarted[:: len(fleet.seating.seats)].repeat(fleet.seating.grid)
        ended = np.flatnonzero(restarted if rows is None else restarted[rows]) if final else NO_ROWS
        return self.engine.signals(ended, rows=rows, fleet=fleet)

    @property
    def signal_names(self) -> tuple[str, ...]:
        return tuple(self.engine.signals())

    def get_state(self, rows: Any) -> Snapshot:
        self.require_reset("get_state")
        return self.engine.states.take(rows)

    def set_state(self, snapshot: Snapshot, rows: Any) -> Observations:
        """Restore some rows, and return the observations of all."""
        self.require_reset("set_state")
        has_ended = isinstance(snapshot, Snapshot) and np.any(snapshot.fields.get("task.end", 0))
        if has_ended and self.mode is AutoresetMode.SAME_STEP:
            raise InputError(
                "snapshot holds an episode that has ended, and a SameStep env has no way to reset it"
            )
        self.engine.states.restore(snapshot, rows)
        return self._finish_reset(
            np.isin(np.arange(self.num_envs), check_rows(rows, self.num_envs)), (), NO_REQUEST
        )

    def change(self, **changes: object) -> None:
        """Change `rewards`, `difficulty` or a race's `opponents`, from the next step on."""
        kept = self.settings.model_dump(include={"rewards", "grid"})
        checked = self.task.settings(**merge(kept, changes))
        changed = self.settings.model_copy(update={name: getattr(checked, name) for name in changes})
        self.engine.change(changed, changes)
        self.settings = changed

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"listeners": []}

    def _try_observation_hook(self) -> ObservationHook | None:
        """Only a call of `observation_fn` tells its space, so episodes start that nobody will see."""
        if self.settings.observation_fn is None:
            return None
        self.engine.episodes.write("restart", True)
        seen = self._sensed(self.engine.run(_BEGIN, NO_REQUEST)[0])
        self.reports.forget()
        signals = self.engine.signals(NO_ROWS, len(self.action_names), observation=lambda: seen)
        return ObservationHook(self.settings.observation_fn, self.num_envs, signals)

    def _finish_reset(self, chosen: Flags, seeds: Sequence[int | None], requests: Matrix) -> Observations:
        rows, seen = self.engine.run(_BEGIN, requests)[0], None
        self._restarted = self._restarted & ~chosen
        try:
            seen = self.engine.add_goals(self._through_hook(self._sensed(rows), NO_ROWS))
        finally:
            for listener in self.listeners:
                listener.on_reset(chosen, seeds, seen)
        return seen

    def _finish_step(self, phases: int, actions: Matrix) -> Step:
        rows, final_rows = self.engine.run(phases, actions)
        report = self.reports.latest
        ends = report[TERMINATED].astype(bool), report[TRUNCATED].astype(bool)
        step = Step(rows, report[REWARD].astype(np.float32), *ends, final_rows)
        if self.mode is AutoresetMode.SAME_STEP:
            self._restarted = step.terminated | step.truncated
        try:
            if self._observation_hook or self.engine.observer.arrays or self.engine.goals:
                step = step._replace(observations=None, final_observations=None)
                step = self._with_whole_observations(step, rows, final_rows)
        finally:
            for listener in self.listeners:
                listener.on_step(actions, step)
        return step

    def _with_whole_observations(self, step: Step, rows: Matrix, final_rows: Matrix) -> Step:
        """From the kernel's rows."""
        ended = np.flatnonzero(self._restarted)
        final = self._sensed(final_rows, ended) if len(ended) else None
        seen = self._sensed(rows)
        if len(ended) and self._observation_hook:
            final = self._through_hook(by_part(functools.partial(overlaid, ended), seen, final), ended)
        seen = self.engine.add_goals(self._through_hook(seen, NO_ROWS))
        return step._replace(observations=seen, final_observations=self.engine.add_goals(final, final=True))

    def _sensed(self, rows: Matrix, ended: NDArray[np.intp] | None = None) -> Observations:
        stores = self.engine.stores if ended is None else self.engine.final_stores
        return self.engine.observer.complete(rows, stores, self.threads, ended)

    def _through_hook(self, seen: Observations, final_rows: NDArray[np.intp]) -> Observations:
        if self._observation_hook is None:
            return seen
        signals = self.engine.signals(final_rows, len(self.action_names), observation=lambda: seen)
        return self._observation_hook(signals)


def overlaid(rows: NDArray[np.intp], below: NDArray[Any], above: NDArray[Any]) -> NDArray[Any]:
    result = below.copy()
    result[rows] = above[rows]
    return result


def _checked_cars(settings: EnvSettings, num_envs: int) -> tuple[Car, ...]:
    cars = settings.cars
    if len(cars) > max(num_envs, settings.lineup.grid):
        raise InputError(f"car lists {len(cars)} cars, and must list at most num_envs = {num_envs}")
    if "shift" not in settings.actions and any(car.gearbox and not car.gearbox.automatic for car in cars):
        message = "a car with a manual gearbox stays in its first gear; add 'shift' to actions"
        warnings.warn(message, TuningWarning, stacklevel=1)
    return cars


def _fleet(task: Task, settings: EnvSettings, cars: tuple[Car, ...], count: int) -> Fleet:
    grid, seats = settings.lineup
    races, odd = divmod(count, len(seats))
    if odd:
        raise InputError(
            f'each race has {len(seats)} rows, one for each "self", so num_envs = {count} must be a '
            "multiple of that; use gym.make_vec or parallel_env"
        )
    check_integer("the number of cars in all races", races * grid, 1, MAX_CARS)
    pool = settings.num_tracks, settings.track_seed, settings.track_split
    named = settings.track_generator
    courses = functools.partial(generated_pool, named) if named else task.courses
    tracks = (
        courses(*pool, *settings.pool_arguments)
        if settings.track is None
        else settings.load_pool(settings.track)
    )
    ranges = tuple((name, *ends) for name, ends in settings.randomize.items())
    rates, follows = (
        (settings.physics_hz, settings.control_hz),
        [name in settings.actions for name in COMMANDS],
    )
    models = (cars * grid)[:grid] if grid > 1 else cars
    added = Furnishing(settings.loose_cones, settings.obstacles)
    fleet = Fleet(
        models, tracks, races * grid, rates, ranges, settings.num_variants, any(follows), grid, added
    )
    fleet.follow(*follows)
    return fleet.seen_from(seats) if grid > 1 else fleet
