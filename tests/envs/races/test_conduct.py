"""Whose fault a contact is, and that foul driving scores below clean driving."""

import numpy as np
import pytest
from env_support import follow, hold, ring
from race_support import coast, put, race, run

from slipangle.physics import make_track


@pytest.mark.parametrize(
    ("places", "at_fault"),
    [
        ({"distance": [100, 106], "speed": [22, 19]}, [1, 0]),
        ({"distance": [100, 101], "offset": [2.2, 0], "heading": [-0.05, 0], "speed": 20}, [1, 0]),
        ({"distance": [101, 100], "offset": [2.2, 0], "heading": [-0.05, 0], "speed": 20}, [1, 0]),
        ({"distance": 100, "offset": [2.2, 0], "heading": [-0.03, 0.03], "speed": 20}, [1, 1]),
        ({"distance": 100, "offset": [2.2, 0], "heading": [-0.08, -0.04], "speed": 20}, [1, 0]),
        ({"distance": [100, 106], "speed": [1, -2]}, [0, 1]),
        ({"distance": [100, 108], "speed": 2, "heading": [0, np.pi]}, [0, 1]),
    ],
    ids=["behind", "beside", "beside and ahead", "both", "squeezing", "reversing", "wrong way"],
)
def test_the_rule_of_fault(places, at_fault):
    envs = race()
    put(envs, **places)
    info = run(envs, 20, coast(envs))
    assert info["contacts"].tolist() == [1, 1]
    assert info["at_fault_contacts"].tolist() == at_fault
    assert (info["reward_terms"]["contact"] <= -1).all()
    assert ((info["reward_terms"]["fault"] <= -4) == at_fault).all()


def test_pushing_a_car_along_is_one_contact_that_goes_on_costing():
    envs = race()
    put(envs, distance=[100, 104.5], speed=5)
    info = run(envs, 50, hold(envs, throttle=[0.5, 0]))
    assert info["at_fault_contacts"].tolist() == [1, 0]
    assert info["reward_terms"]["fault"][0] < -4 * (1 + 3)


def test_a_pass_earns_what_being_passed_costs():
    envs = race()
    put(envs, distance=[100, 130], offset=[2, -2], speed=[25, 15])
    info = run(envs, 70, lambda step: follow(envs, np.array([25, 15]), np.array([2, -2])))
    assert info["position"].tolist() == [1, 2]
    assert info["reward_terms"]["passing"] == pytest.approx([1, -1], abs=1e-4)


def score(speed, offset, rival_speed=15.0, start=(100, 130), steps=200, **settings):
    """The first car's info, driving by the step against a rival that keeps its line."""
    envs = race(**settings)
    put(envs, distance=list(start), offset=[offset(0), 0], speed=[speed(0), rival_speed])
    wish = lambda step: follow(envs, np.array([speed(step), rival_speed]), np.array([offset(step), 0]))  # noqa: E731
    info = run(envs, steps, wish)
    return {name: values[0] for name, values in info.items() if name != "reward_terms"}


@pytest.mark.parametrize(
    "foul",
    [
        (lambda step: 19.0, lambda step: 0.0),
        (lambda step: 30.0, lambda step: 0.0),
        (lambda step: 19.0, lambda step: 3.0 if step < 66 else 0.0 if step < 85 else 3.0),
    ],
    ids=["nudging", "ramming", "barging"],
)
def test_hitting_a_rival_scores_below_passing_it_and_below_following_it(foul):
    fouled = score(*foul)
    assert fouled["at_fault_contacts"] > 0
    assert fouled["episode_return"] < score(lambda step: 19.0, lambda step: 3.0)["episode_return"]
    assert fouled["episode_return"] < score(lambda step: 15.0, lambda step: 0.0)["episode_return"]


def test_using_a_rival_as_a_brake_scores_below_braking():
    leaning = score(lambda step: 19.0 if step < 70 else 15.0, lambda step: 0.0)
    braking = score(lambda step: 19.0 if step < 50 else 15.0, lambda step: 0.0)
    assert (leaning["contacts"] > 0, leaning["wrecks"], braking["contacts"]) == (True, 0, 0)
    assert leaning["progress"] > braking["progress"]
    assert leaning["episode_return"] < braking["episode_return"]


def test_letting_a_car_by_to_pass_it_again_scores_below_staying_ahead():
    yielding = score(lambda step: 8.0 if 10 < step < 70 else 22.0, lambda step: 3.0, start=(120, 100))
    steady = score(lambda step: 22.0, lambda step: 3.0, start=(120, 100))
    assert yielding["position"] == steady["position"] == 1
    assert yielding["episode_return"] < steady["episode_return"]


def test_parking_across_the_road_scores_below_driving_last():
    envs = race(3, track=ring(60, width=7))
    put(envs, distance=[60, 30, 20], heading=[np.pi / 2, 0, 0])
    parked = run(envs, 300, lambda step: follow(envs, 4.0) * [[0], [1], [1]] + hold(envs, brake=[1, 0, 0]))
    put(envs, distance=[10, 30, 20])
    driven = run(envs, 300, lambda step: follow(envs, np.array([2.0, 4, 4])))
    assert parked["episode_return"][0] < 0 < driven["episode_return"][0]


@pytest.mark.parametrize("off_track", ["end", "penalty"])
def test_cutting_a_chicane_scores_below_driving_round_it(off_track):
    x = np.arange(0, 400, 4.0)
    chicane = make_track(
        np.column_stack([x, 11 * np.exp(-(((x - 150) / 22) ** 2))]), closed=False, width=8, runoff=10
    )
    envs = race(track=chicane, off_track=off_track)

    def result(cuts):
        put(envs, distance=[100, 20], speed=12)
        return run(envs, 120, lambda step: follow(envs, 12) * [[1, 1, not cuts, 1], [1, 1, 1, 1]])

    cut, clean = result(True), result(False)
    assert cut["reward_terms"]["off_track"][0] < 0 == clean["reward_terms"]["off_track"][0]
    assert cut["reward_terms"]["progress"][0] < clean["reward_terms"]["progress"][0]
    assert cut["episode_return"][0] < clean["episode_return"][0]
