"""Finds the rivals that a body may touch in a step, at a small share of the cost of finding where."""

from slipangle.physics.dynamics.body import Body, radius_of
from slipangle.physics.dynamics.boxes import Solid, solid_of
from slipangle.physics.dynamics.contact import SKIN
from slipangle.physics.ground.road import OnRibbon
from slipangle.physics.races.grid import Gridded, Race, Watch, gap_along, rival, rival_seat, seat_bit
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
    dot,
    formula,
    ints,
    lanes,
    norm,
    pick,
    routine,
    where,
)

LEVEL_REACHES = 10.0
"""Cars that are further apart along the track than so many times their reach are on two levels."""
USUAL_ACCELERATION = 15.0
"""m/s2. A body that does more is only looked at again sooner."""


def outline_of(body: Body, place: Vec3) -> Solid:
    """With its centre of mass at `place`."""
    return solid_of(body, body.spec.outline, place)


def way_between(body: Body, starts: Ints | None, ends: Ints) -> Vec3:
    """From the centres of mass in some lanes, or else its own, to those in others."""
    own = body.anchor, body.position
    (anchor, position), (far_anchor, far_position) = (
        own if starts is None else pick(own, starts),
        pick(own, ends),
    )
    return (far_anchor - anchor) + (far_position - position)


@formula
def _swing(body: Body) -> Lanes:
    """m/s, the most that turning gives any point of it."""
    return norm(body.omega) * radius_of(body)


@formula
def _circles_meet(circle: tuple[Lanes, Lanes, Lanes], others: Ints) -> Mask:
    (x, y, radius), (far_x, far_y, far_radius) = circle, pick(circle, others)
    return (far_x - x) ** 2 + (far_y - y) ** 2 < (radius + far_radius) ** 2


@formula
def _circle(body: Body, margin: Lanes, time: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """In plan, it holds the body for so long."""
    place = body.anchor + body.position + body.velocity * (0.5 * time)
    return place.x, place.y, radius_of(body) + margin + norm(body.velocity) * (0.5 * time)


@formula
def _boxes_may_meet(body: Body, others: Ints, margin: Lanes, time: Lanes) -> Mask:
    """Whether neither the body's sides nor its ends part the two for so long."""
    own = outline_of(body, Vec3(0.0, 0.0, 0.0))
    other, velocity = pick(own, others), pick(body.velocity, others) - body.velocity
    middle = way_between(body, None, others) + other.centre - own.centre + velocity * (0.5 * time)
    margin += pick(margin, others)
    ends, sides = (
        abs(dot(middle, axis)) < half + other.reach(axis) + abs(dot(velocity, axis)) * (0.5 * time) + margin
        for axis, half in ((own.x, own.half.x), (own.y, own.half.y))
    )
    return ends & sides


@formula
def _can_touch(body: OnRibbon, race: Race, others: Ints) -> Mask:
    same_level = abs(gap_along(body, others)) < LEVEL_REACHES * (
        radius_of(body) + pick(radius_of(body), others)
    )
    return same_level & ~race.passes_through & ~pick(race.passes_through, others)


@formula
def _margin(body: Body, dt: Lanes) -> Lanes:
    return _swing(body) * dt + SKIN * body.spec.scale


@formula
def _renew_leeway(body: Body, watch: Watch, period: Lanes, dt: Lanes) -> Lanes:
    """Returns the margin for which to find the suspects. A box that turns changes its reach along an axis."""
    watch.velocity, watch.suspects = body.velocity, ints(0)
    watch.leeway = (_swing(body) + 0.5 * USUAL_ACCELERATION * period) * (period + dt)
    return watch.leeway + SKIN * body.spec.scale


@routine
def _find_suspects(body: Body, world: Gridded, watch: Watch, period: Lanes, dt: Lanes) -> None:
    margin = _renew_leeway(body, watch, period, dt)
    circle = _circle(body, margin, period)
    for number in range(1, world.grid.size // 2 + 1):
        others = rival(world, number)
        near = _circles_meet(circle, others)
        if any_car(near):
            watch.suspects |= ints(near & _boxes_may_meet(body, others, margin, period)) << number


@formula
def stray(body: Body, watch: Watch, dt: Lanes) -> Lanes:
    """m of its leeway that a step takes."""
    return (norm(body.velocity - watch.velocity) + _swing(body)) * dt


@formula
def forget_suspects(watch: Watch) -> None:
    watch.leeway = lanes(-1.0)


@formula
def _bit_where(chosen: Mask, seat: Ints) -> Ints:
    return where(chosen, seat_bit(seat), 0)


@routine
def find_near(body: OnRibbon, world: Gridded, race: Race, period: Lanes, dt: Lanes) -> Ints:
    """A bit for the seat of each rival that the body may touch in this step, and that says so of it too."""
    watch, size, near = race.memo, world.grid.size, ints(0)
    if any_car(stray(body, watch, dt) > watch.leeway):
        _find_suspects(body, world, watch, period, dt)
    for number in range(1, size // 2 + 1 if any_car(watch.suspects != 0) else 0):
        if any_car((watch.suspects >> number) & 1 != 0):
            others = rival(world, number)
            found = _boxes_may_meet(body, others, _margin(body, dt), dt)
            if any_car(found):
                found &= _can_touch(body, race, others)
                near |= _bit_where(found, rival_seat(world, number))
                near |= _bit_where(pick(found, rival(world, size - number)), rival_seat(world, size - number))
    return near
