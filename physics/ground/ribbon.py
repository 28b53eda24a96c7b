"""The ribbon as a kind of `Ground`: cross-sections along a reference line, with patches laid on them."""

from collections.abc import Sequence
from typing import Annotated

from slipangle.physics.dynamics.body import BodySpec
from slipangle.physics.ground.barriers import Barriers, among_barriers, barrier_beside, near_barrier
from slipangle.physics.ground.casting import Casting, begin_casting, cast_wheels
from slipangle.physics.ground.interface import Footing, Land, Place, Probe, Spot
from slipangle.physics.ground.nearness import Nearness, near_ground, near_wall, slack_of
from slipangle.physics.ground.obstacles import Relief, relief_at, site_ahead
from slipangle.physics.ground.patches import (
    NO_PATCH,
    PATCH_REACH,
    PatchRow,
    Search,
    Site,
    first_patch,
    forget_patches,
    site_of,
)
from slipangle.physics.ground.road import (
    CourseRow,
    OnRibbon,
    RibbonPlace,
    Road,
    Sample,
    Station,
    ground_under,
    move_station,
    project,
    set_course,
    smooth_height,
    station_at,
    survey,
    wall_beside,
)
from slipangle.physics.simd import (
    Block,
    Ints,
    Kept,
    Lanes,
    Mask,
    Row,
    Stage,
    Table,
    Vec3,
    atan2,
    call,
    floor,
    forget,
    formula,
    inlined,
    ints,
    lanes,
    lazily,
    minimum,
    recall,
    routine,
    scratch,
    where,
)


class RibbonLand(Land):
    samples: Table[Sample]
    patches: Table[PatchRow]
    courses: Table[CourseRow]
    barriers: Barriers
    near_patches: Stage
    meet_point: Stage
    """The routines of those names, if there are patches. Only cars may call the first."""


class _Segment(Kept):
    rows: Annotated[Row[Sample], 2]


class Memo(Block):
    segment: _Segment
    nearness: Nearness
    search: Search
    casting: Casting
    station: Station
    road: Road
    """These two are beside the point that was last looked at."""


_blank_memo = scratch(Memo)


@formula
def _new_memo() -> Memo:
    memo = _blank_memo()
    forget_patches(memo.search)
    forget(memo.segment)
    begin_casting(memo.casting)
    return memo


@formula
def _ends(memo: Memo) -> tuple[Sample, Sample]:
    return lazily(memo.segment.rows, 0), lazily(memo.segment.rows, 1)


@formula
def _move_on(body: OnRibbon, shift: Vec3) -> Ints:
    """Returns the body's sample."""
    here = body.ground
    here.road.origin -= shift
    station, passed = move_station(here.course, here.station, project(here.road, body.position).ahead)
    here.sample, here.along = station
    here.passed += passed
    return station.sample


@formula
def _look_down(body: OnRibbon, ends: Sequence[Sample]) -> None:
    here = body.ground
    survey(here.road, ends, here.station, here.course.spacing, body.anchor)
    place = project(here.road, body.position)
    here.offset, here.height = place.offset, body.position.z - smooth_height(here.road, place)


@formula
def _foresee(body: OnRibbon, land: RibbonLand, part: int) -> None:
    land.samples.prefetch(body.ground.sample + part)


@formula
def _follow(body: OnRibbon, land: RibbonLand, shift: Vec3) -> None:
    _look_down(body, land.samples.rows_from(_move_on(body, shift), 2))


@inlined
def _keep_up(body: OnRibbon, land: RibbonLand, memo: Memo, shift: Vec3) -> None:
    recall(memo.segment, land.samples, _move_on(body, shift))
    _look_down(body, _ends(memo))


@formula
def _under(body: OnRibbon, land: RibbonLand, point: Vec3) -> Spot:
    return ground_under(body.ground.road, point)


@inlined
def _near(body: OnRibbon, land: RibbonLand, memo: Memo, dt: Lanes) -> tuple[Mask, Mask]:
    low, ribbon = near_ground(body, memo.nearness, dt)
    if land.has_obstacles:
        memo.search.ribbon, memo.nearness.dt = ribbon, dt
        call(land.near_patches, body, land.patches, memo.search, memo.nearness)
        low |= memo.nearness.near_patch
    near = near_wall(body, dt)
    return low, _near_either(body, land, near, dt) if land.has_corners else near


@formula
def _among_corners(body: OnRibbon, land: RibbonLand) -> Mask:
    return among_barriers(body, land.barriers)


@formula
def _beside_road(body: OnRibbon, land: RibbonLand) -> Mask:
    """Within half the road's width of an edge. Much further out, its distance along the route may jump."""
    left, right = body.ground.road.edge_left.offset, body.ground.road.edge_right.offset
    return _among_corners(body, land) & (abs(body.ground.offset - 0.5 * (left - right)) < left + right)


@formula
def _near_either(body: OnRibbon, land: RibbonLand, near: Mask, dt: Lanes) -> Mask:
    return where(_among_corners(body, land), near_barrier(body, land.barriers, dt), near)


