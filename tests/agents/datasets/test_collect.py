"""A dataset holds what its own env does, and nothing is lost on the way."""

import os
import shutil
import signal
import sys

import minari
import numpy as np
import pytest
from env_support import ROOT, SHORT, assert_same, ring, run_python, vector

from slipangle.agents import collect, load_policy
from slipangle.agents.datasets import storing
from slipangle.envs.core.observer import by_part
from slipangle.envs.core.settings import SENSORS
from slipangle.extend import Sensor
from slipangle.physics import InputError
from slipangle.physics.common.errors import MissingExtraError

NAME = "tests/laps-v0"
BRIEF = SHORT | {"max_episode_steps": 25}


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


def collected(policy="random", steps=203, task="Racing-v0", name=NAME, **arguments):
    made = collect(task, policy, steps, name, **BRIEF | arguments)
    dataset = minari.load_dataset(made["dataset"])
    assert (made["steps"], made["episodes"]) == (dataset.total_steps, dataset.total_episodes)
    assert sum(map(len, dataset)) == made["steps"]
    return dataset


def joined(dataset, field):
    return np.concatenate([getattr(episode, field) for episode in dataset])


def assert_replays(dataset):
    """Returns the end reasons."""
    env, notes = dataset.recover_environment(), [*dataset.storage.get_episode_metadata(range(len(dataset)))]
    assert (env.observation_space, env.action_space) == (dataset.observation_space, dataset.action_space)
    for episode, note in zip(dataset, notes, strict=True):
        first = env.reset(seed=note["seed"])[0]
        seen, rewards, terminated, truncated, infos = zip(*map(env.step, episode.actions), strict=True)
        assert_same(episode.observations, by_part(lambda *states: np.stack(states), first, *seen))
        assert_same(episode.rewards, np.array(rewards))
        assert_same(episode.terminations, np.array(terminated))
        assert_same(episode.truncations, np.array([*truncated[:-1], truncated[-1] or not note["end_reason"]]))
        assert note["end_reason"] == (infos[-1]["end_reason"] or "time_limit" * truncated[-1])
        assert note["rewards_sum"] == pytest.approx(infos[-1]["episode_return"], abs=1e-4)
    assert len({note["seed"] for note in notes}) == len(notes)
    return [note["end_reason"] for note in notes]


def test_it_has_exactly_its_steps_and_its_env_gives_each_episode_again(monkeypatch):
    monkeypatch.setattr(storing, "FLUSH_STEPS", 60)
    disturbed = {
        "observation_delay": (0, 2),
        "pushes": {"speed": 1, "frequency": 2},
        "rewards": {"crash": -7},
    }
    dataset = collected(
        steps=403, num_envs=5, randomize={"surface.grip": (0.7, 1)}, num_variants=4, **disturbed
    )
    reasons = assert_replays(dataset)
    assert dataset.total_steps == 403
    assert {"", "stall", "time_limit"} <= {*reasons}
    assert reasons.count("") <= 5
    assert [*minari.list_local_datasets()] == [NAME]


@pytest.mark.parametrize(
    ("policy", "task"), [("scripted", "drift"), ("expert", "racing"), ("any-car", "Racing-v1")]
)
def test_any_driver_drives_on(policy, task):
    dataset = collected(policy, 100, task, track="oval")
    assert assert_replays(dataset) == ["time_limit"] * 4
    assert dataset.storage.metadata["algorithm_name"] == policy
    assert joined(dataset, "rewards").sum() > 0


def test_noise_is_normal_about_the_policys_action_and_follows_the_seed():
    def steady(seen):
        return np.tile([0.2, 0, -0.1, 7], (len(seen), 1))

    first, same, other = (
        joined(collected(steady, 2000, name=f"n{at}-v0", noise=0.1, seed=seed), "actions")
        for at, seed in enumerate([1, 1, 2])
    )
    assert first[:, :3].mean(axis=0) == pytest.approx([0.2, 0, -0.1], abs=0.01)
    assert first[:, :3].std(axis=0) == pytest.approx(0.1, rel=0.05)
    assert np.mean(first[:, 3] == 1) == pytest.approx(0.5, abs=0.05)
    assert_same(first, same)
    assert not np.array_equal(first, other)


def test_discrete_actions_are_random_with_the_chance_that_noise_gives():
    dataset = collected(lambda seen: np.full(len(seen), 5), 1000, discrete=True, noise=0.3)
    assert_replays(dataset)
    assert np.mean(joined(dataset, "actions") == 5) == pytest.approx(0.7 + 0.3 / 15, abs=0.04)
    assert {*joined(collected(name="any-v0", discrete=True), "actions")} == {*range(15)}


def test_a_dict_of_observations_is_kept_with_its_types(monkeypatch):
    class Dial(Sensor):
        name = "dial"
        shape = (2, 2)
        dtype = np.uint8

        def read(self, now):
            return [[now.speed, now.gear], [10 * now.time, 300]]

    monkeypatch.setitem(SENSORS, "dial", Dial)
    dataset = collected("scripted", sensors=["motion", "dial"])
    assert_replays(dataset)
    assert dataset[0].observations["dial"].dtype == np.uint8


