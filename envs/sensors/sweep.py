"""The sweep of a fan of level beams over upright faces.

It takes one car at a time, so here the lanes hold sixteen faces, or sixteen beams. Each face finds the beams
that lie between its ends, and each beam keeps the nearest.
"""

from typing import Annotated, NamedTuple

import numpy as np

from slipangle.envs.sensors.bodies import Rays
from slipangle.envs.sensors.outlines import Footprint, footprint, left_of
from slipangle.envs.sensors.range_finders import MAX_RAYS
from slipangle.envs.sensors.solids import ANYWHERE, Circles, Faces, Span
from slipangle.physics.ground.road import Station, move_station
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.races.grid import race_of
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Ints,
    Lanes,
    Linked,
    Mask,
    Row,
    Table,
    Vec3,
    any_car,
    atan2,
    clamp,
    cross,
    dot,
    everyone,
    floor,
    formula,
    inlined,
    ints,
    lane_bits,
    lanes,
    norm,
    number_in,
    put_lane,
    routine,
    scratch,
    spread,
    trailing_zeros,
    unit,
    where,
)

SIDES = 4
CLOSE = 6.0
"""Radii within which a circle's faces are met first. They hide most of the others."""


class Beams(Block):
    cos: Lanes
    sin: Lanes
    number: Ints


class Fan(Rays):
    beams: Linked[Beams]
    spans: Table[Span]
    circles: Linked[Circles]
    faces: Linked[Faces]


class Eye(NamedTuple):
    place: Vec3
    """In plan, from the track's origin."""
    heading: Vec3
    height: Lanes
    """m above the smooth ground."""


class _Stretch(NamedTuple):
    """The samples of the ribbon that may be in sight. Where roads cross or overlap, no others are solid."""

    first: Lanes
    length: Lanes
    lap: Lanes


class _Funnel(NamedTuple):
    """The directions that pass between the walls as far as a sample. They begin as zeros."""

    left: Vec3
    right: Vec3
    is_open: Mask
    samples: Lanes


class _Hits(NamedTuple):
    """What each of sixteen faces does to the beams from `first` until `stop`."""

    first: Ints
    stop: Ints
    by_cos: Lanes
    by_sin: Lanes
    """A beam's cosine and sine, times these, add up to one over its range."""


