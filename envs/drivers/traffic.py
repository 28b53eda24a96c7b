"""The room that the other cars of a race leave a driver.

Two cars are in file, and the one behind keeps its distance; or they are abreast, and each keeps to its side.
They count as abreast from the moment that the one behind could no longer brake to stay there. A driver tries
to pass the car that holds it up most, if it would gain on it and has the grip to leave its line.
"""

from typing import NamedTuple

from slipangle.envs.drivers.guide import FAR, Room, View, between
from slipangle.envs.drivers.pedals import Forces
from slipangle.envs.drivers.sightings import (
    CRAWL,
    HARD_BRAKING,
    MOVING_OVER,
    Driver,
    Rival,
    sight,
    take_stock,
)
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.races.grid import rival
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    blend,
    clamp,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    ramp,
    sqrt,
    where,
    with_sign,
)

SPACING, PARKED_SPACING = 0.5, 2.0
"""Lengths of the car that it leaves behind one that moves, and behind one that it must steer round."""
OVERLAP = 0.25
"""Lengths within which two cars are abreast at any speed."""
CRAWL_GAPS = (0.1, 0.4)
"""Lengths behind a car at which it stops, and at which it may crawl."""
CLOSE = (3.0, 1.5)
"""Lengths behind a car, between which to be beside it comes to count as a pass even on the line."""
EDGE = (0.05, 0.22)
"""Wheelbases per beat that it would gain on a rival, between which it comes to try a pass."""
PULLING_OUT, STAYING_OUT = (0.95, 0.8), (1.08, 1.02)
"""Its own speed over its lane's, at which it has no grip for each, and enough."""


class _Traffic(NamedTuple):
    least: Lanes
    most: Lanes
    leader: Ints
    """The lane of the car that holds the driver up most."""
    behind_leader: Lanes
    behind_others: Lanes
    behind_blockers: Lanes
    """The speeds at which it can follow. Blockers are those that its present lane does not lead past."""


@inlined
def room_among_rivals(car: CarState, world: World, view: View, forces: Forces) -> Room:
    driver, traffic = take_stock(car, world, view, forces), _no_traffic(world)
    for number in range(1, world.grid.size):
        traffic = _with_rival(traffic, car, driver, rival(world, number))
    return _room(traffic, car, driver)


@formula
def _no_traffic(world: World) -> _Traffic:
    return _Traffic(lanes(-FAR), lanes(FAR), world.grid.first, lanes(FAR), lanes(FAR), lanes(FAR))


@formula
def _with_rival(traffic: _Traffic, car: CarState, driver: Driver, others: Ints) -> _Traffic:
    other = sight(car, driver, others)
    is_abreast, bound = other.seen.is_solid & _is_abreast(driver, other), _bound(driver, other)
    blocks, is_passed = _blocks(driver, other), is_abreast & _keeps_lane(driver)
    follows = blocks | (_is_on_road(driver, other) & ~is_passed)
    speed = where(other.seen.is_solid & other.is_ahead & follows, _speed_behind(driver, other), FAR)
    leads = speed < traffic.behind_leader
    return _Traffic(
        where(is_abreast & (other.side < 0.0), maximum(traffic.least, bound), traffic.least),
        where(is_abreast & (other.side > 0.0), minimum(traffic.most, bound), traffic.most),
        where(leads, others, traffic.leader),
        where(leads, speed, traffic.behind_leader),
        minimum(traffic.behind_others, where(leads, traffic.behind_leader, speed)),
        minimum(traffic.behind_blockers, where(blocks, speed, FAR)),
    )


def _blocks(driver: Driver, other: Rival) -> Mask:
    """They are in file, or soon will be."""
    closing = minimum(other.side * (other.seen.drift - driver.seen.drift), 0.0)
    return (other.beside + closing < driver.least_berth) | ~_has_room(driver, other, -other.side)


def _is_abreast(driver: Driver, other: Rival) -> Mask:
    """A driver may swerve for a car that is partly ahead of it, but not for one that is partly behind."""
    excess = _signed_square(driver.seen.speed) - _signed_square(other.seen.speed)
    excess = maximum(where(other.is_ahead, excess, -excess), 0.0)
    is_late = excess > 2.0 * HARD_BRAKING * other.braking * (other.clear - OVERLAP * driver.length)
    is_aside = other.beside > where(other.is_ahead, -0.5 * driver.width, -driver.least_berth)
    return is_late & (is_aside | (other.clear < 0.0))


def _is_on_road(driver: Driver, other: Rival) -> Mask:
    """Any such car is followed unless it is being passed, since the line may soon cross its path."""
    seen, reach = other.seen, _reach(driver, other, driver.least_berth)
    return (seen.offset - reach < seen.left) & (seen.offset + reach > seen.right)


