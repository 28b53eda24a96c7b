"""A round wheel on a height field: a circle against the ground's profile along the wheel, cell by cell."""

from typing import Any, NamedTuple

from slipangle.physics.ground.fields.cells import (
    SMOOTH,
    Facet,
    FieldLand,
    OnField,
    facet_under,
    spot_on,
    surface_of,
)
from slipangle.physics.ground.interface import Probe, Spot, either, upright
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
    clamp,
    dot,
    floor,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    sqrt,
    where,
    with_sign,
)

MOST_SAMPLES = 8
"""On each side of the hub. On a finer grid they pass over some cells."""
EDGE_FADE = 4.0
"""How quickly a cell's sideways slope ceases to count, as the wheel rolls off the cell onto its edge."""


class Circle(NamedTuple):
    """A wheel where a ray would put it, in the upright plane of its travel."""

    hub: Vec3
    way: Vec3
    """Level, and of unit length."""
    lift: Lanes
    """m up its strut."""
    samples: Lanes
    """On each side; none where a ray will do."""
    step: Lanes
    per_x: Lanes
    per_y: Lanes
    """m along `way` in which it crosses a column, and a row."""


class Touch(NamedTuple):
    """A point of the profile."""

    back: Lanes
    up: Lanes
    """m from it to the hub."""
    slope_x: Lanes
    slope_y: Lanes
    packed: Ints


@formula
def _ray(body: OnField, land: FieldLand, bottom: Vec3) -> tuple[Spot, Facet]:
    facet = facet_under(body, land, bottom)
    return spot_on(facet, bottom), facet


@formula
def _needs_circle(body: OnField, probe: Probe) -> Mask:
    plot = body.ground.course
    is_sharp = plot.kink * maximum(probe.radius * plot.per_spacing, 1.0) > SMOOTH
    return ~probe.is_ray & (plot.rough != 0) & is_sharp


@formula
def _circle(body: OnField, bottom: Vec3, probe: Probe, ray: Spot, travel: Lanes) -> Circle:
    plot, nose = body.ground.course, body.ahead
    level = sqrt(nose.x * nose.x + nose.y * nose.y) + NEGLIGIBLE
    way, lift = Vec3(nose.x, nose.y, 0.0) * (1.0 / level), clamp(-ray.gap / upright(body, ray), 0.0, travel)
    hub = bottom + body.up * lift + (Vec3(0.0, 0.0, level) - way * nose.z) * probe.radius
    samples = minimum(-floor(-probe.radius * plot.per_spacing), MOST_SAMPLES)
    per_x, per_y = (plot.spacing / with_sign(abs(each) + NEGLIGIBLE, each) for each in (way.x, way.y))
    # A car on its side or its roof has no wheel that rolls.
    rolls = _needs_circle(body, probe) & (body.up.z > 0.2)
    return Circle(hub, way, lift, where(rolls, samples, 0.0), probe.radius / samples, per_x, per_y)


def _within_cell(circle: Circle, facet: Facet, along: Lanes) -> Lanes:
    for past, per_cell in (facet.past_column, circle.per_x), (facet.past_row, circle.per_y):
        middle, half = (0.5 - past) * per_cell, 0.5 * abs(per_cell)
        along = clamp(along, middle - half, middle + half)
    return along


def _touch(body: OnField, circle: Circle, facet: Facet, ahead: Lanes) -> Touch:
    """The point nearest the hub, in the cell of a facet so far ahead. Ground above the hub is a wall."""
    slope, above = facet.slope_x * circle.way.x + facet.slope_y * circle.way.y, circle.hub.z - facet.z
    along = _within_cell(circle, facet, (slope * above - ahead) / (1.0 + slope * slope))
    along = clamp(along, -body.ground.course.spacing, body.ground.course.spacing)
    up = maximum(above - slope * along, 0.0)
    return Touch(-ahead - along, up, facet.slope_x, facet.slope_y, facet.packed)


def _squared(touch: Touch) -> Lanes:
    return touch.back * touch.back + touch.up * touch.up


@formula
def _in_own_cell(body: OnField, circle: Circle, facet: Facet, bottom: Vec3) -> Touch:
    return _touch(body, circle, facet, dot(bottom - circle.hub, circle.way))


@formula
def _nearer(body: OnField, land: FieldLand, circle: Circle, best: Touch, number: int) -> Touch:
    """Try the sample of this number, which is negative behind the hub."""
    ahead = circle.step * lanes(number)
    other = _touch(body, circle, facet_under(body, land, circle.hub + circle.way * ahead), ahead)
    chosen = (abs(lanes(number)) <= circle.samples) & (_squared(other) < _squared(best))
    pairs: Any = zip(other, best, strict=True)
    return Touch(*(where(chosen, *pair) for pair in pairs))


@formula
def _met(body: OnField, circle: Circle, touch: Touch, probe: Probe, ray: Spot) -> Spot:
    """The ray's spot, unless the circle lifts the wheel further."""
    way, back, up = circle.way, touch.back, touch.up
    along, across = (
        touch.slope_x * way.x + touch.slope_y * way.y,
        touch.slope_y * way.x - touch.slope_x * way.y,
    )
    askew = along * up + back
    right = across * up * up * up / (up * up + EDGE_FADE * askew * askew + NEGLIGIBLE)
    distance, per_length = sqrt(_squared(touch)), 1.0 / sqrt(_squared(touch) + right * right + NEGLIGIBLE**2)
    normal = Vec3(way.x * back + way.y * right, way.y * back - way.x * right, up) * per_length
    met = Spot(
        (distance - probe.radius) * distance * per_length, normal, ray.on_road, surface_of(touch.packed)
    )
    gap = met.gap - circle.lift * upright(body, met)
    lifts = gap * upright(body, ray) < ray.gap * upright(body, met)
    return either((circle.samples > 0.0) & lifts & (distance > NEGLIGIBLE), met._replace(gap=gap), ray)


@inlined
def cast(body: OnField, land: FieldLand, bottom: Vec3, probe: Probe, travel: Lanes) -> Spot:
    ray, facet = _ray(body, land, bottom)
    if not any_car(_needs_circle(body, probe)):
        return ray
    circle = _circle(body, bottom, probe, ray, travel)
    best = _in_own_cell(body, circle, facet, bottom)
    for number in range(1, MOST_SAMPLES + 1):
        if not any_car(circle.samples >= lanes(number)):
            break
        best = _nearer(body, land, circle, _nearer(body, land, circle, best, number), -number)
    return _met(body, circle, best, probe, ray)
