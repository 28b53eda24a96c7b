"""A log's columns side by side, so that their units and signs can be tried against what any car obeys."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.fitting.logs.channels import Channel
from slipangle.physics.fitting.logs.picking import Source
from slipangle.physics.fitting.logs.titles import CHANNELS
from slipangle.physics.tracks.track import Floats

SMOOTHING = 0.2
"""s over which channels are averaged before they are compared."""
MOST_MOMENTS, LEAST_MOMENTS = 3000, 20
MOVING = 0.2
"""Of the log's top speed."""
AGREEMENT, CORRELATED = 1.4, 0.6
"""Two measures of one thing differ by less than this factor, and correlate by more than this."""


class Unit(NamedTuple):
    symbol: str
    """Empty if the log states it."""
    size: float


class Moments:
    """Times at which the car moves. `speed` and `yaw_rate` are as logged then, with their signs settled.

    The yaw rate decides which way is left. A car is much the same in a mirror, so all need only agree.
    """

    def __init__(self, sources: Mapping[str, Source], steering: Source, notes: list[str]) -> None:
        self.sources, self.steering, self.notes = sources, steering, notes
        speed, yaw_rate = sources["speed"], sources["yaw_rate"]
        times = yaw_rate.channel.time
        times = times[speed.channel.covers(times, times) & steering.channel.covers(times, times)]
        speeds = speed.channel.mean_at(times, SMOOTHING)
        self.forward, self.left = speed.sign or (-1 if speeds.sum() < 0 else 1), yaw_rate.sign or 1
        times = times[self.forward * speeds > MOVING * peak(speeds)] if len(times) else times
        if len(times) < LEAST_MOMENTS or times[-1] - times[0] < 1:
            raise InputError(
                "has next to no time at which the car moves, with steering, speed and yaw rate logged"
            )
        self.times = times[:: -(-len(times) // MOST_MOMENTS)]
        self.speed, self.yaw_rate = self.forward * self.values(speed), self.left * self.values(yaw_rate)

    def values(self, source: Source) -> Floats:
        return source.channel.mean_at(self.times, SMOOTHING)

    def known(self, source: Source) -> NDArray[np.bool_]:
        return source.channel.covers(self.times, self.times)

    def matching(self, source: Source, expected: Floats) -> tuple[Unit, int] | None:
        """The unit and the sign under which a column is a second measure of `expected`, if there are any."""
        if (known := self.known(source)).sum() < LEAST_MOMENTS:
            return None
        values, expected = self.values(source)[known], expected[known]
        agreement = correlation(values, expected)
        for unit in possible_units(source) if abs(agreement) > CORRELATED else ():
            if 1 / AGREEMENT < unit.size * np.std(values) / np.std(expected) < AGREEMENT:
                return unit, source.sign or (1 if agreement > 0 else -1)
        return None

    def take(self, source: Source, unit: Unit, sign: int) -> Channel:
        """In SI units and ISO axes, with a note of whatever was worked out."""
        if unit.symbol and unit.size != 1:
            self.notes.append(
                f"Read {shown(source.title)} in {unit.symbol}, to agree with the other channels"
            )
        if sign < 0 and not source.sign:
            self.notes.append(f"Turned the sign of {shown(source.title)}, to agree with the other channels")
        return source.channel.scaled(sign * unit.size)


def possible_units(source: Source) -> list[Unit]:
    """The one that is written; or else the usual ones, with SI first."""
    if source.size:
        return [Unit("", source.size)]
    units = CHANNELS[source.name].units
    return [Unit(symbol, units[symbol][0]) for symbol in [*units][: 3 if "mph" in units else 2]]


def misfit(target: Floats, *terms: tuple[Floats, float, float]) -> tuple[float, float]:
    """The share of `target` that a constant and terms of bounded weight leave, and the first weight."""
    from scipy.optimize import lsq_linear

    columns, low, high = zip(*terms, strict=True)
    table = np.column_stack(columns)
    found = lsq_linear(table - table.mean(axis=0), target - target.mean(), (low, high), method="bvls")
    return float(np.std(found.fun) / (np.std(target) + 1e-12)), float(found.x[0])


def is_close(share: float, least: float) -> bool:
    """Whether a misfit is as good as the least one."""
    return share <= 1.5 * least + 0.05


def correlation(first: Floats, second: Floats) -> float:
    return float(np.cov(first, second, bias=True)[0, 1] / (np.std(first) * np.std(second) + 1e-30))


def peak(values: Floats) -> float:
    return float(np.quantile(abs(values), 0.99))
