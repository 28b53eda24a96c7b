"""What a host knows of its players: who has which seat, and what each has asked of its car."""

import collections
import math
import secrets
from dataclasses import dataclass, field

from slipangle.envs.network.messages import PROTOCOL, RELEASE, Done, Hello, Input
from slipangle.physics.common.errors import NetworkError


@dataclass(eq=False)
class Player:
    seat: int
    hello: Hello
    left_at: float | None = None
    """When its connection ended."""
    has_driven: bool = False
    """Whether any of its inputs has counted in a race."""
    is_new: bool = True
    """Whether it has joined or restarted since the last race started."""
    is_awaited: bool = False
    """Whether a race in lockstep waits for it. Once it has been late, it must speak again first."""
    covered: float = -math.inf
    """The step of this race up to which it has given inputs."""
    inputs: collections.deque[Input] = field(default_factory=collections.deque)
    """The one in force, and later ones."""
    done: dict[int, Done] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.hello.name or f"Player {self.seat + 1}"

    @property
    def is_connected(self) -> bool:
        return self.left_at is None

    @property
    def is_ready(self) -> bool:
        return bool(self.inputs)

    def take(self, given: Input) -> None:
        """One that it sends again, as after a break, changes nothing."""
        if not self.inputs or given.step > self.inputs[-1].step:
            self.inputs.append(given)
            self.covered = given.step + given.hold
        self.is_awaited = True
        self.done.pop(given.race, None)  # It has come back to a race that it had left.

    def clear(self) -> None:
        self.inputs.clear()
        self.covered, self.is_awaited = -math.inf, False

    def controls_at(self, step: int, patience: float) -> list[int] | None:
        """A late input counts from when it comes. The last one holds for `patience` steps more."""
        while len(self.inputs) > 1 and self.inputs[1].step <= step:
            self.inputs.popleft()
        has_input = step < self.covered + patience and self.inputs[0].step <= step
        return self.inputs[0].controls if has_input else None


class Roster:
    def __init__(self, seats: int, code: str) -> None:
        self.seats, self._code = seats, code
        self.players: list[Player] = []

    def admit(self, hello: Hello) -> Player:
        """Into the seat that it had, by its key or else by its name, or into the next."""
        self._check(hello)
        player = self._known(hello) or self._free(hello)
        if player.hello.key != hello.key:
            player.clear()
            player.is_new = True
        player.hello, player.left_at = hello, None
        return player

    def _check(self, hello: Hello) -> None:
        if not _are_equal(hello.code.upper(), self._code.upper()):
            raise NetworkError("the join code is wrong")
        if (hello.version, hello.protocol) != (RELEASE, PROTOCOL):
            raise NetworkError(
                f"the host runs slipangle {RELEASE} with protocol {PROTOCOL}, and this player "
                f"{hello.version} with protocol {hello.protocol}; install the same release on both"
            )

    def _free(self, hello: Hello) -> Player:
        """Who leaves without having driven has no claim on a seat."""
        for player in self.players:
            if not (player.is_connected or player.has_driven):
                return player
        if len(self.players) == self.seats:
            raise NetworkError(f"all {self.seats} seats for players are taken")
        self.players.append(player := Player(len(self.players), hello))
        return player

    def _known(self, hello: Hello) -> Player | None:
        same = [each for each in self.players if hello.key and _are_equal(each.hello.key, hello.key)]
        if hello.resume and not same:  # In any other seat, it would watch one car and drive another.
            raise NetworkError("the seat has gone to another player, or this is a new host; join again")
        named = [each for each in self.players if hello.name in (each.name, each.hello.name)]
        same += [each for each in named if not each.is_connected]
        if not same and named and hello.name:
            raise NetworkError(f"the name {hello.name!r} is taken")
        return same[0] if same else None


def _are_equal(one: str, other: str) -> bool:
    return secrets.compare_digest(one.encode(), other.encode())
