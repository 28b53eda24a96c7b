"""Finds where the body, the sides of the wheels and the suspension's hard stops meet ground and walls.

Whether a car is near anything is decided for that car alone. A block skips the work when none of its cars
is, and that changes no result.
"""

from typing import Annotated

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.dynamics.contact import SKIN, Contact
from slipangle.physics.ground.patches import (
    DISTANT_PATCH,
    NO_PATCH,
    PATCH_REACH,
    Nearby,
    PatchRow,
    Probe,
    Site,
    cut_gaps,
    edges_of,
    is_raised,
    leftward,
    meet_patches,
    moved,
    next_of,
    past_gaps,
    read_patch,
    site_on,
    top_of,
)
from slipangle.physics.ground.ribbon import (
    Road,
    Spot,
    Station,
    ground_under,
    move_station,
    project,
    survey,
    wall_beside,
)
from slipangle.physics.parts.chassis import to_car, to_world, velocity_at
from slipangle.physics.parts.state import Box, CarState, Footprint, WheelState, Work, World
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    dot,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    norm,
    routine,
    where,
    with_sign,
)
from slipangle.physics.tracks.surfaces import KERB_SLOPE

BODY_POINTS = 10
"""The corners of the box, and the middle of each sill, which is what meets the inside of a tight bend."""
TILTED = 0.8
"""With its up axis further than this cosine from the ground's, a car may rest on the sides of its wheels."""
WALL_MARGIN = 0.15
"""Share of a car's reach allowed for walls that change direction beside it."""
HARD_STOP, GROUND, WALL = range(3)


class Contacts(Block):
    road: Road
    """The ground beside the point under test."""
    found: Annotated[Row[Contact], MAX_WHEELS + 2 * (BODY_POINTS + MAX_WHEELS)]


def reach_along(box: Box, direction: Vec3) -> Lanes:
    """How far a box reaches from the centre of mass along a direction in the car's frame."""
    return dot(box.centre, direction) + dot(box.half, Vec3(*map(abs, direction.axes)))


def _margin(car: CarState, world: World, normal: Vec3) -> Lanes:
    """m from a plane that follows the ground, within which the body may touch it in this step."""
    road, size, omega = car.road, norm(car.spec.body.half), to_car(car, car.omega)
    closing = abs(dot(car.velocity, normal)) + size * (abs(omega.x) + abs(omega.y))
    bumps = 0.5 * KERB_SLOPE * maximum(road.kerb_left.offset, road.kerb_right.offset)
    bends = 0.5 * size * size * (abs(road.grade_rate) + abs(road.bank_rate))
    return closing * world.dt + bumps + bends + SKIN * car.spec.wheelbase


def _may_lie_on_side(car: CarState, gap: Lanes, normal: Vec3, margin: Lanes) -> Mask:
    return (dot(car.up, normal) < TILTED) & (gap < 2.0 * norm(car.spec.body.half) + margin)


@formula
def _near_ground(car: CarState, world: World) -> tuple[Mask, Spot]:
    spot = ground_under(car.road, car.position)
    margin = _margin(car, world, spot.normal)
    low = spot.gap - reach_along(car.spec.body, -to_car(car, spot.normal)) < margin
    return low | _may_lie_on_side(car, spot.gap, spot.normal, margin), spot


@formula
def slack_of(car: CarState, world: World) -> Lanes:
    """m from an upright face of a patch, within which the body may touch it in this step."""
    size = norm(car.spec.outline.half)
    closing = norm(car.velocity) + size * norm(car.omega)
    return closing * world.dt + size * (SKIN + size * abs(car.road.curvature))


@formula
def _among_patches(car: CarState, world: World) -> tuple[Mask, Site]:
    """Whether the car may reach patches that its own sample does not list, and its site."""
    site = site_on(car.road, car.course, Station(car.sample, car.along), car.position)
    outline = car.spec.outline
    reach = (norm(outline.centre) + norm(outline.half) + slack_of(car, world)) * site.per_stretch
    return (site.row != NO_PATCH) & (reach > PATCH_REACH), site


def _top_and_margin(
    car: CarState, world: World, site: Site, ribbon: Spot, patch: PatchRow
) -> tuple[Lanes, Vec3, Lanes]:
    """The car's gap to the plane of a patch's top, its normal, and the `_margin` from it."""
    above, top = top_of(patch, site, ribbon, edges_of(patch, site).into)
    return above, top, _margin(car, world, top) + slack_of(car, world) * abs(patch.slope)


