"""Compiles every kernel once, so that the test workers all load them from the cache."""

from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
from env_support import ENV_IDS

from slipangle.agents import load_policy
from slipangle.envs import TASKS
from slipangle.physics import Simulation


def warm(env_id):
    env = gym.make(env_id, num_tracks=1, render_mode="rgb_array").unwrapped
    env.reset()
    if env_id == TASKS["racing"].env_id:
        env.rollout(load_policy("pretrained", env), 1)
        load_policy("pretrained", env)(env.reset()[0])
    elif env_id == TASKS["stunt"].env_id:
        env.render()
        gym.make(env_id, num_tracks=1, camera={}).reset()


if __name__ == "__main__":
    Simulation().step()
    with ProcessPoolExecutor(2) as workers:
        list(workers.map(warm, ENV_IDS))
