"""Where the cars of a race stand on the starting grid: in two columns, each car a slot behind the last."""

from slipangle.physics.dynamics.body import Body
from slipangle.physics.ground.ribbon import RibbonLand
from slipangle.physics.ground.road import Course, station_at
from slipangle.physics.races.grid import Gridded, rival
from slipangle.physics.simd import Ints, Lanes, clamp, formula, lanes, maximum, pick, routine, where

SLOT_LENGTHS = 1.6
"""Lengths of the longest car from one slot to the next."""
COLUMN, EDGE_BERTH = 2.2, 1.5
"""Half widths of a car from its middle to that of the road, and to the edge at least."""


@routine
def slot_length(body: Body, world: Gridded) -> Lanes:
    longest = own = body.spec.outline.half.x
    for number in range(1, world.grid.size):
        longest = maximum(longest, pick(own, rival(world, number)))
    return 2.0 * SLOT_LENGTHS * longest


@formula
def slot_distance(world: Gridded, course: Course, slot: Ints, length: Lanes) -> Lanes:
    """m along the track. Pole is slot 0, half a slot behind the line. An open track has the grid beyond."""
    return (where(course.closed, 0.0, lanes(world.grid.size)) - lanes(slot) - 0.5) * length


@formula
def offset_across(body: Body, land: RibbonLand, course: Course, distance: Lanes, side: Lanes) -> Lanes:
    """m to the left. A `side` of 1 is the left column, and -1 the right."""
    sample = land.samples[station_at(course, distance).sample]
    half_road = 0.5 * (sample.edge_left + sample.edge_right)
    half_car = body.spec.outline.half.y
    room = clamp(half_road - EDGE_BERTH * half_car, 0.0, COLUMN * half_car)
    return 0.5 * (sample.edge_left - sample.edge_right) + side * room


@formula
def column_of(slot: Ints) -> Lanes:
    return 1.0 - 2.0 * lanes(slot & 1)