@formula
def _near_patch(car: CarState, world: World, site: Site, ribbon: Spot, patch: PatchRow) -> Mask:
    """The body's points lie in three cross-sections. Each is clear if it is outside one face of the solid."""
    body, slack = car.spec.body, slack_of(car, world)
    above, top, margin = _top_and_margin(car, world, site, ribbon, patch)

    def spread(direction: Vec3, half_width: Lanes) -> Lanes:
        return half_width * abs(dot(car.left, direction)) + body.half.z * abs(dot(car.up, direction))

    lengthwise, across = (spread(way, car.spec.outline.half.y) for way in (site.forward, leftward(site)))
    tilted, near = _may_lie_on_side(car, above, top, margin), Mask.of(False)
    for section in (-1.0, 0.0, 1.0):
        arm = to_world(car, body.centre) + car.ahead * (section * body.half.x)
        edges = edges_of(patch, moved(site, arm))
        over = (edges.past_end < lengthwise + slack) & (edges.past_side < across + slack)
        near |= over & (tilted | (above + dot(arm, top) < spread(top, body.half.y) + margin))
    return near & is_raised(patch)


@formula
def _may_be_near(car: CarState, world: World, site: Site, ribbon: Spot, patch: PatchRow) -> Mask:
    """Quicker than `_near_patch`: the whole body against the top, and a circle against the outline."""
    slack, edges, outline = slack_of(car, world), edges_of(patch, site), car.spec.outline
    above, top, margin = _top_and_margin(car, world, site, ribbon, patch)
    low = above - reach_along(car.spec.body, -to_car(car, top)) < margin
    beside = maximum(edges.past_end, edges.past_side) < norm(outline.centre) + norm(outline.half) + slack
    return is_raised(patch) & beside & (low | _may_lie_on_side(car, above, top, margin))


@inlined
def _near_patches(car: CarState, world: World, nearby: Nearby, ribbon: Spot) -> Mask:
    """Gaps need no test: a car that reaches their walls is near the ground."""
    near, site = _among_patches(car, world)
    row, turn = past_gaps(world.patches, nearby, site).row, 0
    while any_car(row > DISTANT_PATCH):
        patch = read_patch(world.patches, row, nearby.others, turn)
        suspects = _may_be_near(car, world, site, ribbon, patch)
        if any_car(suspects):
            near |= suspects & _near_patch(car, world, site, ribbon, patch)
        row, turn = next_of(patch), turn + 1
    return near


@formula
def _near_wall(car: CarState, world: World) -> Mask:
    size, near = norm(car.spec.outline.half), Mask.of(False)
    for side, wall in ((1.0, car.road.wall_left), (-1.0, car.road.wall_right)):
        outward = Vec3(-car.road.sin, car.road.cos, 0.0) * side
        closing = abs(dot(car.velocity, outward)) + size * norm(car.omega)
        bends = size * (WALL_MARGIN + 2.0 * abs(wall.rate) + size * abs(car.road.curvature))
        gap = wall.offset - car.offset * side - reach_along(car.spec.outline, to_car(car, outward))
        near |= gap < closing * world.dt + bends
    return near


@formula
def _body_point(car: CarState, number: int) -> Vec3:
    body, bits = car.spec.body, ints(number)
    x, y, z = (with_sign(1.0, lanes(bits & bit) - 0.5) for bit in (4, 1, 2))
    return body.centre + body.half * Vec3(where(bits >= 8, 0.0, x), y, z)


@formula
def _wheel_side(wheel: WheelState) -> Vec3:
    return wheel.spec.droop + Vec3(0.0, wheel.spec.face, wheel.spec.radius + maximum(wheel.compression, 0.0))


def _test(car: CarState, world: World, contact: Contact, near: Mask, kind: int) -> bool:
    contact.kind = ints(kind)
    contact.approach = -dot(velocity_at(car, contact.arm), contact.normal)
    contact.active = near & (
        contact.gap < maximum(contact.approach * world.dt, 0.0) + SKIN * car.spec.wheelbase
    )
    contact.friction = lanes(0.0) if kind == HARD_STOP else car.spec.friction
    contact.restitution = lanes(0.0) if kind == HARD_STOP else car.spec.restitution
    return any_car(contact.active)


@formula
def _test_hard_stop(
    car: CarState, world: World, wheel: WheelState, foot: Footprint, contact: Contact
) -> bool:
    contact.arm, contact.normal = foot.arm, foot.normal
    contact.gap = (car.spec.travel - wheel.compression) * foot.upright
    return _test(car, world, contact, Mask.of(True), HARD_STOP)


