"""Tracks as bytes and files that load back bit for bit, whatever becomes of importers and generators."""

import os
from pathlib import Path

from slipangle.physics.archives import pack_arrays, reading, replacing, unpack_arrays
from slipangle.physics.errors import InputError, shown
from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.track import SAMPLE_FIELDS, Track

KIND, SUFFIX = "track", ".npz"
MAX_SAVED_BYTES = 64_000_000
"""Unpacked. It holds the most samples and patches that a track may have."""


def track_to_bytes(track: Track) -> bytes:
    """The content of a saved track's file."""
    header = {
        "name": track.name,
        "closed": bool(track.closed),
        "spacing": track.spacing,
        "patches": [patch.model_dump(exclude_defaults=True) for patch in track.patches],
        "notes": track.notes,
    }
    return pack_arrays(KIND, header, {field: getattr(track, field) for field in SAMPLE_FIELDS})


def track_from_bytes(data: bytes, source: str | Path = "track") -> Track:
    """The track that `track_to_bytes` stored. Messages call the data `source`."""
    with reading(source, KIND):
        header, arrays = unpack_arrays(data, KIND, MAX_SAVED_BYTES)
        try:
            patches, notes = [Patch(**patch) for patch in header["patches"]], map(str, header["notes"])
        except TypeError:
            raise ValueError from None
        values = {field: header[field] for field in ("name", "closed", "spacing")}
        values |= {field: arrays[field] for field in SAMPLE_FIELDS}
        return Track(**values, patches=tuple(patches), notes=tuple(notes))


def save_track(track: Track, path: str | os.PathLike[str]) -> None:
    # The suffix keeps a slip of the hand from replacing the CSV or course that the track came from.
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() != SUFFIX:
        raise InputError(f"path = {shown(path, 300)} must name a file that ends in {SUFFIX}")
    try:
        with replacing(Path(os.path.expanduser(path))) as file:  # noqa: PTH111 (as in existing_file)
            file.write(track_to_bytes(track))
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
