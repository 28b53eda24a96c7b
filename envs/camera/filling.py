"""Paints faces into a sheet of words, in strips of sixteen pixels side by side."""

import functools
from typing import Any, NamedTuple

from slipangle.envs.camera import projecting
from slipangle.envs.camera.looks import Haze, Look, hazy, varied
from slipangle.envs.camera.meshes import Boxes, Bundles, Quads, lift_for
from slipangle.envs.camera.projecting import Extent, Lens, Outline, Plane, ceiling, greater, in_view, lesser
from slipangle.envs.camera.words import DEPTH, LABELS, Colour, colour_in, lifted, word
from slipangle.envs.render.world.track_mesh import BEHIND_RIVAL
from slipangle.physics.simd import (
    SLOT_BYTES,
    WIDTH,
    Block,
    Ints,
    Lanes,
    Mask,
    any_car,
    fenced,
    floor,
    formula,
    inlined,
    lane_bits,
    lanes,
    number_in,
    prefetch_part,
    routine,
    scratch,
    slot_total,
    spread,
    trailing_zeros,
    where,
)
from slipangle.physics.simd.addresses import (
    address_of,
    block_at,
    higher_unsigned,
    least_lane,
    shared_at,
    truncated,
)

QUADS_BYTES, BUNDLES_BYTES, BOXES_BYTES = (SLOT_BYTES * slot_total(each) for each in (Quads, Bundles, Boxes))
RIVAL_DROP = lift_for(1.0) - lift_for(BEHIND_RIVAL)


class Strip(Block):
    words: Ints


class Sheet(NamedTuple):
    address: int
    pitch: int
    """Bytes from one row to the next."""
    mode: int
    is_varied: bool


class Palette(Block):
    """What all faces of a picture share."""

    columns: Lanes
    """Counts the lanes."""
    high_bits: Ints
    look: Look
    haze: Haze
    air: Colour
    distance: Lanes
    lap: Lanes


class Face(NamedTuple):
    outline: Outline
    plane: Plane
    top: Lanes
    end: Lanes
    """Its first row, and the one past its last."""
    own: Ints


class Faces(Block):
    faces: Face
    extent: Extent


class Span(NamedTuple):
    """Of a face in each column of a strip."""

    top: Lanes
    end: Lanes


strip_at, _quads_at, _bundles_at, _boxes_at = map(block_at, (Strip, Quads, Bundles, Boxes))
_new_faces = scratch(Faces)
EMPTY = 2.0**20
FLAT = 1.01
"""The ratio of depths within which a face may count as having one. It is less than the least bias."""
TALL = 10
"""Rows. For a face with more, it pays to find those that each strip covers."""


@formula
def _face_at(address: int) -> Face:
    return shared_at(address, Face, SLOT_BYTES)


@formula
def _span(face: Face, x: Lanes) -> Span:
    lines = [(edge.slope * x, edge) for edge in face.outline]
    top = functools.reduce(lambda most, each: greater(each[0] + each[1].above, most), lines, face.top)
    end = functools.reduce(lambda least, each: lesser(each[0] + each[1].below, least), lines, face.end)
    return Span(top, end)


@formula
def _rows(span: Span) -> tuple[int, int]:
    """The first that any column covers, and minus the one past the last."""
    top, end = ceiling(span.top), ceiling(span.end)
    ends = where(top < end, top, EMPTY), where(top < end, -end, 0.0)
    return least_lane(truncated(ends[0])), least_lane(truncated(ends[1]))


@formula
def _cover(strip: Strip, span: Span, y: Lanes, words: Ints) -> None:
    """Without the fence LLVM makes a masked store of this, which is slow on AMD's processors."""
    strip.words = higher_unsigned(strip.words, fenced(where((y >= span.top) & (y < span.end), words, 0)))


@formula
def _sloping(face: Face, nearness: Lanes, high_bits: Ints) -> Ints:
    return word(lesser(greater(nearness, face.plane.least), face.plane.most), high_bits, face.own)


