"""What Gymnasium's own tools, Stable-Baselines3's vector envs and TorchRL expect of an env."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from env_support import RACING, assert_same, run_python, single, vector
from gymnasium.wrappers import NumpyToTorch
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from slipangle.agents import load_policy
from slipangle.physics import InputError

TORCHRL = """
import gymnasium as gym, slipangle
from torchrl.envs import GymEnv, GymWrapper
from torchrl.envs.utils import check_env_specs

settings = {"num_tracks": 2, "stall_time": 0.2}
batch = GymWrapper(gym.make_vec("slipangle/Racing-v0", 3, autoreset_mode="Disabled", **settings))
for env in GymEnv("slipangle/Racing-v0", **settings), batch:
    check_env_specs(env)
    steps = env.rollout(10, break_when_any_done=False)
    print(*steps["next", "observation"].shape, int(steps["next", "terminated"].sum()))
"""
SUBPROCESSES = """
from slipangle.agents import load_policy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

envs = make_vec_env("slipangle:slipangle/Racing-v0", 1, vec_env_cls=SubprocVecEnv)
print(envs.step(load_policy("pretrained", envs)(envs.reset()))[0].shape)
envs.close()
"""


@pytest.mark.release
def test_torchrl_steps_a_single_env_and_a_batch():
    lines = run_python(TORCHRL).stdout.splitlines()
    assert [line for line in lines if "[torchrl]" not in line] == ["10 63 2", "3 10 63 6"]


@pytest.mark.release
def test_sb3s_subprocesses_find_the_id_by_its_module_and_take_a_trained_policy():
    assert run_python(SUBPROCESSES).stdout.strip() == "(1, 63)"


@pytest.mark.parametrize("make", [single, lambda **given: vector(1, **given)])
def test_an_unknown_argument_is_a_type_error_too(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(frameskip=2)
    assert isinstance(caught.value, InputError)


def test_end_reason_stays_text_through_numpy_to_torch():
    env = NumpyToTorch(single(stall_time=0.1))
    assert [env.reset()[1]["end_reason"], *(env.step(torch.zeros(4))[4]["end_reason"] for _ in range(2))] == [
        *("", "", "stall")
    ]


@pytest.mark.parametrize("source", ["scripted", "pretrained"])
def test_a_policy_drives_single_envs_in_another_librarys_batch_as_it_does_ours(source):
    ours, sync = vector(3), gym.make_vec(RACING, 3, "sync", num_tracks=4)
    dummy = VecMonitor(DummyVecEnv([single] * 3))
    dummy.seed(0)
    actions = []
    for envs, seen in (ours, ours.reset(seed=0)[0]), (sync, sync.reset(seed=0)[0]), (dummy, dummy.reset()):
        policy = load_policy(source, envs)
        actions.append(policy(envs.step(policy(seen))[0]))
    assert_same(actions[1:], [actions[0]] * 2)


def test_a_policy_must_fit_every_env_of_such_a_batch():
    with pytest.raises(InputError, match="the policy needs control_hz"):
        load_policy("pretrained", DummyVecEnv([single, lambda: single(control_hz=10)]))


@pytest.mark.parametrize("make", [single, lambda: vector(3)])
def test_the_seed_of_np_random_repeats_an_unseeded_episode(make):
    env = make()
    first = env.reset()[0]
    assert_same(env.reset(seed=env.unwrapped.np_random_seed)[0], first)
    assert (make().reset()[0] != first).any()


@pytest.mark.parametrize("make", [single, lambda: vector(3)])
def test_a_generator_that_is_set_decides_the_episodes_until_a_seed_is_given(make):
    one, other = make(), make()
    seeded = [one.reset(seed=1)[0], one.reset()[0]]
    one.np_random = np.random.default_rng(5)
    first, other.np_random = one.reset()[0], copy.deepcopy(one.np_random)
    assert_same(second := one.reset()[0], other.reset()[0])
    assert (first != second).any()
    assert_same([other.reset(seed=1)[0], other.reset()[0]], seeded)
