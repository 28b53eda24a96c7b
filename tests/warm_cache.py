"""Compiles every kernel once, so that the test workers all load them from the cache."""

from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import numpy as np

from slipangle.agents import load_policy
from slipangle.envs import TASKS
from slipangle.envs.core.perceptron import act, pack_network
from slipangle.physics import Simulation


def warm(task):
    if task is None:
        Simulation().step()
        one = np.ones((1, 1), np.float32)
        act(pack_network([(one, one[0])], "relu", "clip"), one, one, 0, 1)
        return
    env = gym.make(TASKS[task].env_id, num_tracks=1, render_mode="rgb_array").unwrapped
    env.rollout([load_policy("scripted", env)(env.reset()[0])])
    env.render()


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as workers:
        list(workers.map(warm, [*TASKS, None]))
