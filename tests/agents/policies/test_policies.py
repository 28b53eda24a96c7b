import json
import subprocess
import sys
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO, SAC

from slipangle.agents import load_policy, make_sb3_env, train
from slipangle.physics.common.errors import InputError

ENV_ID = "slipangle/Racing-v0"


@pytest.fixture
def env():
    with gym.make(ENV_ID, track="oval") as env:
        yield env


def assert_acts_as_the_sb3_model(folder, algorithm, env):
    observations = (
        np.random.default_rng(0).normal(0, 3, (64, *env.observation_space.shape)).astype(np.float32)
    )
    expected, _ = algorithm.load(folder / "model.zip", env=env).predict(observations, deterministic=True)
    np.testing.assert_allclose(load_policy(folder, env)(observations), expected, atol=1e-5)


@pytest.mark.parametrize(("algo", "algorithm"), [("ppo", PPO), ("sac", SAC)])
def test_the_array_policy_acts_as_the_sb3_model_does(runs, env, algo, algorithm):
    assert_acts_as_the_sb3_model(runs[algo], algorithm, env)


def test_a_deep_tanh_network_is_exported_too(tiny, env, tmp_path):
    train(tiny({"steps": 1, "ppo.activation": "tanh", "ppo.net_arch": [8, 4, 8]}), tmp_path)
    assert_acts_as_the_sb3_model(tmp_path, PPO, env)


@pytest.mark.parametrize("kind", ["scripted", "folder", "file"])
def test_a_policy_drives_all_three_interfaces(runs, env, kind):
    source = {"scripted": "scripted", "folder": str(runs["ppo"]), "file": runs["ppo"] / "policy.npz"}[kind]
    action = load_policy(source, env)(env.reset(seed=0)[0])
    assert action in env.action_space
    with closing(gym.make_vec(ENV_ID, 3, track="oval")) as envs:
        np.testing.assert_allclose(load_policy(source, envs)(envs.reset(seed=0)[0])[0], action, atol=1e-5)
    with closing(make_sb3_env(ENV_ID, 3, seed=0, track="oval")) as envs:
        np.testing.assert_allclose(load_policy(source, envs)(envs.reset())[0], action, atol=1e-5)


def test_an_env_that_differs_is_refused(runs, env):
    sensors = env.unwrapped.settings.sensors
    for field, value in [("actions", ("pedal", "steer")), ("control_hz", 10), ("sensors", sensors[::-1])]:
        refusal = pytest.raises(InputError, match=f"the policy needs {field}")
        with gym.make(ENV_ID, track="oval", **{field: value}) as other, refusal:
            load_policy(runs["ppo"], other)


def test_wrong_sources_envs_and_observations_are_named(runs, env, tmp_path):
    with pytest.raises(InputError, match="did you mean 'scripted'"):
        load_policy("scriptd", env)
    with pytest.raises(InputError, match=r"holds no policy\.npz"):
        load_policy(tmp_path, env)
    with pytest.raises(InputError, match="is not a slipangle policy file"):
        load_policy(runs["ppo"] / "checkpoint.npz", env)
    with pytest.raises(InputError, match="is not a slipangle policy file"):
        load_policy(runs["ppo"] / "model.zip", env)
    with pytest.raises(InputError, match=r"must come from gym\.make"):
        load_policy("scripted", ENV_ID)
    with pytest.raises(InputError, match=r"observations have shape \(3,\)"):
        load_policy(runs["ppo"], env)(np.zeros(3))


def later_version(arrays):
    arrays["header"] = json.dumps(json.loads(str(arrays["header"])) | {"format_version": 99})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (later_version, "format version 99"),
        (lambda arrays: arrays.update(weights_0=np.array([{}])), "is damaged"),
        (lambda arrays: arrays.pop("biases_0"), "is damaged"),
        (lambda arrays: arrays.update(weights_0=arrays["weights_0"][1:]), "layer 0 has shapes"),
        (lambda arrays: arrays["biases_1"].fill(np.nan), "not finite"),
    ],
)
def test_a_damaged_or_pickled_policy_is_refused(runs, env, tmp_path, damage, message):
    with np.load(runs["ppo"] / "policy.npz") as stored:
        arrays = dict(stored)
    damage(arrays)
    np.savez(tmp_path / "policy.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path, env)


@pytest.mark.parametrize("length", [0, 100, -30])
def test_a_cut_off_policy_is_refused(runs, env, tmp_path, length):
    (tmp_path / "policy.npz").write_bytes((runs["ppo"] / "policy.npz").read_bytes()[:length])
    with pytest.raises(InputError, match="is damaged"):
        load_policy(tmp_path, env)


WITHOUT_TORCH = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "stable_baselines3"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent())
from slipangle.agents import TrainConfig, evaluate, load_policy, make_sb3_env, train
print(evaluate("racing", sys.argv[1], episodes=1)["episodes"])
for call in (lambda: make_sb3_env("slipangle/Racing-v0", 2), lambda: train(TrainConfig(), sys.argv[2])):
    try:
        call()
    except ImportError as error:
        print(error)
"""


def test_a_run_is_evaluated_without_torch_and_training_names_its_extra(runs, tmp_path):
    command = [sys.executable, "-c", WITHOUT_TORCH, runs["sac"], tmp_path / "run"]
    episodes, *errors = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert episodes == "1"
    assert ["pip install 'slipangle[train]'" in error for error in errors] == [True, True]
    assert not (tmp_path / "run").exists()
