"""Runs whose env has a camera, and all that takes their policies."""

from contextlib import closing

import numpy as np
import pytest
import torch
from env_support import ring, single, vector
from tiers import case

from slipangle.agents import TrainConfig, collect, compare, evaluate, export_policy, load_policy, train
from slipangle.agents.learners.choosing import LEARNERS
from slipangle.agents.learners.feed import Feed
from slipangle.agents.training.config import completed, sight_of
from slipangle.agents.training.loop import learner_setup
from slipangle.envs.policies.trained import read_policy
from slipangle.physics import InputError

RACING, PIXELS, GRAND_PRIX = "slipangle/Racing-v1", "slipangle/PixelRacing-v0", "slipangle/GrandPrix-v0"
CAMERA = {"view": "top", "size": 32, "span": 40}


@pytest.fixture(scope="module")
def oval(tmp_path_factory):
    ring(30, width=12).save(path := tmp_path_factory.mktemp("track") / "ring.npz")
    return str(path)


@pytest.fixture(scope="module")
def seeing(tiny, oval):
    usual = {"task": RACING, "steps": 256, "env.camera": CAMERA, "env.track": oval, "max_episode_steps": 10}
    return lambda changes=None: tiny(usual | (changes or {}))


@pytest.fixture(scope="module")
def run(seeing, tmp_path_factory):
    train(seeing({"ppo.teacher": "pretrained"}), folder := tmp_path_factory.mktemp("run"))
    return folder


@pytest.mark.parametrize(
    "changes",
    [
        {"env.sensors": []},
        {"ppo.lean": False, "ppo.activation": "tanh"},
        {"algo": "sac", "task": PIXELS},
        case({"env.camera": {"view": "onboard", "size": (30, 50), "channels": "first"}}, quick=False),
        case({"env.camera.mode": "grey", "env.sensors": ["speedometer"], "threads": 2}, quick=False),
        case({"env.camera.mode": "depth", "ppo.teacher": "scripted"}, quick=False),
        case({"env.camera.mode": "labels", "ppo.critic_sensors": ["road"]}, quick=False),
        case({"task": GRAND_PRIX, "env.grid": 4, "env.laps": 1}, quick=False),
        case({"task": "stunt"}, quick=False),
    ],
    ids=str,
)
def test_the_stored_policy_acts_as_the_network_that_learned(seeing, changes, tmp_path):
    config = completed(seeing(changes | {"averaging_share": 0}))
    train(config, tmp_path)
    policy = read_policy(tmp_path)
    with (
        closing(LEARNERS[config.algo](learner_setup(config))) as learner,
        np.load(tmp_path / "checkpoint.npz") as state,
    ):
        learner.restore(state, 0, 0)
        seen = learner.env.reset()
        rows = torch.from_numpy(learner._feed.rows(seen))
        means = torch.nn.Sequential(*learner._actor())(rows).detach()
        expected = learner._feed.actions(
            (means.tanh() if config.algo == "sac" else means.clamp(-1, 1)).numpy()
        )
        assert np.ptp(expected, axis=0).max() > 1e-4
        assert policy.fitted(learner.env.batch)(seen) == pytest.approx(expected, abs=1e-5)


def test_a_camera_comes_with_sensors_that_say_nothing_of_the_road(run):
    entries = ("vx", "roll_rate", "pitch_rate", "yaw_rate", "ax", "ay", "nose_up", "left_up")
    assert read_policy(run).header.observation_names == tuple(f"motion.{name}" for name in entries)


def test_a_policy_picks_its_entries_from_an_env_with_more(run):
    few, many = single(RACING, camera=CAMERA, sensors=["motion"]), single(RACING, camera=CAMERA)
    first, second = (load_policy(run, env)(env.reset(seed=0)[0]) for env in (few, many))
    np.testing.assert_array_equal(first, second)


def test_a_run_resumes_and_serves_every_command(run, oval, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    assert train(TrainConfig(task=RACING, steps=512), run, resume=True).steps == 512
    assert not (run / "model.zip").exists()
    assert evaluate(RACING, run, 2, line=False, track=oval)["episodes"] == 2
    assert collect(RACING, run, 20, "seen-v0", track=oval)["steps"] == 20
    assert compare([run], episodes=2, track=oval)["groups"][0]["env_id"] == RACING
    about = export_policy(run, tmp_path / "a.onnx")
    assert about["image"] == {"shape": [32, 32, 3], "dtype": "uint8", "kind": "colour"}
    assert [each["name"] for each in about["observation_scales"]] == about["observation_names"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs camera = {'view': 'top', 'size': .32, 32., 'mode': 'rgb'}, but the env has None"),
        ({"camera": CAMERA | {"span": 50}}, "needs camera = {'span': 40.0}, but the env has {'span': 50.0}"),
        ({"camera": CAMERA, "sensors": ()}, "no entry 'motion.vx'"),
    ],
)
def test_another_env_is_refused(run, settings, message):
    with pytest.raises(InputError, match=message):
        load_policy(run, vector(1, RACING, **settings))


def test_kernels_refuse_a_policy_that_sees(run):
    envs = vector(1, RACING, camera=CAMERA)
    envs.reset()
    with pytest.raises(InputError, match="sees images"):
        envs.rollout(load_policy(run, envs), 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algo": "sac", "ppo.teacher": "expert"}, "needs our own PPO, and the run has algo = 'sac'"),
        ({"ppo.lean": False, "ppo.teacher": "expert"}, "the run has ppo.lean = false"),
        ({"ppo.teacher": "expret"}, "teacher = 'expret' is not found"),
        ({"algo": "sac", "sac.buffer_size": 10**6}, "buffer_size = 1,000,000 needs 22.9 GiB"),
        ({"ppo.convolutions": [[2, 16]]}, "give a layer 4,104 inputs"),
        ({"ppo.crop": [20, 12]}, "leave nothing"),
        ({"blind_to": ["motion.vxx"]}, "blind_to = 'motion.vxx'"),
        ({"env.camera": None, "blind_to": ["motion.vx"]}, "is for a run with images"),
        ({"task": GRAND_PRIX, "env.opponents": "past"}, "cannot list 'past'"),
        ({"task": PIXELS, "env.continuous": False}, "continuous"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_its_folder_is_made(seeing, changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(seeing(changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_teacher_that_sees_is_refused(seeing, run):
    with pytest.raises(InputError, match="sees images; give one that reads the state"):
        Feed(learner_setup(completed(seeing({"ppo.teacher": run}))))


def test_an_onboard_camera_is_cropped_around_its_horizon(seeing):
    """A level lens has the horizon in the middle row."""
    level = sight_of(
        completed(seeing({"env.camera": {"view": "onboard", "size": 96, "span": None, "pitch": 0}}))
    )
    assert (level.crop, level.shrink) == ((48 - 8, 48 - 24), 1)


@pytest.mark.release
def test_a_pupil_learns_from_pixels_alone_which_way_a_ring_turns(tmp_path):
    tracks = [str(tmp_path / f"{turn}.npz") for turn in (1, -1)]
    for turn, path in zip((1, -1), tracks, strict=True):
        ring(40, turn, width=12).save(path)
    ppo = {"num_envs": 64, "batch_size": 256, "teacher": "scripted", "teacher_share": 1.0}
    env = {"track": tracks, "camera": {"size": 48, "span": 40}}
    train(
        TrainConfig(task=PIXELS, steps=80_000, threads=1, validation_episodes=2, env=env, ppo=ppo),
        tmp_path / "run",
    )
    assert evaluate(PIXELS, tmp_path / "run", 8, line=False, track=tracks)["success_rate"] == 1
