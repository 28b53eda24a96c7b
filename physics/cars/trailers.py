"""A trailer as a `Sheet`: a car with no drive and no steering, whose nose rests on a hitch."""

from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.cars.car import Bodywork, Car, Chassis, Trailer, Wheel
from slipangle.physics.cars.derive import complete, shape_of
from slipangle.physics.cars.driveline import DirectDrive
from slipangle.physics.cars.limits import require_below
from slipangle.physics.cars.sheet import Sheet, Vector
from slipangle.physics.common.errors import InputError, blaming

USUAL_LENGTH, USUAL_OVERHANG = 1.25, 0.45
"""Of the body, in wheelbases; and the share of it that lies behind the axles."""
AXLE_SPACING = 2.5
"""Tyre radii."""
BALL_ROOM = 0.04
"""Wheelbases from a car's tail to its hitch."""
_NO_DRIVE = DirectDrive(torque_curve=((0.0, 0.0), (1.0, 0.0)))


class Coupled(NamedTuple):
    """A trailer behind a car."""

    settings: Trailer
    sheet: Sheet
    coupling: Vector
    """From the trailer's centre of mass."""
    hitch: Vector
    """From the car's."""
    squat: Vector
    """What its nose does to the car at rest: m that the car sinks, and rad that it pitches and rolls."""
    sags: list[float]
    """m of travel that each of the car's wheels then uses."""


def couple(car: Sheet, trailer: Trailer) -> Coupled:
    """Raises `InputError` if the trailer's settings do not fit together, or do not fit the car."""
    if car.car.lean:
        raise InputError("trailer: a car with [lean] cannot tow one")
    with blaming("trailer"):
        sheet, axles = _sheet(trailer, car.car.chassis.gravity)
    wheelbase, height = car.car.chassis.wheelbase, trailer.coupling.height
    behind = car.car.hitch.behind if car.car.hitch else None
    x = -0.5 * car.shape.length - BALL_ROOM * wheelbase if behind is None else -0.5 * wheelbase - behind
    coupling, hitch = (
        sheet.from_com(axles + trailer.chassis.wheelbase, 0.0, height),
        car.from_com(x, 0.0, height),
    )
    nose = trailer.chassis.front_weight * trailer.chassis.mass
    return Coupled(trailer, sheet, coupling, hitch, *_bearing(car, hitch, nose))


def _bearing(car: Sheet, hitch: Vector, mass: float) -> tuple[Vector, list[float]]:
    levers = np.array([(1.0, *car.from_com(wheel.x, wheel.y, 0.0)[:2]) for wheel in car.wheels])
    stiffness = levers.T @ (levers * np.array([[wheel.spring] for wheel in car.wheels]))
    load = mass * car.car.chassis.gravity * np.array([1.0, *hitch[:2]])
    sink, pitch, roll = squat = np.linalg.lstsq(stiffness, load, rcond=None)[0]
    sags = levers @ squat + [wheel.sag for wheel in car.wheels]
    if sags.min() <= 0.0:
        raise InputError(
            f"trailer: its {mass:,.0f} kg on the hitch would lift wheels of the car; take a heavier car, or "
            "lower trailer.chassis.front_weight or hitch.behind"
        )
    return (sink, pitch, -roll), sags.tolist()


def _sheet(trailer: Trailer, gravity: float) -> tuple[Sheet, float]:
    """Its frame starts under the middle of its body. Also gives the x of the middle of its axles."""
    chassis, body = trailer.chassis, trailer.body
    if trailer.tyres.rear:
        raise InputError("tyres.rear is for a car; all of a trailer's tyres are those of [trailer.tyres]")
    length = body.length or USUAL_LENGTH * chassis.wheelbase
    overhang = USUAL_OVERHANG * length if body.overhang is None else body.overhang
    require_below("body.overhang", overhang, "body.length", length)
    axles = overhang - 0.5 * length
    whole = _as_car(trailer, gravity, length, axles)
    # Springs, dampers and brakes are made for the weight that the wheels bear.
    borne = {
        "mass": chassis.mass * (1 - chassis.front_weight),
        "front_weight": 0.5 + axles / chassis.wheelbase,
    }
    sheet = complete(whole.model_copy(update={"chassis": whole.chassis.model_copy(update=borne)}))
    return sheet._replace(car=whole, shape=shape_of(whole)), axles


def _as_car(trailer: Trailer, gravity: float, length: float, axles: float) -> Car:
    """Unchecked, since a trailer's weight lies where a car's may not."""
    chassis, suspension = trailer.chassis, trailer.suspension
    shared: dict[str, Any] = {name: value for name, value in chassis if name in Chassis.model_fields}
    ahead = 0.5 + axles / chassis.wheelbase + chassis.front_weight
    body: dict[str, Any] = {name: value for name, value in trailer.body if name in Bodywork.model_fields}
    shared["front_weight"], body["length"] = ahead, length
    bar = suspension.anti_roll_rear
    return Car.model_construct(
        name=trailer.name,
        chassis=Chassis.model_construct(gravity=gravity, **shared),
        body=Bodywork.model_construct(**body),
        suspension=suspension.model_copy(update={"anti_roll_front": bar, "anti_roll_rear": bar}),
        tyres=trailer.tyres,
        direct_drive=_NO_DRIVE,
        brakes=trailer.brakes,
        assists=trailer.assists.model_copy(update={"traction_control": False}),
        wheels=_wheels(trailer, axles),
    )


def _wheels(trailer: Trailer, middle: float) -> tuple[Wheel, ...]:
    chassis = trailer.chassis
    spacing = chassis.axle_spacing or AXLE_SPACING * trailer.tyres.radius
    spread = 0.5 * spacing * (chassis.axles - 1)
    require_below("half the span of the axles", spread, "chassis.wheelbase", chassis.wheelbase)
    alike: dict[str, Any] = {"drive": 1.0, "brake": 1.0, "handbrake": 0.0, "steer": 0.0, "grip": 1.0}
    return tuple(
        Wheel.model_construct(x=middle + spread - axle * spacing, y=side * chassis.track_width, **alike)
        for axle in range(chassis.axles)
        for side in (0.5, -0.5)
    )
