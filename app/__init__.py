"""Fast 3D car physics and driving environments. Importing this package registers the Gymnasium ids."""

from importlib.metadata import version

import gymnasium

__version__ = version("slipangle")
__all__ = ["__version__"]

gymnasium.register(
    "slipangle/Racing-v0",
    entry_point="slipangle.envs:DrivingEnv",
    vector_entry_point="slipangle.envs:DrivingVectorEnv",
    max_episode_steps=3000,
    kwargs={"task": "racing"},
)
