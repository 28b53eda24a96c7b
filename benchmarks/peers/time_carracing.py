"""Gymnasium's CarRacing-v3, with the drawing of its pixel observation stubbed out."""

import gymnasium as gym
import numpy as np
from timing import episodes, report, steps_per_cpu_second

env = gym.make("CarRacing-v3")
blank = np.zeros(env.observation_space.shape, np.uint8)
env.unwrapped._render = lambda mode: blank  # it has no public switch
report("gymnasium", steps_per_cpu_second(episodes(env, np.array([0.1, 0.05, 0], np.float32), 50)), 1 / 50)
