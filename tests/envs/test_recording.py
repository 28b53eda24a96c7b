"""A recording holds what the env returned, and all that a replay needs."""

import copy
import dataclasses
import functools
import gc
import json
import signal
import subprocess
import sys
import tracemalloc

import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from env_support import (
    ENV_IDS,
    MODES,
    RACING,
    SHORT,
    TESTS,
    assert_same,
    child_environment,
    corrupt,
    ring,
    run_python,
    single,
    vector,
    wild_actions,
)
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from slipangle.agents import make_sb3_env
from slipangle.envs import Recorder, load_recording
from slipangle.envs.recording import recorder as recorder_module
from slipangle.envs.recording import storage
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import car_shape
from slipangle.physics import InputError, Patch, load_car

ROWS, LIMIT, STEPS, SEED = 3, 30, 80, 5
SETTINGS = SHORT | {"max_episode_steps": LIMIT}
ACTIONS = 1.2 * wild_actions(STEPS, ROWS)
ACTION_COLUMNS = ["action_throttle", "action_brake", "action_steer", "action_jump"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.parquet"


def drive(envs, steps=10, seed=0):
    envs.reset(seed=seed)
    for actions in wild_actions(steps, envs.num_envs):
        envs.step(actions)


def record(path, envs=None, steps=10, **options):
    envs = envs or vector(ROWS)
    with Recorder(envs, path, **options):
        drive(envs, steps)
    return load_recording(path)


def episodes_of_a_single_env(env_id, row, skips_actions):
    """By episode: the telemetry of each state, and the action and the results of each step."""
    env, episodes, ended = single(env_id, **SETTINGS), [], True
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
        env = VecNormalize(VecFrameStack(make_sb3_env(env_id, ROWS, seed=SEED, **SETTINGS), 2))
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
    [(RACING, interface) for interface in ("single", *MODES)] + [(env_id, "sb3") for env_id in ENV_IDS],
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


def test_nothing_is_overwritten_unasked_or_before_the_new_file_is_whole(path):
    first, before = record(path), path.read_bytes()
    with pytest.raises(InputError, match=r"run\.parquet exists"):
        Recorder(vector(1), path)
    with Recorder(envs := vector(1), path, overwrite=True):
        drive(envs, steps=3)
        assert path.read_bytes() == before
    assert (len(first.table), len(load_recording(path).table)) == (ROWS * 11, 4)
    assert list(path.parent.iterdir()) == [path]


def test_two_recorders_never_share_a_file(path):
    forgotten = Recorder(envs := vector(1), path)
    drive(envs)
    with pytest.raises(InputError, match=r"run\.parquet\.unfinished exists"):
        Recorder(vector(1), path)
    record(path, vector(1), steps=3, overwrite=True)
    forgotten.close()
    assert len(load_recording(path).table) == 4


def test_a_file_that_appears_meanwhile_and_the_recording_both_survive(path):
    recorder = Recorder(envs := vector(1), path)
    drive(envs)
    path.write_text("mine")
    with pytest.raises(InputError, match="appeared meanwhile"):
        recorder.close()
    assert path.read_text() == "mine"
    with pytest.warns(UserWarning, match="has not closed"):
        assert len(load_recording(f"{path}.unfinished").table) == 11


def test_without_a_step_there_is_no_file(path):
    with pytest.warns(UserWarning, match="took no step"), Recorder(envs := vector(1), path):
        envs.reset()
    assert not list(path.parent.iterdir())


def test_an_interrupt_in_the_middle_of_a_write_neither_drops_nor_repeats_rows(path, monkeypatch):
    write, calls = storage.Journal.write, iter(range(9))

    def interrupted(*arguments):
        end = write(*arguments)
        if next(calls) == 1:
            raise KeyboardInterrupt
        return end

    monkeypatch.setattr(recorder_module, "FLUSH_STEPS", 4)
    monkeypatch.setattr(recorder_module, "FLUSH_SECONDS", np.inf)
    monkeypatch.setattr(storage.Journal, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        record(path, vector(1))
    assert load_recording(path).table["step"].tolist() == list(range(9))


UNCLOSED = """
import os, env_support
from slipangle.envs import Recorder
envs = env_support.vector(1, stall_time=1e6)
envs.reset(seed=0)
for name, steps in ("killed", 260), ("forked", 3):
    recorder = Recorder(envs, {folder!r} + f"/{{name}}.parquet")
    for _ in range(steps):
        envs.step([[0, 0, 0, 0]])
    if name == "killed" and {kill}:
        os.kill(os.getpid(), 9)
if not os.fork():
    for _ in range(260):
        envs.step([[0, 0, 0, 0]])
    raise SystemExit
os.wait()
"""


def test_a_killed_process_leaves_what_it_had_flushed(tmp_path):
    command = sys.executable, "-P", "-c", UNCLOSED.format(folder=str(tmp_path), kill=True)
    assert subprocess.run(command, env=child_environment(), check=False).returncode == -signal.SIGKILL
    (journal,) = tmp_path.iterdir()
    journal.write_bytes(journal.read_bytes() + journal.read_bytes()[:5000])  # a last piece, cut short
    with pytest.warns(UserWarning, match="has not closed"):
        episode = load_recording(tmp_path / "killed.parquet").episode()
    assert 10 < len(episode) <= 261
    assert episode.table["step"].tolist() == list(range(len(episode)))
    assert episode.track.closed


@pytest.mark.release
def test_a_recorder_closes_when_python_exits_but_not_when_a_fork_does(tmp_path):
    run_python(UNCLOSED.format(folder=str(tmp_path), kill=False))
    assert [len(pd.read_parquet(file)) for file in sorted(tmp_path.iterdir())] == [4, 264]


def test_memory_stays_flat(path):
    envs, sizes = vector(1000, autoreset_mode="SameStep", max_episode_steps=7), []
    with Recorder(envs, path):
        drive(envs, steps=0)
        tracemalloc.start()
        for _ in range(2):
            for _ in range(60):
                envs.step(np.zeros((1000, 4)))
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes())
        tracemalloc.stop()
    row_bytes = pd.read_parquet(path).memory_usage().sum() / pq.read_metadata(path).num_rows
    assert sizes[1] - sizes[0] < 1.5 * recorder_module.FLUSH_ROWS * row_bytes
    assert pq.read_metadata(path).num_row_groups > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"env": gym.make("CartPole-v1")}, "must come from gym.make"),
        ({"env": gym.make_vec(RACING, 1, "sync", num_tracks=1)}, "native gym.make_vec"),
        ({"path": "run.csv"}, r"ends in \.parquet"),
        ({"path": None}, "path = None"),
        ({"path": "file/run.parquet"}, "file is a file"),
        ({"path": "folder.parquet"}, "it is a folder"),
        ({"rows": [3]}, "rows"),
        ({"rows": []}, "at least one row"),
        ({"signals": ["sped"]}, "did you mean 'speed'"),
        ({"signals": 3}, "must list names"),
    ],
)
def test_a_wrong_argument_is_named_and_leaves_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "folder.parquet").mkdir()
    with pytest.raises(InputError, match=message):
        Recorder(**{"env": vector(3), "path": "run.parquet"} | arguments)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_wrong_file_or_episode_is_named(path, tmp_path):
    recording, data = record(path, rows=[1]), path.read_bytes()
    later = json.dumps({"format": "slipangle-recording", "format_version": 2})
    pq.write_table(pa.table({"x": [1]}, metadata={"slipangle": later}), tmp_path / "later")
    pq.write_table(pa.table({"x": [1]}), tmp_path / "other")
    flipped = data[:60] + bytes(byte ^ 1 for byte in data[60:600]) + data[600:]
    for name, content in {"cut": data[:-99], "empty": b"", "flipped": flipped, "a.unfinished": b"hi"}.items():
        (tmp_path / name).write_bytes(content)
    causes = {"later": "upgrade slipangle", "other": "not a slipangle recording", "absent": "is not a file"}
    for name, message in (causes | dict.fromkeys(["cut", "empty", "flipped", "a"], "is damaged")).items():
        with pytest.raises(InputError, match=message):
            len(load_recording(tmp_path / name).table)
    with pytest.raises(InputError, match=r"env = 0 is not in .* which has \[1\]"):
        recording.episode(env=0)
    with pytest.raises(InputError, match="episode = 1 must be a whole number from -1 to 0"):
        recording.episode(1)
