"""Finds the sleeping props that a body may be about to touch, by circles and rectangles in plan."""

import functools
from types import SimpleNamespace
from typing import Any, NamedTuple

from slipangle.physics.dynamics.body import Body, Turn, orient, radius_of
from slipangle.physics.dynamics.boxes import Solid, solid_of
from slipangle.physics.props.poses import at_home
from slipangle.physics.props.state import Pose, Rest, Watch
from slipangle.physics.props.stock import CELLS, Build, Cell, Circle, Stock
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
    dot,
    formula,
    inlined,
    ints,
    maximum,
    minimum,
    norm,
    unit,
    where,
)

HORIZON = 0.05
"""s, the longest for which a watch holds."""
USUAL_ACCELERATION = 15.0
"""m/s2. A body that does more is only looked at again sooner."""
PAD = 0.01
"""Share of a body's scale within which a prop counts as near."""


class Swath(NamedTuple):
    """A rectangle in plan, from the origin of the track."""

    middle: Vec3
    along: Vec3
    half_length: Lanes
    half_width: Lanes


@formula
def swing(body: Body) -> Lanes:
    """m/s, the most that turning gives any point of it."""
    return norm(body.omega) * radius_of(body)


@formula
def margin_of(body: Body, dt: Lanes) -> Lanes:
    return swing(body) * dt + PAD * body.spec.scale


@formula
def swath_of(body: Body, margin: Lanes, time: Lanes) -> Swath:
    """It holds the body for so long."""
    box, travel = solid_of(body, body.spec.outline, body.anchor + body.position), body.velocity * (0.5 * time)
    along = unit(Vec3(body.ahead.x, body.ahead.y, 0.0))
    halves = (
        box.reach(way) + abs(dot(travel, way)) + margin for way in (along, Vec3(-along.y, along.x, 0.0))
    )
    return Swath(box.centre + travel, along, *halves)


@formula
def plan_of(pose: Pose, build: Build) -> Swath:
    """It holds a prop."""
    turned: Any = SimpleNamespace()
    orient(turned, Turn(pose.turn_w, pose.turn))
    axes = turned.ahead, turned.left, turned.up
    box = Solid(pose.place + axes[2] * build.middle_z, *axes, Vec3(build.half_x, build.half_y, build.half_z))
    level = where(abs(axes[0].z) < abs(axes[1].z), axes[0], axes[1])
    along = unit(Vec3(level.x, level.y, 0.0))
    return Swath(box.centre, along, box.reach(along), box.reach(Vec3(-along.y, along.x, 0.0)))


@formula
def gap_between(first: Swath, second: Swath) -> Lanes:
    """m by which the best of their sides parts them. From corner to corner, the true gap is more."""
    a, b, x, y = first.along, second.along, *(second.middle - first.middle).axes[:2]
    cos, sin = abs(a.x * b.x + a.y * b.y), abs(a.x * b.y - a.y * b.x)
    gaps = []
    for own, far in (first, second), (second, first):
        along, across = abs(x * own.along.x + y * own.along.y), abs(y * own.along.x - x * own.along.y)
        gaps.append(along - own.half_length - (far.half_length * cos + far.half_width * sin))
        gaps.append(across - own.half_width - (far.half_length * sin + far.half_width * cos))
    return functools.reduce(maximum, gaps)


def _reaches(swath: Swath, x: Lanes, y: Lanes, radius: Lanes) -> Mask:
    x, y, along = x - swath.middle.x, y - swath.middle.y, swath.along
    is_abreast = abs(x * along.x + y * along.y) < swath.half_length + radius
    return is_abreast & (abs(y * along.x - x * along.y) < swath.half_width + radius)


@formula
def cell_under(stock: Stock, track: Ints, swath: Swath, chosen: Mask) -> Cell:
    x, y = (ints(axis * stock.per_cell) & (CELLS - 1) for axis in swath.middle.axes[:2])
    cell = stock.cells[(track * CELLS + y) * CELLS + x]
    return cell._replace(total=where(chosen, cell.total, 0))


@formula
def _reaches_circle(stock: Stock, swath: Swath, cell: Cell, entry: int) -> tuple[Mask, Circle]:
    circle: Circle = stock.circles[cell.first + entry]
    return (cell.total > entry) & _reaches(swath, circle.x, circle.y, circle.radius), circle


@formula
def _reaches_box(stock: Stock, track: Ints, swath: Swath, circle: Circle) -> Mask:
    """The circle of a prop that is awake within a range is wider than the prop."""
    row = stock.layouts[track].first_prop + circle.number
    build = stock.builds[row]
    return (circle.radius > build.radius) | (
        gap_between(swath, plan_of(at_home(stock.homes[row]), build)) < 0.0
    )


@inlined
def reaches_listed(stock: Stock, track: Ints, swath: Swath, cell: Cell, entry: int) -> tuple[Mask, Ints]:
    """Whether it reaches one of a cell's props, and which that is."""
    near, circle = _reaches_circle(stock, swath, cell, entry)
    if any_car(near):
        near &= _reaches_box(stock, track, swath, circle)
    return near, circle.number


@formula
def reaches_moved(swath: Swath, rest: Rest) -> Mask:
    return _reaches(swath, rest.place.x, rest.place.y, rest.radius)


@formula
def has_strayed(body: Body, watch: Watch, dt: Lanes) -> Mask:
    """Take this step's share of the watch, and return where that is used up."""
    watch.leeway -= (norm(body.velocity - watch.velocity) + swing(body)) * dt
    watch.time_left -= dt
    return (watch.leeway < 0.0) | (watch.time_left < -0.5 * dt)


@formula
def renew(body: Body, watch: Watch, chosen: Mask, period: Lanes, dt: Lanes) -> Swath:
    time = maximum(minimum(period, HORIZON), dt)
    leeway = (1.5 * swing(body) + 0.5 * USUAL_ACCELERATION * time) * time
    watch.velocity = where(chosen, body.velocity, watch.velocity)
    watch.leeway = where(chosen, leeway - swing(body) * dt, watch.leeway)
    watch.time_left = where(chosen, time - dt, watch.time_left)
    watch.suspects &= ~chosen
    return swath_of(body, leeway + PAD * body.spec.scale, time)
