"""What changes during training. Each follows the share of the budget used, so it survives a resume."""

import math

import numpy as np

from slipangle.agents.learners.settings import between
from slipangle.agents.training.config import TrainConfig


def reward_weights(config: TrainConfig, budget_used: float) -> dict[str, float]:
    """The present weights of the terms that ramp."""
    ramp, weights = min(budget_used / config.reward_ramp_share, 1.0), config.env["rewards"]
    paths = {term: np.append(multiples, 1.0) for term, multiples in config.reward_ramp.items()}
    return {
        term: weights[term] * float(np.interp(ramp, np.linspace(0.0, 1.0, len(path)), path))
        for term, path in paths.items()
    }


def difficulty(config: TrainConfig, budget_used: float) -> float:
    ramp = min(budget_used / config.difficulty_ramp_share, 1.0)
    return float(config.env["difficulty"] * min(between(config.difficulty_ramp, 1.0, ramp), 1.0))


def averaging_rate(config: TrainConfig, budget_step: float) -> float:
    """How far the averaged network moves toward the learning one, after a round that took `budget_step`.

    Each update shifts every braking point a little, and a lap fails if any is too late. The mean of the last
    updates keeps what they learned, without that jitter.
    """
    return -math.expm1(-budget_step / config.averaging_share) if config.averaging_share else 1.0
