"""Gymnasium's vector wrappers give on our native env what they give on its own `SyncVectorEnv`."""

import copy
import itertools

import gymnasium as gym
import numpy as np
import pytest
import torch
from env_support import (
    ENV_IDS,
    MODES,
    SHORT,
    arrays_in,
    assert_same,
    in_a_row,
    read_film,
    vector,
    wild_actions,
)
from gymnasium.spaces import Box
from gymnasium.wrappers import vector as wrappers
from tiers import every_task

from slipangle.envs.core.task import NUMBERED_ENDS

ROWS, LIMIT = 3, 15
SETTINGS = SHORT | {"max_episode_steps": LIMIT}
NOT_SAME_STEP = ["NextStep", "Disabled"]

WRAPPERS = {
    "NormalizeObservation": (wrappers.NormalizeObservation, ["NextStep"]),
    "FlattenObservation": (wrappers.FlattenObservation, NOT_SAME_STEP),
    "ReshapeObservation": (lambda envs: wrappers.ReshapeObservation(envs, (1, size(envs))), NOT_SAME_STEP),
    "RescaleObservation": (lambda envs: wrappers.RescaleObservation(envs, 0.0, 1.0), NOT_SAME_STEP),
    "DtypeObservation": (lambda envs: wrappers.DtypeObservation(envs, np.float64), NOT_SAME_STEP),
    "TransformObservation": (lambda envs: wrappers.TransformObservation(envs, np.tanh), NOT_SAME_STEP),
    "VectorizeTransformObservation": (
        lambda envs: wrappers.VectorizeTransformObservation(
            envs, gym.wrappers.TransformObservation, func=np.tanh, observation_space=None
        ),
        NOT_SAME_STEP,
    ),
    "ClipAction": (wrappers.ClipAction, MODES),
    "RescaleAction": (lambda envs: wrappers.RescaleAction(envs, -2.0, 2.0), MODES),
    "TransformAction": (lambda envs: wrappers.TransformAction(envs, np.sin), MODES),
    "ClipReward": (lambda envs: wrappers.ClipReward(envs, -0.01, 0.01), MODES),
    "TransformReward": (lambda envs: wrappers.TransformReward(envs, np.tanh), MODES),
    "NormalizeReward": (wrappers.NormalizeReward, MODES),
    "DictInfoToList": (wrappers.DictInfoToList, MODES),
}
"""Each with the autoreset modes that Gymnasium allows it."""
CASES = [(name, mode) for name, (_, modes) in WRAPPERS.items() for mode in modes]


def size(envs):
    assert isinstance(envs.single_observation_space, Box)
    return envs.single_observation_space.shape[0]


def drive(envs, mode, steps=3 * LIMIT):
    """What every call returns."""
    yield envs.reset(seed=0)
    for actions in wild_actions(steps, envs.num_envs):
        yield (result := envs.step(actions))
        if mode == "Disabled" and (ended := result[2] | result[3]).any():
            yield envs.reset(options={"reset_mask": ended})


# The ids share the code that wrappers meet, so they take turns. The warnings come from wrappers' own spaces.
@pytest.mark.filterwarnings("ignore:.*precision lowered by casting", "ignore:overflow encountered in cast")
@pytest.mark.parametrize(
    ("name", "mode", "env_id"), [(*case, env_id) for case, env_id in zip(CASES, itertools.cycle(ENV_IDS))]
)
def test_a_wrapper_does_the_same_on_the_native_env_and_on_sync(env_id, name, mode):
    wrap, settings = WRAPPERS[name][0], SETTINGS | in_a_row(env_id)
    native = vector(ROWS, env_id, autoreset_mode=mode, **settings)
    sync = vector(ROWS, env_id, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **settings)
    if (name, mode) == ("NormalizeReward", "Disabled"):
        # Sync takes the mask out of the caller's options, so the wrapper would see another reset there.
        sync.reset = lambda reset=sync.reset, *, seed=None, options=None: reset(
            seed=seed, options=options and dict(options)
        )
    ends = 0
    for ours, theirs in zip(drive(wrap(native), mode), drive(wrap(sync), mode), strict=True):
        assert_same(ours[:-1], theirs[:-1])
        assert type(ours[-1]) is type(theirs[-1])
        ends += len(ours) == 5 and (ours[2] | ours[3]).sum()
    assert ends >= 2 * ROWS


@pytest.mark.parametrize("mode", MODES)
@every_task
def test_episode_statistics_are_those_that_the_env_reports(env_id, mode):
    if mode != "NextStep" and gym.__version__.startswith(("1.2.", "1.3.")):
        pytest.skip("this wrapper miscounts outside NextStep before Gymnasium 1.4")
    envs = wrappers.RecordEpisodeStatistics(vector(ROWS, env_id, autoreset_mode=mode, **SETTINGS))
    # Copied, as the wrapper goes on changing the mask that it has returned.
    infos = [copy.deepcopy(result[-1]) for result in drive(envs, mode) if "episode" in result[-1]]
    assert sum(info["_episode"].sum() for info in infos) >= 2 * ROWS
    for info in infos:
        ended, last = info["_episode"], info.get("final_info", info)
        assert info["episode"]["l"][ended].tolist() == last["episode_steps"][ended].tolist()
        assert info["episode"]["r"][ended] == pytest.approx(last["episode_return"][ended], abs=1e-4)


@every_task
def test_every_array_converts_to_torch_as_the_conversion_wrappers_do_it(env_id):
    for result in drive(vector(ROWS, env_id, **SETTINGS), "NextStep", steps=LIMIT):
        assert all(len(torch.from_dlpack(values)) == ROWS for values in arrays_in(result))
        reasons = result[-1]["end_reason"]
        assert torch.from_dlpack(reasons).tolist() == [NUMBERED_ENDS.index(name) for name in reasons]
        assert torch.from_dlpack(reasons != "").tolist() == [bool(name) for name in reasons]
    assert "time_limit" in reasons


@every_task
def test_record_video_films_the_batch_at_the_control_rate(env_id, tmp_path):
    envs = vector(2, env_id, render_mode="rgb_array", render_size=(96, 64), **SETTINGS)
    envs = wrappers.RecordVideo(
        envs, str(tmp_path / "films"), step_trigger=lambda step: step == 0, video_length=8
    )
    for _ in drive(envs, "NextStep", steps=10):
        pass
    envs.close()
    frames, rate = read_film(tmp_path / "films")
    assert len(frames) >= 8
    assert frames[0].size == 2 * 96 * 64 * 3
    assert (frames[0] != frames[-1]).any()
    assert rate == envs.unwrapped.settings.control_hz
