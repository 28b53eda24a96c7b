"""Drift: slide through a course of linked bends, for points on angle, speed and line."""

import functools
import math
from typing import Any

from pydantic import Field

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.episode import Verdict, over_edge
from slipangle.envs.core.now import Now
from slipangle.envs.core.rewards import weight
from slipangle.envs.core.route import RouteEpisode, RouteRewards
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.envs.core.version_1 import CRASH_TERM, HIT_TERM, SENSORS_1, Episode1, Settings1
from slipangle.physics.common.settings import restated
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import (
    Lanes,
    Mask,
    atan2,
    blend,
    clamp,
    lanes,
    maximum,
    minimum,
    ramp,
    where,
    with_sign,
)
from slipangle.physics.tracks import Track, drift_pool

LEAST_SPEED = 8.0
"""m/s."""
LEAST_ANGLE, MOST_ANGLE = math.radians(20.0), math.radians(70.0)
BEND_RADIUS = 150.0
"""m. Any gentler stretch is a straight, where no slide counts."""
FULL_ANGLE, FULL_SPEED = math.radians(45.0), 15.0
"""A metre at this angle and speed, on a wide line and with no chain, is worth one point."""
INSIDE_MARK, WIDE_LINE = 0.5, 0.75
"""The mark for line rises from the first, at a bend's inner edge, to 1 at that share of the width."""
CHAIN_METRES, TRANSITION_LINK, MAX_CHAIN = 100.0, 0.5, 4.0
"""The chain grows by 1 over so many m of drifting, and by the link when the slide changes sides."""
LAPSE_METRES = 25.0
"""Of bend without drifting, after which the chain is lost. Straights do not count."""
SPIN_SPEED = 2.0
"""m/s sideways. With less, a car that moves tail first is only reversing."""
FINISH_METRES = 200.0
"""The distance from the end of a course at which `task.to_go` reads a half."""


class DriftRewards(RouteRewards):
    progress: float = weight(0.01, "per m gained along the course; going back loses as much")
    score: float = weight(0.01, "per point")
    angle: float = weight(0.02, "per m of bend, times the mark for angle; the wrong way loses as much")


class DriftSettings(EnvSettings):
    car: Any = restated(EnvSettings, "car", "drifter")
    sensors: tuple[str, ...] = Field(
        (*EnvSettings.model_fields["sensors"].default, "task"), description="observed groups, in order"
    )
    rewards: DriftRewards = Field(default_factory=DriftRewards, description="weight of each reward term")


class DriftEpisode(RouteEpisode):
    score: Lanes
    chain: Lanes
    """Points are multiplied by one more than this."""
    drifting: Mask
    drifted: Lanes
    """m of new ground covered while drifting."""
    drift_share: Lanes
    reached: Lanes
    """The best progress so far. Only ground beyond it counts."""
    side: Lanes
    """1 or -1 where the chain's last slide was in a left or a right bend; 0 with no chain."""
    lapse: Lanes
    """m of bend since then."""

    def judge(self, now: Now) -> Verdict:
        car, past_finish, bend, speed = now.car, self.past_finish(now), _bend(now.car), now.speed
        fresh = self._new_ground(where(car.ground.course.closed, 0.0, maximum(past_finish, 0.0)))
        angle = -bend * atan2(now.vy, now.vx)
        judged = (bend != 0.0) & (speed > LEAST_SPEED) & self._may_score(car) & (abs(angle) <= MOST_ANGLE)
        self.drifting = judged & (angle >= LEAST_ANGLE) & (fresh > 0.0)
        marked = where(judged, fresh * clamp(angle / FULL_ANGLE, -1.0, 1.0), 0.0)
        points = self._award(now, fresh, marked * (speed / FULL_SPEED) * _line_mark(car, bend))
        spun = (now.vx < 0.0) & (abs(now.vy) > SPIN_SPEED)
        self._link(bend, fresh, spun | car.hit_wall | car.left_road)
        ends = {"spin": spun, "finish": (past_finish >= 0.0) & ~car.ground.course.closed}
        return Verdict({"score": points, "angle": marked}, ends, success=past_finish >= 0.0)

    def _may_score(self, car: CarState) -> Mask:
        return ~car.left_road

    def _new_ground(self, overrun: Lanes) -> Lanes:
        """m of the course that the last step covered for the first time."""
        before = self.reached
        self.reached = where(self.gained > 0.0, maximum(before, self.progress - overrun), before)
        return self.reached - before

    def _award(self, now: Now, fresh: Lanes, worth: Lanes) -> Lanes:
        points = where(self.drifting & ~now.wall_contact, (1.0 + self.chain) * worth, 0.0)
        self.score += points
        self.drifted += where(self.drifting, fresh, 0.0)
        self.drift_share = self.drifted / maximum(now.track_length, self.reached)
        return points

    def _link(self, bend: Lanes, fresh: Lanes, broken: Mask) -> None:
        growth = fresh / CHAIN_METRES + where(bend * self.side < 0.0, TRANSITION_LINK, 0.0)
        chain = where(self.drifting, minimum(self.chain + growth, MAX_CHAIN), self.chain)
        lapse = where(self.drifting, 0.0, self.lapse + where(bend * self.side != 0.0, fresh, 0.0))
        lost = broken | (lapse > LAPSE_METRES)
        self.chain, self.lapse = where(lost, 0.0, chain), where(lost, 0.0, lapse)
        self.side = where(lost, 0.0, where(self.drifting, bend, self.side))

    def observe(self, now: Now) -> tuple[Lanes, ...]:
        # At rest the direction of travel is noise.
        slip = atan2(now.vy, now.vx) / FULL_ANGLE * ramp(now.speed / SPIN_SPEED)
        left = maximum(-self.past_finish(now), 0.0)
        to_go = where(now.car.ground.course.closed, 1.0, left / (left + FINISH_METRES))
        return slip, self.chain / MAX_CHAIN, self.lapse / LAPSE_METRES, to_go


