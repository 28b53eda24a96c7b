"""Level rays from the centre of mass to the edges of the road or to the walls, and to cars and props.

The road is a corridor of gates, each from its left side to its right. A ray is followed from the car's own
gate, forward or back, until it misses one. So it never sees another stretch of road that crosses this one.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, Viewpoint, register_sensor, routine_code
from slipangle.envs.sensors.bodies import Ray, Rays, Sight, aim_rays, new_sight, slab
from slipangle.envs.sensors.ground_rays import meet_ground
from slipangle.envs.sensors.outlines import Footprint, footprint, left_of
from slipangle.physics.fleet import Fleet
from slipangle.physics.ground.road import Sample, Station, move_station
from slipangle.physics.parts.state import CarState, FieldCar, FieldWorld, World
from slipangle.physics.races.grid import gap_along, race_of, rival
from slipangle.physics.races.lookout import LEVEL_REACHES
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
    blend,
    call,
    dot,
    formula,
    lanes,
    maximum,
    minimum,
    norm,
    pick,
    ramp,
    routine,
    unit,
    where,
)
from slipangle.physics.tracks.track import Floats

MAX_RAYS = 2048
MAX_SAMPLES = 65_536
"""Bounds the walk of a car whose state has blown up."""
GOING_FORWARD, GOING_BACK = -1.0, -2.0
"""What a ray's column holds until its range is known."""


