"""The searches of a fit, in their order: the handling, the engine and brakes, and the steering's faults."""

import itertools
import math
import statistics
from collections.abc import Callable
from typing import NamedTuple

from slipangle.physics.fitting import unknowns
from slipangle.physics.fitting.pieces import LEAST_PIECES, Pieces
from slipangle.physics.fitting.replay import Candidate, Replay
from slipangle.physics.fitting.search import MOST_ROUNDS, Search
from slipangle.physics.fitting.unknowns import Unknown, candidate

HANDLING, PACE = ("yaw_rate", "slip_angle", "ay"), ("speed", "ax")
"""The signals by which a car is compared, when it follows the logged speed and when the logged pedals."""
SAME, WORSE, HOPELESS = 2e-3, 0.02, 0.25
"""Shares by which the error changes when the speed controller loses its aids."""
CONTROL_RATES = 25, 50, 100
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
        if self._pedals is None:
            return self._carried(self._with_own_aids(start, listed))
        handling = self._search("handling", self._handling, start, listed)
        signals = {*self._pedals.logged, *filter(self._pedals.pieces.has, ["brake"])}
        driveline = unknowns.of_pedals(start.car, signals)
        listed = [each for each in listed if each.name not in {other.name for other in driveline}]
        tyres = candidate(start, {each: value for each, value in handling.moved.items() if each in listed})
        pace = self._search("engine and brakes", self._pedals, tyres, driveline)
        again = self._with_own_aids(candidate(start, pace.moved), listed)
        return self._carried(Outcome(again.best, again.moved | pace.moved, again.doubts | pace.doubts))

    def _with_own_aids(self, start: Candidate, listed: list[Unknown]) -> Outcome:
        """The speed controller's ABS and traction control hide wheels that truly locked or spun.

        The tyres would be bent to explain those. So the car does without, unless the aids are needed to hide
        the controller's own blunders, as when it shifts in a bend by guessed gears.
        """
        aided = self._search("handling", self._handling, start, listed)
        misfit = self._misfit(aided.best)
        if not SAME < abs(self._misfit(_unaided(aided.best)) / misfit - 1) < HOPELESS:
            return aided
        bare = self._search("handling, with no aids", self._handling, _unaided(start), listed)
        if self._misfit(bare.best) > (1 + WORSE) * misfit:
            return aided
        control = {"speed_control": start.car.speed_control}
        return bare._replace(best=bare.best._replace(car=bare.best.car.model_copy(update=control)))

    def _misfit(self, tried: Candidate) -> float:
        """The geometric mean of the signals' RMS errors."""
        errors = self._handling.errors([tried]).values()
        return statistics.geometric_mean(math.sqrt((each**2).mean()) + 1e-12 for each in errors)

    def _search(self, name: str, replay: Replay, base: Candidate, listed: list[Unknown]) -> Outcome:
        rounds, done = itertools.count(1), self._done
        self._done += 1

        def on_round() -> None:
            self._on_progress(min((done + min(next(rounds) / (3 * MOST_ROUNDS), 1)) / self._count, 1.0), name)

        search = Search(replay, base, listed, on_round)
        point, doubts = search.run()
        return Outcome(search.candidate(point), search.moved(point), dict(zip(listed, doubts, strict=True)))

    def _carried(self, outcome: Outcome) -> Outcome:
        """Moves the steering's faults into the car. Those of a steering wheel's sensor stay with the log."""
        car, faults = outcome.best.car, dict(outcome.best.corrections)
        names = ["steer_scale", "steer_offset"] * self._is_ratio_known
        if faults.get("steer_delay", 0) > 0:
            names.append("steer_delay")
            gain = car.steering.gain * (faults.get("steer_scale", 1.0) if self._is_ratio_known else 1.0)
            self._notes.append(_delay_note(faults["steer_delay"], car.steering.lag, gain))
        listed = [*unknowns.in_place_of(car, {name: faults.pop(name) for name in names if name in faults})]
        if not listed:
            return outcome
        base = candidate(Candidate(car, faults), {each: each.value(0) for each in listed})
        last = self._search("steering", self._handling, base, listed)
        known = {each.name for each in outcome.doubts}
        added = {each: doubt for each, doubt in last.doubts.items() if each.name not in known}
        return Outcome(last.best, outcome.moved, outcome.doubts | added)


def _unaided(aided: Candidate) -> Candidate:
    return aided._replace(car=aided.car.replace({"speed_control.assists": False}))


def _delay_note(delay: float, lag: float, gain: float) -> str:
    """Whole steps of delay, and the rest as lag. `gain` is from before it made up for a longer lag."""
    ways = []
    for hz in CONTROL_RATES:
        if steps := math.floor(delay * hz + 0.25):
            rest = max(lag + delay - steps / hz, 0)
            ways.append(f"action_delay = {steps} and steering.lag = {rest:.3f} at control_hz = {hz}")
    first = f"steering.gain = {gain:.3g}, with " * (gain != 1)
    apart = f". To keep them apart in an env, set {first}{'; or '.join(ways)}" if ways else ""
    return (
        f"The steering has a delay of {delay:.3f} s, and then a lag of {lag:.3f} s. The car's steering.lag "
        f"stands for both, so it needs no action_delay{apart}"
    )
