"""Logs of drives whose truth is known: from a textbook single-track model, and from our own physics."""

import functools
from typing import NamedTuple

import numpy as np

from slipangle.physics import Simulation

G = 9.81


class Bicycle(NamedTuple):
    """Linear tyres, with stiffness as force over load per radian."""

    mass: float
    inertia: float
    ahead: float
    behind: float
    front: float
    rear: float
    speeds: tuple[float, float]
    lag: float = 0.0
    delay: float = 0.0
    scale: float = 1.0
    offset: float = 0.0


ROAD_CAR = Bicycle(1060, 1400, 1.12, 1.19, 15.0, 19.0, (10, 26))
MODEL_CAR = Bicycle(3.5, 0.06, 0.165, 0.165, 5.0, 6.5, (1.5, 4.5), lag=0.1, delay=0.04)


def wander(time, seed, low=0.1, high=1.2):
    """From about -1 to 1, with frequencies between these two."""
    rng = np.random.default_rng(seed)
    rates, phases = np.geomspace(low, high, 7), rng.uniform(0, 2 * np.pi, 7)
    return np.sin(2 * np.pi * rates * np.asarray(time)[..., None] + phases).sum(axis=-1) / 4


@functools.cache
def bicycle_log(car=ROAD_CAR, seconds=30, hz=50, cornering=4.0):
    """`steer_angle` is the command. Integrated at 1 kHz."""
    time, wheelbase = np.arange(seconds * 1000) / 1000, car.ahead + car.behind
    speed = np.mean(car.speeds) + np.ptp(car.speeds) / 2 * np.sin(2 * np.pi * time / 24)
    command = wander(time, 0) * np.minimum(cornering * wheelbase / speed**2, 0.3)
    arriving, rows = car.scale * np.interp(time - car.delay, time, command) + car.offset, []
    angle = vy = rate = 0.0
    for vx, target in zip(speed.tolist(), arriving.tolist(), strict=True):
        angle += (target - angle) * (0.001 / car.lag if car.lag else 1)
        front = car.front * G * car.behind / wheelbase * (angle - (vy + car.ahead * rate) / vx)
        rear = car.rear * G * car.ahead / wheelbase * (car.behind * rate - vy) / vx
        rows.append((vy, rate, front + rear))
        vy += 0.001 * (front + rear - vx * rate)
        rate += 0.001 * (car.ahead * front - car.behind * rear) * car.mass / car.inertia
    log = {"time": time, "steer_angle": command, "speed": speed, "ax": np.gradient(speed, time)}
    log |= dict(zip(("vy", "yaw_rate", "ay"), np.transpose(rows), strict=True))
    return {name: values[:: 1000 // hz] for name, values in log.items()}


def simulated_log(car, seconds, speeds, cornering, hz=60, seed=0):
    """A driver weaves, and works the pedals between two speeds."""
    sim, rows, pedal, is_speeding_up = Simulation(car, control_hz=hz), [], 0.0, True
    sim.place(speed=speeds[0], distance=5000)
    names = "time", "steer_angle", "vx", "vy", "yaw_rate", "ax", "ay", "gear"
    time = np.arange(seconds * hz) / hz
    for weave, mood in zip(wander(time, seed), wander(time, seed + 1, 0.05, 0.4), strict=True):
        now = {name: values[0] for name, values in sim.telemetry(*names).items()}
        is_speeding_up = now["vx"] < (speeds[1] if is_speeding_up else speeds[0])
        before, pedal = (
            pedal,
            pedal
            + np.clip((0.6 + 0.4 * mood if is_speeding_up else 0.2 * mood - 0.08) - pedal, -3 / hz, 3 / hz),
        )
        rows.append(
            now | {"throttle": np.clip((before + pedal) / 2, 0, 1), "brake": max(-(before + pedal) / 2, 0)}
        )
        angle = weave * min(cornering * sim.cars[0].chassis.wheelbase / now["vx"] ** 2, 0.3)
        sim.step(max(pedal, 0), max(-pedal, 0), steer_angle=angle)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def noisy(log, seed=0, **deviations):
    rng = np.random.default_rng(seed)
    return log | {name: log[name] + rng.normal(0, each, len(log[name])) for name, each in deviations.items()}


def only(log, *names):
    return {name: log[name] for name in names}


def write_csv(path, columns, between=""):
    """`between` goes below the header. NaN is written as a blank."""
    rows = (
        ",".join("" if each != each else str(each) for each in row)
        for row in zip(*columns.values(), strict=True)
    )
    path.write_text("\n".join(filter(None, [",".join(columns), between, *rows])) + "\n", encoding="utf-8")
    return path
