"""Fills in what a spec sheet leaves out, by rules of thumb that scale from a model car to a truck."""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.car import Car, Gearbox
from slipangle.physics.common.errors import InputError

SpecSheet = Any
"""A car's settings as nested attributes, none of them None."""

RPM = math.pi / 30
"""rad/s."""
SLIDING_SHARE = 0.85
"""Sliding grip as a share of the peak."""
BRAKE_RESERVE = 1.2
"""Full pedal asks for this many times the tyres' grip."""
HANDBRAKE_RESERVE = 2.0
"""Enough to lock an outer rear wheel that carries the whole axle."""
STEERING_LOCK = 35.0
STEERING_RESERVE = 1.2
"""Full steer asks for this many times the tyres' grip, and adds half of their peak slip angle."""
MAX_MOTOR_SPEED = 200.0
MAX_SPREAD = 100
MIN_GYRATION = 0.03
"""Least radius of gyration, as a share of the wheelbase."""
MAX_WING_LOADING = 0.05
"""m2 of downforce area per kg: about twelve times that of the `formula` preset."""
MAX_AIR_ACCELERATION = 100.0
"""rad/s2."""
MIN_LOAD_SHARE = 0.02


def complete(car: Car) -> SpecSheet:
    """Every setting of `car`, stated or derived. Raises `InputError` if they do not fit together."""
    sheet = _namespace(car.model_dump())
    for stage in (_shape, _tyres, _wheels, _suspension, _brakes, _shares, _drive, _steering, _check_forces):
        stage(sheet)
    return sheet


def com_forward(sheet: SpecSheet) -> float:
    """m from midway between the axles to the centre of mass."""
    return float(sheet.chassis.wheelbase * (sheet.chassis.front_weight - 0.5))


def _namespace(value: Any) -> Any:
    if isinstance(value, Mapping):
        return SimpleNamespace(**{key: _namespace(item) for key, item in value.items()})
    return [_namespace(item) for item in value] if isinstance(value, tuple) else value


def _default(group: Any, **values: Any) -> None:
    for name, value in values.items():
        if getattr(group, name, None) is None:
            setattr(group, name, value)


def _require_below(name: str, value: float, limit_name: str, limit: float) -> None:
    if value >= limit:
        raise InputError(f"{name} = {value:g} must be below {limit_name}, which is {limit:g}")


def _motorcycle(sheet: SpecSheet) -> None:
    wheelbase, body = sheet.chassis.wheelbase, sheet.body
    _default(sheet, wheels=[SimpleNamespace(x=x * wheelbase, y=0.0) for x in (0.5, -0.5)])
    _default(sheet.chassis, com_height=0.42 * wheelbase)
    _default(body, length=1.4 * wheelbase, width=0.28 * wheelbase, height=2.2 * sheet.chassis.com_height)
    # The floor clears the ground at full lean, with room for the springs to work.
    _default(body, clearance=body.width / 2 * math.tan(math.radians(sheet.lean.max_angle)) + 0.09 * wheelbase)


def _shape(sheet: SpecSheet) -> None:
    chassis, body, tyres, wheelbase = sheet.chassis, sheet.body, sheet.tyres, sheet.chassis.wheelbase
    if sheet.lean:
        _motorcycle(sheet)
    spread = 2 * max(abs(wheel.y) for wheel in sheet.wheels) if sheet.wheels else 0.6 * wheelbase
    _default(tyres, width=0.68 * tyres.radius)
    _default(chassis, track_width=spread, downforce_front=chassis.front_weight)
    _default(chassis, com_height=0.38 * body.height if body.height else 0.2 * wheelbase)
    _default(body, length=1.68 * wheelbase, width=max(chassis.track_width + tyres.width, 0.25 * wheelbase))
    _default(
        body, height=2.65 * chassis.com_height, clearance=min(0.07 * wheelbase, 0.6 * chassis.com_height)
    )
    _require_below("body.clearance", body.clearance, "body.height", body.height)
    _require_below("chassis.com_height", chassis.com_height, "body.height", body.height)
    _require_below("-suspension.ride_offset", -sheet.suspension.ride_offset, "body.clearance", body.clearance)
    # Radii of gyration: a car's mass lies nearer its middle than that of a solid box.
    long, wide, tall = (0.26 * body.length) ** 2, (0.26 * body.width) ** 2, (0.26 * body.height) ** 2
    _default(chassis, inertia=[chassis.mass * r for r in (wide + tall, long + tall, long + wide)])
    _default(chassis, drag_area=0.28 * body.width * body.height)


