"""The joint between a car and its trailer, and how the kernel finds the trailer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from slipangle.physics.dynamics.joints import JointSpec
from slipangle.physics.simd import Block, Lanes, Linked, Stage, Vec3, block_in, formula

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, World


class Spec(JointSpec):
    """The trailer is its first body."""

    squat: Vec3
    """m that the car sinks under the trailer at rest, and rad that it pitches and rolls."""


class Command(Block):
    angle: Lanes
    """rad, at which `place` puts the trailer."""


class Hitch(Block):
    spec: Spec
    command: Command
    angle: Lanes
    """rad from the car's heading to the trailer's, positive left."""
    force: Vec3
    """On the trailer, in the last step."""


class Towing(Block):
    """In a `World`. A trailer is a further `CarState` in its car's block, with a world of its own."""

    trailer_slot: int
    """Zero if the cars tow nothing."""
    hitch_slot: int
    world: Linked[Block]
    roll: Stage
    join: Stage
    hold: Stage
    sweep: Stage
    release: Stage
    advance_car: Stage
    place_car: Stage
    """These two are the stages of the car alone. `towing.moving` has the others."""


@formula
def trailer_of(car: CarState, world: World) -> CarState:
    return block_in(car, world.towing.trailer_slot, type(car))


@formula
def trailers_world(world: World) -> World:
    return type(world)(world.towing.world[0].code)


@formula
def hitch_of(car: CarState, world: World) -> Hitch:
    return block_in(car, world.towing.hitch_slot, Hitch)
