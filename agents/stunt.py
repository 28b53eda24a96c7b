"""How stunt jumping is trained and scored."""

from slipangle.agents.recipe import RELIABILITY_EXPONENT, Figures, Info, Recipe, mean
from slipangle.agents.stunt_driver import StuntDriver


def _stunt_figures(episodes: list[Info]) -> Figures:
    """Failed episodes count too, for as far as they got."""
    flights, landings = (sum(each[name] for each in episodes) for name in ("flights", "landings"))
    return {
        "landing_rate": landings / flights if flights else None,
        "trick_rate": mean([each["tricks"] > 0 for each in episodes]),
        "score_mean": mean([each["score"] for each in episodes]),
    }


def _stunt_score(results: Figures) -> float:
    reliability = results["success_rate"] ** RELIABILITY_EXPONENT
    return float(reliability * results["score_mean"] * (1.0 + results["trick_rate"]))


STUNT = Recipe(
    minutes=10.0,
    config={
        "env": {
            "start": "rolling",
            "num_tracks": 2048,
            "rewards": {"crash": -10.0, "rotation": 1.0},
        },
        "initial_actions": {"throttle": 0.8, "pedal": 0.3, "jump": 1.0},
        "reward_ramp": {"crash": 0.1},
        "difficulty_ramp": 0.2,
    },
    driver=StuntDriver,
    goal="finish",
    goal_field="is_success",
    figures=_stunt_figures,
    score=_stunt_score,
)
