"""What the road ahead asks of this car: how fast it may go, and how far it must steer."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor, routine_code
from slipangle.envs.sensors.look_ahead import Look, Point, middle_of_road, new_points, next_point
from slipangle.physics.fleet import Fleet
from slipangle.physics.ground.road import Station
from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Blocks,
    Code,
    Lanes,
    Row,
    Table,
    Vec3,
    atan2,
    blend,
    dot,
    formula,
    maximum,
    norm,
    pack_table,
    ramp,
    routine,
    sqrt,
)
from slipangle.physics.tracks.surfaces import SURFACE_GRIP
from slipangle.physics.tracks.track import Floats, Track

PACE_LOOK = Look(points=6, wheelbases=6.0, seconds=2.5)
WIDTH_USED = {"middle": 0.15, "widest": 0.6}
"""Two ways to take a bend, by the share of the road over which the car's middle moves."""
CHORDS = (0.35, 0.5, 0.75, 1.1, 1.6, 2.4, 3.6, 5.4, 8.0, 12.0)
"""Half lengths, in road widths, of the stretches over which a bend is measured."""
STRAIGHT = 200.0
"""Road widths. No radius is taken to be larger."""
WALL_BERTH = 2.0
"""Half widths of the car that it keeps from a wall."""
KEEN_MARGIN, KEEN_STEER = 0.2, 0.5
MOST_FROM_WINGS = 0.75
"""The share of its grip that a car is taken to owe to downforce, at most."""
_MARGIN = f"2m / ({KEEN_MARGIN} + |m|), where m = (safe speed - speed) / (safe speed + speed)"
_STEER = f"2s / ({KEEN_STEER} + |s|), where s is the steer action for an arc just inside that edge"
_MARGINS = tuple(Entry(way, _MARGIN, span=(-2, 2)) for way in WIDTH_USED)
_AT_POINT = *_MARGINS, *(Entry(side, _STEER, span=(-2, 2)) for side in ("left", "right"))


@register_sensor
class Pace(Sensor):
    name = "pace"
    grounds = (Track,)
    entries = *_MARGINS, *(entry.at(point) for point in range(PACE_LOOK.points) for entry in _AT_POINT)

    def code(self, rig: Rig) -> Code:
        return routine_code(_read_pace, Limits)

    def numbers(self, fleet: Fleet) -> Blocks[Any]:
        limits = Blocks(Limits)
        limits.link("rows", _pack(fleet.tracks))
        return limits


class Limit(NamedTuple):
    """`safe_radius` for each way."""

    middle: Lanes
    widest: Lanes


class Limits(Block):
    rows: Table[Limit]
    """By sample."""


@functools.lru_cache(maxsize=4)
def _pack(tracks: Sequence[Track]) -> NDArray[np.float32]:
    def by_sample(width_used: float) -> Floats:
        radii = (np.pad(safe_radius(each, width_used), int(not each.closed), "edge") for each in tracks)
        return np.concatenate([*radii], dtype=np.float32)

    return pack_table(Limit, **{way: by_sample(share) for way, share in WIDTH_USED.items()})


def safe_radius(track: Track, width_used: float) -> Floats:
    """By sample, speed squared over grip: the least radius of a bend ahead plus twice the way to it."""
    count = len(track.x)
    rows = np.arange(2 * count) % (count - 1) if track.closed else np.arange(count)
    grip = SURFACE_GRIP[track.surface]
    braking = 2.0 * track.spacing * np.cumsum(grip[rows])
    least = np.minimum.accumulate(((_widest_radius(track, width_used) * grip)[rows] + braking)[::-1])[::-1]
    return np.asarray(least - braking)[:count]


def _widest_radius(track: Track, width_used: float) -> Floats:
    """A stretch that bulges from its chord by more than the road is wide forces an arc on any line."""
    width, count = track.width_left + track.width_right, len(track.x)
    usual = float(np.median(width))
    halves = sorted({min(max(round(chord * usual / track.spacing), 1), count) for chord in CHORDS})
    most = halves[-1]
    bends = np.pad(track.curvature[:-1], (most, most + 1), "wrap" if track.closed else "constant")
    aside = np.cumsum(np.cumsum(bends)) * (track.spacing * track.spacing)
    curvature = np.full(count, 1.0 / (STRAIGHT * usual))
    for half in halves:
        before, here, after = (aside[most + shift :][:count] for shift in (-half, 0, half))
        bulge, length = abs(0.5 * (before + after) - here), half * track.spacing
        np.maximum(curvature, 2.0 * (bulge - width_used * width) / (length * length), out=curvature)
    return np.asarray(1.0 / curvature)


def _margins(car: CarState, limits: Limits, station: Station) -> list[Lanes]:
    pairs = zip(limits.rows[station.sample], limits.rows[station.sample + 1], strict=True)
    return [_margin(car, blend(*pair, ramp(station.along / car.ground.course.spacing))) for pair in pairs]


def _margin(car: CarState, radius: Lanes) -> Lanes:
    """Zero at the speed that is just safe, and negative above it."""
    spec = car.spec
    reach = radius * spec.across.grip * car.wheels[0].spec.grip
    from_weight = maximum(1.0 - reach * spec.downforce / spec.mass, 1.0 - MOST_FROM_WINGS)
    limit, speed = sqrt(reach * spec.gravity / from_weight), norm(car.velocity)
    return eased((limit - speed) / (limit + speed + NEGLIGIBLE), KEEN_MARGIN)


def _bounds(car: CarState, world: World, point: Point) -> Iterator[Lanes]:
    """The steer actions for arcs that pass just inside each edge there, if the tyres did not slip."""
    spec, sample = car.spec, world.land.samples[point.station.sample]
    middle, along = middle_of_road(car, sample, point)
    lock = look_up(world.curves, spec.lock, norm(car.velocity))
    half_road, half_car = 0.5 * (sample.edge_left + sample.edge_right), spec.outline.half.y
    run_offs = sample.wall_left - sample.edge_left, sample.wall_right - sample.edge_right
    for side, run_off in zip((1.0, -1.0), run_offs, strict=True):
        room = half_road - half_car - maximum(WALL_BERTH * half_car - run_off, 0.0)
        place = middle + Vec3(-along.y, along.x, 0.0) * (side * room)
        aside = place.y * car.ahead.x - place.x * car.ahead.y
        steer = atan2(2.0 * spec.wheelbase * aside, dot(place, place)) / maximum(lock, NEGLIGIBLE)
        yield eased(steer, KEEN_STEER)


def eased(value: Lanes, half: float) -> Lanes:
    """Steep near zero, where the driver must act; 1 at `half`, and never more than 2."""
    return 2.0 * value / (half + abs(value))


@formula
def _read_here(car: CarState, limits: Limits, columns: Row[Lanes]) -> None:
    columns.put(0, _margins(car, limits, car.ground.station))


@formula
def _read_point(
    car: CarState, world: World, limits: Limits, point: Point, columns: Row[Lanes], first: int
) -> None:
    columns.put(first, (*_margins(car, limits, point.station), *_bounds(car, world, point)))


@routine
def _read_pace(car: CarState, world: World, episode: Any, limits: Limits, columns: Row[Lanes]) -> None:
    points = new_points(car, PACE_LOOK)
    _read_here(car, limits, columns)
    for number in range(PACE_LOOK.points):
        _read_point(
            car,
            world,
            limits,
            next_point(car, world.land.samples, PACE_LOOK, points, number),
            columns,
            2 + 4 * number,
        )
