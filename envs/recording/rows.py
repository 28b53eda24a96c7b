"""From the resets and steps of a batch to the rows of a recording, under any autoreset mode."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from slipangle.envs.core.batch import Batch, Flags, Step
from slipangle.envs.core.observer import Observations
from slipangle.envs.recording.columns import Columns, flat
from slipangle.envs.recording.observations import Watched
from slipangle.physics.simd import Matrix


class Rows(NamedTuple):
    columns: Columns
    seeds: list[tuple[int, int, int]]
    """Env, episode and seed, for each episode that starts in these rows from a seeded reset."""


class RowMaker:
    """An episode's first state is held back until it takes a step, so that resets alone leave no trace."""

    def __init__(
        self, batch: Batch, rows: NDArray[np.intp], signals: tuple[str, ...], limit: int, observed: bool
    ) -> None:
        self.watched = Watched(batch, rows, observed)
        self.batch, self.rows, self._signals, self._limit = batch, rows, signals, limit
        self._actions = [f"action_{name}" for name in batch.action_names]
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
        count = len(self.rows)
        rows = self.rows if count < self.batch.num_envs else None  # a whole field is quicker to read
        signals = self.batch.telemetry("episode_steps", *self._signals, final=final, rows=rows)
        return {
            "step": signals["episode_steps"].astype(np.int32),
            "time": signals["time"],
            **{name: np.full(count, np.nan, np.float32) for name in self._actions},
            "reward": np.zeros(count, np.float32),
            "terminated": np.zeros(count, bool),
            "truncated": np.zeros(count, bool),
            "end_reason": np.full(count, "", object),
            "car_index": self.batch.fleet.model_index[self.rows].astype(np.int32),
        } | flat({name: signals[name] for name in self._signals})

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
        labels = {"env": self.rows.astype(np.int32), "episode": self._episodes}
        return {name: values[chosen] for name, values in (labels | state).items()}

    def _seeds_of(self, starting: Flags) -> list[tuple[int, int, int]]:
        found = zip(self.rows[starting], self._episodes[starting], self._seeds[starting], strict=True)
        return [(int(env), int(episode), int(seed)) for env, episode, seed in found if seed is not None]
