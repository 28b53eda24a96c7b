"""Turns a car's settings into the numbers that the kernel reads: SI units, from the centre of mass."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.car import AirControl, Car, Jump, Stunts
from slipangle.physics.cars.derive import RPM, SpecSheet, com_forward, complete, driven_radius
from slipangle.physics.common.errors import InputError
from slipangle.physics.parts.curves import CURVE_STEPS
from slipangle.physics.parts.gearbox import WHEELSPIN_ALLOWANCE

Floats = NDArray[np.float64]
AIR_DENSITY = 1.2
HUNTING_MARGIN = 0.95
"""A downshift must leave the engine this far under the speed at which it could shift up again."""
AXLE_TOLERANCE = 1e-3
STANDARD_GRAVITY = 9.81
USUAL_TYRE_RATE = 400.0
"""m/s2. Stiffer tyres draw a warning instead of more substeps."""
MAX_SUBSTEPS = 32
MAX_PHASE_STEP = 0.5
"""rad of the quickest suspension mode per step. The integrator is unstable at 2."""
MAX_DECAY_STEP = 0.7
"""Share of a motion that the dampers may remove in one step. They overshoot at 1."""


@dataclass(frozen=True)
class PackedCar:
    """One car, ready for the kernel."""

    sheet: SpecSheet
    spec: dict[str, Any]
    """Values by the name of their field in `Spec`."""
    wheels: dict[str, Floats]
    """One value per wheel, by the name of their field in `WheelSpec`."""
    curves: dict[str, Floats]
    """Evenly spaced samples, by the name of their `Curve` field in `Spec`."""
    gears: Floats
    """The overall ratio and downshift speed of reverse, then of each forward gear."""

    def optional_parts(self) -> dict[str, bool]:
        """Which of the kernel's optional stages this car needs."""
        sheet = self.sheet
        return {
            "anti_lock": sheet.assists.abs,
            "traction_control": sheet.assists.traction_control,
            "direct_drive": bool(sheet.direct_drive),
            "tilt_limit": self.spec["tilt_limit"] < math.pi,
            "lean": bool(sheet.lean),
            "flight": bool(sheet.jump or sheet.air_control or sheet.stunts),
        }

    def tipping(self) -> float:
        """The sideways acceleration in g that lifts the inner wheels of a rigid car."""
        loads, sideways = self.wheels["static_load"], self.wheels["droop"][:, 1]
        half_track = (loads * np.abs(sideways - self.spec["body.centre"][1])).sum() / loads.sum()
        return float(max(half_track - abs(self.sheet.chassis.com_left), 0.0) / self.spec["ride_height"])

    def substeps(self, step: float) -> int:
        """Into how many parts a step must be cut for the suspension to stay accurate."""
        up = np.array([0.0, 0.0, 1.0])
        springs = np.abs(_modes(self, up, self.wheels["spring"] + 2 * self.wheels["anti_roll"]))
        dampers = _modes(self, up, self.wheels["damper"])
        # A small car drives slowly, so its tyres must be quick down to a lower speed.
        tyres = min(self.tyre_rate, USUAL_TYRE_RATE) / math.sqrt(STANDARD_GRAVITY * self.spec["wheelbase"])
        needed = math.ceil(step * max(math.sqrt(springs) / MAX_PHASE_STEP, dampers / MAX_DECAY_STEP, tyres))
        if needed > MAX_SUBSTEPS:
            raise InputError(
                f"car {self.sheet.name!r} needs {needed} substeps at physics_hz = {1 / step:g}, and at most "
                f"{MAX_SUBSTEPS} are allowed; soften the suspension, or raise chassis.inertia or physics_hz"
            )
        return max(needed, 1)

    @functools.cached_property
    def tyre_rate(self) -> float:
        """m/s2: divided by speed, the quickest rate at which the tyres damp a motion of the chassis."""
        along, across = (self.spec[f"{way}.shape"] * self.spec[f"{way}.grip"] for way in ("along", "across"))
        grip = self.wheels["static_load"] * self.wheels["grip"]
        return max(
            _modes(self, np.array([1.0, 0.0, 0.0]), grip * along * self.spec["along.per_peak"]),
            _modes(self, np.array([0.0, 1.0, 0.0]), grip * across * self.spec["across.per_peak"]),
        )


