"""Whether a body may touch the ribbon, its patches or its walls in this step.

That is decided for each body alone. A block skips the search for contacts when none of its bodies is near
anything, and that changes no result.
"""

from typing import NamedTuple

from slipangle.physics.dynamics.body import radius_of, reach_along, to_body, to_world
from slipangle.physics.dynamics.contact import SKIN
from slipangle.physics.ground.interface import TILTED, Spot
from slipangle.physics.ground.patches import (
    DISTANT_PATCH,
    NO_PATCH,
    PATCH_REACH,
    PatchRow,
    Search,
    edges_of,
    first_patch,
    is_raised,
    leftward,
    moved,
    next_of,
    past_gaps,
    read_patch,
    site_on,
    top_of,
)
from slipangle.physics.ground.road import OnRibbon, Projection, Road, ground_at, project
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Table,
    Vec3,
    any_car,
    at_least,
    dot,
    formula,
    norm,
    routine,
)
from slipangle.physics.tracks.surfaces import KERB_SLOPE

WALL_MARGIN = 0.15
"""Share of a body's reach allowed for walls that change direction beside it."""


class _Motion(NamedTuple):
    """What the tests of a body share. These are m, but for `turning` in m/s."""

    size: Lanes
    turning: Lanes
    bumps: Lanes
    bends: Lanes


class Nearness(Block):
    """What `near_ground` leaves for `near_patches`, and the answer of that."""

    motion: _Motion
    place: Projection
    slack: Lanes
    reach: Lanes
    dt: Lanes
    near_patch: Mask


def _motion(body: OnRibbon) -> _Motion:
    road, size, omega = body.ground.road, norm(body.spec.body.half), to_body(body, body.omega)
    bumps = 0.5 * KERB_SLOPE * at_least(road.kerb_left.offset, road.kerb_right.offset)
    bends = 0.5 * size * size * (abs(road.grade_rate) + abs(road.bank_rate))
    return _Motion(size, size * (abs(omega.x) + abs(omega.y)), bumps, bends)


def _margin(body: OnRibbon, motion: _Motion, dt: Lanes, normal: Vec3) -> Lanes:
    """m from a plane that follows the ground, within which the body may touch it in this step."""
    closing = abs(dot(body.velocity, normal)) + motion.turning
    return closing * dt + motion.bumps + motion.bends + SKIN * body.spec.scale


def _may_lie_on_side(body: OnRibbon, motion: _Motion, gap: Lanes, normal: Vec3, margin: Lanes) -> Mask:
    return (dot(body.up, normal) < TILTED) & (gap < 2.0 * motion.size + margin)


def _is_low(body: OnRibbon, motion: _Motion, gap: Lanes, normal: Vec3, margin: Lanes) -> Mask:
    low = gap - reach_along(body.spec.body, -to_body(body, normal)) < margin
    return low | _may_lie_on_side(body, motion, gap, normal, margin)


@formula
def near_ground(body: OnRibbon, shared: Nearness, dt: Lanes) -> tuple[Mask, Spot]:
    shared.place = place = project(body.ground.road, body.position)
    spot = ground_at(body.ground.road, place, body.position.z)
    shared.motion = motion = _motion(body)
    return _is_low(body, motion, spot.gap, spot.normal, _margin(body, motion, dt, spot.normal)), spot


@formula
def slack_of(body: OnRibbon, dt: Lanes) -> Lanes:
    """m from an upright face of a patch, within which the body may touch it in this step."""
    size = norm(body.spec.outline.half)
    closing = norm(body.velocity) + size * norm(body.omega)
    return closing * dt + size * (SKIN + size * abs(body.ground.road.curvature))


@formula
def _among_patches(body: OnRibbon, search: Search, shared: Nearness) -> Mask:
    """Begin a search. Returns whether the body may reach patches that its own sample does not list."""
    here = body.ground
    search.site = site = site_on(
        here.road, first_patch(here.road), here.station, here.course.spacing, shared.place
    )
    shared.slack = slack_of(body, shared.dt)
    shared.reach = radius_of(body) + shared.slack
    return (site.row != NO_PATCH) & (shared.reach * site.per_stretch > PATCH_REACH)


