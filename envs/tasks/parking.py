"""Parking: reverse into a bay among parked cars, with or without a trailer, and touch nothing."""

import functools
import math
import operator
from collections.abc import Collection, Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from slipangle.envs.core import commands
from slipangle.envs.core.engine import Engine
from slipangle.envs.core.entries import Entry, Nominal
from slipangle.envs.core.episode import Episode, Verdict
from slipangle.envs.core.now import Now
from slipangle.envs.core.open_ground import OpenEpisode, OpenSettings, place_of
from slipangle.envs.core.rewards import Rewards, weight
from slipangle.envs.core.rules import StartRequest
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.envs.parking.bays import AT_REST, PARKED, BayGoals, Stance, judged, seen_from
from slipangle.envs.parking.lots import BAY_LENGTH, BAY_WIDTH, NEIGHBOURS, lot_pool, sizes_of
from slipangle.envs.parking.starts import (
    MARKS,
    TOP_PACES,
    TOP_SPEED,
    LotRules,
    go_to_aisle,
    pack_lots,
)
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError
from slipangle.physics.common.settings import restated
from slipangle.physics.dynamics.body import to_world
from slipangle.physics.fleet import Fleet
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.hitch import hitch_of, trailer_of
from slipangle.physics.parts.state import CarState, FieldWorld
from slipangle.physics.simd import (
    Code,
    Lanes,
    Mask,
    Vec3,
    clamp,
    ints,
    lanes,
    maximum,
    norm,
    sin_cos,
    sqrt,
    unit,
    where,
    with_sign,
)
from slipangle.physics.terrains.terrain import Terrain

AT_STOP = 0.005
"""rad from its stop, at which the trailer has met the car."""
FINE, FINE_SPAN = 0.1, 2.0
FAILURES = ("contact", "jackknife", "stall")


class ParkingRewards(Rewards):
    crash: float = restated(Rewards, "crash", -10.0)
    parked: float = weight(10.0, "for a step that ends with it parked")
    distance: float = weight(-0.1, "per s, times a measure from 0 in the bay to 1 far from it")
    steering: float = weight(0.0, "per square of the change in steer; `compute_reward` needs it at 0")
    jolt: float = weight(0.0, "per s, times the square of the forward acceleration in g; likewise")


class ParkingSettings(OpenSettings):
    usual_view: ClassVar[str] = "overhead"
    not_compiled: ClassVar[tuple[str, ...]] = ("layout", "goals")

    num_tracks: int = restated(EnvSettings, "num_tracks", 256)
    start: Literal["anywhere", "line", "rolling"] = Field(
        "anywhere", description="at rest in the aisle, at rest on the lot's mark, or moving in the aisle"
    )
    actions: tuple[str, ...] = restated(EnvSettings, "actions", ("speed", "steer"))
    sensors: tuple[str, ...] = restated(EnvSettings, "sensors", ("motion", "task", "proximity"))
    control_hz: int = restated(EnvSettings, "control_hz", 5)
    stall_time: float = restated(EnvSettings, "stall_time", 30.0)
    rewards: ParkingRewards = restated(EnvSettings, "rewards", ParkingRewards())
    layout: Literal["mixed", "bay", "parallel"] = Field(
        "mixed", description="of the generated lots: bays square to the aisle, spaces along it, or both"
    )
    goals: bool = Field(
        True, description="whether an observation is a dict with goals, or the sensors' alone"
    )

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if self.tows and self.layout == "parallel":
            raise InputError("layout = 'parallel' is for a car alone; a trailer is reversed into a 'bay'")
        return self

    @classmethod
    def load_pool(cls, track: Any) -> tuple[Any, ...]:
        for lot in (lots := super().load_pool(track)):
            if not lot.marks.keys() >= {*MARKS}:
                form = "marks={'bay': (x, y, degrees), 'start': (x, y, degrees)}"
                raise InputError(f"track: the terrain {lot.name!r} is no parking lot; give it {form}")
        return lots

    def usual_ranges(self, cars: Sequence[Car]) -> commands.Ranges:
        ranges = super().usual_ranges(cars)
        top = round(min(TOP_SPEED, *(_top_speed(Nominal(car)) for car in cars)), 2)
        return ranges | ({"speed": (-top, top)} if "speed" in ranges else {})

    @property
    def pool_arguments(self) -> tuple[Any, ...]:
        layouts = ("bay",) if self.tows else (*NEIGHBOURS,) if self.layout == "mixed" else (self.layout,)
        return sizes_of([*map(pack_car, self.cars)]), layouts


