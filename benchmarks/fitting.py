"""Fits a car to a real log, and exits with an error if it misses a bound.

The log is a CSV file at an even rate, with time, steer_angle, vx, vy and yaw_rate in SI units. It is fitted
whole and scored by the fit itself. Then its first two thirds are fitted, and the written file is tried on the
last third through `Simulation` alone, with no lead-in and no allowance for the sensors.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from slipangle.physics import Simulation, fit_car

MAX_YAW_RATE, MAX_SLIP_ANGLE, MAX_SECONDS = 1.7, 0.5, 60.0
"""deg/s, deg and s of CPU."""
PIECE, BETWEEN_STARTS = 2.0, 0.25


def open_loop(car: Path, log: np.ndarray) -> tuple[float, float]:
    """The RMS errors of yaw rate and slip angle, over pieces that each start from the logged state."""
    hz = round(1 / np.median(np.diff(log["time"])))
    steps = round(PIECE * hz)
    rows = np.arange(0, len(log) - steps, round(BETWEEN_STARTS * hz))
    sim, first, still, errors = Simulation(car, num_cars=len(rows), control_hz=hz), log[rows], 0 * rows, []
    velocity, omega = np.c_[first["vx"], first["vy"], still], np.c_[still, still, first["yaw_rate"]]
    sim.place(distance=1000, velocity=velocity, angular_velocity=omega)
    for step in range(steps):
        sim.step(speed=log["vx"][rows + step], steer_angle=log["steer_angle"][rows + step])
        now, logged = sim.telemetry("yaw_rate", "slip_angle"), log[rows + step + 1]
        slip = np.arctan2(logged["vy"], logged["vx"])
        errors.append([now["yaw_rate"] - logged["yaw_rate"], now["slip_angle"] - slip])
    return tuple(np.sqrt(np.mean(np.square(errors), axis=(0, 2))))


def report(label: str, errors: tuple[float, float]) -> bool:
    yaw_rate, slip_angle = np.degrees(errors)
    print(f"| {label} | {yaw_rate:.2f} | {slip_angle:.2f} |", flush=True)
    return bool(yaw_rate <= MAX_YAW_RATE and slip_angle <= MAX_SLIP_ANGLE)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--car", type=Path, default=Path(__file__).with_name("ferrari_250lm.toml"))
    given = parser.parse_args()
    fit, seconds = fit_car(given.log, given.car), time.process_time()
    print("| Test | Yaw rate, deg/s | Slip angle, deg |\n|---|---|---|")
    report(
        "Spec sheet, by the fit's own score",
        (fit.sheet_scores["yaw_rate_rmse"], fit.sheet_scores["slip_angle_rmse"]),
    )
    sound = report("Fitted, by its own score", (fit.scores["yaw_rate_rmse"], fit.scores["slip_angle_rmse"]))
    lines, log = given.log.read_text().splitlines(), np.genfromtxt(given.log, delimiter=",", names=True)
    with tempfile.TemporaryDirectory() as folder:
        early, car, split = Path(folder, "early.csv"), Path(folder, "car.toml"), 2 * len(log) // 3
        early.write_text("\n".join(lines[: 1 + split]))
        fit_car(early, given.car).save(car)
        sound &= report("Fitted to two thirds, on the last third", open_loop(car, log[split:]))
    print(f"\nThe first fit took {seconds:.0f} s of CPU, from the start of Python.")
    return sound and seconds <= MAX_SECONDS


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