@formula
def _survey_point(car: CarState, world: World, road: Road, point: Vec3) -> tuple[Vec3, Station]:
    """Look the ground up afresh: extrapolating from the car's centre is too coarse for walls."""
    arm = to_world(car, point)
    ahead = project(car.road, car.position + arm).ahead
    station, _ = move_station(car.course, Station(car.sample, car.along), ahead)
    survey(road, world.samples, station, car.course.spacing, car.anchor)
    return arm, station


@formula
def _under_point(car: CarState, road: Road, arm: Vec3) -> Spot:
    return ground_under(road, car.position + arm)


@formula
def _point_probe(car: CarState, world: World) -> Probe:
    return Probe(lanes(0.0), slack_of(car, world), car.left, lanes(0.0), Mask.of(False))


@formula
def _site_if(near: Mask, car: CarState, road: Road, station: Station, arm: Vec3) -> Site:
    site = site_on(road, car.course, station, car.position + arm)
    return site._replace(row=where(near, site.row, NO_PATCH))


@inlined
def _point_among_patches(car: CarState, world: World, nearby: Nearby, site: Site, ribbon: Spot) -> Spot:
    probe = _point_probe(car, world)
    site, ground = cut_gaps(world.patches, nearby, site, probe, ribbon)
    return meet_patches(world.patches, nearby, site, probe, ribbon, ground)


@formula
def _test_ground(car: CarState, world: World, spot: Spot, arm: Vec3, near: Mask, contact: Contact) -> bool:
    contact.arm, contact.normal, contact.gap = arm, spot.normal, spot.gap
    return _test(car, world, contact, near, GROUND)


@formula
def _test_wall(car: CarState, world: World, road: Road, arm: Vec3, near: Mask, contact: Contact) -> bool:
    contact.arm = arm
    contact.gap, contact.normal = wall_beside(road, car.position + arm)
    return _test(car, world, contact, near, WALL)


@routine
def find_contacts(car: CarState, world: World, work: Work, contacts: Contacts) -> int:
    """List every point that touches in this step for any car of the block, and return how many."""
    count, found, road = 0, contacts.found, contacts.road
    for index in range(world.wheel_count):
        found[count].wheel = ints(index)
        count += _test_hard_stop(car, world, car.wheels[index], work.footprints[index], found[count])
    near_ground, ribbon = _near_ground(car, world)
    near_wall = _near_wall(car, world)
    if world.has_patches:
        near_ground |= _near_patches(car, world, work.nearby, ribbon)
    if any_car(near_ground | near_wall):
        for index in range(BODY_POINTS + world.wheel_count):
            on_body = index < BODY_POINTS
            point = _body_point(car, index) if on_body else _wheel_side(car.wheels[index - BODY_POINTS])
            arm, station = _survey_point(car, world, road, point)
            if any_car(near_ground):
                spot = _under_point(car, road, arm)
                if world.has_patches:
                    site = _site_if(near_ground, car, road, station, arm)
                    spot = _point_among_patches(car, world, work.nearby, site, spot)
                count += _test_ground(car, world, spot, arm, near_ground, found[count])
            if any_car(near_wall):
                count += _test_wall(car, world, road, arm, near_wall, found[count])
    return count


@formula
def _report(car: CarState, contact: Contact) -> None:
    struck = contact.active & (contact.impulse > 0.0)
    car.hit_ground |= struck & (contact.kind == GROUND)
    car.airborne &= ~struck
    car.hit_wall |= struck & (contact.kind == WALL)
    hard = struck & (contact.kind != HARD_STOP) & (contact.approach > car.spec.impact_threshold)
    car.impact_speed = where(hard, maximum(car.impact_speed, contact.approach), car.impact_speed)


@formula
def _load_tyre(world: World, wheel: WheelState, index: int, contact: Contact) -> None:
    carried = contact.active & (contact.kind == HARD_STOP) & (contact.wheel == index)
    wheel.stop_load = where(carried, contact.impulse / world.dt, wheel.stop_load)


@routine
def report_contacts(car: CarState, world: World, contacts: Contacts, count: int) -> None:
    """Record hits on the body, and pass the load on each hard stop to its tyre."""
    for number in range(count):
        _report(car, contacts.found[number])
        for index in range(world.wheel_count):
            _load_tyre(world, car.wheels[index], index, contacts.found[number])
