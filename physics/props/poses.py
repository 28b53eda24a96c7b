"""Where a prop is for each car, whether it is awake, has gone back to sleep, or has never stirred."""

from types import SimpleNamespace
from typing import Any

from slipangle.physics.dynamics.body import Turn, orient
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.state import Pose, PropState, Rest, props_of, slots_in_use
from slipangle.physics.props.stock import Build, Home, rests_of, stock_of
from slipangle.physics.simd import Ints, Mask, Vec3, any_car, formula, inlined, where

NOWHERE = -1e9
"""The z of a prop that a car does not have."""


def axes_of(pose: Any) -> tuple[Vec3, Vec3, Vec3]:
    """Its x, y and z in the world."""
    body: Any = SimpleNamespace()
    orient(body, Turn(pose.turn_w, pose.turn))
    return body.ahead, body.left, body.up


def _choose(chosen: Mask, one: Any, other: Any) -> Pose:
    return Pose(*(where(chosen, *pair) for pair in zip(one, other, strict=True)))


def at_home(home: Home) -> Pose:
    turn = Vec3(home.turn_x, home.turn_y, home.turn_z)
    return Pose(Vec3(home.x, home.y, home.z), home.turn_w, turn, home.height)


def _row(car: CarState, world: World, number: int) -> tuple[Ints, Mask]:
    layout = stock_of(world).layouts[car.ground.course.index]
    exists = layout.props > number
    return where(exists, layout.first_prop + number, 0), exists


@formula
def build_of(car: CarState, world: World, number: int) -> Build:
    return stock_of(world).builds[_row(car, world, number)[0]]


@formula
def _asleep(car: CarState, world: World, number: int, rest: Rest) -> Pose:
    row, exists = _row(car, world, number)
    home = stock_of(world).homes[row]
    first = at_home(home._replace(z=where(exists, home.z, NOWHERE)))
    return _choose(rest.has_woken, Pose(rest.place, rest.turn_w, rest.turn, rest.height), first)


@formula
def _or_awake(pose: Pose, prop: PropState, number: int) -> Pose:
    own = Pose(prop.anchor + prop.position, prop.turn_w, prop.turn, prop.ground.height)
    return _choose(prop.is_awake & (prop.traits.number == number), own, pose)


@inlined
def pose_of(car: CarState, world: World, number: int) -> Pose:
    """Only for a world with props, and a number under `Stock.prop_count`."""
    stock, props = stock_of(world), props_of(car, world)
    rest = rests_of(props, stock).each[number]
    pose = _asleep(car, world, number, rest)
    for slot in range(slots_in_use(props) if any_car(rest.is_awake) else 0):
        pose = _or_awake(pose, props.slots[slot], number)
    return pose
