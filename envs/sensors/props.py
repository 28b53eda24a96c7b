"""The nearest props, wherever they have come to be."""

import math
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.envs.sensors.pace import eased
from slipangle.envs.sensors.rivals import NEAR_WHEELBASES
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.poses import NOWHERE, pose_of
from slipangle.physics.props.rests import is_moved
from slipangle.physics.props.state import props_of
from slipangle.physics.props.stock import rests_of, stock_of
from slipangle.physics.simd import (
    Block,
    Blocks,
    Code,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    formula,
    inlined,
    ints,
    lanes,
    routine,
    scratch,
    sqrt,
    unit,
    where,
)

MAX_LISTED = 32
_EASED = f"2s / ({NEAR_WHEELBASES:g} + |s|), for s wheelbases"
_OF_PROP = (
    Entry("near", "1 - distance / reach; 0, like the other entries, if there is no such prop", span=(0, 1)),
    Entry("ahead", f"{_EASED} ahead of the car, in plan", span=(-2, 2)),
    Entry("left", f"{_EASED} to its left", span=(-2, 2)),
    Entry("bearing", "sine of the angle to it from the nose, positive left", span=(-1, 1)),
    Entry("radius", "of a circle round its foot", "m", lambda car: car.wheelbase),
    Entry("fixed", "1 if nothing can move it", span=(0, 1)),
    Entry("side", "1 for a blue cone, which marks the left edge, and -1 for a yellow one", span=(-1, 1)),
)
_WIDTH = len(_OF_PROP)


class Numbers(Block):
    count: int
    reach: Lanes
    least_cosine: Lanes


class Seen(NamedTuple):
    square: Lanes
    """Of its distance."""
    x: Lanes
    y: Lanes
    row: Ints


class _Nearest(Block):
    listed: Annotated[Row[Seen], MAX_LISTED]


_new_nearest = scratch(_Nearest)


@register_sensor
class NearestProps(Sensor):
    """Cones, obstacles and all other props, nearest first. With none on the track, it reads zeros."""

    name = "props"

    count: int = Field(4, ge=1, le=MAX_LISTED, description="props listed")
    reach: float = Field(40.0, gt=0, le=10_000, description="wheelbases")
    field_of_view: float = Field(240.0, gt=0, le=360, description="degrees, about the nose")

    def names(self, rig: Rig) -> tuple[str, ...]:
        return tuple(entry.at(rank) for rank in range(self.count) for entry in _OF_PROP)

    def code(self, rig: Rig) -> Code:
        return Code(read_nearest, (rig.car, World, Episode, Numbers, Row[Lanes]))

    def numbers(self, fleet: Fleet) -> Blocks[Numbers]:
        numbers, half = Blocks(Numbers), math.radians(self.field_of_view / 2)
        numbers.write("count", self.count)
        numbers.write("reach", self.reach)
        numbers.write("least_cosine", round(math.cos(half), 6) if half < math.pi else -2.0)
        return numbers


@formula
def _nose(car: CarState) -> Vec3:
    return unit(Vec3(car.ahead.x, car.ahead.y, 0.0))


@formula
def _seen(eye: tuple[Vec3, Vec3], numbers: Numbers, place: Vec3, row: Ints, exists: Mask) -> Seen:
    (x, y, _), nose = (place - eye[0]).axes, eye[1]
    square, ahead, cosine = x * x + y * y, x * nose.x + y * nose.y, numbers.least_cosine
    shows = exists & (place.z > 0.5 * NOWHERE) & (ahead * abs(ahead) >= cosine * abs(cosine) * square)
    return Seen(where(shows, square, math.inf), ahead, y * nose.x - x * nose.y, row)


@formula
def _keep_nearer(listed: Row[Seen], rank: int, seen: Any) -> Seen:
    """Returns the further."""
    kept: Any = listed[rank]
    nearer = seen.square < kept.square
    listed[rank] = Seen(*(where(nearer, *pair) for pair in zip(seen, kept, strict=True)))
    return Seen(*(where(nearer, *pair) for pair in zip(kept, seen, strict=True)))


@formula
def _forget(car: CarState, numbers: Numbers, listed: Row[Seen], rank: int) -> None:
    listed[rank] = Seen((numbers.reach * car.spec.wheelbase) ** 2, lanes(0.0), lanes(0.0), ints(-1))


@formula
def _place_at_home(world: World, row: Ints) -> Vec3:
    return Vec3(*stock_of(world).homes[row][:3])


@formula
def _describe(
    car: CarState, world: World, numbers: Numbers, seen: Seen, columns: Row[Lanes], at: int
) -> None:
    build, per_wheelbase = stock_of(world).builds[seen.row], 1.0 / car.spec.wheelbase
    distance, corner = sqrt(seen.square), sqrt(build.half_x**2 + build.half_y**2)
    values = (
        1.0 - distance * per_wheelbase / numbers.reach,
        *(eased(each * per_wheelbase, NEAR_WHEELBASES) for each in (seen.x, seen.y)),
        unit(Vec3(seen.x, seen.y, 0.0)).y,
        where(build.is_round > 0.0, build.half_x, corner) * per_wheelbase,
        build.is_fixed,
        build.side,
    )
    columns.put(at, (where(seen.row >= 0, value, 0.0) for value in values))


@inlined
def _list_nearest(car: CarState, world: World, numbers: Numbers, listed: Row[Seen]) -> None:
    stock, eye = stock_of(world), (car.anchor + car.position, _nose(car))
    layout, rests = stock.layouts[car.ground.course.index], rests_of(props_of(car, world), stock)
    for number in range(stock.prop_count):
        place = _place_at_home(world, layout.first_prop + number)
        if any_car(is_moved(rests, number)):
            place = pose_of(car, world, number).place
        seen = _seen(eye, numbers, place, layout.first_prop + number, layout.props > number)
        for rank in range(numbers.count if any_car(seen.square < listed[numbers.count - 1].square) else 0):
            seen = _keep_nearer(listed, rank, seen)


@routine
def read_nearest(
    car: CarState, world: World, episode: Episode, numbers: Numbers, columns: Row[Lanes]
) -> None:
    if not world.props.slot:
        for column in range(numbers.count * _WIDTH):
            columns[column] = lanes(0.0)
        return
    listed = _new_nearest().listed
    for rank in range(numbers.count):
        _forget(car, numbers, listed, rank)
    _list_nearest(car, world, numbers, listed)
    for rank in range(numbers.count):
        _describe(car, world, numbers, listed[rank], columns, rank * _WIDTH)
