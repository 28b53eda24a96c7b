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
    minutes=20.0,
    config=merge(CONFIG_1, {"env": {"num_tracks": 256}, "ppo": {"gamma": 0.99}}),
    driver=OffRoadDriver,
    goal="",
    goal_field="is_success",
    figures=_figures,
    score=operator.itemgetter("waypoints_mean"),
    standing_start=False,
    seeing={"env": {"num_tracks": 128}},
    carried=("waypoints",),
)
