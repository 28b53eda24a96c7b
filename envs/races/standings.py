"""Who is ahead in a race, by how much, and who has finished."""

import functools
import math
import operator

from slipangle.envs.core.now import Now
from slipangle.envs.core.route import RouteEpisode
from slipangle.physics.races.grid import gap_along, goes_first
from slipangle.physics.races.slots import SLOT_LENGTHS
from slipangle.physics.simd import Ints, Lanes, Mask, clamp, ints, lanes, maximum, minimum, pick, ramp, where

PASSING_LENGTHS = 8.0
"""Car lengths over which a pass is paid, from as far behind to as far ahead."""


def race_length(now: Now) -> Lanes:
    """m, that of the longest car of the race."""
    own = now.car.spec.outline.half.x
    return 2.0 * functools.reduce(maximum, (pick(own, others) for others in now.rivals), own)


class Standings(RouteEpisode):
    position: Ints
    start_position: Ints
    gap_ahead: Lanes
    gap_behind: Lanes
    gap_to_leader: Lanes
    """These three are m along the track, or zero with no such car. One that has finished is at the line."""
    has_finished: Mask
    finish_time: Lanes
    behind_line: Lanes
    """m at the start. The line lies half a slot ahead of the leading car."""
    to_go: Lanes
    """m. A car that has finished counts as going on at the speed at which it did."""
    last_gain: Lanes
    lead: Lanes
    """Places ahead of the middle of the field, in which a rival nearby counts in part."""

    def past_finish(self, now: Now, laps: Ints | int = 1) -> Lanes:
        return super().past_finish(now, laps) - where(now.car.ground.course.closed, self.behind_line, 0.0)

    def line_up(self, now: Now) -> None:
        to_leader = functools.reduce(maximum, (gap_along(now.car, each) for each in now.rivals), lanes(0.0))
        self.behind_line = to_leader + 0.5 * SLOT_LENGTHS * race_length(now)
        self.to_go = -self.past_finish(now, self._laps(now))
        self._rank(now)
        self.start_position = self.position

    def update_standings(self, now: Now, may_finish: Mask) -> Lanes:
        """Returns the places gained in the step."""
        before, beyond = self.lead, self.past_finish(now, self._laps(now))
        self.to_go = where(self.has_finished, self.to_go - self.last_gain, -beyond)
        self.last_gain = where(self.has_finished, self.last_gain, self.gained)
        arrives = may_finish & ~self.has_finished & (beyond >= 0.0) & (self.gained > 0.0)
        self.finish_time = where(arrives, now.time - ramp(beyond / self.gained) * now.dt, self.finish_time)
        self.has_finished |= arrives
        self._rank(now)
        return self.lead - before

    def _laps(self, now: Now) -> Ints:
        return where(now.car.ground.course.closed, ints(now.settings.laps), 1)

    def _rank(self, now: Now) -> None:
        """Those that have finished rank by their times, and ahead of all that have not."""
        key = where(self.has_finished, 1.0 / (1.0 + self.finish_time), -maximum(self.to_go, 0.0))
        per_window = 1.0 / (PASSING_LENGTHS * race_length(now))
        ahead = [goes_first(now.world, others, pick(key, others), key) for others in now.rivals]
        left = maximum(self.to_go, 0.0)
        gaps = [left - pick(left, others) for others in now.rivals]
        self.position = functools.reduce(operator.add, map(ints, ahead), ints(1))
        self.gap_ahead, self.gap_behind = _nearest(gaps, ahead), _nearest(gaps, [~each for each in ahead])
        self.gap_to_leader = where(self.position > 1, functools.reduce(maximum, gaps, lanes(0.0)), 0.0)
        leads = ((pick(self.to_go, others) - self.to_go) * per_window for others in now.rivals)
        self.lead = sum((clamp(lead, -0.5, 0.5) for lead in leads), lanes(0.0))


def _nearest(gaps: list[Lanes], chosen: list[Mask]) -> Lanes:
    sizes = (where(is_chosen, abs(gap), math.inf) for gap, is_chosen in zip(gaps, chosen, strict=True))
    least = functools.reduce(minimum, sizes)
    return where(least < math.inf, least, 0.0)
