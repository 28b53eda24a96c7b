"""A car with nothing left out: what was stated, and the final value of each setting that can be derived."""

import math
from typing import NamedTuple

from slipangle.physics.cars.car import Car
from slipangle.physics.cars.curves import Points

RPM = math.pi / 30
"""rad/s."""
Vector = tuple[float, float, float]


class Shape(NamedTuple):
    """The settings of these names in `chassis` and `body`."""

    track_width: float
    com_height: float
    length: float
    width: float
    height: float
    clearance: float
    inertia: Vector
    drag_area: float
    downforce_front: float


class Grip(NamedTuple):
    """A tyre's curve in one direction. Sideways, slip is the tangent of the slip angle."""

    stiffness: float
    peak_slip: float
    peak_grip: float
    sliding_slip: float
    sliding_grip: float


class FullWheel(NamedTuple):
    x: float
    y: float
    radius: float
    width: float
    inertia: float
    steer: float
    grip: float
    along: Grip
    across: Grip
    relaxation: float
    load: float
    """N at rest."""
    spring: float
    damper: float
    twin: int
    """The other wheel of its axle, or itself if it has none."""
    anti_roll: float
    drive: float
    brake: float
    handbrake: float
    """These three are its shares of the whole."""

    @property
    def sag(self) -> float:
        """m of travel used at rest."""
        return self.load / self.spring


class FullEngine(NamedTuple):
    torque_curve: Points
    max_rpm: float
    idle_rpm: float
    inertia: float
    braking: float
    throttle_time: float


class FullGearbox(NamedTuple):
    ratios: tuple[float, ...]
    reverse: float
    shift_up_rpm: float
    shift_down_rpm: float
    launch_rpm: float
    clutch_torque: float
    reverse_below: float
    shift_time: float
    final_drive: float = 1.0
    efficiency: float = 1.0
    automatic: bool = True


class Sheet(NamedTuple):
    """Units are those of the settings. One that is never derived is read from `car`."""

    car: Car
    shape: Shape
    along: Grip
    across: Grip
    """These two are of the front tyres."""
    wheels: tuple[FullWheel, ...]
    travel: float
    brake_torque: float
    handbrake_torque: float
    engine: FullEngine
    gearbox: FullGearbox
    """Direct drive is an engine that turns with the wheels, in a single gear."""
    max_angle: Points

    @property
    def ride_height(self) -> float:
        """m from the ground to the centre of mass, at rest."""
        return self.shape.com_height + self.car.suspension.ride_offset

    def from_com(self, x: float, y: float, z: float) -> Vector:
        """A point of the body frame, as seen from the centre of mass."""
        return x - com_forward(self.car), y - self.car.chassis.com_left, z - self.ride_height


def com_forward(car: Car) -> float:
    """m from midway between the axles to the centre of mass."""
    return car.chassis.wheelbase * (car.chassis.front_weight - 0.5)


def driven_radius(wheels: tuple[FullWheel, ...]) -> float:
    return sum(wheel.drive * wheel.radius for wheel in wheels)
