"""Whether a body may touch the ribbon, its patches or its walls in this step.

That is decided for each body alone. A block skips the search for contacts when none of its bodies is near
anything, and that changes no result.
"""

from slipangle.physics.dynamics.body import reach_along, to_body, to_world
from slipangle.physics.dynamics.contact import SKIN
from slipangle.physics.ground.interface import TILTED, Spot
from slipangle.physics.ground.patches import (
    DISTANT_PATCH,
    NO_PATCH,
    PATCH_REACH,
    Nearby,
    PatchRow,
    Site,
    edges_of,
    is_raised,
    leftward,
    moved,
    next_of,
    past_gaps,
    read_patch,
    site_on,
    top_of,
)
from slipangle.physics.ground.road import OnRibbon, ground_under
from slipangle.physics.simd import Lanes, Mask, Table, Vec3, any_car, dot, formula, inlined, maximum, norm
from slipangle.physics.tracks.surfaces import KERB_SLOPE

WALL_MARGIN = 0.15
"""Share of a body's reach allowed for walls that change direction beside it."""


def _margin(body: OnRibbon, dt: Lanes, normal: Vec3) -> Lanes:
    """m from a plane that follows the ground, within which the body may touch it in this step."""
    road, size, omega = body.ground.road, norm(body.spec.body.half), to_body(body, body.omega)
    closing = abs(dot(body.velocity, normal)) + size * (abs(omega.x) + abs(omega.y))
    bumps = 0.5 * KERB_SLOPE * maximum(road.kerb_left.offset, road.kerb_right.offset)
    bends = 0.5 * size * size * (abs(road.grade_rate) + abs(road.bank_rate))
    return closing * dt + bumps + bends + SKIN * body.spec.scale


def _may_lie_on_side(body: OnRibbon, gap: Lanes, normal: Vec3, margin: Lanes) -> Mask:
    return (dot(body.up, normal) < TILTED) & (gap < 2.0 * norm(body.spec.body.half) + margin)


@formula
def near_ground(body: OnRibbon, dt: Lanes) -> tuple[Mask, Spot]:
    spot = ground_under(body.ground.road, body.position)
    margin = _margin(body, dt, spot.normal)
    low = spot.gap - reach_along(body.spec.body, -to_body(body, spot.normal)) < margin
    return low | _may_lie_on_side(body, spot.gap, spot.normal, margin), spot


@formula
def slack_of(body: OnRibbon, dt: Lanes) -> Lanes:
    """m from an upright face of a patch, within which the body may touch it in this step."""
    size = norm(body.spec.outline.half)
    closing = norm(body.velocity) + size * norm(body.omega)
    return closing * dt + size * (SKIN + size * abs(body.ground.road.curvature))


@formula
def _among_patches(body: OnRibbon, dt: Lanes) -> tuple[Mask, Site]:
    """Whether the body may reach patches that its own sample does not list, and its site."""
    site = site_on(body.ground.road, body.ground.course, body.ground.station, body.position)
    outline = body.spec.outline
    reach = (norm(outline.centre) + norm(outline.half) + slack_of(body, dt)) * site.per_stretch
    return (site.row != NO_PATCH) & (reach > PATCH_REACH), site


def _top_and_margin(
    body: OnRibbon, dt: Lanes, site: Site, ribbon: Spot, patch: PatchRow
) -> tuple[Lanes, Vec3, Lanes]:
    """The body's gap to the plane of a patch's top, its normal, and the `_margin` from it."""
    above, top = top_of(patch, site, ribbon, edges_of(patch, site).into)
    return above, top, _margin(body, dt, top) + slack_of(body, dt) * abs(patch.slope)


@formula
def _near_patch(body: OnRibbon, dt: Lanes, site: Site, ribbon: Spot, patch: PatchRow) -> Mask:
    """The body's points lie in three cross-sections. Each is clear if it is outside one face of the solid."""
    box, slack = body.spec.body, slack_of(body, dt)
    above, top, margin = _top_and_margin(body, dt, site, ribbon, patch)

    def spread(direction: Vec3, half_width: Lanes) -> Lanes:
        return half_width * abs(dot(body.left, direction)) + box.half.z * abs(dot(body.up, direction))

    lengthwise, across = (spread(way, body.spec.outline.half.y) for way in (site.forward, leftward(site)))
    tilted, near = _may_lie_on_side(body, above, top, margin), Mask.of(False)
    for section in (-1.0, 0.0, 1.0):
        arm = to_world(body, box.centre) + body.ahead * (section * box.half.x)
        edges = edges_of(patch, moved(site, arm))
        over = (edges.past_end < lengthwise + slack) & (edges.past_side < across + slack)
        near |= over & (tilted | (above + dot(arm, top) < spread(top, box.half.y) + margin))
    return near & is_raised(patch)


@formula
def _may_be_near(body: OnRibbon, dt: Lanes, site: Site, ribbon: Spot, patch: PatchRow) -> Mask:
    """Quicker than `_near_patch`: the whole body against the top, and a circle against the outline."""
    slack, edges, outline = slack_of(body, dt), edges_of(patch, site), body.spec.outline
    above, top, margin = _top_and_margin(body, dt, site, ribbon, patch)
    low = above - reach_along(body.spec.body, -to_body(body, top)) < margin
    beside = maximum(edges.past_end, edges.past_side) < norm(outline.centre) + norm(outline.half) + slack
    return is_raised(patch) & beside & (low | _may_lie_on_side(body, above, top, margin))


@inlined
def near_patches(body: OnRibbon, patches: Table[PatchRow], nearby: Nearby, ribbon: Spot, dt: Lanes) -> Mask:
    """Gaps need no test: a body that reaches their walls is near the ground."""
    near, site = _among_patches(body, dt)
    row, turn = past_gaps(patches, nearby, site).row, 0
    while any_car(row > DISTANT_PATCH):
        patch = read_patch(patches, row, nearby.others, turn)
        suspects = _may_be_near(body, dt, site, ribbon, patch)
        if any_car(suspects):
            near |= suspects & _near_patch(body, dt, site, ribbon, patch)
        row, turn = next_of(patch), turn + 1
    return near


@formula
def near_wall(body: OnRibbon, dt: Lanes) -> Mask:
    size, near = norm(body.spec.outline.half), Mask.of(False)
    for side, wall in ((1.0, body.ground.road.wall_left), (-1.0, body.ground.road.wall_right)):
        outward = Vec3(-body.ground.road.sin, body.ground.road.cos, 0.0) * side
        closing = abs(dot(body.velocity, outward)) + size * norm(body.omega)
        bends = size * (WALL_MARGIN + 2.0 * abs(wall.rate) + size * abs(body.ground.road.curvature))
        gap = wall.offset - body.ground.offset * side - reach_along(body.spec.outline, to_body(body, outward))
        near |= gap < closing * dt + bends
    return near
