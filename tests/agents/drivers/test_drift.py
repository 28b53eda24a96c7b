"""The scripted and the shipped drift drivers, on courses that neither was tuned on."""

import numpy as np
import pytest
from env_support import ring, single

from slipangle.agents import evaluate, load_policy

DRIFT = "slipangle/Drift-v0"


@pytest.mark.release
def test_the_scripted_driver_finishes_and_slides_most_of_the_way():
    results = evaluate("drift", "scripted", 128)
    assert results["success_rate"] >= 0.95
    assert results["drift_share"] >= 0.7
    assert results["speed_mean"] >= 12
    assert results["score_mean"] == pytest.approx(np.mean([each["score"] for each in results["details"]]))


@pytest.mark.release
def test_it_finishes_every_built_in_road_without_leaving_it():
    tracks = ["oval", "club-circuit", "hill-climb", "figure-of-eight", "skid-pad", "drift-course"]
    for each in evaluate("drift", "scripted", 8 * len(tracks), track=tracks)["details"]:
        terms = each["reward_terms"]
        assert (each["end_reason"], terms["off_track"], terms["wall"]) == ("finish", 0, 0), each["track"]
        assert each["drift_share"] > 0.1, each["track"]


@pytest.mark.release
def test_it_finishes_nine_race_circuits_in_ten():
    """They have gentle bends that lead into hairpins, where a slide leaves it no way to slow down."""
    tracks = [f"circuit-test-0-{index}" for index in range(128)]
    assert evaluate("drift", "scripted", len(tracks), track=tracks)["success_rate"] >= 0.9


@pytest.mark.parametrize("turn", [1, -1])
def test_it_holds_a_slide_on_opposite_lock_with_the_rear_wheels_spinning(turn):
    env = single(DRIFT, track=ring(35, turn, width=12))
    driver, observation = load_policy("scripted", env), env.reset(seed=0)[0]
    for step in range(400):
        observation = env.step(driver(observation))[0]
        if step > 200:
            now = {name: values[0] for name, values in env.unwrapped.telemetry().items()}
            assert now["drifting"]
            assert turn * now["steer_angle"] < -0.2 < 0.2 < turn * now["yaw_rate"]
            assert (now["wheel_slip_ratio"][2:] > 0.2).all()


@pytest.mark.parametrize(
    "settings",
    [{"car": ["hatchback", "rally", "roadster"]}, {"car": "motorcycle"}, {"actions": ("pedal", "steer")}],
    ids=str,
)
def test_it_keeps_its_grip_where_it_could_not_catch_a_slide(settings):
    results = evaluate("drift", "scripted", 3, track=ring(35, width=12), **settings)
    assert (results["success_rate"], results["drift_share"]) == (1, 0)


def test_the_shipped_policy_finishes_and_slides_on_the_road():
    results = evaluate("drift", "pretrained", 256)
    assert results["success_rate"] >= 0.98
    assert results["drift_share"] >= 0.75
    assert results["speed_mean"] >= 12
    terms = [each["reward_terms"] for each in results["details"]]
    assert np.mean([each["off_track"] < 0 or each["wall"] < 0 for each in terms]) < 0.05
