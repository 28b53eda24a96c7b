"""Compares the generated circuits with those in a folder of track files, and times the generator.

Below the table it lists each real figure that lies outside the range of the newest version's.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from slipangle.physics.tracks import Track, circuit_pool, load_track
from slipangle.physics.tracks.generators.pools import MAX_VERSION

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from circuit_measures import measure
from track_files import track_files

Figures = dict[str, list[float]]
"""Each measure, for every circuit."""


def figures(tracks: Sequence[Track]) -> Figures:
    each = [measure(track) for track in tracks]
    return {name: [circuit[name] for circuit in each] for name in each[0]}


def generated(count: int, version: int) -> Figures:
    started = time.process_time()
    pool = circuit_pool(count, version=version)
    print(f"Version {version}: {1000 * (time.process_time() - started) / count:.1f} ms of CPU a circuit")
    return figures(pool)


def cell(values: list[float]) -> str:
    least, median, most = (
        f"{value:,.0f}" if value >= 100 else f"{round(value, 1):g}"
        for value in np.percentile(values, [0, 50, 100])
    )
    return f"{least} / {median} / {most}"


def print_table(columns: dict[str, Figures]) -> None:
    print(f"\n| Least / median / most | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(cell(column[name]) for column in columns.values())} |")


def outside(real: Figures, made: Figures) -> list[str]:
    return [
        f"{name}: {value:g} is outside the generated range"
        for name, values in real.items()
        for value in values
        if not min(made[name]) <= value <= max(made[name])
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of full-size circuits")
    parser.add_argument("--count", type=int, default=1000, help="generated circuits of each version")
    given = parser.parse_args()
    if not (circuits := [track for track in map(load_track, track_files(given.folder)) if track.closed]):
        parser.error(f"{given.folder} holds no track files of closed circuits")
    versions = {f"Version {version}": generated(given.count, version) for version in range(MAX_VERSION + 1)}
    surveyed = figures(circuits)
    print_table(versions | {f"{len(circuits)} real circuits": surveyed})
    print("", *outside(surveyed, versions[f"Version {MAX_VERSION}"]), sep="\n")
