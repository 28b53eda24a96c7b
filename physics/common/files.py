"""Users' paths, and reading their files as editors and spreadsheets save them."""

import codecs
import os
from pathlib import Path

from slipangle.physics.common.errors import InputError, shown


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
    """Text from UTF-8, UTF-16 or Windows-1252, with no byte-order mark and with Unix line ends."""
    try:
        text = data.decode(_encoding(data[:2]))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(start: bytes) -> str:
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    # With no mark, UTF-16 shows by the zero byte of its first character.
    return {0: "utf-16-be", 1: "utf-16-le"}.get(start.find(0), "utf-8-sig")
