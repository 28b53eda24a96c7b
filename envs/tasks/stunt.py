"""Stunt jumping: fly over a course of obstacles, for points on every flight that is landed."""

import functools
import math
from typing import Any, ClassVar

from pydantic import Field, field_validator

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.episode import Verdict
from slipangle.envs.core.now import Now
from slipangle.envs.core.rewards import weight
from slipangle.envs.core.route import RouteEpisode, RouteRewards
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.envs.core.version_1 import CRASH_TERM, HIT_TERM, SENSORS_1, Episode1, Settings1
from slipangle.physics.common.settings import restated
from slipangle.physics.packing.checks import load_cars
from slipangle.physics.parts.flight import fall_time, flight_points
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Vec3,
    dot,
    ints,
    lanes,
    maximum,
    minimum,
    norm,
    where,
)
from slipangle.physics.tracks.generators.stunt_courses import stunt_pool, widest_gap

TRICK_ANGLE = math.radians(330.0)
UPRIGHT = 0.5
"""Vertical part of the up axis, 60 degrees of tilt, past which a car is not on its wheels."""
AWAY_SECONDS, AWAY_WHEELBASES = 1.0, 2.0
"""A car has driven away from a landing after this long on its wheels, and this far forward on them."""
LONG_FLIGHT = 1.8
"""s from take-off down to the level of the road. The buggy's jump alone lasts 1.4 s, too short for a flip."""
_MEASURES = ("time", "distance", "turned")


class StuntRewards(RouteRewards):
    progress: float = restated(RouteRewards, "progress", 0.01)
    score: float = weight(0.1, "per point")
    trick: float = weight(1.0, "per flight that is paid for and turned at least 330 degrees about one axis")
    air: float = weight(0.0, "per s, up to one, of a flight that can score, landed or not")
    flip: float = weight(0.0, "per turn of pitch, up to one, in a long flight that can score, landed or not")
    tumble: float = weight(0.0, "per turn in the air, either way, other than pitching in a long flight")


class StuntSettings(EnvSettings):
    car: Any = restated(EnvSettings, "car", "buggy")
    sensors: tuple[str, ...] = Field(
        (*EnvSettings.model_fields["sensors"].default, "terrain", "air", "task"),
        description="observed groups, in order",
    )
    rewards: StuntRewards = Field(default_factory=StuntRewards, description="weight of each reward term")

    @field_validator("car")
    @classmethod
    def _measure_flights(cls, value: Any) -> Any:
        """A car without `[stunts]` gets the default thresholds, or it could never score."""
        many = isinstance(value, tuple)
        pairs = zip(value if many else [value], load_cars(value), strict=True)
        kept = tuple(given if car.stunts else car.replace({"stunts": {}}) for given, car in pairs)
        return kept if many else kept[0]


