"""The sensors for jumping: the heights of the ground ahead, and the state of a jump or a flight."""

from typing import Annotated, TypeVar

import numpy as np

from slipangle.physics.parts.chassis import to_car
from slipangle.physics.parts.flight import fall_time
from slipangle.physics.parts.ground import Station
from slipangle.physics.parts.obstacles import relief_at, site_at, site_from_car
from slipangle.physics.parts.patches import Site
from slipangle.physics.parts.state import Car, World
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Row,
    formula,
    lanes,
    maximum,
    norm,
    routine,
    scratch,
    sqrt,
)
from slipangle.physics.tracks.track import Floats, Track

Length = TypeVar("Length", Lanes, float)

TERRAIN_POINTS = 16
LOOK_WHEELBASES, LOOK_SECONDS = 4.0, 3.0
"""The furthest point lies this many wheelbases ahead, plus this long at the present speed."""
TERRAIN = tuple(f"height_{point}" for point in range(TERRAIN_POINTS))
AIR = (
    *("jump_charge", "airborne", "time", "height", "clearance", "climb", "fall_time"),
    *("tilt_ahead", "tilt_left", "upright", "roll_rate", "pitch_rate", "yaw_rate"),
    *("rolled", "pitched", "yawed"),
)


class _Point(Block):
    row: Ints
    station: Station
    ribbon: Lanes
    """m above the ribbon beneath the car, which does not jump as the car crosses a patch."""


class _Points(Block):
    points: Annotated[Row[_Point], TERRAIN_POINTS]


_new_points = scratch(_Points)


def _reach(wheelbase: Length, speed: Length) -> Length:
    return LOOK_WHEELBASES * wheelbase + LOOK_SECONDS * speed


def terrain_points(track: Track, distance: float, offset: float, speed: float, wheelbase: float) -> Floats:
    """The (16, 3) points that the `terrain` sensor reads, in the track's coordinates."""
    ahead = distance + _reach(wheelbase, speed) * np.linspace(0.0, 1.0, TERRAIN_POINTS + 1)[1:] ** 1.5
    along = ahead % track.length if track.closed else np.clip(ahead, 0.0, track.length)
    x, y, heading = (np.interp(along, track.distance, each) for each in (track.x, track.y, track.heading))
    beyond = 0.0 if track.closed else ahead - along
    place = x + 1j * y + np.exp(1j * heading) * (beyond + 1j * offset)
    return np.column_stack([place.real, place.imag, track.ground_height(ahead, offset)])


@formula
def _find_point(car: Car, world: World, number: int, point: _Point) -> None:
    share = (lanes(number) + 1.0) / TERRAIN_POINTS
    site = site_from_car(car, world, _reach(car.spec.wheelbase, norm(car.velocity)) * share * sqrt(share))
    sample = world.samples[site.sample]
    ribbon = (
        sample.z + sample.grade * site.along + (sample.bank + sample.bank_rate * site.along) * site.offset
    )
    point.row, point.station = site.row, Station(site.sample, site.along)
    point.ribbon = ribbon - car.anchor.z - (car.position.z - car.height)


@formula
def _site_of(car: Car, point: _Point) -> Site:
    return site_at(point.row, car.course, point.station, car.offset)


@routine
def observe_terrain(car: Car, world: World, columns: Row[Lanes], first: int) -> None:
    """The samples are read in a loop with no branch, so that the waits for memory overlap."""
    points = _new_points().points
    for number in range(TERRAIN_POINTS):
        _find_point(car, world, number, points[number])
    for number in range(TERRAIN_POINTS):
        rise = relief_at(world.patches, _site_of(car, points[number])).rise
        columns[first + number] = (points[number].ribbon + rise) / car.spec.wheelbase


@formula
def _air(car: Car, rise: Lanes, columns: Row[Lanes], first: int) -> None:
    spec, road, up = car.spec, car.road, car.up
    pace = sqrt(spec.gravity * spec.wheelbase)
    per_time, height = 0.5 * pace / spec.wheelbase, car.height - spec.ride_height
    heights = (each / (2.0 * spec.wheelbase) for each in (height, height - rise))
    to_fall = fall_time(car, height - maximum(rise, 0.0))
    flight = (car.air_time * per_time, *heights, car.velocity.z / pace, to_fall * per_time)
    attitude = (up.x * road.cos + up.y * road.sin, up.y * road.cos - up.x * road.sin, up.z)
    rates, turned = to_car(car, car.omega) * (0.25 / per_time), car.air_turned * (1.0 / np.pi)
    columns.put(first, (car.jump_charge, lanes(car.airborne), *flight, *attitude, *rates.axes, *turned.axes))


@routine
def observe_air(car: Car, world: World, columns: Row[Lanes], first: int) -> None:
    _air(car, relief_at(world.patches, site_from_car(car, world, lanes(0.0))).rise, columns, first)
