"""How drifting is trained and scored."""

from slipangle.agents.drivers.drift import DriftDriver
from slipangle.agents.recipes.base import RELIABILITY_EXPONENT, Figures, Info, Recipe, mean, version_1


def _drift_figures(episodes: list[Info]) -> Figures:
    """Failed episodes count too, for as far as they got."""
    return {
        "drift_share": mean([each["drift_share"] for each in episodes]),
        "speed_mean": mean([each["progress"] / each["seconds"] for each in episodes]),
        "score_mean": mean([each["score"] for each in episodes]),
    }


def _drift_score(results: Figures) -> float:
    return float(results["success_rate"] ** RELIABILITY_EXPONENT * results["score_mean"])


DRIFT = Recipe(
    env_id="slipangle/Drift-v0",
    minutes=5.0,
    config={
        "env": {
            "start": "rolling",
            "num_tracks": 2048,
            "rewards": {"angle": 0.06, "crash": -30.0, "edge": -5.0},
        },
        "initial_actions": {"throttle": 0.6, "pedal": 0.3},
        # A learner that fears the wall from the start keeps its grip, and never finds the slide.
        "reward_ramp": {"crash": 0.0, "edge": 0.0},
        "reward_ramp_share": 0.9,
        # A slide pays, or goes wrong, within a few seconds. A longer horizon only adds noise.
        "ppo": {"gamma": 0.98, "gae_lambda": 0.9, "n_steps": 32, "batch_size": 2048, "log_std_final": -2.0},
    },
    driver=DriftDriver,
    goal="finish",
    goal_field="is_success",
    figures=_drift_figures,
    score=_drift_score,
)

DRIFT_1 = version_1(
    DRIFT, reward_ramp={"crash": 0.1}, reward_ramp_share=0.8, ppo={"gamma": 0.99, "log_std_final": -2.3}
)
