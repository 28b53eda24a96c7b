"""A discrete env is the continuous one, driven by the rows that its actions pick."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from env_support import ENV_IDS, MODES, RACING, SHORT, assert_same, ring, single, vector
from gymnasium.utils.env_checker import check_env

from slipangle.agents import TrainConfig, evaluate, load_policy, make_sb3_env
from slipangle.envs import Recorder, load_recording
from slipangle.envs.core.discrete import default_rows
from slipangle.envs.registry import find_task
from slipangle.physics import InputError, load_car

ROWS = [[1, 0, 0, 0], [0.5, 0, -0.25, 0], [0, 1, 1, 0]]


def started(env):
    env.reset(seed=0)
    return env.unwrapped


def picks(*shape, count=15):
    return np.random.default_rng(0).integers(count, size=shape)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_every_task_has_a_few_rows_that_use_each_control_of_its_car(env_id):
    settings = find_task(env_id).settings()
    car = load_car(settings.car)
    rows = np.array(default_rows(settings.actions, [car]))
    used = {
        name.removesuffix("_right")
        for name, column in zip(settings.actions, rows.T, strict=True)
        if column.any()
    }
    pedals = {"speed"} if "speed" in settings.actions else {"throttle", "brake"}
    assert used == pedals | {"steer"} | ({"jump"} if car.jump else set())
    assert 5 <= len(rows) == len(np.unique(rows, axis=0)) <= 32


def test_the_default_rows_follow_the_channels():
    env = single(discrete=True, actions=("steer", "pedal", "handbrake")).unwrapped
    assert env.action_space == gym.spaces.Discrete(18)
    assert env.action_rows[[0, 8, 14, 16]].tolist() == [
        [0, 0, 0],
        [1, 1, 0],
        [-1, np.float32(-0.7), 0],
        [1, 0, 1],
    ]
    assert single(discrete=True, actions="throttle").unwrapped.action_rows.tolist() == [[0], [1]]
    assert single().unwrapped.action_rows is None


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("discrete", [True, ROWS, np.array(ROWS)], ids=["default", "list", "array"])
def test_a_step_is_that_of_the_row(mode, discrete):
    ours, plain = (
        started(vector(5, autoreset_mode=mode, discrete=each, **SHORT)) for each in (discrete, False)
    )
    rows = ours.action_rows if discrete is True else np.array(ROWS)
    assert ours.action_space == gym.spaces.MultiDiscrete([len(rows)] * 5)
    for actions in picks(60, 5, count=len(rows)):
        assert_same(ours.step(actions), plain.step(rows[actions]))


@pytest.mark.filterwarnings("ignore:.*Not able to test alternative render modes")
def test_a_single_env_passes_gymnasium_s_checks_and_takes_any_kind_of_integer():
    check_env(env := single(discrete=True).unwrapped, skip_render_check=True)
    first, *others = (started(env).step(each) for each in (6, np.uint8(6), np.array(6)))
    assert_same(others, [first] * 2)


def test_snapshots_pickles_stored_settings_and_rollouts_repeat_the_steps():
    envs, actions = started(vector(3, discrete=ROWS)), picks(10, 3, count=3)
    copy, snapshot = pickle.loads(pickle.dumps(envs)), envs.get_state()
    remade = started(gym.make_vec(RACING, 3, **envs.settings.model_dump(mode="json")))
    expected = [envs.step(each)[0] for each in actions][-1]
    envs.set_state(snapshot)
    for each in (envs, copy, remade):
        assert_same(each.rollout(actions).observations, expected)
    assert_same(started(single(discrete=ROWS)).rollout(actions[:, 0]).observations[0], expected[0])


def test_hooks_and_recordings_see_the_channels(tmp_path):
    env = single(discrete=ROWS, reward_fn=lambda signals: signals["action"][:, 2])
    with Recorder(env, tmp_path / "drive.parquet"):
        env.reset(seed=0)
        assert [env.step(action)[1] for action in (1, 2)] == [-0.25, 1]
    assert load_recording(tmp_path / "drive.parquet").table["action_steer"].tolist()[1:] == [-0.25, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (5, "discrete = 5 must be True, False or a list of 1 to 1,024 rows"),
        ("yes", "must be True, False or a list"),
        ([], "must be True, False or a list"),
        (ROWS * 400, "1 to 1,024 rows"),
        ([1, 0, 0, 0], r"discrete\[0\] = 1 must list a number for each action: throttle, brake, steer, jump"),
        ([*ROWS, [1, 0]], r"discrete\[3\] = \[1, 0\] must list a number for each"),
        ([["1", 0, 0, 0]], "must list a number for each"),
        ([[0, 0, 2, 0]], r"discrete\[0\]\[2\] = 2.0 must be a finite number from -1 to 1"),
        ([[np.nan, 0, 0, 0]], "nan must be a finite number"),
    ],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        single(discrete=rows)


def test_bad_actions_are_refused_and_change_nothing():
    env, envs = started(single(discrete=True)), started(vector(2, discrete=True))
    for action in (1.0, True, None, "1", [1], ROWS[0]):
        with pytest.raises(InputError, match="must be one integer, from 0 to 14"):
            env.step(action)
    for actions, message in [
        ([0, 15], "action of row 1 = 15 must be from 0 to 14"),
        ([-1, 0], "action of row 0 = -1 must be from 0 to 14"),
        (np.zeros((2, 4)), r"must be integers of shape \(2,\)"),
    ]:
        with pytest.raises(InputError, match=message):
            envs.step(actions)
    assert not envs.telemetry()["episode_steps"].any()


def test_the_scripted_driver_laps_by_the_nearest_rows():
    assert evaluate(RACING, "scripted", 2, track="skid-pad", line=False, discrete=True)["success_rate"] == 1
    env = single(discrete=True)
    assert load_policy("scripted", env)(env.reset(seed=0)[0]) in env.action_space


def test_what_needs_continuous_actions_says_so():
    envs = started(vector(1, discrete=True))
    with pytest.raises(InputError, match=r"needs discrete = False, but the env has Discrete\(15\)"):
        load_policy("pretrained", envs)
    with pytest.raises(InputError, match="reads the state of another env"):
        evaluate(RACING, load_policy("scripted", envs), 1, discrete=True)
    with pytest.raises(InputError, match=r"env\.discrete cannot be set"):
        TrainConfig(env={"discrete": True})


def test_dqn_trains_on_it_and_can_be_scored():
    from stable_baselines3 import DQN

    settings = {"track": ring(), "discrete": True}
    model = DQN("MlpPolicy", make_sb3_env(RACING, 4, **settings), buffer_size=256, seed=0).learn(128)
    results = evaluate(RACING, lambda seen: model.predict(seen, deterministic=True)[0], 2, **settings)
    assert len(np.unique(model.replay_buffer.actions)) > 10
    assert sum(results["end_reasons"].values()) == 2
