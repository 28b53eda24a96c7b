"""Sets the lidar beside f1tenth_gym's on some ROS maps: how well the scans agree, and how fast both step.

`f110_gym` must be on PYTHONPATH. docs/guides/robots.md describes the figures.
"""

import argparse
import functools
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import yaml
from against_release import in_turns
from speed_parts import one_core

from slipangle.agents import load_policy
from slipangle.physics import Track, load_track

EXAMPLE = Path(__file__).parents[1] / "examples" / "f1tenth" / "drive_in_gym.py"
CARS, STEPS, PEER_STEPS, REACH = 256, 20, 300, 30.0
CELLS, LEAST_SHARE, LEAST_RATIO = 2, 0.95, 5.0


def ours_on(track: Track, noise: float) -> Any:
    arguments = {"car": "f1tenth", "track": track, "sensors": ("lidar",), "lidar": {"noise": noise}}
    return gym.make_vec("slipangle/Racing-v1", CARS, control_hz=100, **arguments).unwrapped


def poses(envs: Any) -> Any:
    return np.column_stack(list(envs.telemetry("x", "y", "yaw").values())).astype(float)


def agreement(path: Path, track: Track, peer: Any) -> float:
    """From random places on the road, at any heading. The peer's scans have its noise of 0.01 m."""
    envs, theirs = ours_on(track, 0.0), []
    heading = np.random.default_rng(0).uniform(-np.pi, np.pi, CARS)
    ours = REACH * envs.reset(seed=0, options={"heading": heading, "speed": 0.0})[0]
    for pose in poses(envs):
        peer.reset(pose[None])
        theirs.append(peer.step(np.zeros((1, 2)))["scans"][0])
    return float(np.mean(abs(ours - theirs) <= CELLS * yaml.safe_load(path.read_text())["resolution"]))


def rate(put_back: Callable[[], object], step: Callable[[Any], object], actions: Any) -> float:
    put_back()
    start = time.process_time()
    for action in actions:
        step(action)
    return actions.shape[0] * actions.shape[1] / (time.process_time() - start)


def speeds(track: Track, peer: Any) -> tuple[float, float]:
    """Our steps per second, with noise, and their ratio to the peer's. A step of either is 10 ms."""
    envs = ours_on(track, 0.01)
    observations = envs.reset(seed=0)[0]
    actions = np.repeat([load_policy("scripted", envs)(observations)], STEPS, axis=0)
    ours = functools.partial(rate, functools.partial(envs.set_state, envs.get_state()), envs.step, actions)
    starts, at_rest = iter(poses(envs)[:, None]), np.zeros((PEER_STEPS, 1, 2))
    theirs = functools.partial(rate, lambda: peer.reset(next(starts)), peer.step, at_rest)
    return max(ours(), ours()), in_turns(ours, theirs, 10)


@one_core()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="+", type=Path, help="YAML files")
    print("| Map | Beams within two cells | Steps/s | Over f1tenth_gym's |", "|---|---|---|---|", sep="\n")
    missed, peer_on = [], runpy.run_path(str(EXAMPLE))["simulator_on"]
    for path in parser.parse_args().maps:
        track, peer = load_track(path), peer_on(path)
        share, (ours, ratio) = agreement(path, track, peer), speeds(track, peer)
        print(f"| {path.stem} | {share:.1%} | {ours:,.0f} | {ratio:.1f} |", flush=True)
        missed += [path.stem] * (share < LEAST_SHARE or ratio < LEAST_RATIO)
    if missed:
        sys.exit(f"floors missed on {', '.join(missed)}")


if __name__ == "__main__":
    main()
