"""What recording costs: CPU time and bytes per row, and memory as a run goes on. Needs Linux."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from slipangle.agents import load_policy
from slipangle.envs import Recorder


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def replay(envs: gym.vector.VectorEnv, actions: list[np.ndarray]) -> float:
    start = time.process_time()
    envs.reset(seed=0)
    for action in actions:
        envs.step(action)
    return time.process_time() - start


def measure(cars: int, rounds: int, path: Path, rows: int, signals: list[str] | None) -> None:
    """Each round replays the same 200 steps of the scripted driver."""
    envs = gym.make_vec("slipangle/Racing-v0", cars, num_tracks=4, start="rolling")
    policy, observations, actions = load_policy("scripted", envs), envs.reset(seed=0)[0], []
    for _ in range(200):
        actions.append(policy(observations))
        observations = envs.step(actions[-1])[0]
    bare, peaks, start = replay(envs, actions), [], time.process_time()
    with Recorder(envs, path, rows=range(rows), signals=signals):
        for _ in range(rounds):
            replay(envs, actions)
            peaks.append(peak_megabytes())
    total, seconds = rows * len(actions) * rounds, time.process_time() - start - rounds * bare
    print(
        f"{rows} of {cars} cars, {'all signals' if signals is None else 'the pose'}, {total:,} rows: "
        f"{1e6 * seconds / total:.1f} us and {path.stat().st_size / total:.0f} bytes a row; peak MB after "
        f"one round {peaks[0]:.0f}, after all {peaks[-1]:.0f}, after closing {peak_megabytes():.0f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", type=int, default=1024)
    parser.add_argument("--rows", type=int, help="how many of the cars to record; by default all")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--pose", action="store_true", help="record no signal but the pose")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.parquet"
        measure(given.cars, given.rounds, path, given.rows or given.cars, [] if given.pose else None)
