"""What a fit may change, how far it trusts the spec sheet for each, and the car that results."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.cars.car import INERTIA_SLACK, Car
from slipangle.physics.cars.sheet import Sheet
from slipangle.physics.fitting.replay import Candidate
from slipangle.physics.fleet import USUAL_PHYSICS_HZ
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.packing.checks import SAG_RANGE

DETAIL, FAULT = 0.015, 0.2
"""The share of the error that a finer setting must explain to be changed, and a fault to be believed."""
REACH = 3.5
"""Doubts from the sheet, to each side."""
LEAST_SHAPE = 1.3
"""Stiffness times peak slip over peak grip. Under 1 no curve exists, and `randomize` needs some room."""
DIGITS = 4
CORRECTIONS = {
    "steer_scale": "",
    "steer_offset": "rad",
    "steer_delay": "s",
    "steer_stepped": "",
    "pedal_delay": "s",
    "yaw_rate_offset": "rad/s",
    "slip_angle_offset": "rad",
    "slip_sensor_ahead": "m",
    "ax_offset": "m/s2",
    "ay_offset": "m/s2",
}
"""The faults that a log's sensors may have, with their units."""
INERTIA, FRONT, REAR = "chassis.inertia", "tyres.sideways.", "tyres.rear.sideways."


class Unknown(NamedTuple):
    name: str
    start: float
    doubt: float
    """One deviation: of the logarithm if it `is_scale`, and else in its own unit."""
    worth: float = 0.0
    """The share of the error that it must explain, or it stays at its start."""
    low: float = -math.inf
    high: float = math.inf
    is_scale: bool = True

    def value(self, at: float) -> float:
        moved = self.start * math.exp(at * self.doubt) if self.is_scale else self.start + at * self.doubt
        return min(max(moved, self.low), self.high)

    def bounds(self) -> tuple[float, float]:
        """In doubts from the start."""
        ends = np.array([self.low, self.high])
        ends = np.log(np.maximum(ends / self.start, 1e-30)) if self.is_scale else ends - self.start
        return float(np.clip(ends[0] / self.doubt, -REACH, 0)), float(np.clip(ends[1] / self.doubt, 0, REACH))


def value_of(car: Car, name: str) -> float:
    """A setting, stated or derived. For the inertia it is that of yaw, and for a torque curve its peak."""
    sheet = pack_car(car).sheet
    if name in _DERIVED:
        return float(_DERIVED[name](sheet))
    stated = stated_value(car, name)
    return value_of(car, name.replace(REAR, FRONT)) if stated is None else float(stated)


def stated_value(car: Car, name: str) -> Any:
    value: Any = car
    for key in name.split("."):
        value = getattr(value, key, None)
    return value


def _peak_torque(sheet: Sheet) -> float:
    return max(torque for _, torque in sheet.engine.torque_curve)


_DERIVED: dict[str, Any] = {
    INERTIA: lambda sheet: sheet.shape.inertia[2],
    "chassis.com_height": lambda sheet: sheet.shape.com_height,
    "chassis.drag_area": lambda sheet: sheet.shape.drag_area,
    "brakes.torque": lambda sheet: sheet.brake_torque,
    "brakes.bias": lambda sheet: sum(wheel.brake for wheel in sheet.wheels if wheel.x > 0),
    "engine.torque_curve": _peak_torque,
    "direct_drive.torque_curve": _peak_torque,
    "engine.braking": lambda sheet: sheet.engine.braking,
    "suspension.anti_roll_front": lambda sheet: max(each.anti_roll * (each.x > 0) for each in sheet.wheels),
}


def _scale(
    car: Car, name: str, doubt: float, worth: float = 0.0, low: float = 0.0, high: float = 1e9
) -> Unknown:
    return Unknown(name, value_of(car, name), doubt, worth, low, high)


def _amount(car: Car, name: str, doubt: float, worth: float, high: float, low: float = 0.0) -> Unknown:
    return Unknown(name, value_of(car, name), doubt, worth, low, high, is_scale=False)


def _fault(name: str, doubt: float, worth: float = FAULT) -> Unknown:
    return Unknown(name, 0.0, doubt, worth, is_scale=False)


def of_handling(car: Car, signals: set[str], is_ratio_known: bool) -> list[Unknown]:
    """For a car that follows the logged speed and steering. `signals` are those that it is compared by."""
    settings = [*_tyres(car), *_steering(car), *_body(car), *_driveline(car)]
    return [each for each in settings if each.start or not each.is_scale] + [
        *_faults(car, signals, is_ratio_known)
    ]


