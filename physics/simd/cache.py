"""Keeps compiled code on disk, in the folder that Numba would use.

Numba's own cache watches only a kernel's own file, and shares an index that processes can race on.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import CompileResultCacheImpl
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

from slipangle.physics.common.writing import replacing

_CHECKSUM_BYTES = 32


@functools.cache
def kernel_format(function: Callable[..., Any]) -> Any:
    """What stores a kernel of this function, or None if no folder can be written."""
    try:
        return CompileResultCacheImpl(function)
    except RuntimeError:
        return None


@functools.cache
def _announce(can_keep: bool) -> None:
    after = "later runs load the result from disk" if can_keep else "set NUMBA_CACHE_DIR to keep the result"
    print(f"slipangle: compiling for this CPU; {after}", file=sys.stderr)


class Shelf:
    """The stored forms of one function for some argument types and this CPU, each under its content's key.

    Args:
        function: Gives the files their folder and their name.
        types: Tells it from the function's other compiles.
        room: How many forms to keep. The oldest go.
    """

    def __init__(self, function: Callable[..., Any], types: object, room: int = 1) -> None:
        cpu = cpu_target.target_context.codegen().magic_tuple()
        target = repr((types, cpu, sys.version, numba.__version__, llvmlite.__version__))
        self._name = f"{function.__module__}.{function.__name__}-{digest(target)}"
        self._room, stored_as = room, kernel_format(function)
        self._folder = stored_as and Path(stored_as.locator.get_cache_path())

    def load(self, key: str) -> Any:
        """What was saved under this key. Otherwise None, and the user is told why there will be a wait."""
        if self._folder:
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                stored = self._path(key).read_bytes()
                checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if hashlib.sha256(data).digest() == checksum:
                    return pickle.loads(data)
        _announce(bool(self._folder))
        return None

    def save(self, key: str, compiled: Any) -> None:
        if not self._folder:
            return
        path, data = self._path(key), dumps(compiled)
        with contextlib.suppress(OSError):  # a full disk costs only the next start its speed
            with replacing(path) as file:
                file.write(hashlib.sha256(data).digest() + data)
            others = [each for each in self._folder.glob(self._path("*").name) if each != path]
            for old in sorted(others, key=lambda each: -each.stat().st_mtime)[self._room - 1 :]:
                old.unlink()

    def _path(self, key: str) -> Path:
        return Path(self._folder, f"{self._name}-{key}.kernel")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
