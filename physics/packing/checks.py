"""Loads cars, and warns of tuning mistakes that can be simulated but are seldom meant."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from slipangle.physics.cars.car import Car
from slipangle.physics.cars.loading import CarSource, TrailerSource, reading_car, with_trailer
from slipangle.physics.cars.sheet import RPM, Sheet
from slipangle.physics.common.errors import InputError
from slipangle.physics.packing.cars import PackedCar, pack_car

SAG_RANGE = 0.15, 0.55
LAYOUT_TOLERANCE = 0.1
DEFAULT_STEP = 1 / 120
MAX_CREEP_SPEED = 8.0
"""m/s. Under the creep speed a tyre answers with a lag, so it should stay near a walking or running pace."""


class TuningWarning(UserWarning):
    """A car's settings are valid, but will probably not drive as intended."""


def advice(car: Car) -> list[str]:
    fit = pack_car(car)
    checks = (
        _tipping(fit),
        _sag(fit.sheet),
        _stiffness(fit),
        _engine_braking(fit),
        _hunting(car, fit),
        _layout(car),
        _nose_weight(fit),
    )
    return [f"car {car.name!r}: {message}" for check in checks for message in check]


def _hunting(car: Car, fit: PackedCar) -> Iterator[str]:
    stated = car.gearbox.shift_down_rpm if car.gearbox and not car.direct_drive else None
    steady = fit.gears[2:, 1].min(initial=np.inf) / RPM
    if stated and fit.sheet.gearbox.automatic and stated > steady + 0.5:
        yield (
            f"gearbox.shift_down_rpm = {stated:g} would hunt between gears, so it is lowered where it must "
            f"be; set it to {steady:.0f} or less, or bring the ratios closer"
        )


def _layout(car: Car) -> Iterator[str]:
    if not car.wheels:
        return
    x, y = np.array([(wheel.x, wheel.y) for wheel in car.wheels]).T
    found = {"track_width": 2 * np.abs(y).max()}
    if (x > 0).any() and (x <= 0).any():
        found["wheelbase"] = x[x > 0].mean() - x[x <= 0].mean()
    for name, length in found.items():
        if (stated := getattr(car.chassis, name)) and abs(length / stated - 1) > LAYOUT_TOLERANCE:
            yield f"chassis.{name} = {stated:g}, but its listed wheels make it {length:.3g}; make them agree"


def _tipping(fit: PackedCar) -> Iterator[str]:
    car, grip = fit.sheet.car, fit.sheet.across.peak_grip
    if fit.tipping() < grip and not car.lean and car.chassis.tilt_limit > 90:
        highest = fit.tipping() / grip * fit.sheet.ride_height - car.suspension.ride_offset
        remedy = (
            f"lower chassis.com_height to {highest:.2f} m, widen the track" if highest > 0 else "add [lean]"
        )
        yield (
            f"it tips at {fit.tipping():.2f} g, before its tyres slide at {grip:g} g; {remedy}, or set "
            "chassis.tilt_limit"
        )


def _sag(sheet: Sheet) -> Iterator[str]:
    sags = np.array([wheel.sag for wheel in sheet.wheels]) / sheet.travel
    if sags.max() > SAG_RANGE[1]:
        yield f"it sags by {sags.max():.0%} of travel and will bottom out; stiffen the springs, toward 30%"
    if sags.min() < SAG_RANGE[0]:
        yield f"it sags by {sags.min():.0%} of travel and will lift wheels; soften the springs, toward 30%"


def _nose_weight(fit: PackedCar) -> Iterator[str]:
    if fit.coupled and max(fit.coupled.sags) > fit.sheet.travel:
        yield "its trailer presses it onto its hard stops; stiffen the springs, or lighten the trailer's nose"


def _stiffness(fit: PackedCar) -> Iterator[str]:
    creep = fit.tyre_rate * DEFAULT_STEP / fit.substeps(DEFAULT_STEP)
    if creep > MAX_CREEP_SPEED:
        needed = 60 * np.ceil(fit.tyre_rate / MAX_CREEP_SPEED / 60)
        yield (
            f"its tyres are too stiff for 120 Hz, and answer with a lag under {creep:.0f} m/s; lower their "
            f"stiffness, raise chassis.inertia, or run at physics_hz = {needed:.0f}"
        )


def _engine_braking(fit: PackedCar) -> Iterator[str]:
    sheet = fit.sheet
    grip = sum(wheel.along.peak_grip * wheel.load * wheel.grip for wheel in sheet.wheels if wheel.drive > 0)
    most = grip / fit.gears[1, 0]
    if sheet.engine.braking > most:
        name = "direct_drive.braking" if sheet.car.direct_drive else "engine.braking"
        yield f"{name} = {sheet.engine.braking:g} can lock the driven wheels; keep it under {most:.3g}"


def load_car(car: CarSource, trailer: TrailerSource | None = None) -> Car:
    """Load and check a car.

    Args:
        car: A preset name, the path of a TOML file, the same tables as a dict, or a `Car`.
            A file or dict may name a preset or another file as its `base`.
        trailer: One to tow, given in any of the same ways, in place of any that the car names.

    Raises:
        InputError: If a setting is unknown, missing or out of range, or the settings do not fit together.

    Warns:
        TuningWarning: Of settings that can be simulated but are probably a mistake.
    """
    with reading_car(car) as stated:
        checked = stated if trailer is None else with_trailer(stated, trailer)
        for message in advice(checked):
            warnings.warn(message, TuningWarning, stacklevel=1)
    return checked


def load_cars(cars: CarSource | Sequence[CarSource], trailer: TrailerSource | None = None) -> tuple[Car, ...]:
    """Load one car, or each of a list."""
    if not isinstance(cars, list | tuple):
        return (load_car(cars, trailer),)  # type: ignore[arg-type]
    if not cars:
        raise InputError("car = [] must list at least one car")
    distinct = {id(car): car for car in cars}
    loaded = {key: load_car(car, trailer) for key, car in distinct.items()}
    return tuple(loaded[id(car)] for car in cars)
