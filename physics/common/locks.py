"""Telling a file that a live process is using from one that a killed process left."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl


def create_held(path: Path) -> BinaryIO:
    """Open a new file that counts as in use until it is closed, or its process dies."""
    file = path.open("x+b")
    if sys.platform != "win32":  # there, being open is enough
        with contextlib.suppress(OSError):  # where nothing can be locked, nothing counts as abandoned
            fcntl.flock(file, fcntl.LOCK_EX)
    return file


def remove_held(file: BinaryIO, path: Path) -> None:
    """Remove a file from `create_held`, with no moment in which it would pass for abandoned."""
    if sys.platform == "win32":  # which removes no open file
        file.close()
    path.unlink()


@contextlib.contextmanager
def abandoned(path: Path) -> Iterator[bool]:
    """Whether the file exists and is surely not in use. If so, the block may move or remove it."""
    with contextlib.ExitStack() as stack:
        try:
            if sys.platform == "win32":
                path.rename(path)
                free = True
            else:
                file = stack.enter_context(path.open("r+b"))
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                free = is_at(file, path)
        except OSError:
            free = False
        yield free


def is_at(file: BinaryIO, path: Path) -> bool:
    """Whether an open file still goes by this name."""
    try:
        return os.path.samestat(path.stat(), os.fstat(file.fileno()))
    except FileNotFoundError:
        return False
