"""A channel of a log, on its own clock, and the cleaning of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.track import Floats

GAP, GAP_STEPS = 0.25, 3.5
"""A pause of more than both, in s and in usual steps, is not bridged."""
RESTART = 1.0
"""s by which a clock goes back when it starts again. Less is rows out of order."""
MAX_RATE = 125.0
"""Hz. A quicker channel is averaged down."""
NEAR_ZERO = 0.1
"""Of a channel's peak."""
SPIKE_WINDOW = 5
SPIKE_STEPS, SPIKE_SPREAD = 4.0, 0.1
"""A spike leaves its neighbours by more than both: so many brisk steps, and this share of the range."""


class Channel(NamedTuple):
    time: Floats
    """s, rising."""
    values: Floats

    @property
    def step(self) -> float:
        """The usual s between samples. Bursts, as from a buffered logger, do not shorten it."""
        steps = np.diff(self.time)
        return float(steps[steps <= np.quantile(steps, 0.95)].mean()) if len(steps) else 0.0

    def scaled(self, factor: float) -> "Channel":
        return Channel(self.time, factor * self.values)

    def at(self, times: Floats) -> Floats:
        return np.asarray(np.interp(times, self.time, self.values))

    def mean_at(self, times: Floats, width: float) -> Floats:
        """The mean over `width` s around each time."""
        areas = np.diff(self.time) * (self.values[1:] + self.values[:-1]) / 2
        before = np.concatenate([[0.0], np.cumsum(areas)])

        def integral(until: Floats) -> Floats:
            last = np.clip(np.searchsorted(self.time, until) - 1, 0, None)
            return np.asarray(
                before[last] + (until - self.time[last]) * (self.values[last] + self.at(until)) / 2
            )

        return (integral(times + width / 2) - integral(times - width / 2)) / width

    def slope_at(self, times: Floats, width: float) -> Floats:
        """The rate of change of that mean."""
        return (self.mean_at(times + width / 2, width) - self.mean_at(times - width / 2, width)) / width

    def stepped(self) -> "Channel":
        """With each value held from halfway before its sample to halfway after."""
        middles, margins = (self.time[1:] + self.time[:-1]) / 2, np.diff(self.time) / 1000
        time = np.column_stack([middles - margins, middles + margins]).ravel()
        return Channel(time, np.repeat(self.values, 2)[1:-1])

    def spans(self) -> Floats:
        """The start and the end of each stretch with no gap, by row."""
        breaks = np.flatnonzero(np.diff(self.time) > max(GAP, GAP_STEPS * self.step))
        return np.column_stack([self.time[[0, *breaks + 1]], self.time[[*breaks, -1]]])

    def covers(self, starts: Floats, ends: Floats) -> NDArray[np.bool_]:
        """Whether it has no gap from each start to its end."""
        spans = self.spans()
        index = np.searchsorted(spans[:, 0], starts, side="right") - 1
        return np.asarray((index >= 0) & (ends <= spans[index, 1]))


def in_order(time: Floats, values: Floats, period: float) -> Channel:
    """Sorted, with one value for each time. Each restart of the clock puts the rest `period` later."""
    time = time + period * np.concatenate([[0], np.cumsum(np.diff(time) < -RESTART)])
    distinct, first = np.unique(time, return_index=True)
    return Channel(distinct, values[first])


def without_spikes(channel: Channel, least: float = SPIKE_SPREAD) -> Channel:
    """Less the samples that leave the median of their neighbours. Steps stay."""
    from scipy.ndimage import median_filter

    usual = median_filter(channel.values, SPIKE_WINDOW, mode="mirror")
    steps, spread = abs(np.diff(channel.values)), np.ptp(np.quantile(usual, [0.01, 0.99]))
    kept = abs(channel.values - usual) <= max(SPIKE_STEPS * np.quantile(steps, 0.9), least * spread)
    return Channel(channel.time[kept], channel.values[kept])


def without_holds(channel: Channel) -> Channel:
    """Less the repeats of a value that outlasts a gap. Near zero, that is a straight or a stop."""
    time, values = channel
    is_new = np.append(True, np.diff(values) != 0)
    run = np.cumsum(is_new) - 1
    lasts = np.diff(time[is_new], append=time[-1])[run]
    kept = is_new | (lasts <= GAP) | (abs(values) <= NEAR_ZERO * np.quantile(abs(values), 0.99))
    return Channel(time[kept], values[kept])


def stray_stamps(time: Floats) -> NDArray[np.bool_]:
    """Those that are far from their neighbours, and so are no restart of the clock."""
    from scipy.ndimage import median_filter

    known, strays = np.isfinite(time), np.zeros(len(time), bool)
    apart = abs(time[known] - median_filter(time[known], SPIKE_WINDOW, mode="mirror"))
    strays[known] = apart > RESTART + SPIKE_WINDOW * np.median(abs(np.diff(time[known])))
    return strays


def thinned(channel: Channel) -> Channel:
    if channel.step * MAX_RATE > 0.99:
        return channel
    bins = np.unique(np.floor(channel.time * 0.8 * MAX_RATE), return_inverse=True)[1]
    return Channel(*(np.bincount(bins, each) / np.bincount(bins) for each in channel))
