"""Routines and kernels: the code that loops and branches, and the disk cache that keeps it compiled."""

import contextlib
import functools
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
from numba import types
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps
from numba.cpython.unsafe.numbers import trailing_zeros as _trailing_zeros

from slipangle.physics.simd.fingerprints import fingerprint

F = TypeVar("F", bound=Callable[..., Any])
# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

trailing_zeros: Callable[[Any], int] = _trailing_zeros
"""Inside a routine, the position of the lowest set bit of an integer."""


def routine(function: F) -> F:
    """Compile a function that loops, or branches for a whole block, for kernels to call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A routine that is built into its callers, where copying its many values would cost too much."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def kernel(function: F) -> F:
    """Compile a function for Python to call. It releases the GIL, and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(F, dispatcher)


def entry_point(function: F, *arguments: Any) -> F:
    """A kernel for just the types of these arguments. It checks none, which saves microseconds a call."""
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))


def _classes(kind: Any) -> list[Any]:
    """Our classes that a Numba type stands for."""
    if isinstance(kind, tuple | types.BaseTuple):
        return [_classes(item) for item in kind]
    return list(getattr(kind, "classes", ()))


class _KernelCache(NullCache):  # type: ignore[misc]
    """One file per kernel, argument types and CPU, in the folder that Numba would use.

    Its name ends in the kernel's fingerprint. Numba's own cache watches only the kernel's file,
    and shares an index that processes can race on.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = f"{function.__module__}.{function.__name__}"

    @functools.cached_property
    def _format(self) -> Any:
        try:
            return CompileResultCacheImpl(self._function)
        except RuntimeError:  # no folder can be written
            return None

    def _path(self, signature: Any, codegen: Any) -> Path:
        target = (signature, codegen.magic_tuple(), sys.version, numba.__version__, llvmlite.__version__)
        key = hashlib.sha256(repr(target).encode()).hexdigest()[:16]
        sources = fingerprint(self._function, _classes(signature))
        return Path(self._format.locator.get_cache_path(), f"{self._name}-{key}-{sources}.kernel")

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if self._format is not None:
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                stored = self._path(signature, context.codegen()).read_bytes()
                if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                    return self._format.rebuild(context, pickle.loads(stored[32:]))
        after = "later runs load it from disk" if self._format else "set NUMBA_CACHE_DIR to keep it"
        print(f"slipangle: compiling {self._function.__name__} for this CPU; {after}", file=sys.stderr)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._format is None:
            return
        path, data = self._path(signature, compiled.codegen), dumps(self._format.reduce(compiled))
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # a full disk costs only the next start its speed
            draft.write_bytes(hashlib.sha256(data).digest() + data)
            draft.replace(path)
            for old in path.parent.glob(f"{path.name.rpartition('-')[0]}-*.kernel"):
                if old != path:
                    old.unlink()
