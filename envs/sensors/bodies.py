"""What a fan of level rays meets of the bodies in a car's own world: its trailer, and the props."""

from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.hitch import trailer_of
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.poses import NOWHERE, axes_of, build_of, pose_of
from slipangle.physics.props.state import Pose
from slipangle.physics.props.stock import Build, stock_of
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Blocks,
    Code,
    Ints,
    Lanes,
    Mask,
    Row,
    Stage,
    Table,
    Vec3,
    any_car,
    atan2,
    clamp,
    cross,
    dot,
    formula,
    inlined,
    ints,
    lane_bits,
    lanes,
    maximum,
    minimum,
    norm,
    number_in,
    pack_table,
    routine,
    scratch,
    sqrt,
    trailing_zeros,
    where,
    with_sign,
)
from slipangle.physics.tracks.track import Floats

MARGIN, SLACK = 1.02, 1e-4
"""On a body's radius, and rad on its bearing, so that rounding hides it from no ray."""


class Ray(NamedTuple):
    cos: Lanes
    sin: Lanes


class Rays(Block):
    count: int
    reach: Lanes
    first_angle: Lanes
    per_angle: Lanes
    """Rays in a radian."""
    each: Table[Ray]
    has_bodies: int
    meet_bodies: Stage


class Sight(Block):
    """Where the rays start. They meet each body at the height, between these two, nearest to its middle."""

    place: Vec3
    """In plan, from the track's origin."""
    heading: Vec3
    lowest: Lanes
    highest: Lanes
    """m above the smooth ground."""


class _Target(NamedTuple):
    """The start of the rays and their two axes, from a body's middle and in its frame."""

    eye: Vec3
    ahead: Vec3
    left: Vec3
    build: Build


new_sight = scratch(Sight)


def aim_rays(scanner: Blocks[Any], angles: Floats, reach: float, fleet: Fleet) -> None:
    """Fill in a sensor's field `rays`."""
    has_bodies, count = bool(fleet.cars.annexes), len(angles)
    values = {"count": count, "reach": reach, "first_angle": angles[0], "has_bodies": has_bodies}
    for name, value in (values | {"per_angle": (count - 1) / np.ptp(angles) if count > 1 else 1.0}).items():
        scanner.write(f"rays.{name}", value)
    scanner.link("rays.each", pack_table(Ray, cos=np.cos(angles), sin=np.sin(angles)))
    if has_bodies:
        scanner.link("rays.meet_bodies", Code(meet_bodies, (CarState, World, Rays, Sight, Row[Lanes])))


def slab(start: Lanes, run: Lanes, half: Lanes) -> tuple[Lanes, Lanes]:
    """Where a ray enters and leaves the space within `half` of a plane."""
    per_run = 1.0 / with_sign(maximum(abs(run), NEGLIGIBLE), run)
    middle, depth = -start * per_run, half * abs(per_run)
    return middle - depth, middle + depth


def _radius_at(build: Build, z: Lanes) -> Lanes:
    cap = maximum(abs(z) - (build.half_z - build.rounding), 0.0)
    tapered = build.half_x * (1.0 - build.taper * (0.5 + 0.5 * z / build.half_z))
    return sqrt(maximum(tapered * tapered - cap * cap, 0.0))


@formula
def _range(target: _Target, ray: Ray) -> Lanes:
    """m; infinite for a miss. A round body has its radius at the place where the ray is nearest its axis."""
    eye, way, build = target.eye, target.ahead * ray.cos + target.left * ray.sin, target.build
    enters, leaves = lanes(0.0), lanes(np.inf)
    for near, far in map(slab, eye.axes, way.axes, (build.half_x, build.half_y, build.half_z)):
        enters, leaves = maximum(enters, near), minimum(leaves, far)
    across = maximum(way.x * way.x + way.y * way.y, NEGLIGIBLE)
    nearest = -(eye.x * way.x + eye.y * way.y) / across
    radius, gap = _radius_at(build, eye.z + way.z * clamp(nearest, enters, leaves)), eye + way * nearest
    room = radius * radius - gap.x * gap.x - gap.y * gap.y
    depth = where(build.is_round > 0.0, with_sign(sqrt(abs(room) / across), room), np.inf)
    enters, leaves = maximum(enters, nearest - depth), minimum(leaves, nearest + depth)
    return where(enters <= leaves, enters, np.inf)


