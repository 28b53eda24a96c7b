"""How races are trained and scored."""

import functools
import operator

from slipangle.agents.drivers.racing import RaceDriver
from slipangle.agents.recipes.base import CONFIG_1, Figures, Info, Recipe, mean
from slipangle.agents.recipes.racing import RACING
from slipangle.envs.core.aids import AIDS


def _race_figures(episodes: list[Info]) -> Figures:
    return {
        "win_rate": mean([each["is_success"] for each in episodes]),
        "position_mean": mean([each["position"] for each in episodes]),
        "at_fault_contacts_mean": mean([each["at_fault_contacts"] for each in episodes]),
    }


GRAND_PRIX = Recipe(
    env_id="slipangle/GrandPrix-v0",
    minutes=30.0,
    config=CONFIG_1,
    driver=functools.partial(RaceDriver, style="scripted"),
    goal="",
    goal_field="is_success",
    figures=_race_figures,
    score=operator.itemgetter("return_mean"),
    standing_start=False,
    carried=AIDS,
    expert=RACING.expert,
)
