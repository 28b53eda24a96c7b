"""Acceleration, top speed and braking. A batch of drivers tries each, and the best run counts."""

from collections import deque

import numpy as np

from slipangle.physics import Car, Simulation
from slipangle.physics.tracks.building import GROUND_LENGTH
from slipangle.road_tests.rig import (
    DRIVER_HZ,
    KMH,
    MPH,
    Array,
    Feedback,
    G,
    Result,
    Signals,
    fallen,
    measured,
    missing,
    one_car,
    record,
    sweep,
    when,
)

SPRINTS = {f"zero_to_{mph}_mph": mph * MPH for mph in (30, 45, 60, 75)} | {"zero_to_100_kmh": 100 * KMH}
QUARTER_MILE = 402.336
BRAKING_SPEED = 60 * MPH

SLIP_TARGETS = (0.6, 0.8, 1.0, 1.4, 100.0)
"""Multiples of the tyre's peak slip. The last is a driver who never lifts."""
PEDAL_GAINS = (0.03, 0.1, 0.4, 1.5)
PEDAL_STARTS = (1.0, 0.75, 0.5, 0.3)
MAX_PITCH = 0.2
"""rad of wheelie, or of standing on the nose, that a driver allows."""
PITCH_FORESIGHT = 0.3
"""s ahead that a driver judges the pitch."""
STEER_PER_YAW = 1.0
PEDAL_SIGNALS = ("vx", "pitch_rate", "wheel_slip_ratio")

STAGING_TIME = 1.0
"""s on the brakes before the start, in which half of the drivers raise the revs."""
LAUNCH_TIME = 20.0
"""s after which the drivers act only every `CRUISE_STEPS` steps, which keeps a long run quick."""
CRUISE_STEPS = 6
MAX_RUN_TIME = 300.0
MAX_RUN_LENGTH = 0.95 * GROUND_LENGTH
LEVEL_SAMPLES = 50
LEVEL_GAIN = 3e-4
"""The speed has levelled off once it gains less than this share in `LEVEL_SAMPLES` samples."""
CLEAN_RUN_SHARE = 0.9
"""A run that ends under this share of the best speed has spun or fallen, and does not count."""
STANDSTILL = 0.05
"""m/s."""
SLOW_BRAKING_SHARE = 0.8
"""A car that cannot reach 60 mph brakes from this share of its top speed."""
STOPPED_SHARE = 0.02
"""Of the starting speed. What is left of the distance by then is 0.04%."""
MAX_BRAKING_TIME = 30.0


class _Pedal:
    """Drivers who press as hard as wheel slip and pitch allow, each with a style of their own."""

    def __init__(self, car: Car, direction: int, repeats: int = 1) -> None:
        _, targets, gains, starts = sweep(range(repeats), SLIP_TARGETS, PEDAL_GAINS, PEDAL_STARTS)
        self.count, self._direction = len(targets), direction
        self._slip = targets * car.tyres.lengthwise.peak_slip
        self._foot = Feedback(gains, 0.0, 1.0, start=starts)

    def __call__(self, now: Signals) -> Array:
        slip = (self._direction * now["wheel_slip_ratio"]).max(axis=1)
        pitch = -self._direction * (now["pitch"] + PITCH_FORESIGHT * now["pitch_rate"])
        # Near rest a slip ratio is huge, and unclipped it would make the driver lift right off.
        return self._foot(np.clip(1 - np.maximum(slip / self._slip, pitch / MAX_PITCH), -1, 1))


class _FlatOut:
    """Tells when the leading car has covered the quarter mile and stopped gaining speed."""

    def __init__(self, start: float) -> None:
        self._start, self._fastest = start, deque([0.0], maxlen=LEVEL_SAMPLES)

    def __call__(self, now: Signals) -> bool:
        self._fastest.append(max(self._fastest[-1], now["vx"].max()))
        level = self._fastest[-1] <= self._fastest[0] * (1 + LEVEL_GAIN) and now["time"][0] > LAUNCH_TIME
        lead, stuck = now["x"].max() - self._start, self._fastest[-1] < STANDSTILL
        return bool((level and (lead > QUARTER_MILE or stuck)) or lead > MAX_RUN_LENGTH)