@formula
def _plan(sight: Sight, pose: Pose) -> Vec3:
    """Its place as the rays have it: x ahead and y to the left."""
    apart = pose.place - sight.place
    return Vec3(apart.x * sight.heading.x + apart.y * sight.heading.y, cross(sight.heading, apart).z, 0.0)


@formula
def _is_near(sight: Sight, rays: Rays, pose: Pose, build: Build) -> Mask:
    return (norm(_plan(sight, pose)) < rays.reach + build.radius) & (pose.place.z > NOWHERE)


@formula
def _covered(sight: Sight, rays: Rays, pose: Pose, build: Build) -> tuple[Ints, Ints]:
    """The first ray that may meet it, and the one past the last."""
    place, radius = _plan(sight, pose), MARGIN * build.radius
    bearing, beyond = atan2(place.y, place.x), dot(place, place) - radius * radius
    half = atan2(radius, sqrt(maximum(beyond, 0.0)))
    is_all = (beyond <= 0.0) | (abs(bearing) + half > 2.0 * np.pi + rays.first_angle - 1.0 / rays.per_angle)
    ends = ((bearing + side * (half + SLACK) - rays.first_angle) * rays.per_angle for side in (-1.0, 1.0))
    first, stop = (clamp(ints(each) + 1, 0, rays.count) for each in ends)
    return where(is_all, 0, first), where(is_all, rays.count, stop)


@formula
def _target(sight: Sight, pose: Pose, build: Build, middle: Vec3) -> _Target:
    axes, (x, y, _) = axes_of(pose), sight.heading.axes
    height = pose.height + dot(middle, Vec3(*(axis.z for axis in axes)))
    rise = clamp(height, sight.lowest, sight.highest) - pose.height
    start = Vec3(sight.place.x - pose.place.x, sight.place.y - pose.place.y, rise)
    eye, ahead, left = (
        Vec3(*(dot(way, axis) for axis in axes)) for way in (start, Vec3(x, y, 0.0), Vec3(-y, x, 0.0))
    )
    return _Target(eye - middle, ahead, left, build)


@routine
def _meet(rays: Rays, sight: Sight, body: tuple[Pose, Build, Vec3], near: Mask, columns: Row[Lanes]) -> None:
    """The rays of one car at a time, which serve any other whose own lie among them."""
    first, stop = _covered(sight, rays, body[0], body[1])
    near &= first < stop
    if not any_car(near):
        return
    target = _target(sight, body[0], body[1], body[2])
    while any_car(near):
        lane = trailing_zeros(lane_bits(near))
        low, high = number_in(first, lane), number_in(stop, lane)
        served = near & (first >= low) & (stop <= high)
        for index in range(low, high):
            share = _range(target, rays.each[index]) / rays.reach
            columns[index] = where(served & (share < columns[index]), share, columns[index])
        near &= ~served


@formula
def _trailer(car: CarState, world: World) -> tuple[Pose, Build, Vec3]:
    body, none = trailer_of(car, world), lanes(0.0)
    box, pose = (
        body.spec.outline,
        Pose(body.anchor + body.position, body.turn_w, body.turn, body.ground.height),
    )
    return pose, Build(norm(box.centre) + norm(box.half), *box.half.axes, *[none] * 6), box.centre


@formula
def _prop(pose: Pose, build: Build) -> tuple[Pose, Build, Vec3]:
    return pose, build, Vec3(0.0, 0.0, build.middle_z)


@inlined
def _look_at(rays: Rays, sight: Sight, body: tuple[Pose, Build, Vec3], columns: Row[Lanes]) -> None:
    near = _is_near(sight, rays, body[0], body[1])
    if any_car(near):
        _meet(rays, sight, body, near, columns)


@routine
def meet_bodies(car: CarState, world: World, rays: Rays, sight: Sight, columns: Row[Lanes]) -> None:
    """Shorten the ranges in `columns`, which are shares of the reach."""
    if world.towing.trailer_slot:
        _look_at(rays, sight, _trailer(car, world), columns)
    for number in range(stock_of(world).prop_count if world.props.slot else 0):
        _look_at(rays, sight, _prop(pose_of(car, world, number), build_of(car, world, number)), columns)