def _modes(fit: PackedCar, direction: Floats, rates: Floats) -> float:
    """The largest eigenvalue of the chassis held by one spring or damper at each contact patch."""
    patches = fit.wheels["droop"] * [1, 1, 0] - [0, 0, fit.spec["ride_height"]]
    levers = np.hstack([np.tile(direction, (len(patches), 1)), np.cross(patches, direction)])
    levers /= np.sqrt([fit.spec["mass"]] * 3 + list(fit.spec["inertia"]))
    if fit.sheet.lean:
        levers[:, 3] = 0.0  # the rider takes over the roll
    return float(np.linalg.eigvalsh(levers.T @ (levers * rates[:, None]))[-1])


@functools.lru_cache(maxsize=256)
def pack_car(car: Car) -> PackedCar:
    sheet = complete(car)
    torque, top = np.array(sheet.engine.torque_curve), sheet.engine.max_rpm
    angles = np.array(sheet.steering.max_angle)
    fastest = max(angles[-1, 0], 1.0)
    steps = np.linspace(0.0, 1.0, CURVE_STEPS + 1)
    curves = {
        "torque": np.interp(steps * top, *torque.T),
        "lock": np.radians(np.interp(steps * fastest, *angles.T)),
    }
    spans = {"torque.per_input": CURVE_STEPS / (top * RPM), "lock.per_input": CURVE_STEPS / fastest}
    spec = (
        _chassis(sheet)
        | _body(sheet)
        | _tyres(sheet)
        | _drivetrain(sheet)
        | _aids(sheet)
        | _flight(sheet)
        | spans
    )
    return PackedCar(sheet, spec, _wheels(sheet), curves, _gears(sheet))


def _centre_of_mass(sheet: SpecSheet) -> Floats:
    chassis = sheet.chassis
    return np.array([com_forward(sheet), chassis.com_left, chassis.com_height + sheet.suspension.ride_offset])


def _chassis(sheet: SpecSheet) -> dict[str, Any]:
    chassis = sheet.chassis
    same = ("mass", "inertia", "gravity", "linear_damping", "angular_damping", "wheelbase", "wheel_reaction")
    return {name: getattr(chassis, name) for name in same} | {
        "scale": chassis.wheelbase,
        "ride_height": _centre_of_mass(sheet)[2],
        "drag": AIR_DENSITY / 2 * chassis.drag_area,
        "downforce": AIR_DENSITY / 2 * chassis.downforce_area,
        "downforce_arm": chassis.wheelbase * (chassis.downforce_front - chassis.front_weight),
        "travel": sheet.suspension.travel,
        "steer_rate": math.radians(sheet.steering.rate),
        "ackermann": sheet.steering.ackermann,
    }


def _body(sheet: SpecSheet) -> dict[str, Any]:
    body = sheet.body
    middle = (body.height + body.clearance) / 2 + sheet.suspension.ride_offset
    half = np.array([body.length, body.width, body.height - body.clearance]) / 2
    ends = max(half[0], *(abs(wheel.x) + wheel.radius for wheel in sheet.wheels))
    sides = max(half[1], *(abs(wheel.y) + wheel.width / 2 for wheel in sheet.wheels))
    top = max(middle + half[2], *(2 * wheel.radius for wheel in sheet.wheels))
    return {
        "body.centre": np.array([0.0, 0.0, middle]) - _centre_of_mass(sheet),
        "body.half": half,
        "outline.centre": np.array([0.0, 0.0, top / 2]) - _centre_of_mass(sheet),
        "outline.half": np.array([ends, sides, top / 2]),
        "friction": body.friction,
        "restitution": body.restitution,
        "impact_threshold": body.impact_threshold,
    }


def _tyres(sheet: SpecSheet) -> dict[str, Any]:
    tyres = sheet.tyres
    spec = {
        "load_sensitivity": tyres.load_sensitivity,
        "ray_probe": tyres.probe == "ray",
        "rolling_resistance": tyres.rolling_resistance,
        "per_mean_load": len(sheet.wheels) / (sheet.chassis.mass * sheet.chassis.gravity),
    }
    # The kernel's sideways slip is the tangent of the slip angle.
    ways = (("along", tyres.lengthwise, 1.0, float), ("across", tyres.sideways, math.radians(1), math.tan))
    for way, curve, scale, as_slip in ways:
        peak = as_slip(curve.peak_slip * scale)
        spec[f"{way}.per_peak"] = 1 / peak
        spec[f"{way}.grip"] = curve.peak_grip
        spec[f"{way}.shape"] = curve.stiffness / scale * peak / curve.peak_grip
        spec[f"{way}.per_fall"] = 1 / (as_slip(curve.sliding_slip * scale) / peak - 1)
        spec[f"{way}.loss"] = 1 - curve.sliding_grip / curve.peak_grip
    return spec


