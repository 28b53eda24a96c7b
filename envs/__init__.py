"""Driving tasks behind Gymnasium's single and vector interfaces."""

from typing import Any

from slipangle.envs.interfaces.single import DrivingEnv
from slipangle.envs.interfaces.vector import DrivingVectorEnv
from slipangle.envs.recording.reading import RecordedEpisode, Recording, load_recording
from slipangle.envs.recording.recorder import Recorder
from slipangle.envs.registry import TASKS
from slipangle.envs.render.raster.faces import Label
from slipangle.envs.rollouts.running import Rollout
from slipangle.physics.common.errors import NetworkError, import_extra

__all__ = [
    "TASKS",
    "DrivingEnv",
    "DrivingVectorEnv",
    "Label",
    "NetworkError",
    "RecordedEpisode",
    "Recorder",
    "Recording",
    "Rollout",
    "host_race",
    "join_race",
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


def host_race(**settings: Any) -> Any:
    """Open GrandPrix races for others to join, and run them on a thread of their own.

    It takes the settings of a host; `car`, `track` and the rules of a race; `record` and `overwrite`, for a
    recording; and `on_news`, which is told in words who comes and goes. The host that it returns has
    `address`, `code`, `finished`, `results()` and `close()`.
    """
    import_extra("websockets", "network")
    from slipangle.envs.network.host import Host

    return Host(**settings)


def join_race(address: str, code: str, name: str = "", **settings: Any) -> Any:
    """A seat in a host's races, as a `gymnasium.Env`.

    It takes the arguments of GrandPrix that concern one driver, such as `sensors` and `actions`.
    """
    import_extra("websockets", "network")
    from slipangle.envs.network.seat import RemoteSeat

    return RemoteSeat(address, code, name, **settings)
