"""Runs a host's races: when each starts, when a step is taken, and whose controls count in it."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from pydantic import Field

from slipangle.envs.core.actions import CONTROLS
from slipangle.envs.drivers.racer import Racer
from slipangle.envs.network.messages import MAX_BATCH, MAX_CODE, MAX_RACES, Done, Grid, Input, Steps
from slipangle.envs.network.players import Player, Roster
from slipangle.envs.network.replica import Replica, as_levels
from slipangle.envs.network.terms import name_drivers
from slipangle.physics.common.errors import NetworkError
from slipangle.physics.common.settings import Settings
from slipangle.physics.races.grid import MAX_GRID

COUNTDOWN = 3.0
PATIENCE, MOST_AHEAD = 1.0, 3.0
"""s of the race: for which a silent player's last input holds, and by which an input may be early."""
REJOIN_TIME, FAREWELL_TIME = 30.0, 10.0
"""s. A race that all players have dropped out of keeps to real time for the first."""
READY_TIME = 60.0
"""s for which a player who is ready waits for agents that have joined. They may have to compile."""
MOST_BEHIND = 0.25
"""s. A host that falls further behind the clock does not catch up."""
_CODE_LETTERS, _CODE_LENGTH = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789", 8


def _new_code() -> str:
    return "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))


class Hosting(Settings):
    players: int = Field(2, ge=1, le=MAX_GRID, description="seats for those who join")
    races: int = Field(1, ge=1, le=MAX_RACES, description="one after another, on the tracks in turn")
    opponents: Literal["scripted", "expert"] = Field("scripted", description="drives the other cars")
    skill: float = Field(1.0, ge=0, le=1, description="the pace of that driver")
    real_time: bool = Field(False, description="keep to the clock even with no person in the race")
    step_time: float = Field(1.0, gt=0, le=3600, description="s that a step in lockstep waits for a player")
    wait: float = Field(600.0, gt=0, le=86_400, description="s that a race waits for its players to be ready")
    seed: int = Field(0, ge=0, lt=2**62, description="picks the generated tracks and the order on the grid")
    listen: str = Field(
        "127.0.0.1", min_length=1, description="the address to listen on; 0.0.0.0 lets other machines join"
    )
    port: int = Field(7370, ge=0, le=65_535, description="0 takes any that is free")
    code: str = Field(
        default_factory=_new_code, pattern=rf"^[!-~]{{4,{MAX_CODE}}}$", description="that a player must give"
    )


@dataclass(eq=False)
class Log:
    """One race, for players to follow at their own pace."""

    number: int
    start: str
    """A checksum."""
    levels: bytearray = field(default_factory=bytearray)
    steps: int = 0
    starts_at: float | None = None
    result: dict[str, Any] | None = None
    following: "Log | None" = None


