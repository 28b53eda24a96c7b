"""Cuts logs into the short pieces that a car drives open loop, and sets some aside to score on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError
from slipangle.physics.fitting.logs.channels import Channel
from slipangle.physics.fitting.logs.reading import Log
from slipangle.physics.tracks.track import Floats

SECONDS = 2.0
LEAD_IN = 0.5
"""s that a car drives before each piece, unscored, while its steering, springs and tyres settle."""
LEAST_SPEED = 0.3
"""In units of sqrt(gravity * wheelbase): 1.5 m/s for a road car."""
HOLD_EVERY, LEAST_PIECES = 4, 4
MOST_FITTED, MOST_SCORED = 150, 500
BETWEEN_LOGS, MARGIN = 100.0, 4.0
"""s."""
CLOSED = 0.03
INPUTS = ("steer_angle", "speed", "yaw_rate")


class Samples(NamedTuple):
    """What a channel logged within the pieces."""

    piece: NDArray[np.intp]
    time: Floats
    """s into the piece."""
    values: Floats


class Pieces(NamedTuple):
    channels: dict[str, Channel]
    starts: Floats
    """s on the clock of the channels."""

    def samples(self, name: str) -> Samples:
        time, values = self.channels[name]
        piece = np.searchsorted(self.starts, time) - 1
        inside = (piece >= 0) & (time <= self.starts[piece] + SECONDS)
        return Samples(piece[inside], (time - self.starts[piece])[inside], values[inside])

    def has(self, name: str) -> bool:
        return name in self.channels and len(self.samples(name).piece) > 1

    def covered_by(self, *names: str) -> "Pieces":
        known = [self.channels[name].covers(self.starts - LEAD_IN, self.starts + SECONDS) for name in names]
        return Pieces(self.channels, self.starts[np.all(known, axis=0)])

    def on_the_throttle(self) -> "Pieces":
        """Those in which the throttle never closes."""
        throttle = self.channels["throttle"].at(self.starts[:, None] + np.linspace(-LEAD_IN, SECONDS, 50))
        return Pieces(self.channels, self.starts[throttle.min(axis=1) > CLOSED]).covered_by("throttle")

    def cropped(self) -> "Pieces":
        """Less the parts of a long log that no piece comes near, which would slow every replay."""
        channels = {}
        for name, (time, values) in self.channels.items():
            before = np.searchsorted(self.starts, time + LEAD_IN + MARGIN) - 1
            if (kept := (before >= 0) & (time < self.starts[before] + SECONDS + MARGIN)).sum() > 2:
                channels[name] = Channel(time[kept], values[kept])
        return Pieces(channels, self.starts)

    def at_most(self, count: int) -> "Pieces":
        """Spread evenly."""
        chosen = np.linspace(0, len(self.starts) - 1, min(count, len(self.starts)))
        return Pieces(self.channels, self.starts[chosen.round().astype(int)])


def cut(logs: Sequence[Log], car: Car) -> tuple[Pieces, Pieces]:
    """Those to fit, and those to score on. Of a long log, the fit takes those that steer the most."""
    channels, least = _joined(logs), LEAST_SPEED * math.sqrt(car.chassis.gravity * car.chassis.wheelbase)
    time, speed = channels["speed"].time, channels["speed"].values
    starts = np.concatenate(
        [_starts(channels, *span) for span in _moving(time, speed > least)] or [np.empty(0)]
    )
    if len(starts) < LEAST_PIECES:
        raise InputError(
            f"{' and '.join(log.name for log in logs)}: has {len(starts)} pieces of {SECONDS:g} s in "
            f"which the car drives at over {least:.2g} m/s with no gap in steering, speed or yaw rate; "
            f"a fit needs {LEAST_PIECES}"
        )
    is_held = np.arange(len(starts)) % HOLD_EVERY == HOLD_EVERY - 2
    fitted, scored = Pieces(channels, starts[~is_held]), Pieces(channels, starts[is_held])
    return _liveliest(fitted).cropped(), scored.at_most(MOST_SCORED).cropped()


def _joined(logs: Sequence[Log]) -> dict[str, Channel]:
    """One after another on one clock. A steering ratio that is yet to be found is one for all."""
    parts: dict[str, list[Channel]] = {}
    start = 0.0
    for log in logs:
        for name, channel in log.channels.items():
            scale = log.steering_ratio / logs[0].steering_ratio if name == "steer_angle" else 1.0
            parts.setdefault(name, []).append(Channel(channel.time + start, channel.values * scale))
        start += max(channel.time[-1] for channel in log.channels.values()) + BETWEEN_LOGS
    return {name: Channel(*map(np.concatenate, zip(*each, strict=True))) for name, each in parts.items()}


def _moving(time: Floats, is_moving: NDArray[np.bool_]) -> list[tuple[float, float]]:
    edges = np.flatnonzero(np.diff(is_moving, prepend=False, append=False)).reshape(-1, 2)
    spans = zip(time[edges[:, 0]], time[edges[:, 1] - 1], strict=True)
    return [(start, end) for start, end in spans if end - start >= LEAD_IN + SECONDS]


def _starts(channels: dict[str, Channel], start: float, end: float) -> Floats:
    """Back to back, in each part of the span that has no gap."""
    spans = np.array([[start, end]])
    for name in INPUTS:
        own = channels[name].spans()
        first, last = np.maximum.outer(spans[:, 0], own[:, 0]), np.minimum.outer(spans[:, 1], own[:, 1])
        is_long = last - first >= LEAD_IN + SECONDS
        spans = np.column_stack([first[is_long], last[is_long]])
    return np.concatenate(
        [np.arange(a + LEAD_IN, b - SECONDS + 1e-9, SECONDS) for a, b in spans] or [np.empty(0)]
    )


def _liveliest(pieces: Pieces) -> Pieces:
    """Half are spread evenly, and half are those of the rest whose yaw rate changes the most."""
    if len(pieces.starts) <= MOST_FITTED:
        return pieces
    even = pieces.at_most(MOST_FITTED // 2).starts
    rest = np.setdiff1d(pieces.starts, even)
    yaw_rates = pieces.channels["yaw_rate"].mean_at(rest[:, None] + np.linspace(0, SECONDS, 9), SECONDS / 8)
    lively = rest[np.argsort(-np.ptp(yaw_rates, axis=1))[: MOST_FITTED - len(even)]]
    return Pieces(pieces.channels, np.union1d(even, lively))
