"""Parking lots: an aisle between two rows of parked cars, with one bay to reverse into.

All sizes follow from those of the vehicle. For a car of 4.4 by 1.8 m, a bay has 5.3 by 2.5 m and the aisle
6.2 m, and each space along a street is 6.2 m long.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.parts.servo import full_lock
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.generators.pools import CACHED_POOLS, start_draft
from slipangle.physics.tracks.generators.streams import Stream
from slipangle.physics.tracks.props import Prop

VERSION = 1
BAY_LENGTH, BAY_WIDTH = 1.2, 1.4
"""Times those of the body that is parked."""
AISLE, AISLE_RADII = 1.4, 1.6
"""Times the overall length, or else the turning radius, whichever gives more."""
SPACE = 1.4
"""Times the length of a car, along a street."""
VERGE = 0.15
"""Widths of the body, between a row and the wall behind it."""
HALF_LENGTH = 4.5
"""Of the lot, in overall lengths."""
NEIGHBOURS = {"bay": 4, "parallel": 2}
"""Bays on each side of the free one. The nearest are always taken."""
TAKEN = 0.75
SCALES = 0.92, 1.04
"""Of the parked cars, against the car itself."""
ASTRAY, ASKEW = 0.35, 2.0
"""The most that they are parked off the middle, as a share of their room; and in degrees."""
LEAST_LOCK = 0.2
"""rad. A car that steers less gets no more room for it."""
DIGITS = 4


class Sizes(NamedTuple):
    """m."""

    length: float
    width: float
    """These two are of the body that is parked: the trailer, if there is one."""
    overall: float
    radius: float
    """That of the rear axle at full lock."""
    car_length: float
    car_width: float
    car_height: float


def sizes_of(fits: Sequence[PackedCar]) -> Sizes:
    """The largest of each."""
    return Sizes(*np.max([*map(_sizes, fits)], axis=0).round(DIGITS).tolist())


def middle_and_size(fit: PackedCar) -> tuple[float, list[float]]:
    """m: its middle ahead of the centre of mass; and its length, width and height."""
    return float(np.array(fit.spec["outline.centre"])[0]), (2 * np.array(fit.spec["outline.half"])).tolist()


def _sizes(fit: PackedCar) -> Sizes:
    (middle, own), (parked_middle, parked) = middle_and_size(fit), middle_and_size(fit.trailer or fit)
    overall = own[0]
    if fit.trailer and fit.coupled:
        to_hitch = middle + own[0] / 2 - fit.coupled.hitch[0]
        overall = to_hitch + fit.coupled.coupling[0] - parked_middle + parked[0] / 2
    radius = fit.sheet.car.chassis.wheelbase / math.tan(max(full_lock(fit.sheet), LEAST_LOCK))
    return Sizes(parked[0], parked[1], overall, radius, *own)


def space_along_street(sizes: Sizes) -> float:
    """m. It is never less than the gap that the car could just leave in one move."""
    one_move = 0.2 * sizes.length + math.sqrt(
        2 * sizes.radius * sizes.width + 0.64 * sizes.length * sizes.length
    )
    return max(SPACE * sizes.length, one_move)


class _Rows(NamedTuple):
    """The aisle runs along the x axis."""

    layout: str
    pitch: float
    """m from one bay to the next."""
    depth: float
    aisle: float


def _rows(layout: str, sizes: Sizes) -> _Rows:
    length, width = BAY_LENGTH * sizes.length, BAY_WIDTH * sizes.width
    aisle = max(AISLE * sizes.overall, AISLE_RADII * sizes.radius)
    if layout == "parallel":
        return _Rows(layout, space_along_street(sizes), width, aisle)
    return _Rows(layout, width, length, aisle)


def _either_way(rng: Stream) -> float:
    return 1.0 if rng.random() < 0.5 else -1.0


def _parked_car(rng: Stream, rows: _Rows, sizes: Sizes, x: float, side: float) -> Prop:
    """Inside its own bay. In a bay that is made for a trailer, it stands at the front."""
    length, width, height = np.array(sizes[-3:]) * rng.uniform(*SCALES, 3)
    along, deep = (length, width) if rows.layout == "parallel" else (width, length)
    depth = rows.depth if rows.layout == "parallel" else min(rows.depth, BAY_LENGTH * sizes.car_length)
    room = min(rows.pitch - along, BAY_LENGTH * length - length if rows.layout == "parallel" else math.inf)
    x += 0.5 * max(room, 0.0) * rng.uniform(-ASTRAY, ASTRAY)
    y = side * 0.5 * (rows.aisle + max(depth, deep) + max(depth - deep, 0.0) * rng.uniform(-ASTRAY, ASTRAY))
    heading = 90 * (_either_way(rng) + (rows.layout == "parallel")) + rng.uniform(-ASKEW, ASKEW)
    x, y, heading, *size = np.round([x, y, heading, length, width, height], DIGITS).tolist()
    return Prop(x=x, y=y, heading=heading, size=tuple(size), fixed=True, look="car")


def _parked_cars(rng: Stream, rows: _Rows, sizes: Sizes, x: float, own_side: float) -> Iterator[Prop]:
    count = NEIGHBOURS[rows.layout]
    for side, middle in (own_side, x), (-own_side, x + rows.pitch * rng.uniform(-0.5, 0.5)):
        for place in range(-count, count + 1):
            is_near = side == own_side and abs(place) <= 1
            if place != 0 if is_near else rng.random() < TAKEN:
                yield _parked_car(rng, rows, sizes, middle + place * rows.pitch, side)


def generate_lot(sizes: Sizes, layouts: Sequence[str], seed: int, index: int, split: str) -> Terrain:
    """Level asphalt inside walls, with the marks `bay` and `start`. It has one of the `layouts`."""
    rng = start_draft("lot", seed, index, split, VERSION).rng
    rows = _rows(layouts[int(rng.random() * len(layouts))], sizes)
    x, side, way = sizes.overall * rng.uniform(-0.5, 0.5), _either_way(rng), _either_way(rng)
    along = 90 - 90 * way
    bay = x, side * 0.5 * (rows.aisle + rows.depth), along if rows.layout == "parallel" else -90 * side
    start = x - 0.5 * way * sizes.overall, 0.0, along
    spacing = round(0.5 * rows.aisle + rows.depth + VERGE * sizes.width, DIGITS)
    half = math.ceil(max(HALF_LENGTH * sizes.overall, 3.5 * rows.pitch) / spacing)
    return Terrain(
        np.zeros((3, 2 * half + 1)),
        spacing,
        "asphalt",
        (-half * spacing, -spacing),
        f"{rows.layout}-{split}-{seed}-{index}",
        tuple(_parked_cars(rng, rows, sizes, x, side)),
        marks={"bay": tuple(np.round(bay, DIGITS)), "start": tuple(np.round(start, DIGITS))},
    )


@functools.lru_cache(maxsize=CACHED_POOLS)
def lot_pool(
    count: int, seed: int, split: str, sizes: Sizes, layouts: tuple[str, ...]
) -> tuple[Terrain, ...]:
    return tuple(generate_lot(sizes, layouts, seed, index, split) for index in range(count))
