"""A race is 2 to 16 neighbouring lanes of one block. Its bits never depend on which lanes those are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.dynamics.body import Body
from slipangle.physics.ground.road import OnRibbon
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Ints,
    Lanes,
    Mask,
    Stage,
    Vec3,
    block_in,
    floor,
    formula,
    ints,
    lane_bits,
    lanes,
    pick,
    where,
)

MAX_GRID = WIDTH


class Grid(Block):
    """How the lanes of every block are shared out."""

    size: int
    """Cars in a race; 1 if they never meet."""
    first: Ints
    """The lane of the race's first car."""
    seat: Ints
    """Which car of its race a lane holds."""
    members: Ints
    """A bit for each lane of the race."""
    is_blind: Mask
    """Nothing reads this lane's sensors, so one that takes a car at a time may skip it."""
    race_slot: int
    """Where in a car's block its `Race` lies."""
    advance_alone: Stage
    place_alone: Stage


class Gridded(Block):
    grid: Grid


class Watch(Block):
    """Which rivals a body must look out for in this control step. It changes no result."""

    suspects: Ints
    """A bit for each number of `rival`."""
    velocity: Vec3
    leeway: Lanes
    """m by which any point of the body may still stray from that velocity."""


class Race(Block):
    """What a car in a race has besides."""

    passes_through: Mask
    touched: Ints
    """A bit for the seat of each car that it touched in the last control step."""
    impact_speed: Lanes
    slipstream: Lanes
    """From 0 in clean air to 1 on another car's tail."""
    memo: Watch


def lane_values(size: int) -> dict[str, NDArray[Any]]:
    """Those of `Grid`. Lanes that make no whole race copy the last car of the block."""
    lane = np.minimum(np.arange(WIDTH), WIDTH // size * size - 1)
    first = lane - lane % size
    return {"size": np.array(size), "first": first, "seat": lane % size, "members": (2**size - 1) << first}


@formula
def race_of(body: Body, world: Gridded) -> Race:
    return block_in(body, world.grid.race_slot, Race)


@formula
def rival_seat(world: Gridded, number: int) -> Ints:
    """The numbers from 1 to below the size name each other car of the race once."""
    seat = world.grid.seat + number
    return where(seat < world.grid.size, seat, seat - world.grid.size)


@formula
def rival(world: Gridded, number: int) -> Ints:
    """Its lane, for `pick`."""
    return world.grid.first + rival_seat(world, number)


@formula
def goes_first(world: Gridded, others: Ints, lead: Lanes, against: Lanes) -> Mask:
    """Whether the cars in other lanes come first: where `lead` is the greater, or else by their seats."""
    return (lead > against) | ((lead == against) & (others < world.grid.first + world.grid.seat))


@formula
def seat_bit(seat: Ints) -> Ints:
    return ints(1) << seat


@formula
def any_in_race(world: Gridded, mask: Mask) -> Mask:
    return (world.grid.members & lane_bits(mask)) != 0


@formula
def gap_along(body: OnRibbon, others: Ints) -> Lanes:
    """m along the track to the bodies in other lanes, the short way round; infinite on another track."""
    here, course = body.ground, body.ground.course
    samples, lap = lanes(pick(here.sample, others) - here.sample), lanes(course.segments)
    samples -= where(course.closed, floor(samples / lap + 0.5) * lap, 0.0)
    gap = samples * course.spacing + (pick(here.along, others) - here.along)
    return where(pick(course.index, others) == course.index, gap, np.inf)
