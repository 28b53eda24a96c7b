"""Files of format version 1, which every release must open. Tracks and recordings have their own tests."""

import shutil

import numpy as np
import pytest
from env_support import TESTS, single

from slipangle.agents import TrainConfig, load_policy, train
from slipangle.physics import Snapshot

RUN, SNAPSHOT = TESTS / "data/run-v1", TESTS / "data/snapshot-v1.npz"


def test_a_policy_computes_what_its_arrays_say():
    env = single()
    observation = env.reset(seed=0)[0]
    with np.load(RUN / "policy.npz") as stored:
        hidden = np.maximum(observation @ stored["weights_0"] + stored["biases_0"], 0)
        expected = np.clip(hidden @ stored["weights_1"] + stored["biases_1"], -1, 1)
    assert load_policy(RUN, env)(observation) == pytest.approx(expected, abs=1e-5)


def test_a_run_resumes(tmp_path):
    seen = []
    train(TrainConfig(steps=640), shutil.copytree(RUN, tmp_path / "run"), True, seen.append)
    assert [status.steps for status in seen] == [512, 640]


@pytest.mark.filterwarnings("ignore:the snapshot is from another physics revision")
def test_a_snapshot_restores_every_field_that_it_holds():
    env, snapshot = single(track="oval").unwrapped, Snapshot.load(SNAPSHOT)
    env.reset()
    env.set_state(snapshot)
    assert env.telemetry()["episode_steps"] == 20
    restored = env.get_state().fields
    for name, values in snapshot.fields.items():
        np.testing.assert_array_equal(restored[name], values, name)