class ParkingEpisode(OpenEpisode):
    set_at_start = ("to_bay",)
    lasting = (*Episode.lasting, "goal", "goal_heading", "aisle", "size")

    goal_heading: Lanes
    goal_length: Lanes
    goal_width: Lanes
    aisle: Vec3
    """The start mark: x and y as in `goal`, and its heading."""
    size: Vec3
    """Half the length and width of the body in the unit of the goals, and that unit in m."""
    achieved_first: Vec3
    achieved_last: Vec3
    desired_first: Vec3
    desired_last: Vec3
    """Each pair holds a `Stance`."""
    last_speed: Lanes
    last_vx: Lanes
    to_bay: Lanes
    direction_changes: Lanes
    is_reversing: Mask
    has_touched: Mask
    milestone: Vec3
    waiting: Lanes
    """s since the car was last a wheelbase from there."""

    def begin(self, now: Now) -> None:
        bay, (length, width, overall) = self._stance(now, self.goal, self.goal_heading), self.size.axes
        self.desired_first, self.desired_last = Vec3(*bay[:3]), Vec3(*bay[3:])
        self.goal_length = 2.0 * BAY_LENGTH * length * overall
        self.goal_width = 2.0 * BAY_WIDTH * width * overall
        self.milestone, self.last_vx = place_of(now), now.vx
        self._take_stock(now, Mask.of(False))

    def judge(self, now: Now) -> Verdict:
        car, world = now.car, now.world
        hitch, struck = hitch_of(car, world), now.prop_contact | now.wall_contact
        folded = (abs(hitch.angle) > hitch.spec.most_angle - AT_STOP) & (ints(world.towing.trailer_slot) != 0)
        self.has_touched |= struck | folded
        reversing = where(now.speed > AT_REST * pace_of(car), now.vx < 0.0, self.is_reversing)
        self.direction_changes += abs(lanes(reversing) - lanes(self.is_reversing))
        self.is_reversing = reversing
        surge, self.last_vx = (now.vx - self.last_vx) / (now.dt * car.spec.gravity), now.vx
        return Verdict(
            {"jolt": surge * surge * now.dt},
            {"contact": struck, "jackknife": folded, "stall": self._stalls(now)},
        )

    def _stalls(self, now: Now) -> Mask:
        """One that has parked may stay."""
        moved = (norm(place_of(now) - self.milestone) > now.wheelbase) | self.is_success
        self.milestone = where(moved, place_of(now), self.milestone)
        self.waiting = where(moved, 0.0, self.waiting + now.dt)
        return Mask.of(self.waiting > now.settings.stall_time)

    def judge_all(self, now: Now, weighted: Collection[str]) -> Verdict:
        """Whether it is parked depends on every failure, those of all tasks too."""
        terms, ends, _ = super().judge_all(now, weighted)
        failures = (each for reason, each in ends.items() if reason not in now.settings.disabled_ends)
        self._take_stock(now, functools.reduce(operator.or_, failures, Mask.of(False)))
        parked, distance = judged(seen_from(self._bay, self._body), self.size.axes[:2], sqrt)
        terms = {**terms, PARKED: parked, "distance": distance * now.dt}
        return Verdict(terms, {**ends, PARKED: parked}, parked & ~self.has_touched)

    def close_step(self, now: Now, failed: Mask) -> Lanes:
        """One that may go on after it has parked can still spoil it."""
        self.is_success &= ~(failed | self.has_touched)
        return super().close_step(now, failed)

    def observe(self, now: Now) -> tuple[Lanes, ...]:
        aisle = self._stance(now, self.aisle, self.aisle.z)
        body, bay = seen_from(self._bay, self._body), seen_from(self._body, self._bay)
        in_aisle, beside = seen_from(aisle, self._body), seen_from(aisle, self._bay)
        fine = (clamp(each / FINE, -FINE_SPAN, FINE_SPAN) for each in (body.x, 2.0 * body.y, body.sin))
        motion = now.vx / (TOP_PACES * pace_of(now.car)), with_sign(1.0, now.gear)
        in_aisle = in_aisle._replace(x=in_aisle.x - beside.x, y=4.0 * in_aisle.y)
        return *body[:4], *fine, *bay[:2], *in_aisle[:4], beside.y, beside.sin, *motion

    @property
    def _body(self) -> Stance:
        return Stance(*self.achieved_first.axes, *self.achieved_last.axes)

    @property
    def _bay(self) -> Stance:
        return Stance(*self.desired_first.axes, *self.desired_last.axes)

    def _stance(self, now: Now, place: Vec3, heading: Lanes) -> Stance:
        plot: Any = now.car.ground.course
        x, y = place.x - 0.5 * plot.columns * plot.spacing, place.y - 0.5 * plot.rows * plot.spacing
        return Stance(x / self.size.z, y / self.size.z, *sin_cos(heading)[::-1], lanes(0.0), lanes(0.0))

    def _take_stock(self, now: Now, failed: Mask) -> None:
        body = trailer_of(now.car, now.world)  # With none, that is the car itself.
        middle = body.anchor + body.position + to_world(body, body.spec.outline.centre)
        nose, place = unit(body.ahead * Vec3(1.0, 1.0, 0.0)), self._stance(now, middle, lanes(0.0))
        swing = abs(body.omega.z) * body.spec.outline.half.x  # A crawler can turn on the spot.
        speed = maximum(maximum(now.speed, norm(body.velocity)), swing) / pace_of(now.car)
        self.achieved_first = Vec3(place.x, place.y, nose.x)
        # At one end of the step alone, a car that changes direction would seem to be at rest.
        self.achieved_last, self.last_speed = (
            Vec3(nose.y, maximum(speed, self.last_speed), lanes(failed)),
            speed,
        )
        self.to_bay = norm((middle - self.goal) * Vec3(1.0, 1.0, 0.0))


