"""Frames per CPU-second of CarRacing-v3's 600x400 `rgb_array`, once its camera has zoomed in."""

import gymnasium as gym
import numpy as np
from timing import report, steps_per_cpu_second

env = gym.make("CarRacing-v3", render_mode="rgb_array")
env.reset(seed=0)
for _ in range(60):
    env.step(np.array([0, 0.1, 0], np.float32))
report("gymnasium", steps_per_cpu_second(lambda: len([env.render()])), 1 / 50)
