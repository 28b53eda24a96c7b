"""highway-env's racetrack, with one car and no resets, which is its quickest setting."""

import gymnasium as gym
import highway_env
import numpy as np
from timing import episodes, report, steps_per_cpu_second

gym.register_envs(highway_env)
env = gym.make("racetrack-v1", config={"other_vehicles": 0, "terminate_off_road": False})
physics_hz, control_hz = (env.unwrapped.config[f"{name}_frequency"] for name in ("simulation", "policy"))
rate = steps_per_cpu_second(episodes(env, np.zeros(1, np.float32), 10))
report("highway-env", rate, 1 / physics_hz, physics_hz // control_hz)
