"""Compiles every kernel once, so that the test workers all load them from the cache."""

import gymnasium as gym

from slipangle.agents import load_policy
from slipangle.physics import Simulation

Simulation().step()
env = gym.make("slipangle/Racing-v0", track="oval", render_mode="rgb_array")
env.step(load_policy("scripted", env)(env.reset()[0]))
env.render()
