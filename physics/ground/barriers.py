"""Walls that stand anywhere in plan, as on an occupancy map. A grid of two levels holds the nearest face."""

from typing import NamedTuple

from slipangle.physics.dynamics.body import radius_of
from slipangle.physics.ground.nearness import slack_of
from slipangle.physics.ground.road import OnRibbon
from slipangle.physics.simd import Block, Ints, Lanes, Mask, Table, Vec3, clamp, ints, where

TILE_BITS = 3
TILE = 1 << TILE_BITS
"""Cells along the side of a tile. Only the tiles near a barrier are cut into cells."""
TILE_ERROR = 1.5
"""Sides of a tile by which its face may overstate the gap at one of its corners."""


class Grid(NamedTuple):
    first: Ints
    """The row of its first tile. Zero for a track with no barriers."""
    columns: Ints
    rows: Ints
    """Of tiles."""
    cell: Lanes
    """m."""
    x: Lanes
    y: Lanes
    """Its lowest corner."""


class Face(NamedTuple):
    """The plane of the barrier nearest to the middle of a tile or a cell."""

    cos: Lanes
    sin: Lanes
    offset: Lanes
    """Of the plane from the track's origin, along that normal."""
    cells: Ints
    """The row of a tile's first cell, or zero."""


class Barriers(Block):
    grids: Table[Grid]
    """By track."""
    faces: Table[Face]


def among_barriers(body: OnRibbon, barriers: Barriers) -> Mask:
    return barriers.grids[body.ground.course.index].first > 0


def barrier_beside(body: OnRibbon, barriers: Barriers, point: Vec3) -> tuple[Lanes, Vec3]:
    """The gap from a point to the nearest barrier, and its normal."""
    grid, place = barriers.grids[body.ground.course.index], body.anchor + point
    column = clamp(ints((place.x - grid.x) / grid.cell), 0, grid.columns * TILE - 1)
    row = clamp(ints((place.y - grid.y) / grid.cell), 0, grid.rows * TILE - 1)
    tile = grid.first + (row >> TILE_BITS) * grid.columns + (column >> TILE_BITS)
    cells, within = barriers.faces[tile].cells, (row & TILE - 1) * TILE + (column & TILE - 1)
    face = barriers.faces[where(cells > 0, cells + within, tile)]
    return face.cos * place.x + face.sin * place.y - face.offset, Vec3(face.cos, face.sin, 0.0)


def near_barrier(body: OnRibbon, barriers: Barriers, dt: Lanes) -> Mask:
    cell = barriers.grids[body.ground.course.index].cell
    reach = radius_of(body) + slack_of(body, dt) + TILE_ERROR * TILE * cell
    return barrier_beside(body, barriers, body.position)[0] < reach
