"""Scores each task's scripted driver and shipped policy, and with --seeds trains and scores new policies.

    python benchmarks/learning.py [racing drift stunt] [--seeds 0 1 2] [--out DIR] [--circuits FOLDER]

Prints Markdown tables, and exits with 1 if a shipped policy is under a floor.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from slipangle.agents import evaluate

STEPS = {"racing": 60_000_000, "drift": 20_000_000, "stunt": 40_000_000}
"""The budgets of the shipped policies."""
EPISODES, STARTS_PER_CIRCUIT = 1024, 32
FLOORS = {
    "racing": {"success_rate": 0.97, "lap_gain": 0.03},
    "drift": {"success_rate": 0.9, "drift_share": 0.5, "speed_mean": 12.0},
    "stunt": {"success_rate": 0.85, "landing_rate": 0.9, "trick_rate": 0.5},
}
CIRCUITS_FLOOR = 0.8
COLUMNS = {
    "racing": ("success_rate", "lap_time_mean", "lap_gain"),
    "drift": ("success_rate", "drift_share", "speed_mean", "score_mean"),
    "stunt": ("success_rate", "landing_rate", "trick_rate", "score_mean"),
}

Results = dict[str, Any]


def lap_gain(results: Results, scripted: Results) -> float:
    """The share by which laps are quicker than the scripted driver's, on the circuits that both finished."""
    pairs = zip(results["details"], scripted["details"], strict=True)
    laps = [(a["lap_time"], b["lap_time"]) for a, b in pairs if a["is_success"] and b["is_success"]]
    return 1 - sum(own for own, _ in laps) / sum(other for _, other in laps) if laps else 0.0


def trained(task: str, seed: int, root: Path) -> Path:
    """A run that is already there is scored as it is."""
    folder = root / f"{task}-{seed}"
    if not folder.exists():
        options = ["--steps", str(STEPS[task]), "--seed", str(seed), "--out", str(folder)]
        subprocess.run(
            [sys.executable, "-m", "slipangle", "train", task, *options], stdout=sys.stderr, check=True
        )
    return folder


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def figure(name: str, value: float | None) -> str:
    return "none" if value is None else f"{value:.{1 if name.endswith('_mean') else 3}f}"


def print_table(task: str, rows: dict[str, Results], seeds: list[Results]) -> None:
    names = COLUMNS[task]
    print_row([task.capitalize(), *(f"`{name}`" for name in names)])
    print_row(["---"] * (1 + len(names)))
    for driver, results in rows.items():
        print_row([driver, *(figure(name, results[name]) for name in names)])
    if len(seeds) > 1:
        by_name = {name: [each[name] or 0.0 for each in seeds] for name in names}
        spreads = (
            f"{figure(name, statistics.fmean(values))} ± {figure(name, statistics.stdev(values))}"
            for name, values in by_name.items()
        )
        print_row(["Mean ± deviation of the seeds", *spreads])
    print()


def score_task(task: str, runs: dict[str, Path]) -> list[str]:
    """Returns the floors that the shipped policy misses."""
    sources = {"Scripted": "scripted", "Pretrained": "pretrained"} | runs
    rows = {driver: evaluate(task, source, EPISODES) for driver, source in sources.items()}
    for results in rows.values() if task == "racing" else ():
        results["lap_gain"] = lap_gain(results, rows["Scripted"])
    print_table(task, rows, [rows[driver] for driver in runs])
    return [
        f"{task} {name}" for name, floor in FLOORS[task].items() if (rows["Pretrained"][name] or 0) < floor
    ]


def score_circuits(folder: Path, runs: dict[str, Path]) -> list[str]:
    files, rates = sorted(folder.glob("*.csv")), {}
    for driver, source in ({"Pretrained": "pretrained"} | runs).items():
        rates[driver] = evaluate("racing", source, STARTS_PER_CIRCUIT * len(files), track=files)[
            "success_rate"
        ]
        print(f"{driver} on {len(files)} circuits of {folder.name}: success_rate {rates[driver]:.3f}\n")
    return [f"racing on {folder.name}"] if rates["Pretrained"] < CIRCUITS_FLOOR else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=list(FLOORS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[])
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    parser.add_argument(
        "--circuits", type=Path, help="a folder of real circuits, as CSV files, to race on too"
    )
    options, missed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for task in options.tasks:
            root = options.out or Path(scratch)
            runs = {f"Seed {seed}": trained(task, seed, root) for seed in options.seeds}
            missed += score_task(task, runs)
            if task == "racing" and options.circuits:
                missed += score_circuits(options.circuits, runs)
    if missed:
        sys.exit(f"below the floor: {', '.join(missed)}")


if __name__ == "__main__":
    main()
