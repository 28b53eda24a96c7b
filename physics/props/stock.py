"""The tables of props and the stages that all cars of a batch share."""

from typing import NamedTuple

from slipangle.physics.parts.state import World
from slipangle.physics.props.state import Props, PropState, Rests
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Linked,
    Stage,
    Table,
    block_in,
    formula,
)

CELLS = 64
"""Along each side of a track's grid, which repeats in both directions."""


class Layout(NamedTuple):
    """Where a track's rows begin."""

    first_prop: Ints
    props: Ints
    first_region: Ints
    regions: Ints


class Home(NamedTuple):
    """The `Pose` in which the track has a prop."""

    x: Lanes
    y: Lanes
    z: Lanes
    turn_w: Lanes
    turn_x: Lanes
    turn_y: Lanes
    turn_z: Lanes
    height: Lanes


class Build(NamedTuple):
    """The box that holds a prop, and its `Form`."""

    radius: Lanes
    """Of a ball round its centre of mass."""
    half_x: Lanes
    half_y: Lanes
    half_z: Lanes
    middle_z: Lanes
    is_round: Lanes
    taper: Lanes
    rounding: Lanes
    is_fixed: Lanes
    side: Lanes
    """1 for a cone that marks the left edge, and -1 for the right."""


class Cell(NamedTuple):
    first: Ints
    total: Ints


class Circle(NamedTuple):
    """In plan, round a prop where the track put it."""

    x: Lanes
    y: Lanes
    radius: Lanes
    number: Ints


class RegionRow(NamedTuple):
    x: Lanes
    y: Lanes
    z: Lanes
    gravity: Lanes
    cos: Lanes
    sin: Lanes
    half_length: Lanes
    half_width: Lanes
    half_height: Lanes


class Stock(Block):
    """What all cars of a batch share of their props."""

    slot_count: int
    prop_count: int
    region_count: int
    """These two are the most on any track."""
    has_links: int
    """Whether any has a joint or is a deck."""
    rests_slot: int
    """From the start of `Props`."""
    per_cell: Lanes
    """1/m."""
    layouts: Table[Layout]
    cells: Table[Cell]
    circles: Table[Circle]
    regions: Table[RegionRow]
    originals: Linked[PropState]
    """A lane for each prop of the pool, as the track has it."""
    homes: Table[Home]
    builds: Table[Build]
    has_rider: int
    seat: Linked[Block]
    mend_joints: Stage
    """These two are for a rider who can come off."""
    advance_car: Stage
    place_car: Stage
    move_clear: Stage
    """These three are the stages of a car with no props."""
    wake: Stage
    step: Stage
    list_meetings: Stage
    find_contacts: Stage
    take_up_loads: Stage
    sweep: Stage
    move: Stage
    tie_links: Stage
    pull_links: Stage
    report_links: Stage
    """These three are there only with `has_links`."""


@formula
def stock_of(world: World) -> Stock:
    return Stock(world.props.stock[0].code)


@formula
def rests_of(props: Props, stock: Stock) -> Rests:
    return block_in(props, stock.rests_slot, Rests)
