"""Trains the racer that drives any car, and scores one on the presets and on spec sheets that it never saw.

    python benchmarks/any_car.py train RUN [--steps N] [--seed S]
    python benchmarks/any_car.py score POLICY CIRCUITS

`train` leaves RUN/any-car.npz. `score` takes that, or `any-car` for the shipped one, and a folder of track
files. It prints a Markdown table, and exits with 1 if a preset, or the sheets together, are under the floor.
"""

import argparse
import dataclasses
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from slipangle.agents import TrainConfig, evaluate, train
from slipangle.envs.policies.trained import read_policy
from slipangle.envs.tasks.racing import RACING_1
from slipangle.physics import Car, load_car
from slipangle.physics.cars.loading import PRESETS
from slipangle.physics.packing.checks import TuningWarning

ENV_ID = RACING_1.env_id
FOUR_WHEELED = [name for name in PRESETS if name not in ("motorcycle", "truck", "tractor", "crawler")]
TRAINING_SHEETS, TEST_SHEETS = 400, 24
TRAINING_PRESETS = [*FOUR_WHEELED, "drifter", "drifter"] * 14
"""The drifter is the only car that oversteers at the limit, which takes more practice."""
TEST_SEED = 2**32
SLOWEST_RATIO, FLOOR, STARTS = 1.15, 0.9, 4
EVEN_PHYSICS_HZ = 240
"""The cars of a batch take the same substeps, and `f1tenth` needs these."""


def draw_sheet(random: np.random.Generator, name: str) -> Car:
    """From a city car or a van to a racer with wings. Half leave the tyres to the defaults."""
    between, chance = random.uniform, lambda share: bool(random.random() < share)
    wheelbase, drive = between(2.0, 3.5), str(random.choice(["rear", "rear", "front", "all"]))
    mass, has_wings = wheelbase**2 * between(90, 290), chance(0.15)
    power = mass * np.exp(between(np.log(40), np.log(230 if drive == "front" else 480)))
    max_rpm, drag_area, radius = between(4500, 9000), between(0.5, 1.3), between(0.27, 0.4)
    torque, track_width = power / (0.75 * max_rpm * np.pi / 30), between(1.35, 1.75)
    top_speed = (power / (0.6 * drag_area)) ** (1 / 3) * between(0.9, 1.25)
    sheet: dict[str, Any] = {
        "name": name,
        "chassis": {
            "mass": mass,
            "wheelbase": wheelbase,
            "track_width": track_width,
            "front_weight": between(
                *{"rear": (0.38, 0.56), "front": (0.54, 0.66), "all": (0.42, 0.61)}[drive]
            ),
            "com_height": track_width * (between(0.18, 0.28) if has_wings else between(0.24, 0.43)),
            "drag_area": drag_area,
            "downforce_area": between(0.3, 3.5) if has_wings else 0.0,
        },
        "engine": {
            "torque_curve": [
                [1000, torque * between(0.5, 0.9)],
                [0.6 * max_rpm, torque],
                [max_rpm, 0.75 * torque],
            ],
            "max_rpm": max_rpm,
        },
        "gearbox": {
            "ratios": np.geomspace(between(2.8, 5.5), 1.0, random.integers(4, 8)).tolist(),
            "final_drive": max_rpm * np.pi / 30 * radius / top_speed,
            "shift_time": between(0.05, 0.4),
        },
        "differential": {"drive": drive} | ({"limited_slip": between(0, 0.7)} if chance(0.4) else {}),
        "assists": {"abs": chance(0.3), "traction_control": chance(0.15)},
        "tyres": {"radius": radius},
    }
    if has_wings or chance(0.45):
        grip = between(1.0, 1.6) if has_wings else between(0.7, 1.1)
        sheet["tyres"] |= {
            "rear_grip": between(1.0, 1.15),
            "sideways": {
                "peak_grip": grip,
                "stiffness": grip * between(0.28, 0.4),
                "peak_slip": between(6, 10),
            },
            "lengthwise": {"peak_grip": grip * between(1.0, 1.25), "stiffness": grip * between(18, 24)},
        }
    return load_car(sheet)


def draw_sheets(count: int, seed: int) -> list[Car]:
    random = np.random.default_rng(seed)
    return [draw_sheet(random, f"sheet-{number}") for number in range(count)]


def train_racer(run: Path, steps: int, seed: int, threads: int) -> None:
    cars = [*TRAINING_PRESETS, *(each.stated() for each in draw_sheets(TRAINING_SHEETS, seed))]
    sensors = (*RACING_1.settings().sensors, "specs")
    env = {"car": cars, "sensors": sensors, "physics_hz": EVEN_PHYSICS_HZ}
    ppo = {"net_arch": [192, 192]}
    config = TrainConfig(
        task=ENV_ID, steps=steps, seed=seed, env=env, ppo=ppo, threads=threads, validation_episodes=len(cars)
    )
    train(config, run, resume=run.exists())
    policy = read_policy(run)
    kept = {name: value for name, value in policy.header.env.items() if name not in ("car", "physics_hz")}
    dataclasses.replace(policy, header=policy.header.model_copy(update={"env": kept})).save(
        run / "any-car.npz"
    )


def score_row(label: str, policy: str, cars: list[Any], circuits: list[Path]) -> float:
    """The share of flying laps that are finished within the slowest ratio."""
    episodes = STARTS * len(circuits)
    results = [evaluate(ENV_ID, policy, episodes, flying=True, car=car, track=circuits) for car in cars]
    ratios = np.array([each["line_ratio"] or np.nan for result in results for each in result["details"]])
    good = float(np.mean(ratios <= SLOWEST_RATIO))
    print(
        f"| {label} | {np.isfinite(ratios).mean():.3f} | {np.nanmean(ratios):.3f} | {good:.3f} |", flush=True
    )
    return good


def score_racer(policy: str, folder: Path) -> None:
    rows: dict[str, list[Any]] = {f"`{name}`": [name] for name in FOUR_WHEELED}
    rows[f"{TEST_SHEETS} unseen sheets"] = draw_sheets(TEST_SHEETS, TEST_SEED)
    print("| Car | Finished | Over the line's time | Finished within 15% |\n|---|---|---|---|")
    circuits = sorted(folder.glob("*.csv"))
    if missed := [label for label, cars in rows.items() if score_row(label, policy, cars, circuits) < FLOOR]:
        sys.exit(f"below the floor: {', '.join(missed)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    training, scoring = commands.add_parser("train"), commands.add_parser("score")
    training.add_argument("run", type=Path)
    training.add_argument("--steps", type=int, default=100_000_000)
    training.add_argument("--seed", type=int, default=0)
    training.add_argument("--threads", type=int, default=2)
    scoring.add_argument("policy")
    scoring.add_argument("circuits", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore", TuningWarning)  # Some sheets brake hard with the engine, as real ones do.
    if options.command == "train":
        train_racer(options.run, options.steps, options.seed, options.threads)
    else:
        score_racer(options.policy, options.circuits)


if __name__ == "__main__":
    main()
