"""Points along the track ahead of a car, which lie closer together near it."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from slipangle.physics.ground.road import Sample, Station, move_station
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import (
    Block,
    Lanes,
    Row,
    Table,
    Vec3,
    formula,
    inlined,
    lanes,
    norm,
    scratch,
    sqrt,
)
from slipangle.physics.tracks.track import Floats

MAX_POINTS = 16
LEAD = 2
"""Points. A CPU drops requests for more than a few dozen lines at once."""


class Look(NamedTuple):
    """The furthest point lies `wheelbases` ahead, plus `seconds` at the present speed."""

    points: int
    wheelbases: float
    seconds: float

    def distances(self, wheelbase: float, speed: float) -> Floats:
        shares = np.arange(1, self.points + 1) / self.points
        return (self.wheelbases * wheelbase + self.seconds * speed) * shares**1.5


class Point(Block):
    ahead: Lanes
    station: Station


class Points(Block):
    furthest: Lanes
    found: Annotated[Row[Point], MAX_POINTS]


_blank_points = scratch(Points)


def reach(car: CarState, look: Look) -> Lanes:
    return car.spec.wheelbase * look.wheelbases + norm(car.velocity) * look.seconds


def look_at(car: CarState, look: Look, number: int) -> tuple[Lanes, Station]:
    """How far ahead a point lies, and its station."""
    share = (lanes(number) + 1.0) / lanes(look.points)
    return _at_share(car, reach(car, look), share, sqrt(share))


@formula
def _at_share(car: CarState, furthest: Lanes, share: Any, root: Any) -> tuple[Lanes, Station]:
    ahead = furthest * share * root
    return ahead, move_station(car.ground.course, car.ground.station, ahead)[0]


@formula
def new_points(car: CarState, look: Look) -> Points:
    points = _blank_points()
    points.furthest = reach(car, look)
    return points


@inlined
def _find_point(car: CarState, look: Look, points: Points, number: int) -> Point:
    """`look_at`, with what all cars share worked out once."""
    point, share = points.found[number], np.float32(number + 1) / np.float32(look.points)
    point.ahead, point.station = _at_share(car, points.furthest, share, np.sqrt(share))
    return point


@formula
def _prefetch(table: Table[Any], point: Point) -> None:
    table.prefetch(point.station.sample)


@inlined
def next_point(car: CarState, table: Table[Any], look: Look, points: Points, number: int) -> Point:
    """Call it for each number in turn. It asks the cache for a table's rows by sample, a little ahead."""
    for each in range(number + LEAD if number else 0, min(number + LEAD + 1, look.points)):
        _prefetch(table, _find_point(car, look, points, each))
    return points.found[number]


def middle_of_road(car: CarState, sample: Sample, point: Point) -> tuple[Vec3, Vec3]:
    """In plan, the way from the car to the middle of the road at a point, and the road's direction there."""
    along = point.station.along
    turned, middle = sample.curvature * along, 0.5 * (sample.edge_left - sample.edge_right)
    cos, sin = sample.cos - sample.sin * turned, sample.sin + sample.cos * turned
    # Along the chord of the arc. On the tangent, near points would jump at every sample in a bend.
    x = sample.x - car.anchor.x - car.position.x + 0.5 * (sample.cos + cos) * along - sin * middle
    y = sample.y - car.anchor.y - car.position.y + 0.5 * (sample.sin + sin) * along + cos * middle
    return Vec3(x, y, 0.0), Vec3(cos, sin, 0.0)
