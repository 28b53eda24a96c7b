"""How stunt jumping is trained and scored."""

from slipangle.agents.drivers.stunt import StuntDriver
from slipangle.agents.recipes.base import RELIABILITY_EXPONENT, Figures, Info, Recipe, mean, version_1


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
    env_id="slipangle/StuntJump-v0",
    minutes=10.0,
    config={
        "env": {
            "start": "rolling",
            "num_tracks": 1024,
            "rewards": {"crash": -50.0, "edge": -6.0, "trick": 3.0, "air": 4.0, "flip": 8.0, "tumble": -3.0},
        },
        # Throttle turns a flying car, so the first flights are flips; and noise lets go of a held jump.
        "initial_actions": {"throttle": 0.7, "pedal": 0.3, "jump": 0.8},
        # First the jump, since a learner that can flip holds it too firmly to find its use. Then flips, by
        # way of landings on the roof, while crashes are cheap. Then care.
        "reward_ramp": {
            "air": [2.5, 2.5, 2.0, 1.0],
            "flip": [0.75, 2.75, 4.5, 2.0],
            "crash": [0.01, 0.2, 0.4, 0.8],
            "edge": 0.1,
        },
        "reward_ramp_share": 0.8,
        "ppo": {"gamma": 0.99, "gae_lambda": 0.95, "ent_coef": 0.004, "bounds_coef": 0.1},
    },
    driver=StuntDriver,
    goal="finish",
    goal_field="is_success",
    figures=_stunt_figures,
    score=_stunt_score,
)

STUNT_1 = version_1(
    STUNT,
    initial_actions={"jump": -0.5},
    reward_ramp={
        "air": [2, 2, 1.5, 1, 1],
        "flip": [0.5, 2, 6, 6, 3],
        "crash": [0.2, 0.13, 0.07, 0.2, 0.5],
        "edge": 0.2,
    },
    ppo={"ent_coef": 0.004},
)
