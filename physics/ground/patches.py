"""How a point or a round wheel meets the patches of a track: other surfaces, steps, ramps and gaps."""

from typing import Annotated, NamedTuple

from slipangle.physics.ground.interface import Probe, Spot
from slipangle.physics.ground.road import (
    SURFACE_BITS,
    Course,
    Road,
    Sample,
    Station,
    move_station,
    project,
    ribbon_to_world,
)
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Table,
    Vec3,
    any_car,
    clamp,
    dot,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    norm,
    unit,
    where,
    with_sign,
)

PATCH_SHIFT = 3 * SURFACE_BITS
"""The bits of `Sample.surfaces` from here up give the first row of the patches near it."""
MAX_PATCH_ROWS = 1 << (32 - PATCH_SHIFT)
LINK_SHIFT = SURFACE_BITS + 1
LINK = 1 << LINK_SHIFT
NO_PATCH, DISTANT_PATCH = 0, 1
"""Two inert rows, for a sample with no patch within LONG_REACH, and with none nearer than PATCH_REACH."""
PATCH_REACH = 3.5
"""m along the track within which a sample lists a patch. It spans half a car and one step of its travel."""
LONG_REACH = 16.0
"""The same for the longest car."""
KEPT_TURNS = 3


class PatchRow(NamedTuple):
    """Eight columns, since reading a row costs more than meeting it, and they are read in fours."""

    sample: Ints
    """The patch starts `along` m past this sample."""
    along: Lanes
    length: Lanes
    right: Lanes
    left: Lanes
    height: Lanes
    """At its start. Negative is the floor of a gap."""
    slope: Lanes
    links: Ints
    """The next row times LINK, plus the surface's code, plus one."""


class KeptRow(Block):
    row: Ints
    patch: PatchRow


class Nearby(Block):
    """What was last read at each turn of a walk through the lists. Cars seldom change lists within a step."""

    gaps: Annotated[Row[KeptRow], KEPT_TURNS]
    others: Annotated[Row[KeptRow], KEPT_TURNS]


class Site(NamedTuple):
    """Where a point lies on the ribbon, and the patches there that are still to be met."""

    row: Ints
    sample: Ints
    along: Lanes
    spacing: Lanes
    offset: Lanes
    per_stretch: Lanes
    stretch: Lanes
    forward: Vec3
    """The track's direction, level."""


class Edges(NamedTuple):
    """A point against the outline of a patch."""

    into: Lanes
    """m along the track from the patch's start."""
    past_end: Lanes
    """m outside the nearer end; negative between the two."""
    past_side: Lanes
    end_normal: Vec3
    side_normal: Vec3


@formula
def forget(nearby: Nearby) -> None:
    for turn in range(KEPT_TURNS):
        nearby.gaps[turn].row = nearby.others[turn].row = ints(-1)


@inlined
def read_patch(patches: Table[PatchRow], row: Ints, turns: Row[KeptRow], turn: int) -> PatchRow:
    """`patches[row]`, at less cost when the same rows came at this turn of the last walk."""
    kept = turns[min(turn, KEPT_TURNS - 1)]
    if any_car(kept.row != row):
        kept.row, kept.patch = row, patches[row]
    return kept.patch


@formula
def first_patch(section: Road | Sample) -> Ints:
    return (section.surfaces >> PATCH_SHIFT) & (MAX_PATCH_ROWS - 1)


@formula
def site_on(road: Road, course: Course, station: Station, point: Vec3) -> Site:
    """The site of a point beside the station at which `road` was surveyed."""
    place = project(road, point)
    forward = unit(ribbon_to_world(road, place, lanes(1.0), lanes(0.0), 0.0))
    along = station.along + place.ahead
    return Site(
        first_patch(road),
        station.sample,
        along,
        course.spacing,
        place.offset,
        place.per_stretch,
        place.stretch,
        forward,
    )


@formula
def relisted(site: Site, course: Course, samples: Table[Sample]) -> Site:
    """The same site, with the patches of its own sample."""
    (sample, along), _ = move_station(course, Station(site.sample, site.along), lanes(0.0))
    return site._replace(row=first_patch(samples[sample]), sample=sample, along=along)


