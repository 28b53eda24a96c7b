"""Scores the drivers that come with each task, and with --seeds trains and scores new ones.

    python benchmarks/learning.py [ID ...] [--seeds 0 1 2] [--demo] [--out DIR] [--circuits FOLDER]

An ID may also be "onboard", for Racing-v1 through that camera, or "caravan", for Parking-v0 towing one.
Prints Markdown tables, and exits with 1 if the shipped policy or the mean of the seeds is under a floor.
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from slipangle.agents import evaluate

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from track_files import TUM_LAPS

STEPS = {
    "Racing-v1": 40_000_000,
    "Drift-v1": 25_000_000,
    "StuntJump-v1": 40_000_000,
    "GrandPrix-v0": 50_000_000,
    "Parking-v0": 3_000_000,
    "caravan": 3_000_000,
    "PixelRacing-v0": 2_500_000,
    "onboard": 8_000_000,
    "OffRoad-v0": 2_500_000,
}
"""The budgets of the shipped policies."""
PUPILS = {
    "PixelRacing-v0": ["PixelRacing-v0", "--teacher=pretrained"],
    "onboard": ["Racing-v1", "--camera=onboard", "--teacher=pretrained"],
}
"""The arguments of `train` for those that see."""
TOWING = {"caravan": ["Parking-v0", "--trailer=caravan"]}
PUPIL_EPISODES, PUPIL_STARTS = 256, 8
DEMO_MINUTES, EPISODES, STARTS_PER_CIRCUIT = 3, 1024, 32
RACES, RACES_PER_CIRCUIT = 128, 16
TERRAINS, STRAIGHT_SPEEDS = 256, (3, 5, 8)
"""OffRoad is also driven straight at each waypoint, at so many m/s."""
RACE_FIGURES = {
    "wins": "win_rate",
    "places": "places_gained_mean",
    "faults": "at_fault_contacts_mean",
    "wrecks": "wrecks_mean",
}
FIELDS = ("scripted", "expert", "real_scripted", "real_expert")
COLUMNS = {
    "Racing-v1": ("success_rate", "speed_mean", "real_laps", "real_worst", "real_over_line", "real_over_tum"),
    "Drift-v1": ("success_rate", "drift_share", "speed_mean", "score_mean"),
    "StuntJump-v1": ("success_rate", "landing_rate", "trick_rate", "score_mean"),
    "OffRoad-v0": ("success_rate", "waypoints_mean", "finish_time_mean"),
    "GrandPrix-v0": tuple(f"{field}_{name}" for field in FIELDS for name in RACE_FIGURES),
    **dict.fromkeys(("Parking-v0", *TOWING), ("success_rate", "parking_time_mean", "direction_changes_mean")),
    **dict.fromkeys(PUPILS, ("success_rate", "line_ratio_mean", "real_laps", "real_worst", "real_over_line")),
}
FLOORS = {
    "Racing-v1": {"real_laps": (0.97, 1), "real_worst": (1e-9, 1), "real_over_tum": (0, 1.05)},
    "Drift-v1": {"success_rate": (0.98, 1), "drift_share": (0.847, 1)},
    "StuntJump-v1": {"success_rate": (0.98, 1), "trick_rate": (0.995, 1)},
    "OffRoad-v0": {"success_rate": (0.9, 1)},
    "GrandPrix-v0": {"scripted_wins": (0.8, 1), "scripted_faults": (0, 0.3), "expert_places": (2, 7)},
    **{name: {"success_rate": (0.9, 1), "line_ratio_mean": (0, 1.25)} for name in PUPILS},
    "Parking-v0": {"success_rate": (0.95, 1)},
    "caravan": {"success_rate": (0.85, 1)},
}
DEMO_FLOORS = {"real_laps": (0.9, 1), "real_over_tum": (0, 1.1)}

Results = dict[str, Any]


def trained(task: str, seed: int, root: Path, demo: bool) -> Path:
    """A run that is already there is scored as it is."""
    folder = root / f"{task}{'-demo' * demo}-{seed}"
    if not folder.exists():
        budget = f"--minutes={DEMO_MINUTES}" if demo else f"--steps={STEPS[task]}"
        command = [
            sys.executable,
            "-m",
            "slipangle",
            "train",
            *(PUPILS | TOWING).get(task, [task]),
            budget,
            f"--seed={seed}",
            f"--out={folder}",
        ]
        subprocess.run(command, stdout=sys.stderr, check=True)
    return folder


def on_real_circuits(
    task: str, source: str | Path, folder: Path, starts: int, flying: bool = True
) -> Results:
    """The share of episodes finished, that on the worst circuit, and the mean times."""
    files = sorted(folder.glob("*.csv"))
    results = evaluate(task, source, starts * len(files), flying=flying, track=files)
    laps = [each for each in results["details"] if each["is_success"] and each["track"] in TUM_LAPS]
    return {
        "real_laps": results["success_rate"],
        "real_worst": min(each["success_rate"] for each in results["tracks"]),
        "real_over_line": results["line_ratio_mean"],
        "real_over_tum": laps
        and statistics.fmean(each["lap_time"] / TUM_LAPS[each["track"]] for each in laps),
    }


def in_races(task: str, source: str | Path, circuits: Path | None) -> Results:
    """From last on the grid, against each of the scripted drivers."""
    files = sorted(circuits.glob("*.csv")) if circuits else []
    places = {"": (RACES, None)} | ({"real_": (RACES_PER_CIRCUIT * len(files), files)} if files else {})
    results = {}
    for (prefix, (races, track)), field in itertools.product(places.items(), FIELDS[:2]):
        found = evaluate(task, source, races, opponents=field, track=track)
        results |= {f"{prefix}{field}_{name}": found[key] for name, key in RACE_FIGURES.items()}
    return results


def by_sight(name: str, source: str | Path, circuits: Path | None) -> Results:
    """From rest on generated circuits. On real ones, flying laps, unless the first lap ends the episode."""
    task, source = PUPILS[name][0], name if (name, source) == ("onboard", "pretrained") else source
    results = evaluate(task, source, PUPIL_EPISODES)
    if circuits:
        results |= on_real_circuits(task, source, circuits, PUPIL_STARTS, flying=name == "onboard")
    return {column: results[column] or 0.0 for column in COLUMNS[name] if column in results}


def straight_driver(env: Any, speed: float) -> Callable[[Any], Any]:
    """Heads for OffRoad's waypoint, whatever is in the way."""
    names, scales = env.unwrapped.observation_names, env.unwrapped.observation_scales
    vx, ahead, left = map(names.index, ("motion.vx", "task.way_ahead", "task.way_left"))

    def drive(seen: Any) -> Any:
        short, bearing = speed - seen[:, vx] * scales[vx]["scale"], np.arctan2(seen[:, left], seen[:, ahead])
        return np.column_stack([(0.5 * short).clip(0), -0.3 * short, 2 * bearing, 0 * short]).clip(-1, 1)

    return drive