def _tyres(sheet: SpecSheet) -> None:
    for curve in sheet.tyres.lengthwise, sheet.tyres.sideways:
        _default(curve, sliding_grip=SLIDING_SHARE * curve.peak_grip)


def _wheels(sheet: SpecSheet) -> None:
    chassis, tyres = sheet.chassis, sheet.tyres
    corners = [(x * chassis.wheelbase, y * chassis.track_width) for x in (0.5, -0.5) for y in (0.5, -0.5)]
    _default(sheet, wheels=[SimpleNamespace(x=x, y=y) for x, y in corners])
    for wheel, load in zip(sheet.wheels, _static_loads(sheet), strict=True):
        wheel.load, wheel.front = load, wheel.x > 0
        _default(wheel, radius=tyres.radius, width=tyres.width, inertia=tyres.inertia)
        # Together the wheels add about 4% to the mass that the engine accelerates.
        _default(wheel, inertia=0.04 * chassis.mass / len(sheet.wheels) * wheel.radius**2)
        _default(wheel, steer=float(wheel.front), grip=1.0 if wheel.front else tyres.rear_grip)


def _static_loads(sheet: SpecSheet) -> NDArray[np.float64]:
    """The most even loads that hold the car level."""
    chassis = sheet.chassis
    arms = np.array(
        [(1.0, wheel.x - com_forward(sheet), wheel.y - chassis.com_left) for wheel in sheet.wheels]
    )
    shares = np.linalg.lstsq(arms.T, np.array([1.0, 0.0, 0.0]), rcond=None)[0]
    if shares.min() < MIN_LOAD_SHARE or not np.allclose(shares @ arms, [1, 0, 0], atol=1e-6):
        raise InputError(
            f"chassis.front_weight = {chassis.front_weight:g} and chassis.com_left = {chassis.com_left:g} "
            f"put the centre of mass at x = {com_forward(sheet):.3g} m, y = {chassis.com_left:g} m; it "
            f"must lie between the wheels, with at least {MIN_LOAD_SHARE:.0%} of the weight on each"
        )
    return np.asarray(shares * chassis.mass * chassis.gravity)


def _suspension(sheet: SpecSheet) -> None:
    suspension, gravity = sheet.suspension, sheet.chassis.gravity
    for wheel in sheet.wheels:
        _default(wheel, spring=suspension.spring)
    sags = [wheel.load / wheel.spring for wheel in sheet.wheels if wheel.spring]
    _default(suspension, travel=max(sags) / suspension.sag if sags else 0.09 * sheet.chassis.wheelbase)
    for index, wheel in enumerate(sheet.wheels):
        _default(wheel, spring=wheel.load / (suspension.sag * suspension.travel), damper=suspension.damper)
        _default(wheel, damper=2 * suspension.damping_ratio * math.sqrt(wheel.spring * wheel.load / gravity))
        if wheel.load / wheel.spring >= suspension.travel:
            raise InputError(
                f"wheels[{index}] has spring = {wheel.spring:g}, so it rests on its hard stop; with "
                f"suspension.travel = {suspension.travel:g} it must be above "
                f"{wheel.load / suspension.travel:.0f}"
            )
    spring = float(np.mean([wheel.spring for wheel in sheet.wheels]))
    _default(suspension, anti_roll_front=0.35 * spring, anti_roll_rear=0.1 * spring)


def driven_radius(sheet: SpecSheet) -> float:
    return float(sum(wheel.drive * wheel.radius for wheel in sheet.wheels))