def _drivetrain(sheet: SpecSheet) -> dict[str, Any]:
    engine, gearbox = sheet.engine, sheet.gearbox
    same = ("efficiency", "automatic", "shift_time", "clutch_torque", "reverse_below")
    return {name: getattr(gearbox, name) for name in same} | {
        "direct_drive": bool(sheet.direct_drive),
        "engine_inertia": engine.inertia,
        "engine_braking": engine.braking,
        "throttle_rate": 1 / max(engine.throttle_time, 1e-6),
        "idle_speed": engine.idle_rpm * RPM,
        "max_speed": engine.max_rpm * RPM,
        "launch_speed": gearbox.launch_rpm * RPM,
        "shift_up_speed": gearbox.shift_up_rpm * RPM,
        "top_gear": len(gearbox.ratios),
        "limited_slip": sheet.differential.limited_slip,
    }


def _aids(sheet: SpecSheet) -> dict[str, Any]:
    return {
        "anti_lock": sheet.assists.abs,
        "traction_control": sheet.assists.traction_control,
        "handbrake_above": sheet.handbrake.automatic_above,
        "tilt_limit": math.radians(sheet.chassis.tilt_limit),
        "max_lean": math.radians(sheet.lean.max_angle) if sheet.lean else 0.0,
    }


def _flight(sheet: SpecSheet) -> dict[str, Any]:
    jump, air, stunts = (
        sheet.jump or Jump(speed=0),
        sheet.air_control or AirControl(),
        sheet.stunts or Stunts(),
    )
    return {
        "jump.speed": jump.speed,
        "jump.spin": math.radians(jump.spin),
        "jump.charge_rate": 1 / jump.charge_time,
        "jump.min_charge": jump.min_charge,
        "air.fitted": bool(sheet.air_control),
        "air.torque": [air.roll, air.pitch, air.yaw],
        "air.damping": [air.roll_damping, air.pitch_damping, 0.0],
        "air.min_damping": air.min_damping,
        "stunt.fitted": bool(sheet.stunts),
        "stunt.time": stunts.air_time,
        "stunt.distance": stunts.distance,
        "stunt.height": stunts.height,
        "stunt.turned": np.radians([stunts.roll, stunts.pitch, stunts.spin]),
    }


def _gears(sheet: SpecSheet) -> Floats:
    gearbox, ratios = sheet.gearbox, np.array(sheet.gearbox.ratios)
    steady = HUNTING_MARGIN * gearbox.shift_up_rpm / WHEELSPIN_ALLOWANCE * ratios[1:] / ratios[:-1]
    down = np.concatenate([[0.0, 0.0], np.minimum(steady, gearbox.shift_down_rpm)]) * RPM
    radius = driven_radius(sheet)
    return np.column_stack([np.array([-gearbox.reverse, *ratios]) * gearbox.final_drive / radius, down])


def _wheels(sheet: SpecSheet) -> dict[str, Floats]:
    suspension, brakes = sheet.suspension, sheet.brakes
    each = {
        name: np.array([getattr(wheel, name) for wheel in sheet.wheels]) for name in vars(sheet.wheels[0])
    }
    twins = _twins(each["x"], each["y"])
    bars = np.where(each["front"], suspension.anti_roll_front, suspension.anti_roll_rear)
    droop = np.column_stack([each["x"], each["y"], -each["load"] / each["spring"]]) - _centre_of_mass(sheet)
    return {name: each[name] for name in ("radius", "spring", "damper", "drive", "steer", "grip")} | {
        "droop": droop,
        "face": np.sign(each["y"]) * each["width"] / 2,
        "static_load": each["load"],
        "mass": each["inertia"] / each["radius"] ** 2,
        "brake": each["brake"] * brakes.torque / each["radius"],
        "handbrake": each["handbrake"] * sheet.handbrake.torque / each["radius"],
        "handbrake_loss": (each["handbrake"] > 0) * (1 - sheet.handbrake.grip),
        "flatness": np.maximum(2 * each["radius"] / each["width"] - 1, 0),
        "anti_roll": np.where(twins != np.arange(len(twins)), bars, 0.0),
        "twin": twins,
    }


def _twins(x: Floats, y: Floats) -> NDArray[np.intp]:
    """Each wheel's partner on its axle: its mirror image, or itself if it has none."""
    twins = np.arange(len(x))
    mirrored = np.hypot(x - x[:, None], y + y[:, None]) < AXLE_TOLERANCE
    for left, right in np.argwhere(mirrored & (y[:, None] > AXLE_TOLERANCE)):
        if twins[left] == left and twins[right] == right:
            twins[left], twins[right] = right, left
    return twins
