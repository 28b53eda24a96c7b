"""Drives varied cars at random, alone, in races and among props. Fails if one diverges or memory climbs.

A diverged car's state and actions are saved under --out, with the lines that replay it.
"""

import argparse
import itertools
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from bodies import cone_map
from numpy.typing import NDArray

from slipangle.envs import DrivingVectorEnv
from slipangle.envs.registry import find_task
from slipangle.physics import Snapshot, load_car

ROUND_STEPS, TAPE_STEPS = 200, 800
HOLDS = (1, 4, 20, 100)
"""The steps for which a car keeps each random action."""
MAX_GROWTH = 20e6
"""Bytes. One byte lost in every 50 steps of a billion would pass it."""
MAX_SAVED = 20
SCALES = {"chassis.mass": (0.7, 1.4), "chassis.com_height": (0.8, 1.3), "engine.torque_curve": (0.7, 1.8)}
"""Of the value in the task's own car."""
RANGES = {
    "chassis.front_weight": (0.4, 0.62),
    "suspension.sag": (0.2, 0.45),
    "suspension.damping_ratio": (0.2, 0.9),
    "tyres.rear_grip": (0.85, 1.2),
    "differential.limited_slip": (0.0, 1.0),
    "body.restitution": (0.0, 0.6),
    "surface.grip": (0.3, 1.4),
}
OFF_ROAD, PARKING = "OffRoad-v0", "Parking-v0"
TASKS = ("racing", "drift", "stunt", OFF_ROAD, PARKING)
RACE, GRIDS, RACE_SHARE = "GrandPrix-v0", (5, 16), 0.1
"""Races take this share of the steps, on top."""
_MIXED = {"count": 24, "shapes": ("box", "cylinder", "sphere", "cone"), "spacing": 4}
BODIES: dict[str, Callable[[], dict[str, Any]]] = {
    "cones": lambda: {"track": cone_map(), "loose_cones": True, "off_track": "penalty"},
    "fixed obstacles": lambda: {"obstacles": _MIXED},
    "loose obstacles": lambda: {"obstacles": _MIXED | {"fixed": False}},
    "obstacle course": lambda: {"track": "obstacle-course", "off_track": "penalty"},
    "trailer": lambda: {
        "car": {"base": "hatchback", "trailer": "caravan"},
        "obstacles": _MIXED | {"fixed": False},
    },
    "rider": lambda: {
        "car": {"base": "motorcycle", "rider": {}},
        "obstacles": _MIXED,
        "off_track": "penalty",
    },
    "crawler": lambda: {"car": "crawler"},
}
"""Further arguments of racing, or for the crawler of OffRoad. Each of these batches has `BODY_SHARE` of the
cars, on top, as have parking and OffRoad."""
BODY_SHARE = 1 / 32
CRASH_SPEEDS = (5.0, 1e9)
"""With the second no impact ends an episode, so cars go on bouncing off walls and ramps. In a parking lot
they then tow a caravan."""


def task_of(name: str) -> str:
    return OFF_ROAD if name == "crawler" else "racing" if name in BODIES else name


def settings(task: str, crash_speed: float, grid: int = 1) -> dict[str, Any]:
    """With no step limit, only a diverged car is ever truncated, or its race."""
    own = BODIES[task]() if task in BODIES else {}
    car, ranges = load_car(own.get("car") or find_task(task_of(task)).settings().car), dict(RANGES)
    if car.rider and crash_speed == max(CRASH_SPEEDS):
        own["disabled_ends"] = "crash", "rollover"
    for name, scales in SCALES.items():
        part, setting = name.split(".")
        if part == "engine" and car.direct_drive:
            name, part = f"direct_drive.{setting}", "direct_drive"
        value = np.array(getattr(getattr(car, part), setting))
        ranges[name] = [(value * ([1, scale] if value.ndim else scale)).tolist() for scale in scales]
    fixed = {"start": "rolling", "autoreset_mode": "SameStep", "max_episode_steps": -1}
    if task_of(task) == OFF_ROAD:
        fixed["stall_time"] = 5.0
    if task == PARKING:
        fixed |= {"actions": ("throttle", "brake", "steer", "jump"), "goals": False}
        fixed |= {"trailer": "caravan", "disabled_ends": "contact"} if crash_speed > CRASH_SPEEDS[0] else {}
    if grid > 1:
        fixed |= {
            "grid": grid,
            "opponents": "self",
            "off_track": "penalty",
            "wreck_time": 1.0,
            "max_wrecks": 2,
        }
    return fixed | own | {"randomize": ranges, "crash_speed": crash_speed}


