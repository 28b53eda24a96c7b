"""Self-play against a pool of past networks."""

import numpy as np
import pytest

from slipangle.agents import TrainConfig, train
from slipangle.agents.learners.sb3_env import DrivingVecEnv
from slipangle.agents.training.checkpoints import Checkpoint
from slipangle.agents.training.config import completed
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics import InputError

RACE = {
    "task": "GrandPrix-v0",
    "threads": 1,
    "validation_episodes": 1,
    "env": {"track": "oval"},
    "ppo": {"num_envs": 8, "n_steps": 16, "batch_size": 64},
}


def race(changes):
    return TrainConfig(**RACE).replace(changes)


def opponents(**changes):
    return completed(TrainConfig(task="GrandPrix-v0", **changes)).env["opponents"]


@pytest.mark.parametrize("grid", range(2, 17))
def test_the_league_fills_any_grid_with_whole_races(grid):
    drivers = opponents(env={"grid": grid})
    assert len(drivers) == grid - 1
    assert "past" in drivers
    assert 1024 % (drivers.count("self") + 1) == 0


def test_a_users_opponents_are_kept_and_no_expert_rides_a_motorcycle():
    assert opponents(env={"opponents": "scripted"}) == "scripted"
    assert "expert" not in opponents(env={"car": "motorcycle"})
    with pytest.raises(InputError, match="opponents must be names or files"):
        opponents(env={"opponents": ["self", np.zeros_like]})


@pytest.mark.release
def test_past_selves_drive_and_outlast_a_resume(tmp_path, monkeypatch):
    seated, real = [], DrivingVecEnv.set_opponents

    def noting(env, drivers):
        seated.extend(each for each in drivers if isinstance(each, NetworkPolicy))
        real(env, drivers)

    def pool():
        stored = Checkpoint.load(tmp_path / "checkpoint.npz").learner
        return [values for name, values in stored.items() if name.startswith("pool/") and "weights_0" in name]

    monkeypatch.setattr(DrivingVecEnv, "set_opponents", noting)
    train(race({"steps": 384, "pool_size": 4, "pool_share": 1}), tmp_path)
    first = pool()
    assert len(first) == 2
    assert not np.array_equal(*first)
    np.testing.assert_array_equal(seated[0].layers[0][0], first[0])

    seated.clear()
    train(TrainConfig(task="GrandPrix-v0", steps=1024), tmp_path, resume=True)
    assert len(pool()) == 4
    np.testing.assert_equal(pool()[:2], first)
    assert len(seated) == 2 * 5  # cars and rounds
    assert all(any(np.array_equal(each.layers[0][0], member) for member in pool()) for each in seated)
