"""The scripted and the shipped drift drivers, on courses that neither was tuned on."""

import numpy as np
import pytest
from env_support import ring, single

from slipangle.agents import evaluate, load_policy

DRIFT = "slipangle/Drift-v0"


def test_the_scripted_driver_finishes_and_slides_most_of_the_way():
    results = evaluate("drift", "scripted", 128)
    assert results["success_rate"] >= 0.95
    assert results["drift_share"] >= 0.7
    assert results["speed_mean"] >= 12
    assert results["score_mean"] == pytest.approx(np.mean([each["score"] for each in results["details"]]))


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
    [
        {"car": "hatchback"},
        {"car": "rally"},
        {"car": "motorcycle"},
        {"car": "roadster"},
        {"actions": ("pedal", "steer")},
    ],
    ids=str,
)
def test_it_finishes_with_other_cars_and_actions(settings):
    assert evaluate("drift", "scripted", 8, **settings)["success_rate"] >= 0.75


def test_the_shipped_policy_meets_its_targets():
    results = evaluate("drift", "pretrained", 256)
    assert results["success_rate"] >= 0.9
    assert results["drift_share"] >= 0.5
    assert results["speed_mean"] >= 12
