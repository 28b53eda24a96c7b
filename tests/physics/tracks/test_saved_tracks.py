import contextlib
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from slipangle.physics import InputError, Patch, load_track, proving_ground
from slipangle.physics.common.archives import pack_arrays, unpack_arrays
from slipangle.physics.tracks.track import MAX_SAVED_BYTES, track_from_bytes, track_to_bytes

PATCHES = Patch(start=1 / 3, length=7, end_height=0.1, surface="ice"), Patch(start=20, length=3, depth=2)
TRACKS = {
    "generated": lambda: load_track("circuit-test-3-1"),
    "patched": lambda: replace(proving_ground(grade=0.1), name='Nürburg "[b]"\n\0').with_patches(*PATCHES),
    "imported": lambda: load_track(np.array([[0, 0], [200, 0], [200, 200], [0, 200]]) + 5e6),
}


def content(track):
    values = {field.name: getattr(track, field.name) for field in fields(track) if field.name != "file"}
    return {name: value.tobytes() if hasattr(value, "shape") else value for name, value in values.items()}


@pytest.mark.parametrize("kind", TRACKS)
def test_a_saved_track_loads_back_bit_for_bit(kind, tmp_path):
    track, path = TRACKS[kind](), tmp_path / "saved.npz"
    track.save(path)
    loaded = load_track(path)
    assert content(loaded) == content(track) == content(track_from_bytes(track_to_bytes(track)))
    assert loaded.file == str(path)


def test_a_file_of_the_first_format_version_still_opens():
    track = load_track(Path(__file__).parents[2] / "data" / "track-v1.npz")
    assert (track.name, track.length, track.closed, track.patches) == ("first", 100, False, PATCHES)
    assert track.ground_height([10, 21]) == pytest.approx([1.0, 0.1])


def test_saving_never_replaces_a_file_of_another_format(tmp_path):
    (path := tmp_path / "mine.csv").write_text("x,y")
    with pytest.raises(InputError, match=r"must name a file that ends in \.npz"):
        proving_ground().save(path)
    with pytest.raises(InputError, match="cannot be written: No such file"):
        proving_ground().save(tmp_path / "absent" / "mine.npz")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["x,y"]


def test_a_saved_track_takes_no_options(tmp_path):
    proving_ground().save(tmp_path / "saved.npz")
    with pytest.raises(InputError, match="a saved track takes no width"):
        load_track(tmp_path / "saved.npz", reverse=True)


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"format_version": 2}, {}, "has format version 2"),
        ({"format": "slipangle-policy"}, {}, "is not a slipangle track file"),
        ({"patches": [1]}, {}, "is damaged"),
        ({}, {"z": np.zeros(4)}, r"z has shape \(4,\)"),
        ({}, {"z": np.zeros(MAX_SAVED_BYTES, np.uint8)}, "unpacks to more than the limit"),
    ],
)
def test_wrong_content_is_refused_with_its_cause(header, arrays, message):
    good = unpack_arrays(track_to_bytes(proving_ground()), "track", MAX_SAVED_BYTES)
    with pytest.raises(InputError, match=f"^somewhere: {message}"):
        track_from_bytes(pack_arrays("track", good[0] | header, good[1] | arrays), "somewhere")


def test_a_damaged_file_is_refused_or_gives_the_same_track():
    track, rng = proving_ground(), np.random.default_rng(0)
    data = track_to_bytes(track)
    for place in rng.integers(len(data), size=150):
        flipped = data[:place] + bytes([data[place] ^ 1 << rng.integers(8)]) + data[place + 1 :]
        with contextlib.suppress(InputError):
            assert content(track_from_bytes(flipped)) == content(track)
        with pytest.raises(InputError, match="is damaged"):
            track_from_bytes(data[:place])
