"""The searches of a fit, in their order: the handling, the engine and brakes, and the steering's faults."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

from slipangle.physics.fitting import unknowns
from slipangle.physics.fitting.pieces import LEAST_PIECES, Pieces
from slipangle.physics.fitting.replay import Candidate, Replay
from slipangle.physics.fitting.search import MOST_ROUNDS, Search
from slipangle.physics.fitting.unknowns import STEER, Unknown, candidate, value_of

HANDLING, PACE = ("yaw_rate", "slip_angle", "ay"), ("speed", "ax")
"""The signals by which a car is compared, when it follows the logged speed and when the logged pedals."""
Progress = Callable[[float, str], None]
"""Takes the share that is done, and what is being done."""


class Outcome(NamedTuple):
    best: Candidate
    moved: dict[Unknown, float]
    """The value of each unknown that left its start."""
    doubts: dict[Unknown, float]
    """What is left of each, as a share."""


def by_pedals(pieces: Pieces) -> Replay | None:
    """If the log has a throttle. With no brake logged, only the pieces on the throttle count."""
    if not pieces.has("throttle"):
        return None
    usable = pieces.covered_by("throttle", "brake") if pieces.has("brake") else pieces.on_the_throttle()
    return Replay(usable, PACE, by_pedals=True) if len(usable.starts) else None


class Stages:
    def __init__(self, pieces: Pieces, is_ratio_known: bool, notes: list[str], on_progress: Progress) -> None:
        self._handling, self._pedals = Replay(pieces, HANDLING), by_pedals(pieces)
        self._is_ratio_known, self._notes, self._on_progress = is_ratio_known, notes, on_progress
        if self._pedals and len(self._pedals.pieces.starts) < LEAST_PIECES - 1:
            self._pedals = None
        if not self._pedals and pieces.channels.keys() & {"throttle", "brake"}:
            notes.append("Left the engine and the brakes as they were: too little of the log has both pedals")
        self._done, self._count = 0, 3 if self._pedals else 1

    def run(self, start: Candidate) -> Outcome:
        """The engine needs tyres that are near the truth, and then the tyres gain from a true engine."""
        listed = unknowns.of_handling(start.car, {*self._handling.logged}, self._is_ratio_known)
        handling = self._search("handling", self._handling, start, listed)
        if self._pedals is None:
            return self._carried(handling)
        signals = {*self._pedals.logged, *filter(self._pedals.pieces.has, ["brake"])}
        driveline = unknowns.of_pedals(start.car, signals)
        listed = [each for each in listed if each.name not in {other.name for other in driveline}]
        tyres = candidate(start, {each: value for each, value in handling.moved.items() if each in listed})
        pace = self._search("engine and brakes", self._pedals, tyres, driveline)
        again = self._search("handling", self._handling, candidate(start, pace.moved), listed)
        return self._carried(Outcome(again.best, again.moved | pace.moved, again.doubts | pace.doubts))

    def _search(self, name: str, replay: Replay, base: Candidate, listed: list[Unknown]) -> Outcome:
        rounds, done = itertools.count(1), self._done
        self._done += 1

        def on_round() -> None:
            self._on_progress(min((done + min(next(rounds) / (3 * MOST_ROUNDS), 1)) / self._count, 1.0), name)

        search = Search(replay, base, listed, on_round)
        point, doubts = search.run()
        return Outcome(search.candidate(point), search.moved(point), dict(zip(listed, doubts, strict=True)))

    def _carried(self, outcome: Outcome) -> Outcome:
        """Moves into the car the steering's faults that it can hold: a delay, and wheels that turn less."""
        car, faults, listed = outcome.best.car, dict(outcome.best.corrections), []
        if faults.get("steer_delay", 0) > 0:
            delay, lag = faults.pop("steer_delay"), car.steering.lag
            listed.append(Unknown("steering.lag", lag + delay, 0.3, high=5))
            self._notes.append(
                f"The steering has a delay of {delay:.3f} s, and then a lag of {lag:.3f} s. A car has no "
                "delay, so steering.lag stands for both; to keep them apart, state that lag and give the "
                "env an action_delay"
            )
        if self._is_ratio_known and (scale := faults.get("steer_scale", 1.0)) < 1:
            listed.append(Unknown(STEER, faults.pop("steer_scale") * value_of(car, STEER), 0.1, high=1))
            self._notes.append(
                f"The wheels turn by {scale:.0%} of the logged angle, so the car lists [[wheels]]"
            )
        if not listed:
            return outcome
        base = candidate(Candidate(car, faults), {each: each.start for each in listed})
        return outcome._replace(best=self._search("steering", self._handling, base, listed).best)