@formula
def _sample_beside(body: OnRibbon, memo: Memo, point: Vec3, near: Mask) -> Ints:
    here = body.ground
    memo.station = station = move_station(here.course, here.station, project(here.road, point).ahead)[0]
    return where(near, station.sample, here.sample)


@formula
def _survey_beside(body: OnRibbon, memo: Memo) -> None:
    survey(memo.road, _ends(memo), memo.station, body.ground.course.spacing, body.anchor)


@inlined
def _look_at(body: OnRibbon, land: RibbonLand, memo: Memo, point: Vec3, near: Mask) -> None:
    """Look the ground up afresh: extrapolating from the body's centre is too coarse for walls."""
    recall(memo.segment, land.samples, _sample_beside(body, memo, point, near))
    _survey_beside(body, memo)


@formula
def _smooth(memo: Memo, point: Vec3) -> Spot:
    return ground_under(memo.road, point)


@formula
def _probe_point(body: OnRibbon, memo: Memo, point: Vec3, near: Mask, dt: Lanes) -> None:
    search = memo.search
    site = site_of(memo.road, body.ground.course, memo.station, point)
    search.site = site._replace(row=where(near, site.row, NO_PATCH))
    search.probe = Probe(lanes(0.0), slack_of(body, dt), body.left, lanes(0.0), Mask.of(False))


@inlined
def _solid(body: OnRibbon, land: RibbonLand, memo: Memo, point: Vec3, near: Mask, dt: Lanes) -> Spot:
    search = memo.search
    search.ribbon = search.best = _smooth(memo, point)
    if land.has_obstacles:
        _probe_point(body, memo, point, near, dt)
        call(land.meet_point, land.patches, search)
    return search.best


@formula
def _own_wall(memo: Memo, point: Vec3) -> tuple[Lanes, Vec3]:
    return wall_beside(memo.road, point)


@formula
def _either(body: OnRibbon, land: RibbonLand, point: Vec3, wall: tuple[Lanes, Vec3]) -> tuple[Lanes, Vec3]:
    chosen, (gap, normal) = _among_corners(body, land), barrier_beside(body, land.barriers, point)
    return where(chosen, gap, wall[0]), where(chosen, normal, wall[1])


@inlined
def _wall(body: OnRibbon, land: RibbonLand, memo: Memo, point: Vec3) -> tuple[Lanes, Vec3]:
    wall = _own_wall(memo, point)
    return _either(body, land, point, wall) if land.has_corners else wall


@formula
def own_site(body: OnRibbon, land: RibbonLand) -> Site:
    here = body.ground
    return site_ahead(land.samples, here.course, here.station, lanes(0.0), here.offset)


@formula
def _mark(body: OnRibbon, relief: Relief) -> None:
    body.ground.rise = relief.rise
    body.ground.at_obstacle = relief.room < minimum(body.spec.scale, PATCH_REACH)


@routine
def _notice(body: OnRibbon, land: RibbonLand) -> None:
    _mark(body, relief_at(land.patches, own_site(body, land)))


@formula
def _locate(body: OnRibbon, land: RibbonLand, spec: BodySpec, place: Place, heading: Lanes) -> Footing:
    here, road = body.ground, body.ground.road
    set_course(here.course, land.courses, place.track)
    here.sample, here.along = station = station_at(here.course, place.distance)
    sample, _ = ends = land.samples.rows_from(station.sample, 2)
    body.anchor = Vec3(floor(sample.x), floor(sample.y), floor(sample.z))
    survey(road, ends, station, here.course.spacing, body.anchor)
    point = road.origin + Vec3(-road.sin, road.cos, road.bank) * place.offset
    spot = ground_under(road, point)
    return Footing(point, spot.gap, spot.normal, atan2(road.sin, road.cos) + heading, spot.normal)


@formula
def _enter(body: OnRibbon, land: RibbonLand) -> None:
    _follow(body, land, Vec3(0.0, 0.0, 0.0))
    body.ground.passed = ints(0)


@formula
def _is_uneven(body: OnRibbon) -> Mask:
    return first_patch(body.ground.road) != NO_PATCH


@formula
def _overlap(body: OnRibbon, land: RibbonLand, memo: Memo) -> Lanes:
    """Only wheels lift a body onto a patch."""
    return lanes(0.0)


@inlined
def _few_bodies() -> int:
    return 5


class Ribbon(RibbonPlace):
    few_bodies = staticmethod(_few_bodies)
    new_memo = staticmethod(_new_memo)
    follow = staticmethod(_follow)
    keep_up = staticmethod(_keep_up)
    foresee = staticmethod(_foresee)
    under = staticmethod(_under)
    near = staticmethod(_near)
    look_at = staticmethod(_look_at)
    solid = staticmethod(_solid)
    wall = staticmethod(_wall)
    among_corners = staticmethod(_among_corners)
    beside_road = staticmethod(_beside_road)
    cast = staticmethod(cast_wheels)
    notice = staticmethod(_notice)
    locate = staticmethod(_locate)
    enter = staticmethod(_enter)
    is_uneven = staticmethod(_is_uneven)
    overlap = staticmethod(_overlap)
