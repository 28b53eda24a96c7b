"""OffRoad: reach waypoints over hills, ruts and rocks, without rolling over."""

import functools
import math
import zlib
from typing import Any

import numpy as np
from pydantic import Field

from slipangle.envs.core.entries import Entry, Nominal
from slipangle.envs.core.episode import Verdict
from slipangle.envs.core.now import Now
from slipangle.envs.core.open_ground import BORDER, OpenEngine, OpenEpisode, OpenSettings, place_of
from slipangle.envs.core.rewards import Rewards, weight
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.physics.common.errors import check_integer
from slipangle.physics.common.settings import restated
from slipangle.physics.simd import (
    Lanes,
    Mask,
    Vec3,
    clamp,
    fraction,
    ints,
    lanes,
    minimum,
    norm,
    side_key,
    sin_cos,
    threefry,
    unit,
    where,
)
from slipangle.physics.terrains.generating import generate_terrain

DIFFICULTIES = (0.85, 0.9, 0.95, 1.0)
SLOPE = 0.2
"""Of the hills. On steeper grass, some waypoints could not be climbed to."""
MAX_TERRAINS = 512
LEG = (12.0, 18.0)
"""Wheelbases from one waypoint to the next, on a terrain with room for that."""
REACH = 1.6
"""Wheelbases within which a waypoint is reached."""
BRANCH = zlib.crc32(b"waypoints") >> 2
"""Of each car's random stream. A seed gives the same waypoints, however the car is driven."""


class OffRoadRewards(Rewards):
    crash: float = restated(Rewards, "crash", -10.0)
    progress: float = weight(0.1, "per m by which the car nears its waypoint; negative as it leaves it")
    waypoint: float = weight(2.0, "for each that it reaches")
    scrape: float = weight(-0.5, "per s that the body touches the ground")
    wall: float = weight(-1.0, "per s against the edge")
    steering: float = weight(-0.01, "per square of the change in steer")


class OffRoadSettings(OpenSettings):
    car: Any = restated(EnvSettings, "car", "buggy")
    sensors: tuple[str, ...] = restated(
        EnvSettings, "sensors", ("motion", "task", "height_scan", "drivetrain", "last_action")
    )
    control_hz: int = restated(EnvSettings, "control_hz", 10)
    stall_time: float = restated(EnvSettings, "stall_time", 30.0)
    rewards: OffRoadRewards = restated(EnvSettings, "rewards", OffRoadRewards())
    waypoints: int = Field(3, ge=1, le=1000, description="how many make a finish")


def _inside(start: Lanes, leg: Lanes, size: Lanes) -> Lanes:
    """Along one axis, the end of a leg, which turns back if it would leave the ground that is in use."""
    room = (0.5 - BORDER) * size
    end = where(abs(start + leg - 0.5 * size) > room, start - leg, start + leg)
    return 0.5 * size + clamp(end - 0.5 * size, -room, room)


class OffRoadEpisode(OpenEpisode):
    set_at_start = ("to_waypoint",)

    goal_radius: Lanes
    to_waypoint: Lanes
    nearest: Lanes
    """m to it when the car last gained a wheelbase."""
    waiting: Lanes
    """The time since then, over `stall_time`."""
    waypoints_reached: Lanes

    def begin(self, now: Now) -> None:
        self.goal, self.goal_radius = place_of(now), REACH * now.wheelbase
        self._go_on(now, Mask.of(True))

    def judge(self, now: Now) -> Verdict:
        before, self.to_waypoint = self.to_waypoint, norm(self.goal - place_of(now))
        terms = {"progress": before - self.to_waypoint, "scrape": lanes(now.ground_contact) * now.dt}
        gained = self.to_waypoint < self.nearest - now.wheelbase
        self.nearest = where(gained, self.to_waypoint, self.nearest)
        self.waiting = where(gained, 0.0, self.waiting + now.dt / now.settings.stall_time)
        reached = (self.to_waypoint < self.goal_radius) & (now.car.up.z > 0.0)
        self.waypoints_reached += lanes(reached)
        is_done = self.waypoints_reached >= now.settings.waypoints
        self._go_on(now, reached if "finish" in now.settings.disabled_ends else reached & ~is_done)
        ends = {"stall": (self.waiting > 1.0) & ~reached, "finish": is_done}
        return Verdict({**terms, "waypoint": reached}, ends)

    def observe(self, now: Now) -> tuple[Lanes, ...]:
        way, nose = unit(self.goal - place_of(now)), unit(now.car.ahead * Vec3(1.0, 1.0, 0.0))
        return (
            way.x * nose.x + way.y * nose.y,
            way.y * nose.x - way.x * nose.y,
            self.to_waypoint / (LEG[0] * now.wheelbase),
            1.0 - self.waypoints_reached / now.settings.waypoints,
            self.waiting,
        )

    def _go_on(self, now: Now, chosen: Mask) -> None:
        plot: Any = now.car.ground.course
        width, depth = plot.columns * plot.spacing, plot.rows * plot.spacing
        bits = threefry(side_key(self.stream, BRANCH), (ints(self.waypoints_reached), ints(0)))
        leg = minimum(
            (LEG[0] + (LEG[1] - LEG[0]) * fraction(bits[0])) * now.wheelbase,
            (0.5 - BORDER) * minimum(width, depth),
        )
        sin, cos = sin_cos(math.tau * (fraction(bits[1]) - 0.5))
        goal = Vec3(_inside(self.goal.x, leg * cos, width), _inside(self.goal.y, leg * sin, depth), 0.0)
        self.goal = where(chosen, goal, self.goal)
        self.to_waypoint = norm(self.goal - place_of(now))
        self.nearest, self.waiting = (
            where(chosen, self.to_waypoint, self.nearest),
            where(chosen, 0.0, self.waiting),
        )


@functools.lru_cache(maxsize=2)
def terrain_pool(count: int, seed: int, split: str) -> tuple[Any, ...]:
    return tuple(
        generate_terrain(seed, index, split, difficulty=DIFFICULTIES[index % len(DIFFICULTIES)], slope=SLOPE)
        for index in range(check_integer("num_tracks", count, 1, MAX_TERRAINS))
    )


def steepness(terrain: Any) -> float:
    return float(np.abs(np.diff(terrain.heights)).mean())


def _shortest_leg(car: Nominal) -> float:
    return LEG[0] * car.wheelbase


OFF_ROAD = Task(
    env_id="slipangle/OffRoad-v0",
    max_episode_steps=1500,
    settings=OffRoadSettings,
    episode=OffRoadEpisode,
    engine=OpenEngine,
    courses=terrain_pool,
    hardness=steepness,
    failures=("stall",),
    finishes=("finish",),
    statistics={"waypoints_reached": int, "to_waypoint": float},
    signals={"goal_radius": float, "waiting": float},
    observed=(
        Entry("way_ahead", "cosine of the bearing of the waypoint", span=(-1, 1)),
        Entry("way_left", "its sine", span=(-1, 1)),
        Entry("to_waypoint", "distance to it, in plan", "m", _shortest_leg),
        Entry("to_go", "share of the waypoints that are left", span=(0, 1)),
        Entry("waiting", "share of `stall_time` since the car last gained a wheelbase", span=(0, 1)),
    ),
)
