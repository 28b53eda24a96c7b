"""Points along the track ahead of a car, which lie closer together near it."""

from typing import Annotated, NamedTuple

import numpy as np

from slipangle.physics.ground.road import Station, move_station
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Block, Lanes, Row, formula, lanes, norm, scratch, sqrt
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


@formula
def find_point(car: CarState, world: World, look: Look, number: int, point: Point) -> None:
    """Also asks for its sample. Find all points before reading any, and the waits for memory overlap."""
    share = (lanes(number) + 1.0) / lanes(look.points)
    reach = car.spec.wheelbase * look.wheelbases + norm(car.velocity) * look.seconds
    point.ahead = ahead = reach * share * sqrt(share)
    point.station = station = move_station(car.ground.course, car.ground.station, ahead)[0]
    world.land.samples.prefetch(station.sample)
