"""A mistake gets an error that names the field, the value and what is allowed, and changes nothing."""

import warnings

import numpy as np
import pytest
from env_support import ROAD_IDS, assert_same, single, straight, vector, wild_actions
from gymnasium.error import ResetNeeded
from tiers import every_task

from slipangle.physics import InputError

pytestmark = every_task


def assert_names(error, words):
    assert [word for word in words if word not in str(error.value)] == [], error.value


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"num_track": 4}, ["num_track ", "did you mean 'num_tracks'"]),
        ({"num_tracks": 0}, ["num_tracks = 0", "at least 1"]),
        ({"track": []}, ["track = []", "at least one"]),
        ({"track_split": "eval"}, ["track_split = 'eval'", "validation"]),
        ({"track_seed": -1}, ["track_seed = -1", "at least 0"]),
        ({"car": "roadstar"}, ["car", "'roadstar'", "roadster"]),
        ({"car": ["roadster"] * 4}, ["car", "4", "at most"]),
        ({"start": "pits"}, ["start = 'pits'", "rolling"]),
        ({"actions": ("gas",)}, ["actions = 'gas'", "throttle"]),
        ({"actions": ("steer", "steer")}, ["actions = ('steer', 'steer')", "once"]),
        ({"actions": ("pedal", "brake")}, ["actions = ('pedal', 'brake')", "either"]),
        ({"sensors": (), "camera": None}, ["sensors = ()", "motion"]),
        ({"sensors": ["sonar"]}, ["sensors = 'sonar'", "road"]),
        ({"control_hz": 50, "physics_hz": 120}, ["control_hz = 50", "multiple"]),
        ({"physics_hz": 20}, ["physics_hz = 20", "at least 60"]),
        ({"stall_time": float("nan")}, ["stall_time = nan", "finite"]),
        ({"rewards": {"crahs": 1}}, ["rewards.crahs", "'crash'"]),
        ({"rewards": {"crash": "big"}}, ["rewards.crash = 'big'", "number"]),
        ({"render_size": (10, 10)}, ["render_size = (10, 10)", "64"]),
    ],
)
def test_a_wrong_setting_is_named(env_id, arguments, words):
    for make in (lambda: single(env_id, **arguments), lambda: vector(2, env_id, **arguments)):
        with pytest.raises(InputError) as error:
            make()
        assert_names(error, words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"num_envs": 0}, ["num_envs = 0", "from 1"]),
        ({"num_envs": 2.5}, ["num_envs = 2.5", "whole"]),
        ({"threads": 0}, ["threads = 0", "from 1"]),
        ({"autoreset_mode": "same_step"}, ["autoreset_mode = 'same_step'", "SameStep"]),
        ({"max_episode_steps": 0}, ["max_episode_steps = 0", "from 1"]),
        ({"render_mode": "ansi"}, ["render_mode = 'ansi'", "rgb_array"]),
        ({"thread": 2}, ["thread ", "did you mean 'threads'"]),
    ],
)
def test_a_wrong_argument_of_the_vector_env_is_named(env_id, arguments, words):
    with pytest.raises(InputError) as error:
        vector(**{"num_envs": 2, "env_id": env_id} | arguments)
    assert_names(error, words)


def step(actions):
    return lambda envs: envs.step(actions)


