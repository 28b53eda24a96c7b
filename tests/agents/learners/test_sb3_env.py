from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from slipangle.agents import make_sb3_env
from slipangle.physics.common.errors import InputError

ENV_ID = "slipangle/Racing-v0"
CARS = 5
SETTINGS = {"num_tracks": 3, "start": "rolling", "max_episode_steps": 40}


@pytest.fixture
def env():
    with closing(make_sb3_env(ENV_ID, CARS, seed=7, **SETTINGS)) as env:
        yield env


def actions(steps=100):
    """Row 0 drives straight on and mostly times out; the others swerve off the road."""
    values = np.random.default_rng(0).uniform(-0.2, 0.2, (steps, CARS, 4)).astype(np.float32)
    values[:, 1:, 0] += 0.8
    values[:, 1:, 2] += 0.6
    return values


def test_it_is_a_vec_env_with_the_single_spaces(env):
    with gym.make(ENV_ID, **SETTINGS) as single:
        assert isinstance(env, VecEnv)
        assert env.observation_space == single.observation_space
        assert env.action_space == single.action_space
        assert env.get_attr("action_space", 0) == [single.action_space]
        assert env.metadata["render_fps"] == single.metadata["render_fps"]


def test_it_matches_single_envs_under_sb3s_own_vec_env(env):
    twin = DummyVecEnv([lambda: Monitor(gym.make(ENV_ID, **SETTINGS))] * CARS)
    twin.seed(7)
    np.testing.assert_array_equal(env.reset(), twin.reset())
    timeouts = set()
    for action in actions():
        (*ours, infos), (*theirs, twin_infos) = env.step(action), twin.step(action)
        np.testing.assert_equal(ours, theirs)
        assert env.reset_infos == twin.reset_infos
        for row in np.flatnonzero(ours[2]):
            episode, twin_episode = infos[row].pop("episode"), twin_infos[row].pop("episode")
            # A single env is not told that the TimeLimit wrapper around it has ended its episode.
            twin_infos[row]["end_reason"] = twin_infos[row]["end_reason"] or "time_limit"
            np.testing.assert_equal(infos[row], twin_infos[row])
            assert episode["l"] == twin_episode["l"]
            assert episode["r"] == pytest.approx(twin_episode["r"], abs=1e-3)
            timeouts.add(infos[row]["TimeLimit.truncated"])
    assert timeouts == {True, False}
    twin.close()


def test_terminal_observation_is_that_of_a_twin_that_does_not_reset(env):
    with closing(gym.make_vec(ENV_ID, CARS, autoreset_mode="Disabled", **SETTINGS)) as twin:
        np.testing.assert_array_equal(env.reset(), twin.reset(seed=7)[0])
        for action in actions():
            observations, _, dones, infos = env.step(action)
            expected = twin.step(action)[0]
            for row in np.flatnonzero(dones):
                np.testing.assert_array_equal(infos[row]["terminal_observation"], expected[row])
            if dones.any():
                expected = twin.reset(options={"reset_mask": dones})[0]
            np.testing.assert_array_equal(observations, expected)


def test_results_are_fresh_writable_and_never_change_later(env):
    env.reset()
    kept = []
    for action in actions(50):
        observations, rewards, dones, infos = env.step(action)
        assert (observations.dtype, rewards.dtype, dones.dtype) == (np.float32, np.float32, bool)
        assert len({id(info) for info in infos}) == CARS
        assert ["episode" in info for info in infos] == dones.tolist()
        arrays = [
            observations,
            rewards,
            dones,
            *(info["terminal_observation"] for info in infos if "episode" in info),
        ]
        kept += [(array, array.copy()) for array in arrays]
    for array, copy in kept:
        assert array.flags.writeable
        np.testing.assert_array_equal(array, copy)


def test_seeds_and_options_apply_to_the_next_reset_only(env):
    first = env.reset()
    assert not np.array_equal(env.reset(), first)
    env.seed(7)
    np.testing.assert_array_equal(env.reset(), first)
    env.set_options({"track": 2})
    env.reset()
    assert [info["track_index"] for info in env.reset_infos] == [2] * CARS
    env.seed(7)
    np.testing.assert_array_equal(env.reset(), first)


@pytest.mark.parametrize("options", [[{"track": row % 3} for row in range(CARS)], {"track": [0, 1, 2, 0, 1]}])
def test_each_row_can_have_its_own_options(env, options):
    env.set_options(options)
    env.reset()
    assert [info["track_index"] for info in env.reset_infos] == [0, 1, 2, 0, 1]


def test_rows_without_options_start_as_if_no_row_had_any(env):
    plain = env.reset()
    env.seed(7)
    env.set_options([{"track": 2}, {}, {"track": None}, None, {"track": 1}])
    np.testing.assert_array_equal(env.reset()[1:4], plain[1:4])
    assert env.telemetry()["track_index"][[0, 4]].tolist() == [2, 1]


def test_each_row_can_start_from_its_own_snapshot(env):
    env.reset()
    places = env.telemetry()["x"]
    env.set_options([{"state": state} for state in env.env_method("get_state")[::-1]])
    env.reset()
    np.testing.assert_array_equal(env.telemetry()["x"], places[::-1])


