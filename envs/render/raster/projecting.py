"""Kernels that turn faces in the world into polygons in the picture."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.raster.faces import Mesh
from slipangle.physics.simd.compiling import inlined, kernel
from slipangle.physics.tracks.track import Floats

SAMPLES = 4
"""In a pixel, each at a height of its own."""
MAX_CORNERS = 32
"""Of a face once it has been clipped."""
POLYGON = np.dtype(
    [(name, np.int32) for name in ("first", "last", "left", "right")]
    + [("colour", np.int64)]
    + [(name, np.float64) for name in ("nearness", "per_x", "per_y", "furthest", "nearest", "bias")]
)
"""Its edges from `first` to before `last`, the columns that it spans, and the plane of its nearness.

Nearness is 1 at `Lens.near` and 0 far away. Its factor `bias` counts only in deciding what hides what.
"""
EDGE = np.dtype(
    [("x", np.float64), ("y", np.float64), ("slope", np.float64), ("is_left", np.bool_)], align=True
)
SHORTEST, LEAST_RISE = 1e-6, 1e-9
"""Pixels. A level edge is given this rise, to need no case of its own."""

Plane = tuple[float, float, float, float]


class Lens(NamedTuple):
    matrix: Floats
    """(3, 4), from the world to a pixel's x and y, each times the depth, and the depth."""
    planes: Floats
    """(n, 4), on whose positive side is all that shows."""
    eye: Floats
    near: float
    """m, the least depth that shows."""
    width: int
    height: int


class Polygons(NamedTuple):
    """Convex polygons, in the order in which they are painted."""

    table: NDArray[Any]
    rows: NDArray[np.int32]
    """Each one's first row of pixels, and the one past its last."""
    edges: NDArray[Any]
    used: NDArray[np.int64]
    """How many polygons, and how many edges."""
    scratch: Floats
    """(2, MAX_CORNERS, 3)."""


@inlined
def _side(plane: Plane, points: Floats, index: int) -> float:
    side: float = plane[0] * points[index, 0] + plane[1] * points[index, 1] + plane[2] * points[index, 2]
    return side + plane[3]


@inlined
def _clip(scratch: Floats, count: int, plane: Plane) -> int:
    """Cut the polygon in `scratch[0]` down to the plane's positive side. Returns its new count of corners."""
    points, cut, kept = scratch[0], scratch[1], 0
    for corner in range(count):
        previous = corner - 1 if corner else count - 1
        before, now = _side(plane, points, previous), _side(plane, points, corner)
        if (before >= 0.0) != (now >= 0.0) and kept < MAX_CORNERS:
            for axis in range(3):
                way = points[corner, axis] - points[previous, axis]
                cut[kept, axis] = points[previous, axis] + way * before / (before - now)
            kept += 1
        if now >= 0.0 and kept < MAX_CORNERS:
            for axis in range(3):
                cut[kept, axis] = points[corner, axis]
            kept += 1
    for corner in range(kept):
        for axis in range(3):
            points[corner, axis] = cut[corner, axis]
    return kept


@inlined
def _look_at(matrix: Floats, near: float, count: int, scratch: Floats) -> int:
    """Turn the polygon in `scratch[0]` into x, y and nearness, without what is too near."""
    points, nearest = scratch[0], math.inf
    for corner in range(np.uint64(count)):
        x, y, z = points[corner, 0], points[corner, 1], points[corner, 2]
        for row in range(3):
            points[corner, row] = (
                matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2] * z + matrix[row, 3]
            )
        nearest = min(nearest, points[corner, 2])
    if nearest < near:
        count = _clip(scratch, count, (0.0, 0.0, 1.0, -near))
    for corner in range(np.uint64(count)):
        per_depth = 1.0 / points[corner, 2]
        points[corner, 0] *= per_depth
        points[corner, 1] *= per_depth
        points[corner, 2] = near * per_depth
    return count


@inlined
def _extent(points: Floats, count: int, axis: int) -> tuple[float, float, float]:
    """The least, the greatest and the mean of one coordinate."""
    low, high, total = math.inf, -math.inf, 0.0
    for corner in range(np.uint64(count)):
        value = points[corner, axis]
        low, high, total = min(low, value), max(high, value), total + value
    return low, high, total / count


@inlined
def _area(points: Floats, count: int, one: int, other: int) -> float:
    """Twice that of the polygon's outline in two of its coordinates."""
    area, before = 0.0, np.uint64(count - 1)
    for corner in range(np.uint64(count)):
        area += (points[corner, one] - points[before, one]) * (points[corner, other] + points[before, other])
        before = np.uint64(corner)
    return area


