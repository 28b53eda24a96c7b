"""Times the renderer on one core, beside CarRacing-v3's. Exits with an error if a floor is missed.

    python benchmarks/rendering.py [TRACK ...]

Each task's scripted driver is filmed on generated tracks, and the racing driver on each track given.
Races are timed too, and have no floor.
"""

import argparse
import json
import os
import statistics
import sys
import time

import gymnasium as gym
from installing import HERE, PeerError, peer_python, run

from slipangle.agents import load_policy
from slipangle.envs import TASKS
from slipangle.envs.registry import find_task
from slipangle.envs.render.output.window import Window

SMALL, LARGE = (600, 400), (1280, 720)
LEAST_RATIO, LEAST_RATE = 3.0, 60.0
GRIDS = 8, 16
ROUNDS, FRAMES, PEER_SECONDS = 5, 100, 1.0


class Filming:
    """A driver whose frames are timed. Large ones go to a window, and their time includes the env's step."""

    def __init__(self, task: str, track: str | None, grid: int, size: tuple[int, int]) -> None:
        settings = {"num_tracks": 1} if track is None else {"track": track}
        settings |= {"grid": grid, "start_position": "last"} if grid > 1 else {}
        self._env = gym.make(
            find_task(task).env_id, render_mode="rgb_array", render_size=size, **settings
        ).unwrapped
        self._policy, self._window = load_policy("scripted", self._env), Window(size, 10_000)
        self._observation, self._is_large = self._env.reset(seed=0)[0], size == LARGE
        self._env.render()

    def rate(self) -> float:
        """Frames per CPU-second."""
        seconds = 0.0
        for _ in range(FRAMES):
            action, before_step = self._policy(self._observation), time.process_time()
            self._observation, _, terminated, truncated, _ = self._env.step(action)
            if terminated or truncated:
                self._observation = self._env.reset()[0]
            start = before_step if self._is_large else time.process_time()
            frame = self._env.render()
            if self._is_large:
                self._window.show(frame)
            seconds += time.process_time() - start
        return FRAMES / seconds


def peer_rate() -> float:
    output = run(peer_python("carracing"), HERE / "peers" / "time_carracing_frames.py", str(PEER_SECONDS))
    return json.loads(output.splitlines()[-1])["rate"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tracks", nargs="*", metavar="TRACK", help="a track's name or file")
    cases = [(task, None, 1) for task in TASKS] + [("GrandPrix-v0", None, grid) for grid in GRIDS]
    cases += [("racing", track, 1) for track in parser.parse_args().tracks]
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    films = [Filming(*case, size) for case in cases for size in (SMALL, LARGE)]
    # Taking turns spreads any change in the machine's speed over all of them.
    rounds = [[peer_rate(), *(film.rate() for film in films)] for _ in range(ROUNDS)]
    peer, *rates = map(statistics.median, zip(*rounds, strict=True))
    print(f"{'Frames per CPU-second':32}{'600x400':>8}{'ratio':>8}{'1280x720':>10}")
    print(f"{'CarRacing-v3':32}{peer:8.0f}")
    missed = []
    for (task, track, grid), small, large in zip(cases, rates[::2], rates[1::2], strict=True):
        name = task if track is None else f"{task} on {track.rpartition('/')[2]}"
        name += f" with {grid} cars" * (grid > 1)
        print(f"{name:32}{small:8.0f}{small / peer:8.1f}{large:10.0f}")
        missed += [name] * (grid == 1 and (small < LEAST_RATIO * peer or large < LEAST_RATE))
    if missed:
        sys.exit(f"below a floor: {', '.join(missed)}")


if __name__ == "__main__":
    try:
        main()
    except PeerError as error:
        sys.exit(f"CarRacing-v3 could not be timed: {error}")