def fan_angles(count: int, field_of_view: float) -> NDArray[np.float64]:
    """rad to the left of the middle. A full circle has one ray straight ahead, and none twice."""
    if field_of_view == 360 or count == 1:
        return np.asarray((np.arange(count) - count // 2) * 2 * np.pi / count)
    return np.radians(np.linspace(-0.5, 0.5, count) * field_of_view)


@register_sensor
class RangeFinders(Sensor):
    name = "range_finders"

    count: int = Field(19, ge=1, le=MAX_RAYS, description="rays, spread evenly from right to left")
    field_of_view: float = Field(180.0, gt=0, le=360, description="degrees from the first ray to the last")
    reach: float = Field(100.0, ge=0.01, le=1000, description="m, the range that reads 1")
    target: Literal["edge", "wall"] = Field("edge", description="the edges of the road, or the walls")

    @property
    def angles(self) -> NDArray[np.float64]:
        return fan_angles(self.count, self.field_of_view)

    def names(self, rig: Rig) -> tuple[str, ...]:
        entry = Entry("ray", "range, from the rightmost ray to the leftmost", "m", self.reach, span=(0, 1))
        return tuple(map(entry.at, range(self.count)))

    def code(self, rig: Rig) -> Code:
        if not rig.ground.has_route:
            return routine_code(_find_ranges_on_terrain, Scanner, rig.ground)
        return routine_code(_find_ranges_in_race if rig.lineup.grid > 1 else _find_ranges, Scanner)

    def numbers(self, fleet: Fleet) -> Blocks[Any]:
        scanner = Blocks(Scanner)
        scanner.write("to_walls", self.target == "wall")
        aim_rays(scanner, self.angles, self.reach, fleet)
        return scanner

    def points(self, view: Viewpoint) -> dict[str, Floats]:
        ends = view.readings * self.reach * np.exp(1j * (view.signals["yaw"] + self.angles))
        origin = [view.signals[axis] for axis in "xyz"]
        return {"range_ends": np.column_stack([ends.real, ends.imag, np.zeros(self.count)]) + origin}


class Scanner(Block):
    rays: Rays
    to_walls: Mask


class Gate(NamedTuple):
    """Its ends, from the car: x along the level heading, and y to the left of it."""

    left: Vec3
    right: Vec3


def _gate(heading: Vec3, middle: Vec3, tangent: Vec3, left: Lanes, right: Lanes) -> Gate:
    def seen(vector: Vec3) -> Vec3:
        return Vec3(dot(vector, heading), vector.y * heading.x - vector.x * heading.y, 0.0)

    middle, across = seen(middle), seen(Vec3(-tangent.y, tangent.x, 0.0))
    return Gate(middle + across * left, middle - across * right)


def _sides(scanner: Scanner, sample: Sample) -> tuple[Lanes, Lanes]:
    walls = scanner.to_walls
    return where(walls, sample.wall_left, sample.edge_left), where(
        walls, sample.wall_right, sample.edge_right
    )


@formula
def _heading(car: CarState) -> Vec3:
    return unit(Vec3(car.ahead.x, car.ahead.y, 0.0))


@formula
def _own_gate(car: CarState, scanner: Scanner, heading: Vec3) -> Gate:
    road, walls = car.ground.road, scanner.to_walls
    left = where(walls, road.wall_left.offset, road.edge_left.offset) - car.ground.offset
    right = where(walls, road.wall_right.offset, road.edge_right.offset) + car.ground.offset
    return _gate(heading, Vec3(0.0, 0.0, 0.0), Vec3(road.cos, road.sin, 0.0), left, right)


@formula
def _gate_at(
    car: CarState, world: World, scanner: Scanner, heading: Vec3, own: Gate, way: Lanes, number: int
) -> Gate:
    """Gates stand at every sample and half way between. Those that the car has passed count as its own."""
    course = car.ground.course
    distance = (0.5 * way * lanes(number) + where(way < 0.0, 0.5, 0.0)) * course.spacing
    (row, along), _ = move_station(course, Station(car.ground.sample, lanes(0.0)), distance)
    near, far, share = world.land.samples[row], world.land.samples[row + 1], ramp(along / course.spacing)
    start, end = Vec3(near.cos, near.sin, 0.0), Vec3(far.cos, far.sin, 0.0)
    beyond = ~course.closed & ((row < course.first) | (row >= course.first + course.segments))
    share = where(beyond, 0.0, share)
    bulge = (start - end) * (0.5 * course.spacing * share * (1.0 - share))
    chord = where(beyond, start * along, Vec3(far.x - near.x, far.y - near.y, 0.0) * share)
    middle = Vec3(near.x, near.y, 0.0) - car.anchor - car.position + chord + bulge
    sides = (blend(*pair, share) for pair in zip(_sides(scanner, near), _sides(scanner, far), strict=True))
    gate = _gate(heading, middle, unit(start + (end - start) * share), *sides)
    ahead = (distance - car.ground.along) * way > 0.0
    return Gate(where(ahead, gate.left, own.left), where(ahead, gate.right, own.right))


def _leftward(ray: Ray, point: Vec3) -> Lanes:
    return ray.cos * point.y - ray.sin * point.x


@formula
def _passes(ray: Ray, gate: Gate, way: Lanes) -> Mask:
    return (_leftward(ray, gate.left) * way > 0.0) & (_leftward(ray, gate.right) * way <= 0.0)


@formula
def _set_off(ray: Ray, own: Gate) -> Lanes:
    """A car outside the corridor reads zero. A ray along its own gate leaves by the next cell's side."""
    inside, forward = dot(own.left, own.right) < 0.0, _leftward(ray, own.left) > 0.0
    return where(inside, where(forward, GOING_FORWARD, GOING_BACK), 0.0)


@formula
def _range(ray: Ray, last: Gate, gate: Gate, way: Lanes, reach: Lanes) -> Lanes:
    """Where a ray that passed `last` and missed `gate` crosses the side between them, over the reach."""
    at_left = _leftward(ray, gate.left) * way <= 0.0
    at_left = where(
        _leftward(ray, last.left) == 0.0, ray.cos * last.left.x + ray.sin * last.left.y > 0.0, at_left
    )
    start, end = where(at_left, last.left, last.right), where(at_left, gate.left, gate.right)
    before, after = _leftward(ray, start), _leftward(ray, end)
    point = start + (end - start) * where(before == after, 0.0, before / (before - after))
    share = (ray.cos * point.x + ray.sin * point.y) / reach
    return where(share > 0.0, minimum(share, 1.0), 0.0)


@formula
def _within_reach(gate: Gate, reach: Lanes) -> Mask:
    return norm(gate.left + gate.right) - norm(gate.left - gate.right) < 2.0 * reach


@routine
def _follow(car: CarState, world: World, scanner: Scanner, columns: Row[Lanes], going: float) -> None:
    way, heading = lanes(1.0 if going == GOING_FORWARD else -1.0), _heading(car)
    own = last = _own_gate(car, scanner, heading)
    low, high, near = 0, scanner.rays.count, way == way
    for number in range(1, 2 * MAX_SAMPLES):
        while low < high and not any_car(near & (columns[low] == going)):
            low += 1
        while low < high and not any_car(near & (columns[high - 1] == going)):
            high -= 1
        if low == high:
            break
        gate = _gate_at(car, world, scanner, heading, own, way, number)
        for column in range(low, high):
            ray = scanner.rays.each[column]
            missed = near & (columns[column] == going) & ~_passes(ray, gate, way)
            if any_car(missed):
                columns[column] = where(
                    missed, _range(ray, last, gate, way, scanner.rays.reach), columns[column]
                )
        last, near = gate, near & _within_reach(gate, scanner.rays.reach)


@formula
def _sight(car: CarState) -> Sight:
    """The rays meet whatever the car's body would."""
    sight, box = new_sight(), car.spec.body
    sight.place, sight.heading = car.anchor + car.position, _heading(car)
    sight.lowest, sight.highest = (
        car.ground.height + box.centre.z + box.half.z * side for side in (-1.0, 1.0)
    )
    return sight


@routine
def _find_ranges(car: CarState, world: World, episode: Any, scanner: Scanner, columns: Row[Lanes]) -> None:
    own = _own_gate(car, scanner, _heading(car))
    for index in range(scanner.rays.count):
        columns[index] = _set_off(scanner.rays.each[index], own)
    for going in (GOING_FORWARD, GOING_BACK):
        _follow(car, world, scanner, columns, going)
    for column in range(scanner.rays.count):
        columns[column] = where(columns[column] < 0.0, 1.0, columns[column])
    if scanner.rays.has_bodies:
        call(scanner.rays.meet_bodies, car, world, scanner.rays, _sight(car), columns)


@routine
def _find_ranges_on_terrain(
    car: FieldCar, world: FieldWorld, episode: Any, scanner: Scanner, columns: Row[Lanes]
) -> None:
    meet_ground(car, world, scanner.rays, (car.position, _heading(car)), columns)
    if scanner.rays.has_bodies:
        call(scanner.rays.meet_bodies, car, world, scanner.rays, _sight(car), columns)


@formula
def _is_in_sight(car: CarState, world: World, others: Ints, other: Footprint, reach: Lanes) -> Mask:
    """A car that is much further along the track than through the air is on another level."""
    size, height = other.half_length + other.half_width, car.ground.height
    apart = norm((other.centre - car.anchor - car.position) * Vec3(1.0, 1.0, 0.0))
    is_level = abs(gap_along(car, others)) < 2.0 * apart + LEVEL_REACHES * size
    is_solid = ~pick(race_of(car, world).passes_through, others)
    return is_solid & is_level & (apart < reach + size) & (other.bottom < height) & (height < other.top)


@formula
def _range_to(car: CarState, heading: Vec3, ray: Ray, other: Footprint) -> Lanes:
    """m to where the ray is first between both the other's ends and its sides; infinite if it never is."""
    direction, way = heading * ray.cos + left_of(heading) * ray.sin, other.centre - car.anchor - car.position
    enters, leaves = lanes(0.0), lanes(np.inf)
    for axis, half in (other.ahead, other.half_length), (left_of(other.ahead), other.half_width):
        near, far = slab(-dot(way, axis), dot(direction, axis), half)
        enters, leaves = maximum(enters, near), minimum(leaves, far)
    return where(enters <= leaves, enters, np.inf)


@routine
def _find_ranges_in_race(
    car: CarState, world: World, episode: Any, scanner: Scanner, columns: Row[Lanes]
) -> None:
    _find_ranges(car, world, episode, scanner, columns)
    own, heading = footprint(car, car.ground.height), _heading(car)
    for number in range(1, world.grid.size):
        other = pick(own, rival(world, number))
        seen = _is_in_sight(car, world, rival(world, number), other, scanner.rays.reach)
        for column in range(scanner.rays.count if any_car(seen) else 0):
            share = _range_to(car, heading, scanner.rays.each[column], other) / scanner.rays.reach
            columns[column] = where(seen & (share < columns[column]), share, columns[column])
