"""How parking is trained and scored."""

from slipangle.agents.drivers.parking import ParkingDriver
from slipangle.agents.recipes.base import CONFIG_1, RELIABILITY_EXPONENT, Figures, Info, Recipe, mean
from slipangle.physics.common.settings import merge


def _figures(episodes: list[Info]) -> Figures:
    parked = [each for each in episodes if each["is_success"]]
    return {
        "parking_time_mean": mean([each["seconds"] for each in parked]),
        "direction_changes_mean": mean([each["direction_changes"] for each in parked]),
    }


def _score(results: Figures) -> float:
    return float(
        results["success_rate"] ** (4 * RELIABILITY_EXPONENT) / (results["parking_time_mean"] or 1.0)
    )


PARKING = Recipe(
    env_id="slipangle/Parking-v0",
    minutes=5.0,
    config=merge(
        CONFIG_1,
        {
            "env": {"num_tracks": 512, "rewards": {"steering": -0.02, "jolt": -2.0}},
            "validation_episodes": 256,
            "ppo": {
                "n_steps": 16,
                "batch_size": 1024,
                "gamma": 0.995,
                "gae_lambda": 0.95,
                "teacher_share": 0.4,
                "log_std_init": -1.8,
                "validation_interval": 1_000_000,
            },
        },
    ),
    driver=ParkingDriver,
    goal="",
    goal_field="is_success",
    figures=_figures,
    score=_score,
    standing_start=False,
    carried=("layout",),
)
