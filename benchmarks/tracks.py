"""Loads and drives every track file in a folder, then times the loading of ever longer files.

Exits with an error if a track misses a bound. Files with "raceline" in their path are left out.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slipangle.agents import load_policy
from slipangle.agents.evaluation.scoring import EpisodeSet
from slipangle.physics import Track, load_track

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from track_files import HEADER, polyline_length, ring, table, track_files

MAX_SECONDS, MAX_LENGTH_ERROR = 2.0, 0.01
MAX_JUMP = 1.0
"""Road widths by which one step's progress may exceed the car's travel, as it does inside a tight bend."""
MODEL_WIDTH = 4.0
"""m. A narrower road is driven by the model car."""
POINTS = (12_500, 50_000, 200_000)


class Result(NamedTuple):
    path: Path
    seconds: float
    length_error: float
    completed: float
    jump: float

    def misses(self) -> bool:
        slow, stretched = self.seconds > MAX_SECONDS, self.length_error > MAX_LENGTH_ERROR
        return slow or stretched or self.completed < 1.0 or self.jump > MAX_JUMP


def timed_load(path: Path) -> tuple[Track, float]:
    started = time.process_time()
    return load_track(path), time.process_time() - started


def drive(tracks: list[Track], starts: int) -> tuple[np.ndarray, np.ndarray]:
    """For each track: the share of starts completed, and the largest jump of progress in road widths."""
    widths = np.array([np.median(track.width_left + track.width_right) for track in tracks])
    arguments = {"track": tracks, "car": "f1tenth" if np.median(widths) < MODEL_WIDTH else "roadster"}
    with closing(EpisodeSet("racing", starts * len(tracks), 0, arguments)) as trial:
        driver, jumps, before = load_policy("scripted", trial.envs), np.zeros(trial.envs.num_envs), None

        def watched(observations: np.ndarray) -> np.ndarray:
            nonlocal before
            signals = trial.envs.telemetry()
            now = signals["progress"], signals["x"] + 1j * signals["y"]
            if before is not None:
                excess = np.abs(now[0] - before[0]) - np.abs(now[1] - before[1])
                np.maximum(jumps, excess, out=jumps, where=now[0] != 0.0)  # Zero after a restart.
            before = now
            return driver(observations)

        successes = np.array([each["is_success"] for each in trial.run(watched)["details"]])
    return successes.reshape(starts, -1).mean(axis=0), jumps.reshape(starts, -1).max(axis=0) / widths


def check(paths: list[Path], starts: int) -> Iterator[Result]:
    tracks, seconds = zip(*map(timed_load, paths), strict=True)
    errors = [abs(t.length / polyline_length(p, t.closed) - 1) for p, t in zip(paths, tracks, strict=True)]
    yield from map(Result, paths, seconds, errors, *drive(list(tracks), starts))


def report(folder: Path, starts: int) -> list[Result]:
    """Print a row for each folder of tracks, and return the tracks that miss."""
    paths, misses = track_files(folder), []
    print("| Folder | Tracks | Slowest load, s | Worst length | Completed | Largest jump, widths |")
    print("|---|---|---|---|---|---|")
    for parent in sorted({path.parent for path in paths}):
        results = list(check([path for path in paths if path.parent == parent], starts))
        _, seconds, errors, completed, jumps = zip(*results, strict=True)
        print(
            f"| {parent.relative_to(folder)} | {len(results)} | {max(seconds):.2f} | {max(errors):.2%} "
            f"| {np.mean(completed):.1%} | {max(jumps):.2f} |"
        )
        misses += [result for result in results if result.misses()]
    return misses


def report_growth() -> None:
    print("\n| Points, 0.45 m apart | Load, s | Peak memory, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for count in POINTS:
            (path := Path(folder, "ring.csv")).write_text(
                table(HEADER, ring(0.45 * count / (2 * np.pi), count), 5.0, 6.0)
            )
            seconds = timed_load(path)[1]
            tracemalloc.start()
            load_track(path)
            print(f"| {count:,} | {seconds:.2f} | {tracemalloc.get_traced_memory()[1] / 1e6:.0f} |")
            tracemalloc.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without one, only the growth is timed")
    parser.add_argument("--starts", type=int, default=8, help="standing starts on each track")
    given = parser.parse_args()
    if given.folder and not track_files(given.folder):
        parser.error(f"{given.folder} holds no track files")
    missed = report(given.folder, given.starts) if given.folder else []
    report_growth()
    sys.exit("\n".join(map(str, missed)) or None)
