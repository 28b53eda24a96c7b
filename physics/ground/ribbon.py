"""The ribbon as a kind of `Ground`: cross-sections along a reference line, with patches laid on them."""

from slipangle.physics.dynamics.body import BodySpec
from slipangle.physics.ground.barriers import Barriers, among_barriers, barrier_beside, near_barrier
from slipangle.physics.ground.interface import Footing, Land, Place, Probe, Spot, upright
from slipangle.physics.ground.nearness import near_ground, near_patches, near_wall, slack_of
from slipangle.physics.ground.obstacles import Relief, relief_at, site_ahead
from slipangle.physics.ground.patches import (
    NO_PATCH,
    PATCH_REACH,
    Nearby,
    PatchRow,
    Site,
    cut_gaps,
    first_patch,
    forget,
    meet_patches,
    moved,
    relisted,
    site_on,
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
    Lanes,
    Mask,
    Table,
    Vec3,
    any_car,
    atan2,
    floor,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    minimum,
    routine,
    scratch,
    where,
)


class RibbonLand(Land):
    samples: Table[Sample]
    patches: Table[PatchRow]
    courses: Table[CourseRow]
    barriers: Barriers


class Memo(Block):
    nearby: Nearby
    station: Station
    road: Road
    """These two are beside the point that was last looked at."""


_blank_memo = scratch(Memo)


@formula
def _new_memo() -> Memo:
    memo = _blank_memo()
    forget(memo.nearby)
    return memo


@formula
def _follow(body: OnRibbon, land: RibbonLand, shift: Vec3) -> None:
    here = body.ground
    here.road.origin -= shift
    station, passed = move_station(here.course, here.station, project(here.road, body.position).ahead)
    here.sample, here.along = station
    here.passed += passed
    survey(here.road, land.samples, station, here.course.spacing, body.anchor)
    place = project(here.road, body.position)
    here.offset, here.height = place.offset, body.position.z - smooth_height(here.road, place)


@formula
def _under(body: OnRibbon, land: RibbonLand, point: Vec3) -> Spot:
    return ground_under(body.ground.road, point)


@inlined
def _near(body: OnRibbon, land: RibbonLand, memo: Memo, dt: Lanes) -> tuple[Mask, Mask]:
    low, ribbon = near_ground(body, dt)
    if land.has_obstacles:
        low |= near_patches(body, land.patches, memo.nearby, ribbon, dt)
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
def _look_at(body: OnRibbon, land: RibbonLand, memo: Memo, point: Vec3) -> None:
    """Look the ground up afresh: extrapolating from the body's centre is too coarse for walls."""
    here = body.ground
    memo.station = station = move_station(here.course, here.station, project(here.road, point).ahead)[0]
    survey(memo.road, land.samples, station, here.course.spacing, body.anchor)


@formula
def _smooth(memo: Memo, point: Vec3) -> Spot:
    return ground_under(memo.road, point)


@formula
def _as_probe(body: OnRibbon, memo: Memo, point: Vec3, near: Mask, dt: Lanes) -> tuple[Site, Probe]:
    site = site_on(memo.road, body.ground.course, memo.station, point)
    probe = Probe(lanes(0.0), slack_of(body, dt), body.left, lanes(0.0), Mask.of(False))
    return site._replace(row=where(near, site.row, NO_PATCH)), probe


@inlined
def _solid(body: OnRibbon, land: RibbonLand, memo: Memo, point: Vec3, near: Mask, dt: Lanes) -> Spot:
    ribbon = _smooth(memo, point)
    if not land.has_obstacles:
        return ribbon
    site, probe = _as_probe(body, memo, point, near, dt)
    site, ground = cut_gaps(land.patches, memo.nearby, site, probe, ribbon)
    return meet_patches(land.patches, memo.nearby, site, probe, ribbon, ground)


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
def _wheel_site(body: OnRibbon, bottom: Vec3, reach: Lanes) -> tuple[Site, Mask]:
    """Also whether the wheel may reach patches that the body's own sample does not list."""
    here = body.ground
    site = site_on(here.road, here.course, here.station, bottom)
    furthest = abs(site.along - here.along) + reach * site.per_stretch
    return site, (site.row != NO_PATCH) & (furthest > PATCH_REACH)


@formula
def _relisted_if(chosen: Mask, body: OnRibbon, land: RibbonLand, site: Site) -> Site:
    return site._replace(row=where(chosen, relisted(site, body.ground.course, land.samples).row, site.row))


def _lift(body: OnRibbon, ground: Spot) -> Lanes:
    return maximum(-ground.gap / upright(body, ground), 0.0)


@formula
def _roll_on_ground(body: OnRibbon, site: Site, ribbon: Spot, ground: Spot) -> tuple[Site, Spot, Spot]:
    """A wheel meets a step from where it rolls. From full droop, the step would seem higher by the sag."""
    lift = _lift(body, ground)
    ribbon = ribbon._replace(gap=ribbon.gap + lift * upright(body, ribbon))
    return moved(site, body.up * lift), ribbon, ground._replace(gap=maximum(ground.gap, 0.0))


@formula
def _from_droop(body: OnRibbon, ground: Spot, met: Spot) -> Spot:
    lowered = met.gap - _lift(body, ground) * upright(body, met)
    return met._replace(gap=where(met.gap < maximum(ground.gap, 0.0), lowered, ground.gap))


@inlined
def _cast(body: OnRibbon, land: RibbonLand, memo: Memo, bottom: Vec3, probe: Probe, travel: Lanes) -> Spot:
    site, beyond_list = _wheel_site(body, bottom, probe.reach + travel)
    ribbon = _under(body, land, bottom)
    if any_car(beyond_list):
        site = _relisted_if(beyond_list, body, land, site)
    site, ground = cut_gaps(land.patches, memo.nearby, site, probe, ribbon)
    site, ribbon, rolling = _roll_on_ground(body, site, ribbon, ground)
    return _from_droop(body, ground, meet_patches(land.patches, memo.nearby, site, probe, ribbon, rolling))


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
    sample = land.samples[station.sample]
    body.anchor = Vec3(floor(sample.x), floor(sample.y), floor(sample.z))
    survey(road, land.samples, station, here.course.spacing, body.anchor)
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


class Ribbon(RibbonPlace):
    new_memo = staticmethod(_new_memo)
    follow = staticmethod(_follow)
    under = staticmethod(_under)
    near = staticmethod(_near)
    look_at = staticmethod(_look_at)
    solid = staticmethod(_solid)
    wall = staticmethod(_wall)
    among_corners = staticmethod(_among_corners)
    beside_road = staticmethod(_beside_road)
    slack = staticmethod(slack_of)
    cast = staticmethod(_cast)
    notice = staticmethod(_notice)
    locate = staticmethod(_locate)
    enter = staticmethod(_enter)
    is_uneven = staticmethod(_is_uneven)
    overlap = staticmethod(_overlap)