def random_tape(random: np.random.Generator, cars: int) -> NDArray[np.float32]:
    """Throttle, brake, steer and jump by step and car. Most cars lean on the throttle, to gather speed."""
    draws = random.uniform(-1.2, 1.2, (TAPE_STEPS, cars, 4)).astype(np.float32)
    tape = draws[np.arange(TAPE_STEPS)[:, None] // random.choice(HOLDS, cars), np.arange(cars)]
    tape[..., :2] += random.uniform(0.0, 1.5, (cars, 1)) * (1, -1)
    tape[..., 2] *= random.choice([0.05, 0.3, 1.0], cars)
    return tape


class Soak:
    """One batch, and the counts of what has happened to it."""

    def __init__(self, task: str, crash_speed: float, options: argparse.Namespace, grid: int = 1) -> None:
        self.task, self.crash_speed, self.grid, self._out = task, crash_speed, grid, options.out
        share = BODY_SHARE if task in (*BODIES, OFF_ROAD, PARKING) else 1
        share = RACE_SHARE * len(TASKS) / len(GRIDS) if grid > 1 else share
        cars = grid * min(math.ceil(share * options.cars / grid), options.cars // grid)
        self.envs = DrivingVectorEnv(
            task_of(task), cars, threads=options.threads, **settings(task, crash_speed, grid)
        )
        self.envs.reset(seed=options.seed * options.cars)
        self.steps = self.episodes = self.diverged = self.not_finite = 0

    def run(self, actions: NDArray[np.float32]) -> None:
        before, actions = self.envs.get_state(), actions[:, : self.envs.num_envs]
        result = self.envs.rollout(actions, autoreset=True, keep=["terminated", "truncated"])
        diverged = result.trajectory["truncated"]
        for step, race in np.argwhere(diverged[:, :: self.grid])[: max(MAX_SAVED - self.diverged, 0)]:
            rows = race * self.grid + np.arange(self.grid)
            self._save(before[rows], actions[: step + 1, rows], f"{self.grid}-{self.steps}-{step}-{race}")
        self.steps += int(result.steps.sum())
        self.episodes += int((result.trajectory["terminated"] | diverged).sum())
        self.diverged += int(diverged.sum())
        self.not_finite += int((~np.isfinite(result.returns + result.observations.sum(axis=1))).sum())

    def _save(self, state: Snapshot, actions: NDArray[np.float32], name: str) -> None:
        folder = self._out / f"{self.task}-{self.crash_speed:g}-{name}"
        folder.mkdir(parents=True, exist_ok=True)
        state.save(folder / "state.npz")
        np.save(folder / "actions.npy", actions)
        print(
            f"A car diverged: soak.replay({self.task!r}, {self.crash_speed}, {str(folder)!r})",
            file=sys.stderr,
        )


def replay(task: str, crash_speed: float, folder: str | Path) -> dict[str, NDArray[Any]]:
    """Every signal of a saved car or race, by step. It diverges in the last."""
    state = Snapshot.load(Path(folder, "state.npz"))
    envs = DrivingVectorEnv(task_of(task), len(state), **settings(task, crash_speed, len(state)))
    envs.reset()
    envs.set_state(state)
    keep = [*envs.telemetry(), "truncated"]
    return envs.rollout(np.load(Path(folder, "actions.npy")), autoreset=True, keep=keep).trajectory


def rounds(soaks: list[Soak], options: argparse.Namespace) -> Iterator[int]:
    """Step every batch in turn until the steps are taken. Yields the resident bytes after each round."""
    random, started = np.random.default_rng(options.seed), time.monotonic()
    tape = random_tape(random, options.cars)
    for number in itertools.count(1):
        for soak in soaks:
            soak.run(tape[random.integers(TAPE_STEPS - ROUND_STEPS) :][:ROUND_STEPS])
        yield (resident := psutil.Process().memory_info().rss)
        if (steps := sum(soak.steps for soak in soaks if soak.grid == 1 or options.races)) >= options.steps:
            return
        if number % 10 == 0:
            seconds = time.monotonic() - started
            print(f"{steps:,} steps, {seconds:.0f} s, {resident / 1e6:.0f} MB", file=sys.stderr)


def growth(resident: list[int]) -> float:
    """From the first quarter of the rounds to the last. The very first, which warms up, is left out."""
    settled = resident[1:] or resident
    quarter = max(len(settled) // 4, 1)
    return statistics.median(settled[-quarter:]) - statistics.median(settled[:quarter])


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=float, default=1e9, help="env steps of cars alone, at least")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--cars", type=int, default=2048, help="in each batch")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "soak")
    parser.add_argument("--races", action="store_true", help="take all the steps in races")
    parser.add_argument("--bodies", action="store_true", help="or among props, with trailers and riders")
    options = parser.parse_args(arguments)
    tasks = () if options.races else (*BODIES,) if options.bodies else (*TASKS, *BODIES)
    soaks = [Soak(task, speed, options) for task in tasks for speed in CRASH_SPEEDS]
    soaks += [
        Soak(RACE, speed, options, grid) for grid in GRIDS for speed in CRASH_SPEEDS if not options.bodies
    ]
    resident = list(rounds(soaks, options))
    print("| Task | Crash speed, m/s | Env steps | Episodes | Diverged | Not finite |\n" + "|---" * 6 + "|")
    for soak in soaks:
        counts = (f"{count:,}" for count in (soak.steps, soak.episodes, soak.diverged, soak.not_finite))
        name = soak.task + f", {soak.grid} cars" * (soak.grid > 1)
        print("|", " | ".join([name, f"{soak.crash_speed:g}", *counts]), "|")
    print(f"\nResident: {resident[-1] / 1e6:.0f} MB, after a change of {growth(resident) / 1e6:+.1f} MB")
    return int(growth(resident) > MAX_GROWTH or any(soak.diverged or soak.not_finite for soak in soaks))


if __name__ == "__main__":
    sys.exit(main())
