"""Times this checkout in turns with a release, on one core, and exits with 1 if a floor is missed.

docs/reference/performance.md describes every figure.
"""

import argparse
import io
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from speed_parts import one_core

HERE = Path(__file__).resolve().parent
RELEASE = "432c36c"
"""0.1.0."""
PACKAGES = {"app": "", "physics": "physics", "envs": "envs", "agents": "agents"}
WORKLOADS = {
    "physics": "Physics steps",
    "Racing-v0": "Racing-v0 env steps",
    "Drift-v0": "Drift-v0 env steps",
    "StuntJump-v0": "StuntJump-v0 env steps",
    "rollout": "Racing-v0 through `rollout`",
    "single": "Racing-v0 through `gym.make`",
}
LEAST_SPEED, LEAST_EXAMPLE, MOST_COMPILING = 0.97, 0.8, 0.8
LEAST_GAINS = {"physics": 1.1, "Racing-v0": 1.2, "StuntJump-v0": 1.3, "single": 1.5}


class Figure(NamedTuple):
    label: str
    ratios: list[float]
    least: float = 0.0
    most: float = float("inf")

    @property
    def holds(self) -> bool:
        return self.least <= statistics.median(self.ratios) <= self.most

    def row(self) -> str:
        bound = f"at least {self.least}" if self.least else f"at most {self.most}" * (self.most < 1e9)
        figures = f"{statistics.median(self.ratios):.2f} | {min(self.ratios):.2f} to {max(self.ratios):.2f}"
        return f"| {self.label} | {figures} | {bound}{'' if self.holds else ', MISSED'} |"


def installed(source: Path, site: Path) -> Path:
    """A folder that holds `slipangle` in its installed shape, with nothing compiled."""
    for folder, package in PACKAGES.items():
        shutil.copytree(source / folder, site / "slipangle" / package, ignore=shutil.ignore_patterns("__py*"))
    subprocess.run([sys.executable, "-m", "compileall", "-q", site], check=True)
    return site


def exported(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=HERE.parent, stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def _variables(site: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": f"{site}-cache", "OMP_NUM_THREADS": "1"}


def start_up(site: Path, cold: bool) -> float:
    if cold:
        shutil.rmtree(_variables(site)["NUMBA_CACHE_DIR"], ignore_errors=True)
    command = [sys.executable, str(HERE / "speed_probes.py"), "startup", "slipangle/Racing-v0"]
    return float(subprocess.run(command, env=_variables(site), capture_output=True, check=True).stdout)


def worker(stack: ExitStack, site: Path) -> Callable[[str], float]:
    """Gives the rate of a workload, from a process that imports `site`."""
    command, pipe = [sys.executable, str(HERE / "release_workloads.py")], subprocess.PIPE
    child = stack.enter_context(
        subprocess.Popen(command, env=_variables(site), stdin=pipe, stdout=pipe, text=True)
    )

    def rate(name: str) -> float:
        print(name, file=child.stdin, flush=True)
        return float(child.stdout.readline())

    return rate


def in_turns(first: Callable[[], float], second: Callable[[], float], turns: int) -> float:
    """The median ratio. Each goes first in half of the turns."""
    ratios = []
    for turn in range(turns):
        above, below = (first(), second()) if turn % 2 else (second(), first())[::-1]
        ratios.append(above / below)
    return statistics.median(ratios)


def one_round(now: Path, then: Path, turns: int) -> dict[str, float]:
    """Ratios from one pair of processes, since where a process's memory lies moves its speed too."""
    ratios = {"cold": start_up(now, cold=True) / start_up(then, cold=True)}
    ratios["cached"] = in_turns(lambda: start_up(now, cold=False), lambda: start_up(then, cold=False), 4)
    with ExitStack() as stack:
        new, old = worker(stack, now), worker(stack, then)
        for name in WORKLOADS:
            ratios[name] = in_turns(lambda name=name: new(name), lambda name=name: old(name), turns)
        ratios["example"] = in_turns(lambda: new("example"), lambda: new("Racing-v0"), turns)
    return ratios


def figures(rounds: list[dict[str, float]]) -> Iterator[Figure]:
    by_name = {name: [each[name] for each in rounds] for name in rounds[0]}
    for name, label in WORKLOADS.items():
        yield Figure(label, by_name[name], least=LEAST_GAINS.get(name, LEAST_SPEED))
    yield Figure("Time to the first step, cold", by_name["cold"], most=MOST_COMPILING)
    yield Figure("Time to the first step, from the cache", by_name["cached"])
    yield Figure("The example's task, against Racing-v0 here", by_name["example"], least=LEAST_EXAMPLE)


@one_core()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default=RELEASE, help="the commit to compare with")
    parser.add_argument("--rounds", type=int, default=3, help="pairs of processes")
    parser.add_argument("--turns", type=int, default=20, help="of each workload, in each pair")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        now = installed(HERE.parent, Path(name, "now"))
        then = installed(exported(options.release, Path(name, "source")), Path(name, "then"))
        results = list(figures([one_round(now, then, options.turns) for _ in range(options.rounds)]))
    print(f"| Against {options.release} | Ratio | Range | Floor |", "|---|---|---|---|", sep="\n")
    print(*(figure.row() for figure in results), sep="\n")
    if missed := [figure.label for figure in results if not figure.holds]:
        sys.exit(f"floors missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
