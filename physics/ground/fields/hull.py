"""A body's box on a height field: whether it is near, what its points run into, and the crests under it.

A crest is a point of the grid that stands out, such as the top of a rock or the edge of a step. It could
poke in between the points of a body, so probes on the body's lowest face each move to the nearest one.
"""

import functools
from typing import Annotated, NamedTuple

from slipangle.physics.dynamics.body import reach_along, to_body, to_world, velocity_at
from slipangle.physics.dynamics.contact import SKIN
from slipangle.physics.ground.fields.cells import (
    FieldLand,
    OnField,
    facet_under,
    normal_of,
    spot_on,
    to_crest,
)
from slipangle.physics.ground.interface import TILTED, Spot, either
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    clamp,
    cross,
    dot,
    everyone,
    floor,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    minimum,
    norm,
    routine,
    scratch,
    where,
    with_sign,
)

RIM_POINTS, PROBES = 6, 8
"""Each in two rows along the body."""
PROBE_LENGTH, PROBE_WIDTH = 0.9, 0.55
"""Shares of the face over which the probes are spread."""
STEEP = 2.5
"""A steeper slope may meet the side of a wheel before any point of the lowest face."""
FLAT = 1e-3
"""With no more `kink`, nothing rises between the points of a body."""
NEAR_SKINS = 4.0
LOOKOUT = 3
"""Steps for which one scan can clear a body."""
MOST_STRIDES, HALVINGS = 8, 6
"""Of a point's path in one step: half a cell at a time to the ground, then back to the face that it meets."""


class Memo(Block):
    cleared_for: Ints
    """Steps until the next lookout."""
    clear: Mask
    crested: Mask
    """Whether a crest may touch the body in this step."""
    at_rim: Annotated[Row[Lanes], RIM_POINTS]
    at_probe: Annotated[Row[Lanes], PROBES]
    """These two are clearances, in m."""


class Face(NamedTuple):
    """The side of a box that faces down."""

    middle: Vec3
    along: Vec3
    across: Vec3
    """From the middle to an end, and to a side."""


_blank_memo = scratch(Memo)


@formula
def new_memo() -> Memo:
    memo = _blank_memo()
    memo.cleared_for = ints(0)
    return memo


@formula
def lowest_face(body: OnField, dt: Lanes) -> Face:
    """Where it will be after `dt`."""
    box, on_side = body.spec.body, abs(body.left.z) > abs(body.up.z)
    down = where(on_side, body.left, body.up)
    arm = to_world(body, box.centre) - down * with_sign(where(on_side, box.half.y, box.half.z), down.z)
    halves = body.ahead * box.half.x, where(on_side, body.up * box.half.z, body.left * box.half.y)
    middle = body.position + arm + velocity_at(body, arm) * dt
    return Face(middle, *(half + cross(body.omega, half) * dt for half in halves))


def _in_rows(number: int, count: int) -> tuple[Lanes, Lanes]:
    """From -1 to 1 along a face, and across it."""
    return lanes(ints(number) >> 1) * (4.0 / (count - 2)) - 1.0, 2.0 * lanes(ints(number) & 1) - 1.0


@formula
def _clearance(body: OnField, land: FieldLand, point: Vec3) -> Lanes:
    return point.z - facet_under(body, land, point).z


@formula
def _rim_point(face: Face, number: int) -> Vec3:
    along, across = _in_rows(number, RIM_POINTS)
    return face.middle + face.along * along + face.across * across


@formula
def over_crest(body: OnField, land: FieldLand, face: Face, number: int) -> tuple[Vec3, Mask]:
    """The point of the face that a probe moves to, and whether its crest is under the face, not beside it."""
    along, across = _in_rows(number, PROBES)
    arm = face.along * (PROBE_LENGTH * along) + face.across * (PROBE_WIDTH * across)
    arm += to_crest(body, facet_under(body, land, face.middle + arm))
    area = cross(face.along, face.across).z
    per_area = 1.0 / with_sign(abs(area) + NEGLIGIBLE, area)
    along, across = cross(arm, face.across).z * per_area, cross(face.along, arm).z * per_area
    point = face.middle + face.along * clamp(along, -1.0, 1.0) + face.across * clamp(across, -1.0, 1.0)
    return point, (abs(along) < 1.0) & (abs(across) < 1.0)


@formula
def against_face(body: OnField, land: FieldLand, face: Face, point: Vec3) -> tuple[Lanes, Vec3]:
    """The gap and the normal of a crest under the face. It slides along the face, whatever its flanks."""
    normal = cross(face.along, face.across)
    normal *= with_sign(1.0 / norm(normal), normal.z)
    return _clearance(body, land, point) * normal.z, normal


@formula
def _suspects(body: OnField, dt: Lanes) -> tuple[Mask, Mask]:
    """Those that may touch, judged by the plane under them and by how far the field can bulge from a plane.

    Also those of them that may touch with more than their lowest face.
    """
    here, box = body.ground, body.spec.body
    normal, size = normal_of(here.slope_x, here.slope_y), norm(box.half)
    down, omega = -to_body(body, normal), to_body(body, body.omega)
    reach = 1.5 * (size + norm(box.centre)) + norm(body.velocity) * dt
    bulge = here.course.kink * reach * (1.0 + 0.5 * reach * here.course.per_spacing)
    closing = abs(dot(body.velocity, normal)) + size * (abs(omega.x) + abs(omega.y))
    gap = here.height * normal.z - (closing * dt + bulge + SKIN * body.spec.scale)
    tilted = (minimum(-down.z, body.up.z) < TILTED) & (gap < 2.0 * size)
    low = gap < reach_along(box, down)
    return low | tilted, tilted | (low & (here.course.steepest > STEEP))


