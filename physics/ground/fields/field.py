"""The height field as a kind of `Ground`, with a wall along each of its four edges."""

from typing import Any

from slipangle.physics.dynamics.body import BodySpec, radius_of
from slipangle.physics.dynamics.contact import SKIN
from slipangle.physics.ground.fields import hull, wheels
from slipangle.physics.ground.fields.cells import (
    FieldLand,
    FieldPlace,
    OnField,
    facet_under,
    find_anchor,
    normal_of,
    set_plot,
    spot_on,
)
from slipangle.physics.ground.fields.hull import Memo
from slipangle.physics.ground.interface import Cast, Footing, Place, Probe, Spot, Strut
from slipangle.physics.simd import (
    Lanes,
    Mask,
    Row,
    Vec3,
    atan2,
    floor,
    formula,
    inlined,
    lanes,
    minimum,
    norm,
    sin_cos,
    where,
    with_sign,
)


@formula
def _follow(body: OnField, land: FieldLand, shift: Vec3) -> None:
    find_anchor(body)
    here, facet = body.ground, facet_under(body, land, body.position)
    here.height, here.slope_x, here.slope_y = body.position.z - facet.z, facet.slope_x, facet.slope_y


@formula
def _under(body: OnField, land: FieldLand, point: Vec3) -> Spot:
    return spot_on(facet_under(body, land, point), point)


@formula
def _wall(body: OnField, land: FieldLand, memo: Memo, point: Vec3) -> tuple[Lanes, Vec3]:
    plot = body.ground.course
    west, south = body.anchor.x + point.x, body.anchor.y + point.y
    east = plot.columns * plot.spacing - body.anchor.x - point.x
    north = plot.rows * plot.spacing - body.anchor.y - point.y
    along_x, along_y = minimum(west, east), minimum(south, north)
    facing = Vec3(with_sign(1.0, east - west), 0.0, 0.0), Vec3(0.0, with_sign(1.0, north - south), 0.0)
    return minimum(along_x, along_y), where(along_x < along_y, *facing)


@formula
def _slack(body: OnField, dt: Lanes) -> Lanes:
    size = norm(body.spec.outline.half)
    return (norm(body.velocity) + size * norm(body.omega)) * dt + size * SKIN


@formula
def _near_wall(body: OnField, land: FieldLand, memo: Memo, dt: Lanes) -> Mask:
    reach = radius_of(body) + _slack(body, dt)
    return _wall(body, land, memo, body.position)[0] < reach


@inlined
def _near(body: OnField, land: FieldLand, memo: Memo, dt: Lanes) -> tuple[Mask, Mask]:
    return hull.near_ground(body, land, memo, dt), _near_wall(body, land, memo, dt)


@formula
def _probe_of(body: OnField, cast: Cast, strut: Strut, slack: Lanes) -> Probe:
    return Probe(cast.radius, cast.radius + slack, body.left, cast.flatness, strut.is_ray)


@inlined
def _cast(body: OnField, land: FieldLand, memo: Memo, casts: Row[Cast], count: int, strut: Strut) -> None:
    slack = _slack(body, strut.dt)
    for number in range(count):
        cast = casts[number]
        cast.spot = wheels.cast(body, land, cast.bottom, _probe_of(body, cast, strut, slack), strut.travel)


def _mean_plane(body: OnField, land: FieldLand, middle: Vec3, halves: tuple[Vec3, Vec3]) -> Vec3:
    """The slopes along x and y and the height of the ground, from the corners of a rectangle on it."""
    signs = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
    a, b, c, d = (facet_under(body, land, middle + halves[0] * x + halves[1] * y).z for x, y in signs)
    along, across = (
        half * (0.25 * rise / (half.x * half.x + half.y * half.y))
        for half, rise in zip(halves, (a + b - (c + d), a + c - (b + d)), strict=True)
    )
    return along + across + Vec3(0.0, 0.0, 0.25 * (a + b + (c + d)))


@formula
def _locate(body: OnField, land: FieldLand, spec: BodySpec, place: Place, heading: Lanes) -> Footing:
    """On the mean plane under the wheels, with the centre of mass over the place."""
    set_plot(body.ground.course, land.fields, place.track)
    body.anchor = Vec3(floor(place.x), floor(place.y), 0.0)
    find_anchor(body)
    middle = Vec3(place.x, place.y, 0.0) - body.anchor
    body.anchor += Vec3(0.0, 0.0, floor(facet_under(body, land, middle).z))
    sin, cos = sin_cos(heading)
    halves = Vec3(cos, sin, 0.0) * (0.5 * spec.scale), Vec3(-sin, cos, 0.0) * spec.outline.half.y
    slope_x, slope_y, z = _mean_plane(body, land, middle, halves).axes
    normal = normal_of(slope_x, slope_y)
    # Tilting onto the plane swings the nose, so this is where it must point before.
    swing = (slope_x * cos + slope_y * sin) / (1.0 + normal.z)
    level = atan2(sin - normal.y * swing, cos - normal.x * swing)
    return Footing(middle + Vec3(0.0, 0.0, z), lanes(0.0), normal, level, Vec3(0.0, 0.0, 1.0 / normal.z))


@formula
def _enter(body: OnField, land: FieldLand) -> None:
    _follow(body, land, Vec3(0.0, 0.0, 0.0))


@formula
def _is_uneven(body: OnField) -> Mask:
    return body.ground.course.rough != 0


@formula
def _nobody(body: OnField, land: FieldLand) -> Mask:
    return Mask.of(False)


@formula
def _nothing(*_: Any, **__: Any) -> None:
    """A field is all in its cells: it has no patches to notice, and nothing to look up ahead."""


class HeightField(FieldPlace):
    new_memo = staticmethod(hull.new_memo)
    follow = staticmethod(_follow)
    under = staticmethod(_under)
    near = staticmethod(_near)
    look_at = notice = staticmethod(_nothing)
    solid = staticmethod(hull.solid)
    wall = staticmethod(_wall)
    among_corners = beside_road = staticmethod(_nobody)
    cast = staticmethod(_cast)
    locate = staticmethod(_locate)
    enter = staticmethod(_enter)
    is_uneven = staticmethod(_is_uneven)
    overlap = staticmethod(hull.overlap)
