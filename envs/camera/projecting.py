"""Sixteen faces at once, from the world to outlines in the picture.

A point is taken to x and y times its depth, and the depth. An edge is then the cross product of its ends,
even if one of them is behind the camera, so no face needs clipping. Pixels' centres are whole numbers.
"""

import functools
import math
from typing import NamedTuple

from slipangle.envs.camera.meshes import Boxes, Quads
from slipangle.envs.camera.shots import Frame, Shot
from slipangle.envs.camera.words import AT_REACH, FURTHEST, NEAREST
from slipangle.physics.simd import Block, Ints, Lanes, Mask, Vec3, cross, dot, floor, formula, lanes, where
from slipangle.physics.simd.addresses import truncated

MARGIN = 1 / 64
"""Pixels. It covers the rounding in a face's bounds, so that no pixel falls between two faces."""
STEEPEST = 1e6
LEAST_DEPTH = 1e-20


class Lens(Block):
    view: Frame
    """From the eye, the directions that give x times the depth, y times the depth, and the depth."""
    left: Vec3
    right: Vec3
    top: Vec3
    bottom: Vec3
    """Those four are the inward normals of the sides of what is seen."""
    last_x: Lanes
    last_y: Lanes
    reach: Lanes


class Corners(NamedTuple):
    a: Vec3
    b: Vec3
    c: Vec3
    d: Vec3


class Bounds(NamedTuple):
    """The first and the last column and row."""

    left: Lanes
    right: Lanes
    top: Lanes
    bottom: Lanes


class Edge(NamedTuple):
    """The line y = slope x + offset. One offset is infinite, since an edge bounds a face on one side."""

    slope: Lanes
    above: Lanes
    below: Lanes


class Outline(NamedTuple):
    a: Edge
    b: Edge
    c: Edge
    d: Edge


class Plane(NamedTuple):
    """Of nearness over the picture. A warped face that is seen from its edge needs the limits."""

    slopes: Vec3
    """By x, by y, and the value at the first pixel."""
    least: Lanes
    most: Lanes


class Extent(NamedTuple):
    """The first and the last column, the first row, and the one past the last."""

    left: Ints
    right: Ints
    first: Ints
    last: Ints


def lesser(one: Lanes, other: Lanes) -> Lanes:
    """One instruction. If `one` is NaN, it gives the other."""
    return where(one < other, one, other)


def greater(one: Lanes, other: Lanes) -> Lanes:
    return where(one > other, one, other)


def ceiling(value: Lanes) -> Lanes:
    return value.intrinsic("ceil")


@formula
def aim(lens: Lens, shot: Shot, size: tuple[int, int], rows: int, sample: tuple[float, float]) -> None:
    """Only the first `rows` are painted. `sample` is the point of a pixel that counts, from its corner."""
    (eye, right, down, ahead), (width, height) = shot.camera, map(lanes, size)
    focal, middle = shot.focal * width, (0.5 * width - sample[0], 0.5 * height - sample[1])
    lens.last_x, lens.last_y, lens.reach = width - 1.0, lanes(rows) - 1.0, shot.reach
    _set_view(lens, Frame(eye, right * focal + ahead * middle[0], down * focal + ahead * middle[1], ahead))


def into(frame: Frame, direction: Vec3) -> Vec3:
    return Vec3(dot(direction, frame.x), dot(direction, frame.y), dot(direction, frame.z))


@formula
def aim_within(lens: Lens, outer: Lens, body: Frame) -> None:
    """The `outer` lens, for a mesh in a body's own frame."""
    eye, *axes = outer.view
    lens.last_x, lens.last_y, lens.reach = outer.last_x, outer.last_y, outer.reach
    _set_view(lens, Frame(into(body, eye - body.origin), *(into(body, axis) for axis in axes)))


def _set_view(lens: Lens, view: Frame) -> None:
    lens.view = view
    lens.left, lens.right = view.x + view.z * MARGIN, view.z * (lens.last_x + MARGIN) - view.x
    lens.top, lens.bottom = view.y + view.z * MARGIN, view.z * (lens.last_y + MARGIN) - view.y


@formula
def in_view(boxes: Boxes, lens: Lens) -> Mask:
    middle, half, ahead = boxes.middle - lens.view.origin, boxes.half, lens.view.z

    def margin(normal: Vec3) -> Lanes:
        return dot(middle, normal) + dot(half, Vec3(*map(abs, normal.axes)))

    sides = map(margin, (lens.left, lens.right, lens.top, lens.bottom))
    return functools.reduce(lesser, sides, margin(-ahead) + lens.reach) >= 0.0


