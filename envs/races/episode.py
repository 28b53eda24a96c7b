"""The episode of a car in a race. All cars of a race end on the same step."""

import functools
import operator
from collections.abc import Collection, Mapping
from typing import ClassVar

from slipangle.envs.core.actions import Action
from slipangle.envs.core.episode import Verdict
from slipangle.envs.core.now import Now
from slipangle.envs.core.version_1 import Episode1
from slipangle.envs.races.contacts import Contacts
from slipangle.envs.races.standings import Standings
from slipangle.envs.races.wrecks import Wrecks
from slipangle.physics.races.grid import any_in_race, race_of
from slipangle.physics.simd import Lanes, Mask, lanes, minimum, where

FINISHES = ("finish", "flag")
"""The second is that of a car which was still racing when the race was over."""
_EVEN_IF_WRECKED = ("progress", "passing")


class RaceEpisode(Standings, Wrecks, Contacts, Episode1):
    common_statistics: ClassVar[Mapping[str, type]] = {
        **Episode1.common_statistics,
        **dict.fromkeys(("position", "start_position"), int),
        **dict.fromkeys(("gap_ahead", "gap_behind", "gap_to_leader", "finish_time"), float),
        **dict.fromkeys(("contacts", "at_fault_contacts", "wrecks"), int),
        **dict.fromkeys(("has_finished", "at_fault", "is_wrecked"), bool),
    }
    common_signals: ClassVar[Mapping[str, str]] = {
        **Episode1.common_signals,
        "distance_to_go": "to_go",
        "start_to_line": "behind_line",
    }
    set_at_start = ("position", "start_position", "gap_ahead", "gap_behind", "gap_to_leader")
    results: ClassVar[tuple[str, ...]] = ("progress",)
    """Fields that stand still once a car has finished or is out."""

    was_racing: Mask
    held: Action
    """What a stored opponent last chose, in its own channels."""

    def begin_all(self, now: Now) -> None:
        super().begin_all(now)
        self.line_up(now)
        self.note_speed(now)

    def has_diverged(self, now: Now) -> Mask:
        return any_in_race(now.world, super().has_diverged(now))

    def judge_all(self, now: Now, weighted: Collection[str]) -> Verdict:
        races, was_wrecked = ~self.has_finished & ~self.is_out, self.is_wrecked
        results = {name: getattr(self, name) for name in self.results}
        terms, ends, _ = super().judge_all(now, weighted)
        for name, value in results.items():
            setattr(self, name, where(races, getattr(self, name), value))
        self.was_racing = races
        wrecking = {name: each for name, each in ends.items() if name not in FINISHES}
        self.note_wrecks(now, wrecking, races)
        terms = {
            **terms,
            "progress": where(now.car.left_road, minimum(self.gained, 0.0), self.gained),
            "passing": self.update_standings(now, ~self.is_wrecked),
            **self.judge_contacts(now, races),
        }
        race_of(now.car, now.world).passes_through = self.stays_a_ghost(now, self.has_finished | self.is_out)
        paid = {
            name: where(races if name in _EVEN_IF_WRECKED else races & ~was_wrecked, lanes(value), 0.0)
            for name, value in terms.items()
        }
        is_over = self._is_over(now)
        ends = {name: is_over & self.is_out & (self.wreck_reason == at) for at, name in enumerate(wrecking)}
        ends |= {"finish": is_over & self.has_finished, "flag": is_over}
        return Verdict(paid, ends, is_over & self.has_finished & (self.position == 1))

    def close_step(self, now: Now, failed: Mask) -> Lanes:
        before = self.episode_cost
        super().close_step(now, self.just_wrecked | self.at_fault)
        self.cost = where(self.was_racing, self.cost, 0.0)
        self.episode_cost = before + self.cost
        return lanes(self.just_wrecked)

    def observe(self, now: Now) -> tuple[Lanes, ...]:
        return 2.0 * lanes(self.position - 1) / len(now.rivals) - 1.0, lanes(self.is_wrecked)

    def _is_over(self, now: Now) -> Mask:
        """Once no row races any more, or some time after the winner."""
        is_row = functools.reduce(operator.or_, (now.world.grid.seat == seat for seat in now.lineup.seats))
        is_late = self.has_finished & (now.time >= self.finish_time + now.settings.flag_time)
        return any_in_race(now.world, is_late) | ~any_in_race(
            now.world, is_row & ~self.has_finished & ~self.is_out
        )
