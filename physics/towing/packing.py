"""What a fleet adds for trailers: two further records in each lane, their constants, and their stages."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

from slipangle.physics.cars.trailers import Coupled
from slipangle.physics.dynamics.joints import BALL, UNIVERSAL
from slipangle.physics.packing.cars import LEFT, UP, PackedCar
from slipangle.physics.packing.joints import Mounting, joint_values
from slipangle.physics.parts.hitch import Hitch
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Annexes, Blocks, Code
from slipangle.physics.towing.hitching import place_towing
from slipangle.physics.towing.moving import (
    Holds,
    advance_towing,
    hold,
    join,
    move_towing,
    release,
    roll,
    sweep_holds,
)

RECOVERY = 0.5


def trailer_annexes(fit: PackedCar, kind: type[CarState]) -> Annexes:
    return {"hitch": (Hitch, 0), "trailer": (kind, len(fit.trailer.sheet.wheels))} if fit.trailer else {}


def hitch_specs(couplings: Sequence[Coupled]) -> dict[str, list[Any]]:
    """The value for each, by the path of its field in a car."""
    each = [*map(_hitch, couplings)]
    return {f"hitch.spec.{path}": [values[path] for values in each] for path in each[0]}


def _hitch(coupled: Coupled) -> dict[str, Any]:
    coupling = coupled.settings.coupling
    mounts = Mounting(coupled.coupling, UP, LEFT), Mounting(coupled.hitch, UP, LEFT)
    locks, stops = BALL if coupling.kind == "ball" else UNIVERSAL, (-coupling.max_angle, coupling.max_angle)
    return joint_values(mounts, locks, coupling.max_tilt, stops) | {
        "squat": coupled.squat,
        "recovery": RECOVERY,
    }


def link_parts_of_move(world: Blocks[World]) -> None:
    car, own, work, memo, _ = world.code("move").kinds
    world.link("towing.hold", Code(hold, (car, own, work, memo, Holds)))
    for name, part in ("sweep", sweep_holds), ("release", release):
        world.link(f"towing.{name}", Code(part, (car, own, Holds)))


def link_towing(world: Blocks[World], cars: Blocks[CarState]) -> Blocks[World]:
    """Put the stages of a car with a trailer in place of those of one alone. Returns the trailers' world."""
    kind, wheel_count = cars.annexes["trailer"]
    own_world = copy.copy(world)
    own_world.write("wheel_count", wheel_count)
    world.link("towing.world", own_world)
    for name in cars.annexes.keys() & {"hitch", "trailer"}:
        world.write(f"towing.{name}_slot", cars.first_slot(name))
    move = world.code("move")
    link_parts_of_move(world)
    world.link("towing.join", Code(join, (*move.kinds[:2], Holds)))
    world.link("towing.roll", Code(roll, (kind, *move.kinds[1:-1])))
    world.link("move", dataclasses.replace(move, function=move_towing))
    for name, stage in ("advance", advance_towing), ("place", place_towing):
        world.link(f"towing.{name}_car", inner := world.code(name))
        world.link(name, Code(stage, (*move.kinds[:2], *inner.kinds[2:])))
    return own_world