def _tyres(car: Car) -> Iterator[Unknown]:
    yield _scale(car, FRONT + "stiffness", 0.6, high=4)
    yield _scale(car, FRONT + "peak_grip", 0.35, low=0.05, high=_most_grip(car))
    yield _scale(car, FRONT + "peak_slip", 0.4, low=0.5, high=min(40, 0.9 * car.tyres.sideways.sliding_slip))
    yield _scale(car, "tyres.rear_grip", 0.15, low=0.1, high=3)
    yield _scale(car, REAR + "stiffness", 0.3, DETAIL)
    yield _scale(car, REAR + "peak_slip", 0.3, DETAIL)
    yield _scale(car, "tyres.lengthwise.peak_grip", 0.25, DETAIL, low=0.05, high=4)
    yield _scale(car, "tyres.lengthwise.stiffness", 0.4, DETAIL, high=200)
    yield _amount(car, "tyres.load_sensitivity", 0.08, DETAIL, 0.5)
    yield _amount(car, "tyres.relaxation_length", 0.1 * car.chassis.wheelbase, DETAIL, 5)


def _most_grip(car: Car) -> float:
    """No log can show more than the grip at which the car tips, if the sheet says where that is."""
    tipping = 0.99 * pack_car(car).tipping() if car.chassis.com_height else math.inf
    return min(max(tipping, car.tyres.sideways.peak_grip), 4)


def _steering(car: Car) -> Iterator[Unknown]:
    yield _amount(car, "steering.lag", 0.1, DETAIL, 5)
    yield _scale(car, "steering.rate", 0.6, DETAIL, high=10_000)
    yield _amount(car, "steering.compliance", 1.5, DETAIL, 10)


def _body(car: Car) -> Iterator[Unknown]:
    """But for the inertia, these can be measured at rest, so the sheet is believed where it states them."""
    chassis, suspension, track = car.chassis, car.suspension, pack_car(car).sheet.shape.track_width
    yield _scale(car, INERTIA, 0.35)
    yield _amount(car, "chassis.downforce_area", 0.0005 * chassis.mass, DETAIL, 10, -2)
    if chassis.com_height is None:
        yield _scale(car, "chassis.com_height", 0.15, DETAIL, low=0.01, high=4)
    if "com_left" not in chassis.model_fields_set:
        yield _amount(car, "chassis.com_left", 0.02 * track, DETAIL, 2, -2)
    if not {"sag", "spring"} & suspension.model_fields_set:
        yield _scale(
            car, "suspension.sag", 0.3, 3 * DETAIL, low=1.05 * SAG_RANGE[0], high=0.95 * SAG_RANGE[1]
        )
    if suspension.anti_roll_front is None:
        yield _scale(car, "suspension.anti_roll_front", 0.3, 3 * DETAIL)


def _driveline(car: Car) -> Iterator[Unknown]:
    """What shares the pull and the braking among the tyres."""
    yield _amount(car, "differential.limited_slip", 0.2, DETAIL, 1)
    yield _amount(car, "brakes.bias", 0.1, DETAIL, 1)
    if car.engine and car.engine.braking is None:
        yield _scale(car, "engine.braking", 0.5, DETAIL)


def _faults(car: Car, signals: set[str], is_ratio_known: bool) -> Iterator[Unknown]:
    yield Unknown("steer_scale", 1.0, 0.15, FAULT if is_ratio_known else 0.0)
    yield _fault("steer_offset", 0.02)
    yield _fault("steer_delay", 0.05, DETAIL)
    yield Unknown("steer_stepped", 0.0, 1.0, DETAIL, 0.0, 1.0, is_scale=False)
    yield _fault("yaw_rate_offset", 0.05, FAULT / 2)
    if "slip_angle" in signals:
        yield _fault("slip_angle_offset", 0.02)
        yield _fault("slip_sensor_ahead", 0.3 * car.chassis.wheelbase)
    if "ay" in signals:
        yield _fault("ay_offset", 0.5)


def in_place_of(car: Car, faults: Mapping[str, float]) -> Iterator[Unknown]:
    """The settings with which a car does by itself what these faults do to its steering, starting there."""
    steering = car.steering
    gain = steering.gain * faults.get("steer_scale", 1.0)
    if "steer_scale" in faults:
        yield Unknown("steering.gain", gain, 0.15, low=0.2, high=3)
    if "steer_offset" in faults:
        offset = steering.offset - math.degrees(gain * faults["steer_offset"])
        yield Unknown("steering.offset", offset, 1.0, low=-15, high=15, is_scale=False)
    if "steer_delay" in faults:
        yield Unknown("steering.lag", steering.lag + faults["steer_delay"], 0.3, high=5)


