"""A recording's file survives clashes, interrupts and kills, and a wrong one is refused."""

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
    RACING,
    child_environment,
    run_python,
    vector,
)
from recording_support import ROWS, drive, record

from slipangle.envs import Recorder, load_recording
from slipangle.envs.recording import recorder as recorder_module
from slipangle.envs.recording import storage
from slipangle.physics import InputError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.parquet"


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
