"""A wrong argument to a public function gets one line that names it."""

import numpy as np
import pytest
from env_support import single

from slipangle.agents import TrainConfig, evaluate, load_policy, make_sb3_env, train
from slipangle.agents.training.config import read_config
from slipangle.physics.common.errors import InputError

WRONG = [1.5, b"x", [1], {1: 2}, np.zeros(3), object()]
NO_HOME = "~no-such-user/run"


def calls(tiny, folder):
    """By function, a sound value for each of its arguments."""
    env = single(track="oval")
    return {
        train: {"config": tiny(), "out": folder, "resume": False, "on_progress": None},
        evaluate: {"task": "racing", "policy": "pretrained", "episodes": 1, "seed": 0, "on_progress": None},
        load_policy: {"source": "pretrained", "env": env},
        make_sb3_env: {"env_id": "racing", "num_envs": 1, "seed": 0},
        load_policy("pretrained", env): {"observations": None},
    }


def test_a_wrong_type_is_named(tiny, tmp_path):
    for function, arguments in calls(tiny, tmp_path / "run").items():
        for name in arguments:
            for value in WRONG:
                with pytest.raises(InputError, match=f"^{name.replace('source', 'policy')} .*\\Z"):
                    function(**arguments | {name: value})
    assert not (tmp_path / "run").exists()


def test_evaluate_says_which_of_the_vector_envs_arguments_it_decides():
    with pytest.raises(InputError, match=r"num_envs .* give episodes"):
        evaluate("racing", "pretrained", num_envs=4)
    with pytest.warns(UserWarning, match="max_episode_steps has no effect"):
        evaluate("racing", "pretrained", 1, track="oval", max_episode_steps=5)


@pytest.mark.parametrize(
    "call",
    [
        lambda: train(TrainConfig(), NO_HOME),
        lambda: evaluate("racing", NO_HOME),
        lambda: read_config(NO_HOME, {}),
        lambda: train(TrainConfig(env={"track": NO_HOME}), "run"),
    ],
)
def test_a_home_that_does_not_exist_is_named(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="~no-such-user, which is no user's home"):
        call()
    assert not any(tmp_path.iterdir())


def test_a_tilde_is_the_home_folder(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text("steps = 128\n")
    assert train(tiny(read_config("~/config.toml", {}).stated()), "~/run").steps == 128
    assert (tmp_path / "run/policy.npz").exists()
    assert evaluate("racing", "~/run", episodes=1)["episodes"] == 1
