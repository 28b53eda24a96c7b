"""What changes during training. Each follows the share of the budget used, so it survives a resume."""

import math

import numpy as np

from slipangle.agents.config import LearnerSettings, PPOSettings, TrainConfig


def learning_rate(settings: LearnerSettings, budget_used: float) -> float:
    return settings.learning_rate * _between(1.0, settings.final_learning_rate_share, budget_used)


def log_std_limit(settings: PPOSettings, budget_used: float) -> float:
    """The most exploration noise that PPO may keep.

    Noise on clipped pedals drags the brake and lifts the throttle. A policy that relies on it
    arrives at bends too fast once the noise is gone, as it is in evaluation.
    """
    if settings.log_std_final is None:
        return math.inf
    return _between(settings.log_std_init, settings.log_std_final, budget_used)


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
    return float(config.env["difficulty"] * min(_between(config.difficulty_ramp, 1.0, ramp), 1.0))


def averaging_rate(config: TrainConfig, budget_step: float) -> float:
    """How far the averaged network moves toward the learning one, after a round that took `budget_step`.

    Each update shifts every braking point a little, and a lap fails if any is too late. The mean of the last
    updates keeps what they learned, without that jitter.
    """
    return -math.expm1(-budget_step / config.averaging_share) if config.averaging_share else 1.0


def _between(first: float, last: float, share: float) -> float:
    return first + (last - first) * share