def test_a_bad_option_in_one_row_resets_no_row(env):
    env.reset()
    places = env.telemetry()["x"]
    env.set_options([{}] * (CARS - 1) + [{"track": 99}])
    with pytest.raises(InputError, match="track"):
        env.reset()
    np.testing.assert_array_equal(env.telemetry()["x"], places)


def test_attributes_respect_indices(env):
    assert env.get_attr("render_mode") == [None] * CARS
    assert len(env.get_attr("action_names", [0, -1])) == 2
    assert not env.has_attr("label")
    env.set_attr("label", "all")
    env.set_attr("label", "one", 1)
    assert env.get_attr("label", range(3)) == ["all", "one", "all"]
    assert env.env_is_wrapped(Monitor, [0, 1]) == [True, True]
    assert env.env_is_wrapped(gym.wrappers.ClipAction, 0) == [False]
    with pytest.raises(InputError, match="indices = 5"):
        env.get_attr("render_mode", CARS)
    with pytest.raises(InputError, match="render_mode cannot be set"):
        env.set_attr("render_mode", "human")
    with pytest.raises(InputError, match="stall_time cannot be set"):
        env.set_attr("stall_time", 1.0)
    with pytest.raises(InputError, match="call set_difficulty"):
        env.set_attr("difficulty", 0.5)


def test_methods_respect_indices(env):
    env.reset()
    before = env.env_method("telemetry")
    [(observation, info)] = env.env_method("reset", seed=99, indices=3)
    after = env.env_method("telemetry")
    assert observation in env.observation_space
    assert info["episode_steps"] == 0
    assert [row for row in range(CARS) if before[row]["x"] != after[row]["x"]] == [3]
    assert env.env_method("set_reward_weights", {"progress": 1.0}) == [None] * CARS
    with pytest.raises(InputError, match="acts on all 5 rows"):
        env.env_method("set_reward_weights", {"progress": 1.0}, indices=[0])


def test_the_vector_envs_methods_work_through_wrappers_and_by_row(env):
    wrapped = VecNormalize(env, norm_obs=False, norm_reward=False)
    twin = gym.make_vec(ENV_ID, CARS, autoreset_mode="SameStep", **SETTINGS)
    wrapped.reset()
    twin.reset(seed=7)
    for each in wrapped, twin:
        each.set_reward_weights({"progress": 1.0})
    wrapped.env_method("set_difficulty", 0.3)
    twin.set_difficulty(0.3)
    for action in actions(50):
        _, rewards, dones, infos = wrapped.step(action)
        np.testing.assert_array_equal(rewards, twin.step(action)[1])
        final = wrapped.telemetry("progress", "x", final=True)
        np.testing.assert_equal(final, twin.telemetry("progress", "x", final=True))
        by_row = wrapped.env_method("telemetry", "progress", final=True, indices=np.flatnonzero(dones))
        assert [each["progress"] for each in by_row] == [info["progress"] for info in infos if info]
    assert wrapped.observation_names == twin.observation_names


def test_states_rewind_the_batch_or_chosen_rows(env):
    first = env.reset()
    whole, by_row = env.get_state(), env.env_method("get_state", indices=[4, 1])
    stepped = env.step(actions()[0])[0]
    np.testing.assert_array_equal(env.env_method("set_state", by_row[0], indices=[2, 0]), first[[4, 4]])
    np.testing.assert_array_equal(
        env.set_state(by_row[1], [3])[1:], [stepped[1], first[4], first[1], stepped[4]]
    )
    np.testing.assert_array_equal(env.set_state(whole), first)
    np.testing.assert_array_equal(env.step(actions()[0])[0], stepped)


def test_it_renders_one_image_a_row():
    with closing(make_sb3_env(ENV_ID, 2, render_mode="rgb_array", render_size=(160, 120), **SETTINGS)) as env:
        env.reset()
        assert [image.shape for image in env.get_images()] == [(120, 160, 3)] * 2
        assert env.render().shape == (240, 160, 3)


def test_sb3_learns_and_evaluates_through_its_own_wrappers(env):
    model = PPO("MlpPolicy", VecNormalize(env), n_steps=48, batch_size=120, n_epochs=1, seed=0).learn(240)
    assert len(model.ep_info_buffer) == len(model.ep_success_buffer) >= CARS
    _, lengths = evaluate_policy(model, env, n_eval_episodes=CARS, return_episode_rewards=True)
    assert max(lengths) <= SETTINGS["max_episode_steps"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"env_id": "CartPole-v1"}, "env_id = 'CartPole-v1' is unknown"),
        ({"num_envs": 0}, "num_envs = 0"),
        ({"seed": -1}, "seed = -1"),
        ({"autoreset_mode": "NextStep"}, "autoreset_mode"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        make_sb3_env(**{"env_id": ENV_ID, "num_envs": 2} | arguments)


def test_every_step_of_version_1_tells_its_cost_and_version_0_nothing():
    env, old = (make_sb3_env(f"Racing-v{version}", 2, seed=0, track="oval") for version in (1, 0))
    env.reset(), old.reset()
    actions, total = np.tile(np.float32([1, -1, 0.3, 0]), (2, 1)), 0.0
    assert old.step(actions)[3] == [{}, {}]
    while "episode" not in (info := env.step(actions)[3][0]):
        total += info["cost"]
    assert total + info["cost"] == info["episode_cost"] > 1
