"""Gives each car of a race that is no row to its driver."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.actions import COMMANDS
from slipangle.envs.core.disturbances import Queue
from slipangle.envs.core.observer import Observer
from slipangle.envs.core.packing import pack_actions, pack_stores
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.rules import Rules
from slipangle.envs.core.task import Task
from slipangle.envs.drivers.racer import Racer
from slipangle.envs.policies.finding import DRIVERS, SCRIPTED, policy_file
from slipangle.envs.policies.trained import NetworkPolicy, read_policy
from slipangle.envs.races.marshals import Marshals, TrainedOpponent, drive_by_network
from slipangle.envs.races.settings import SELF, RaceSettings
from slipangle.physics.common.errors import InputError, blaming, shown
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import ServoCar, World
from slipangle.physics.races.grid import lane_values
from slipangle.physics.simd import WIDTH, Blocks, Code

Bench = dict[tuple[str, float], Racer]
"""Scripted drivers by style and skill. They outlast a change of opponents, since planning takes long."""


class Opponents:
    """Scripted and trained ones drive in the kernel. Any other function is one of the `callers`."""

    def __init__(self, task: Task, settings: RaceSettings, fleet: Fleet, bench: Bench) -> None:
        self._task, self._settings, self._fleet = task, settings, fleet.whole
        self._bench = bench
        self.marshals = Blocks(Marshals, WIDTH)
        self.racers: list[Racer] = []
        self.callers: list[tuple[Callable[[Any], Any], NDArray[np.intp]]] = []
        """With the lanes of each."""
        self._count, self._lane_seats = 0, lane_values(settings.grid)["seat"]
        self.channels = np.tile([name in settings.actions for name in COMMANDS], (WIDTH, 1))
        """By lane, which of the servo's commands its driver gives."""
        self.is_blind = np.zeros(WIDTH, bool)
        for (driver, skill), seats in self._by_driver():
            self._seat(driver, skill, seats)
        self.marshals.write("opponent_count", self._count)

    def _by_driver(self) -> Iterator[tuple[tuple[Any, float], list[int]]]:
        pairs = zip(self._settings.pilots, self._settings.skills, strict=True)
        keys = [(driver, skill if driver in DRIVERS else 1.0) for driver, skill in pairs]
        for seat, key in enumerate(keys):
            if key[0] != SELF and keys.index(key) == seat:
                yield key, [other for other, each in enumerate(keys) if each == key]

    def _seat(self, driver: Any, skill: float, seats: list[int]) -> None:
        if callable(driver) and not isinstance(driver, NetworkPolicy):
            self.callers.append((driver, self._fleet.seating.race_lanes[:, seats].ravel()))
            return
        path, lanes = f"opponents.{self._count}.", np.isin(self._lane_seats, seats)
        self.marshals.write(f"{path}lanes", lanes)
        self._count += 1
        if driver in DRIVERS:
            if (driver, skill) not in self._bench:
                self._bench[driver, skill] = Racer(self._fleet, driver, skill)
            self.racers.append(racer := self._bench[driver, skill])
            if driver == SCRIPTED and len(self._bench) == 1:
                # It plans quickly, and so the usual race takes no more memory as it meets new tracks.
                racer.plan(range(len(self._fleet.tracks)))
            self.marshals.link(f"{path}drive", racer.code)
            self.marshals.link(f"{path}numbers", racer.numbers)
            self.channels[lanes], self.is_blind[lanes] = False, True
            return
        policy = (
            driver
            if callable(driver)
            else read_policy(policy_file(driver, self._task.env_id, "opponents", (SELF,)))
        )
        with blaming(
            "autopilot" if self._settings.drivers[seats[0]] == SELF else f"opponents[{seats[0] - 1}]"
        ):
            self._seat_network(path, policy)
        self.channels[lanes] = [name in policy.header.action_names for name in COMMANDS]

    def _seat_network(self, path: str, policy: NetworkPolicy) -> None:
        """It keeps the sensors and channels that it learned with, free of the env's noise and delays."""
        header, rules, marshals = policy.header, Blocks(Rules), self.marshals
        if header.sight:
            raise InputError(
                'sees images, which only rows are given; seat it as "self", and step it yourself'
            )
        steps_held = self._settings.control_hz / header.control_hz
        if steps_held % 1:
            raise InputError(f"acts at {header.control_hz:g} Hz, so control_hz must be a multiple of that")
        learned = {
            name: header.env.get(name)
            for name in ("sensors", "actions", "action_ranges", *header.env["sensors"])
        }
        given = {name: getattr(self._settings, name) for name in ("grid", "opponents", "laps")}
        own = self._task.settings(
            **given, **{name: each for name, each in learned.items() if each is not None}
        )
        rig = Rig.of(self._task, own, self._fleet.wheel_count, self._fleet.kind)
        if (names := Observer(rig, own, rules, self._fleet).names) != header.observation_names:
            odd = sorted({*names} ^ {*header.observation_names})
            raise InputError(f"was trained on other observations than these cars give: {shown(odd)}")
        pack_actions(rules, own)
        kinds = ServoCar, World, self._task.episode, TrainedOpponent
        marshals.link(f"{path}drive", Code(drive_by_network, kinds))
        marshals.link(f"{path}numbers", policy.network)
        marshals.link(f"{path}stores", pack_stores(rules=rules, queues=Blocks(Queue, 1, 1)))
        marshals.write(f"{path}is_trained", True)
        marshals.write(f"{path}steps_held", steps_held)
