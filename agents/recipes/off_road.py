"""How driving off the road is trained and scored."""

import operator

from slipangle.agents.drivers.off_road import OffRoadDriver
from slipangle.agents.recipes.base import CONFIG_1, Figures, Info, Recipe, mean
from slipangle.physics.common.settings import merge


def _figures(episodes: list[Info]) -> Figures:
    return {
        "waypoints_mean": mean([each["waypoints_reached"] for each in episodes]),
        "finish_time_mean": mean([each["seconds"] for each in episodes if each["is_success"]]),
    }


OFF_ROAD = Recipe(
    env_id="slipangle/OffRoad-v0",
    minutes=5.0,
    config=merge(
        CONFIG_1,
        {
            # A car that lies on a rock is slow to step, so it is given up on sooner.
            "env": {
                "num_tracks": 128,
                "waypoints": 4,
                "stall_time": 15.0,
                "rewards": {"crash": -20.0, "scrape": -1.0},
            },
            "validation_episodes": 256,
            "ppo": {
                "num_envs": 512,
                "batch_size": 1024,
                "net_arch": [256, 128],
                "learning_rate": 4e-3,
                "gamma": 0.99,
                # Noise alone hardly ever backs a car away from a rock.
                "teacher_share": 0.6,
                "log_std_init": -1.8,
                "validation_interval": 500_000,
            },
        },
    ),
    driver=OffRoadDriver,
    goal="",
    goal_field="is_success",
    figures=_figures,
    score=operator.itemgetter("waypoints_mean"),
    standing_start=False,
    seeing={"env": {"num_tracks": 128}},
)