def test_the_env_comes_back_in_a_fresh_process_without_the_users_files(tmp_path, root):
    (files := tmp_path / "files").mkdir()
    (files / "car.toml").write_text('base = "roadster"\n[chassis]\nmass = 1234\n')
    ring(radius=55).save(files / "ring.npz")
    collected("scripted", car=files / "car.toml", track=[files / "ring.npz", ring(radius=70), "oval"])
    shutil.rmtree(files)
    code = f"""
import minari
dataset = minari.load_dataset({NAME!r})
env, (note,) = dataset.recover_environment(), dataset.storage.get_episode_metadata([0])
assert (env.reset(seed=note["seed"])[0] == dataset[0].observations[0]).all()
print(env.unwrapped.cars[0].chassis.mass, *(round(each.length / 6.283) for each in env.unwrapped.tracks[:2]))
print(env.spec.max_episode_steps, env.unwrapped.settings.stall_time)"""
    moved = root.rename(tmp_path / "moved")
    assert run_python(code, MINARI_DATASETS_PATH=moved).stdout.split() == ["1234.0", "55", "70", "25", "1.0"]


@pytest.mark.release
def test_a_task_of_ones_own_comes_back_through_its_module():
    make = f"from slipangle.agents import collect; collect('parking:BayParking-v0', 'random', 30, {NAME!r})"
    load = f"import minari; print(minari.load_dataset({NAME!r}).recover_environment().spec.id)"
    run_python(make, ROOT / "examples")
    assert run_python(load, ROOT / "examples").stdout.strip() == "BayParking-v0"


def test_with_a_function_of_ones_own_the_steps_are_kept_without_an_env():
    with pytest.warns(UserWarning, match="reward_fn cannot be stored"):
        dataset = collected(reward_fn=lambda signals: signals["episode_steps"])
    assert dataset.env_spec is None
    assert dataset[0].rewards.tolist() == [*range(1, len(dataset[0]) + 1)]


def interrupt_at(steps):
    return lambda done: done == steps and os.kill(os.getpid(), signal.SIGINT)


def test_ctrl_c_keeps_every_step_and_spares_the_dataset_that_was_to_be_replaced():
    old = joined(collected(), "actions")
    with pytest.raises(InputError, match=r"exists in .*--overwrite"):
        collected()
    part = collected(steps=4000, num_envs=4, seed=1, overwrite=True, on_progress=interrupt_at(120))
    assert (part.id, part.total_steps) == ("tests/laps-unfinished-1-v0", 120)
    assert_replays(part)
    assert_same(joined(minari.load_dataset(NAME), "actions"), old)
    whole = collected(steps=50, overwrite=True)
    assert (whole.id, whole.total_steps) == (NAME, 50)
    assert {*minari.list_local_datasets()} == {NAME, part.id}


def test_a_policy_that_fails_loses_no_step():
    calls = iter(range(30))
    with pytest.raises(KeyError, match="mine"):
        collected(lambda seen: np.zeros((2, 4)) if next(calls, None) is not None else {}["mine"], num_envs=2)
    assert minari.load_dataset(NAME).total_steps == 60
    assert_replays(minari.load_dataset(NAME))


def test_only_a_dataset_is_ever_replaced(root):
    (root / "notes-v0").mkdir(parents=True)
    with pytest.raises(InputError, match="exists, and is no dataset"):
        collected(name="notes-v0", overwrite=True)


def test_without_the_extra_it_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(MissingExtraError, match=r"pip install 'slipangle\[datasets\]'"):
        collected()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "laps"}, "must be a Minari id.*'laps-v0'"),
        ({"name": "../laps-v0"}, "must be a Minari id"),
        ({"name": None}, "must be a Minari id"),
        ({"steps": 0}, "steps = 0 must be a whole number"),
        ({"num_envs": 0}, "num_envs = 0 must be"),
        ({"noise": -1}, "noise = -1 must be"),
        ({"noise": 2, "discrete": True}, "noise = 2 must be a finite number from 0 to 1"),
        ({"policy": "randon"}, "is not found"),
        ({"policy": "pretrained", "discrete": True}, "the policy needs discrete = False"),
        ({"policy": lambda seen: [0, 0]}, "action has shape"),
        ({"car": ["roadster", "sports"]}, "a dataset's env has one"),
        ({"autoreset_mode": "SameStep"}, "autoreset_mode cannot be set"),
        ({"track": {"npz_base64": "abc"}}, "npz_base64: is damaged"),
    ],
)
def test_a_mistake_is_refused_and_leaves_no_dataset(arguments, message):
    with pytest.raises(InputError, match=message):
        collected(**arguments)
    assert minari.list_local_datasets() == {}


def test_a_driver_of_another_env_is_refused():
    with pytest.raises(InputError, match="reads the state of another env"):
        collected(load_policy("scripted", vector(1)))
