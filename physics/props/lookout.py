"""Finds the sleeping props that a body may be about to touch, by circles in plan."""

from typing import NamedTuple

from slipangle.physics.dynamics.body import Body
from slipangle.physics.props.state import CELLS, Cell, Circle, Rest, Stock, Watch, radius_of, solid_of
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Vec3,
    dot,
    formula,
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
def reaches_listed(stock: Stock, swath: Swath, cell: Cell, entry: int) -> tuple[Mask, Ints]:
    """Whether it reaches one of a cell's circles, and whose that is."""
    circle: Circle = stock.circles[cell.first + entry]
    return (cell.total > entry) & _reaches(swath, circle.x, circle.y, circle.radius), circle.number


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
