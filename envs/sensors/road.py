"""Where a car is on the road, and the road ahead of it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, Viewpoint, register_sensor, routine_code
from slipangle.envs.sensors.look_ahead import Look, Point, middle_of_road, new_points, next_point
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Code, Lanes, Row, Vec3, atan2, formula, routine, sqrt, with_sign
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.track import Floats

ROAD_LOOK = Look(points=10, wheelbases=15.0, seconds=3.5)
_WIDTH = Entry("width", "road width", "m", lambda car: 2.5 * car.wheelbase, lambda car: 5.0 * car.wheelbase)
_AT_POINT = (
    Entry("bearing", "from the nose to the point, positive left", "rad"),
    Entry("bend", "root of the mean curvature, positive left", "m^-0.5", lambda c: (8 * c.wheelbase) ** -0.5),
    Entry("rise", "grade of the road", scale=0.25),
    _WIDTH,
)
_POINT_COLUMNS = len(_AT_POINT)


@register_sensor
class Position(Sensor):
    name = "position"
    grounds = (Track,)
    entries = (
        Entry("offset", "distance to the left of the road's middle, over half its width"),
        Entry("heading_sin", "sine of the angle from the road's heading to the car's", scale=0.25),
        Entry("heading_cos", "cosine of that angle"),
        _WIDTH,
        Entry("bank", "slope across the road, positive with the left edge higher", scale=0.25),
    )

    def read(self, now: Now) -> Iterable[Lanes]:
        nose, road, left, right = now.car.ahead, now.car.ground.road, now.width_left, now.width_right
        cosine = nose.x * road.cos + nose.y * road.sin
        return *place_on_road(now), cosine, _width(now.car, left, right), 4.0 * road.bank


def place_on_road(now: Now) -> tuple[Lanes, Lanes]:
    """The entries `offset` and `heading_sin`."""
    nose, road, left, right = now.car.ahead, now.car.ground.road, now.width_left, now.width_right
    return (2.0 * now.offset - left + right) / (left + right), 4.0 * (nose.y * road.cos - nose.x * road.sin)


@register_sensor
class RoadAhead(Sensor):
    name = "road"
    grounds = (Track,)
    entries = tuple(entry.at(point) for point in range(ROAD_LOOK.points) for entry in _AT_POINT)

    def code(self, rig: Rig) -> Code:
        return routine_code(_read_road)

    def points(self, view: Viewpoint) -> dict[str, Floats]:
        track, car = view.track, view.signals
        ahead = car["distance"] + ROAD_LOOK.distances(view.wheelbase, car["speed"])
        along = ahead % track.length if track.closed else ahead
        middle = track.points((track.width_left - track.width_right) / 2)
        return {"road_points": np.column_stack([np.interp(along, track.distance, axis) for axis in middle.T])}


def _width(car: CarState, left: Lanes, right: Lanes) -> Lanes:
    """A road five wheelbases wide reads zero."""
    return (left + right) / (2.5 * car.spec.wheelbase) - 2.0


@formula
def _road_point(
    car: CarState, world: World, columns: Row[Lanes], first: int, point: Point, last: Vec3
) -> Vec3:
    """Observe one point on the middle of the road. Returns its direction as x and y, its distance as z."""
    ahead, sample = point.ahead, world.land.samples[point.station.sample]
    (x, y, _), (cos, sin, _) = (each.axes for each in middle_of_road(car, sample, point))
    bearing = atan2(y * car.ahead.x - x * car.ahead.y, x * car.ahead.x + y * car.ahead.y)
    # The mean curvature since the last point, so that no bend can hide between two of them.
    bend = atan2(sin * last.x - cos * last.y, cos * last.x + sin * last.y) / (ahead - last.z)
    bend = with_sign(sqrt(abs(bend) * 8.0 * car.spec.wheelbase), bend)
    columns.put(first, (bearing, bend, 4.0 * sample.grade, _width(car, sample.edge_left, sample.edge_right)))
    return Vec3(cos, sin, ahead)


@formula
def _here(car: CarState) -> Vec3:
    return Vec3(car.ground.road.cos, car.ground.road.sin, 0.0)


@routine
def _read_road(car: CarState, world: World, episode: Any, numbers: Any, columns: Row[Lanes]) -> None:
    points, last = new_points(car, ROAD_LOOK), _here(car)
    for number in range(ROAD_LOOK.points):
        point = next_point(car, world.land.samples, ROAD_LOOK, points, number)
        last = _road_point(car, world, columns, _POINT_COLUMNS * number, point, last)
