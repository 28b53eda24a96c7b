"""The cells of a height field: each is a bilinear patch, which one read of 16 bytes gives whole."""

from typing import NamedTuple

from slipangle.physics.dynamics.body import Body
from slipangle.physics.ground.interface import Ground, Land, Spot
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Table,
    Vec3,
    clamp,
    everyone,
    floor,
    ints,
    lanes,
    sqrt,
)

SURFACE_BITS, CREST_BITS = 4, 5
TWIST_SHIFT = SURFACE_BITS + 2 * CREST_BITS
CREST_REACH = 2 ** (CREST_BITS - 1) - 1
"""Steps of the grid."""
SMOOTH = 0.1
"""If no slope of a field changes by more within a radius, a ray is within 0.5% of that radius of a circle."""


class Cell(NamedTuple):
    """At its corner nearest the origin."""

    z: Lanes
    slope_x: Lanes
    slope_y: Lanes
    packed: Ints
    """From the lowest bits up: the surface; the steps along x and along y to the nearest crest, plus
    `CREST_REACH`; and by how much the slopes change across the cell, in units of `twist_unit`."""


class FieldRow(NamedTuple):
    first: Ints
    """Row of its first cell."""
    columns: Lanes
    rows: Lanes
    spacing: Lanes
    twist_unit: Lanes
    kink: Lanes
    """The most by which a slope changes within a cell, or from one to the next."""
    steepest: Lanes
    rough: Ints
    """Whether it is not `SMOOTH` for the largest wheel that a car may have."""


class FieldLand(Land):
    cells: Table[Cell]
    fields: Table[FieldRow]


class Plot(Block):
    """A body's own `FieldRow`."""

    index: Ints
    first: Ints
    columns: Lanes
    rows: Lanes
    spacing: Lanes
    twist_unit: Lanes
    kink: Lanes
    steepest: Lanes
    rough: Ints
    per_spacing: Lanes


class FieldPlace(Ground):
    """Where a body is on a height field, whose first point lies at x = y = 0."""

    course: Plot
    column: Lanes
    row: Lanes
    """Of the cell that the anchor is over."""
    past_column: Lanes
    past_row: Lanes
    """The share of that cell. Keeping it apart makes the far end of a field as exact as the near one."""
    slope_x: Lanes
    slope_y: Lanes
    """Under the centre of mass."""


class OnField(Body):
    ground: FieldPlace


class Facet(NamedTuple):
    """The plane that touches the field under a point."""

    z: Lanes
    """Under the point, from the anchor."""
    slope_x: Lanes
    slope_y: Lanes
    past_column: Lanes
    past_row: Lanes
    """Where in its cell the point lies, from 0 to 1."""
    packed: Ints


def set_plot(plot: Plot, fields: Table[FieldRow], index: Ints) -> None:
    for name, value in fields[index]._asdict().items():
        setattr(plot, name, value)
    plot.index, plot.per_spacing = index, 1.0 / plot.spacing


def find_anchor(body: OnField) -> None:
    here, plot = body.ground, body.ground.course
    here.column, here.row = floor(body.anchor.x * plot.per_spacing), floor(body.anchor.y * plot.per_spacing)
    here.past_column = (body.anchor.x - here.column * plot.spacing) * plot.per_spacing
    here.past_row = (body.anchor.y - here.row * plot.spacing) * plot.per_spacing


def _cell_along(first: Lanes, steps: Lanes, count: Lanes) -> tuple[Lanes, Lanes]:
    """Past the edge, the last cell goes on."""
    cell = clamp(first + floor(steps), 0.0, count - 1.0)
    return cell, steps - (cell - first)


def facet_under(body: OnField, land: FieldLand, point: Vec3) -> Facet:
    here, plot = body.ground, body.ground.course
    column, x = _cell_along(here.column, point.x * plot.per_spacing + here.past_column, plot.columns)
    row, y = _cell_along(here.row, point.y * plot.per_spacing + here.past_row, plot.rows)
    cell = land.cells[plot.first + ints(row * plot.columns + column)]
    twist = lanes(cell.packed & -(2**TWIST_SHIFT)) * plot.twist_unit
    slope_y = cell.slope_y + twist * x
    z = cell.z - body.anchor.z + (cell.slope_x * x + slope_y * y) * plot.spacing
    return Facet(z, cell.slope_x + twist * y, slope_y, x, y, cell.packed)


def normal_of(slope_x: Lanes, slope_y: Lanes) -> Vec3:
    upward = 1.0 / sqrt(1.0 + slope_x * slope_x + slope_y * slope_y)
    return Vec3(-slope_x * upward, -slope_y * upward, upward)


def surface_of(packed: Ints) -> Ints:
    return packed & ((1 << SURFACE_BITS) - 1)


def spot_on(facet: Facet, point: Vec3) -> Spot:
    """All of a field counts as road."""
    normal = normal_of(facet.slope_x, facet.slope_y)
    return Spot((point.z - facet.z) * normal.z, normal, everyone(), surface_of(facet.packed))


def to_crest(body: OnField, facet: Facet) -> Vec3:
    """In plan, from the facet's point to the nearest crest. With none in reach, to a corner of its cell."""
    x, y = (
        lanes((facet.packed >> shift) & (2**CREST_BITS - 1)) - CREST_REACH
        for shift in (SURFACE_BITS, SURFACE_BITS + CREST_BITS)
    )
    return Vec3(x - facet.past_column, y - facet.past_row, 0.0) * body.ground.course.spacing
