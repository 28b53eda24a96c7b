"""Stable-Baselines3's wrappers and callbacks on every registered id."""

import numpy as np
import pytest
from env_support import SHORT, read_film, single, small, wild_actions
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecCheckNan,
    VecFrameStack,
    VecNormalize,
    VecVideoRecorder,
)
from tiers import every_task

from slipangle.agents import make_sb3_env

pytestmark = every_task
ROWS, LIMIT = 3, 15
SETTINGS = SHORT | {"max_episode_steps": LIMIT}


def stacked_and_normalised(env):
    return VecNormalize(VecFrameStack(VecCheckNan(env, raise_exception=True), 3))


@pytest.mark.parametrize("wrap", [VecNormalize, lambda env: VecFrameStack(env, 3), stacked_and_normalised])
def test_a_wrapper_does_the_same_on_our_env_and_on_sb3s_own(env_id, wrap):
    ours = wrap(make_sb3_env(env_id, ROWS, **small(env_id) | SETTINGS))
    theirs = wrap(DummyVecEnv([lambda: Monitor(single(env_id, **SETTINGS))] * ROWS))
    for env in ours, theirs:
        env.seed(4)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    ends = 0
    for actions in wild_actions(3 * LIMIT, ROWS):
        (*results, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(results, expected)
        for row in np.flatnonzero(results[2]):
            ends += 1
            for key in "terminal_observation", "TimeLimit.truncated":
                np.testing.assert_array_equal(infos[row][key], their_infos[row][key])
    assert ends >= 3 * ROWS


def test_saved_normalisation_loads_onto_a_batch_of_another_size(env_id, tmp_path):
    settings = small(env_id) | SETTINGS
    trained = VecNormalize(make_sb3_env(env_id, ROWS, seed=0, **settings))
    trained.reset()
    for actions in wild_actions(10, ROWS):
        trained.step(actions)
    trained.save(tmp_path / "statistics")
    loaded = VecNormalize.load(tmp_path / "statistics", make_sb3_env(env_id, 1, seed=0, **settings))
    loaded.training = False
    np.testing.assert_array_equal(loaded.reset(), trained.normalize_obs(loaded.get_original_obs()))


def test_eval_callback_scores_whole_episodes_and_keeps_the_best_model(env_id, tmp_path):
    settings = SETTINGS | ({"goals": False} if "Parking" in env_id else {})
    training, judging = (stacked_and_normalised(make_sb3_env(env_id, n, **settings)) for n in (ROWS, 2))
    places = {"best_model_save_path": str(tmp_path), "log_path": str(tmp_path)}
    callback = EvalCallback(judging, n_eval_episodes=4, eval_freq=16, verbose=0, **places)
    model = PPO("MlpPolicy", training, n_steps=16, batch_size=16 * ROWS, n_epochs=1, seed=0)
    model.learn(2 * 16 * ROWS, callback)
    with np.load(tmp_path / "evaluations.npz") as log:
        assert log["timesteps"].tolist() == [16 * ROWS, 32 * ROWS]
        assert log["results"].shape == log["successes"].shape == (2, 4)
        assert 1 <= log["ep_lengths"].min() <= log["ep_lengths"].max() <= LIMIT
        assert callback.best_mean_reward == pytest.approx(log["results"].mean(axis=1).max())
    assert PPO.load(tmp_path / "best_model.zip").observation_space == training.observation_space


def test_the_video_recorder_films_the_batch_at_the_control_rate(env_id, tmp_path):
    env = make_sb3_env(
        env_id, 2, seed=0, render_mode="rgb_array", render_size=(96, 64), **small(env_id) | SETTINGS
    )
    env = VecVideoRecorder(VecNormalize(env), str(tmp_path), lambda step: step == 0, video_length=8)
    env.reset()
    for actions in wild_actions(10, 2):
        env.step(actions)
    env.close()
    frames, rate = read_film(tmp_path)
    assert frames.shape == (9, 2 * 64, 96, 3)
    assert (frames[0] != frames[-1]).any()
    assert rate == env.get_attr("settings")[0].control_hz
