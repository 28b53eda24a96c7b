"""The room that the other cars of a race leave a driver.

Two cars are in file, and the one behind keeps its distance; or they are abreast, and each keeps to its side.
They count as abreast from the moment that the one behind could no longer brake to stay there. A driver that
is held up moves to the side with room, if it is slow enough for the lane there and quicker on it.
"""

from typing import NamedTuple

from slipangle.envs.drivers.guide import FAR, Room, View, between, lane_at, open_road
from slipangle.envs.drivers.pedals import Forces
from slipangle.physics.ground.road import MIN_STRETCH, road_grip
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.races.grid import gap_along, race_of, rival
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    blend,
    clamp,
    dot,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    pick,
    ramp,
    sqrt,
    where,
    with_sign,
)

BERTH, LEAST_BERTH = 0.5, 0.15
"""Widths of the car that it leaves beside another, and under which the two are in file."""
SPACING, PARKED_SPACING = 0.5, 1.8
"""Lengths of the car that it leaves behind one that moves, and behind one that it must steer round."""
OVERLAP = 0.25
"""Lengths within which two cars are abreast at any speed."""
SWEEP = 1.2
"""A car counts as wider by this times the curvature and its half length squared."""
EDGE = (0.15, 0.45)
"""Wheelbases per beat that it would gain on a rival, between which it comes to try a pass."""
HEADWAY = 0.5
"""Beats that it follows by, besides a control step."""
FORESIGHT = 1.0
"""Beats over which it carries on a car's drift across the road."""
MOVING_OVER = 3.0
"""Beats that it allows for pulling out."""
SURE_BRAKING, HARD_BRAKING = 0.7, 1.25
"""The share of its brakes that it counts on anywhere, and the multiple of that which it has in need."""
CRAWL = 0.5
"""Wheelbases per beat at which it steers round a car that stands."""
RESERVE = (0.95, 0.8)
"""Shares of its lane's speed between which it becomes free to pull out."""
TOO_FAST, QUICKER = 1.04, 1.03
"""To pass, it must be under the first times its lane's speed, and the lane the second times the rival's."""


class Sighting(NamedTuple):
    """A car as the others see it, in the directions of the road."""

    offset: Lanes
    speed: Lanes
    soon: Lanes
    """Its speed after the headway, if it is slowing."""
    bound_for: Lanes
    """Its speed after moving over, at its present throttle."""
    drift: Lanes
    """m/s to the left of its lane."""
    half_length: Lanes
    half_width: Lanes
    stretch: Lanes
    braking: Lanes
    plan: Lanes
    left: Lanes
    right: Lanes
    """These three are the speed of the line there, and the offsets of the lanes."""
    solid: Mask


class Driver(NamedTuple):
    seen: Sighting
    slant: Lanes
    """The sine of its heading from the road's."""
    length: Lanes
    width: Lanes
    beat: Lanes
    headway: Lanes
    crawl: Lanes
    lane_speed: Lanes
    reserve: Lanes
    """0 to 1, how far it has the grip to move over."""
    could: Lanes
    """Its speed after moving over, if nothing held it up."""
    most_braking: Lanes


class Pair(NamedTuple):
    """Where a rival is from a driver."""

    ahead: Mask
    clear: Lanes
    """m from nose to tail; negative if they overlap."""
    side: Lanes
    """1 if it is to the left, and -1 to the right."""
    beside: Lanes
    """m from flank to flank; negative if they overlap."""
    braking: Lanes
    """m/s2 that the one behind can count on between them."""


class Traffic(NamedTuple):
    room: Room
    crawling: Lanes
    """The speed that is left if the driver can make for its goal."""
    held_to: Lanes
    """The speed behind the car that the goal leads past."""


@inlined
def room_among_rivals(car: CarState, world: World, view: View, forces: Forces) -> Room:
    driver, traffic = _driver(car, world, view, forces), _no_traffic()
    for number in range(1, world.grid.size):
        traffic = _with_rival(traffic, car, driver, rival(world, number))
    return _settled(traffic, driver)


@formula
def _no_traffic() -> Traffic:
    return Traffic(open_road(), lanes(FAR), lanes(FAR))