@routine
def _scan(body: OnField, land: FieldLand, memo: Memo, dt: Lanes) -> None:
    """Find the clearances after `dt`. With a running minimum in these loops, LLVM would take minutes."""
    face = lowest_face(body, dt)
    for number in range(RIM_POINTS):
        memo.at_rim[number] = _clearance(body, land, _rim_point(face, number))
    for number in range(PROBES):
        memo.at_probe[number] = _clearance(body, land, over_crest(body, land, face, number)[0])


@formula
def _least(memo: Memo) -> tuple[Lanes, Lanes]:
    rim, probes = (
        functools.reduce(minimum, (row[index] for index in range(count)))
        for row, count in ((memo.at_rim, RIM_POINTS), (memo.at_probe, PROBES))
    )
    return rim, probes


@formula
def is_close(body: OnField, clearance: Lanes) -> Mask:
    return clearance < NEAR_SKINS * SKIN * body.spec.scale


@formula
def _stays_clear(body: OnField, memo: Memo, dt: Lanes) -> Mask:
    """From a scan of the middle step of a lookout, whether the others are clear too."""
    size, steepest = norm(body.spec.body.half), body.ground.course.steepest
    sinking = abs(body.velocity.z) + size * (abs(body.omega.x) + abs(body.omega.y))
    closing = sinking + steepest * (norm(body.velocity) + size * abs(body.omega.z))
    return ~is_close(body, minimum(*_least(memo)) - closing * dt * (LOOKOUT // 2))


@inlined
def near_ground(body: OnField, land: FieldLand, memo: Memo, dt: Lanes) -> Mask:
    suspects, awkward = _suspects(body, dt)
    if any_car(memo.cleared_for == 0):
        memo.cleared_for, memo.clear = ints(LOOKOUT), suspects
        if any_car(suspects):
            _scan(body, land, memo, dt * (1 + LOOKOUT // 2))
            memo.clear &= _stays_clear(body, memo, dt)
    memo.cleared_for, memo.crested = memo.cleared_for - 1, ~everyone()
    suspects &= ~memo.clear
    if not any_car(suspects):
        return awkward
    _scan(body, land, memo, dt)
    rim, probes = _least(memo)
    memo.crested = suspects & (body.ground.course.kink > FLAT) & is_close(body, probes)
    return awkward | (suspects & is_close(body, rim))


@inlined
def overlap(body: OnField, land: FieldLand, memo: Memo) -> Lanes:
    _scan(body, land, memo, lanes(0.0))
    rim, probes = _least(memo)
    return maximum(-minimum(rim, probes), 0.0)


@formula
def _path(body: OnField, point: Vec3, dt: Lanes) -> tuple[Vec3, Lanes, Lanes]:
    """Where a point goes in this step, in how many strides, and the most clearance that it can lose."""
    plot, path = body.ground.course, velocity_at(body, point - body.position) * dt
    strides = minimum(floor(2.0 * norm(path) * plot.per_spacing) + 1.0, MOST_STRIDES)
    return path, strides, (1.0 + 1.5 * plot.steepest) * norm(path)


@formula
def _seen_from(body: OnField, land: FieldLand, point: Vec3, shift: Vec3) -> tuple[Spot, Lanes]:
    """The plane of the ground under `point + shift`, with the gap of `point`; and the clearance there."""
    facet = facet_under(body, land, point + shift)
    spot = spot_on(facet, point + shift)
    return spot._replace(gap=spot.gap - dot(shift, spot.normal)), point.z + shift.z - facet.z


@routine
def solid(body: OnField, land: FieldLand, memo: Memo, point: Vec3, near: Mask, dt: Lanes) -> Spot:
    """The face that a point runs into in this step, or else the one under it."""
    path, strides, may_sink = _path(body, point, dt)
    spot, clearance = _seen_from(body, land, point, path * 0.0)
    level = minimum(clearance, 0.0) - SKIN * body.spec.scale
    free, hit, share = near & (clearance < may_sink), ~everyone(), lanes(0.0)
    for stride in range(1, MOST_STRIDES + 1):
        free &= strides >= lanes(stride)
        if not any_car(free):
            break
        share = where(free, lanes(stride) / strides, share)
        ahead, clearance = _seen_from(body, land, point, path * share)
        enters = free & (clearance < level)
        spot, hit, free = either(enters, ahead, spot), hit | enters, free & ~enters
    half = 0.5 / strides
    for _ in range(HALVINGS):
        # A point that is behind the plane has passed over the face of a step, and sees its top.
        hit &= spot.gap < level
        if not any_car(hit):
            break
        ahead, clearance = _seen_from(body, land, point, path * (share - half))
        enters = hit & (clearance < level)
        spot, share, half = either(enters, ahead, spot), where(enters, share - half, share), half * 0.5
    return spot
