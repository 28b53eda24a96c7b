"""Drivers: the scripted baseline, training on Stable-Baselines3, and evaluation.

Importing this package needs no extra. Only `train` and `make_sb3_env` need torch, when they are called.
"""

from typing import TYPE_CHECKING, Any

from slipangle.agents.comparison.results import compare
from slipangle.agents.datasets.collecting import collect
from slipangle.agents.evaluation.scoring import evaluate
from slipangle.agents.evaluation.tournaments import tournament
from slipangle.agents.exporting.export import export_policy
from slipangle.agents.policies.loading import load_policy
from slipangle.agents.training.checkpoints import Status
from slipangle.agents.training.config import TrainConfig
from slipangle.agents.training.runs import train
from slipangle.physics.common.errors import import_extra
from slipangle.physics.lines.line import racing_line

if TYPE_CHECKING:
    from slipangle.agents.learners.sb3_env import DrivingVecEnv

__all__ = [
    "Status",
    "TrainConfig",
    "collect",
    "compare",
    "evaluate",
    "export_policy",
    "load_policy",
    "make_sb3_env",
    "racing_line",
    "tournament",
    "train",
]


def make_sb3_env(env_id: str, num_envs: int, seed: int | None = None, **kwargs: Any) -> "DrivingVecEnv":
    """A batch of cars as a Stable-Baselines3 `VecEnv`.

    Args:
        env_id: A task's env id or word, such as "slipangle/Racing-v0", "Racing-v0" or "racing".
        num_envs: The number of cars.
        seed: Row i starts from `seed + i` at the first reset.
        **kwargs: The arguments of the vector env, except `autoreset_mode`.
    """
    import_extra("stable_baselines3", "train")
    from slipangle.agents.learners.sb3_env import DrivingVecEnv

    return DrivingVecEnv(env_id, num_envs, seed, **kwargs)
