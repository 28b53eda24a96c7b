import numpy as np
import pandas as pd
import pytest
import torch
from env_support import ring
from stable_baselines3 import PPO

from slipangle.agents import TrainConfig, evaluate, train
from slipangle.agents.learners import lean_ppo
from slipangle.agents.learners.muon import Muon
from slipangle.envs.policies.trained import read_policy

LEAN = {"task": "Racing-v1", "ppo.lean": True}


@pytest.mark.parametrize("shape", [(12, 30), (30, 12)])
def test_muon_steps_along_the_gradients_axes_about_equally_far(shape):
    random = torch.Generator().manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape, generator=random), full_matrices=False)
    weights = torch.zeros(shape)
    weights.grad = left * torch.logspace(0, 2, 12) @ right
    optimiser = Muon([weights], torch.float32)
    optimiser.param_groups[0]["lr"] = 1 / (0.2 * np.sqrt(30))
    optimiser.step()
    assert (left.T @ -weights @ right.T).numpy() == pytest.approx(np.eye(12), abs=0.35)


@pytest.mark.parametrize("precision", [*dict.fromkeys([torch.float32, lean_ppo.PRECISION])], ids=str)
def test_it_learns_to_lap_a_ring(tmp_path, monkeypatch, precision):
    monkeypatch.setattr(lean_ppo, "PRECISION", precision)
    ring(60, width=12).save(track := tmp_path / "ring.npz")
    ppo = {"num_envs": 128, "batch_size": 512, "net_arch": [32]}
    config = {"steps": 150_000, "threads": 1, "validation_episodes": 8, "env": {"track": str(track)}}
    train(TrainConfig(task="Racing-v1", ppo=ppo, **config), tmp_path / "run")
    assert evaluate("Racing-v1", tmp_path / "run", 8, line=False, track=track)["success_rate"] == 1


def test_one_thread_and_two_learn_the_same_bits(tiny, tmp_path):
    for threads in 1, 2:
        train(tiny(LEAN | {"threads": threads}), tmp_path / str(threads))
    assert read_policy(tmp_path / "1").has_weights_of(read_policy(tmp_path / "2"))


def test_the_actor_slows_until_its_updates_are_under_the_target(tiny, tmp_path):
    train(
        tiny(LEAN | {"steps": 4096, "ppo.learning_rate": 0.05, "ppo.n_epochs": 2, "ppo.target_kl": 1e-3}),
        tmp_path,
    )
    divergence = pd.read_csv(tmp_path / "history.csv")["train/approx_kl"].dropna()
    assert divergence.iloc[0] > 0.01
    assert divergence.iloc[len(divergence) // 2 :].median() < 1e-3


def test_a_run_resumes_with_its_optimisers_and_opens_in_sb3(tiny, tmp_path):
    options = {"ppo.n_epochs": 2, "ppo.clip_range_vf": 1.0, "ppo.target_kl": 10.0}
    train(tiny(LEAN | options), tmp_path)
    assert train(TrainConfig(task="Racing-v1", steps=1024), tmp_path, resume=True).steps == 1024
    with np.load(tmp_path / "checkpoint.npz") as stored:
        counts = {int(stored[name]) for name in stored.files if name.endswith("/step")}
    assert counts == {2 * 1024 // 64}
    policy = read_policy(tmp_path)
    seen = np.random.default_rng(0).normal(size=(5, len(policy.header.observation_names))).astype("f")
    actions = PPO.load(tmp_path / "model.zip").predict(seen, deterministic=True)[0]
    assert actions == pytest.approx(policy(seen), abs=1e-5)
