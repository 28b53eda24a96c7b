"""How racing is trained and scored."""

import functools
from dataclasses import replace

from slipangle.agents.drivers.racing import RaceDriver
from slipangle.agents.drivers.scripted import ScriptedDriver
from slipangle.agents.recipes.base import RELIABILITY_EXPONENT, Figures, Info, Recipe, mean, version_1
from slipangle.physics.lines.line import solve_line


def _lap_figures(episodes: list[Info]) -> Figures:
    laps = [each for each in episodes if each["is_success"] and each["best_lap_time"] > 0]
    cones = [each.get("cones", 0) for each in episodes]
    return {
        "lap_time_mean": mean([each["best_lap_time"] for each in laps]),
        "speed_mean": mean([each["progress"] / each["seconds"] for each in laps]),
        "cones_mean": mean(cones),
    }


def _lap_score(results: Figures) -> float:
    return float(results["success_rate"] ** RELIABILITY_EXPONENT * (results["speed_mean"] or 0.0))


RACING = Recipe(
    env_id="slipangle/Racing-v0",
    minutes=3.0,
    config={
        "env": {
            "start": "rolling",
            "num_tracks": 2048,
            "rewards": {"crash": -40.0, "edge": -20.0, "slide": -15.0, "near_wall": -10.0},
        },
        "max_episode_steps": 1000,
        "validation_episodes": 256,
        # With centred pedals the car mostly stalls. The brake stays centred all the same: below zero
        # it does nothing, so a policy that starts there may never find it.
        "initial_actions": {"throttle": 0.8, "pedal": 0.3},
        "reward_ramp": {"crash": 0.1, "edge": 0.1, "slide": 0.1, "near_wall": 0.1},
        "ppo": {
            "net_arch": [128, 128],
            "learning_rate": 1.5e-3,
            "bounds_coef": 0.1,
            "batch_size": 2048,
            "validation_interval": 4_000_000,
        },
    },
    driver=ScriptedDriver,
    goal="lap",
    goal_field="laps",
    figures=_lap_figures,
    score=_lap_score,
    expert=functools.partial(RaceDriver, style="expert"),
    best_time=lambda track, car: solve_line(track, car).lap_time,
)

RACING_1 = version_1(
    RACING,
    env={"num_tracks": 1024},
    max_episode_steps=1000,
    validation_episodes=256,
    reward_ramp={"crash": 0.2, "edge": 0.05, "slide": 0.1, "near_wall": 0.1, "steering": 0.1, "scrub": 0.1},
    ppo={"validation_interval": 25_000_000},
)
# A camera shows a bend late, so once the pupil can drive, caution must come to outweigh pace.
RACING_1 = replace(
    RACING_1,
    seeing={
        "env": {"rewards": {"progress": 0.005, "crash": -40.0}},
        "reward_ramp": {"progress": [4.0, 4.0, 4.0, 2.0, 2.0], "crash": [0.05, 0.15, 0.25, 0.5, 0.5]},
        "reward_ramp_share": 0.7,
    },
)
