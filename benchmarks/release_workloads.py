"""The work that `against_release.py` times. It uses only what 0.1.0 made public, so any release can run it.

Each line of standard input names a workload, and is answered with its steps per CPU-second.
"""

import functools
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from slipangle.agents import load_policy
from slipangle.physics import Simulation

CARS, STEPS, EPISODE_STEPS, SINGLE_STEPS = 4096, 40, 200, 1000
EXAMPLE = Path(__file__).parents[1] / "examples" / "parking.py"
Work = tuple[Callable[[], object], Callable[[], object], int]
"""What puts the cars back, what is timed, and its number of steps."""


def _driving(env_id: str) -> tuple[Any, Any]:
    """Cars at all stages of their episodes, and the shipped driver's next actions for them."""
    envs: Any = gym.make_vec(env_id, CARS, start="rolling", max_episode_steps=EPISODE_STEPS).unwrapped
    envs.reset(seed=0)
    policy = load_policy("pretrained", envs)
    envs.rollout(policy, np.random.default_rng(0).integers(EPISODE_STEPS, size=CARS), autoreset=True)
    start = envs.get_state()
    actions = envs.rollout(policy, STEPS, autoreset=True, keep=["action"]).trajectory["action"]
    envs.set_state(start)
    return envs, actions


def _replay(envs: Any, actions: Any, steps: int) -> Work:
    def run() -> None:
        for each in actions:
            envs.step(each)

    return functools.partial(envs.unwrapped.set_state, envs.unwrapped.get_state()), run, steps


def env_steps(env_id: str) -> Work:
    return _replay(*_driving(env_id), CARS * STEPS)


def physics() -> Work:
    sim = Simulation("roadster", [f"circuit-{number}" for number in range(16)], CARS)
    sim.place(track=np.arange(CARS) % 16, distance=np.linspace(0, 1000, CARS), speed=10)
    return functools.partial(sim.set_state, sim.get_state()), lambda: sim.step(0.3, steps=20), CARS * 20 * 6


def rollout() -> Work:
    envs, actions = _driving("slipangle/Racing-v0")
    run = functools.partial(envs.rollout, actions, autoreset=True)
    return functools.partial(envs.set_state, envs.get_state()), run, CARS * STEPS


def single() -> Work:
    env: Any = gym.make("slipangle/Racing-v0", track="oval", max_episode_steps=-1)
    env.reset(seed=0)
    start, policy = env.unwrapped.get_state(), load_policy("pretrained", env)
    actions = env.unwrapped.rollout(policy, SINGLE_STEPS, keep=["action"]).trajectory["action"][:, 0]
    env.unwrapped.set_state(start)
    return _replay(env, actions, SINGLE_STEPS)


def example() -> Work:
    """Under random actions that each car holds."""
    runpy.run_path(str(EXAMPLE))
    envs: Any = gym.make_vec("BayParking-v0", CARS).unwrapped
    envs.reset(seed=0)
    random = np.random.default_rng(0)
    actions = (random.uniform(-1, 1, (1, CARS, 3)) * (0.5, 0.5, 1) + (0.5, -0.4, 0)).astype(np.float32)
    envs.rollout(actions.repeat(EPISODE_STEPS, 0), random.integers(EPISODE_STEPS, size=CARS), autoreset=True)
    return _replay(envs, actions.repeat(STEPS, 0), CARS * STEPS)


@functools.cache
def workload(name: str) -> Work:
    own = {each.__name__: each for each in (physics, rollout, single, example)}
    return own[name]() if name in own else env_steps(f"slipangle/{name}")


if __name__ == "__main__":
    for line in sys.stdin:
        put_back, run, steps = workload(line.strip())
        put_back()
        start = time.process_time()
        run()
        print(steps / (time.process_time() - start), flush=True)