def _has_room(driver: Driver, other: Rival, side: Lanes) -> Mask:
    seen = other.seen
    room = where(side > 0.0, seen.left - seen.offset, seen.offset - seen.right)
    return room > _reach(driver, other, driver.least_berth)


def _reach(driver: Driver, other: Rival, berth: Lanes) -> Lanes:
    """From the middle of one car to that of the other."""
    return other.seen.half_width + 0.5 * driver.width + berth


def _keeps_lane(driver: Driver) -> Mask:
    return driver.seen.speed < sum(STAYING_OUT) / 2 * driver.lane_speed


def _bound(driver: Driver, other: Rival) -> Lanes:
    """The nearest that the driver may come. A car that is wholly behind does not push it aside."""
    free = other.beside - driver.berth + minimum(other.side * other.seen.drift, 0.0)
    is_behind = ~other.is_ahead & (other.clear > 0.0)
    return driver.seen.offset + other.side * where(is_behind, maximum(free, 0.0), free)


def _stopping_room(driver: Driver, other: Rival) -> Lanes:
    """m in which it must stop if the rival brakes."""
    standing = ramp(1.0 - other.seen.speed / driver.crawl)
    spacing = driver.length * (SPACING + (PARKED_SPACING - SPACING) * standing)
    square = _signed_square(other.seen.soon) * minimum(driver.seen.braking / other.seen.braking, 1.0)
    return other.clear - spacing + 0.5 * square / other.braking


def _speed_behind(driver: Driver, other: Rival) -> Lanes:
    """Negative if it is too near even to stand, so that the nearest of a queue comes first."""
    delay = other.braking * driver.headway
    square = 2.0 * other.braking * _stopping_room(driver, other) + delay**2
    return with_sign(sqrt(abs(square)), square) - delay


def _signed_square(value: Lanes) -> Lanes:
    return value * abs(value)


@formula
def _room(traffic: _Traffic, car: CarState, driver: Driver) -> Room:
    """A pass is given up if another car blocks it."""
    own, leader = driver.seen, sight(car, driver, traffic.leader)
    (goal, has_way), slack = _way_past(driver, leader), driver.berth - driver.least_berth
    is_open = has_way & (goal > traffic.least - slack) & (goal < traffic.most + slack)
    is_out = ~_blocks(driver, leader)
    urge = where(is_open & (traffic.behind_leader < FAR), _urge(driver, leader, is_out), 0.0)
    gap = between(leader.clear / driver.length, *CRAWL_GAPS)
    crawl = urge * driver.crawl * maximum(gap, ramp(2.0 * leader.beside / driver.least_berth))
    speed = maximum(traffic.behind_leader, crawl) + where(is_out, urge * (own.speed + driver.crawl), 0.0)
    others = where(is_out, traffic.behind_blockers, traffic.behind_others)
    hemmed = maximum(urge, lanes((traffic.least > own.right) | (traffic.most < own.left)))
    return Room(traffic.least, traffic.most, goal, urge, hemmed, minimum(speed, others))


def _way_past(driver: Driver, other: Rival) -> tuple[Lanes, Mask]:
    """The offset at which to pass, and whether there is any. It leans to the side that the driver is on."""
    seen, offset = other.seen, driver.seen.offset
    left, right = (_has_room(driver, other, lanes(side)) for side in (1.0, -1.0))
    leaning = offset - seen.offset + 0.5 * (0.5 * (seen.left + seen.right) - seen.offset)
    side = where(left & (~right | (leaning > 0.0)), 1.0, -1.0)
    away = maximum(_reach(driver, other, driver.berth), side * (offset - seen.offset))
    goal = clamp(seen.offset + side * away, seen.right, seen.left)
    return clamp(goal, driver.seen.right, driver.seen.left), left | right


def _urge(driver: Driver, other: Rival, is_out: Mask) -> Lanes:
    """0 to 1. It must soon be held up, be the quicker, and have the grip."""
    speed, seen = driver.seen.speed, other.seen
    closing = maximum(speed - seen.speed, 0.0) * MOVING_OVER * driver.beat + driver.length
    needed = speed * (0.5 * speed / other.braking + driver.headway) + closing
    nearness = ramp(2.0 * (needed - _stopping_room(driver, other)) / closing)
    edge = between((driver.could - seen.bound_for) * CRAWL / driver.crawl, *EDGE)
    used = speed / driver.lane_speed
    stays = where(is_out, maximum(driver.astray, between(other.clear / driver.length, *CLOSE)), 0.0)
    grip = blend(between(used, *PULLING_OUT), between(used, *STAYING_OUT), stays)
    return nearness * edge * grip