class StuntEpisode(RouteEpisode):
    """A flight touches down, is pending until the car has driven away, and is then landed."""

    most_air: ClassVar[float] = 1.0
    """s of a flight for which the `air` term pays."""

    score: Lanes
    flights: Ints
    """From obstacles, however they ended."""
    landings: Ints
    """Those of them that were landed."""
    tricks: Ints
    stunts: Ints
    """Flights that were paid for. The next four fields are of the last."""
    landed_points: Lanes
    landed_time: Lanes
    landed_distance: Lanes
    landed_turned: Vec3

    was_airborne: Mask
    take_off: Lanes
    """Progress when the car was last on the ground."""
    from_obstacle: Mask
    """The present flight has been at an obstacle."""
    spent: Mask
    """The obstacle that the car is at has had its flight."""
    barred: Mask
    """The present flight began on old ground, or on such an obstacle."""
    flown: Lanes
    flipped: Lanes
    """The s and the turns that the `air` and `flip` terms have paid for at this obstacle."""

    pending: Mask
    pending_flights: Ints
    pending_tricks: Ints
    pending_points: Lanes
    pending_time: Lanes
    pending_distance: Lanes
    pending_turned: Vec3
    away_time: Lanes
    away_distance: Lanes

    def judge(self, now: Now) -> Verdict:
        car = now.car
        on_wheels = car.on_wheels & (car.up.z > UPRIGHT)
        fallen, touched_down = car.ground.height < 0.0, car.stunt_score > 0.0
        spun = on_wheels & (car.ahead.x * car.ground.road.cos + car.ahead.y * car.ground.road.sin < 0.0)
        wrecked = fallen | spun | (car.impact_speed > now.settings.crash_speed)
        self.from_obstacle |= car.ground.at_obstacle
        self.flights += ints(self.from_obstacle & (touched_down | (self.was_airborne & wrecked)))
        terms = self._guides(car, now.dt)
        self._drive_away(car, now.dt, on_wheels)
        self._touch_down(car, touched_down)
        terms |= self._settle(car, wrecked | ((touched_down | ~car.airborne) & (car.up.z <= UPRIGHT)))
        self._prepare_flight(car, touched_down)
        # The road goes on past the finish, so that the last flight is judged like any other.
        finished = (self.past_finish(now) >= 0.0) & (self.pending_flights == 0)
        finished &= ~(car.airborne & self.from_obstacle)
        ends = {"fall": fallen, "spin": spun, "finish": finished & ~car.ground.course.closed}
        return Verdict(terms, ends, success=finished)

    def _can_score(self, car: CarState) -> Mask:
        return self.from_obstacle & ~self.barred & (self.progress > self.take_off + car.spec.wheelbase)

    def _guides(self, car: CarState, dt: Lanes) -> dict[str, Lanes]:
        """Terms for learning. Without them, a policy seldom jumps, and turns in all flights or none."""
        long = car.air_time + fall_time(car, car.ground.height - car.spec.ride_height) >= LONG_FLIGHT
        turns = minimum(abs(car.air_turned.y) / math.tau, 1.0)
        air = where(
            self._can_score(car), maximum(minimum(car.air_time, self.most_air) - self.flown, 0.0), 0.0
        )
        flip = where(long & self._can_score(car), maximum(turns - self.flipped, 0.0), 0.0)
        self.flown, self.flipped = self.flown + air, self.flipped + flip
        stray = car.omega - car.left * where(long, dot(car.omega, car.left), 0.0)
        tumble = where(car.airborne, norm(stray) * dt / math.tau, 0.0)
        return {"air": air, "flip": flip, "tumble": tumble}

    def _drive_away(self, car: CarState, dt: Lanes, on_wheels: Mask) -> None:
        seconds = lanes(self.pending & on_wheels) * dt
        self.away_time += seconds
        self.away_distance += seconds * dot(car.velocity, car.ahead)

    def _touch_down(self, car: CarState, down: Mask) -> None:
        """A flight that ends while another is pending joins it: they are landed or lost together."""
        measures = car.stunt_time, car.stunt_distance, car.stunt_turned
        points = where(down & self._can_score(car), flight_points(car.spec.stunt, *measures), 0.0)
        self.spent |= points > 0.0
        self.pending |= down
        self.pending_flights += ints(down & self.from_obstacle)
        self.pending_tricks += ints(down & (_largest(car.stunt_turned) >= TRICK_ANGLE))
        self.pending_points += points
        for name, value in zip(_MEASURES, measures, strict=True):
            _set(self, f"pending_{name}", points > 0.0, value)
        for name in ("away_time", "away_distance"):
            _set(self, name, down, 0.0)

    def _settle(self, car: CarState, lost: Mask) -> dict[str, Lanes]:
        away = (self.away_time >= AWAY_SECONDS) & (self.away_distance >= AWAY_WHEELBASES * car.spec.wheelbase)
        landed = self.pending & away & ~lost
        points = where(landed, self.pending_points, 0.0)
        paid = points > 0.0
        self.score += points
        self.landings += where(landed, self.pending_flights, 0)
        self.tricks += where(landed, self.pending_tricks, 0)
        self.stunts += ints(paid)
        for name in ("points", *_MEASURES):
            _set(self, f"landed_{name}", paid, getattr(self, f"pending_{name}"))
        self.pending &= ~(landed | lost)
        for name in ("pending_flights", "pending_tricks", "pending_points", "away_time"):
            _set(self, name, ~self.pending, 0)
        return {"score": points, "trick": lanes(paid & (_largest(self.landed_turned) >= TRICK_ANGLE))}

    def _prepare_flight(self, car: CarState, touched_down: Mask) -> None:
        """Any step on the ground may be the last before a flight."""
        grounded, new_ground = touched_down | ~car.airborne, self.progress >= self.milestone
        moved_on = grounded & new_ground & ~car.ground.at_obstacle
        self.spent &= ~moved_on
        for name in ("flown", "flipped"):
            _set(self, name, moved_on, 0.0)
        self.barred = where(grounded, self.spent | ~new_ground, self.barred)
        self.from_obstacle = where(grounded, car.ground.at_obstacle, self.from_obstacle)
        self.take_off = where(grounded, self.progress, self.take_off)
        self.was_airborne = car.airborne

    def observe(self, now: Now) -> tuple[Lanes, ...]:
        away = minimum(self.away_time / AWAY_SECONDS, 1.0)
        to_go = -self.past_finish(now) / 1000.0
        return lanes(~self.barred), self.pending_points / 10.0, away, to_go


