"""Imitating a teacher before PPO, and episodes that do not run in step."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from env_support import ring, vector

from slipangle.agents import TrainConfig, evaluate, load_policy, train
from slipangle.agents.learners.choosing import LEARNERS
from slipangle.agents.learners.feed import Feed
from slipangle.agents.learners.teachers import load_teacher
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


def test_to_name_a_teacher_is_enough():
    plain, taught = (completed(TrainConfig(ppo=ppo)).ppo for ppo in ({}, {"teacher": "expert"}))
    assert (plain.lean, plain.teacher_share) == (False, 0)
    assert taught.lean
    assert 0 < taught.teacher_share < 1


@pytest.mark.parametrize("actions", [["throttle", "brake", "steer", "jump"], ["steer_right", "pedal"]])
def test_a_stored_teacher_reads_its_own_sensors_and_answers_in_the_pupils_channels(tiny, actions):
    changes = {"task": "Racing-v1", "ppo.teacher": "pretrained", "env.sensors": ["speedometer"]}
    setup = learner_setup(completed(tiny(changes | {"env.actions": actions})))
    with closing(Feed(setup)) as feed:
        feed.seed(0)
        state, own = feed.env.reset(), vector(8, "slipangle/Racing-v1", num_tracks=2)
        throttle, brake, steer, _ = (wished := load_policy("pretrained", own)(own.reset(seed=0)[0])).T
        expected = (
            wished if len(actions) == 4 else np.column_stack([-steer, throttle.clip(0) - brake.clip(0)])
        )
        assert load_teacher(setup, feed.env)(state) == pytest.approx(expected, abs=1e-6)
        assert feed.rows(state).shape == (8, 1)