def leftward(site: Site) -> Vec3:
    return Vec3(-site.forward.y, site.forward.x, 0.0)


def moved(site: Site, step: Vec3) -> Site:
    """The site a short step away."""
    along = site.along + dot(step, site.forward) * site.per_stretch
    return site._replace(along=along, offset=site.offset + dot(step, leftward(site)))


def edges_of(patch: PatchRow, site: Site) -> Edges:
    into = lanes(site.sample - patch.sample) * site.spacing + (site.along - patch.along)
    return Edges(
        into,
        maximum(-into, into - patch.length) * site.stretch,
        maximum(patch.right - site.offset, site.offset - patch.left),
        site.forward * with_sign(1.0, into - 0.5 * patch.length),
        leftward(site) * with_sign(1.0, site.offset - 0.5 * (patch.left + patch.right)),
    )


@formula
def next_of(patch: PatchRow) -> Ints:
    """The next row of the patches near the same sample, or NO_PATCH. Gaps come first."""
    return patch.links >> LINK_SHIFT


def _surface_if(chosen: Mask, patch: PatchRow, beneath: Ints) -> Ints:
    code = (patch.links & (LINK - 1)) - 1
    return where(chosen & (code >= 0), code, beneath)


@formula
def is_gap(patch: PatchRow) -> Mask:
    return patch.height < 0.0


def is_raised(patch: PatchRow) -> Mask:
    return (patch.height > 0.0) | (patch.slope > 0.0)


def top_of(patch: PatchRow, site: Site, ground: Spot, into: Lanes) -> tuple[Lanes, Vec3]:
    """The gap from a point to the plane of a patch's top, and its normal."""
    per_upright = 1.0 / ground.normal.z
    top = unit(ground.normal * per_upright - site.forward * (patch.slope * site.per_stretch))
    return (ground.gap * per_upright - patch.height - patch.slope * into) * top.z, top


def _flattened(probe: Probe, vector: Vec3) -> Vec3:
    return vector + probe.axle * (dot(vector, probe.axle) * probe.flatness)


def _to_solid(probe: Probe, above: Lanes, top: Vec3, sides: list[tuple[Lanes, Vec3]]) -> tuple[Lanes, Vec3]:
    """Gap and normal, from how far the probe's centre lies outside the top and the nearer sides."""
    outside = sum((normal * maximum(gap, 0.0) for gap, normal in sides), Vec3(0.0, 0.0, 0.0))
    reach = _flattened(probe, outside) + top * maximum(above, 0.0)
    distance, slope = norm(reach), _flattened(probe, _flattened(probe, outside)) + top * maximum(above, 0.0)
    gap = (distance - probe.radius) * distance / maximum(norm(slope), NEGLIGIBLE)
    depth, way_out = above, top
    for side_gap, normal in sides:
        depth, way_out = maximum(depth, side_gap), where(side_gap > depth, normal, way_out)
    inside = distance < NEGLIGIBLE
    return where(inside, depth - probe.radius, gap), where(inside, way_out, unit(slope))


def _instead(chosen: Mask, gap: Lanes, normal: Vec3, patch: PatchRow, best: Spot) -> Spot:
    surface = _surface_if(chosen, patch, best.surface)
    return Spot(where(chosen, gap, best.gap), where(chosen, normal, best.normal), best.on_road, surface)


def _floor_of(patch: PatchRow, ribbon: Spot) -> Lanes:
    return ribbon.gap - patch.height * ribbon.normal.z


@formula
def _cut_floor(site: Site, patch: PatchRow, probe: Probe, ribbon: Spot, best: Spot) -> tuple[Spot, Mask]:
    """The floor of a gap, and the cars that are left for `_cut_wall`."""
    edges, floor = edges_of(patch, site), _floor_of(patch, ribbon)
    past_wall = maximum(edges.past_end, edges.past_side)
    sunk = ribbon.gap + probe.radius < where(probe.is_ray, -probe.radius, 0.0)
    opens = is_gap(patch) & ((past_wall <= 0.0) | sunk)
    at_wall = opens & ~probe.is_ray & (past_wall > -probe.reach)
    return _instead(opens & ~at_wall & (floor > best.gap), floor, ribbon.normal, patch, best), at_wall


