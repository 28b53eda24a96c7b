import gymnasium as gym
import numpy as np
import pytest
from env_support import RACING, ring, single, vector

from slipangle.agents import evaluate, load_policy
from slipangle.physics import InputError
from slipangle.physics.cars.loading import PRESETS
from support import car

CARS = [preset for preset in PRESETS if preset != "motorcycle"]
ALIKE = ["roadster", "sports", "hatchback", "drifter", "rally", "buggy", "formula"]


def ratios(episodes, **settings):
    results = evaluate("racing", "expert", episodes, line=True, **settings)
    assert results["end_reasons"] == {"lap": episodes}
    return np.array([each["line_ratio"] for each in results["details"]])


def test_its_flying_laps_are_within_5_percent_of_the_line_and_never_beat_it():
    found = ratios(len(ALIKE), car=ALIKE, track="club-circuit", flying=True, control_hz=10)
    assert 1 < found.min() < found.max() < 1.05


@pytest.mark.release
@pytest.mark.parametrize("control_hz", [5, 10, 20, 50])
@pytest.mark.parametrize("preset", CARS)
def test_it_fails_no_lap(preset, control_hz):
    tracks = [f"circuit-{version}test-0-{index}" for version in ("", "v1-") for index in range(2)]
    found = ratios(8, car=preset, track=tracks, start="rolling", control_hz=control_hz)
    assert found.max() < 1.3 or preset == "crawler"  # The line's model has no tracks that skid in a bend.


def test_it_climbs_an_open_track_on_a_manual_gearbox():
    settings = {"car": car({"gearbox.automatic": False}), "actions": ("pedal", "steer", "shift")}
    assert ratios(2, track="hill-climb", control_hz=10, **settings).max() < 1.07


def test_it_drives_a_single_env_on_one_pedal_at_a_time():
    env = gym.make(RACING, track=ring(30), control_hz=10)
    (observation, info), driver = env.reset(seed=0), load_policy("expert", env)
    while not info["is_success"]:
        throttle, brake, *_ = action = driver(observation)
        assert action in env.action_space
        assert min(throttle, brake) == 0
        observation, _, terminated, _, info = env.step(action)
        assert not terminated


def test_it_refuses_other_tasks_motorcycles_and_roads_that_are_too_narrow():
    with pytest.raises(InputError, match="drives for lap time, which slipangle/Drift-v0 is not about"):
        evaluate("drift", "expert", 1)
    with pytest.raises(InputError, match="does not ride a motorcycle"):
        load_policy("expert", single(car="motorcycle", track="oval"))
    envs = vector(2, track=ring(width=1.5))
    with pytest.raises(InputError, match="does not fit on track"):
        load_policy("expert", envs)(envs.reset(seed=0)[0])