class _Nearness(Block):
    by_beam: Annotated[Row[Lanes], MAX_RAYS // WIDTH]


class _Sides(Block):
    sides: Annotated[Row[Faces], SIDES]


_new_nearness, _new_sides = scratch(_Nearness), scratch(_Sides)


@formula
def _new_funnel() -> _Funnel:
    return _Funnel(Vec3(0.0, 0.0, 0.0), Vec3(0.0, 0.0, 0.0), everyone(), lanes(0.0))


@formula
def _narrowed(funnel: _Funnel, car: CarState, world: World, eye: Eye, way: Lanes, reach: Lanes) -> _Funnel:
    """By the walls at the next sample, forward or back. One that the eye has already passed is no limit."""
    course = car.ground.course
    distance = (way * (funnel.samples + 0.5) + 1.0) * course.spacing
    (row, _), _ = move_station(course, Station(car.ground.sample, lanes(0.0)), distance)
    sample = world.land.samples[row]
    middle, across = Vec3(sample.x, sample.y, 0.0) - eye.place, Vec3(-sample.sin, sample.cos, 0.0)
    left, right = middle + across * sample.wall_left, middle - across * sample.wall_right
    beyond, is_new = cross(middle, across).z * way, dot(funnel.left, funnel.left) == 0.0
    left = where((beyond > 0.0) & (cross(left, funnel.left).z * way >= 0.0), left, funnel.left)
    right = where((beyond > 0.0) & (cross(funnel.right, right).z * way >= 0.0), right, funnel.right)
    goes_on = where(beyond > 0.0, cross(right, left).z * way > 0.0, is_new) & (beyond < reach)
    samples = funnel.samples + lanes(funnel.is_open)
    return _Funnel(left, right, funnel.is_open & goes_on & (samples <= lanes(course.segments)), samples)


@routine
def _samples_in_sight(car: CarState, world: World, eye: Eye, way: float, reach: Lanes) -> Lanes:
    funnel = _new_funnel()
    while any_car(funnel.is_open):
        funnel = _narrowed(funnel, car, world, eye, lanes(way), reach)
    return funnel.samples


@formula
def _stretch(car: CarState, behind: Lanes, ahead: Lanes) -> _Stretch:
    course = car.ground.course
    lap = where(course.closed, lanes(course.segments), 4.0 * lanes(course.segments + 2))
    return _Stretch(lanes(car.ground.sample - course.first) - behind, behind + ahead + 1.0, lap)


@formula
def _within_reach(circles: Circles, eye: Eye, reach: Lanes) -> Mask:
    apart = Vec3(circles.x, circles.y, 0.0) - eye.place
    return dot(apart, apart) < (circles.radius + reach) ** 2


def _seen(eye: Eye, x: Lanes, y: Lanes) -> Vec3:
    apart = Vec3(x, y, 0.0) - eye.place
    return Vec3(dot(eye.heading, apart), cross(eye.heading, apart).z, 0.0)


@formula
def _showing(faces: Faces, eye: Eye, stretch: _Stretch) -> tuple[Mask, Vec3, Vec3]:
    """The faces that the eye may see, and their ends as it sees them."""
    start, end = _seen(eye, faces.start_x, faces.start_y), _seen(eye, faces.end_x, faces.end_y)
    into = faces.sample - stretch.first + 0.5
    is_solid = (faces.sample == ANYWHERE) | (into - stretch.lap * floor(into / stretch.lap) < stretch.length)
    return is_solid & (faces.top > eye.height) & (cross(start, end).z > 0.0), start, end


@formula
def _hits(start: Vec3, end: Vec3, fan: Fan) -> tuple[_Hits, Mask]:
    """Neighbours share the beam number of their corner, so no beam slips between them.

    The mask is of the faces that lie across the fan's back, whose `first` is beyond their `stop`.
    """
    angles = atan2(start.y, start.x), atan2(end.y, end.x)
    first, stop = (clamp(ints((each - fan.first_angle) * fan.per_angle) + 1, 0, fan.count) for each in angles)
    span = (end - start) * (1.0 / cross(start, end).z)
    return _Hits(first, stop, span.y, -span.x), angles[1] < angles[0] - 0.5 * np.pi


@formula
def _screens(circles: Circles, eye: Eye, fan: Fan) -> tuple[_Hits, Mask, Mask]:
    """For each circle, a face just before it that covers it. Then the close ones, and others in reach."""
    middle = _seen(eye, circles.x, circles.y)
    gap, ahead = norm(middle) - circles.radius, unit(middle)
    aside = Vec3(-ahead.y, ahead.x, 0.0) * circles.radius
    hits, wraps = _hits(ahead * gap - aside, ahead * gap + aside, fan)
    is_close = (gap < fan.reach) & (wraps | (gap < CLOSE * circles.radius))
    return hits, is_close, (gap < fan.reach) & ~is_close


@formula
def _nearer(nearness: Lanes, beams: Beams, hit: _Hits) -> Lanes:
    own = beams.cos * hit.by_cos + beams.sin * hit.by_sin
    return where((beams.number >= hit.first) & (beams.number < hit.stop) & (own > nearness), own, nearness)


@inlined
def _groups(hits: _Hits, face: int) -> range:
    return range(number_in(hits.first, face) // WIDTH, (number_in(hits.stop, face) - 1) // WIDTH + 1)


@inlined
def _is_in_sight(nearness: Row[Lanes], fan: Fan, hits: _Hits, face: int) -> bool:
    hit = spread(hits, face)
    for group in _groups(hits, face):
        if any_car(_nearer(nearness[group], fan.beams[group], hit) > nearness[group]):
            return True
    return False


@inlined
def _strike(nearness: Row[Lanes], fan: Fan, hits: _Hits, chosen: Mask) -> None:
    left = lane_bits(chosen & (hits.first < hits.stop))
    while left:
        face, left = trailing_zeros(left), left & (left - 1)
        hit = spread(hits, face)
        for group in _groups(hits, face):
            nearness[group] = _nearer(nearness[group], fan.beams[group], hit)


@inlined
def _meet_faces(nearness: Row[Lanes], fan: Fan, faces: Faces, eye: Eye, stretch: _Stretch) -> None:
    showing, start, end = _showing(faces, eye, stretch)
    if any_car(showing):
        hits, wraps = _hits(start, end, fan)
        _strike(nearness, fan, hits, showing & ~wraps)
        if any_car(showing & wraps):
            _strike(nearness, fan, _Hits(hits.first, ints(fan.count), *hits[2:]), showing & wraps)
            _strike(nearness, fan, _Hits(ints(0), hits.stop, *hits[2:]), showing & wraps)


@inlined
def _meet_circles(
    nearness: Row[Lanes], fan: Fan, block: int, sight: tuple[Eye, _Stretch], is_later: bool
) -> None:
    screens, close, others = _screens(fan.circles[block], sight[0], fan)
    left = lane_bits(others if is_later else close)
    while left:
        circle, left = trailing_zeros(left), left & (left - 1)
        if not is_later or _is_in_sight(nearness, fan, screens, circle):
            _meet_faces(nearness, fan, fan.faces[block * WIDTH + circle], sight[0], sight[1])


@routine
def _meet_track(nearness: Row[Lanes], fan: Fan, track: int, eye: Eye, stretch: _Stretch) -> None:
    for is_later in (False, True):
        for block in range(fan.spans[track].first, fan.spans[track].stop):
            if any_car(_within_reach(fan.circles[block], eye, fan.reach)):
                _meet_circles(nearness, fan, block, (eye, stretch), is_later)


@formula
def _outline_cars(car: CarState, world: World, sides: Row[Faces]) -> Footprint:
    """The block's own cars, clockwise. A map has only one level, so there they belong to no stretch."""
    own, here = footprint(car, car.ground.height), car.ground
    ahead, left = own.ahead * own.half_length, left_of(own.ahead) * own.half_width
    corners = [own.centre + way for way in (ahead + left, ahead - left, -ahead - left, left - ahead)]
    sample = where(here.among_corners(car, world.land), ANYWHERE, lanes(here.sample - here.course.first))
    for index, (start, end) in enumerate(zip(corners, [*corners[1:], corners[0]], strict=True)):
        side = sides[index]
        side.start_x, side.start_y, side.end_x, side.end_y, side.sample = (
            start.x,
            start.y,
            end.x,
            end.y,
            sample,
        )
    return own


@formula
def _tops(car: CarState, world: World, own: Footprint, eye: Eye, lane: int) -> Lanes:
    """Of the cars as that in one lane sees them. Only its solid rivals have any."""
    grid, track = world.grid, car.ground.course.index
    is_rival = (grid.first == spread(grid.first, lane)) & (grid.seat != spread(grid.seat, lane))
    is_solid = is_rival & (track == spread(track, lane)) & ~race_of(car, world).passes_through
    return where(is_solid & (own.bottom < eye.height), own.top, -np.inf)


@routine
def _meet_cars(
    nearness: Row[Lanes], fan: Fan, sides: Row[Faces], tops: Lanes, sight: tuple[Eye, _Stretch]
) -> None:
    for index in range(SIDES):
        sides[index].top = tops
        _meet_faces(nearness, fan, sides[index], sight[0], sight[1])


@inlined
def _stretch_in_sight(car: CarState, world: World, fan: Fan, eye: Eye) -> _Stretch:
    behind = _samples_in_sight(car, world, eye, -1.0, fan.reach)
    return _stretch(car, behind, _samples_in_sight(car, world, eye, 1.0, fan.reach))


@inlined
def _clear(row: Row[Lanes], count: int) -> None:
    for index in range(count):
        row[index] = lanes(0.0)


@routine
def sweep(car: CarState, world: World, fan: Fan, eye: Eye, columns: Row[Lanes]) -> None:
    """Set each beam's column to one over its range, or to zero if it meets nothing."""
    stretch, nearness = _stretch_in_sight(car, world, fan, eye), _new_nearness().by_beam
    sides, blind = _new_sides().sides, lane_bits(world.grid.is_blind)
    cars = _outline_cars(car, world, sides)
    _clear(columns, fan.count if blind else 0)
    for lane in range(WIDTH):
        if (blind >> lane) & 1:
            continue
        _clear(nearness, (fan.count - 1) // WIDTH + 1)
        sight = spread(eye, lane), spread(stretch, lane)
        if world.grid.size > 1:
            _meet_cars(nearness, fan, sides, _tops(car, world, cars, sight[0], lane), sight)
        _meet_track(nearness, fan, number_in(car.ground.course.index, lane), sight[0], sight[1])
        put_lane(columns, lane, nearness, fan.count)
