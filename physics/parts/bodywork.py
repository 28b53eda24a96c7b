"""Finds where a car's body, the sides of its wheels and its hard stops meet the ground and the walls."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.cars.sheet import Sheet, Vector
from slipangle.physics.dynamics.body import BodySpec, Box, to_world
from slipangle.physics.dynamics.contact import Contact, may_touch
from slipangle.physics.ground.fields.hull import PROBES, against_face, is_close, lowest_face, over_crest
from slipangle.physics.parts.specs import from_car, from_wheel
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    everyone,
    formula,
    ints,
    lanes,
    maximum,
    routine,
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


def _half_body(sheet: Sheet) -> Vector:
    shape = sheet.shape
    return shape.length / 2, shape.width / 2, (shape.height - shape.clearance) / 2


def _middle(sheet: Sheet) -> float:
    """m from the ground to the middle of the body."""
    return (sheet.shape.height + sheet.shape.clearance) / 2 + sheet.car.suspension.ride_offset


def _half_outline(sheet: Sheet) -> Vector:
    x, y, z = _half_body(sheet)
    ends = max(x, *(abs(wheel.x) + wheel.radius for wheel in sheet.wheels))
    sides = max(y, *(abs(wheel.y) + wheel.width / 2 for wheel in sheet.wheels))
    return ends, sides, max(_middle(sheet) + z, *(2 * wheel.radius for wheel in sheet.wheels)) / 2


def body_centre(sheet: Sheet) -> Vector:
    return sheet.from_com(0.0, 0.0, _middle(sheet))


class _Body(Box):
    centre: Vec3 = from_car(body_centre)
    half: Vec3 = from_car(_half_body)


class _Outline(Box):
    centre: Vec3 = from_car(lambda s: s.from_com(0.0, 0.0, _half_outline(s)[2]))
    half: Vec3 = from_car(_half_outline)


class Spec(BodySpec):
    body: _Body
    outline: _Outline
    friction: Lanes = from_car(lambda s: s.car.body.friction)
    restitution: Lanes = from_car(lambda s: s.car.body.restitution)
    impact_threshold: Lanes = from_car(lambda s: s.car.body.impact_threshold)


class SpecPerWheel(Block):
    face: Lanes = from_wheel(lambda _, wheel: math.copysign(wheel.width / 2, wheel.y) if wheel.y else 0.0)
    """m left from the hub to the wheel's outer side."""


class State(Block):
    airborne: Mask
    """Neither wheels nor body touch anything. The other fields cover the last control step."""
    hit_wall: Mask
    hit_ground: Mask
    impact_speed: Lanes


class Contacts(Block):
    found: Annotated[Row[Contact], MAX_WHEELS + 2 * (BODY_POINTS + MAX_WHEELS) + max(DISCS, PROBES)]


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


@formula
def _test_hard_stop(car: CarState, world: World, index: int, foot: Footprint, contact: Contact) -> bool:
    contact.kind, contact.part = ints(HARD_STOP), ints(index)
    contact.levers[0].arm, contact.normal = foot.arm, foot.normal
    contact.gap = (car.spec.travel - car.wheels[index].compression) * foot.upright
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


@routine
def find_contacts(car: CarState, world: World, work: Work, memo: Any, found: Row[Contact]) -> int:
    """List every point that touches in this step for any car of the block, and return how many."""
    count, ground, land = 0, car.ground, world.land
    for index in range(world.wheel_count):
        count += _test_hard_stop(car, world, index, work.footprints[index], found[count])
    near_ground, near_wall = ground.near(car, land, memo, world.dt)
    for index in range(BODY_POINTS + world.wheel_count if any_car(near_ground | near_wall) else 0):
        on_body = index < BODY_POINTS
        arm = _body_arm(car, index) if on_body else _wheel_arm(car, car.wheels[index - BODY_POINTS])
        point = car.position + arm
        ground.look_at(car, land, memo, point)
        if any_car(near_ground):
            spot = ground.solid(car, land, memo, point, near_ground, world.dt)
            count += _test_point(car, world, GROUND, arm, (spot.gap, spot.normal), near_ground, found[count])
        if any_car(near_wall):
            wall = ground.wall(car, land, memo, point)
            count += _test_point(car, world, WALL, arm, wall, near_wall, found[count])
    if land.has_corners and any_car(near_wall):
        count = _find_corners(car, world, memo, near_wall & ground.among_corners(car, land), found, count)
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
    for number in range(count):
        _report(car, found[number])
        for index in range(world.wheel_count):
            _load_tyre(world, car.wheels[index], index, found[number])
