"""A recording's file survives clashes, interrupts and kills, and a wrong one is refused."""

import gc
import io
import json
import re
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
from slipangle.envs.recording.journal import Journal, journal_of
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
    write, calls = Journal.write, iter(range(9))

    def interrupted(*arguments):
        end = write(*arguments)
        if next(calls) == 1:
            raise KeyboardInterrupt
        return end

    monkeypatch.setattr(recorder_module, "FLUSH_STEPS", 4)
    monkeypatch.setattr(recorder_module, "FLUSH_SECONDS", np.inf)
    monkeypatch.setattr(Journal, "write", interrupted)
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


@pytest.fixture
def kill(monkeypatch):
    """Leaves what a recorder does that is killed after so many steps, flushed four at a time."""
    monkeypatch.setattr(recorder_module, "FLUSH_STEPS", 4)
    monkeypatch.setattr(recorder_module, "FLUSH_SECONDS", np.inf)

    def record_until_killed(path, steps, **options):
        with monkeypatch.context() as patch:
            patch.setattr(Journal, "finish", lambda self: None)
            with Recorder(envs := vector(1), path, **options):
                drive(envs, steps)
        return journal_of(path)

    return record_until_killed


def rows_in(path, warning):
    with pytest.warns(UserWarning, match=warning):
        return len(load_recording(path).table)


def test_an_old_file_names_the_unfinished_recording_that_was_to_replace_it(path, kill):
    record(path, vector(1), steps=3)
    journal = kill(path, 8, overwrite=True)
    assert rows_in(path, r"not the latest .*run\.parquet\.unfinished is unfinished; open that") == 4
    assert rows_in(journal, "has not closed") == 9
    journal.write_bytes(b"")
    assert rows_in(path, "not the latest .* holds no rows") == 4


@pytest.mark.parametrize("overwrite", [False, True])
def test_after_a_kill_the_same_call_works_and_the_killed_rows_are_kept(path, kill, overwrite):
    journal_of(path).touch()
    kill(path, 4, overwrite=overwrite)
    with pytest.warns(UserWarning, match=r"is now .*run-killed-1\.parquet\.unfinished"):
        kill(path, 8, overwrite=overwrite)
    with pytest.warns(UserWarning, match=r"is now .*run-killed-2\.parquet\.unfinished"):
        assert len(record(path, vector(1), steps=3, overwrite=overwrite).table) == 4
    assert [rows_in(path.with_stem(f"run-killed-{n}"), "has not closed") for n in (1, 2)] == [5, 9]
    assert len(list(path.parent.iterdir())) == 3


def test_damage_in_an_unfinished_file_is_told_from_a_torn_end(path, kill):
    whole = (journal := kill(path, 12)).read_bytes()
    second, third = [match.start() for match in re.finditer(b"SLJ1", whole)][1:]
    for place in [*range(second, second + 24, 3), *range(second + 24, third, (third - second) // 8)]:
        journal.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        assert rows_in(path, "is damaged, and only its first 5 rows") == 5
        journal.write_bytes(whole[:place])
        assert rows_in(path, "has not closed") == 5


def test_an_unfinished_file_of_the_first_release_opens(path):
    table = pq.read_table(record(path, vector(1)).path).replace_schema_metadata()
    notes = {key: text for key, text in storage.read_notes(path.read_bytes()).items() if "slipangle" in key}
    streams = []
    for piece in table[:5], table[5:8], table[8:]:
        with pa.ipc.new_stream(sink := io.BytesIO(), piece.schema.with_metadata(notes)) as stream:
            stream.write_table(piece)
        streams.append(sink.getvalue())
    path.unlink()
    for content, rows, warning in [
        (b"".join(streams), 11, "has not closed"),
        (b"".join(streams)[:-999], 8, "has not closed"),
        (streams[0] + bytes(64) + streams[1][64:] + streams[2], 5, "is damaged"),
    ]:
        journal_of(path).write_bytes(content)
        assert rows_in(path, warning) == rows


def test_a_journal_that_is_damaged_while_it_grows_replaces_nothing(path, kill):
    path.write_text("old")
    recorder = Recorder(envs := vector(1), path, overwrite=True)
    drive(envs, 8)
    with journal_of(path).open("r+b") as file:
        file.seek(-1, io.SEEK_END)
        file.write(b"?")
    with pytest.raises(InputError, match=r"unfinished: is damaged after 5 rows"):
        recorder.close()
    assert (path.read_text(), rows_in(journal_of(path), "is damaged")) == ("old", 5)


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
    later = json.dumps({"format": "slipangle-recording", "format_version": 3})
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