def _bend(car: CarState) -> Lanes:
    """1 in a left bend, -1 in a right bend and 0 on a straight."""
    return where(
        abs(car.ground.road.curvature) * BEND_RADIUS > 1.0, with_sign(1.0, car.ground.road.curvature), 0.0
    )


def _line_mark(car: CarState, bend: Lanes) -> Lanes:
    """Judges reward a wide line, and mark down a body that hangs over the edge."""
    left, right = car.ground.road.edge_left.offset, car.ground.road.edge_right.offset
    from_inside = where(bend > 0.0, left - car.ground.offset, right + car.ground.offset) / (left + right)
    return blend(lanes(INSIDE_MARK), 1.0, ramp(from_inside / WIDE_LINE)) * (1.0 - over_edge(car))


def _tightness(track: Track) -> float:
    """Grows as the tightest bend tightens, and as the road narrows."""
    return float(abs(track.curvature).max() / (track.width_left + track.width_right).min())


DRIFT = Task(
    env_id="slipangle/Drift-v0",
    word="drift",
    max_episode_steps=3000,
    settings=DriftSettings,
    episode=DriftEpisode,
    failures=("spin",),
    finishes=("finish",),
    courses=drift_pool,
    statistics={"score": float, "drift_share": float},
    hardness=_tightness,
    signals={"chain": float, "drifting": bool},
    observed=(
        Entry("slip_angle", f"body slip, fading out under {SPIN_SPEED:g} m/s", "rad", FULL_ANGLE),
        Entry("chain", "the chain of slides", scale=MAX_CHAIN),
        Entry("lapse", "bend since the chain's last slide", "m", LAPSE_METRES),
        Entry("to_go", f"d / (d + {FINISH_METRES:g}) with d m left, or 1 on a circuit", span=(0, 1)),
    ),
)


class DriftRewards1(DriftRewards):
    crash: float = weight(-10.0, CRASH_TERM)
    off_track: float = restated(DriftRewards, "off_track", -0.3)
    wall: float = restated(DriftRewards, "wall", -0.5)
    edge: float = restated(DriftRewards, "edge", -0.7)
    steering: float = restated(DriftRewards, "steering", -0.002)
    angle: float = restated(DriftRewards, "angle", 0.06)
    score: float = restated(DriftRewards, "score", 0.015)
    drifting: float = weight(0.2, "per m of new ground covered while drifting")
    hit: float = weight(-1.0, HIT_TERM)


class DriftSettings1(Settings1):
    car: Any = restated(EnvSettings, "car", "drifter")
    sensors: tuple[str, ...] = restated(EnvSettings, "sensors", (*SENSORS_1, "task"))
    rewards: DriftRewards1 = restated(DriftSettings, "rewards", DriftRewards1())


class DriftEpisode1(DriftEpisode, Episode1):
    def judge(self, now: Now) -> Verdict:
        before = self.drifted
        terms, ends, success = super().judge(now)
        return Verdict({**terms, "drifting": self.drifted - before}, ends, success)

    def _may_score(self, car: CarState) -> Mask:
        return super()._may_score(car) & car.on_wheels


DRIFT_1 = Task(
    env_id="slipangle/Drift-v1",
    max_episode_steps=1500,
    reward_threshold=230.0,
    settings=DriftSettings1,
    episode=DriftEpisode1,
    failures=DRIFT.failures,
    finishes=DRIFT.finishes,
    courses=functools.partial(drift_pool, version=1),
    statistics=DRIFT.statistics,
    hardness=DRIFT.hardness,
    signals=DRIFT.signals,
    observed=DRIFT.observed,
)
