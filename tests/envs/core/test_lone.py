"""One env takes its steps in a way of its own."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

from slipangle.physics import InputError

RACING = "slipangle/Racing-v0"
SETTINGS = {"track": "oval", "start": "rolling"}


@pytest.fixture
def env():
    env = gym.make(RACING, **SETTINGS).unwrapped
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("convert", [np.float32, np.float64, np.ndarray.tolist])
def test_it_has_the_results_of_a_batch_of_one(env, convert):
    batch, ended = gym.make_vec(RACING, 1, **SETTINGS), False
    batch.reset(seed=0)
    action = np.float32([np.inf, -np.inf, 0.25, 0.0])
    while not ended:
        observation, *outcome, info = env.step(
            convert(action.clip(-1, 1) if env.np_random.random() < 0.9 else action)
        )
        observations, *outcomes, infos = batch.step(action[None])
        assert observation.tobytes() == observations.tobytes()
        assert outcome == [each.item() for each in outcomes]
        assert [*map(type, outcome)] == [float, bool, bool]
        assert info.pop("reward_terms") == {
            name: infos["reward_terms"][name][0] for name in env.batch.task.terms
        }
        assert info == {name: infos[name][0] for name in info}
        ended = outcome[1] or outcome[2]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(action)


def test_what_it_returned_never_changes(env):
    first = env.step(np.float32([1, 0, 0, 0]))
    kept = copy.deepcopy(first)
    env.step(np.float32([0, 1, 1, 0]))
    np.testing.assert_equal(first, kept)


def test_a_refused_action_leaves_the_car_as_it_was(env):
    before = env.get_state()
    with pytest.raises(InputError, match="steer = nan"):
        env.step(np.float32([1, 0, np.nan, 0]))
    np.testing.assert_equal(dict(env.get_state().fields), dict(before.fields))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_drives_on_alike_and_apart(env, duplicate):
    action = np.float32([1, 0, 0.1, 0])
    env.step(action)
    twin = duplicate(env)
    ahead = [twin.step(action) for _ in range(3)]
    np.testing.assert_equal([env.step(action) for _ in range(3)], ahead)
