"""Gathers the numbers that the parts take from a car's settings, and finds the step that the car needs."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.car import Car
from slipangle.physics.cars.derive import complete
from slipangle.physics.cars.sheet import Sheet, Vector
from slipangle.physics.cars.trailers import couple
from slipangle.physics.common.errors import InputError
from slipangle.physics.parts import belts, handling, servo
from slipangle.physics.parts.curves import Samples
from slipangle.physics.parts.gearbox import gear_rows
from slipangle.physics.parts.specs import Packed, pack
from slipangle.physics.parts.state import Spec, WheelSpec

Floats = NDArray[np.float64]
STANDARD_GRAVITY = 9.81
USUAL_TYRE_RATE = 400.0
"""m/s2. Stiffer tyres draw a warning instead of more substeps."""
MAX_SUBSTEPS = 32
MAX_PHASE_STEP = 0.5
"""rad of the quickest suspension mode per step. The integrator is unstable at 2."""
MAX_DECAY_STEP = 0.7
"""Share of a motion that the dampers may remove in one step. They overshoot at 1."""
FORWARD, LEFT, UP = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


class PackedCar:
    """One car, ready for the kernel.

    Attributes:
        spec: The values of `Spec`, by the paths that `Blocks.write` takes.
        curves: The samples of each `Curve` in it.
        wheels: The values of `WheelSpec`, by path and then by wheel.
        gears: Its rows in the table of gears.
        coupled: How its trailer hangs on it, if it has one.
        trailer: That trailer, as a car of its own.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.gears = sheet, gear_rows(sheet)
        self.spec: dict[str, float | Vector] = {}
        self.curves: dict[str, Floats] = {}
        for path, value in pack(Spec, sheet):
            if isinstance(value, Samples):
                self.curves[path], self.spec[f"{path}.per_input"] = value
            else:
                self.spec[path] = value
        self.wheels = _by_wheel(WheelSpec, sheet)
        self.coupled = couple(sheet, sheet.car.trailer) if sheet.car.trailer else None
        self.trailer: PackedCar | None = PackedCar(self.coupled.sheet) if self.coupled else None
        if self.trailer:
            wheels = self.trailer.sheet.wheels
            self.trailer.spec["per_mean_load"] = len(wheels) / sum(wheel.load for wheel in wheels)

    @functools.cached_property
    def servo(self) -> dict[str, Packed]:
        """The constants that a `ServoCar` adds, by their whole paths."""
        return {f"servo.spec.{path}": value for path, value in pack(servo.Spec, self.sheet)}

    @functools.cached_property
    def belts(self) -> dict[str, Packed]:
        """Those that a `CrawlerCar` adds."""
        return {f"belts.spec.{path}": value for path, value in pack(belts.Spec, self.sheet)}

    @functools.cached_property
    def handling(self) -> dict[str, Packed | Floats]:
        """Those that a `HandlingCar` adds."""
        wheels = _by_wheel(handling.SpecPerWheel, self.sheet)
        return {
            **{f"handling.spec.{path}": value for path, value in pack(handling.Spec, self.sheet)},
            **{f"handling.wheels.spec.{path}": values for path, values in wheels.items()},
        }

    @property
    def top_speed(self) -> float:
        """m/s at the limiter in top gear."""
        return float(self.spec["max_speed"] / self.gears[-1, 0])

    def tipping(self) -> float:
        """The sideways acceleration in g that lifts the inner wheels of a rigid car."""
        sheet, wheels = self.sheet, self.sheet.wheels
        half_track = sum(wheel.load * abs(wheel.y) for wheel in wheels) / sum(wheel.load for wheel in wheels)
        return max(half_track - abs(sheet.car.chassis.com_left), 0.0) / sheet.ride_height

    def substeps(self, step: float) -> int:
        """Into how many parts a step must be cut for the suspension to stay accurate."""
        sheet, (springs, dampers) = self.sheet, self._suspension_modes
        # A small car drives slowly, so its tyres must be quick down to a lower speed.
        pace = math.sqrt(STANDARD_GRAVITY * sheet.car.chassis.wheelbase)
        tyres = min(self.tyre_rate, USUAL_TYRE_RATE) / pace
        needed = math.ceil(step * max(math.sqrt(springs) / MAX_PHASE_STEP, dampers / MAX_DECAY_STEP, tyres))
        if needed > MAX_SUBSTEPS:
            raise InputError(
                f"car {sheet.car.name!r} needs {needed} substeps at physics_hz = {1 / step:g}, and at most "
                f"{MAX_SUBSTEPS} are allowed; soften the suspension, or raise chassis.inertia or physics_hz"
            )
        return max(needed, self.trailer.substeps(step) if self.trailer else 1)

    @functools.cached_property
    def _suspension_modes(self) -> tuple[float, float]:
        sheet, wheels = self.sheet, self.sheet.wheels
        springs = abs(_modes(sheet, UP, [wheel.spring + 2 * wheel.anti_roll for wheel in wheels]))
        return springs, _modes(sheet, UP, [wheel.damper for wheel in wheels])

    @functools.cached_property
    def tyre_rate(self) -> float:
        """m/s2: divided by speed, the quickest rate at which the tyres damp a motion of the chassis."""
        sheet, wheels = self.sheet, self.sheet.wheels
        return max(
            _modes(sheet, FORWARD, [wheel.load * wheel.grip * wheel.along.stiffness for wheel in wheels]),
            _modes(sheet, LEFT, [wheel.load * wheel.grip * wheel.across.stiffness for wheel in wheels]),
        )


def _by_wheel(block: type, sheet: Sheet) -> dict[str, Floats]:
    wheels = [dict(pack(block, sheet, wheel)) for wheel in sheet.wheels]
    return {path: np.array([wheel[path] for wheel in wheels]) for path in wheels[0]}


def _modes(sheet: Sheet, direction: Vector, rates: Sequence[float]) -> float:
    """The largest eigenvalue of the chassis held by one spring or damper at each contact patch."""
    patches = [sheet.from_com(wheel.x, wheel.y, 0.0) for wheel in sheet.wheels]
    levers = np.hstack([np.tile(direction, (len(patches), 1)), np.cross(patches, direction)])
    levers /= np.sqrt([*[sheet.car.chassis.mass] * 3, *sheet.shape.inertia])
    if sheet.car.lean:
        levers[:, 3] = 0.0  # the rider takes over the roll
    return float(np.linalg.eigvalsh(levers.T @ (levers * np.array(rates)[:, None]))[-1])


@functools.lru_cache(maxsize=256)
def pack_car(car: Car) -> PackedCar:
    return PackedCar(complete(car))
