"""The accelerations that a car can hold, from its settings alone."""

import functools
from typing import NamedTuple

import numpy as np

from slipangle.physics.cars.sheet import RPM
from slipangle.physics.packing.cars import Floats, PackedCar
from slipangle.physics.parts.tyres import MAX_LOAD_LOSS

CORNERING_SHARE = 0.97
"""Of the sideways grip that is left after load transfer."""
LEAST_STEERING = 1e-3
SPEED_STEPS = 2048
TRIED_GRIP = np.linspace(0.0, 8.0, 4001)[1:]
"""g, among which the most that the tyres pass on is looked for."""


class Envelope(NamedTuple):
    """Forces are per kg of the car. Grip is force over load, on asphalt and under the car's own weight."""

    gravity: float
    wheelbase: float
    tightest: float
    """The curvature at full lock."""
    cornering: float
    braking: float
    traction: float
    load_sensitivity: float
    stiffness: float
    """Sideways force over load, per rad of slip."""
    pads: float
    """The force of the brakes at full pedal."""
    rolling: float
    damping: float
    """Resistance per speed."""
    drag: float
    """Resistance per speed squared."""
    wings: float
    """Load per speed squared, as the axle that gets least of it feels it."""
    top_speed: float
    pull: Floats
    """The engine's force in its best gear, at even steps from rest to `top_speed`."""
    inertia: Floats
    """At the same speeds, the mass with what turns in that gear, over the mass."""
    unloading: float = 0.0
    """Share of the braking that is given up at the limit of cornering, so that no inner wheel locks."""


@functools.lru_cache(maxsize=256)
def envelope_of(fit: PackedCar) -> Envelope:
    sheet, chassis, tyres = fit.sheet, fit.sheet.car.chassis, fit.sheet.car.tyres
    spec = {name: value for name, value in fit.spec.items() if not isinstance(value, tuple)}
    upright = np.tan(np.radians(sheet.car.lean.max_angle)) if sheet.car.lean else fit.tipping()
    front, weight = sheet.shape.downforce_front, chassis.front_weight
    return Envelope(
        chassis.gravity,
        chassis.wheelbase,
        _tightest(fit),
        float(min(cornering_grip(fit), upright)),
        _lengthwise_grip(fit, fit.wheels["brake"], -1.0),
        _lengthwise_grip(fit, fit.wheels["drive"], 1.0),
        tyres.load_sensitivity,
        sheet.across.stiffness,
        float(fit.wheels["brake"].sum() / chassis.mass),
        tyres.rolling_resistance,
        chassis.linear_damping,
        spec["drag"] / chassis.mass,
        spec["downforce"] / chassis.mass * min(front / weight, (1 - front) / (1 - weight)),
        fit.top_speed,
        *_best_gears(fit, np.linspace(0.0, fit.top_speed, SPEED_STEPS + 1)),
    )


def cornering_grip(fit: PackedCar) -> float:
    """g. The weakest axle sets the limit, and loses grip as load moves outward."""
    sheet, car = fit.sheet, fit.sheet.car
    tipping = np.inf if car.lean else fit.tipping()
    grip = min(wheel.across.peak_grip * wheel.grip for wheel in sheet.wheels)
    grip *= 1 - car.tyres.load_sensitivity * (min(grip / tipping, 1.0) if tipping else 1.0) ** 2
    return CORNERING_SHARE * grip


def _tightest(fit: PackedCar) -> float:
    shares = [wheel.steer for wheel in fit.sheet.wheels]
    steer = np.ptp(shares) * np.tan(fit.sheet.car.steering.gain * fit.curves["lock"].max())
    return float(max(steer, LEAST_STEERING) / fit.sheet.car.chassis.wheelbase)


def _lengthwise_grip(fit: PackedCar, shares: Floats, direction: float) -> float:
    """g at which a wheel first slips or lifts, as load moves along the car and the wheels take `shares`."""
    sheet = fit.sheet
    x, load, grip = np.array(
        [(each.x, each.load, each.along.peak_grip * each.grip) for each in sheet.wheels]
    ).T
    arms = x - x.mean()
    moved = direction * sheet.ride_height * arms / max(arms @ arms, 1e-9)
    loads = load / load.sum() - np.outer(TRIED_GRIP, moved)
    loss = np.minimum(sheet.car.tyres.load_sensitivity * (loads * len(x) - 1), MAX_LOAD_LOSS)
    asked = np.outer(TRIED_GRIP, shares / (shares.sum() or 1.0))
    holds = (asked <= grip * loads * (1 - loss)).all(axis=1)
    return float(TRIED_GRIP[max(holds.argmin() - 1, 0)])


def _best_gears(fit: PackedCar, speeds: Floats) -> tuple[Floats, Floats]:
    sheet, mass, ratios = fit.sheet, fit.sheet.car.chassis.mass, fit.gears[1:, :1]
    rpm, turning = speeds * ratios / RPM, np.full(ratios.shape, fit.wheels["mass"].sum())
    if not sheet.car.direct_drive:
        rpm[0] = np.maximum(rpm[0], sheet.gearbox.launch_rpm)  # The clutch slips.
        turning += sheet.engine.inertia * ratios**2
    torque = np.interp(rpm, *np.transpose(sheet.engine.torque_curve))
    torque[:-1][rpm[:-1] > sheet.engine.max_rpm] = 0.0
    pull, inertia = torque * ratios * sheet.gearbox.efficiency / mass, 1 + turning / mass
    best = (pull / inertia).argmax(axis=0)
    return pull[best, np.arange(len(speeds))], inertia[best, 0]
