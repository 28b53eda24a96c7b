"""Fails unless the env that the race example gives RLlib steps as a native batch does."""

import runpy
import sys

import gymnasium as gym
import numpy as np

example = runpy.run_path(sys.argv[1])
settings = example["RACE"] | {"grid": 4}
env, envs = (
    example["make_race"](settings),
    gym.make_vec("slipangle/GrandPrix-v0", 4, opponents="self", **settings),
)
agents = [*env.reset(seed=3)[0]]
envs.reset(seed=3)
for actions in np.random.default_rng(0).uniform(-1, 1, (150, 4, 2)).astype(np.float32):
    theirs, ours = env.step(dict(zip(agents, actions, strict=True))), envs.step(actions)
    for part in range(2):
        assert np.array_equal([theirs[part][agent] for agent in agents], ours[part])
