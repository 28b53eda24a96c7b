"""A recording holds what the env returned, and all that a replay needs."""

import copy
import dataclasses
import functools

import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from env_support import (
    ENV_IDS,
    MODES,
    RACING,
    SHORT,
    TESTS,
    assert_same,
    corrupt,
    ring,
    single,
    small,
    vector,
    wild_actions,
)
from recording_support import ROWS, drive, record
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from tiers import NEWEST, case

from slipangle.agents import make_sb3_env
from slipangle.envs import Recorder, load_recording
from slipangle.envs.recording import recorder as recorder_module
from slipangle.envs.recording import storage
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import car_shape
from slipangle.physics import Patch, load_car

LIMIT, STEPS, SEED = 30, 80, 5
SETTINGS = SHORT | {"max_episode_steps": LIMIT}
ACTIONS = 1.2 * wild_actions(STEPS, ROWS)
ACTION_COLUMNS = ["action_throttle", "action_brake", "action_steer", "action_jump"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.parquet"


def settings_of(env_id):
    """Cars start slowly in a parking lot, and need longer if some are not to stall."""
    return SETTINGS | ({"stall_time": 1.4} if "Parking" in env_id else {})


def episodes_of_a_single_env(env_id, row, skips_actions):
    """By episode: the telemetry of each state, and the action and the results of each step."""
    env, episodes, ended = single(env_id, **settings_of(env_id)), [], True
    for action in ACTIONS[:, row]:
        if ended:
            env.reset(seed=None if episodes else SEED + row)
            episodes.append(([env.unwrapped.telemetry()], []))
            if skips_actions and len(episodes) > 1:
                ended = False
                continue
        _, reward, terminated, truncated, info = env.step(action)
        reason = info["end_reason"] or "time_limit" * truncated
        episodes[-1][0].append(env.unwrapped.telemetry())
        episodes[-1][1].append([*action.clip(-1, 1), reward, terminated, truncated, reason])
        ended = terminated or truncated
    return [episode for episode in episodes if episode[1]]


def record_through(interface, env_id, path):
    if interface == "single":
        env = gym.wrappers.NormalizeReward(single(env_id, **SETTINGS))
    elif interface == "sb3":
        env = VecNormalize(
            VecFrameStack(make_sb3_env(env_id, ROWS, seed=SEED, **small(env_id) | settings_of(env_id)), 2)
        )
    else:
        env = gym.wrappers.vector.DictInfoToList(vector(ROWS, env_id, autoreset_mode=interface, **SETTINGS))
    with Recorder(env, path):
        env.reset() if interface == "sb3" else env.reset(seed=SEED)
        for actions in ACTIONS:
            result = env.step(actions[0] if interface == "single" else actions)
            if interface in ("single", "Disabled") and np.any(ended := result[2] | result[3]):
                env.reset(options=None if interface == "single" else {"reset_mask": ended})
    return load_recording(path)


@pytest.mark.parametrize(
    ("env_id", "interface"),
    [(RACING, interface) for interface in ("single", *MODES)]
    + [case(env_id, "sb3", quick=env_id in NEWEST) for env_id in ENV_IDS],
)
def test_every_interface_records_what_a_single_env_returns(env_id, interface, path, monkeypatch):
    monkeypatch.setattr(recorder_module, "FLUSH_STEPS", 25)
    monkeypatch.setattr(storage, "GROUP_ROWS", 100)
    recording, count = record_through(interface, env_id, path), 0
    for row in range(1 if interface == "single" else ROWS):
        for number, (states, steps) in enumerate(
            episodes_of_a_single_env(env_id, row, interface == "NextStep")
        ):
            episode, count = recording.episode(number, env=row), count + 1
            table = episode.table[[*ACTION_COLUMNS, "reward", "terminated", "truncated", "end_reason"]]
            assert episode.table["step"].tolist() == list(range(len(states)))
            np.testing.assert_equal(table.to_numpy().tolist(), [[*[np.nan] * 4, 0, False, False, ""], *steps])
            assert episode.signals.keys() == states[0].keys()
            for name, values in episode.signals.items():
                expected = np.concatenate([state[name] for state in states])
                np.testing.assert_array_equal(values, expected.astype(values.dtype), name)
    summary = recording.episodes
    assert len(summary) == count
    assert summary["end_reason"].nunique() > 1
    assert summary["seed"].tolist() == [None if e.episode else SEED + e.env for e in summary.itertuples()]
    assert recording.env_id == env_id


def test_one_env_of_a_sync_vector_records_as_its_row_of_the_native_one_does(path):
    sync = vector(2, vectorization_mode="sync", max_episode_steps=4)
    with Recorder(sync.envs[1], path):
        drive(sync)
    native = record(path.with_stem("native"), vector(2, max_episode_steps=4), rows=[1])
    pd.testing.assert_frame_equal(load_recording(path).table.assign(env=np.int32(1)), native.table)


def test_pandas_reads_a_tidy_table_with_units(path):
    recording = record(path, vector(ROWS, car="truck"))
    table = pd.read_parquet(path)
    pd.testing.assert_frame_equal(table, recording.table)
    assert list(table.columns[:4]) == ["env", "episode", "step", "time"]
    assert len(table) == ROWS * 11
    assert {table[name].dtype.kind for name in table if name != "end_reason"} == {"b", "i", "f"}
    units = {"time": "s", "x": "m", "ay": "m/s2", "wheel_load_5": "N", "air_turned_yaw": "rad", "gear": ""}
    units |= {"lap_time": "s", "stunt_height": "m", "yaw_rate": "rad/s", "az": "m/s2"}
    assert units.items() <= table.attrs["units"].items() == recording.units.items()
    assert pq.read_schema(path).field("speed").metadata == {b"unit": b"m/s"}


def test_a_recording_replays_without_the_files_that_it_came_from(path, tmp_path):
    (car := tmp_path / "mine.toml").write_text("base = 'buggy'\nchassis.mass = 777")
    track = ring(name="=Zolder é").with_patches(Patch(start=5, length=4, end_height=0.5))
    envs = vector(3, car=["roadster", car], track=["oval", track], stall_time=3)
    with Recorder(envs, path):
        envs.reset(seed=2**70, options={"track": 1})
        envs.step(ACTIONS[0])
    car.unlink()
    recording = load_recording(path)
    episode = recording.episode(env=1)
    assert (recording.task, recording.control_hz, recording.settings["stall_time"]) == ("racing", 20, 3)
    assert recording.episodes["seed"].tolist() == [2**70, 2**70 + 1, 2**70 + 2]
    assert recording.episodes["car_index"].tolist() == [0, 1, 0]
    assert load_car(recording.cars[1]) == envs.cars[1]
    assert list(recording.tracks) == [1]
    assert (episode.track.name, episode.track.patches) == (track.name, track.patches)
    assert_same(episode.track.points(2.0), track.points(2.0))
    assert_same(dataclasses.asdict(episode.shape), dataclasses.asdict(car_shape(envs.batch.fleet.fits[1])))


def test_a_file_of_format_version_1_still_opens_and_draws():
    episode = load_recording(TESTS / "data/recording-1.parquet").episode()
    assert (len(episode), episode.track.name, episode.recording.cars[0]["name"]) == (
        6,
        "straight",
        "roadster",
    )
    assert np.diff(episode.signals["x"]) == pytest.approx(0.05 * episode.signals["speed"][1:], rel=0.01)
    frames = [Renderer((96, 64)).frame(episode.scene(index)) for index in (0, -1)]
    assert (frames[0] != frames[1]).any()


def test_the_stored_seed_and_actions_drive_the_episode_again(path):
    recording = record(path, vector(ROWS, num_tracks=9, start="rolling"), steps=20)
    table, env = recording.episode(env=2).table, gym.make(recording.env_id, **recording.settings)
    env.reset(seed=recording.episodes.query("env == 2")["seed"].iloc[0])
    assert [env.step(action)[1] for action in table[ACTION_COLUMNS].to_numpy()[1:]] == list(
        table["reward"][1:]
    )


def test_drawn_settings_and_the_users_own_rewards_and_ends_are_recorded(path):
    hooks = {"reward_fn": lambda now: now["speed"], "end_fn": lambda now: now["episode_steps"] >= 4}
    drawn = {"randomize": {"chassis.mass": (900, 1300)}, "num_variants": 16, "action_delay": 2}
    envs = vector(ROWS, autoreset_mode="SameStep", start="rolling", **hooks, **drawn)
    table = record(path, envs, steps=8, signals=["action_delay"]).table
    stepped, masses = table.query("step > 0"), table.groupby(["env", "episode"])["chassis.mass"]
    assert stepped["reward"].tolist() == stepped["speed"].tolist()
    assert table.query("terminated")[["step", "end_reason"]].to_numpy().tolist() == [[4, "custom"]] * 2 * ROWS
    assert masses.nunique().tolist() == [1] * 2 * ROWS
    assert 900 <= masses.first().min() < masses.first().max() <= 1300
    assert set(table["action_delay"]) == {2}


def test_a_drawn_curve_has_a_column_for_each_number(path):
    curves = [[[1000, torque], [7000, torque]] for torque in (100, 200)]
    envs = vector(2, randomize={"engine.torque_curve": curves}, num_variants=4)
    recording = record(path, envs, steps=2)
    drawn = envs.telemetry("engine.torque_curve")["engine.torque_curve"][0]
    assert recording.table["engine.torque_curve_1_1"][0] == pytest.approx(drawn[1, 1])
    assert recording.episode().signals["engine.torque_curve"][0] == pytest.approx(drawn.ravel())


def test_chosen_rows_and_signals_keep_the_pose(path):
    make = functools.partial(vector, 20, autoreset_mode="SameStep", max_episode_steps=4)
    whole = record(path, make())
    part = record(path, make(), rows=[17, 2], signals=["wheel_load", "x"], overwrite=True)
    expected = whole.table.query("env in (2, 17)")[part.table.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(part.table, expected)
    assert {"yaw", "wheel_load_3"} <= set(part.table) - {"gear"} == set(part.table)
    scene, full = part.episode().scene(-1), whole.episode(env=2).scene(-1)
    assert_same(scene.signals["wheel_load"], full.signals["wheel_load"])
    assert_same(scene.signals["wheel_slip"], np.zeros(4))
    assert scene.signals.keys() == full.signals.keys()


def test_joining_late_and_restoring_a_state_each_begin_an_episode(path):
    drive(envs := vector(2), steps=4)
    snapshot = envs.get_state(0)
    with Recorder(envs, path):
        envs.step(ACTIONS[0, :2])
        envs.set_state(snapshot, rows=[0])
        envs.step(ACTIONS[0, :2])
        envs.reset()
        envs.reset(seed=7)
        envs.step(ACTIONS[0, :2])
        envs.reset()
    envs.step(ACTIONS[0, :2])
    recording = load_recording(path)
    steps = recording.table.groupby(["env", "episode"])["step"].agg(list).tolist()
    assert steps == [[4, 5], [4, 5], [0, 1], [4, 5, 6], [0, 1]]
    assert recording.episodes["seed"].tolist() == [None, None, 7, None, 8]


def test_recording_changes_no_result_and_a_copy_records_nothing(path):
    envs, twin = (vector(ROWS, autoreset_mode="SameStep", **SETTINGS) for _ in range(2))
    with Recorder(envs, path):
        assert_same(envs.reset(seed=0), twin.reset(seed=0))
        drive(copy.deepcopy(envs))
        for actions in ACTIONS:
            assert_same(envs.step(actions), twin.step(actions))
    assert load_recording(path).episodes["steps"].sum() == STEPS * ROWS


def test_a_diverged_car_is_recorded_and_can_be_drawn(path):
    with Recorder(envs := vector(1), path):
        drive(envs, steps=2)
        corrupt(envs)
        envs.step(ACTIONS[0, :1])
    episode = load_recording(path).episode()
    assert episode.table["end_reason"].tolist() == ["", "", "", "diverged"]
    assert all(np.isfinite(values).all() for values in episode.scene(-1).signals.values())
