"""Train on several seeds through the command line, and score each run beside the scripted driver.

    python benchmarks/learning.py [--minutes 3] [--seeds 0 1 2] [--algo ppo] [--out DIR]

Prints a Markdown table, and exits with 1 if a run is under the floor.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MIN_SUCCESS_RATE = 0.9
MAX_LAP_RATIO = 1.15
COLUMNS = ("Driver", "Env steps", "Success rate", "Mean lap, s", "Ratio to scripted", "Ratio on shared laps")

Results = dict[str, Any]


def slipangle(*arguments: object) -> Results:
    command = [sys.executable, "-m", "slipangle", *map(str, arguments), "--json"]
    results: Results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return results


def lap_ratios(results: Results, scripted: Results) -> tuple[float, float]:
    """Mean lap time over the scripted driver's: on each one's own laps, and on the circuits both finished."""
    pairs = zip(results["details"], scripted["details"], strict=True)
    shared = [(a["lap_time"], b["lap_time"]) for a, b in pairs if a["is_success"] and b["is_success"]]
    if not shared:
        return float("inf"), float("inf")
    own, baseline = map(statistics.fmean, zip(*shared, strict=True))
    return results["lap_time_mean"] / scripted["lap_time_mean"], own / baseline


def meets_floor(results: Results, scripted: Results) -> bool:
    return results["success_rate"] >= MIN_SUCCESS_RATE and max(lap_ratios(results, scripted)) <= MAX_LAP_RATIO


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_table(runs: dict[str, Results], scripted: Results) -> None:
    print_row(*COLUMNS)
    print_row(*["---"] * len(COLUMNS))
    for name, results in ({"Scripted": scripted} | runs).items():
        steps = f"{results['steps']:,}" if "steps" in results else ""
        lap = f"{results['lap_time_mean']:.2f}" if results["lap_time_mean"] else "none"
        ratios = (f"{ratio:.3f}" for ratio in lap_ratios(results, scripted))
        print_row(name, steps, f"{results['success_rate']:.3f}", lap, *ratios)


def train_and_score(options: argparse.Namespace, seed: int, folder: Path) -> Results:
    settings = ("--minutes", options.minutes, "--algo", options.algo, "--seed", seed)
    run = slipangle("train", "racing", "--out", folder, *settings)
    return slipangle("eval", "racing", "--policy", folder) | {"steps": run["steps"]}


def main() -> int:
    parser = argparse.ArgumentParser(description="The learning floor of the racing task.")
    parser.add_argument("--minutes", type=float, default=3.0)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    options = parser.parse_args()
    scripted = slipangle("eval", "racing", "--policy", "scripted")
    with tempfile.TemporaryDirectory() as scratch:
        root = options.out or Path(scratch)
        runs = {
            f"{options.algo.upper()}, seed {seed}": train_and_score(options, seed, root / f"seed-{seed}")
            for seed in options.seeds
        }
    print_table(runs, scripted)
    return 0 if all(meets_floor(results, scripted) for results in runs.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