def _drive(sheet: SpecSheet) -> None:
    if sheet.direct_drive and (sheet.engine or sheet.gearbox):
        raise InputError("direct_drive stands in place of engine and gearbox; give one or the other")
    if sheet.direct_drive:
        _motor(sheet)
    elif sheet.engine and sheet.gearbox:
        _engine(sheet)
    else:
        missing = "gearbox" if sheet.engine else "engine"
        raise InputError(f"{missing} is missing; a car needs engine and gearbox, or direct_drive")


def _motor(sheet: SpecSheet) -> None:
    """Describe direct drive as an engine that turns with the wheels, in a single gear."""
    motor, rpm_per_speed = sheet.direct_drive, 1 / (RPM * driven_radius(sheet))
    if not 0.1 <= motor.torque_curve[-1][0] <= MAX_MOTOR_SPEED:
        raise InputError(
            f"direct_drive.torque_curve ends at {motor.torque_curve[-1][0]:g} m/s; its last speed, the most "
            f"that it drives to, must be from 0.1 to {MAX_MOTOR_SPEED:g}"
        )
    curve = [(speed * rpm_per_speed, torque) for speed, torque in motor.torque_curve]
    top = curve[-1][0]
    sheet.engine = SimpleNamespace(
        **vars(motor) | {"torque_curve": curve}, max_rpm=top, idle_rpm=0.0, inertia=1.0
    )
    gearbox = Gearbox(ratios=(1.0,), reverse=1.0, efficiency=1.0, reverse_below=motor.reverse_below)
    sheet.gearbox = _namespace(gearbox.model_dump())
    _default(sheet.gearbox, shift_up_rpm=top, shift_down_rpm=0.0, launch_rpm=top, clutch_torque=0.0)


def _spaced_ratios(sheet: SpecSheet) -> list[float]:
    gearbox, spacing = sheet.gearbox, sheet.gearbox.spacing
    if spacing is None:
        if gearbox.ratios is None:
            raise InputError("gearbox.ratios is missing; give the ratios, or gearbox.spacing")
        return list(gearbox.ratios)
    if gearbox.ratios is not None:
        raise InputError("gearbox.spacing stands in place of gearbox.ratios; give one or the other")
    top = sheet.engine.max_rpm * RPM * driven_radius(sheet) / spacing.top_speed
    per_ratio = sheet.engine.peak_torque * gearbox.efficiency
    if not top * per_ratio < spacing.launch_torque <= MAX_SPREAD * top * per_ratio:
        raise InputError(
            f"gearbox.spacing.launch_torque = {spacing.launch_torque:g} must be above that of top gear, "
            f"{top * per_ratio:.4g}, and at most {MAX_SPREAD} times that"
        )
    return list(np.geomspace(spacing.launch_torque / per_ratio, top, spacing.gears) / gearbox.final_drive)


def _engine(sheet: SpecSheet) -> None:
    engine, gearbox = sheet.engine, sheet.gearbox
    engine.peak_torque = max(*(torque for _, torque in engine.torque_curve), 1e-6)
    gearbox.ratios = _spaced_ratios(sheet)
    # Unloaded, an engine reaches its limiter in about half a second.
    _default(engine, inertia=0.5 * engine.peak_torque / (engine.max_rpm * RPM))
    _default(engine, idle_rpm=0.12 * engine.max_rpm, braking=0.2 * engine.peak_torque)
    _default(gearbox, reverse=gearbox.ratios[0], clutch_torque=1.4 * engine.peak_torque)
    _default(gearbox, shift_up_rpm=0.97 * engine.max_rpm, launch_rpm=(engine.idle_rpm + engine.max_rpm) / 2)
    _default(gearbox, shift_down_rpm=max(0.7 * gearbox.shift_up_rpm, 1.1 * engine.idle_rpm))
    _require_below("engine.idle_rpm", engine.idle_rpm, "half of engine.max_rpm", engine.max_rpm / 2)
    _require_below("gearbox.shift_up_rpm", gearbox.shift_up_rpm, "engine.max_rpm", engine.max_rpm)
    _require_below("gearbox.launch_rpm", gearbox.launch_rpm, "engine.max_rpm", engine.max_rpm)
    _require_below("engine.idle_rpm", engine.idle_rpm, "gearbox.launch_rpm", gearbox.launch_rpm)
    _require_below("engine.idle_rpm", engine.idle_rpm, "gearbox.shift_down_rpm", gearbox.shift_down_rpm)
    _require_below("gearbox.shift_down_rpm", gearbox.shift_down_rpm, "shift_up_rpm", gearbox.shift_up_rpm)