def _top_and_margin(
    body: OnRibbon, search: Search, shared: Nearness, patch: PatchRow
) -> tuple[Lanes, Vec3, Lanes]:
    """The body's gap to the plane of a patch's top, its normal, and the `_margin` from it."""
    above, top = top_of(patch, search.site, search.ribbon, edges_of(patch, search.site).into)
    return above, top, _margin(body, shared.motion, shared.dt, top) + shared.slack * abs(patch.slope)


@formula
def _is_beside(search: Search, shared: Nearness, patch: PatchRow) -> Mask:
    """A circle against the outline."""
    return is_raised(patch) & (edges_of(patch, search.site).outside < shared.reach)


@formula
def _is_down_to(body: OnRibbon, search: Search, shared: Nearness, patch: PatchRow) -> Mask:
    """The whole body against the top."""
    return _is_low(body, shared.motion, *_top_and_margin(body, search, shared, patch))


@formula
def _near_patch(body: OnRibbon, search: Search, shared: Nearness, patch: PatchRow) -> Mask:
    """The body's points lie in three cross-sections. Each is clear if it is outside one face of the solid."""
    box, site, slack = body.spec.body, search.site, shared.slack
    above, top, margin = _top_and_margin(body, search, shared, patch)

    def spread(direction: Vec3, half_width: Lanes) -> Lanes:
        return half_width * abs(dot(body.left, direction)) + box.half.z * abs(dot(body.up, direction))

    lengthwise, across = (spread(way, body.spec.outline.half.y) for way in (site.forward, leftward(site)))
    tilted, near = _may_lie_on_side(body, shared.motion, above, top, margin), Mask.of(False)
    for section in (-1.0, 0.0, 1.0):
        arm = to_world(body, box.centre) + body.ahead * (section * box.half.x)
        edges = edges_of(patch, moved(site, arm))
        over = (edges.past_end < lengthwise + slack) & (edges.past_side < across + slack)
        near |= over & (tilted | (above + dot(arm, top) < spread(top, box.half.y) + margin))
    return near


@routine
def near_patches(body: OnRibbon, patches: Table[PatchRow], search: Search, shared: Nearness) -> None:
    """Given the `search.ribbon` under the body. Gaps need no test: their walls lie below that."""
    near = _among_patches(body, search, shared)
    row, turn = past_gaps(patches, search, False)
    while any_car(row > DISTANT_PATCH):
        patch = read_patch(patches, search, row, turn)
        suspects = _is_beside(search, shared, patch)
        if any_car(suspects):
            suspects &= _is_down_to(body, search, shared, patch)
            if any_car(suspects):
                near |= suspects & _near_patch(body, search, shared, patch)
        row, turn = next_of(patch), turn + 1
    shared.near_patch = near


def _across(road: Road, vector: Vec3) -> Lanes:
    return vector.y * road.cos - vector.x * road.sin


@formula
def near_wall(body: OnRibbon, dt: Lanes) -> Mask:
    road, outline, near = body.ground.road, body.spec.outline, Mask.of(False)
    size, left = norm(outline.half), Vec3(*(_across(road, way) for way in (body.ahead, body.left, body.up)))
    closing = abs(_across(road, body.velocity)) + size * norm(body.omega)
    middle, spread = dot(outline.centre, left), dot(outline.half, Vec3(*map(abs, left.axes)))
    for side, wall in ((1.0, road.wall_left), (-1.0, road.wall_right)):
        bends = size * (WALL_MARGIN + 2.0 * abs(wall.rate) + size * abs(road.curvature))
        near |= wall.offset - body.ground.offset * side - (middle * side + spread) < closing * dt + bends
    return near
