"""The smooth road of a ribbon: following it by distance, and its height, slope and surface near a station."""

from collections.abc import Sequence
from typing import NamedTuple

from slipangle.physics.dynamics.body import Body
from slipangle.physics.ground.interface import Ground, Spot, surface_properties
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Table,
    Vec3,
    blend,
    clamp,
    ints,
    lanes,
    maximum,
    minimum,
    ramp,
    shortcut,
    sqrt,
    unit,
    where,
    with_sign,
)
from slipangle.physics.tracks.surfaces import KERB, KERB_SLOPE

MIN_STRETCH = 0.1
"""Distance along the line is undefined at the centre of a bend. Walls keep cars further out than this."""
SURFACE_BITS = 4
_SURFACE = 2**SURFACE_BITS - 1


class Sample(NamedTuple):
    """One cross-section of a track: exactly one cache line. Columns that are read together lie in fours."""

    x: Lanes
    y: Lanes
    cos: Lanes
    sin: Lanes
    z: Lanes
    bank: Lanes
    """Rise per m to the left."""
    bank_rate: Lanes
    surfaces: Ints
    """Road, left run-off and right run-off, from the lowest bits up; then the patches near."""
    grade: Lanes
    curvature: Lanes
    edge_left: Lanes
    edge_right: Lanes
    wall_left: Lanes
    wall_right: Lanes
    kerb_left: Lanes
    kerb_right: Lanes


class CourseRow(NamedTuple):
    first: Ints
    """Row of the first sample. An open track has one more sample before its start and after its end."""
    segments: Ints
    spacing: Lanes
    closed: Ints


class Course(Block):
    """Where a car's track lies in the table of samples."""

    index: Ints
    first: Ints
    segments: Ints
    spacing: Lanes
    closed: Mask


class Station(NamedTuple):
    """A distance along a track, as exact at 20 km as at the start."""

    sample: Ints
    along: Lanes


class Line(Block):
    """A distance from the reference line, such as that of an edge."""

    offset: Lanes
    rate: Lanes
    """Per m along the track."""


class Heading(NamedTuple):
    cos: Lanes
    sin: Lanes
    curvature: Lanes


class Road(Block):
    """The ribbon at one station, with the rates that carry it a car's length either way."""

    origin: Vec3
    """The point on the reference line, from the car's anchor."""
    cos: Lanes
    sin: Lanes
    curvature: Lanes
    grade: Lanes
    grade_rate: Lanes
    bank: Lanes
    bank_rate: Lanes
    edge_left: Line
    edge_right: Line
    wall_left: Line
    wall_right: Line
    kerb_left: Line
    kerb_right: Line
    surfaces: Ints


class RibbonPlace(Ground):
    """Where a body is on a ribbon. Being kept up locally, this is right where a track crosses itself."""

    course: Course
    road: Road
    sample: Ints
    """Row of the last track sample behind the body."""
    along: Lanes
    """m past that sample."""
    passed: Ints
    """Net samples passed since the body was placed."""
    offset: Lanes

    @property
    def station(self) -> Station:
        return Station(self.sample, self.along)


class OnRibbon(Body):
    ground: RibbonPlace


class Projection(NamedTuple):
    """A point in the coordinates of a `Road`."""

    ahead: Lanes
    offset: Lanes
    per_stretch: Lanes
    """m along the reference line per m driven at this offset."""
    stretch: Lanes


def set_course(course: Course, courses: Table[CourseRow], track: Ints) -> None:
    row = courses[track]
    course.index, course.closed = track, row.closed != 0
    course.first, course.segments, course.spacing = row.first, row.segments, row.spacing


def move_station(course: Course, station: Station, distance: Lanes) -> tuple[Station, Ints]:
    """The station `distance` further on, and the samples passed. An open track goes on past its ends."""
    along, index = station.along + distance, station.sample - course.first
    target = index + ints(along / course.spacing)
    target = where(course.closed, target, clamp(target, -1, course.segments))
    within = ~course.closed | ((target >= 0) & (target < course.segments))
    laps = shortcut(within, lambda: ints(0), lambda: _laps(course, target))
    passed = target - index
    sample = course.first + target - laps * course.segments
    return Station(sample, along - lanes(passed) * course.spacing), passed


def _laps(course: Course, samples: Ints) -> Ints:
    return where(course.closed, ints((lanes(samples) + 0.5) / lanes(course.segments)), 0)


def station_at(course: Course, distance: Lanes) -> Station:
    """The station at a distance from the start of the track."""
    return move_station(course, Station(course.first, lanes(0.0)), distance)[0]