def _brakes(sheet: SpecSheet) -> None:
    chassis, grip = sheet.chassis, sheet.tyres.lengthwise.peak_grip
    locking = grip * chassis.mass * chassis.gravity * sheet.tyres.radius
    front_load = chassis.front_weight + grip * chassis.com_height / chassis.wheelbase
    # The front tyres lose grip under that load, so they lock first and the car stays straight.
    _default(sheet.brakes, bias=min(front_load, 0.95))
    _default(sheet.brakes, torque=BRAKE_RESERVE * locking)
    _default(sheet.handbrake, torque=HANDBRAKE_RESERVE * locking * (1 - chassis.front_weight))


def _shares(sheet: SpecSheet) -> None:
    differential = sheet.differential
    driven = {"front": 1.0, "rear": 0.0, "all": differential.front_share}[differential.drive]
    for name, front_share in (("drive", driven), ("brake", sheet.brakes.bias), ("handbrake", 0.0)):
        # Once one wheel states its weight, the wheels that state none get none.
        given = [getattr(wheel, name, None) is not None for wheel in sheet.wheels]
        stated = any(given)
        for wheel in sheet.wheels:
            alike = sum(other.front == wheel.front for other in sheet.wheels)
            share = (front_share if wheel.front else 1 - front_share) / alike
            _default(wheel, **{name: 0.0 if stated else share})
        total = sum(getattr(wheel, name) for wheel in sheet.wheels)
        if total == 0 and name == "drive":
            raise InputError("wheels: every drive is 0; at least one wheel must be driven")
        if total == 0 and stated and not all(given):
            raise InputError(
                f"wheels: every stated {name} is 0, and the others get none; state it on each wheel"
            )
        for wheel in sheet.wheels:
            setattr(wheel, name, getattr(wheel, name) / (total or 1.0))


def _steering(sheet: SpecSheet) -> None:
    chassis, sideways = sheet.chassis, sheet.tyres.sideways
    grip = (
        min(sideways.peak_grip, math.tan(math.radians(sheet.lean.max_angle)))
        if sheet.lean
        else sideways.peak_grip
    )
    reach = STEERING_RESERVE * grip * chassis.gravity * chassis.wheelbase
    speeds = math.sqrt(reach) * np.geomspace(1.0, 20.0, 40)
    angles = np.degrees(np.arctan(reach / speeds**2)) + (0 if sheet.lean else sideways.peak_slip / 2)
    _default(sheet.steering, max_angle=np.column_stack([speeds, np.minimum(angles, STEERING_LOCK)]).tolist())


def _check_forces(sheet: SpecSheet) -> None:
    """Refuse forces so large for the car's mass that no step could follow them."""
    chassis, air = sheet.chassis, sheet.air_control
    least = chassis.mass * (MIN_GYRATION * chassis.wheelbase) ** 2
    if min(chassis.inertia) < least:
        shown = ", ".join(f"{value:g}" for value in chassis.inertia)
        raise InputError(
            f"chassis.inertia = [{shown}] must each be at least {least:.3g} for this mass and size"
        )
    most = MAX_WING_LOADING * chassis.mass
    _require_below(
        "the size of chassis.downforce_area", abs(chassis.downforce_area), "the limit for this mass", most
    )
    for axis, inertia in zip(("roll", "pitch", "yaw") if air else (), chassis.inertia, strict=False):
        most = MAX_AIR_ACCELERATION * inertia
        _require_below(f"air_control.{axis}", getattr(air, axis), "the limit for this inertia", most)