def of_pedals(car: Car, signals: set[str]) -> list[Unknown]:
    """For a car that follows the logged pedals. `signals` has those, and what it is compared by."""
    drive = "direct_drive" if car.direct_drive else "engine"
    peak = value_of(car, f"{drive}.torque_curve")
    unknowns = [
        _scale(car, f"{drive}.torque_curve", 0.4),
        _amount(car, f"{drive}.braking", 0.15 * peak + 1e-6, 0.0, 1e5),
        _scale(car, "chassis.drag_area", 0.4, high=20),
        _scale(car, "tyres.rolling_resistance", 0.7, DETAIL, high=0.5),
        *([_scale(car, "brakes.torque", 0.5, high=1e7)] if "brake" in signals else []),
        _fault("pedal_delay", 0.05, DETAIL),
        *([_fault("ax_offset", 0.5)] if "ax" in signals else []),
    ]
    return [each for each in unknowns if each.start or not each.is_scale]


def candidate(base: Candidate, moved: Mapping[Unknown, float]) -> Candidate:
    """Raises `InputError` if the settings make no car that the physics can follow."""
    values = {unknown.name: value for unknown, value in moved.items()}
    faults = {name: values.pop(name) for name in CORRECTIONS if name in values}
    car = with_values(base.car, values)
    pack_car(car).substeps(1 / USUAL_PHYSICS_HZ)
    return Candidate(car, {**base.corrections, **faults})


def with_values(car: Car, values: Mapping[str, float]) -> Car:
    """Rear tyres that differ follow the front ones, and each curve is kept whole."""
    values = dict(values)
    for name in (REAR + key for key in ("stiffness", "peak_slip", "peak_grip")):
        front = name.replace(REAR, FRONT)
        if front in values and (name in values or stated_value(car, name)):
            values[name] = values.get(name, value_of(car, name)) * values[front] / value_of(car, front)
    changes = {key: each for name in values for key, each in settings_for(car, name, values[name]).items()}
    for curve in FRONT, REAR, "tyres.lengthwise.":
        changes |= _mended(car, curve, changes)
    return _upright(car.replace(changes), car) if changes else car


def _upright(car: Car, before: Car) -> Car:
    """A centre of mass that the sheet does not place is low enough for the car to slide before it tips."""
    if before.chassis.com_height or (reserve := pack_car(car).tipping() / car.tyres.sideways.peak_grip) >= 1:
        return car
    return car.replace(
        {"chassis.com_height": _rounded(0.998 * reserve * value_of(car, "chassis.com_height"))}
    )


def settings_for(car: Car, name: str, value: float) -> dict[str, Any]:
    """What to state, so that `value_of` gives this value."""
    if name != INERTIA and not name.endswith("torque_curve"):
        return {name: _rounded(value)}
    sheet, factor = pack_car(car).sheet, value / (value_of(car, name) or 1)
    if name == INERTIA:
        (roll, pitch, _), slack = sheet.shape.inertia, 0.9 * INERTIA_SLACK
        return {name: _rounded([roll, min(max(pitch, value / slack - roll), slack * (roll + value)), value])}
    curve = {name: [[at, _rounded(factor * torque)] for at, torque in stated_value(car, name)]}
    launch = stated_value(car, "gearbox.spacing.launch_torque")
    return curve | ({"gearbox.spacing.launch_torque": _rounded(factor * launch)} if launch else {})


def _mended(car: Car, curve: str, changes: Mapping[str, Any]) -> dict[str, float]:
    """A peak that the stiffness can reach, and a stated sliding grip that keeps its share of it."""

    def now(key: str) -> float:
        front = curve.replace(REAR, FRONT) + key
        return float(
            changes.get(curve + key)
            or stated_value(car, curve + key)
            or changes.get(front)
            or value_of(car, front)
        )

    mends: dict[str, float] = {}
    if not any(name.startswith((curve, curve.replace(REAR, FRONT))) for name in changes):
        return mends
    if now("peak_slip") < (least := _rounded(LEAST_SHAPE * now("peak_grip") / now("stiffness"))):
        mends[curve + "peak_slip"] = least
    if sliding := stated_value(car, curve + "sliding_grip"):
        share = sliding / value_of(car, curve + "peak_grip")
        mends[curve + "sliding_grip"] = min(_rounded(share * now("peak_grip")), now("peak_grip"))
    return mends


def _rounded(value: Any) -> Any:
    return [*map(_rounded, value)] if isinstance(value, list) else float(f"{value:.{DIGITS}g}")
