"""From the resets and steps of a batch to the rows of a recording, under any autoreset mode."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from slipangle.envs.core.batch import Batch, Flags, Step
from slipangle.envs.core.observer import Observations
from slipangle.envs.races.settings import RaceSettings
from slipangle.envs.recording.columns import NO_ENV, PROPS, Columns, flat
from slipangle.envs.recording.observations import Watched
from slipangle.physics.common.errors import legible
from slipangle.physics.races.seating import Seating
from slipangle.physics.simd import Matrix


class Rows(NamedTuple):
    columns: Columns
    seeds: list[tuple[int, int, int]]
    """Env, episode and seed, for each episode that starts in these rows from a seeded reset."""


def _whole_races(seating: Seating, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], ...]:
    """Every car of the races of some rows; its row, or else the first of its race; and its `env`."""
    per_race, grid = len(seating.seats), seating.grid
    races, order = np.unique(rows // per_race)[:, None], np.full(grid, NO_ENV)
    order[[*seating.seats]] = range(per_race)
    standing_in = races * per_race + np.maximum(order, 0)
    envs = np.where(order == NO_ENV, NO_ENV, standing_in)
    return (races * grid + range(grid)).ravel(), standing_in.ravel(), envs.ravel()


class RowMaker:
    """An episode's first state is held back until it takes a step, so that resets alone leave no trace.

    Its arrays have an entry for each recorded car. An opponent begins and ends with its race's first row.
    """

    def __init__(
        self, batch: Batch, rows: NDArray[np.intp], signals: tuple[str, ...], limit: int, observed: bool
    ) -> None:
        self._cars, rows, self._envs = _whole_races(batch.fleet.seating, rows)
        self.watched = Watched(batch, rows, observed)
        self.batch, self.rows, self._signals, self._limit = batch, rows, signals, limit
        self._actions = [f"action_{name}" for name in batch.action_names]
        self._blanks: dict[str, Any] = {
            **dict.fromkeys([*self._actions, "reward"], np.nan),
            **{part["columns"][0]: 0 for part in self.watched.layout},
            "end_reason": "",
        }
        """What only a row has, and so what stands there for an opponent."""
        self._episodes = np.full(len(rows), -1, np.int32)
        self._starts: Columns = {}
        self._starting = np.zeros(len(rows), bool)
        self._seeds = np.full(len(rows), None, object)
        with suppress(ResetNeeded):
            self.reset(np.ones(batch.num_envs, bool), (), batch.observe() if observed else None)

    def reset(self, chosen: Flags, seeds: Sequence[int | None], seen: Observations) -> None:
        own = chosen[self.rows]
        if own.any():
            self._hold_starts(own, self._state() | self.watched.of(seen))
            if seeds is not None and len(seeds):
                self._seeds[own] = [seeds[row] for row in self.rows[own].tolist()]

    def step(self, actions: Matrix, step: Step) -> Rows:
        same_step = self.batch.mode is AutoresetMode.SAME_STEP
        state = self._state(final=same_step)
        state |= self._outcome(actions, step) | self.watched.after(step, same_step)
        # Under NextStep, a row that has just been reset took no step.
        stepped = state["step"] > 0
        starting = self._starting & stepped
        self._episodes += starting
        rows = self._labelled(state, stepped)
        seeds = self._seeds_of(starting)
        if starting.any():
            first = self._labelled(self._starts, starting)
            rows = {name: np.concatenate([first[name], rows[name]]) for name in rows}
            self._starting &= ~starting
        if not stepped.all():
            self._hold_starts(~stepped, state)
        if same_step:
            self.reset(step.terminated | step.truncated, (), step.observations)
        return Rows(rows, seeds)

    def _state(self, final: bool = False) -> Columns:
        """The present state, with the outcome that an episode's first row has."""
        count, fleet = len(self.rows), self.batch.fleet.whole
        cars = self._cars if count < fleet.count else None  # a whole field is quicker to read
        state = self.batch.signals(final, cars, all_cars=True)
        signals, moved = state.pick(["episode_steps", *self._signals]), state.moved_props()
        props = {PROPS: np.array([each.tobytes() for each in moved], object)} if moved else {}
        return (
            {
                "step": signals["episode_steps"].astype(np.int32),
                "time": signals["time"],
                **{name: np.full(count, np.nan, np.float32) for name in self._actions},
                "reward": np.zeros(count, np.float32),
                "terminated": np.zeros(count, bool),
                "truncated": np.zeros(count, bool),
                "end_reason": np.full(count, "", object),
                "car_index": fleet.model_index[self._cars].astype(np.int32),
            }
            | flat({name: signals[name] for name in self._signals})
            | props
        )

    def _outcome(self, actions: Matrix, step: Step) -> Columns:
        report = self.batch.reports.info()
        steps, reasons = report["episode_steps"][self.rows], report["end_reason"][self.rows]
        late = steps >= self._limit
        reasons[late & (reasons == "")] = "time_limit"
        taken = actions[self.rows].clip(-1.0, 1.0).T
        return {
            **dict(zip(self._actions, taken, strict=True)),
            "reward": step.rewards[self.rows],
            "terminated": step.terminated[self.rows],
            "truncated": step.truncated[self.rows] | late,
            "end_reason": reasons,
        }

    def _hold_starts(self, chosen: Flags, state: Columns) -> None:
        self._starts = self._starts or {name: values.copy() for name, values in state.items()}
        for name, values in state.items():
            self._starts[name][chosen] = np.nan if name in self._actions else values[chosen]
        self._starting |= chosen
        self._seeds[chosen] = None

    def _labelled(self, state: Columns, chosen: Flags) -> Columns:
        labels = {"env": self._envs.astype(np.int32), "episode": self._episodes} | self._race_labels()
        columns = {name: values[chosen] for name, values in (labels | state).items()}
        if (opponents := columns["env"] == NO_ENV).any():
            for name, blank in self._blanks.items():
                columns[name][opponents] = blank
        return columns

    def _race_labels(self) -> Columns:
        if (grid := self.batch.fleet.seating.grid) == 1:
            return {}
        races, seats = np.divmod(self._cars.astype(np.int32), grid)
        drivers = map(legible, cast(RaceSettings, self.batch.settings).driver_names)
        return {"race": races, "seat": seats, "driver": np.array([*drivers], object)[seats]}

    def _seeds_of(self, starting: Flags) -> list[tuple[int, int, int]]:
        starting = starting & (self._envs != NO_ENV)
        found = zip(self.rows[starting], self._episodes[starting], self._seeds[starting], strict=True)
        return [(int(env), int(episode), int(seed)) for env, episode, seed in found if seed is not None]
