"""How a point or a round wheel meets the patches of a track: other surfaces, steps, ramps and gaps."""

from typing import Annotated, NamedTuple

from slipangle.physics.ground.interface import Probe, Spot
from slipangle.physics.ground.road import (
    SURFACE_BITS,
    Course,
    Heading,
    Projection,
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
    Kept,
    Lanes,
    Mask,
    Row,
    Table,
    Vec3,
    any_car,
    at_least,
    clamp,
    dot,
    forget,
    formula,
    inlined,
    lanes,
    lazily,
    maximum,
    norm,
    recall,
    routine,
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
KEPT_TURNS = 5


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


class KeptRow(Kept):
    rows: Annotated[Row[PatchRow], 1]


class Search(Block):
    """A walk through the patches near a site. It lies in memory, being too large for registers."""

    site: Site
    probe: Probe
    ribbon: Spot
    best: Spot
    """The nearest face so far."""
    turns: Annotated[Row[KeptRow], KEPT_TURNS]
    """What was last read at each turn of a walk. Cars seldom change lists within a step."""


class Edges(NamedTuple):
    """A point against the outline of a patch."""

    into: Lanes
    """m along the track from the patch's start."""
    past_end: Lanes
    """m outside the nearer end; negative between the two."""
    past_side: Lanes
    end_normal: Vec3
    side_normal: Vec3

    @property
    def outside(self) -> Lanes:
        return at_least(self.past_end, self.past_side)


@formula
def forget_patches(search: Search) -> None:
    for turn in range(KEPT_TURNS):
        forget(search.turns[turn])


@inlined
def read_patch(patches: Table[PatchRow], search: Search, row: Ints, turn: int) -> PatchRow:
    """`patches[row]`, at less cost when the same rows came at this turn of the last walk."""
    kept = search.turns[min(turn, KEPT_TURNS - 1)]
    recall(kept, patches, row)
    return lazily(kept.rows, 0)


@formula
def first_patch(section: Road | Sample) -> Ints:
    return (section.surfaces >> PATCH_SHIFT) & (MAX_PATCH_ROWS - 1)


def site_on(road: Road | Heading, row: Ints, station: Station, spacing: Lanes, place: Projection) -> Site:
    """The site of a place beside the station at which `road` was surveyed."""
    forward = unit(ribbon_to_world(road, place, lanes(1.0), lanes(0.0), 0.0))
    along = station.along + place.ahead
    return Site(row, station.sample, along, spacing, place.offset, place.per_stretch, place.stretch, forward)


def site_of(road: Road, course: Course, station: Station, point: Vec3) -> Site:
    return site_on(road, first_patch(road), station, course.spacing, project(road, point))


def row_at(samples: Table[Sample], course: Course, station: Station) -> Ints:
    """The list of a station that may lie beyond its own sample's segment."""
    return first_patch(samples[move_station(course, station, lanes(0.0))[0].sample])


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
        at_least(-into, into - patch.length) * site.stretch,
        at_least(patch.right - site.offset, site.offset - patch.left),
        site.forward * with_sign(1.0, into - 0.5 * patch.length),
        leftward(site) * with_sign(1.0, site.offset - 0.5 * (patch.left + patch.right)),
    )


@formula
def next_of(patch: PatchRow) -> Ints:
    """The next row of the patches near the same sample, or NO_PATCH. Gaps come first."""
    return patch.links >> LINK_SHIFT


def _surface_if(chosen: Mask, patch: PatchRow, search: Search) -> Ints:
    code = (patch.links & (LINK - 1)) - 1
    return where(chosen & (code >= 0), code, search.best.surface)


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


def _take(search: Search, chosen: Mask, gap: Lanes, normal: Vec3, surface: Ints) -> None:
    best = search.best
    gap, normal = where(chosen, gap, best.gap), where(chosen, normal, best.normal)
    search.amend("best", gap=gap, normal=normal, surface=surface)


def _floor_of(patch: PatchRow, ribbon: Spot) -> Lanes:
    return ribbon.gap - patch.height * ribbon.normal.z


