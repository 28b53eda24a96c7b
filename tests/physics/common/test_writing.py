"""A file is whole or absent whatever happens to its writers, and a failure names it."""

import errno
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from env_support import child_environment

from slipangle.physics import InputError
from slipangle.physics.common import writing
from slipangle.physics.common.writing import is_draft, prepare, replacing

KILLED = """
import os, pathlib, sys
from slipangle.physics.common.writing import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"half")
    os.kill(os.getpid(), 9)
"""


def write(path, data=b"new", error=None):
    with replacing(path) as file:
        file.write(data)
        if error:
            raise error


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def always_clearing(monkeypatch):
    monkeypatch.setattr(writing, "_clear_abandoned", writing._clear_abandoned.__wrapped__)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    write(tmp_path / "file", b"old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "file", error=KeyboardInterrupt)
    assert contents(tmp_path) == {"file": b"old"}


def test_the_next_writer_in_a_folder_clears_what_a_killed_one_left(tmp_path):
    command = sys.executable, "-P", "-c", KILLED, tmp_path / "other"
    assert subprocess.run(command, env=child_environment(), check=False).returncode == -signal.SIGKILL
    (tmp_path / ".file.partial").touch()
    assert [is_draft(path) for path in tmp_path.iterdir()] == [True] * 3
    (tmp_path / ".mine.partial").write_bytes(b"mine")
    write(tmp_path / "file")
    assert contents(tmp_path) == {"file": b"new", ".mine.partial": b"mine"}


@pytest.mark.usefixtures("always_clearing")
def test_many_writers_of_one_path_all_succeed_and_never_mix(tmp_path):
    def write_and_read(number):
        write(tmp_path / "file", bytes([number]) * 50_000)
        data = (tmp_path / "file").read_bytes()
        return len(data), len(set(data))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_and_read, range(200))) == {(50_000, 1)}
    assert list(contents(tmp_path)) == ["file"]


@pytest.mark.usefixtures("always_clearing")
def test_a_file_system_without_locks_is_written_and_live_drafts_stay(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "no locks")

    monkeypatch.setattr("fcntl.flock", refuse)
    with replacing(tmp_path / "slow") as file:
        write(tmp_path / "quick")
        file.write(b"slow")
    assert contents(tmp_path) == {"slow": b"slow", "quick": b"new"}


def test_the_longest_name_can_be_written(tmp_path):
    write(tmp_path / ("n" * 255))
    with pytest.raises(InputError, match="cannot be written: File name too long"):
        write(tmp_path / ("n" * 256))


@pytest.mark.parametrize(
    ("place", "name", "number"),
    [(Path, "open", errno.EROFS), (os, "fsync", errno.ENOSPC), (Path, "replace", errno.EACCES)],
)
def test_a_failure_names_the_file_and_not_its_draft(tmp_path, monkeypatch, place, name, number):
    def fail(*_):
        raise OSError(number, os.strerror(number), "draft")

    write(tmp_path / "file", b"old")
    with monkeypatch.context() as patch:
        patch.setattr(place, name, fail)
        with pytest.raises(InputError) as caught:
            write(tmp_path / "file")
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == f"{tmp_path / 'file'}: cannot be written: {os.strerror(number)}"
    assert isinstance(error, OSError)
    assert caught.value.errno == number
    assert contents(tmp_path) == {"file": b"old"}


def test_preparing_makes_folders_and_names_what_is_in_the_way(tmp_path):
    prepare(tmp_path / "a/b/file")
    assert contents(tmp_path / "a/b") == {}
    write(tmp_path / "file")
    for name, cause in {"a": "it is a folder", "file/a/b": "file is a file"}.items():
        with pytest.raises(InputError, match=f"{name}: cannot be written: .*{cause}"):
            prepare(tmp_path / name)
