"""How a car does on the pieces that were not fitted."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from slipangle.physics.fitting.pieces import Pieces, Samples
from slipangle.physics.fitting.replay import Candidate, Replay
from slipangle.physics.fitting.stages import HANDLING, PACE, by_pedals
from slipangle.physics.tracks.track import Floats

POOR = 0.35
"""Of the spread of the yaw rate. A greater error gets a note."""
BEHIND = 0.05
"""Of the mean speed. So does a car that misses the speed by more."""
INPUT_FAULTS = {"steer_delay", "steer_stepped"}


class Trace(NamedTuple):
    logged: Samples
    model: Floats

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean((self.model - self.logged.values) ** 2)))


def traces_of(candidate: Candidate, pieces: Pieces) -> dict[str, Trace]:
    replays = filter(None, (Replay(pieces, HANDLING), by_pedals(pieces)))
    return {name: trace for replay in replays for name, trace in _traces(replay, candidate).items()}


def _traces(replay: Replay, candidate: Candidate) -> dict[str, Trace]:
    errors = replay.errors([candidate], scoring=True)
    return {name: Trace(logged, logged.values + errors[name][0]) for name, logged in replay.logged.items()}


def scores_of(traces: Mapping[str, Trace]) -> dict[str, float | None]:
    return {f"{name}_rmse": traces[name].rmse if name in traces else None for name in HANDLING + PACE}


def remarks(best: Candidate, pieces: Pieces, is_ratio_known: bool) -> Iterator[str]:
    replay = Replay(pieces, ["yaw_rate", "speed"])
    yaw_rate, speed = _traces(replay, best).values()
    if yaw_rate.rmse > POOR * np.std(yaw_rate.logged.values):
        yield "The fit is poor. Check the sheet's mass and wheelbase, and the log's units and noise"
    if speed.rmse > BEHIND * np.mean(speed.logged.values):
        yield "The car cannot keep to the logged speed. Check the sheet's engine, gears and brakes"
    if not is_ratio_known:
        yield "The log has the angle of a steering wheel, so its ratio was fitted too. Give it if you know it"
    elif INPUT_FAULTS & best.corrections.keys():
        others = {name: value for name, value in best.corrections.items() if name not in INPUT_FAULTS}
        plain = np.degrees(_traces(replay, Candidate(best.car, others))["yaw_rate"].rmse)
        yield f"With the steering just as it was logged, the yaw rate is off by {plain:.2f} deg/s"
