"""Users' paths, and reading their files as editors and spreadsheets save them."""

import io
import os
from pathlib import Path

from slipangle.physics.common.errors import InputError, shown

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def user_path(field: str, name: object, folder: Path = Path()) -> Path:
    """The path that a user means. As in a shell, `~` and `~name` at its start are home folders."""
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"{field} = {shown(name)} must be a path")
    try:
        text = os.fsdecode(name)
        if b"\0" in os.fsencode(text):
            raise ValueError
    except (TypeError, ValueError):
        raise InputError(f"{field} = {shown(name, 300)} is not a possible file name") from None
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser refuses a file named "~lap.csv")
    if text.startswith("~") and len(path.parts) > 1 and not os.path.lexists(folder / path.parts[0]):
        raise InputError(f"{field} = {shown(text, 300)} starts with {path.parts[0]}, which is no user's home")
    return folder / path


def existing_file(name: str | os.PathLike[str], folder: Path = Path(), field: str = "path") -> Path | None:
    """The file that a user means by this name, if there is one."""
    path = user_path(field, name, folder)
    return path if os.path.isfile(path) else None  # noqa: PTH113 (Path.is_file raises on overlong names)


def read_start(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def read_bytes(path: Path, limit: int) -> bytes:
    """The whole file, if it has at most `limit` bytes."""
    if len(data := read_start(path, limit + 1)) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit:,} bytes")
    return data


def decode(data: bytes) -> str:
    """Text from one of `ENCODINGS`, with no byte-order mark and with Unix line ends."""
    import chardet  # Slow to import.

    found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"] or "cp1252", errors="replace").read()