class Referee:
    def __init__(self, replica: Replica, options: Hosting, say: Callable[[str], object]) -> None:
        self.replica, self.options, self.say = replica, options, say
        self.roster = Roster(options.players, options.code)
        self._driver = Racer(replica.batch.fleet, options.opponents, options.skill)
        self.logs = [self._begin(0)]
        """The last two."""
        self._results: list[dict[str, Any]] = []
        self._news, self._due = asyncio.Event(), 0.0
        self._taken_over = np.zeros(replica.grid, int)

    @property
    def is_live(self) -> bool:
        """Agents in lockstep would finish the race before a person who has dropped could be back."""
        people = (each for each in self.roster.players if each.hello.is_person)
        return self.options.real_time or any(
            each.is_connected or (each.has_driven and self._may_return(each)) for each in people
        )

    @property
    def names(self) -> list[str]:
        names = [each.name for each in self.roster.players]
        return names + [self.options.opponents] * (self.replica.grid - len(names))

    def notify(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def news(self) -> None:
        await self._news.wait()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        if not condition():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not condition():
                        await self.news()

    def hear(self, player: Player, message: Input | Done) -> None:
        log = self.logs[-1]
        if message.race > log.number or (
            message.race == log.number and message.step > log.steps + MOST_AHEAD * self.replica.rate
        ):
            raise NetworkError(f"step {message.step} of race {message.race} is too far ahead")
        if isinstance(message, Done):
            self._note(player, message)
        elif message.race == log.number:
            player.take(message)
        self.notify()

    def grid_of(self, log: Log) -> Grid:
        left = None if log.starts_at is None or log.steps else max(log.starts_at - time.monotonic(), 0.0)
        return Grid(race=log.number, names=self.names, checksum=log.start, countdown=left)

    def steps_of(self, log: Log, first: int) -> Steps:
        stop, size = min(first + MAX_BATCH, log.steps), len(log.levels) // log.steps
        levels = np.frombuffer(log.levels[first * size : stop * size], np.int16)
        checksum = (
            None if stop < log.steps else log.result["checksum"] if log.result else self.replica.checksum()
        )
        controls = levels.reshape(stop - first, -1, len(CONTROLS)).tolist()
        return Steps(race=log.number, first=first, controls=controls, checksum=checksum, is_live=self.is_live)

    def results(self) -> list[dict[str, Any]]:
        """Of the races so far, with whether each player has told of the same end."""
        for result in self._results:
            for car in result["standings"]:
                if car["seat"] < len(self.roster.players):
                    done = self.roster.players[car["seat"]].done.get(result["race"])
                    car["agrees"] = done and done.checksum and done.checksum == result["checksum"]
        return self._results

    async def run(self) -> None:
        if not await self._await_players(self._present, True):
            raise NetworkError(f"no player was ready within {self.options.wait:g} s")
        await self._race(self.logs[-1])
        while self.logs[-1].number + 1 < self.options.races and await self._gather():
            await self._race(self.logs[-1])
        await self.until(self._have_all_gone, FAREWELL_TIME)

    def _begin(self, race: int) -> Log:
        self.replica.begin(race)
        self._driver.wishes()  # It plans for the track now, and not once the clock runs.
        return Log(race, self.replica.checksum())

    def _present(self) -> list[Player]:
        return [each for each in self.roster.players if each.is_connected]

    def _may_return(self, player: Player) -> bool:
        return player.left_at is None or time.monotonic() - player.left_at < REJOIN_TIME

    def _have_all_gone(self) -> bool:
        racing = (each for each in self.roster.players if self.logs[-1].number not in each.done)
        return not any(each.is_connected or (each.is_ready and self._may_return(each)) for each in racing)

    def _note(self, player: Player, done: Done) -> None:
        """A player who has finished a race, or will not."""
        player.done.setdefault(done.race, done)
        end = self._results[done.race]["checksum"] if done.race < len(self._results) else None
        if done.checksum not in (None, end):
            self.say(f"The state of {player.name} differs from the host's at step {done.step}.")
        if done.race == self.logs[-1].number and not end:
            player.clear()

    async def _gather(self) -> bool:
        """For the next race, those who drove in the last or gave it up, and those who have joined since."""
        last = self.logs[-1]
        raced = [each for each in self.roster.players if each.is_ready or last.number in each.done]
        for player in self.roster.players:
            player.clear()
        last.following = self._begin(last.number + 1)
        self.logs = [last, last.following]
        self.notify()

        def expected() -> list[Player]:
            return [*filter(self._may_return, raced), *(each for each in self._present() if each.is_new)]

        if await self._await_players(expected, False):
            return True
        self.say(f"No player is ready for race {last.number + 2}, so the host stops.")
        return False

    async def _await_players(self, expected: Callable[[], list[Player]], fills_seats: bool) -> bool:
        """Returns whether any is ready. People and empty seats get all of `wait`, and silent agents less."""
        limit, players = time.monotonic() + self.options.wait, self.roster.players

        def is_short() -> bool:
            return fills_seats and len(expected()) < self.options.players

        def are_ready() -> bool:
            return not is_short() and all(each.is_ready for each in expected())

        while not are_ready() and (now := time.monotonic()) < limit:
            has_time = is_short() or any(each.hello.is_person and not each.is_ready for each in expected())
            if not has_time and any(each.is_ready for each in players):
                limit = min(limit, now + READY_TIME)
            await self.until(are_ready, min(PATIENCE, limit - now))
        return any(each.is_ready for each in players)

    async def _race(self, log: Log) -> None:
        self._taken_over[:], self._due = 0, time.monotonic() + COUNTDOWN * self.is_live
        log.starts_at = self._due if self.is_live else None
        for player in self.roster.players:
            player.is_new = False
        self.say(f"Race {log.number + 1} starts, {'in real time' if self.is_live else 'in lockstep'}.")
        while not self.replica.is_over:
            self.notify()
            await self._pace(log)
            name_drivers(self.replica.batch, self.names)
            self.replica.step(levels := self._levels(log.steps))
            log.levels += levels.tobytes()
            log.steps += 1
        log.result = self.replica.result(log.number)
        for car in log.result["standings"]:
            if car["seat"] < len(self.roster.players):
                car["taken_over"] = int(self._taken_over[car["seat"]]) / self.replica.rate
        self._results.append(log.result)
        self.notify()

    async def _pace(self, log: Log) -> None:
        """Wait until the next step is due."""
        awaited = [each for each in self._present() if each.is_awaited]
        if awaited and not self.is_live:
            await self.until(
                lambda: all(
                    each.covered > log.steps or not (each.is_awaited and each.is_connected)
                    for each in awaited
                ),
                self.options.step_time,
            )
            for player in awaited:
                player.is_awaited &= player.covered > log.steps
            self._due = time.monotonic()
            return
        racing = [
            each for each in self.roster.players if log.number not in each.done and self._may_return(each)
        ]
        self._due = max(self._due + bool(racing) / self.replica.rate, time.monotonic() - MOST_BEHIND)
        await asyncio.sleep(self._due - time.monotonic())

    def _levels(self, step: int) -> Any:
        given = [each.controls_at(step, PATIENCE * self.replica.rate) for each in self.roster.players]
        levels = np.zeros((self.replica.grid, len(CONTROLS)), np.int16)
        if None in given or len(given) < len(levels):
            wishes = self._driver.wishes()
            levels[:] = as_levels(np.column_stack([wishes[name] for name in CONTROLS]))
        self._taken_over += 1
        for seat, controls in enumerate(given):
            if controls is not None:
                levels[seat], self.roster.players[seat].has_driven = controls, True
                self._taken_over[seat] -= 1
        return levels