def reset(seed=1, **options):
    return lambda envs: envs.reset(seed=seed, options=options)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (step(np.zeros(4)), InputError, ["action", "(4,)", "(2, 4)", "throttle"]),
        (step(np.zeros((4, 2))), InputError, ["action", "(4, 2)", "(2, 4)"]),
        (step([[1, 0, 0, 0], [1, 0, np.nan, 0]]), InputError, ["steer of row 1 = nan", "-1 to 1"]),
        (step([[1, 0, 0, 0], [1]]), InputError, ["action = [[1, 0, 0, 0], [1]]", "(2, 4)"]),
        (step(None), InputError, ["action = None", "numbers"]),
        (step(np.zeros((2, 4), complex)), InputError, ["action", "numbers"]),
        (reset(seed=-1), InputError, ["seed = -1", "at least 0"]),
        (reset(seed=1.5), InputError, ["seed = 1.5", "whole"]),
        (reset(seed=[1, -2]), InputError, ["seed = -2", "at least 0"]),
        (reset(seed=[1, [2]]), InputError, ["seed = [2]", "whole"]),
        (reset(seed=[1, 2, 3]), InputError, ["seed = [1, 2, 3]", "2 envs"]),
        (reset(trak=0), InputError, ["options = 'trak'", "'track'"]),
        (reset(track=4), InputError, ["track = 4", "0 to 3"]),
        (reset(reset_mask=[True, False]), TypeError, ["reset_mask", "[True, False]", "NumPy"]),
        (reset(reset_mask=np.array([1, 0])), TypeError, ["reset_mask", "[1, 0]", "bool"]),
        (reset(reset_mask=np.array([True])), ValueError, ["reset_mask", "True", "(2,)"]),
        (reset(reset_mask=np.zeros(2, bool)), ValueError, ["reset_mask", "False", "at least one"]),
        (lambda envs: envs.reset(options=[]), InputError, ["options = []", "dict"]),
        (lambda envs: envs.telemetry("sped"), InputError, ["signal = 'sped'", "'speed'"]),
        (lambda envs: envs.set_reward_weights({"crash": 1, "x": 1}), InputError, ["rewards.x", "crash"]),
    ],
)
def test_a_wrong_call_is_named_and_changes_nothing(env_id, call, kind, words):
    envs, twin = (vector(2, env_id, max_episode_steps=3, stall_time=0.1) for _ in range(2))
    for each in (envs, twin):
        each.reset(seed=0)
    for actions in wild_actions(6, 2):
        with pytest.raises(kind) as error:
            call(envs)
        assert_names(error, words)
        assert_same(envs.step(actions), twin.step(actions))


def test_the_single_env_names_its_own_action_shape(env_id):
    env = single(env_id)
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"action has shape \(1, 4\); expected \(4,\)"):
        env.step(np.zeros((1, 4)))
    with pytest.raises(InputError, match="action: brake = nan"):
        env.step([0, np.nan, 0, 0])


@pytest.mark.parametrize(
    "call", [step(np.zeros((2, 4))), lambda envs: envs.telemetry(), lambda envs: envs.render()]
)
def test_reset_must_come_first(env_id, call):
    with pytest.raises(ResetNeeded, match="call reset before"):
        call(vector(2, env_id, render_mode="rgb_array"))


@pytest.mark.parametrize("name", ["num_envs", "threads", "autoreset_mode"])
def test_an_argument_for_batches_points_a_single_env_to_make_vec(env_id, name):
    with pytest.raises(InputError, match=rf"{name} is for a batch.*make_vec"):
        single(env_id, **{name: 2})


@pytest.mark.parametrize(("control_hz", "physics_hz"), [(10, 120), (50, 150), (100, 200), (500, 500)])
def test_the_physics_rate_suits_a_control_rate_that_is_given_alone(env_id, control_hz, physics_hz):
    assert single(env_id, control_hz=control_hz).unwrapped.settings.physics_hz == physics_hz


def test_a_misspelt_track_gets_a_hint(env_id):
    wrong, meant = (
        ("track = 'ovall'", "oval") if env_id in ROAD_IDS else ("terrain = 'open-grond'", "open-ground")
    )
    with pytest.raises(InputError, match=f"{wrong} .* did you mean '{meant}'"):
        single(env_id, track=wrong.split("'")[1])


def test_a_road_that_is_barely_wider_than_the_car_gets_a_hint(env_id):
    if env_id not in ROAD_IDS:
        pytest.skip("it has no road")
    with pytest.warns(UserWarning, match=r"1.7 m wide, and the road of .* only 2 m; .* such as 'f1tenth'"):
        single(env_id, track=straight(width=2), car="roadster")
    with warnings.catch_warnings(action="error", category=UserWarning):
        single(env_id, track=straight(width=2), car="f1tenth")
