"""Brakes and rolling resistance: dry friction on a wheel, which can stop it but never turn it back."""

from slipangle.physics.parts.state import Car, Patch, Wheel
from slipangle.physics.simd import Lanes, clamp, formula


def braked(patch: Patch, drive_force: Lanes) -> Lanes:
    """The tread speed at the end of the step under a drive force."""
    speed, most = patch.free_speed + patch.give * drive_force, patch.give * patch.brake_force
    return speed - clamp(speed, -most, most)


@formula
def apply_brakes(car: Car, wheel: Wheel, patch: Patch) -> None:
    """Set the friction, and tell the driveline what it would do against the last step's drive."""
    pads = wheel.spec.brake * car.controls.brake + wheel.spec.handbrake * car.controls.handbrake
    patch.brake_force = pads + wheel.load * (car.spec.rolling_resistance + patch.drag)
    patch.braked_speed = braked(patch, wheel.drive_force) - patch.give * wheel.drive_force
