"""Driving tasks behind Gymnasium's single and vector interfaces."""

from slipangle.envs.interfaces.single import DrivingEnv
from slipangle.envs.interfaces.vector import DrivingVectorEnv
from slipangle.envs.recording.reading import RecordedEpisode, Recording, load_recording
from slipangle.envs.recording.recorder import Recorder
from slipangle.envs.registry import TASKS
from slipangle.envs.rollouts.running import Rollout

__all__ = [
    "TASKS",
    "DrivingEnv",
    "DrivingVectorEnv",
    "RecordedEpisode",
    "Recorder",
    "Recording",
    "Rollout",
    "load_recording",
]
