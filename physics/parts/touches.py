"""Finds where a car's body, the sides of its wheels and its hard stops meet the ground and the walls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.dynamics.body import Body, to_world, velocity_at
from slipangle.physics.dynamics.contact import Contact, may_close, may_touch
from slipangle.physics.ground.fields.hull import PROBES, against_face, is_close, lowest_face, over_crest
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    copy_lane,
    count_bits,
    dot,
    everyone,
    formula,
    inlined,
    ints,
    lane_bits,
    lanes,
    maximum,
    pick,
    routine,
    scratch,
    spread_fields,
    trailing_zeros,
    where,
    with_sign,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Footprint, WheelState, Work, World

BODY_POINTS = 10
"""The corners of the box, and the middle of each sill, which is what meets the inside of a tight bend."""
DISCS = 5
"""As wide as the body, along its middle. They meet the corners of walls."""
HARD_STOP, GROUND, WALL = range(3)


class Contacts(Block):
    found: Annotated[Row[Contact], MAX_WHEELS + 2 * (BODY_POINTS + MAX_WHEELS) + max(DISCS, PROBES)]


class _Arm(Block):
    arm: Vec3


class _Point(_Arm):
    near_ground: Mask
    near_wall: Mask


class _Trial(Block):
    at: _Point
    arms: Annotated[Row[_Arm], WIDTH]
    found: Annotated[Row[Contact], 2]


_new_point, _new_trial = scratch(_Point), scratch(_Trial)
NONE: Any = np.int64(0)
"""A count. For a plain 0, Numba would compile each routine that takes it a second time."""


@formula
def _body_arm(car: CarState, number: int) -> Vec3:
    body, bits = car.spec.body, ints(number)
    x, y, z = (with_sign(1.0, lanes(bits & bit) - 0.5) for bit in (4, 1, 2))
    return to_world(car, body.centre + body.half * Vec3(where(bits >= 8, 0.0, x), y, z))


@formula
def _wheel_arm(car: CarState, wheel: WheelState) -> Vec3:
    """To the middle of its outer side."""
    side = Vec3(0.0, wheel.spec.face, wheel.spec.radius + maximum(wheel.compression, 0.0))
    return to_world(car, wheel.spec.droop + side)


def _gap_to_stop(car: CarState, index: int, foot: Footprint) -> Lanes:
    return (car.spec.travel - car.wheels[index].compression) * foot.upright


@formula
def _may_bottom_out(car: CarState, world: World, index: int, foot: Footprint) -> Mask:
    approach = -dot(velocity_at(car, foot.arm), foot.normal)
    return may_close((car,), _gap_to_stop(car, index, foot), approach, world.dt)


@formula
def _test_hard_stop(car: CarState, world: World, index: int, foot: Footprint, contact: Contact) -> bool:
    contact.kind, contact.part = ints(HARD_STOP), ints(index)
    contact.levers[0].arm, contact.normal = foot.arm, foot.normal
    contact.gap = _gap_to_stop(car, index, foot)
    contact.friction = contact.restitution = lanes(0.0)
    return may_touch((car,), contact, everyone(), world.dt)


@formula
def _test_point(
    car: CarState, world: World, kind: int, arm: Vec3, face: tuple[Lanes, Vec3], near: Mask, contact: Contact
) -> bool:
    contact.kind, contact.levers[0].arm = ints(kind), arm
    contact.gap, contact.normal = face
    contact.friction, contact.restitution = car.spec.friction, car.spec.restitution
    return may_touch((car,), contact, near, world.dt)


@formula
def _disc(car: CarState, number: int) -> tuple[Vec3, Lanes]:
    """The arm to its middle, and its radius."""
    body, share = car.spec.body, 2.0 * lanes(number) / (DISCS - 1) - 1.0
    ahead = share * maximum(body.half.x - body.half.y, 0.0)
    return to_world(car, body.centre) + car.ahead * ahead, body.half.y


@routine
def _find_corners(car: CarState, world: World, memo: Any, near: Mask, found: Row[Contact], count: int) -> int:
    for number in range(DISCS):
        arm, radius = _disc(car, number)
        gap, normal = car.ground.wall(car, world.land, memo, car.position + arm)
        rim = arm - normal * radius
        count += _test_point(car, world, WALL, rim, (gap - radius, normal), near, found[count])
    return count


@formula
def no_crests(car: CarState, world: World, memo: Any, found: Row[Contact], count: int) -> int:
    return count


@routine
def find_crests(car: Any, world: Any, memo: Any, found: Row[Contact], count: int) -> int:
    """Add where a height field pokes in between the body's points."""
    for number in range(PROBES if any_car(memo.crested) else 0):
        near = memo.crested & is_close(car, memo.at_probe[number])
        if any_car(near):
            face = lowest_face(car, lanes(0.0))
            point, is_under = over_crest(car, world.land, face, number)
            beside = car.ground.solid(car, world.land, memo, point, near & ~is_under, world.dt)
            gap, normal = against_face(car, world.land, face, point)
            met = where(is_under, gap, beside.gap), where(is_under, normal, beside.normal)
            count += _test_point(car, world, GROUND, point - car.position, met, near, found[count])
    return count


