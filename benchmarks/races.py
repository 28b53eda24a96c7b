"""Times races beside cars alone, and beside f1tenth_gym's two-car race if a map is given.

`f110_gym` must then be on PYTHONPATH. docs/reference/performance.md describes the figures.
"""

import argparse
import functools
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import yaml
from against_release import in_turns
from lidar import EXAMPLE, PEER_STEPS, poses, rate
from speed_parts import one_core

from slipangle.agents import load_policy

CARS, STEPS, WARM_STEPS, TURNS = 4096, 30, 300, 12
LEAST_RATIOS = {4: 0.6, 16: 0.4}
RACE = "slipangle/GrandPrix-v0"


def driving(
    env_id: str, rows: int, warm_steps: int = WARM_STEPS, **settings: Any
) -> tuple[Any, Callable[[], float]]:
    """Envs whose scripted drivers are under way, and a timing of their next steps, over all cars."""
    envs: Any = gym.make_vec(env_id, rows, **settings).unwrapped
    driver, observations, actions = load_policy("scripted", envs), envs.reset(seed=0)[0], []
    for step in range(warm_steps + STEPS):
        if step == warm_steps:
            start = envs.get_state()
        actions.append(driver(observations))
        observations = envs.step(actions[-1])[0]
    replay = functools.partial(
        rate, functools.partial(envs.set_state, start), envs.step, np.array(actions[-STEPS:])
    )
    cars_per_row = len(envs.telemetry("x", all_cars=True)["x"]) / rows
    return envs, lambda: replay() * cars_per_row


def against_racing() -> list[str]:
    """Returns what missed its floor."""
    alone, missed = driving("slipangle/Racing-v1", CARS)[1], []
    print(
        "| Cars | Opponents | m to the next car | Cars' steps/s | Over Racing-v1's |",
        "|---" * 5 + "|",
        sep="\n",
    )
    for grid in (2, 4, 8, 16):
        for opponents, rows in ("self", CARS), ("scripted", CARS // grid):
            envs, race = driving(RACE, rows, grid=grid, opponents=opponents)
            gaps = envs.telemetry("gap_ahead", all_cars=True)["gap_ahead"]
            ratio, gap = in_turns(race, alone, TURNS), np.median(gaps[gaps > 0])
            print(
                f"| {grid} | `{opponents}` | {gap:.0f} | {max(race(), race()):,.0f} | {ratio:.2f} |",
                flush=True,
            )
            missed += [f"{grid} cars, {opponents}"] * int(ratio < LEAST_RATIOS.get(grid, 0))
    return missed


def against_f1tenth_gym(path: Path) -> None:
    """Both scan 1,080 beams with noise for each car, and step by 10 ms."""
    example = runpy.run_path(str(EXAMPLE))
    peer = example["Simulator"](example["CAR"], 2, 1)
    peer.set_map(str(path), Path(yaml.safe_load(path.read_text())["image"]).suffix)
    lidar = {"sensors": ("lidar",), "lidar": {"noise": 0.01}, "control_hz": 100}
    envs, ours = driving(RACE, 256, 100, grid=2, opponents="self", car="f1tenth", track=path, **lidar)
    start = functools.partial(peer.reset, poses(envs)[:2])
    theirs = functools.partial(rate, start, peer.step, np.zeros((PEER_STEPS, 2, 2)))
    ratio = in_turns(ours, theirs, TURNS)
    print(
        f"\nTwo cars with lidar: {ours():,.0f} cars' steps/s, {ratio:.1f} times f1tenth_gym's {theirs():,.0f}"
    )


@one_core()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", nargs="?", type=Path, help="a ROS map's YAML file")
    path, missed = parser.parse_args().map, against_racing()
    if path:
        against_f1tenth_gym(path)
    if missed:
        sys.exit(f"floors missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
