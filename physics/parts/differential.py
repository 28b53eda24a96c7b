"""Shares the drive between the wheels.

Open, it gives each wheel its share of the force. Locked, it gives them one tread speed. Both make the shaft's
speed linear in the drive force, so any blend of the two is solved with the clutch in one scalar formula.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from slipangle.physics.parts.brakes import braked
from slipangle.physics.parts.specs import from_car, from_wheel
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    blend,
    flush,
    formula,
    lanes,
    maximum,
    minimum,
    routine,
    where,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Footprint, WheelState, Work, World

PRELOAD = 0.02
"""Share of the car's weight that a half-locked differential passes between its wheels with no drive."""
LEAST_GIVE = 1e-30
"""With one wheel far lighter than the rest, the shaft's give can round to zero. The engine divides by it."""


class Spec(Block):
    limited_slip: Lanes = from_car(lambda s: s.car.differential.limited_slip)


class SpecPerWheel(Block):
    drive: Lanes = from_wheel(lambda _, wheel: wheel.drive)


class StatePerWheel(Block):
    drive_force: Lanes


class Shaft(NamedTuple):
    """The shaft's speed at the end of the step, as tread speed: `speed + give * force`."""

    speed: Lanes
    give: Lanes


class Split(NamedTuple):
    shaft: Shaft
    locked: Shaft
    lock: Lanes
    """How far from open to locked the differential acts in this step."""


@formula
def _transfer(wheel: WheelState, foot: Footprint, locked: Shaft, force: Lanes) -> Lanes:
    """What locking would add to a wheel's share of the force."""
    needed = (locked.speed + locked.give * force - foot.braked_speed) * foot.resistance
    return needed - wheel.spec.drive * force


@formula
def _split(car: CarState, unlocked: Shaft, locked: Shaft, transfer: Lanes) -> Split:
    spec, factor = car.spec, car.spec.limited_slip
    preload = PRELOAD * spec.mass * spec.gravity / maximum(1.0 - factor, NEGLIGIBLE)
    lock = minimum(factor * (abs(car.drive_force) + preload) / (transfer + NEGLIGIBLE), 1.0)
    give = maximum(blend(unlocked.give, locked.give, lock), LEAST_GIVE)
    return Split(Shaft(blend(unlocked.speed, locked.speed, lock), give), locked, lock)


@routine
def couple_wheels(car: CarState, world: World, work: Work) -> Split:
    speed = give = resistance = momentum = transfer = lanes(0.0)
    for index in range(world.wheel_count):
        wheel, foot = car.wheels[index], work.footprints[index]
        speed += wheel.spec.drive * foot.braked_speed
        give += wheel.spec.drive * wheel.spec.drive * foot.give
        foot.resistance = where(wheel.spec.drive > 0.0, lanes(1.0) / foot.give, 0.0)
        resistance += foot.resistance
        momentum += foot.resistance * foot.braked_speed
    locked = Shaft(momentum / resistance, lanes(1.0) / resistance)
    for index in range(world.wheel_count):
        transfer += abs(_transfer(car.wheels[index], work.footprints[index], locked, car.drive_force))
    return _split(car, Shaft(speed, give), locked, transfer)


@formula
def drive_wheel(car: CarState, wheel: WheelState, foot: Footprint, split: Split) -> Lanes:
    """Give a wheel its force, and return its new tread speed."""
    transfer = _transfer(wheel, foot, split.locked, car.drive_force)
    wheel.drive_force = flush(wheel.spec.drive * car.drive_force + split.lock * transfer)
    return braked(foot, wheel.drive_force)