@formula
def _cut_wall(at_wall: Mask, site: Site, patch: PatchRow, probe: Probe, ribbon: Spot, best: Spot) -> Spot:
    """Ground with a gap in it is the floor, and a solid behind the nearest wall."""
    edges, floor = edges_of(patch, site), _floor_of(patch, ribbon)
    inward = -where(edges.past_end > edges.past_side, edges.end_normal, edges.side_normal)
    wall = -maximum(edges.past_end, edges.past_side), inward
    gap, normal = _to_solid(probe, ribbon.gap + probe.radius, ribbon.normal, [wall])
    gap, normal = where(floor < gap, floor, gap), where(floor < gap, ribbon.normal, normal)
    return _instead(at_wall & (gap > best.gap), gap, normal, patch, best)


@formula
def _past_gap(site: Site, patch: PatchRow) -> Site:
    return site._replace(row=where(is_gap(patch), next_of(patch), site.row))


@inlined
def past_gaps(patches: Table[PatchRow], nearby: Nearby, site: Site) -> Site:
    for turn in range(MAX_PATCH_ROWS):
        patch = read_patch(patches, site.row, nearby.gaps, turn)
        if not any_car(is_gap(patch)):
            break
        site = _past_gap(site, patch)
    return site


@inlined
def cut_gaps(
    patches: Table[PatchRow], nearby: Nearby, site: Site, probe: Probe, ribbon: Spot
) -> tuple[Site, Spot]:
    """The site with its other patches still to be met, and the ribbon less its gaps."""
    best = ribbon
    for turn in range(MAX_PATCH_ROWS):
        patch = read_patch(patches, site.row, nearby.gaps, turn)
        if not any_car(is_gap(patch)):
            break
        best, at_wall = _cut_floor(site, patch, probe, ribbon, best)
        if any_car(at_wall):
            best = _cut_wall(at_wall, site, patch, probe, ribbon, best)
        site = _past_gap(site, patch)
    return site, best


@formula
def _meet_top(site: Site, patch: PatchRow, probe: Probe, ribbon: Spot, best: Spot) -> tuple[Spot, Mask]:
    """The top of a patch, and the cars that are left for `_meet_face`."""
    edges = edges_of(patch, site)
    outside = maximum(edges.past_end, edges.past_side)
    above, top = top_of(patch, site, ribbon, edges.into)
    on_top = (outside <= 0.0) & (above > where(probe.is_ray, -2.0, -1.0) * probe.radius)
    at_face = is_raised(patch) & ~on_top & ~probe.is_ray & (outside < probe.reach)
    best = best._replace(surface=_surface_if(outside <= 0.0, patch, best.surface))
    return _instead(is_raised(patch) & on_top & (above < best.gap), above, top, patch, best), at_face


@formula
def _meet_face(at_face: Mask, site: Site, patch: PatchRow, probe: Probe, ribbon: Spot, best: Spot) -> Spot:
    edges = edges_of(patch, site)
    above, top = top_of(patch, site, ribbon, clamp(edges.into, 0.0, patch.length))
    sides = [(edges.past_end, edges.end_normal), (edges.past_side, edges.side_normal)]
    gap, normal = _to_solid(probe, above + probe.radius, top, sides)
    return _instead(at_face & (gap < best.gap), gap, normal, patch, best)


@inlined
def meet_patches(
    patches: Table[PatchRow], nearby: Nearby, site: Site, probe: Probe, ribbon: Spot, best: Spot
) -> Spot:
    """The nearest of `best` and the patches after the gaps. A car with none left reads an inert row."""
    row, turn = site.row, 0
    while any_car(row > DISTANT_PATCH):
        patch = read_patch(patches, row, nearby.others, turn)
        best, at_face = _meet_top(site, patch, probe, ribbon, best)
        if any_car(at_face):
            best = _meet_face(at_face, site, patch, probe, ribbon, best)
        row, turn = next_of(patch), turn + 1
    return best
