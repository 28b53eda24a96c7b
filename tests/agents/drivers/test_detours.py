"""The scripted driver among props."""

import pytest
from env_support import single

from slipangle.agents import evaluate, load_policy


@pytest.mark.release
@pytest.mark.parametrize("car", ["roadster", "truck", "motorcycle"])
def test_it_laps_unseen_circuits_without_touching_an_obstacle(car):
    short = {"track_generator": "sprint-v1", "line": False}
    results = evaluate("Racing-v1", "scripted", 4, seed=3, car=car, obstacles=16, end_on_hit=True, **short)
    assert results["success_rate"] == 1


def test_it_misses_the_crates_opens_the_gate_and_tips_the_see_saw_of_the_obstacle_course():
    env = single(track="obstacle-course").unwrapped
    driver, observation, ended = load_policy("scripted", env), env.reset(seed=0)[0], False
    numbers, swings = {each.name: at for at, each in enumerate(env.tracks[0].props)}, 0
    while not ended:
        observation, _, ended, _, info = env.step(driver(observation))
        if env.telemetry("props_awake")["props_awake"]:
            swings = abs(env.props()["joint_angle"][0]).clip(swings)
    assert (info["end_reason"], info["is_success"]) == ("finish", True)
    assert {*env.props()["struck"][0].nonzero()[0]} == {numbers["left leaf"], numbers["right leaf"]}
    assert swings[numbers["left leaf"]] > 0.7
    assert swings[numbers["see-saw"]] > 0.12
