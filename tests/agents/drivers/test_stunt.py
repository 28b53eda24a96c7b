"""The scripted and the shipped stunt drivers, and the figures that score them."""

import numpy as np
import pytest
from env_support import straight, vector

from slipangle.agents import evaluate, load_policy
from slipangle.agents.drivers.stunt_plan import find_leaps
from slipangle.agents.recipes.stunt import STUNT
from slipangle.physics import load_car, load_track
from slipangle.physics.packing.cars import pack_car

ENV_ID = "slipangle/StuntJump-v0"
SPARE_CHANNELS = ("pedal", "steer", "jump", "roll")


def test_landing_rate_is_over_flights_and_trick_rate_over_episodes():
    names = ("flights", "landings", "tricks", "score")
    episodes = [dict(zip(names, each, strict=True)) for each in [(7, 7, 3, 60), (1, 0, 0, 0), (0, 0, 0, 0)]]
    assert STUNT.figures(episodes) == {"landing_rate": 7 / 8, "trick_rate": 1 / 3, "score_mean": 20}
    assert STUNT.figures(episodes[2:])["landing_rate"] is None


def test_the_plan_finds_the_gap_and_the_step_of_the_park():
    leaps = find_leaps(load_track("stunt-park"), pack_car(load_car("buggy")))
    (gap,), (step,) = np.flatnonzero(leaps.width), np.flatnonzero(leaps.rise > 0.4)
    assert np.column_stack(leaps)[gap, 1:] == pytest.approx([1.8, 1.8 / 8, 14, 0], abs=0.01)
    assert np.column_stack(leaps)[step, 1:] == pytest.approx([0, 0, 0, 1.6], abs=0.01)


@pytest.mark.parametrize("episodes", [32, pytest.param(1024, marks=pytest.mark.release)])
def test_the_scripted_driver_finishes_unseen_courses(episodes):
    results = evaluate("stunt", "scripted", episodes)
    assert results["success_rate"] >= 0.95
    assert results["landing_rate"] >= 0.98


@pytest.mark.parametrize("settings", [{}, {"actions": SPARE_CHANNELS, "control_hz": 10}])
def test_the_scripted_driver_scores_on_every_obstacle_of_the_park(settings):
    (episode,) = evaluate("stunt", "scripted", 1, track="stunt-park", **settings)["details"]
    assert (episode["end_reason"], episode["stunts"]) == ("finish", 4)


@pytest.mark.parametrize("actions", [("throttle", "brake", "steer", "jump"), SPARE_CHANNELS])
def test_the_scripted_driver_levels_a_tumbling_car(actions):
    envs, rng = vector(32, ENV_ID, track=straight(width=60), actions=actions), np.random.default_rng(0)
    angles = dict(zip(("roll", "pitch", "heading"), rng.uniform(-0.8, 0.8, (3, 32)), strict=True))
    options = angles | {"speed": 15, "height": 60, "angular_velocity": rng.uniform(-1, 1, (32, 3))}
    driver, observations = load_policy("scripted", envs), envs.reset(seed=0, options=options)[0]
    for _ in range(40):
        observations = envs.step(driver(observations))[0]
    now = envs.telemetry()
    assert now["airborne"].all()
    assert np.abs([now["roll"], now["pitch"], now["slip_angle"]]).max() < 0.1


def test_the_shipped_policy_meets_its_floors():
    results = evaluate("stunt", "pretrained", 256)
    assert results["success_rate"] >= 0.85
    assert results["landing_rate"] >= 0.9
    assert results["trick_rate"] >= 0.5
