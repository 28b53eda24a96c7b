"""Solves the line on every circuit in a folder, then has the expert drive flying laps of them with each car.

Exits with an error if a line or a lap misses its bound. A road too narrow for a car is left out for it.
"""

import argparse
import sys
import time
from pathlib import Path

from slipangle.agents import evaluate
from slipangle.physics import InputError, Track, load_car, load_track, racing_line
from slipangle.physics.cars.loading import PRESETS

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from track_files import TUM_LAPS, track_files

MAX_SECONDS, MAX_LINE, MAX_EXPERT = 10.0, 1.01, 1.05
"""For one line, and the roadster's line and laps over TUM's time."""


def compare_with_tum(tracks: list[Track], env: dict[str, object], starts: int) -> bool:
    racing_line("oval")
    print(
        "| Circuit | TUM, s | Line, s | Over TUM | CPU, s | Expert's worst, s | Over TUM |\n"
        + "|---" * 7
        + "|"
    )
    sound = True
    for track in (each for each in tracks if each.name in TUM_LAPS):
        start, known = time.process_time(), TUM_LAPS[track.name]
        best, seconds = racing_line(track).lap_time, time.process_time() - start
        laps = evaluate(policy="expert", episodes=starts, track=track, flying=True, **env)["details"]
        worst = max(each["lap_time"] for each in laps)
        cells = f"{best:.1f} | {best / known:.3f} | {seconds:.2f} | {worst:.1f} | {worst / known:.3f}"
        print(f"| {track.name} | {known} | {cells} |", flush=True)
        sound &= seconds < MAX_SECONDS and best / known <= MAX_LINE and worst / known <= MAX_EXPERT
    return sound


def drive(car: str, tracks: list[Track], env: dict[str, object], starts: int) -> bool:
    if not (tracks := [track for track in tracks if has_line(track, car)]):
        return True
    results = evaluate(
        policy="expert", episodes=starts * len(tracks), track=tracks, car=car, flying=True, line=True, **env
    )
    ratios = [each["line_ratio"] for each in results["details"] if each["line_ratio"]] or [float("nan")]
    cells = f"{results['lap_rate']:.1%} | {sum(ratios) / len(ratios):.3f} | {max(ratios):.3f}"
    print(f"| `{car}` | {results['episodes']} | {cells} |", flush=True)
    return results["success_rate"] == 1


def has_line(track: Track, car: str) -> bool:
    try:
        racing_line(track, car)
    except InputError:
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of circuits, such as the `tracks` of TUMFTM's database")
    parser.add_argument("--task", default="Racing-v0")
    parser.add_argument("--control-hz", type=int, default=10)
    parser.add_argument("--starts", type=int, default=4, help="on each circuit")
    parser.add_argument("--generated", type=int, default=8, help="version 1 test circuits to add")
    options = parser.parse_args()
    env = {"task": options.task, "control_hz": options.control_hz}
    tracks = [track for track in map(load_track, track_files(options.folder)) if track.closed]
    sound = [compare_with_tum(tracks, env, options.starts)]
    tracks += [load_track(f"circuit-v1-test-0-{index}") for index in range(options.generated)]
    print("\n| Car | Episodes | Laps finished | Mean over the line | Worst |\n" + "|---" * 5 + "|")
    sound += [drive(car, tracks, env, options.starts) for car in PRESETS if not load_car(car).lean]
    sys.exit(0 if all(sound) else "a line or a lap missed its bound")


if __name__ == "__main__":
    main()
