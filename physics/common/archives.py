"""Files that are either whole or absent, carry a format version, and hold no pickle."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError, shown

Arrays = dict[str, NDArray[Any]]
Header = dict[str, Any]

FORMAT_VERSIONS = {"checkpoint": 1, "policy": 2, "recording": 1, "run": 2, "snapshot": 1, "track": 1}
"""By kind of file, the version that is written. Every earlier one must still be read."""
PARTIAL_SUFFIX = ".partial"
# zipfile takes a damaged flag for a password or an unknown method, and raises RuntimeError.
_DAMAGE = (ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is complete. For one writer at a time."""
    partial = path.with_name(f".{path.name}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, kind: str, header: Header) -> None:
    with replacing(path) as file:
        file.write(stamped(kind, header).encode())


def read_json(path: Path, kind: str) -> Header:
    with reading(path, kind):
        return unstamped(path.read_text(encoding="utf-8"), kind)


def write_arrays(path: Path, kind: str, header: Header, arrays: Arrays) -> None:
    """Write an .npz file whose entry "header" is JSON text."""
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, header=np.array(stamped(kind, header)), **arrays)


def read_arrays(path: Path, kind: str) -> tuple[Header, Arrays]:
    with reading(path, kind), path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
        return _contents(stored, kind)


def pack_arrays(kind: str, header: Header, arrays: Arrays) -> bytes:
    """What `write_arrays` would write, compressed."""
    data = io.BytesIO()
    np.savez_compressed(data, allow_pickle=False, header=np.array(stamped(kind, header)), **arrays)
    return data.getvalue()


def is_archive(start: bytes) -> bool:
    """Whether a file's first bytes are those of our arrays, and not of a spreadsheet or another zip file."""
    return start.startswith(b"PK") and b"header.npy" in start


def unpack_arrays(data: bytes, kind: str, limit: int) -> tuple[Header, Arrays]:
    """Undo `pack_arrays`, if that gives at most `limit` bytes. Call it inside `reading`."""
    if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limit:
        raise InputError(f"unpacks to more than the limit of {limit:,} bytes")
    with np.lib.npyio.NpzFile(io.BytesIO(data)) as stored:
        return _contents(stored, kind)


def _contents(stored: np.lib.npyio.NpzFile, kind: str) -> tuple[Header, Arrays]:
    header = unstamped(str(stored["header"]), kind)
    return header, {name: stored[name] for name in stored.files if name != "header"}


@contextmanager
def reading(path: str | Path, kind: str) -> Iterator[None]:
    """Turn whatever is wrong with a file into an `InputError` that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except _DAMAGE:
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