@inlined
def _arm_of(car: CarState, point: int) -> Vec3:
    return _body_arm(car, point) if point < BODY_POINTS else _wheel_arm(car, car.wheels[point - BODY_POINTS])


@routine
def _meet_point(car: CarState, world: World, memo: Any, at: _Point, found: Row[Contact], count: int) -> int:
    ground, land, point = car.ground, world.land, car.position + at.arm
    ground.look_at(car, land, memo, point, at.near_ground | at.near_wall)
    if any_car(at.near_ground):
        spot = ground.solid(car, land, memo, point, at.near_ground, world.dt)
        face = spot.gap, spot.normal
        count += _test_point(car, world, GROUND, at.arm, face, at.near_ground, found[count])
    if any_car(at.near_wall):
        face = ground.wall(car, land, memo, point)
        count += _test_point(car, world, WALL, at.arm, face, at.near_wall, found[count])
    return count


@formula
def _one_car(car: CarState, at: _Point, lane: int, own: _Point) -> CarState:
    """The body of one car in every lane."""
    twin = scratch(type(car))()
    spread_fields(twin, car, lane, Body)
    spread_fields(twin.ground, car.ground, lane, type(car.ground))
    own.near_ground, own.near_wall = pick((at.near_ground, at.near_wall), ints(lane))
    return twin


@routine
def _points_to_meet(car: CarState, world: World, at: _Point) -> int:
    """A bit for each point that may touch. If few cars are near anything, each tries all its own at once."""
    near, points = lane_bits(at.near_ground | at.near_wall), BODY_POINTS + world.wheel_count
    if count_bits(near) > car.ground.few_bodies() or points > WIDTH:
        return (1 << points) - 1
    trial, memo, touching = _new_trial(), car.ground.new_memo(), 0
    for point in range(WIDTH):
        trial.arms[point].arm = _arm_of(car, min(point, points - 1))
    while near:
        lane, near = trailing_zeros(near), near & (near - 1)
        for point in range(WIDTH):
            copy_lane(trial.at, point, trial.arms[point], lane)
        twin = _one_car(car, at, lane, trial.at)
        for number in range(_meet_point(twin, world, memo, trial.at, trial.found, NONE)):
            touching |= lane_bits(trial.found[number].active)
    return touching & ((1 << points) - 1)


@routine
def find_contacts(car: CarState, world: World, work: Work, memo: Any, found: Row[Contact]) -> int:
    """List every point that touches in this step for any car of the block, and return how many."""
    count, ground, land, at = NONE, car.ground, world.land, _new_point()
    for index in range(world.wheel_count):
        if any_car(_may_bottom_out(car, world, index, work.footprints[index])):
            count += _test_hard_stop(car, world, index, work.footprints[index], found[count])
    at.near_ground, at.near_wall = ground.near(car, land, memo, world.dt)
    points = _points_to_meet(car, world, at) if any_car(at.near_ground | at.near_wall) else 0
    while points:
        at.arm, points = _arm_of(car, trailing_zeros(points)), points & (points - 1)
        count = _meet_point(car, world, memo, at, found, count)
    if land.has_corners and any_car(at.near_wall):
        count = _find_corners(car, world, memo, at.near_wall & ground.among_corners(car, land), found, count)
    return car.meet_crests(car, world, memo, found, count)  # type: ignore[no-any-return]


@formula
def _report(car: CarState, contact: Contact) -> None:
    struck = contact.active & (contact.impulse > 0.0)
    car.hit_ground |= struck & (contact.kind == GROUND)
    car.airborne &= ~struck
    car.hit_wall |= struck & (contact.kind == WALL)
    hard = struck & (contact.kind != HARD_STOP) & (contact.approach > car.spec.impact_threshold)
    car.impact_speed = where(hard, maximum(car.impact_speed, contact.approach), car.impact_speed)


@formula
def _load_tyre(world: World, wheel: WheelState, index: int, contact: Contact) -> None:
    carried = contact.active & (contact.kind == HARD_STOP) & (contact.part == index)
    wheel.stop_load = where(carried, contact.impulse / world.dt, wheel.stop_load)


@routine
def report_contacts(car: CarState, world: World, found: Row[Contact], count: int) -> None:
    """Record hits on the body, and pass the load on each hard stop to its tyre."""
    car.airborne = ~car.on_wheels
    for number in range(count):
        _report(car, found[number])
        for index in range(world.wheel_count):
            _load_tyre(world, car.wheels[index], index, found[number])
