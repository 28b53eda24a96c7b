"""Racing: lap a circuit as quickly as possible."""

from typing import Literal

from pydantic import Field

from slipangle.envs.core.episode import End, Episode, Rules, Task, Verdict
from slipangle.envs.core.settings import EnvSettings, Rewards, weight
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import Ints, Lanes, Mask, dot, ints, lanes, maximum, minimum, norm, ramp, where
from slipangle.physics.tracks import Track, circuit_pool

TIDY_SLIP = 0.07
"""The sine of the body slip angle, about 4 degrees, past which a car is sliding."""
SLIDE_SPEED = 10.0
"""m/s. Slip is measured against at least this, since a slow car turns tightly with no slide."""


class RacingRewards(Rewards):
    slide: float = weight(0.0, "per s, times the sine of the body slip angle less 0.07")
    near_wall: float = weight(0.0, "per s, rising from a car's width away from a wall to touching it")


class RacingSettings(EnvSettings):
    off_track: Literal["end", "penalty"] = Field(
        "end", description="whether leaving the road ends the episode, or only costs reward"
    )
    rewards: RacingRewards = Field(default_factory=RacingRewards, description="weight of each reward term")


class RacingRules(Rules):
    off_track_ends: Mask


class RacingEpisode(Episode):
    laps: Ints
    lap_time: Lanes
    best_lap_time: Lanes
    lap_clock: Lanes
    lap_step: Ints
    """The step in which the present lap began."""
    lap_lead: Lanes
    """The share of that step that belongs to the present lap."""
    has_left_road: Mask

    def judge(self, car: CarState, rules: RacingRules) -> Verdict:
        self.has_left_road |= car.left_road
        lapped = self._time_laps(car, rules)
        self.is_success |= lapped & ~self.has_left_road
        ends = {
            End.OFF_TRACK: car.left_road & rules.off_track_ends,
            End.FINISH: lapped & ~car.ground.course.closed,
        }
        slip = abs(dot(car.velocity, car.left)) / maximum(norm(car.velocity), SLIDE_SPEED)
        slide = maximum(slip - TIDY_SLIP, 0.0) * rules.period
        near_wall = _nearness_to_wall(car) * rules.period
        return Verdict(self.driving_terms(car, rules) | {"slide": slide, "near_wall": near_wall}, ends)

    def _time_laps(self, car: CarState, rules: RacingRules) -> Mask:
        """A lap is the track's whole length, net, from where the episode began."""
        beyond = self.past_finish(car, self.laps + 1)
        lapped = (beyond >= 0.0) & (self.gained > 0.0)
        lead = ramp(beyond / self.gained)
        time = (lanes(car.steps - self.lap_step) + self.lap_lead - lead) * rules.period
        best = where(self.laps > 0, minimum(self.best_lap_time, time), time)
        self.lap_time, self.best_lap_time = (
            where(lapped, time, self.lap_time),
            where(lapped, best, self.best_lap_time),
        )
        self.lap_step, self.lap_lead = (
            where(lapped, car.steps, self.lap_step),
            where(lapped, lead, self.lap_lead),
        )
        self.laps += ints(lapped)
        self.lap_clock = (lanes(car.steps - self.lap_step) + self.lap_lead) * rules.period
        return lapped

    def task(self) -> Task:
        return RACING


def _nearness_to_wall(car: CarState) -> Lanes:
    room = minimum(
        car.ground.road.wall_left.offset - car.ground.offset,
        car.ground.road.wall_right.offset + car.ground.offset,
    )
    share = ramp(1.5 - 0.5 * room / car.spec.outline.half.y)
    return share * share


def _twistiness(track: Track) -> float:
    """The mean square curvature, which both many bends and tight ones raise."""
    return float((track.curvature**2).mean())


def _rule_values(settings: RacingSettings) -> dict[str, bool]:
    return {"off_track_ends": settings.off_track == "end"}


RACING = Task(
    env_id="slipangle/Racing-v0",
    settings=RacingSettings,
    episode=RacingEpisode,
    rules=RacingRules,
    rule_values=_rule_values,
    courses=circuit_pool,
    statistics={"laps": int, "lap_time": float, "best_lap_time": float, "lap_clock": float},
    hardness=_twistiness,
)
