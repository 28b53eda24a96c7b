"""Fast 3D car physics and driving environments. Importing this package registers the Gymnasium ids."""

from importlib.metadata import version

import gymnasium

__version__ = version("slipangle")
__all__ = ["__version__"]

for _task, _name in {"racing": "Racing", "drift": "Drift", "stunt": "StuntJump"}.items():
    gymnasium.register(
        f"slipangle/{_name}-v0",
        entry_point="slipangle.envs:DrivingEnv",
        vector_entry_point="slipangle.envs:DrivingVectorEnv",
        max_episode_steps=3000,
        kwargs={"task": _task},
    )
