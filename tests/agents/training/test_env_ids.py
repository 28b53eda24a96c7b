"""Runs and policies know their env by its id, whichever name they were given."""

import json
import shutil
import sys

import numpy as np
import pytest
from env_support import RACING, TESTS, single

from slipangle.agents import TrainConfig, evaluate, load_policy, make_sb3_env, train
from slipangle.agents.training.config import env_values
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics.common.errors import InputError

NAMES = ["racing", "Racing-v0", RACING]
OLD_RUN = TESTS / "data/run-v1"


def edit_config(folder, edit):
    stored = json.loads((folder / "config.json").read_text())
    edit(stored)
    (folder / "config.json").write_text(json.dumps(stored))


@pytest.mark.parametrize(
    ("first", "stored_as", "later"), [("racing", "racing", "Racing-v0"), ("Racing-v0", RACING, "racing")]
)
def test_a_run_stores_its_id_and_resumes_by_any_name(tiny, tmp_path, first, stored_as, later):
    train(tiny({"task": first, "steps": 128}), tmp_path)
    assert train(TrainConfig(task=later, steps=256), tmp_path, resume=True).steps == 256
    stored = json.loads((tmp_path / "config.json").read_text())
    header = NetworkPolicy.load(tmp_path / "policy.npz").header
    assert (stored["env_id"], stored["config"]["task"]) == (header.env_id, header.task) == (RACING, stored_as)
    assert evaluate(later, tmp_path, episodes=1)["episodes"] == 1
    with pytest.raises(InputError, match="task = 'Drift-v0' differs from the run's"):
        train(TrainConfig(task="Drift-v0"), tmp_path, resume=True)
    with pytest.raises(InputError, match=f"was trained on {stored_as}, not Drift-v0"):
        evaluate("Drift-v0", tmp_path)


@pytest.mark.parametrize("policy", ["scripted", "pretrained", OLD_RUN], ids=["scripted", "pretrained", "old"])
def test_every_name_of_a_task_gives_the_same_results(policy):
    first, *others = (evaluate(name, policy, episodes=1, track="oval") for name in NAMES)
    assert others == [first, first]


@pytest.mark.parametrize("name", NAMES)
def test_the_sb3_env_takes_any_name(name):
    assert make_sb3_env(name, 1, track="oval").batch.task.env_id == RACING


def test_a_run_that_lacks_later_env_settings_resumes_with_their_defaults(tmp_path):
    folder = shutil.copytree(OLD_RUN, tmp_path / "run")
    edit_config(folder, lambda stored: [stored["config"]["env"].pop(key) for key in ("action_delay", "car")])
    given = TrainConfig(task="Racing-v0", steps=640, env={"action_delay": 0})
    assert train(given, folder, resume=True).steps == 640
    stored = json.loads((folder / "config.json").read_text())
    assert (stored["env_id"], stored["config"]["env"]["action_delay"]) == (RACING, 0)


def test_a_sensor_that_was_stored_without_settings_has_its_defaults():
    stored = {"sensors": ["range_finders"], "range_finders": None}
    assert env_values(RACING, stored) == env_values(RACING, stored | {"range_finders": {"count": 19}})
    assert env_values(RACING, stored) != env_values(RACING, stored | {"range_finders": {"count": 5}})


@pytest.mark.parametrize("key", ["task", "env_id"])
def test_a_stored_file_cannot_name_a_module(tmp_path, key):
    folder, change = shutil.copytree(OLD_RUN, tmp_path / "run"), {key: "this:Racing-v0"}
    edit_config(folder, lambda stored: (stored["config"] if key == "task" else stored).update(change))
    with np.load(folder / "policy.npz") as stored:
        arrays = dict(stored)
    np.savez(
        folder / "policy.npz", **arrays | {"header": json.dumps(json.loads(str(arrays["header"])) | change)}
    )
    with pytest.raises(InputError, match=r"config\.json: .* may not name a module"):
        train(TrainConfig(), folder, resume=True)
    with pytest.raises(InputError, match=r"policy\.npz: .* may not name a module"):
        load_policy(folder, single())
    assert "this" not in sys.modules


def test_a_policy_keeps_its_action_ranges_on_another_car(tiny, tmp_path):
    channels = {"actions": ["speed", "steer_angle"], "track": "oval"}
    train(tiny({"steps": 128, "env": channels | {"car": "f1tenth", "action_ranges": {"speed": 6}}}), tmp_path)
    assert train(TrainConfig(steps=256), tmp_path, resume=True).steps == 256
    ranges = NetworkPolicy.load(tmp_path / "policy.npz").header.env["action_ranges"]
    assert ranges == {"speed": [0, 6], "steer_angle": pytest.approx(np.radians([-24, 24]))}
    assert evaluate("racing", tmp_path, episodes=1, track="oval", car="roadster")["episodes"] == 1
    with pytest.raises(InputError, match="the policy needs action_ranges"):
        load_policy(tmp_path, single(car="f1tenth", **channels))