@inlined
def _fill(sheet: Sheet, palette: Palette, ready: Faces, lane: int, is_flat: bool) -> None:
    """A flat face has one word for all its pixels."""
    (left, right, first, last), address = _extent_in(ready.extent, lane), address_of(ready) + 4 * lane
    column, is_tall = left & -WIDTH, last - first > TALL and not is_flat
    while column <= right:
        face, x = _face_at(address), palette.columns + lanes(column)
        span, (step_x, step_y, nearness) = _span(face, x), face.plane.slopes.axes
        if is_tall:
            first, last = _rows(span)
            last = -last
        y, strip = lanes(first), sheet.address + 4 * column + first * sheet.pitch
        nearness, high_bits = nearness + step_x * x + step_y * y, palette.high_bits
        for _ in range(first, last):
            _cover(strip_at(strip), span, y, face.own if is_flat else _sloping(face, nearness, high_bits))
            y, nearness, strip = y + 1.0, nearness + step_y, strip + sheet.pitch
        column += WIDTH


@inlined
def _showing(sheet: Sheet, palette: Palette, quads: Quads, depth: Lanes, lift: Ints) -> Ints:
    """The low bits of the faces' words."""
    if sheet.mode == DEPTH:
        return lift
    if sheet.mode == LABELS:
        return quads.paint >> 24
    if sheet.is_varied:
        colour = varied(quads.paint, palette.look, projecting.normal_of(quads))
    else:
        colour = colour_in(quads.paint)
    return hazy(colour, depth, palette.haze, palette.air)


@formula
def _flat(plane: Plane, high_bits: Ints, own: Ints) -> Ints:
    return word(0.5 * (plane.least + plane.most), high_bits, own)


@formula
def _extent_in(extent: Extent, lane: int) -> tuple[int, ...]:
    return tuple(number_in(each, lane) for each in extent)


@formula
def _keep(ready: Faces, outline: Outline, plane: Plane, bounds: Any, own: Ints, lens: Lens) -> None:
    ready.faces = Face(outline, plane, bounds.top, bounds.bottom + 1.0, own)
    ready.extent = projecting.extent_of(bounds, lens)


@inlined
def _paint_quads(sheet: Sheet, palette: Palette, lens: Lens, quads: Quads, lift: Ints) -> None:
    corners = projecting.seen_corners(quads, lens)
    normal, nearest = projecting.normal_of(corners), projecting.least_depth(corners)
    if any_car(nearest <= 0.0):
        bounds = projecting.in_pixels(projecting.bounds_anywhere(corners), lens)
    else:
        bounds = projecting.in_pixels(projecting.bounds_in_front(corners), lens)
    side = projecting.facing(corners, normal)
    waiting = lane_bits(projecting.shows(bounds, side, nearest, lens))
    if waiting:
        ready, plane = _new_faces(), projecting.plane_of(corners, normal, side, lens)
        own = lifted(_showing(sheet, palette, quads, projecting.mean_depth(corners), lift), lift)
        is_flat = sheet.mode != DEPTH and not waiting & lane_bits(plane.most > plane.least * FLAT)
        own = _flat(plane, palette.high_bits, own) if is_flat else own
        _keep(ready, projecting.edges_round(corners), plane, bounds, own, lens)
        while waiting:
            lane, waiting = trailing_zeros(waiting), waiting & (waiting - 1)
            if is_flat:
                _fill(sheet, palette, ready, lane, True)
            else:
                _fill(sheet, palette, ready, lane, False)


@formula
def _lifts(bundles: Bundles, palette: Palette) -> Ints:
    """Where a track crosses itself, the part that the car is not on goes behind."""

    def away(distance: Lanes) -> Lanes:
        gap = distance - palette.distance
        return abs(gap - floor(gap / palette.lap + 0.5) * palette.lap)

    is_behind: Mask = away(bundles.rival) < away(bundles.own)
    return bundles.lift - where(is_behind, RIVAL_DROP, 0)


@routine
def paint_mesh(sheet: Sheet, palette: Palette, lens: Lens, mesh: Any) -> None:
    """`mesh` is an `ENTRY`."""
    for block in range(mesh.count):
        groups = lane_bits(in_view(_boxes_at(mesh.groups + block * BOXES_BYTES), lens))
        while groups:
            group, groups = WIDTH * block + trailing_zeros(groups), groups & (groups - 1)
            bundles = _bundles_at(mesh.bundles + group * BUNDLES_BYTES)
            waiting, lifts = lane_bits(in_view(bundles, lens)), _lifts(bundles, palette)
            first = mesh.quads + WIDTH * group * QUADS_BYTES
            while waiting:
                lane, waiting = trailing_zeros(waiting), waiting & (waiting - 1)
                if waiting:
                    prefetch_part(_quads_at(first), trailing_zeros(waiting), QUADS_BYTES // SLOT_BYTES)
                _paint_quads(sheet, palette, lens, _quads_at(first + lane * QUADS_BYTES), spread(lifts, lane))
