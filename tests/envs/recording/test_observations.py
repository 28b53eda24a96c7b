"""A recording can hold what the env showed."""

import numpy as np
import pytest
from env_support import MODES, SHORT, TESTS, assert_same, single, vector, wild_actions
from recording_support import record

from slipangle.envs import Recorder, load_recording
from slipangle.envs.core.observer import by_part, row_of
from slipangle.physics import InputError


def picture(signals):
    shade = np.multiply.outer(signals["speed"], [[1, 2, 3], [4, 5, 6]])
    return {"row": signals["observation"], "picture": shade.astype(np.uint8)}


def shown_to(row, envs, steps):
    """Each episode's observations, as the env returns them."""
    episodes = [[row_of(envs.reset(seed=0)[0], row)]]
    mode, restarts = envs.autoreset_mode.value, False
    for actions in wild_actions(steps, envs.num_envs):
        seen, _, terminated, truncated, info = envs.step(actions)
        ended = terminated | truncated
        if ended[row] and mode == "SameStep":
            episodes[-1].append(info["final_obs"][row])
        if restarts or (ended[row] and mode == "SameStep"):
            episodes.append([])
        episodes[-1].append(row_of(seen, row))
        restarts = ended[row] and mode == "NextStep"
        if ended.any() and mode == "Disabled":
            seen = envs.reset(options={"reset_mask": ended})[0]
            episodes += [[row_of(seen, row)]] * int(ended[row])
    return [by_part(lambda *states: np.stack(states), *each) for each in episodes if len(each) > 1]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("hook", [None, picture])
def test_an_episode_has_every_observation_from_its_first_to_its_last(mode, hook, tmp_path):
    disturbed = {"observation_delay": (0, 2), "observation_noise": 0.1, "observation_fn": hook}
    envs = vector(4, autoreset_mode=mode, max_episode_steps=24, **SHORT | disturbed)
    with Recorder(envs, tmp_path / "run.parquet", rows=[1, 2], signals=[], observations=True):
        expected = shown_to(2, envs, 60)
    recording = load_recording(tmp_path / "run.parquet")
    assert len(expected) == (recording.episodes["env"] == 2).sum() > 2
    for number, seen in enumerate(expected):
        assert_same(recording.episode(number, env=2).observations, seen)


@pytest.mark.parametrize(("mode", "sensors"), [("rgb", ()), ("depth", ("motion",))])
def test_pictures_take_one_column_and_come_back_whole(mode, sensors, tmp_path):
    camera = {"view": "chase", "mode": mode}
    envs = vector(3, autoreset_mode="SameStep", max_episode_steps=5, camera=camera, sensors=sensors, **SHORT)
    with Recorder(envs, tmp_path / "run.parquet", signals=[], observations=True):
        expected = shown_to(2, envs, 12)
    recording = load_recording(tmp_path / "run.parquet")
    assert len(recording.table.columns) < 50
    for number, seen in enumerate(expected):
        assert_same(recording.episode(number, env=2).observations, seen)


def test_columns_are_named_and_a_recording_from_mid_drive_starts_with_the_present_one(tmp_path):
    env = single(start="rolling", observation_delay=1)
    env.reset(seed=0)
    seen = [env.step(np.float32([1, 0, 0, 0]))[0] for _ in range(3)]
    with Recorder(env, tmp_path / "run.parquet", observations=True):
        seen += [env.step(np.float32([1, 0, 0, 0]))[0] for _ in range(3)]
    table = load_recording(tmp_path / "run.parquet").table
    assert_same(table["observation.motion.vx"].to_numpy(), np.array(seen)[2:, 0])
    speeds = table["observation.motion.vx"] * env.unwrapped.observation_scales[0]["scale"]
    assert speeds[1:].tolist() == pytest.approx(table["vx"][:-1].tolist(), rel=1e-5)


def test_a_step_whose_observation_fn_fails_is_still_recorded(tmp_path):
    def fragile(signals):
        if signals["episode_steps"][0] == 2:
            raise KeyError("mine")
        return signals["episode_steps"] + 1.0

    envs = vector(1, observation_fn=fragile)
    with Recorder(envs, tmp_path / "run.parquet", observations=True):
        envs.reset(seed=0), envs.step(np.zeros((1, 4)))
        with pytest.raises(KeyError, match="mine"):
            envs.step(np.zeros((1, 4)))
        envs.step(np.zeros((1, 4)))
    assert load_recording(tmp_path / "run.parquet").episode().observations[:, 0].tolist() == [1, 2, 0, 4]


def test_a_recording_without_them_says_so(tmp_path):
    for recording in record(tmp_path / "run.parquet"), load_recording(TESTS / "data/recording-1.parquet"):
        assert not [name for name in recording.table if name.startswith("observation.")]
        with pytest.raises(InputError, match="holds no observations; record with observations=True"):
            _ = recording.episode().observations
