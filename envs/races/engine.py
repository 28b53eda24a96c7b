"""The engine of a batch of races. Its callers see rows, and the kernel sees lanes."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.actions import Action
from slipangle.envs.core.discrete import action_table, read_actions
from slipangle.envs.core.engine import NOTHING, Engine
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.kernel import Phase
from slipangle.envs.core.rules import StartRequest
from slipangle.envs.core.task import Task
from slipangle.envs.races.marshals import RaceRules, marshal
from slipangle.envs.races.opponents import Bench, Opponents
from slipangle.envs.races.options import requests_by_lane
from slipangle.envs.races.settings import RaceSettings
from slipangle.envs.races.starts import go_to_grid
from slipangle.physics.common.errors import InputError, blaming
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState, ServoCar, World
from slipangle.physics.simd import Code, Matrix

_START, _DRIVE, _OBSERVE = map(int, (Phase.START, Phase.DRIVE, Phase.OBSERVE))


class RaceEngine(Engine):
    def __init__(self, task: Task, settings: RaceSettings, fleet: Fleet, *others: Any) -> None:
        super().__init__(task, settings, fleet, *others)
        self._seating, self._seen = fleet.seating, NOTHING
        self._bench: Bench = {}
        self._table = action_table(settings.discrete, settings.actions, fleet.models), settings.actions
        self.rules.link("marshal", Code(marshal, (ServoCar, World, task.episode, RaceRules, Action)))
        self.rules.write("has_marshals", True)
        self.rules.write("start_anywhere", settings.start in ("scattered", "anywhere"))
        self.rules.write("start_rolling", settings.start in ("scattered", "rolling"))
        self._seat_opponents(settings)

    def _start_stage(self) -> Code:
        return Code(go_to_grid, (CarState, World, Episode, RaceRules, StartRequest))

    def change(self, settings: Any, names: Collection[str]) -> None:
        if {*names} & {*settings.not_compiled}:
            self._seat_opponents(settings)
        super().change(settings, names)

    def _seat_opponents(self, settings: RaceSettings) -> None:
        if settings.lineup.seats != self._seating.seats:
            raise InputError('opponents must keep "self" where it is, since those cars are the rows')
        self._bench = {key: racer for key, racer in self._bench.items() if key[1] in settings.skills}
        opponents = Opponents(self._task, settings, self._fleet, self._bench)
        if opponents.callers and (self.observer.arrays or settings.observation_fn):
            raise InputError(
                "opponents that are Python functions need observations that are one row of sensors"
            )
        opponents.marshals.write("first_slot", settings.first_slot)
        opponents.marshals.write("is_scattered", settings.start == "scattered")
        self.rules.link("marshals", opponents.marshals)
        self._fleet.world.write("grid.is_blind", opponents.is_blind)
        self._fleet.follow(*opponents.channels.T)
        self._opponents = opponents
        if opponents.callers and self._seen.size:
            self.observe()  # their cars may have been blind until now

    def seed(self, rows: NDArray[np.intp], seeds: Sequence[int]) -> None:
        """A car that is no row takes the seed of the first, with its seat mixed in."""
        super().seed(rows, seeds)
        seating, episodes = self._seating, self._fleet.whole.seating.view(self.episodes)
        races = rows[rows % len(seating.seats) == 0] // len(seating.seats)
        others = np.setdiff1d(range(seating.grid), seating.seats)
        cars = (races[:, None] * seating.grid + others).ravel()
        episodes.write(
            "stream.key_high", episodes.read("stream.key_high", cars) ^ (cars % seating.grid << 24), cars
        )

    @property
    def calls_python(self) -> bool:
        return bool(self._opponents.callers)

    def prepare_rollout(self, autoreset: bool) -> None:
        if self.calls_python:
            raise InputError("rollout runs no Python, so opponents must be names, files or trained policies")
        self._plan(np.arange(len(self.ranks)) if autoreset else None)

    def _plan(self, tracks: NDArray[np.intp] | None = None) -> None:
        for racer in self._opponents.racers:
            racer.plan(tracks := self._fleet.cars.read("ground.course.index") if tracks is None else tracks)

    def call_kernel(self, phases: int, matrices: tuple[Any, ...], blocks: range | None = None) -> None:
        given, *outputs = matrices
        if phases & _START:
            given = requests_by_lane(given, self._seating)
        elif phases & _DRIVE:
            given = self._all_actions(given)
        by_lane = self._call_by_lane(phases, given, outputs, blocks)
        if phases & _OBSERVE and blocks is None:
            self._seen = by_lane[0]

    def _call_by_lane(
        self, phases: int, given: Matrix, outputs: list[Any], blocks: range | None
    ) -> list[Any]:
        """Fills the outputs by row, and returns them by lane."""
        if self._seating.is_plain:
            super().call_kernel(phases, (given, *outputs), blocks)
            return outputs
        axes, count = (0, 0, 1), self._seating.lane_count
        by_lane = [_widened(each, axis, count) for each, axis in zip(outputs, axes, strict=True)]
        super().call_kernel(phases, (given, *by_lane), blocks)
        for output, values, axis in zip(outputs, by_lane, axes, strict=True):
            if output.size:
                values.take(self._seating.lanes, axis, output, "clip")
        return by_lane

    def _all_actions(self, actions: Matrix) -> Matrix:
        self._plan()
        seating = self._seating
        if not self.calls_python:
            return seating.by_lane(actions)
        actions = np.array(seating.by_lane(actions))
        for policy, lanes in self._opponents.callers:
            with blaming("opponents"):
                if isinstance(chosen := policy(self._seen[lanes]), tuple):
                    raise InputError("gave a tuple; for a model of SB3, give lambda o: model.predict(o)[0]")
                actions[lanes] = read_actions(*self._table, chosen, (len(lanes),))
        return np.asarray(actions[seating.race_lanes[seating.race_in, seating.seat_in]])  # spare lanes too


def _widened(array: NDArray[Any], axis: int, count: int) -> NDArray[Any]:
    shape = (*array.shape[:axis], count, *array.shape[axis + 1 :])
    return np.empty(shape, array.dtype) if array.size else array
