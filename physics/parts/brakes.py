"""Brakes and rolling resistance: dry friction on a wheel, which can stop it but never turn it back."""

from slipangle.physics.parts.state import CarState, Footprint, WheelState
from slipangle.physics.simd import Lanes, clamp, formula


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
