"""For tasks that follow a track: progress along it, and the ends for going back or getting nowhere."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from slipangle.envs.core.episode import Episode, Verdict
from slipangle.envs.core.now import Now
from slipangle.envs.core.rewards import Rewards, weight
from slipangle.physics.common.settings import Settings
from slipangle.physics.parts.chassis import has_diverged
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import Ints, Lanes, Mask, lanes, where

WRONG_WAY_WHEELBASES = 10.0
"""How far a car may fall back behind its best progress."""


class RouteRewards(Settings):
    """The terms of every task with a route. A task may add its own, and restate these with other weights."""

    progress: float = weight(0.03, "per m gained along the track; going back loses as much")
    crash: float = weight(-5.0, Rewards.model_fields["crash"].description)
    off_track: float = weight(-2.0, "per s with no wheel over the road")
    edge: float = weight(-0.5, "per s, rising from the body touching the edge to the body being over it")
    wall: float = weight(-2.0, "per s touching a wall")
    steering: float = weight(-0.005, "per squared change of the steer action")


class RouteEpisode(Episode):
    """Subclass this for a task that follows the track."""

    common_failures: ClassVar[tuple[str, ...]] = ("wrong_way", "stall")
    common_statistics: ClassVar[Mapping[str, type]] = {"progress": float}
    common_signals: ClassVar[Mapping[str, str]] = {"step_progress": "gained"}

    start_along: Lanes
    last_passed: Ints
    last_along: Lanes
    progress: Lanes
    """Net m along the track since the start."""
    gained: Lanes
    """The part of it from the last step."""
    milestone: Lanes
    """Progress when the car last gained a wheelbase of new ground."""
    milestone_step: Ints

    def past_finish(self, now: Now, laps: Ints | int = 1) -> Lanes:
        """m beyond the end of an open course, or beyond `laps` whole laps from where the episode began."""
        here, course = now.car.ground, now.car.ground.course
        samples = where(course.closed, here.passed, here.sample - course.first) - laps * course.segments
        return lanes(samples) * course.spacing + (here.along - where(course.closed, self.start_along, 0.0))

    def common_terms(self, now: Now) -> dict[str, Lanes]:
        return {"progress": self.gained} | super().common_terms(now)

    def rewind(self, car: CarState, chosen: Mask) -> None:
        car.ground.passed = where(chosen, 0, car.ground.passed)

    def begin_all(self, now: Now) -> None:
        self.start_along = self.last_along = now.car.ground.along
        super().begin_all(now)

    def judge_all(self, now: Now, weighted: Collection[str]) -> Verdict:
        car = now.car
        self._follow(car)
        terms, ends, success = super().judge_all(now, weighted)
        lost = {
            "wrong_way": self.progress < self.milestone - WRONG_WAY_WHEELBASES * car.spec.wheelbase,
            "stall": lanes(car.steps - self.milestone_step) * now.dt >= now.settings.stall_time,
        }
        return Verdict(terms, {**lost, **ends}, success)

    def _follow(self, car: CarState) -> None:
        here, spacing, diverged = car.ground, car.ground.course.spacing, has_diverged(car)
        gained = lanes(here.passed - self.last_passed) * spacing + (here.along - self.last_along)
        progress = lanes(here.passed) * spacing + (here.along - self.start_along)
        self.gained, self.progress = where(diverged, 0.0, gained), where(diverged, self.progress, progress)
        self.last_passed, self.last_along = here.passed, here.along
        further = self.progress > self.milestone + car.spec.wheelbase
        self.milestone = where(further, self.progress, self.milestone)
        self.milestone_step = where(further, car.steps, self.milestone_step)
