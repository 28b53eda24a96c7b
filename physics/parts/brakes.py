"""Brakes and rolling resistance: dry friction on a wheel, which can stop it but never turn it back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from slipangle.physics.cars.sheet import FullWheel, Sheet
from slipangle.physics.parts.specs import from_wheel
from slipangle.physics.simd import Block, Lanes, clamp, formula

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Footprint, WheelState


def full_braking(sheet: Sheet, wheel: FullWheel) -> float:
    """N at the tread."""
    return wheel.brake * sheet.brake_torque / wheel.radius


class SpecPerWheel(Block):
    brake: Lanes = from_wheel(full_braking)
    handbrake: Lanes = from_wheel(lambda s, wheel: wheel.handbrake * s.handbrake_torque / wheel.radius)
    handbrake_loss: Lanes = from_wheel(lambda s, wheel: 1 - s.car.handbrake.grip if wheel.handbrake else 0.0)
    """Share of its grip that the handbrake takes."""


def braked(foot: Footprint, drive_force: Lanes) -> Lanes:
    """The tread speed at the end of the step under a drive force."""
    speed, most = foot.free_speed + foot.give * drive_force, foot.give * foot.brake_force
    return speed - clamp(speed, -most, most)


@formula
def pedal_force(car: CarState, wheel: WheelState) -> Lanes:
    return wheel.spec.brake * car.controls.brake


@formula
def apply_brakes(car: CarState, wheel: WheelState, foot: Footprint, pedal: Lanes) -> None:
    """Set the friction, and tell the driveline what it would do against the last step's drive."""
    pads = pedal + wheel.spec.handbrake * car.handbrake
    foot.brake_force = pads + wheel.load * (car.spec.rolling_resistance + foot.drag)
    foot.braked_speed = braked(foot, wheel.drive_force) - foot.give * wheel.drive_force