def accelerate(car: Car) -> Result:
    """The sprints, the quarter mile and the top speed, from one standing start."""
    runs = _standing_starts(car)
    upright = ~np.logical_or.accumulate(fallen(runs))
    runs |= {"vx": runs["vx"] * upright, "x": (runs["x"] - runs["x"][0]) * upright}
    best = _best_start(runs)
    result = Result(curves={"acceleration": best | {"drive_force": best["wheel_force_x"].sum(axis=1)}})
    for name, speed in SPRINTS.items():
        result |= measured(name, when(best["vx"], speed, best["time"]), "never reaches this speed")
    for name, signal in ("quarter_mile_time", "time"), ("quarter_mile_speed", "vx"):
        reason = f"does not get there in {MAX_RUN_TIME:g} s"
        result |= measured(name, when(best["x"], QUARTER_MILE, best[signal]), reason)
    return result | _top_speed(runs)


def brake(car: Car, top_speed: float) -> Result:
    """The shortest stop from 60 mph, or from near the top speed of a slower car."""
    speed = BRAKING_SPEED if top_speed >= BRAKING_SPEED else SLOW_BRAKING_SHARE * top_speed
    runs = _stops(car, speed)
    runs["x"] -= runs["x"][0]
    distances = [
        when(-v, -STOPPED_SHARE * speed, x) for v, x in zip(runs["speed"].T, runs["x"].T, strict=True)
    ]
    clean = np.where(fallen(runs).any(axis=0), np.inf, distances)
    distance, reason = clean.min(), f"does not stop upright in {MAX_BRAKING_TIME:g} s"
    if np.isinf(distance):
        return missing(["braking_60_mph", "braking_g"], reason)
    figures = {"braking_60_mph": float(distance), "braking_g": float(speed**2 / (2 * distance * G))}
    result = Result(dict(figures), curves={"braking": one_car(runs, clean.argmin())})
    return result if speed == BRAKING_SPEED else result | missing(["braking_60_mph"], "never reaches 60 mph")


def _standing_starts(car: Car) -> Signals:
    pedal = _Pedal(car, 1, repeats=2)
    sim = Simulation(car, num_cars=pedal.count, control_hz=DRIVER_HZ)
    _stage(sim, revving=np.arange(pedal.count) >= pedal.count / 2)

    def driver(now: Signals) -> dict[str, Array | int]:
        steps = 1 if now["time"][0] < LAUNCH_TIME else CRUISE_STEPS
        return {"throttle": pedal(now), "steer": -STEER_PER_YAW * now["yaw"], "steps": steps}

    finished = _FlatOut(sim.telemetry("x")["x"].max())
    return record(sim, driver, MAX_RUN_TIME, *PEDAL_SIGNALS, "gear", "wheel_force_x", until=finished)


def _stage(sim: Simulation, revving: Array) -> None:
    """Wait on the brakes. A car that they cannot hold starts from idle instead."""
    sim.step(revving, brake=1.0, handbrake=1.0, steps=round(STAGING_TIME * DRIVER_HZ))
    sim.place(sim.telemetry("speed")["speed"] > STANDSTILL)


def _best_start(runs: Signals) -> Signals:
    """Of the runs that end near the top speed, the quickest over the quarter mile, or else the longest."""
    times = [when(x, QUARTER_MILE, runs["time"][:, 0]) for x in runs["x"].T]
    spoilt = runs["vx"][-1] < CLEAN_RUN_SHARE * runs["vx"][-1].max()
    return one_car(runs, np.lexsort([-runs["x"][-1], times, spoilt])[0])


def _top_speed(runs: Signals) -> Result:
    speed = runs["vx"][-LEVEL_SAMPLES:].mean(axis=0).max()
    if speed < STANDSTILL:
        return missing(["top_speed"], "does not drive off")
    cut_short = runs["x"].max() >= MAX_RUN_LENGTH or runs["time"].max() >= MAX_RUN_TIME - 1 / DRIVER_HZ
    return Result({"top_speed": float(speed)}, {"top_speed": "at the end of the run"} if cut_short else {})


def _stops(car: Car, speed: float) -> Signals:
    pedal = _Pedal(car, -1)
    sim = Simulation(car, num_cars=pedal.count, control_hz=DRIVER_HZ)
    sim.place(speed=speed)

    def driver(now: Signals) -> dict[str, Array]:
        return {"brake": pedal(now), "steer": -STEER_PER_YAW * now["yaw"]}

    def stopped(now: Signals) -> bool:
        return bool(now["speed"].max() < STOPPED_SHARE * speed)

    return record(sim, driver, MAX_BRAKING_TIME, *PEDAL_SIGNALS, until=stopped)
