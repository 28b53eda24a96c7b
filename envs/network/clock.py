"""How far a player must be into a race in real time, for its inputs to reach the host when they are due."""

import collections
import math

SAMPLES = 120
TRIP_SHARE, SLACK = 0.8, 0.035
"""The share of recent round trips to allow for, and s more."""
SLEW, LEAP = 0.05, 0.25
"""The share by which it may run fast or slow; and s of error, past which it leaps."""


class Clock:
    def __init__(self) -> None:
        self._offsets: collections.deque[float] = collections.deque(maxlen=SAMPLES)
        self._trips: collections.deque[float] = collections.deque(maxlen=4 * SAMPLES)
        self._offset, self._asked_at = math.inf, 0.0

    @property
    def is_running(self) -> bool:
        return bool(self._offsets)

    def hear(self, race_time: float, arrived_at: float, round_trip: float) -> None:
        self._offsets.append(race_time - arrived_at)
        self._trips.append(round_trip)

    def race_time(self, now: float) -> float:
        """The message that came quickest tells the host's time best."""
        wanted = max(self._offsets) + sorted(self._trips)[int(TRIP_SHARE * len(self._trips))] + SLACK
        error, most = wanted - self._offset, SLEW * (now - self._asked_at)
        self._offset = wanted if abs(error) > LEAP else self._offset + min(max(error, -most), most)
        self._asked_at = now
        return now + self._offset
