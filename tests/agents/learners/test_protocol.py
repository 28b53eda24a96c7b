"""A run needs nothing of a learner beyond its protocol."""

import gymnasium as gym
import numpy as np
import pytest
from env_support import run_python

from slipangle.agents import TrainConfig, evaluate, train
from slipangle.agents.learners.protocol import Round
from slipangle.agents.training import runs

ROUND_STEPS = 40


class BiasSearch:
    """Each car holds an action of its own for a round, and the one that earns most becomes the policy."""

    output = "clip"

    def __init__(self, setup):
        self.env = gym.make_vec(setup.env_id, setup.settings.num_envs, **setup.env_arguments)
        self.random = np.random.default_rng(setup.seed)
        self.action = np.zeros(len(self.env.action_names), np.float32)

    def learn_round(self, budget_used, steps_left, stopped):
        noise = self.random.normal(0, 0.5, (self.env.num_envs, len(self.action)))
        tried = np.clip(self.action + noise, -1, 1).astype(np.float32)
        self.env.reset(seed=[0] * self.env.num_envs)
        returns = sum(self.env.step(tried)[1] for _ in range(ROUND_STEPS))
        self.action = tried[returns.argmax()]
        return Round(ROUND_STEPS * self.env.num_envs, [], {"search/best": float(returns.max())})

    def update_average(self, rate):
        """It keeps only the latest."""

    def layers(self):
        return ((np.zeros((len(self.env.observation_names), len(self.action)), np.float32), self.action),)

    def export(self, layers):
        return None

    def state(self):
        return {"action": self.action}

    def restore(self, state, steps, seed):
        self.action, self.random = state["action"], np.random.default_rng(seed)

    def close(self):
        self.env.close()


CONFIG = {"validation_episodes": 2, "env": {"track": "oval", "start": "line"}, "ppo": {"num_envs": 32}}
PROGRAM = f"""
import runpy, sys
from slipangle.agents import TrainConfig, train
from slipangle.agents.training import runs

runs._learner_for = lambda _: runpy.run_path({__file__!r})["BiasSearch"]
train(TrainConfig(steps=1280, **{CONFIG!r}), FOLDER)
print(*sys.modules.keys() & {{"torch", "stable_baselines3"}})
"""


def test_a_numpy_learner_trains_without_torch_and_resumes(tmp_path, monkeypatch):
    assert run_python(f"FOLDER = {str(tmp_path)!r}\n{PROGRAM}").stdout.strip() == ""
    monkeypatch.setattr(runs, "_learner_for", lambda _: BiasSearch)
    seen = []
    assert train(TrainConfig(steps=3840), tmp_path, resume=True, on_progress=seen.append).finished
    assert [status.steps for status in seen] == [1280, 2560, 3840]
    assert "search/best" in (tmp_path / "history.csv").read_text()
    assert not (tmp_path / "model.zip").exists()

    def progress(policy):
        return evaluate("racing", policy, episodes=1, track="oval", start="line")["details"][0]["progress"]

    assert progress(lambda seen: np.zeros((len(seen), 4))) == pytest.approx(0, abs=0.1)
    assert progress(tmp_path) > 10
