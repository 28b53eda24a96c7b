"""Driving tasks behind Gymnasium's single and vector interfaces."""

from slipangle.envs.env import DrivingEnv
from slipangle.envs.recording.reading import RecordedEpisode, Recording, load_recording
from slipangle.envs.recording.recorder import Recorder
from slipangle.envs.rollouts import Rollout
from slipangle.envs.tasks import TASKS
from slipangle.envs.vector_env import DrivingVectorEnv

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
