"""A player's side of the races: it follows the host's steps, and runs ahead of them on its own inputs."""

import math
import time
from typing import Any

import numpy as np

from slipangle.envs.core.actions import CONTROLS
from slipangle.envs.network.clock import Clock
from slipangle.envs.network.link import Arrival, Link
from slipangle.envs.network.messages import Done, Grid, Input, Steps, Welcome, as_text
from slipangle.envs.network.replica import Levels, Replica
from slipangle.envs.network.terms import name_drivers
from slipangle.physics.common.errors import InputError, NetworkError
from slipangle.physics.simd.threads import LISTEN_SECONDS

MOST_PREDICTED = 1.0
"""s. A player waits where it would be further ahead of the host's last word."""


class Client:
    """`replica` is in the last state that the host has confirmed, or after `predict` in that of `step`.

    Attributes:
        step: Up to which it has driven.
        reward, info: Of its car: the sum over the confirmed steps, and the last of those.
        result: Of the race, once that is over.
    """

    step: int
    confirmed: int
    _levels: Levels
    """The last that the host has confirmed."""
    _saved: tuple[Any, ...] | None
    """The confirmed state, while the replica is ahead of it."""

    def __init__(self, address: str, code: str, name: str = "", is_person: bool = False) -> None:
        self._link, self.race = Link(address, code, name, is_person), -1
        self._inputs: list[Input] = []
        self._done: Done | None = None
        try:
            self.seat, self.replica = _seated(self._next().message)
            self._await_grid()
        except BaseException:
            self.close()
            raise

    @property
    def races_left(self) -> int:
        return self.replica.terms.races - 1 - self.race

    @property
    def is_ready(self) -> bool:
        return bool(self._inputs)

    @property
    def is_stalled(self) -> bool:
        """Whether it is as far ahead of the host's last word as it may be."""
        return self.now() == self._furthest

    def now(self) -> float | None:
        """In a race in real time, the step at which the player should be. It is negative before the start."""
        if not self._clock.is_running:
            return None
        return min(self._clock.race_time(time.monotonic()) * self.replica.rate, self._furthest)

    def drive(self, levels: Levels, hold: int) -> None:
        """Give the controls for the next steps."""
        self._inputs.append(Input(race=self.race, step=self.step, hold=hold, controls=levels.tolist()))
        self._link.send(self._inputs[-1])
        self.step += hold

    def poll(self, seconds: float = 0.0) -> None:
        """Take in what has come of this race, after waiting so long for any."""
        while self.result is None and (arrival := self._link.receive(seconds)):
            self._take(arrival)
            seconds = 0.0

    def wait(self) -> None:
        """Until it is time for the next input."""
        self.poll()
        while self.result is None and self.confirmed < self.step:
            if (now := self.now()) is not None and now >= self.step:
                self.step = math.floor(now)
                break
            self.poll(
                LISTEN_SECONDS if now is None else min((self.step - now) / self.replica.rate, LISTEN_SECONDS)
            )

    def predict(self) -> None:
        """The other cars are taken to keep their controls."""
        replica, levels = self.replica, self._levels.copy()
        while replica.steps < self.step and not replica.is_over:
            self._saved = self._saved or replica.saved()
            for given in self._inputs:
                if given.step <= replica.steps:
                    levels[self.seat] = given.controls
            replica.step(levels)

    def next_race(self) -> None:
        """Give up what is left of this one."""
        if not self.races_left:
            raise NetworkError(f"the host has no more races; it was to run {self.replica.terms.races}")
        if self.result is None:
            self._tell(None)
        while self.result is None:
            self.poll(LISTEN_SECONDS)
        self._await_grid()

    def close(self) -> None:
        self._link.close()

    @property
    def _furthest(self) -> float:
        return self.confirmed + MOST_PREDICTED * self.replica.rate

    def _next(self) -> Arrival:
        while not (arrival := self._link.receive(LISTEN_SECONDS)):
            pass
        return arrival

    def _await_grid(self) -> None:
        race = self.race
        while not (isinstance(grid := (arrival := self._next()).message, Grid) and grid.race > race):
            if race < 0 and not isinstance(grid, Welcome):
                raise NetworkError(f"the host sent {grid.kind} before the grid")
            self._take(arrival)
        self.race, self.step, self.confirmed, self.reward = grid.race, 0, 0, 0.0
        self.result: dict[str, Any] | None = None
        self._clock, self._inputs, self._saved = Clock(), [], None
        self._levels = np.zeros((self.replica.grid, len(CONTROLS)), np.int16)
        self.replica.begin(grid.race)
        self._check(grid.checksum)
        self._take(arrival)

    def _take(self, arrival: Arrival) -> None:
        message = arrival.message
        if isinstance(message, Welcome) and message.seat == self.seat:
            for again in filter(None, (*self._inputs, self._done)):
                self._link.send(again)
        elif isinstance(message, Grid) and (message.race, len(message.names)) == (
            self.race,
            self.replica.grid,
        ):
            name_drivers(self.replica.batch, message.names)
            if message.countdown is not None:
                self._clock.hear(-message.countdown, *arrival[1:])
        elif isinstance(message, Steps) and (message.race, message.first) == (self.race, self.confirmed):
            self._confirm(message)
            if not message.is_live:
                self._clock = Clock()
            elif message.checksum:
                self._clock.hear(self.confirmed / self.replica.rate, *arrival[1:])
        else:
            raise NetworkError(f"the host sent {message.kind} out of turn")

    def _confirm(self, steps: Steps) -> None:
        """Roll back, and go on with the controls that the host took."""
        replica = self.replica
        if self._saved:
            replica.restore(self._saved)
        self._saved = None
        for levels in steps.controls:
            if replica.is_over or len(levels) != replica.grid:
                self._differ("it has steps that do not fit the race")
            self._levels = np.array(levels, np.int16)
            self.reward += float(replica.step(self._levels)[self.seat])
        self.confirmed, self.step = replica.steps, max(self.step, replica.steps)
        self._inputs = [
            each for each in self._inputs[:-1] if each.step + each.hold > self.confirmed
        ] + self._inputs[-1:]
        self._check(steps.checksum)
        if replica.is_over:
            self.result = replica.result(self.race)
            self._tell(self.result["checksum"])

    def _check(self, checksum: str | None) -> None:
        self.info = self.replica.batch.reports.row_infos([self.seat])[0]
        if checksum and checksum != (own := self.replica.checksum()):
            self._differ(f"its checksum is {checksum}, and ours {own}")

    def _differ(self, how: str) -> None:
        self._tell(self.replica.checksum())
        self.close()
        where = f"at step {self.replica.steps}" if self.replica.steps else "from the start"
        raise NetworkError(f"the state differs from the host's {where} of race {self.race + 1}: {how}")

    def _tell(self, checksum: str | None) -> None:
        self._done = Done(race=self.race, step=self.confirmed, checksum=checksum)
        self._link.send(self._done)


def _seated(welcome: object) -> tuple[int, Replica]:
    if not isinstance(welcome, Welcome) or welcome.terms is None:
        raise NetworkError("the host sent no welcome")
    try:
        replica = Replica(welcome.terms)
    except InputError as error:
        raise NetworkError(f"the host's race cannot be run: {as_text(str(error))}") from None
    if welcome.seat >= replica.grid:
        raise NetworkError(f"the host gave seat {welcome.seat} of a grid of {replica.grid}")
    return welcome.seat, replica
