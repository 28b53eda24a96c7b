"""Our own files, which carry a format version and hold no pickle."""

import errno
import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.common.writing import replacing

Arrays = dict[str, NDArray[Any]]
Header = dict[str, Any]

FORMAT_VERSIONS = {
    "checkpoint": 2,
    "policy": 3,
    "recording": 2,
    "run": 2,
    "snapshot": 1,
    "terrain": 1,
    "track": 1,
}
"""By kind of file, the version that is written. Every earlier one must still be read."""
# zipfile takes a damaged flag for a password or an unknown method, and raises RuntimeError.
_DAMAGE = (ValueError, TypeError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_END_RECORD, _MAX_END_BYTES, _ENTRY_COUNT = b"PK\x05\x06", 65_557, slice(10, 12)
"""A zip file's last record: how it starts, its size with the longest comment, and one of its fields."""


def write_json(path: Path, kind: str, header: Header) -> None:
    with replacing(path) as file:
        file.write(stamped(kind, header).encode())


def read_json(path: Path, kind: str) -> Header:
    with reading(path, kind):
        return unstamped(path.read_text(encoding="utf-8"), kind)


def write_arrays(path: Path, kind: str, header: Header, arrays: Arrays) -> None:
    """Write an .npz file whose entry "header" is JSON text."""
    with replacing(path) as file:
        _save(np.savez, file, stamped(kind, header), arrays)


def read_arrays(path: Path, kind: str) -> tuple[Header, Arrays]:
    with reading(path, kind), path.open("rb") as file:
        return _contents(file, kind)


def pack_arrays(kind: str, header: Header, arrays: Arrays) -> bytes:
    """What `write_arrays` would write, compressed."""
    data = io.BytesIO()
    _save(np.savez_compressed, data, stamped(kind, header), arrays)
    return data.getvalue()


def is_archive(start: bytes) -> bool:
    """Whether a file's first bytes are those of our arrays, and not of a spreadsheet or another zip file."""
    return start.startswith(b"PK") and b"header.npy" in start


def unpack_arrays(data: bytes, kind: str, limit: int) -> tuple[Header, Arrays]:
    """Undo `pack_arrays`, if that gives at most `limit` bytes. Call it inside `reading`."""
    if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limit:
        raise InputError(f"unpacks to more than the limit of {limit:,} bytes, or is damaged")
    return _contents(io.BytesIO(data), kind)


def _save(save: Callable[..., None], file: BinaryIO, header: str, arrays: Arrays) -> None:
    # NumPy 2.0 has no `allow_pickle` here, and would store it as one more array.
    if objects := [name for name, values in arrays.items() if np.asarray(values).dtype.hasobject]:
        raise InputError(f"{objects[0]} holds Python objects, and only numbers and text are stored")
    save(file, header=np.array(header), **arrays)


def _contents(file: BinaryIO, kind: str) -> tuple[Header, Arrays]:
    _check_whole(file)
    with np.lib.npyio.NpzFile(file) as stored:
        try:
            arrays = {name: np.asarray(stored[name]) for name in stored.files}
        except (SyntaxError, OverflowError, tokenize.TokenError):
            raise ValueError from None
    arrays.pop("allow_pickle", None)  # which release 0.1.0 stored on NumPy 2.0
    return unstamped(str(arrays.pop("header")), kind), arrays


def _check_whole(file: BinaryIO) -> None:
    """NumPy trusts an array's shape before it sees the checksum, and zipfile never counts the entries."""
    file.seek(max(file.seek(0, io.SEEK_END) - _MAX_END_BYTES, 0))
    end = file.read()
    count = int.from_bytes(end[end.rindex(_END_RECORD) :][_ENTRY_COUNT], "little")
    with zipfile.ZipFile(file) as archive:
        if len(set(archive.namelist())) != count or archive.testzip() is not None:
            raise zipfile.BadZipFile


@contextmanager
def reading(path: str | Path, kind: str) -> Iterator[None]:
    """Turn whatever is wrong with a file into an `InputError` that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, *_DAMAGE) as error:
        # Libraries report damage as an OSError with no number, or seek to an invalid place because of it.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        raise InputError(f"{path}: is damaged, or is not a slipangle {kind} file") from None


def stamped(kind: str, header: Header) -> str:
    stamp = {"format": f"slipangle-{kind}", "format_version": FORMAT_VERSIONS[kind]}
    return json.dumps(stamp | header, indent=2, allow_nan=False) + "\n"


def unstamped(text: str, kind: str) -> Header:
    header = json.loads(text)
    if not isinstance(header, dict) or header.pop("format", None) != f"slipangle-{kind}":
        raise InputError(f"is not a slipangle {kind} file")
    if (version := header.pop("format_version", None)) not in range(1, FORMAT_VERSIONS[kind] + 1):
        raise InputError(
            f"has format version {shown(version)}, and this release reads up to {FORMAT_VERSIONS[kind]}; "
            "upgrade slipangle"
        )
    return header