def score(task: str, label: str, source: Any, circuits: Path | None) -> Results:
    if task in PUPILS:
        return print_row(label, by_sight(task, source, circuits))
    if task in TOWING:
        results = evaluate(TOWING[task][0], source, EPISODES, trailer=task)
        return print_row(label, {name: results[name] or 0.0 for name in COLUMNS[task]})
    if "scripted_wins" in COLUMNS[task]:
        return print_row(label, in_races(task, source, circuits))
    results = evaluate(task, source, TERRAINS if task == "OffRoad-v0" else EPISODES, line=False)
    if circuits and "real_laps" in COLUMNS[task]:
        results |= on_real_circuits(task, source, circuits, STARTS_PER_CIRCUIT)
    return print_row(label, {name: results.get(name) or 0.0 for name in COLUMNS[task] if name in results})


def print_row(label: str, results: Results) -> Results:
    cells = (
        f"{value:.{1 if name.endswith('_mean') and 'ratio' not in name else 3}f}"
        for name, value in results.items()
    )
    print("|", " | ".join([label, *cells]), "|", flush=True)
    return results


def score_task(task: str, runs: list[Path], options: argparse.Namespace) -> list[str]:
    """Returns the floors that are missed."""
    print("\n|", " | ".join([task, *COLUMNS[task]]), "|\n" + "|---" * (1 + len(COLUMNS[task])) + "|")
    for speed in STRAIGHT_SPEEDS if task == "OffRoad-v0" else ():
        driver = straight_driver(gym.make(f"slipangle/{task}", num_tracks=1), speed)
        score(task, f"Straight at {speed} m/s", driver, None)
    held = {name: score(task, f"`{name}`", name, options.circuits) for name in options.drivers}
    held = {name: (results, FLOORS[task]) for name, results in held.items() if name == "pretrained"}
    if seeds := [score(task, run.name, run, options.circuits) for run in runs]:
        means = {name: statistics.fmean(each[name] for each in seeds) for name in seeds[0]}
        held["the seeds"] = print_row("Mean", means), DEMO_FLOORS if options.demo else FLOORS[task]
    return [
        f"{task} {name} of {driver}"
        for driver, (results, floors) in held.items()
        for name, (least, most) in floors.items()
        if not least <= results.get(name, least) <= most
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=list(STEPS))
    parser.add_argument("--drivers", nargs="*", default=["scripted", "pretrained"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[])
    parser.add_argument("--demo", action="store_true", help="train for three minutes, as `make demo` does")
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    parser.add_argument("--circuits", type=Path, help="a folder of TUMFTM's circuits, to race on too")
    options, missed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for task in options.tasks:
            runs = [trained(task, seed, options.out or Path(scratch), options.demo) for seed in options.seeds]
            missed += score_task(task, runs, options)
    if missed:
        sys.exit(f"below the floor: {', '.join(missed)}")


if __name__ == "__main__":
    main()
