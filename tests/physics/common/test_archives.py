"""A damaged archive gives one line or the right data, and those of every NumPy version open."""

import io
import shutil
import zipfile

import numpy as np
import pytest
from env_support import ROOT
from tiers import quick_on

from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics import InputError, Snapshot, load_track
from slipangle.physics.common import archives

ARRAYS = {"w0": np.arange(3.0), "w1": np.zeros(600)}
"""Their names are one bit apart, and the second outlasts the first read, which would see its checksum."""


def stored(path):
    archives.write_arrays(path, "policy", {"a": 1}, ARRAYS)
    return path.read_bytes()


def outcome(path):
    try:
        header, arrays = archives.read_arrays(path, "policy")
    except InputError as error:
        return str(error)
    return repr((header, {name: values.tobytes() for name, values in arrays.items()}))


@pytest.mark.parametrize("compressed", quick_on([False], [False, True]))
def test_any_flipped_bit_gives_one_line_or_the_right_data(tmp_path, compressed):
    path = tmp_path / "file.npz"
    data = archives.pack_arrays("policy", {"a": 1}, ARRAYS) if compressed else stored(path)
    path.write_bytes(data)
    right, found = outcome(path), set()
    zeros = range(start := data.find(bytes(4800)) + 8, start + (0 if compressed else 4784))
    with path.open("r+b", buffering=0) as file:
        for place in (place for place in range(len(data)) if place not in zeros):
            for flip in (*(1 << bit for bit in range(8)), 0):
                file.seek(place)
                file.write(bytes([data[place] ^ flip]))
                found.add(outcome(path) if flip else right)
    assert found == {right, f"{path}: is damaged, or is not a slipangle policy file"}


def test_a_damaged_shape_is_seen_before_any_room_is_made_for_it(tmp_path):
    data = stored(path := tmp_path / "file.npz")
    path.write_bytes(data.replace(b"(600,), }" + b" " * 12, b"(600000000000000,), }"))
    assert "is damaged" in outcome(path)


def test_only_the_given_arrays_are_stored_on_any_numpy(tmp_path, monkeypatch):
    names = []
    monkeypatch.setattr(np, "savez", lambda file, **arrays: names.extend(arrays))
    stored(tmp_path / "file.npz")
    assert names == ["header", *ARRAYS]


def test_objects_are_never_pickled(tmp_path):
    with pytest.raises(InputError, match="w holds Python objects"):
        archives.write_arrays(tmp_path / "file.npz", "policy", {}, {"w": np.array([{}])})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("snapshot-v1.npz", lambda path: Snapshot.load(path).fields),
        ("track-v1.npz", lambda path: load_track(path).points()),
        ("run-v1/policy.npz", lambda path: NetworkPolicy.load(path).layers),
        ("run-v1/checkpoint.npz", lambda path: archives.read_arrays(path, "checkpoint")),
    ],
)
def test_files_that_were_saved_on_numpy_2_0_open(tmp_path, name, read):
    original, flag = ROOT / "tests/data" / name, io.BytesIO()
    np.save(flag, False)
    with zipfile.ZipFile(copy := shutil.copyfile(original, tmp_path / "copy.npz"), "a") as archive:
        archive.writestr("allow_pickle.npy", flag.getvalue())
    np.testing.assert_equal(read(copy), read(original))
