"""Where a body's wheels meet a ribbon that has patches.

Few cars of a block are near a patch at once. So all wheels meet the smooth road first, and then just those
near a patch are brought together, sixteen at a time, to walk its list.
"""

from typing import Annotated, Any

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.ground.interface import Cast, Disc, Met, Probe, Strut, Upright, upright
from slipangle.physics.ground.nearness import slack_of
from slipangle.physics.ground.patches import (
    DISTANT_PATCH,
    NO_PATCH,
    PATCH_REACH,
    PatchRow,
    Search,
    cut_gaps,
    first_patch,
    forget_patches,
    meet_patches,
    moved,
    row_at,
    site_on,
)
from slipangle.physics.ground.road import Heading, OnRibbon, Projection, Sample, Station, ground_at, project
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Table,
    copy_lane,
    enlist,
    formula,
    ints,
    lanes,
    lanes_from,
    maximum,
    member,
    new_crowd,
    pick,
    routine,
    scratch,
    shortcut,
    slot_total,
    slots,
    where,
)


class _Whereabouts(Block):
    row: Ints
    place: Projection


class _Unpacked(Block):
    wheels: Annotated[Row[_Whereabouts], MAX_WHEELS]


class _Packed(Upright):
    """Each lane is one wheel of any car."""

    wheel: _Whereabouts
    disc: Disc


class Casting(Block):
    packed: _Packed
    searches: Annotated[Row[Search], 2]
    """They take turns, so that two packs each keep their patches."""


_new_unpacked = scratch(_Unpacked)


@formula
def begin_casting(casting: Casting) -> None:
    """Spare lanes must not hold denormals, which are slow."""
    slots(casting.packed).put(0, [lanes(0.0)] * slot_total(_Packed))
    forget_patches(casting.searches[0])
    forget_patches(casting.searches[1])


@formula
def _meet_road(
    body: OnRibbon, samples: Table[Sample], cast: Cast, stroke: tuple[Lanes, Lanes], noted: _Whereabouts
) -> Mask:
    """Returns the cars whose wheel has patches to meet. A long car's may not be listed at its middle."""
    here, listed, (slack, travel) = body.ground, first_patch(body.ground.road), stroke
    noted.place = place = project(here.road, cast.bottom)
    own = Station(here.sample, here.along + place.ahead)
    furthest = abs(own.along - here.along) + (cast.radius + slack + travel) * place.per_stretch
    beyond = (listed != NO_PATCH) & (furthest > PATCH_REACH)
    noted.row = shortcut(
        ~beyond, lambda: listed, lambda: where(beyond, row_at(samples, here.course, own), listed)
    )
    cast.spot = ground_at(here.road, place, cast.bottom.z)
    return noted.row > DISTANT_PATCH


@formula
def _clear(packed: _Packed) -> None:
    packed.wheel.row = ints(NO_PATCH)


@formula
def _begin_search(
    body: OnRibbon, owners: Ints, slack: Lanes, is_ray: Mask, packed: _Packed, search: Search
) -> None:
    here = body.ground
    heading = pick(Heading(here.road.cos, here.road.sin, here.road.curvature), owners)
    station, spacing = pick((here.station, here.course.spacing), owners)
    search.site = site_on(heading, packed.wheel.row, station, spacing, packed.wheel.place)
    disc, packed.up = packed.disc, pick(body.up, owners)
    reach, axle = disc.radius + pick(slack, owners), pick(body.left, owners)
    search.probe = Probe(disc.radius, reach, axle, disc.flatness, pick(is_ray, owners))
    search.ribbon = search.best = disc.spot


@formula
def _roll_on_ground(body: Upright, search: Search) -> tuple[Lanes, Lanes]:
    """A wheel meets a step from where it rolls. From full droop, the step would seem higher by the sag.

    Returns the gap at full droop, and the lift from there.
    """
    ground, ribbon = search.best, search.ribbon
    lift = maximum(-ground.gap / upright(body, ground), 0.0)
    site = moved(search.site, body.up * lift)
    search.amend("site", along=site.along, offset=site.offset)
    search.amend("ribbon", gap=ribbon.gap + lift * upright(body, ribbon))
    search.amend("best", gap=maximum(ground.gap, 0.0))
    return ground.gap, lift


@formula
def _from_droop(packed: _Packed, search: Search, gap: Lanes, lift: Lanes) -> None:
    met = search.best
    lowered = met.gap - lift * upright(packed, met)
    packed.disc.spot = met._replace(gap=where(met.gap < maximum(gap, 0.0), lowered, gap))


@formula
def _answer(packed: _Packed) -> Met:
    return Met(packed.disc.code)


@routine
def _meet_all(patches: Table[PatchRow], packed: _Packed, search: Search) -> None:
    after_gaps = cut_gaps(patches, search)
    gap, lift = _roll_on_ground(packed, search)
    meet_patches(patches, search, after_gaps)
    _from_droop(packed, search, gap, lift)


@routine
def cast_wheels(body: OnRibbon, land: Any, memo: Any, casts: Row[Cast], count: int, strut: Strut) -> None:
    wheels, packed, crowd, size = _new_unpacked().wheels, memo.casting.packed, new_crowd(), 0
    slack = slack_of(body, strut.dt)
    for item in range(count):
        listed = _meet_road(body, land.samples, casts[item], (slack, strut.travel), wheels[item])
        size = enlist(crowd, size, item, listed)
    for first in range(0, size, WIDTH):
        search = memo.casting.searches[first // WIDTH % 2]
        _clear(packed)
        for place in range(min(size - first, WIDTH)):
            item, lane = member(crowd, first + place)
            copy_lane(packed.wheel, place, wheels[item], lane)
            copy_lane(packed.disc, place, casts[item], lane)
        _begin_search(body, lanes_from(crowd, first), slack, strut.is_ray, packed, search)
        _meet_all(land.patches, packed, search)
        for place in range(min(size - first, WIDTH)):
            item, lane = member(crowd, first + place)
            copy_lane(casts[item], lane, _answer(packed), place)
