"""Routines and kernels: the code that loops and branches."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.caching import NullCache
from numba.cpython.unsafe.numbers import trailing_zeros as _trailing_zeros

from slipangle.physics.simd.cache import Shelf, kernel_format
from slipangle.physics.simd.fingerprints import fingerprint
from slipangle.physics.simd.libraries import KernelCompiler, RoutineCompiler

F = TypeVar("F", bound=Callable[..., Any])
# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_FOR_ROUTINES = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": RoutineCompiler}

trailing_zeros: Callable[[Any], int] = _trailing_zeros
"""Inside a routine, the position of the lowest set bit of an integer."""


def routine(function: F) -> F:
    """Compile a function that loops, or branches for a whole block, for kernels to call."""
    return cast(F, numba.njit(**_FOR_ROUTINES)(function))


def inlined(function: F) -> F:
    """A routine that is built into its callers, where copying its many values would cost too much."""
    return cast(F, numba.njit(forceinline=True, **_FOR_ROUTINES)(function))


def kernel(function: F) -> F:
    """Compile a function for Python to call. It releases the GIL, and is cached on disk."""
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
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
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        stored = Shelf(self._function, signature).load(self._key(signature))
        return stored and kernel_format(self._function).rebuild(context, stored)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if stored_as := kernel_format(self._function):
            Shelf(self._function, signature).save(self._key(signature), stored_as.reduce(compiled))

    def _key(self, signature: Any) -> str:
        return fingerprint(self._function, _classes(signature))
