"""Drives the CommonRoad manoeuvres with cars built from its parameters. Nothing is fitted."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slipangle.physics import Simulation, load_car

DATA = Path(__file__).parent / "data" / "commonroad"
CARS = {"bmw_320i": "BMW 320i", "ford_escort": "Ford Escort"}
MANOEUVRES = ("step", "sine", "ramp")
SIGNALS = {"yaw_rate": "yaw rate", "ay": "lateral acceleration on the roll axis", "roll": "roll"}

SPEED, STEER_START = 20.0, 0.5
CONTROL_HZ, PHYSICS_HZ = 100, 200
FULL_STEER = 10.0
"""Degrees, at every speed."""
SLIDING_ANGLE = 0.7
"""rad. The reference's curve has no sliding point, so it is read near our default of 40 degrees."""
SLIDING_RATIO = 0.8
TRAVEL = 0.4
"""m. The reference has no hard stop, so ours is out of reach."""


def bound(car, manoeuvre, signal):
    """The largest error allowed. The Escort's reference has understeer that a rigid body lacks."""
    if signal == "roll":
        return 0.15
    return 0.12 if manoeuvre == "ramp" else {"bmw_320i": 0.05, "ford_escort": 0.08}[car]


class Match(NamedTuple):
    """Root mean squares from the start of the steering."""

    theirs: float
    ours: float
    error: float
    """Of the difference, over that of the reference."""


@functools.cache
def compare(car, manoeuvre):
    """A `Match` by signal. `ay` is on the roll axis; `ay_com`, at the centre of mass, has no bound."""
    reference = np.genfromtxt(DATA / car / f"{manoeuvre}_steer.csv", delimiter=",", names=True)
    ours, reference = drive(build_car(car), reference["steer"]), reference[1:]
    steering = reference["t"] >= STEER_START
    columns = {name: reference[name] for name in SIGNALS} | {"ay_com": reference["ay"]}
    return {name: _match(theirs[steering], ours[name][steering]) for name, theirs in columns.items()}


def _match(theirs, ours):
    reference, own, difference = np.sqrt(np.mean(np.square([theirs, ours, ours - theirs]), axis=1))
    return Match(reference, own, difference / reference)


def drive(car, angles):
    """Signals at every sample but the first. Each step holds the mean of the angles at its ends."""
    sim = Simulation(car, control_hz=CONTROL_HZ, physics_hz=PHYSICS_HZ)
    sim.place(speed=SPEED)
    rows = []
    for angle in (angles[:-1] + angles[1:]) / 2:
        sim.step(steer=np.degrees(angle) / FULL_STEER)
        rows.append(sim.telemetry("yaw_rate", "ay", "az", "roll", "roll_rate"))
    run = {name: np.array([row[name][0] for row in rows]) for name in rows[0]}
    # Our accelerometer rolls with the body; the reference's acceleration is level.
    level = run["ay"] * np.cos(run["roll"]) - run["az"] * np.sin(run["roll"])
    # The reference's tyres slip by its lateral velocity with no term for the body's roll rate. In a rigid
    # body the point that moves so is on the roll axis, and the centre of mass sways about it.
    sway = np.gradient(run["roll_rate"] * np.cos(run["roll"]), sim.dt) * car.chassis.com_height
    return run | {"ay": level + sway, "ay_com": level}


def build_car(name):
    given = json.loads((DATA / name / "params.json").read_text())
    bars = {f"anti_roll_{axle}": _anti_roll(given[axle]) for axle in ("front", "rear")}
    return load_car(
        {
            "name": name,
            "chassis": _chassis(given),
            "body": {"length": given["length"], "width": given["width"]},
            "wheels": _wheels(given),
            "suspension": bars | {"travel": TRAVEL},
            "tyres": _tyres(given["tyre"])
            | {"radius": given["wheel_radius"], "inertia": given["wheel_inertia"]},
            "engine": {"torque_curve": [[0, 0]], "max_rpm": 6000, "braking": 0},
            "gearbox": {"ratios": [1], "final_drive": 1},
            "differential": {"limited_slip": 0},
            "steering": {"max_angle": [[0, FULL_STEER]], "rate": 10_000, "ackermann": 0},
        }
    )


def _chassis(given):
    """One rigid body with the whole mass. Only the sprung mass rolls, so its moment sets the height."""
    return {
        "mass": given["mass"],
        "wheelbase": given["wheelbase"],
        "front_weight": 1 - given["a_total_mass"] / given["wheelbase"],
        "com_height": given["com_height_sprung"] * given["sprung_mass"] / given["mass"],
        "inertia": [given["inertia_roll_sprung"], given["inertia_pitch_sprung"], given["inertia_yaw"]],
        "drag_area": 0,
    }


def _wheels(given):
    return [
        {
            "x": end * given["wheelbase"],
            "y": side * axle["track"],
            "spring": axle["ride_rate_per_wheel_with_tyre"],
            "damper": axle["damper_rate_per_wheel"],
        }
        for end, axle in ((0.5, given["front"]), (-0.5, given["rear"]))
        for side in (0.5, -0.5)
    ]


def _anti_roll(axle):
    """The part of the axle's roll stiffness that its springs do not give."""
    return max(
        axle["roll_stiffness_with_tyre"] / axle["track"] ** 2 - axle["ride_rate_per_wheel_with_tyre"] / 2, 0
    )


def _tyres(tyre):
    lengthwise = {
        "stiffness": tyre["slip_stiffness_long_per_load"],
        "peak_slip": tyre["peak_slip_ratio"],
        "peak_grip": tyre["peak_mu_long"],
        "sliding_slip": SLIDING_RATIO,
        "sliding_grip": np.interp(SLIDING_RATIO, tyre["slip_ratio"], tyre["long_coefficient"]),
    }
    sideways = {
        "stiffness": tyre["slip_stiffness_lat_per_load"] * np.radians(1),
        "peak_slip": np.degrees(tyre["peak_slip_angle"]),
        "peak_grip": tyre["peak_mu_lat"],
        "sliding_slip": np.degrees(SLIDING_ANGLE),
        "sliding_grip": np.interp(SLIDING_ANGLE, tyre["slip_angle"], tyre["lat_coefficient"]),
    }
    plain = {"rear_grip": 1, "load_sensitivity": 0, "rolling_resistance": 0}
    return plain | {"lengthwise": lengthwise, "sideways": sideways}