@formula
def _driver(car: CarState, world: World, view: View, forces: Forces) -> Driver:
    spec, road, here, beat = car.spec, car.ground.road, view.here, view.motion.beat
    half, lane, headway = spec.outline.half, lane_at(view, car.ground.offset), HEADWAY * beat + world.period
    speed, across = _on_road(car, car.velocity.x, car.velocity.y)
    cos, sin = _on_road(car, car.ahead.x, car.ahead.y)
    slowing = minimum(dot(car.acceleration, car.ahead) * cos, 0.0)
    grip = view.model.braking * road_grip(road)
    gain, bend = MOVING_OVER * beat / spec.mass, maximum(abs(here.bend), abs(view.later.bend))
    seen = Sighting(
        car.ground.offset + sin * spec.outline.centre.x,
        speed,
        maximum(speed + slowing * headway, minimum(speed, 0.0)),
        speed + gain * (blend(forces.closed, forces.full, car.controls.throttle) - forces.steady),
        across - speed * lane.heading,
        abs(cos) * half.x + abs(sin) * half.y,
        abs(sin) * half.x + abs(cos) * half.y + SWEEP * bend * half.x**2,
        maximum(1.0 - road.curvature * car.ground.offset, MIN_STRETCH),
        SURE_BRAKING * spec.gravity * grip,
        *(here.speed, here.left_offset, here.right_offset),
        ~race_of(car, world).passes_through,
    )
    most = grip * (spec.gravity + spec.downforce / spec.mass * speed**2) * HARD_BRAKING
    sizes = 2.0 * half.x, 2.0 * half.y, beat, headway, CRAWL * spec.wheelbase / beat
    lane_speed = minimum(lane.speed, lane.later_speed)
    reserve = between(speed / lane_speed, *RESERVE)
    could = speed + gain * (forces.most * forces.easing - forces.steady)
    return Driver(seen, sin, *sizes, lane_speed, reserve, could, most)


