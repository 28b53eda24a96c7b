"""The skid pad and the step steer."""

import math

import numpy as np

from slipangle.physics import Car, Simulation
from slipangle.road_tests.rig import (
    DRIVER_HZ,
    KMH,
    Array,
    Feedback,
    G,
    Result,
    Signals,
    fallen,
    missing,
    record,
    sweep,
    when,
)

PAD_RADIUS = 30.0
FULL_SIZE = 1.2
"""m of wheelbase. Shorter cars get a circle in proportion, and speeds that give the same g on it."""
START_DISTANCE = 1000.0
"""m along the proving ground, so that no circle leaves it."""
TURN_SIGNALS = ("yaw_rate", "pitch_rate", "steer_angle", "slip_angle")
THROTTLE_GAIN = 5.0
"""Throttle per share of speed that is lacking."""
STEADY_SAMPLES = 2 * DRIVER_HZ
"""The end of a run, over which it must be steady and is measured."""
SPEED_SPREAD, TURN_SPREAD = 0.01, 0.05
"""In a steady run, speed and rate of turn range over at most these shares of their means."""

MAX_PAD_G = 5.0
PAD_SPEEDS = 40
STEER_GAINS = (0.05, 0.15, 0.5, 1.5)
"""Steer per share of the rate of turn that is lacking."""
TURN_IN_TIME, PAD_TIME = 3.0, 14.0
RADIUS_TOLERANCE = 0.01
MAX_SLIP_ANGLE = math.radians(20)
"""Beyond this the car is drifting."""

STEP_SPEED = 80 * KMH
STEP_SPEED_SHARE = 0.7
"""Of the top speed, at most."""
STEP_G = 0.4
STEP_GRIP_SHARE = 0.5
"""Of the skid pad's g, at most, so that the tyres stay near their linear range."""
STEP_INPUTS = np.geomspace(0.005, 1.0, 128)
RUN_UP_TIME, STEP_TIME = 3.0, 5.0
RESPONSE_SHARE = 0.9
STEP_FIGURES = ("step_steer_speed", "step_steer_g", "yaw_gain", "yaw_response_time", "yaw_overshoot")


def skid_pad(car: Car, top_speed: float) -> Result:
    """The highest steady speed on the circle: one batch finds it roughly, and a second closely."""
    radius = PAD_RADIUS * _scale(car)
    speeds, gap = np.linspace(
        0, min(top_speed, math.sqrt(MAX_PAD_G * G * radius)), PAD_SPEEDS + 1, retstep=True
    )
    rough = _circle(car, radius, speeds[1:])
    if not rough["held"].any():
        return missing(["skidpad_g", "skidpad_radius"], f"cannot hold a circle of {radius:.3g} m radius")
    close = _circle(car, radius, rough["speed"][rough["held"]].max() + gap * np.linspace(0, 2, PAD_SPEEDS))
    held = {name: np.concatenate([laps[name][laps["held"]] for laps in (rough, close)]) for name in rough}
    figures: dict[str, float | None] = {"skidpad_g": float(held["g"].max()), "skidpad_radius": radius}
    notes = {"skidpad_g": "falls over if driven faster"} if close["fell"].any() else {}
    return Result(figures, notes, {"skid_pad": {name: v[held["g"].argsort()] for name, v in held.items()}})


