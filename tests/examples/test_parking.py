"""The example, copied out of the checkout and used as a user's own module."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from env_support import ROOT, child_environment, run_python

EXAMPLE = ROOT / "examples" / "parking.py"
TINY = "validation_episodes = 4\n[ppo]\nnum_envs = 16\nn_steps = 16\nbatch_size = 64"
INTERFACES = """
import pickle, subprocess, sys
import gymnasium as gym, numpy as np
from gymnasium.utils.env_checker import check_env
from slipangle.agents import make_sb3_env
from slipangle.physics import Snapshot

env, envs = gym.make("parking:BayParking-v0"), gym.make_vec("BayParking-v0", 20)
vec_env = make_sb3_env("BayParking-v0", 20, seed=0)
check_env(gym.make("BayParking-v0").unwrapped, skip_render_check=True)
assert envs.observation_names[-2:] == ("bay.ahead", "bay.left")
first = envs.reset(seed=0)[0]
assert (env.reset(seed=0)[0] == first[0]).all() and (vec_env.reset() == first).all()
assert ((first[:, -2] >= 2) & (first[:, -2] <= 4)).all() and len({*first[:, -2]}) == 20

actions = np.tile(np.float32([-1, 0, 0]), (20, 1))
for _ in range(10):
    seen, rewards = envs.step(actions)[:2]
    assert (env.step(actions[0])[0] == seen[0]).all() and (vec_env.step(actions)[1] == rewards).all()

envs.get_state().save("moment.npz")
twin, copy = gym.make_vec("BayParking-v0", 20), pickle.dumps(envs)
twin.reset()
assert (twin.set_state(Snapshot.load("moment.npz")) == seen).all()
ends = [each.rollout(np.tile(actions, (290, 1, 1))) for each in (envs, twin, pickle.loads(copy))]
assert all((each.returns == ends[0].returns).all() for each in ends)
assert set(ends[0].info["end_reason"]) == {"lost"}
elsewhere = "import pickle, sys; pickle.load(sys.stdin.buffer).reset()"
subprocess.run([sys.executable, "-c", elsewhere], input=copy, check=True)
"""
FIRST_STEP = """
import gymnasium as gym
env = gym.make("parking:BayParking-v0")
env.reset(seed=0)
observation, _, _, _, info = env.step([0, 0, 0])
print(info["reward_terms"]["time"], observation[-2])
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def slipangle(command):
    program = [Path(sys.executable).with_name("slipangle"), *command.split(), "--json"]
    done = subprocess.run(program, env=child_environment(), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_it_is_short_and_imports_only_what_is_public():
    lines = EXAMPLE.read_text().splitlines()
    assert len(lines) < 80
    assert {line.split()[1] for line in lines if line.startswith(("import", "from"))} == {"slipangle.extend"}


@pytest.mark.release
def test_every_interface_and_snapshots_give_the_same_episodes(folder):
    run_python(INTERFACES, folder)


@pytest.mark.release
def test_a_command_finds_it_in_the_present_folder(folder):
    assert slipangle("eval parking:BayParking-v0 --policy scripted --episodes 1")["episodes"] == 1


@pytest.mark.release
def test_it_is_trained_evaluated_and_watched_from_the_command_line(folder):
    (folder / "tiny.toml").write_text(TINY + "\n[env]\ntolerance = 25.0\nbay = { scale = 8.0 }")
    assert slipangle("train parking:BayParking-v0 --out run --config tiny.toml --steps 512")["finished"]
    assert "parking:" not in (folder / "run/config.json").read_text()
    results = slipangle("eval parking:BayParking-v0 --policy run --episodes 8")
    assert (results["success_rate"], results["end_reasons"]) == (1, {"parked": 8})
    assert 10 < results["to_go_mean"] < 21
    watched = slipangle(
        "watch parking:BayParking-v0 --policy run --size 64x64 --video a.mp4 --record a.parquet"
    )
    assert watched["end_reason"] == "parked"
    assert slipangle("replay a.parquet --size 64x64 --video b.mp4")["video"] == "b.mp4"


def test_an_edit_to_a_formula_shows_in_the_next_process(folder):
    def first_step():
        return [*map(float, run_python(FIRST_STEP, folder, PYTHONDONTWRITEBYTECODE=1).stdout.split())]

    time, ahead = first_step()
    assert time == pytest.approx(-0.1 * 0.05)
    source = EXAMPLE.read_text().replace('"time": now.dt', '"time": 3 * now.dt')
    (folder / "parking.py").write_text(source.replace("[x * cos", "[-x * cos"))
    assert first_step() == pytest.approx([3 * time, -ahead], rel=1e-4)
