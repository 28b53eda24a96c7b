"""Compiles every kernel once, so that the test workers all load them from the cache."""

from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym

from slipangle.agents import load_policy
from slipangle.envs import TASKS
from slipangle.physics import Simulation


def warm(task):
    env = gym.make(TASKS[task].env_id, num_tracks=1, render_mode="rgb_array").unwrapped
    env.reset()
    if task == "racing":
        env.rollout(load_policy("pretrained", env), 1)
        load_policy("pretrained", env)(env.reset()[0])
    elif task == "stunt":
        env.render()


if __name__ == "__main__":
    Simulation().step()
    with ProcessPoolExecutor(2) as workers:
        list(workers.map(warm, TASKS))
