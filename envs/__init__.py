"""Driving tasks behind Gymnasium's single and vector interfaces."""

from typing import Any

from slipangle.envs.interfaces.single import DrivingEnv
from slipangle.envs.interfaces.vector import DrivingVectorEnv
from slipangle.envs.recording.reading import RecordedEpisode, Recording, load_recording
from slipangle.envs.recording.recorder import Recorder
from slipangle.envs.registry import TASKS
from slipangle.envs.render.raster.faces import Label
from slipangle.envs.rollouts.running import Rollout
from slipangle.physics.common.errors import import_extra

__all__ = [
    "TASKS",
    "DrivingEnv",
    "DrivingVectorEnv",
    "Label",
    "RecordedEpisode",
    "Recorder",
    "Recording",
    "Rollout",
    "load_recording",
    "parallel_env",
]


def parallel_env(env_id: str = "slipangle/GrandPrix-v0", **settings: Any) -> Any:
    """One race as a PettingZoo `ParallelEnv`.

    It takes the env's arguments and `max_episode_steps`. Every car is an agent, unless `opponents` is given.
    """
    import_extra("pettingzoo", "multiagent")
    from slipangle.envs.interfaces.parallel import DrivingParallelEnv

    return DrivingParallelEnv(env_id, **settings)