def step_steer(car: Car, top_speed: float, skidpad_g: float | None) -> Result:
    """The answer to a sudden steer input, of the size that settles nearest to 0.4 g."""
    speed = min(STEP_SPEED * math.sqrt(_scale(car)), STEP_SPEED_SHARE * top_speed)
    runs = _steps(car, speed)
    ends = _steady_state(runs)
    usable = ends["steady"] & (ends["turn"] > 0) & (ends["steer_angle"] != 0)
    if not usable.any():
        return missing(STEP_FIGURES, "does not settle into a turn")
    wanted = min(STEP_G, STEP_GRIP_SHARE * (skidpad_g or np.inf))
    row = np.where(usable, abs(ends["g"] - wanted), np.inf).argmin()
    time = runs["time"][:, row]
    yaw_rate, settled = _yaw_rate(runs)[:, row], ends["turn"][row]
    response, overshoot = when(yaw_rate, RESPONSE_SHARE * settled, time), max(yaw_rate.max() / settled - 1, 0)
    values = (speed, ends["g"][row], settled / ends["steer_angle"][row], response, overshoot)
    curve = {"time": time, "yaw_rate": yaw_rate}
    return Result(dict(zip(STEP_FIGURES, map(float, values), strict=True)), curves={"step_steer": curve})


def _scale(car: Car) -> float:
    return min(car.chassis.wheelbase / FULL_SIZE, 1.0)


def _yaw_rate(signals: Signals) -> Array:
    """About the vertical: a motorcycle's own yaw axis leans with it."""
    roll = signals["roll"]
    return np.asarray(signals["yaw_rate"] * np.cos(roll) + signals["pitch_rate"] * np.sin(roll))


def _rolling_start(car: Car, speeds: Array) -> Simulation:
    sim = Simulation(car, num_cars=len(speeds), control_hz=DRIVER_HZ)
    sim.place(distance=START_DISTANCE, speed=speeds)
    return sim


def _circle(car: Car, radius: float, tried: Array) -> Signals:
    """Drive the circle at each speed with each style of steering, and say how each run ends."""
    speeds, gains = sweep(tried, STEER_GAINS)
    foot, hands = Feedback(THROTTLE_GAIN, 0.0, 1.0), Feedback(gains, -1.0, 1.0)

    def driver(now: Signals) -> dict[str, Array]:
        wanted = np.minimum(now["time"] / TURN_IN_TIME, 1.0) * now["speed"] / radius
        lacking = (wanted - _yaw_rate(now)) * radius / speeds
        return {"throttle": foot(1 - now["speed"] / speeds), "steer": hands(lacking)}

    ends = _steady_state(record(_rolling_start(car, speeds), driver, PAD_TIME, *TURN_SIGNALS))
    on_circle = abs(ends["turn"] * radius - ends["speed"]) < RADIUS_TOLERANCE * ends["speed"]
    return ends | {"held": ends["steady"] & on_circle}


def _steps(car: Car, speed: float) -> Signals:
    sim, foot = _rolling_start(car, np.full(len(STEP_INPUTS), speed)), Feedback(THROTTLE_GAIN, 0.0, 1.0)

    def cruise(now: Signals) -> dict[str, Array]:
        return {"throttle": foot(1 - now["speed"] / speed)}

    record(sim, cruise, RUN_UP_TIME)
    return record(sim, lambda now: cruise(now) | {"steer": STEP_INPUTS}, STEP_TIME, *TURN_SIGNALS)


def _steady_state(runs: Signals) -> Signals:
    """Means over the end of each run. The rate of turn is that of the path, so a slide does not count."""
    end = {name: values[-STEADY_SAMPLES:] for name, values in runs.items()}
    course = np.unwrap(np.angle(np.diff(end["x"] + 1j * end["y"], axis=0)), axis=0)
    turn, speed = np.polyfit(end["time"][1:, 0], course, 1)[0], end["speed"].mean(axis=0)
    fell = np.asarray(fallen(runs).any(axis=0))
    steady = (
        (np.ptp(end["speed"], axis=0) < SPEED_SPREAD * speed)
        & (np.ptp(_yaw_rate(end), axis=0) < TURN_SPREAD * abs(turn))
        & (abs(end["slip_angle"]).max(axis=0) < MAX_SLIP_ANGLE)
    )
    means = {
        "speed": speed,
        "turn": turn,
        "g": speed * turn / G,
        "steer_angle": end["steer_angle"].mean(axis=0),
    }
    return means | {"steady": steady & ~fell, "fell": fell}
