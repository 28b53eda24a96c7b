"""Racing: lap a circuit as quickly as possible."""

import functools
from typing import Literal

from pydantic import Field

from slipangle.envs.core.episode import Verdict
from slipangle.envs.core.now import Now
from slipangle.envs.core.rewards import weight
from slipangle.envs.core.route import RouteEpisode, RouteRewards
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.envs.core.version_1 import CRASH_TERM, HIT_TERM, SENSORS_1, Episode1, Settings1
from slipangle.physics.common.settings import restated
from slipangle.physics.parts.state import CarState
from slipangle.physics.parts.tyres import combined_slip
from slipangle.physics.simd import Ints, Lanes, Mask, clamp, ints, lanes, maximum, minimum, ramp, where
from slipangle.physics.tracks import Track, circuit_pool

TIDY_SLIP = 0.07
"""The sine of the body slip angle, about 4 degrees, past which a car is sliding."""
SLIDE_SPEED = 10.0
"""m/s. Slip is measured against at least this, since a slow car turns tightly with no slide."""
SCRUB_SLIPS = 0.85, 1.35
"""Multiples of the slip at a tyre's peak. At the first, it has nearly all of its grip."""
CONE_PENALTY = 2.0
"""s, as in Formula Student."""
LAP_STATISTICS = {"laps": int, "lap_time": float, "best_lap_time": float, "lap_clock": float}


class RacingRewards(RouteRewards):
    slide: float = weight(0.0, "per s, times the sine of the body slip angle less 0.07")
    near_wall: float = weight(0.0, "per s, rising from a car's width away from a wall to touching it")


class RacingSettings(EnvSettings):
    off_track: Literal["end", "penalty"] = Field(
        "end", description="whether leaving the road ends the episode, or only costs reward"
    )
    rewards: RacingRewards = Field(default_factory=RacingRewards, description="weight of each reward term")


class RacingEpisode(RouteEpisode):
    laps: Ints
    lap_time: Lanes
    best_lap_time: Lanes
    lap_clock: Lanes
    lap_step: Ints
    """The step in which the present lap began."""
    lap_lead: Lanes
    """The share of that step that belongs to the present lap."""
    has_left_road: Mask
    cones: Lanes
    lap_penalty: Lanes

    def judge(self, now: Now) -> Verdict:
        car, lapped = now.car, self._time_laps(now)
        self.has_left_road |= car.left_road
        slide = maximum(abs(now.vy) / maximum(now.speed, SLIDE_SPEED) - TIDY_SLIP, 0.0)
        return Verdict(
            terms={"slide": slide * now.dt, "near_wall": _nearness_to_wall(car) * now.dt},
            ends={
                "off_track": car.left_road & (now.settings.off_track == "end"),
                "finish": lapped & ~car.ground.course.closed,
            },
            success=lapped & ~self.has_left_road,
        )

    def _time_laps(self, now: Now) -> Mask:
        """A lap is the track's whole length, net, from where the episode began."""
        car, beyond = now.car, self.past_finish(now, self.laps + 1)
        lapped = (beyond >= 0.0) & (self.gained > 0.0)
        lead = ramp(beyond / self.gained)
        self.cones, penalty = self.cones + now.cones_hit, self.lap_penalty + CONE_PENALTY * now.cones_hit
        time = (lanes(car.steps - self.lap_step) + self.lap_lead - lead) * now.dt + penalty
        best = where(self.laps > 0, minimum(self.best_lap_time, time), time)
        self.lap_time, self.best_lap_time = (
            where(lapped, time, self.lap_time),
            where(lapped, best, self.best_lap_time),
        )
        self.lap_step, self.lap_lead = (
            where(lapped, car.steps, self.lap_step),
            where(lapped, lead, self.lap_lead),
        )
        self.laps, self.lap_penalty = self.laps + ints(lapped), where(lapped, 0.0, penalty)
        self.lap_clock = (lanes(car.steps - self.lap_step) + self.lap_lead) * now.dt + self.lap_penalty
        return lapped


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


RACING = Task(
    env_id="slipangle/Racing-v0",
    word="racing",
    max_episode_steps=3000,
    settings=RacingSettings,
    episode=RacingEpisode,
    failures=("off_track",),
    finishes=("finish",),
    courses=circuit_pool,
    statistics=LAP_STATISTICS | {"cones": int},
    hardness=_twistiness,
)


class RacingRewards1(RacingRewards):
    progress: float = restated(RacingRewards, "progress", 0.02)
    crash: float = weight(-10.0, CRASH_TERM)
    edge: float = restated(RacingRewards, "edge", -15.0)
    steering: float = restated(RacingRewards, "steering", -0.002)
    slide: float = restated(RacingRewards, "slide", -15.0)
    near_wall: float = restated(RacingRewards, "near_wall", -40.0)
    scrub: float = weight(-0.25, "per m, times the tyres' mean slip from 0.85 to 1.35 of the peak's")


class SoloRewards(RacingRewards1):
    """A race has no props."""

    hit: float = weight(-1.0, HIT_TERM)


class RacingSettings1(Settings1, RacingSettings):
    sensors: tuple[str, ...] = restated(EnvSettings, "sensors", (*SENSORS_1, "wheels"))
    rewards: SoloRewards = restated(RacingSettings, "rewards", SoloRewards())


class RacingEpisode1(RacingEpisode, Episode1):
    def judge(self, now: Now) -> Verdict:
        terms, ends, success = super().judge(now)
        return Verdict({**terms, "scrub": _scrub(now) * now.speed * now.dt}, ends, success)


def _scrub(now: Now) -> Lanes:
    """A locked wheel, a slide and a bend taken too fast all show here, long before they end a lap."""
    pairs = zip(now.tyres, now.wheels, strict=True)
    slips = [combined_slip(tyre, wheel)[0] * lanes(wheel.load > 0.0) for tyre, wheel in pairs]
    return sum((clamp(slip, *SCRUB_SLIPS) - SCRUB_SLIPS[0] for slip in slips), lanes(0.0)) / len(slips)


RACING_1 = Task(
    env_id="slipangle/Racing-v1",
    max_episode_steps=3600,
    reward_threshold=210.0,
    settings=RacingSettings1,
    episode=RacingEpisode1,
    failures=RACING.failures,
    finishes=RACING.finishes,
    courses=functools.partial(circuit_pool, version=1),
    statistics=RACING.statistics,
    hardness=RACING.hardness,
)