@formula
def _cut_floor(search: Search, patch: PatchRow) -> Mask:
    """The floor of a gap. Returns the cars that are left for `_cut_wall`."""
    probe, ribbon = search.probe, search.ribbon
    past_wall, floor = edges_of(patch, search.site).outside, _floor_of(patch, ribbon)
    sunk = ribbon.gap + probe.radius < where(probe.is_ray, -probe.radius, 0.0)
    opens = is_gap(patch) & ((past_wall <= 0.0) | sunk)
    at_wall = opens & ~probe.is_ray & (past_wall > -probe.reach)
    deeper = opens & ~at_wall & (floor > search.best.gap)
    _take(search, deeper, floor, ribbon.normal, _surface_if(deeper, patch, search))
    return at_wall


@formula
def _cut_wall(search: Search, patch: PatchRow, at_wall: Mask) -> None:
    """Ground with a gap in it is the floor, and a solid behind the nearest wall."""
    probe, ribbon = search.probe, search.ribbon
    edges, floor = edges_of(patch, search.site), _floor_of(patch, ribbon)
    inward = -where(edges.past_end > edges.past_side, edges.end_normal, edges.side_normal)
    gap, normal = _to_solid(probe, ribbon.gap + probe.radius, ribbon.normal, [(-edges.outside, inward)])
    gap, normal = where(floor < gap, floor, gap), where(floor < gap, ribbon.normal, normal)
    deeper = at_wall & (gap > search.best.gap)
    _take(search, deeper, gap, normal, _surface_if(deeper, patch, search))


@inlined
def past_gaps(patches: Table[PatchRow], search: Search, cut: bool) -> tuple[Ints, int]:
    """The first row after the gaps, and its turn. With `cut`, they are taken out of `best`."""
    row = search.site.row
    for turn in range(MAX_PATCH_ROWS):
        patch = read_patch(patches, search, row, turn)
        if not any_car(is_gap(patch)):
            break
        if cut:
            at_wall = _cut_floor(search, patch)
            if any_car(at_wall):
                _cut_wall(search, patch, at_wall)
        row = where(is_gap(patch), next_of(patch), row)
    return row, turn


@routine
def cut_gaps(patches: Table[PatchRow], search: Search) -> tuple[Ints, int]:
    return past_gaps(patches, search, True)


@formula
def _meet_top(search: Search, patch: PatchRow) -> Mask:
    """The top of a patch. Returns the cars that are left for `_meet_face`."""
    edges, probe = edges_of(patch, search.site), search.probe
    above, top = top_of(patch, search.site, search.ribbon, edges.into)
    is_over = edges.outside <= 0.0
    on_top = is_over & (above > where(probe.is_ray, -2.0, -1.0) * probe.radius)
    nearer = is_raised(patch) & on_top & (above < search.best.gap)
    at_face = is_raised(patch) & ~on_top & ~probe.is_ray & (edges.outside < probe.reach)
    _take(search, nearer, above, top, _surface_if(is_over, patch, search))
    return at_face


@formula
def _meet_face(search: Search, patch: PatchRow, at_face: Mask) -> None:
    edges, probe = edges_of(patch, search.site), search.probe
    above, top = top_of(patch, search.site, search.ribbon, clamp(edges.into, 0.0, patch.length))
    sides = [(edges.past_end, edges.end_normal), (edges.past_side, edges.side_normal)]
    gap, normal = _to_solid(probe, above + probe.radius, top, sides)
    nearer = at_face & (gap < search.best.gap)
    _take(search, nearer, gap, normal, _surface_if(nearer, patch, search))


@routine
def meet_patches(patches: Table[PatchRow], search: Search, after_gaps: tuple[Ints, int]) -> None:
    """A car with none left reads an inert row."""
    row, turn = after_gaps
    while any_car(row > DISTANT_PATCH):
        patch = read_patch(patches, search, row, turn)
        at_face = _meet_top(search, patch)
        if any_car(at_face):
            _meet_face(search, patch, at_face)
        row, turn = next_of(patch), turn + 1


@routine
def meet_point(patches: Table[PatchRow], search: Search) -> None:
    meet_patches(patches, search, cut_gaps(patches, search))