def survey(road: Road, ends: Sequence[Sample], station: Station, spacing: Lanes, anchor: Vec3) -> None:
    """Fill `road` for a station, from its sample and the next."""
    (near, far), per_spacing = ends, 1.0 / spacing
    share = ramp(station.along * per_spacing)
    cos, sin = blend(near.cos, far.cos, share), blend(near.sin, far.sin, share)
    per_length = 1.0 / sqrt(cos * cos + sin * sin)
    road.cos, road.sin = cos * per_length, sin * per_length
    for name in ("curvature", "grade", "bank", "bank_rate"):
        setattr(road, name, blend(getattr(near, name), getattr(far, name), share))
    for name in ("edge_left", "edge_right", "wall_left", "wall_right", "kerb_left", "kerb_right"):
        line, start, end = getattr(road, name), getattr(near, name), getattr(far, name)
        line.offset, line.rate = blend(start, end, share), (end - start) * per_spacing
    road.grade_rate, road.surfaces = (far.grade - near.grade) * per_spacing, near.surfaces
    past_end = Vec3(road.cos, road.sin, road.grade) * (station.along - share * spacing)
    road.origin = Vec3(near.x, near.y, near.z) - anchor + _hermite(near, far, spacing, share) + past_end


def _hermite(near: Sample, far: Sample, spacing: Lanes, share: Lanes) -> Vec3:
    chord = Vec3(far.x - near.x, far.y - near.y, far.z - near.z)
    leaving = Vec3(near.cos, near.sin, near.grade) * spacing - chord
    arriving = Vec3(far.cos, far.sin, far.grade) * spacing - chord
    rest = 1.0 - share
    return (chord + (leaving * rest - arriving * share) * rest) * share


def project(road: Road, point: Vec3) -> Projection:
    """Ribbon coordinates of a point, to second order in its distance ahead of the station."""
    x, y = point.x - road.origin.x, point.y - road.origin.y
    forward, sideways = x * road.cos + y * road.sin, y * road.cos - x * road.sin
    stretch = maximum(1.0 - road.curvature * sideways, MIN_STRETCH)
    per_stretch = 1.0 / stretch
    ahead = forward * per_stretch
    return Projection(ahead, sideways - 0.5 * road.curvature * forward * ahead, per_stretch, stretch)


def smooth_height(road: Road, place: Projection) -> Lanes:
    """The height of the ground from the anchor, without kerbs."""
    rise = place.ahead * (road.grade + 0.5 * road.grade_rate * place.ahead)
    return road.origin.z + rise + (road.bank + road.bank_rate * place.ahead) * place.offset


def _near_side(place: Projection, left: Line, right: Line) -> tuple[Lanes, Lanes]:
    is_left = place.offset > 0.0
    rate = where(is_left, left.rate, right.rate)
    return where(is_left, left.offset, right.offset) + rate * place.ahead, rate


def ribbon_to_world(
    road: Road | Heading, place: Projection, forward: Lanes, sideways: Lanes, up: float
) -> Vec3:
    turned = road.curvature * place.ahead
    cos, sin = road.cos - road.sin * turned, road.sin + road.cos * turned
    return Vec3(forward * cos - sideways * sin, forward * sin + sideways * cos, up)


def _verge(road: Road, place: Projection, beyond: Lanes) -> tuple[Lanes, Lanes, Ints]:
    """The height and slope of a kerb, and the surface, so many m beyond the road's edge."""
    kerb_to_go = _near_side(place, road.kerb_left, road.kerb_right)[0] - beyond
    on_road, on_kerb = beyond <= 0.0, (beyond > 0.0) & (kerb_to_go > 0.0)
    ridge = where(on_kerb, KERB_SLOPE * minimum(beyond, kerb_to_go), 0.0)
    ridge_slope = where(on_kerb, with_sign(KERB_SLOPE, (kerb_to_go - beyond) * place.offset), 0.0)
    run_off = where(place.offset > 0.0, road.surfaces >> SURFACE_BITS, road.surfaces >> 2 * SURFACE_BITS)
    return ridge, ridge_slope, where(on_kerb, KERB, where(on_road, road.surfaces, run_off) & _SURFACE)


def ground_under(road: Road, point: Vec3) -> Spot:
    return ground_at(road, project(road, point), point.z)


def ground_at(road: Road, place: Projection, height: Lanes) -> Spot:
    beyond = abs(place.offset) - _near_side(place, road.edge_left, road.edge_right)[0]
    on_road, plain = beyond <= 0.0, (lanes(0.0), lanes(0.0), road.surfaces & _SURFACE)
    ridge, ridge_slope, surface = shortcut(on_road, lambda: plain, lambda: _verge(road, place, beyond))
    grade = (road.grade + road.grade_rate * place.ahead + road.bank_rate * place.offset) * place.per_stretch
    bank = road.bank + road.bank_rate * place.ahead + ridge_slope
    normal = unit(ribbon_to_world(road, place, -grade, -bank, 1.0))
    return Spot((height - smooth_height(road, place) - ridge) * normal.z, normal, on_road, surface)


def wall_beside(road: Road, point: Vec3) -> tuple[Lanes, Vec3]:
    """The gap from a point to the wall on its side of the track, and that wall's normal."""
    place = project(road, point)
    wall, rate = _near_side(place, road.wall_left, road.wall_right)
    splay = rate * place.per_stretch
    normal = unit(ribbon_to_world(road, place, splay, with_sign(1.0, -place.offset), 0.0))
    return (wall - abs(place.offset)) / sqrt(1.0 + splay * splay), normal


def road_grip(sample: Sample | Road) -> Lanes:
    return surface_properties(sample.surfaces & _SURFACE)[0]
