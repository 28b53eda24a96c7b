"""Obstacles, which are raised patches and gaps, as seen from a place on the track."""

from typing import NamedTuple

from slipangle.physics.ground.patches import (
    DISTANT_PATCH,
    PATCH_REACH,
    PatchRow,
    Site,
    edges_of,
    first_patch,
    is_gap,
    is_raised,
    next_of,
)
from slipangle.physics.ground.road import Course, Sample, Station, move_station
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Table,
    Vec3,
    any_car,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    where,
)


class Relief(NamedTuple):
    rise: Lanes
    """m by which patches raise the ground; negative in a gap."""
    room: Lanes
    """m to the nearest obstacle, up to PATCH_REACH; negative within its outline."""


def site_at(row: Ints, spacing: Lanes, station: Station, offset: Lanes) -> Site:
    """A site in the track's own frame, which is all that a relief needs."""
    return Site(row, *station, spacing, offset, lanes(1.0), lanes(1.0), Vec3(1.0, 0.0, 0.0))


@formula
def site_ahead(samples: Table[Sample], course: Course, station: Station, ahead: Lanes, offset: Lanes) -> Site:
    station = move_station(course, Station(station.sample, station.along + ahead), lanes(0.0))[0]
    return site_at(first_patch(samples[station.sample]), course.spacing, station, offset)


@formula
def _level() -> Relief:
    return Relief(lanes(0.0), lanes(PATCH_REACH))


@formula
def _add(relief: Relief, patch: PatchRow, site: Site) -> Relief:
    """Gaps are listed first, so a patch that stands in one has the last word."""
    edges = edges_of(patch, site)
    room = where(is_gap(patch) | is_raised(patch), edges.outside, PATCH_REACH)
    rise = where(is_gap(patch), patch.height, maximum(relief.rise, patch.height + patch.slope * edges.into))
    return Relief(where(room <= 0.0, rise, relief.rise), minimum(relief.room, room))


@inlined
def relief_at(patches: Table[PatchRow], site: Site) -> Relief:
    row, relief = site.row, _level()
    while any_car(row > DISTANT_PATCH):
        patch = patches[row]
        relief, row = _add(relief, patch, site), next_of(patch)
    return relief
