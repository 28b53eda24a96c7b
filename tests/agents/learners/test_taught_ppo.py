"""Imitating a scripted driver before PPO, and episodes that do not run in step."""

from contextlib import closing

import numpy as np
import pandas as pd
from env_support import ring

from slipangle.agents import TrainConfig, evaluate, train
from slipangle.agents.learners.choosing import LEARNERS
from slipangle.agents.training.config import completed
from slipangle.agents.training.loop import learner_setup


def test_a_pupil_laps_nearly_as_quickly_as_its_teacher_and_then_learns_alone(tmp_path):
    ring(60, width=12).save(track := tmp_path / "ring.npz")
    ppo = {"num_envs": 64, "batch_size": 256, "net_arch": [32], "log_std_init": -2.0, "teacher_share": 0.9}
    config = {"steps": 60_000, "threads": 1, "validation_episodes": 2, "env": {"track": str(track)}}
    train(TrainConfig(task="Racing-v1", ppo=ppo, **config), run := tmp_path / "run")
    pupil, teacher = (evaluate("Racing-v1", each, 4, line=False, track=track) for each in (run, "scripted"))
    assert pupil["success_rate"] == 1
    assert pupil["lap_time_mean"] < 1.1 * teacher["lap_time_mean"]
    history = pd.read_csv(run / "history.csv")
    taught, alone = (
        history.dropna(subset=f"train/{name}")["steps"] for name in ("imitation_loss", "approx_kl")
    )
    assert taught.max() < alone.min()


def test_staggered_episodes_are_of_every_age(tiny):
    changes = {"task": "Racing-v1", "ppo.n_steps": 2, "ppo.batch_size": 16, "ppo.stagger_steps": 8}
    with closing(LEARNERS["ppo"](learner_setup(completed(tiny(changes))))) as learner:
        for _ in range(5):
            learner.learn_round(0.0, 10**6, lambda: False)
        np.testing.assert_array_equal(learner.env.batch.reports.info()["episode_steps"], [10, 8, 6, 4] * 2)