@formula
def seen_corners(quads: Quads, lens: Lens) -> Corners:
    view = lens.view
    return Corners(*(into(view, corner - view.origin) for corner in (quads.a, quads.b, quads.c, quads.d)))


@formula
def normal_of(corners: Quads | Corners) -> Vec3:
    return cross(corners.c - corners.a, corners.d - corners.b)


@formula
def least_depth(corners: Corners) -> Lanes:
    return functools.reduce(lesser, (corner.z for corner in corners))


@formula
def mean_depth(corners: Corners) -> Lanes:
    return 0.5 * (corners.a.z + corners.c.z)


def _per_depths(corners: Corners) -> list[Lanes]:
    return [1.0 / greater(corner.z, lanes(LEAST_DEPTH)) for corner in corners]


def _ranges(values: list[tuple[Lanes, Lanes]]) -> tuple[Lanes, Lanes]:
    lows, highs = zip(*values, strict=True)
    return functools.reduce(lesser, lows), functools.reduce(greater, highs)


@formula
def bounds_in_front(corners: Corners) -> Bounds:
    """For faces whose corners are all in front of the camera."""
    points = [corner * scale for corner, scale in zip(corners, _per_depths(corners), strict=True)]
    return Bounds(*_ranges([(p.x, p.x) for p in points]), *_ranges([(p.y, p.y) for p in points]))


@formula
def bounds_anywhere(corners: Corners) -> Bounds:
    """An edge that passes the camera runs out of the picture, toward the side on which it does so."""

    def along(axis: int) -> tuple[Lanes, Lanes]:
        ends = []
        for one, other, scale in zip(corners, (*corners[1:], corners[0]), _per_depths(corners), strict=True):
            is_seen, value = one.z > 0.0, one.axes[axis] * scale
            way = one.z * other.axes[axis] - one.axes[axis] * other.z
            way = where(is_seen != (other.z > 0.0), where(is_seen, way, -way), 0.0)
            low, high = where(is_seen, value, math.inf), where(is_seen, value, -math.inf)
            ends.append((where(way < 0.0, -math.inf, low), where(way > 0.0, math.inf, high)))
        return _ranges(ends)

    return Bounds(*along(0), *along(1))


@formula
def in_pixels(bounds: Bounds, lens: Lens) -> Bounds:
    left, top = (ceiling(greater(low - MARGIN, lanes(0.0))) for low in (bounds.left, bounds.top))
    right, bottom = lesser(bounds.right + MARGIN, lens.last_x), lesser(bounds.bottom + MARGIN, lens.last_y)
    return Bounds(left, floor(right), top, floor(bottom))


@formula
def facing(corners: Corners, normal: Vec3) -> Lanes:
    """Negative if the side that shows is toward the camera."""
    return dot(normal, corners.a + corners.b + corners.c + corners.d) * 0.25


@formula
def shows(bounds: Bounds, side: Lanes, depth: Lanes, lens: Lens) -> Mask:
    room = lesser(lesser(bounds.right - bounds.left, bounds.bottom - bounds.top), lens.reach - depth)
    return (room >= 0.0) & (side < 0.0)


@formula
def extent_of(bounds: Bounds, lens: Lens) -> Extent:
    left, top = lesser(bounds.left, lens.last_x), lesser(bounds.top, lens.last_y)
    right, bottom = greater(bounds.right, lanes(0.0)), greater(bounds.bottom, lanes(0.0))
    return Extent(*map(truncated, (left, right, top, bottom + 1.0)))


def _edge(start: Vec3, end: Vec3) -> Edge:
    """Two faces that share an edge get the same line, so each pixel by it belongs to just one."""
    line = cross(end, start)
    rise = where(abs(line.y) * STEEPEST < abs(line.x), line.x * (1 / STEEPEST), line.y)
    scale = -1.0 / rise
    offset = line.z * scale
    return Edge(line.x * scale, where(rise > 0.0, offset, -math.inf), where(rise < 0.0, offset, math.inf))


@formula
def edges_round(corners: Corners) -> Outline:
    return Outline(*map(_edge, corners, (*corners[1:], corners[0])))


@formula
def plane_of(corners: Corners, normal: Vec3, side: Lanes, lens: Lens) -> Plane:
    scale = lens.reach * AT_REACH
    limits = _ranges([(each, each) for each in _per_depths(corners)])
    least, most = (lesser(greater(each * scale, lanes(FURTHEST)), lanes(NEAREST)) for each in limits)
    return Plane(normal * (scale / side), least, most)
