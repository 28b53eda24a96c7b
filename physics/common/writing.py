"""Files that are either whole or absent: each is written as a draft, which then takes its place.

Any number of processes may write one path at once, and the last to finish wins. Beside each draft lies a
claim that its writer holds, so the next writer in that folder can clear what a killed one left.
"""

import functools
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from slipangle.physics.common.errors import InputError
from slipangle.physics.common.locks import abandoned, create_held

PREFIX, DRAFT, CLAIM = ".slipangle-", ".partial", ".claim"


class WriteError(OSError, InputError):
    """A file cannot be written. The message names it, and `errno` is that of the cause."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Give a file that takes the place of `path` if the block ends well. Failing raises `WriteError`."""
    with drafting(path) as draft, writing(path), draft.open("wb") as file:
        yield file


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """As `replacing`, for a writer that needs a file name, such as another program."""
    with _claimed_draft(path) as draft:
        yield draft
        with writing(path):
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)


def prepare(path: Path) -> None:
    """Make the folders of `path`, and find out before any long work whether it can be written."""
    with writing(path):
        if blocking := [folder for folder in path.parents if folder.is_file()]:
            raise failure(path, f"{blocking[0]} is a file")
        path.parent.mkdir(parents=True, exist_ok=True)
    with _claimed_draft(path):
        pass


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the system into a `WriteError` that names `path`, and not a draft."""
    try:
        yield
    except WriteError:
        raise
    except OSError as cause:
        error = failure(path, cause.strerror or str(cause))
        error.errno = cause.errno
        raise error from cause


def failure(path: Path, reason: str) -> WriteError:
    return WriteError(f"{path}: cannot be written: {reason}")


def is_draft(path: Path) -> bool:
    """Whether this is a file that a writer makes for itself, in this release or an earlier one."""
    name = path.name
    return name.startswith(PREFIX if name.endswith(CLAIM) else ".") and name.endswith((DRAFT, CLAIM))


@contextmanager
def _claimed_draft(path: Path) -> Iterator[Path]:
    folder = path.absolute().parent
    claim = folder / f"{PREFIX}{uuid.uuid4().hex}{CLAIM}"
    with ExitStack() as stack:
        stack.callback(_discard, claim)
        with writing(path):
            if path.is_dir():
                raise failure(path, "it is a folder")
            stack.enter_context(create_held(claim))
        _clear_abandoned(folder, int(time.monotonic()))
        with suppress(OSError):
            (folder / f".{path.name}{DRAFT}").unlink()  # as release 0.1.0 named its draft
        yield claim.with_suffix(DRAFT)


@functools.lru_cache(maxsize=16)
def _clear_abandoned(folder: Path, second: int) -> None:
    """At most once in each second, or filling a folder with many files would take quadratic time."""
    with suppress(OSError):
        for claim in folder.glob(f"{PREFIX}*{CLAIM}"):
            with abandoned(claim) as free:
                if free:
                    _discard(claim)


def _discard(claim: Path) -> None:
    """The claim goes last, so that a draft which cannot be removed now is found again."""
    with suppress(OSError):
        claim.with_suffix(DRAFT).unlink(missing_ok=True)
        claim.unlink()
