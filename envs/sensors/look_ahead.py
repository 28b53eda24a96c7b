"""Points along the track ahead of a car, which lie closer together near it."""

from typing import Annotated, NamedTuple

import numpy as np

from slipangle.physics.ground.road import Sample, Station, move_station
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Block, Lanes, Row, Vec3, formula, lanes, norm, scratch, sqrt
from slipangle.physics.tracks.track import Floats

MAX_POINTS = 16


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


class _Points(Block):
    points: Annotated[Row[Point], MAX_POINTS]


new_points = scratch(_Points)


def reach(car: CarState, look: Look) -> Lanes:
    return car.spec.wheelbase * look.wheelbases + norm(car.velocity) * look.seconds


def look_at(car: CarState, look: Look, number: int) -> tuple[Lanes, Station]:
    """How far ahead a point lies, and its station."""
    share = (lanes(number) + 1.0) / lanes(look.points)
    ahead = reach(car, look) * share * sqrt(share)
    return ahead, move_station(car.ground.course, car.ground.station, ahead)[0]


@formula
def find_point(car: CarState, world: World, look: Look, number: int, point: Point) -> None:
    """Also asks for its sample. Find all points before reading any, and the waits for memory overlap."""
    point.ahead, point.station = _, station = look_at(car, look, number)
    world.land.samples.prefetch(station.sample)


def middle_of_road(car: CarState, sample: Sample, point: Point) -> tuple[Vec3, Vec3]:
    """In plan, the way from the car to the middle of the road at a point, and the road's direction there."""
    along = point.station.along
    turned, middle = sample.curvature * along, 0.5 * (sample.edge_left - sample.edge_right)
    cos, sin = sample.cos - sample.sin * turned, sample.sin + sample.cos * turned
    # Along the chord of the arc. On the tangent, near points would jump at every sample in a bend.
    x = sample.x - car.anchor.x - car.position.x + 0.5 * (sample.cos + cos) * along - sin * middle
    y = sample.y - car.anchor.y - car.position.y + 0.5 * (sample.sin + sin) * along + cos * middle
    return Vec3(x, y, 0.0), Vec3(cos, sin, 0.0)
