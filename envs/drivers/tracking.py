"""Steering gains that hold a car on a line: a linear-quadratic regulator on the single-track model."""

import functools

import numpy as np

from slipangle.envs.drivers.speed_plan import Floats
from slipangle.physics.lines.envelope import envelope_of
from slipangle.physics.packing.cars import PackedCar

PACE_STEP = 0.09
PACES = (1.0 + PACE_STEP * np.arange(21)) ** 4
"""The speeds that have gains, in units of sqrt(wheelbase * gravity)."""
STIFFNESS_SHARE = 0.75
"""Of the tyres' own, since they soften near the limit."""
OFFSET, DRIFT, SLIP = 0.2, 0.3, 0.4
"""Errors that each cost as much as the steering of the tightest bend at that speed: in wheelbases, in units
of sqrt(wheelbase * gravity) across the line, and in shares of that steering."""
MOST_STEERING = 0.25
"""rad. That steering counts as no more, since the wheels take time to turn so far."""
LONG_PERIOD = 0.33
"""In units of sqrt(wheelbase / gravity). A longer control step allows larger errors, in proportion."""
LEAN_LEAD, LEAN_RETURN_TIME = 1.0, 3.5
"""A motorcycle must lean before it turns. In units of sqrt(wheelbase / gravity), by how much its rider
steers ahead, and takes out an error of line."""
RETURN_WHEELBASES = 2.0
"""The least distance for that."""
RETURN_DAMPING = 1.8


@functools.lru_cache(maxsize=256)
def steering_gains(fit: PackedCar, period: float) -> Floats:
    """(paces, 4): rad of steering against errors of offset, course, slip angle and yaw rate."""
    if fit.sheet.car.lean:
        reach = np.maximum(LEAN_RETURN_TIME * PACES, RETURN_WHEELBASES)
        offset, none = 1 / (fit.sheet.car.chassis.wheelbase * reach**2), np.zeros(len(PACES))
        return np.column_stack([offset, RETURN_DAMPING / reach, none, none])
    pace = np.sqrt(fit.sheet.car.chassis.wheelbase * fit.sheet.car.chassis.gravity)
    return np.array([_gains(fit, period, speed) for speed in PACES * pace])


def coarseness(fit: PackedCar, period: float) -> float:
    """The control step over `LONG_PERIOD`, and at least 1."""
    chassis = fit.sheet.car.chassis
    return float(max(period * (chassis.gravity / chassis.wheelbase) ** 0.5 / LONG_PERIOD, 1.0))


def _gains(fit: PackedCar, period: float, speed: float) -> Floats:
    from scipy.linalg import expm, solve_discrete_are

    car, wheelbase, tyre = envelope_of(fit), fit.sheet.car.chassis.wheelbase, fit.sheet.across
    load = max(1 + car.wings * speed**2 / car.gravity, 0.1)
    step = expm(period * _single_track(fit, speed, load))
    drift, push = step[:4, :4], step[:4, 4:]
    steering = tyre.peak_slip + wheelbase * tyre.peak_grip * car.gravity * load / speed**2
    sizes = np.array(
        [OFFSET * wheelbase, DRIFT * np.sqrt(wheelbase * car.gravity) / speed, SLIP * steering, np.inf]
    )
    sizes[:2] *= coarseness(fit, period)
    cost = solve_discrete_are(drift, push, np.diag((min(steering, MOST_STEERING) / sizes) ** 2), np.eye(1))
    return np.asarray((push.T @ cost @ drift / (1 + push.T @ cost @ push))[0])


def _single_track(fit: PackedCar, speed: float, load: float) -> Floats:
    """The rates of change of the four errors and of a held steering angle, in terms of the same five."""
    sheet, rates = fit.sheet, np.zeros((5, 5))
    for wheel in sheet.wheels:
        arm = sheet.from_com(wheel.x, 0, 0)[0]
        stiffness = STIFFNESS_SHARE * wheel.across.stiffness * wheel.grip * wheel.load * load
        force = stiffness * np.array([0.0, 0.0, -1.0, -arm / speed, wheel.steer])
        rates[1:3] += force / (sheet.car.chassis.mass * speed)
        rates[3] += force * arm / sheet.shape.inertia[2]
    rates[0, 1] = speed
    rates[2, 3] -= 1.0
    return rates