def _set(episode: StuntEpisode, name: str, cars: Mask, value: Any) -> None:
    setattr(episode, name, where(cars, value, getattr(episode, name)))


def _largest(turned: Vec3) -> Lanes:
    return maximum(maximum(abs(turned.x), abs(turned.y)), abs(turned.z))


STUNT = Task(
    env_id="slipangle/StuntJump-v0",
    word="stunt",
    max_episode_steps=3000,
    settings=StuntSettings,
    episode=StuntEpisode,
    failures=("fall", "spin"),
    finishes=("finish",),
    courses=stunt_pool,
    statistics={"score": float, "flights": int, "landings": int, "tricks": int, "stunts": int},
    hardness=widest_gap,
    signals={f"landed_{name}": float for name in ("points", *_MEASURES)},
    observed=(
        Entry("can_score", "0 on old ground or at an obstacle that has paid", span=(0, 1)),
        Entry("pending_points", "points of a flight that is not yet landed", scale=10.0),
        Entry("driven_away", "time on the wheels since that flight", "s", AWAY_SECONDS, span=(0, 1)),
        Entry("to_go", "distance to the finish", "m", 1000.0),
    ),
)


class StuntRewards1(StuntRewards):
    progress: float = restated(StuntRewards, "progress", 0.02)
    crash: float = weight(-30.0, CRASH_TERM)
    edge: float = restated(StuntRewards, "edge", -2.0)
    steering: float = restated(StuntRewards, "steering", -0.002)
    air: float = weight(5.0, "per s, up to 2.5, of a flight that can score, landed or not")
    flip: float = restated(StuntRewards, "flip", 5.0)
    trick: float = restated(StuntRewards, "trick", 3.0)
    tumble: float = restated(StuntRewards, "tumble", -0.5)
    hit: float = weight(-1.0, HIT_TERM)


class StuntSettings1(Settings1, StuntSettings):
    car: Any = restated(EnvSettings, "car", "buggy")
    sensors: tuple[str, ...] = restated(EnvSettings, "sensors", (*SENSORS_1, "terrain", "air", "task"))
    rewards: StuntRewards1 = restated(StuntSettings, "rewards", StuntRewards1())


class StuntEpisode1(StuntEpisode, Episode1):
    most_air: ClassVar[float] = 2.5
    """More than a ramp alone gives, so that the jump pays at every obstacle and not only at a step."""


STUNT_1 = Task(
    env_id="slipangle/StuntJump-v1",
    max_episode_steps=1500,
    reward_threshold=95.0,
    settings=StuntSettings1,
    episode=StuntEpisode1,
    failures=STUNT.failures,
    finishes=STUNT.finishes,
    courses=functools.partial(stunt_pool, version=1),
    statistics=STUNT.statistics,
    hardness=STUNT.hardness,
    signals=STUNT.signals,
    observed=STUNT.observed,
)
