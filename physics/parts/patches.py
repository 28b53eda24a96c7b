"""How a point or a round wheel meets the patches of a track: other surfaces, steps and ramps."""

from typing import NamedTuple

from slipangle.physics.parts.ground import SURFACE_BITS, Road, Spot, Station, project, ribbon_to_world
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Ints,
    Lanes,
    Mask,
    Table,
    Vec3,
    any_car,
    clamp,
    dot,
    formula,
    lanes,
    maximum,
    norm,
    routine,
    unit,
    where,
    with_sign,
)

PATCH_SHIFT = 3 * SURFACE_BITS
"""The bits of `Sample.surfaces` from here up give the first row of the patches near it. Zero is none."""


class PatchRow(NamedTuple):
    sample: Ints
    """The patch starts `along` m past this sample."""
    along: Lanes
    spacing: Lanes
    length: Lanes
    right: Lanes
    left: Lanes
    height: Lanes
    slope: Lanes
    surface: Ints
    """Negative keeps the surface beneath."""
    next_row: Ints
    """Of the patches near the same sample, or zero."""


class Probe(NamedTuple):
    """A point, or a wheel as a ball that is flattened along its axle."""

    bottom: Vec3
    radius: Lanes
    axle: Vec3
    flatness: Lanes
    """Radius over half the width, less one."""
    is_ray: Mask
    """A ray sees only the tops that it is over, up to `radius` above its lower end."""


@formula
def first_patch(road: Road) -> Ints:
    return road.surfaces >> PATCH_SHIFT


def _flattened(probe: Probe, vector: Vec3) -> Vec3:
    return vector + probe.axle * (dot(vector, probe.axle) * probe.flatness)


def _to_solid(probe: Probe, above: Lanes, top: Vec3, sides: list[tuple[Lanes, Vec3]]) -> tuple[Lanes, Vec3]:
    """Gap and normal, from how far the probe's centre lies outside the top and the two nearer sides."""
    outside = sum((normal * maximum(gap, 0.0) for gap, normal in sides), Vec3(0.0, 0.0, 0.0))
    reach = _flattened(probe, outside) + top * maximum(above, 0.0)
    distance, slope = norm(reach), _flattened(probe, _flattened(probe, outside)) + top * maximum(above, 0.0)
    gap = (distance - probe.radius) * distance / maximum(norm(slope), NEGLIGIBLE)
    depth, way_out = above, top
    for side_gap, normal in sides:
        depth, way_out = maximum(depth, side_gap), where(side_gap > depth, normal, way_out)
    inside = distance < NEGLIGIBLE
    return where(inside, depth - probe.radius, gap), where(inside, way_out, unit(slope))


@formula
def _meet(road: Road, station: Station, patch: PatchRow, probe: Probe, ground: Spot, best: Spot) -> Spot:
    place = project(road, probe.bottom)
    into = lanes(station.sample - patch.sample) * patch.spacing + (station.along - patch.along) + place.ahead
    lengthwise, across = into - 0.5 * patch.length, place.offset - 0.5 * (patch.left + patch.right)
    past_end = maximum(-into, into - patch.length) / place.per_stretch
    past_side = maximum(patch.right - place.offset, place.offset - patch.left)
    over = (past_end <= 0.0) & (past_side <= 0.0)
    forward = unit(ribbon_to_world(road, place, lanes(1.0), lanes(0.0), 0.0))
    top = unit(ground.normal / ground.normal.z - forward * (patch.slope * place.per_stretch))
    above = (
        ground.gap / ground.normal.z - patch.height - patch.slope * clamp(into, 0.0, patch.length)
    ) * top.z
    sides = [
        (past_end, forward * with_sign(1.0, lengthwise)),
        (past_side, Vec3(-forward.y, forward.x, 0.0) * with_sign(1.0, across)),
    ]
    gap, normal = _to_solid(probe, above + probe.radius, top, sides)
    gap, normal = where(probe.is_ray, above, gap), where(probe.is_ray, top, normal)
    seen = ~probe.is_ray | (over & (above > -2.0 * probe.radius))
    nearer = ((patch.height > 0.0) | (patch.slope > 0.0)) & seen & (gap < best.gap)
    surface = where((over | nearer) & (patch.surface >= 0), patch.surface, best.surface)
    return Spot(where(nearer, gap, best.gap), where(nearer, normal, best.normal), best.on_road, surface)


@routine
def meet_patches(road: Road, patches: Table[PatchRow], station: Station, probe: Probe, ground: Spot) -> Spot:
    """The nearest of the ground and the patches. A car with none left reads row zero, which is inert."""
    row, best = first_patch(road), ground
    while any_car(row > 0):
        patch = patches[row]
        best, row = _meet(road, station, patch, probe, ground, best), patch.next_row
    return best
