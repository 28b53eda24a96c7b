"""How races are trained and scored."""

import functools
from typing import Any

from slipangle.agents.drivers.racing import RaceDriver
from slipangle.agents.recipes.base import CONFIG_1, Figures, Info, Recipe, mean
from slipangle.agents.recipes.racing import RACING, RACING_1
from slipangle.envs.core.aids import AIDS
from slipangle.envs.policies.finding import EXPERT, SCRIPTED
from slipangle.envs.policies.sight import image_sensor
from slipangle.envs.races.settings import SELF
from slipangle.envs.tasks.grand_prix import GrandPrixSettings
from slipangle.physics.common.settings import merge
from slipangle.physics.packing.checks import load_cars

PAST = "past"
"""In a run's `opponents`: an earlier network of the run."""


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def fixed_opponents(env: Info) -> list[Any]:
    """Those of a run that do not change as it learns; failing any, the scripted driver."""
    return [each for each in listed(env["opponents"]) if each not in (SELF, PAST)] or [SCRIPTED]


def _fitted(run: Info) -> Info:
    """Up to half of each race learns. The expert rides no motorcycle, and opponents see no image."""
    env, rows = GrandPrixSettings(**run["env"]), run[run["algo"]]["num_envs"]
    learners = max(count for count in range(1, env.grid // 2 + 1) if rows % count == 0)
    best = SCRIPTED if any(car.lean for car in load_cars(env.car)) else EXPERT
    rivals = [best if image_sensor(env) else PAST, best, SCRIPTED] * env.grid
    opponents = ([SELF] * (learners - 1) + rivals)[: env.grid - 1]
    return {"env": {"opponents": opponents}, "ppo": {"teacher": best}}


def _validation(env: Info) -> Info:
    return {name: env[name] for name in ("grid", "laps", "skill")} | {"opponents": fixed_opponents(env)}


def _race_figures(episodes: list[Info]) -> Figures:
    counts = ("at_fault_contacts", "contacts", "wrecks")
    return {
        "win_rate": mean([each["is_success"] for each in episodes]),
        "position_mean": mean([each["position"] for each in episodes]),
        "places_gained_mean": mean([each["start_position"] - each["position"] for each in episodes]),
        **{f"{name}_mean": mean([each[name] for each in episodes]) for name in counts},
    }


def _race_score(results: Figures) -> float:
    return float(-results["position_mean"] - results["at_fault_contacts_mean"])


GRAND_PRIX = Recipe(
    env_id="slipangle/GrandPrix-v0",
    minutes=30.0,
    config=merge(
        CONFIG_1,
        {
            "env": {
                "num_tracks": 384,
                "start": "anywhere",
                "rewards": {
                    "progress": 0.04,
                    "passing": 4.0,
                    "edge": -4.0,
                    "slide": -10.0,
                    "near_wall": -10.0,
                    "scrub": -0.06,
                    "steering": -0.02,
                },
            },
            "pool_share": 0.3,
            "reward_ramp": {"contact": 0.3, "fault": 0.3, "crash": 0.5},
            "reward_ramp_share": 0.7,
            "max_episode_steps": 640,
            "validation_episodes": 48,
            "ppo": {
                "net_arch": [128, 128, 128],
                "learning_rate": 3e-3,
                "gamma": 0.99,
                "target_kl": 0.02,
                "log_std_init": -1.8,
                "log_std_final": -2.7,
                "stagger_steps": 640,
                "teacher_share": 0.045,
                "validation_interval": 20_000_000,
            },
        },
    ),
    driver=functools.partial(RaceDriver, style="scripted"),
    goal="",
    goal_field="is_success",
    figures=_race_figures,
    score=_race_score,
    carried=AIDS,
    expert=RACING.expert,
    fitted=_fitted,
    trial={"start_position": "last"},
    validation=_validation,
    guests=(RACING_1.env_id,),
)