@inlined
def _list_edges(points: Floats, count: int, edges: NDArray[Any], last: int) -> int:
    start = points[count - 1, 0], points[count - 1, 1]
    for corner in range(np.uint64(count)):
        end = points[corner, 0], points[corner, 1]
        # Always from the top, so that two polygons with one edge between them agree on every bit of it.
        downwards = start[1] < end[1] or (start[1] == end[1] and start[0] < end[0])
        (x, y), lower = (start, end) if downwards else (end, start)
        if abs(lower[0] - x) + lower[1] - y > SHORTEST:
            edge = edges[np.uint64(last)]
            edge.x, edge.y, edge.slope = x, y, (lower[0] - x) / max(lower[1] - y, LEAST_RISE)
            edge.is_left = downwards
            last += 1
        start = end
    return last


@inlined
def _add(polygons: Polygons, lens: Lens, count: int, colour: int, bias: float) -> None:
    """List the polygon in the scratch space, unless it faces away, is out of view or is not finite."""
    count, points = _look_at(lens.matrix, lens.near, count, polygons.scratch), polygons.scratch[0]
    index, first = polygons.used[0], polygons.used[1]
    area = _area(points, count, 0, 1)
    if not 0.0 < area < math.inf or index == len(polygons.table) or first + count > len(polygons.edges):
        return
    (left, right, x), (top, bottom, y) = _extent(points, count, 0), _extent(points, count, 1)
    top, bottom = np.ceil(max(top, 0.0) * SAMPLES - 0.5), np.ceil(min(bottom, lens.height) * SAMPLES - 0.5)
    if right > 0.0 and left < lens.width and top < bottom:
        polygon = polygons.table[index]
        polygons.rows[index, 0], polygons.rows[index, 1] = top / SAMPLES, np.ceil(bottom / SAMPLES)
        polygon.left, polygon.right = max(left, 0.0), min(right, lens.width - 1.0)
        polygon.per_x, polygon.per_y = _area(points, count, 2, 1) / area, _area(points, count, 0, 2) / area
        polygon.furthest, polygon.nearest, middle = _extent(points, count, 2)
        polygon.nearness = middle - polygon.per_x * x - polygon.per_y * y
        polygon.first, polygon.last = first, _list_edges(points, count, polygons.edges, first)
        polygon.colour, polygon.bias = colour, bias
        polygons.used[0], polygons.used[1] = index + 1, polygon.last


@inlined
def _load(scratch: Floats, corners: Floats, face: int) -> None:
    for corner in range(4):
        for axis in range(3):
            scratch[0, corner, axis] = corners[np.uint64(face), corner, axis]


@inlined
def _reaches(box: Floats, planes: Floats) -> bool:
    """Whether a box, given as its middle and half its size, may reach the positive side of all planes."""
    for plane in planes:
        reach = plane[3]
        for axis in range(3):
            reach += plane[axis] * box[axis] + abs(plane[axis]) * box[3 + axis]
        if reach < 0.0:
            return False
    return True


@inlined
def _distance(box: Floats, point: Floats) -> float:
    square = 0.0
    for axis in range(3):
        gap = max(abs(point[axis] - box[axis]) - box[3 + axis], 0.0)
        square += gap * gap
    return math.sqrt(square)


@kernel
def project_mesh(
    polygons: Polygons, lens: Lens, mesh: Mesh, biases: Floats, distances: tuple[float, float]
) -> None:
    """List the faces that are in view. `biases` holds one value, or one for each chunk."""
    for chunk in range(len(mesh.boxes)):
        box = mesh.boxes[chunk]
        if _reaches(box, lens.planes) and distances[0] <= _distance(box, lens.eye) < distances[1]:
            bias = biases[chunk % len(biases)]
            for face in range(mesh.starts[chunk], mesh.starts[chunk + 1]):
                _load(polygons.scratch, mesh.corners, face)
                _add(polygons, lens, 4, mesh.colours[face], bias)


@kernel
def project_shadow(
    polygons: Polygons, lens: Lens, mesh: Mesh, biases: Floats, shaft: Floats, colour: int
) -> None:
    """List, in one colour, the parts of a mesh that are on the positive side of all the planes of `shaft`."""
    for chunk in range(len(mesh.boxes)):
        if _reaches(mesh.boxes[chunk], shaft):
            for face in range(mesh.starts[chunk], mesh.starts[chunk + 1]):
                _load(polygons.scratch, mesh.corners, face)
                count: Any = np.int64(4)
                for plane in shaft:
                    count = _clip(polygons.scratch, count, (plane[0], plane[1], plane[2], plane[3]))
                    if not count:
                        break
                if count:
                    _add(polygons, lens, count, colour, biases[chunk % len(biases)])