def _on_road(car: CarState, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    road = car.ground.road
    return x * road.cos + y * road.sin, y * road.cos - x * road.sin


def _pair(driver: Driver, other: Sighting, along: Lanes) -> Pair:
    """Of the driver's own car, only the part that is nearest the other counts."""
    own, reach = driver.seen, 0.5 * driver.length
    gap = clamp(along, -FAR, FAR) * 0.5 * (own.stretch + other.stretch)
    first, last = (clamp(gap + way * other.half_length, -reach, reach) for way in (-1.0, 1.0))
    across = other.offset - own.offset - 0.5 * driver.slant * (first + last)
    widths = other.half_width + 0.5 * (driver.width + abs(driver.slant) * (last - first))
    # Where the plan itself slows from one to the other, that much is known to be possible.
    planned = with_sign(0.5, gap) * (own.plan**2 - other.plan**2) / maximum(abs(gap), driver.length)
    braking = maximum(where(gap > 0.0, own.braking, other.braking), minimum(planned, driver.most_braking))
    clear = abs(gap) - own.half_length - other.half_length
    return Pair(gap > 0.0, clear, with_sign(1.0, across), abs(across) - widths, braking)


def _are_abreast(driver: Driver, other: Sighting, pair: Pair) -> Mask:
    excess = driver.seen.speed * abs(driver.seen.speed) - other.speed * abs(other.speed)
    excess = maximum(where(pair.ahead, excess, -excess), 0.0)
    return excess > 2.0 * HARD_BRAKING * pair.braking * (pair.clear - OVERLAP * driver.length)


def _following(driver: Driver, other: Sighting, pair: Pair) -> tuple[Lanes, Lanes]:
    """The speed from which it could stop behind a rival ahead, and whether that will soon hold it up."""
    own, delay = driver.seen, pair.braking * driver.headway
    standing = ramp(1.0 - other.speed / driver.crawl)
    spacing = driver.length * (SPACING + (PARKED_SPACING - SPACING) * standing)
    square = other.soon * abs(other.soon) * minimum(own.braking / other.braking, 1.0)
    limit = sqrt(maximum(square + 2.0 * pair.braking * (pair.clear - spacing), 0.0) + delay**2) - delay
    closing = maximum(own.speed - other.speed, 0.0) * MOVING_OVER * driver.beat + driver.length
    needed = (own.speed * (own.speed + 2.0 * delay) - square) / (2.0 * pair.braking) + spacing
    return limit, ramp(2.0 * (needed + closing - pair.clear) / closing)


def _way_past(driver: Driver, other: Sighting, pair: Pair) -> tuple[Lanes, Mask, Mask]:
    """The offset at which to pass, and whether there is any. It leans to the side that the driver is on."""
    least = other.half_width + (0.5 + LEAST_BERTH) * driver.width
    left, right = other.offset + least < other.left, other.offset - least > other.right
    leaning = driver.seen.offset + 0.25 * (other.left + other.right) - 1.5 * other.offset
    side = where(left & (~right | (leaning > 0.0)), 1.0, -1.0)
    goal = other.offset + side * (other.half_width + (0.5 + BERTH) * driver.width)
    return clamp(goal, other.right, other.left), left | right, where(pair.side > 0.0, right, left)


def _bound(driver: Driver, other: Sighting, pair: Pair) -> Lanes:
    """The nearest that the driver may come. A car that is wholly behind does not push it aside."""
    nearing = minimum(pair.side * other.drift, 0.0) * FORESIGHT * driver.beat
    free = pair.beside - BERTH * driver.width + nearing
    return driver.seen.offset + pair.side * where(~pair.ahead & (pair.clear > 0.0), maximum(free, 0.0), free)


@formula
def _with_rival(traffic: Traffic, car: CarState, driver: Driver, seats: Ints) -> Traffic:
    own, other, room = driver.seen, pick(driver.seen, seats), traffic.room
    pair, berth = _pair(driver, other, gap_along(car, seats)), LEAST_BERTH * driver.width
    (limit, nearness), (goal, has_way, has_side) = (
        _following(driver, other, pair),
        _way_past(driver, other, pair),
    )
    leads = other.solid & pair.ahead
    closing = minimum(pair.side * (other.drift - own.drift), 0.0) * FORESIGHT * driver.beat
    in_file, is_apart = pair.beside + closing < berth, (pair.beside > berth) & has_side
    needed = other.half_width + 0.5 * driver.width + berth
    on_road = (other.offset < other.left + needed) & (other.offset > other.right - needed)
    in_lane = own.speed < TOO_FAST * driver.lane_speed
    urge = nearness * between((driver.could - other.bound_for) * CRAWL / driver.crawl, *EDGE)
    passing = leads & (urge > 0.0) & in_lane & (driver.lane_speed > QUICKER * other.speed) & has_way
    abreast = (
        other.solid
        & _are_abreast(driver, other, pair)
        & ((pair.beside > where(pair.ahead, -0.5 * driver.width, -berth)) | (pair.clear < 0.0))
    )
    keeps = abreast | (passing & is_apart)
    follows = leads & (in_file | (on_road & ~(keeps & in_lane & has_side)))
    bound, pulls_out = (
        _bound(driver, other, pair),
        passing & ~is_apart & (pair.clear > 0.0) & (limit < traffic.held_to),
    )
    crawl = where(passing, driver.crawl * ramp(4.0 * pair.clear / driver.length - 0.5), 0.0)
    room = Room(
        maximum(room.least, where(keeps & (pair.side < 0.0), bound, -FAR)),
        minimum(room.most, where(keeps & (pair.side > 0.0), bound, FAR)),
        where(pulls_out, goal, room.goal),
        where(pulls_out, urge * driver.reserve, room.urge),
        room.hemmed,
        minimum(room.speed, where(follows, limit, FAR)),
    )
    crawling = minimum(traffic.crawling, where(follows, maximum(limit, crawl), FAR))
    return Traffic(room, crawling, where(pulls_out, limit, traffic.held_to))


@formula
def _settled(traffic: Traffic, driver: Driver) -> Room:
    """A goal that another car blocks is given up."""
    room, own, slack = traffic.room, driver.seen, (BERTH - LEAST_BERTH) * driver.width
    is_open = (room.goal > room.least - slack) & (room.goal < room.most + slack)
    is_bound = (room.least > own.right) | (room.most < own.left)
    urge, speed = where(is_open, room.urge, 0.0), where(is_open, traffic.crawling, room.speed)
    return room._replace(urge=urge, hemmed=maximum(urge, lanes(is_bound)), speed=speed)
