"""The heights of the ground ahead."""

import functools
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, Viewpoint, register_sensor, routine_code
from slipangle.envs.sensors.look_ahead import Look, new_points, next_point
from slipangle.physics.fleet import Fleet
from slipangle.physics.ground.obstacles import relief_at, site_at
from slipangle.physics.ground.patches import DISTANT_PATCH, PATCH_SHIFT, Site
from slipangle.physics.ground.road import Sample, Station
from slipangle.physics.packing.tracks import may_be_covered, pack_tracks
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Blocks,
    Code,
    Ints,
    Lanes,
    Row,
    Table,
    copy_lane,
    enlist,
    formula,
    lanes,
    member,
    new_crowd,
    pack_table,
    routine,
    scratch,
    slot_total,
    slots,
)
from slipangle.physics.tracks.track import Floats, Track

TERRAIN_LOOK = Look(points=16, wheelbases=4.0, seconds=3.0)
_HEIGHT = Entry("height", "ground at the point, above the road under the car", "m", lambda car: car.wheelbase)


@register_sensor
class Terrain(Sensor):
    name = "terrain"
    grounds = (Track,)
    entries = tuple(map(_HEIGHT.at, range(TERRAIN_LOOK.points)))

    def code(self, rig: Rig) -> Code:
        return routine_code(_read_terrain, Chart)

    def numbers(self, fleet: Fleet) -> Blocks[Any]:
        chart = Blocks(Chart)
        chart.link("levels", _pack(fleet.stated))
        return chart

    def points(self, view: Viewpoint) -> dict[str, Floats]:
        distance, offset, speed = (view.signals[name] for name in ("distance", "offset", "speed"))
        return {"terrain_points": terrain_points(view.track, distance, offset, speed, view.wheelbase)}


def terrain_points(track: Track, distance: float, offset: float, speed: float, wheelbase: float) -> Floats:
    """The (16, 3) points that the `terrain` sensor reads, in the track's coordinates."""
    ahead = distance + TERRAIN_LOOK.distances(wheelbase, speed)
    along = ahead % track.length if track.closed else np.clip(ahead, 0.0, track.length)
    x, y, heading = (np.interp(along, track.distance, each) for each in (track.x, track.y, track.heading))
    beyond = 0.0 if track.closed else ahead - along
    place = x + 1j * y + np.exp(1j * heading) * (beyond + 1j * offset)
    return np.column_stack([place.real, place.imag, track.ground_height(ahead, offset)])


class Level(NamedTuple):
    """What the sensor needs of a sample, in half its room."""

    z: Lanes
    grade: Lanes
    bank: Lanes
    bank_rate: Lanes
    patch: Ints
    """The first of its patches, if any may cover it."""


class Chart(Block):
    levels: Table[Level]


@functools.lru_cache(maxsize=4)
def _pack(tracks: tuple[Track, ...]) -> NDArray[np.float32]:
    columns = dict(zip(Sample._fields, pack_tracks(tracks).samples.T, strict=True))
    listed = columns["surfaces"].view(np.uint32) >> PATCH_SHIFT
    return pack_table(Level, **columns, patch=listed * np.concatenate([*map(may_be_covered, tracks)]))


class _Rise(Block):
    rise: Lanes


class _Sighted(_Rise):
    row: Ints
    station: Station
    spacing: Lanes
    offset: Lanes


class _Sights(Block):
    packed: _Sighted
    points: Annotated[Row[_Sighted], TERRAIN_LOOK.points]


_new_sights = scratch(_Sights)


@formula
def _survey_point(car: CarState, chart: Chart, station: Station, sighted: _Sighted) -> Lanes:
    """The ribbon's height over that beneath the car, which does not jump at a patch."""
    level, along, here = chart.levels[station.sample], station.along, car.ground
    sighted.rise, sighted.row, sighted.station = lanes(0.0), level.patch, station
    sighted.spacing, sighted.offset = here.course.spacing, here.offset
    ribbon = level.z + level.grade * along + (level.bank + level.bank_rate * along) * here.offset
    return ribbon - car.anchor.z - (car.position.z - here.height)


@formula
def _site(sighted: _Sighted) -> Site:
    return site_at(sighted.row, sighted.spacing, sighted.station, sighted.offset)


@formula
def _rise(sighted: _Sighted) -> _Rise:
    return _Rise(sighted.code)


@formula
def _blank(sighted: _Sighted) -> None:
    slots(sighted).put(0, [lanes(0.0)] * slot_total(_Sighted))


@routine
def _read_terrain(car: CarState, world: World, episode: Any, chart: Chart, columns: Row[Lanes]) -> None:
    """Most points lie near no patch, so those that do are brought together."""
    points, sights, crowd, size = new_points(car, TERRAIN_LOOK), _new_sights(), new_crowd(), 0
    for number in range(TERRAIN_LOOK.points):
        station = next_point(car, chart.levels, TERRAIN_LOOK, points, number).station
        columns[number] = _survey_point(car, chart, station, sights.points[number])
        size = enlist(crowd, size, number, sights.points[number].row > DISTANT_PATCH)
    for first in range(0, size, WIDTH):
        _blank(sights.packed)
        for place in range(min(size - first, WIDTH)):
            number, lane = member(crowd, first + place)
            copy_lane(sights.packed, place, sights.points[number], lane)
        sights.packed.rise = relief_at(world.land.patches, _site(sights.packed)).rise
        for place in range(min(size - first, WIDTH)):
            number, lane = member(crowd, first + place)
            copy_lane(sights.points[number], lane, _rise(sights.packed), place)
    for number in range(TERRAIN_LOOK.points):
        columns[number] = (columns[number] + sights.points[number].rise) / car.spec.wheelbase