class ParkingEngine(Engine):
    def __init__(self, task: Task, settings: ParkingSettings, fleet: Fleet, *others: Any) -> None:
        super().__init__(task, settings, fleet, *others)
        sizes = sizes_of(fleet.fits)
        self.goals = BayGoals(sizes) if settings.goals else None
        self.rules.link("places", pack_lots(fleet.tracks, sizes))

    def _start_stage(self) -> Code:
        return Code(go_to_aisle, (CarState, FieldWorld, ParkingEpisode, LotRules, StartRequest))


def crowding(lot: Terrain) -> float:
    """Greater, the more cars there are and the nearer they stand to the bay."""
    return sum(1 / math.dist((prop.x or 0.0, prop.y or 0.0), lot.marks["bay"][:2]) for prop in lot.props)


def _lengths(share: float, car: Nominal) -> float:
    return share * sizes_of([car.fit]).overall


def _top_speed(car: Nominal) -> float:
    return TOP_PACES * car.pace


def _in_lengths(name: str, meaning: str, share: float = 1.0, **span: Any) -> Entry:
    return Entry(name, meaning, "m", functools.partial(_lengths, share), **span)


_FINE = {"span": (-FINE_SPAN, FINE_SPAN)}
PARKING = Task(
    env_id="slipangle/Parking-v0",
    max_episode_steps=400,
    settings=ParkingSettings,
    episode=ParkingEpisode,
    engine=ParkingEngine,
    courses=lot_pool,
    hardness=crowding,
    failures=FAILURES,
    finishes=(PARKED,),
    statistics={"to_bay": float, "direction_changes": int},
    signals=dict.fromkeys(("goal_heading", "goal_length", "goal_width"), float),
    observed=(
        _in_lengths("ahead", "of the middle of the body or trailer, ahead of the bay's"),
        _in_lengths("left", "likewise, to the bay's left"),
        Entry("cos", "cosine of its heading from the bay's", span=(-1, 1)),
        Entry("sin", "its sine", span=(-1, 1)),
        _in_lengths("fine_ahead", "as `ahead`", FINE, **_FINE),
        _in_lengths("fine_left", "as `left`", FINE / 2, **_FINE),
        Entry("fine_sin", "as `sin`", scale=FINE, span=(-FINE_SPAN, FINE_SPAN)),
        _in_lengths("bay_ahead", "of the bay, ahead of that body"),
        _in_lengths("bay_left", "likewise, to its left"),
        _in_lengths("aisle_ahead", "of that body, along the aisle from the bay"),
        _in_lengths("aisle_left", "likewise, left of the middle of the aisle", 0.25),
        Entry("aisle_cos", "cosine of its heading from the aisle's", span=(-1, 1)),
        Entry("aisle_sin", "its sine", span=(-1, 1)),
        _in_lengths("bay_side", "of the bay, left of the middle of the aisle"),
        Entry("bay_sin", "sine of the bay's heading from the aisle's", span=(-1, 1)),
        Entry("vx", "velocity forward", "m/s", _top_speed),
        Entry("direction", "-1 in reverse gear, and otherwise 1", span=(-1, 1)),
    ),
)
