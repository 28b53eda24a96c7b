"""A digest of all that goes into compiled code: the functions, classes and constants that it can reach.

It reads what is in memory, so it is right for code in any file or notebook, and for a file that was edited
after it was imported. Comments and unrelated code leave it alone.
"""

import contextlib
import dis
import enum
import functools
import hashlib
import sys
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from slipangle.physics.simd.memory import fields, is_block

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, enum.Enum, np.generic, np.dtype)
_VERSIONED = sys.stdlib_module_names | {"llvmlite", "numba", "numpy", "pydantic", "scipy"}
"""Their code is known by its name alone."""
_IMPORT = dis.opmap["IMPORT_NAME"]


def _compiler_digest() -> bytes:
    """Numba reaches much of this folder through its registries, where no walk can follow."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.glob("*.py")):
        with contextlib.suppress(OSError):  # an editor's lock file is a link to nowhere
            digest.update(path.read_bytes())
    return digest.digest()


_COMPILER = _compiler_digest()


def fingerprint(*roots: object) -> str:
    words, waiting, seen = list[str](), list(roots), dict[int, tuple[str, object]]()
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            words.append(seen[id(value)][0])
        elif isinstance(value, (tuple, list)):
            words.append(f"{len(value)} items")
            waiting += value if type(value) in (tuple, list) else [*value, type(value)]
        elif isinstance(value, _PLAIN):
            words.append(repr(value))
        elif typing.get_origin(value) is not None:
            # Whether two equal aliases are one object depends on what else has passed through typing's cache.
            waiting.append([typing.get_origin(value), typing.get_args(value)])
        else:
            seen[id(value)] = f"number {len(seen)}", value
            waiting.append(list(_parts(value)))
    return hashlib.sha256(_COMPILER + ",".join(words).encode()).hexdigest()[:16]


def _parts(value: Any) -> Iterable[object]:
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, types.CodeType):
        return value.co_consts, repr((value.co_code, value.co_names, value.co_varnames))
    if isinstance(value, types.FunctionType | types.BuiltinFunctionType | type):
        if _is_versioned(module := value.__module__ or "builtins"):
            return module, value.__qualname__, _enclosed(value) if module.startswith(__package__) else ()
        return _class_parts(value) if isinstance(value, type) else _function_parts(value)
    return _object_parts(value)


def _is_versioned(module: str) -> bool:
    return module.partition(".")[0] in _VERSIONED or module.startswith(__package__)


def _object_parts(value: Any) -> Iterator[object]:
    yield type(value)
    if isinstance(value, functools.partial):
        yield value.func, value.args, value.keywords
    wrapped = [getattr(value, name, None) for name in ("__wrapped__", "__func__", "__self__", "fget")]
    if any(each is not None for each in wrapped):
        yield wrapped, getattr(value, "targetoptions", None)
    elif not _is_versioned(type(value).__module__) or isinstance(value, types.SimpleNamespace):
        yield getattr(value, "__dict__", None)


def _class_parts(kind: type) -> Iterator[object]:
    yield kind.__qualname__, kind.__bases__, getattr(kind, "__annotations__", None)
    yield [(name, member) for name, member in vars(kind).items() if not _is_bookkeeping(name, member)]
    if is_block(kind):
        yield fields(kind)


def _is_bookkeeping(name: str, member: object) -> bool:
    return name.startswith("__") and not isinstance(member, types.FunctionType)


def _function_parts(function: Any) -> Iterator[object]:
    if not isinstance(function, types.FunctionType):
        yield function.__module__, function.__qualname__
        return
    names = dict.fromkeys(name for code in _bodies(function.__code__) for name in code.co_names)
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [*_enclosed(function), *_imported_inside(function)]
    yield function.__code__, function.__defaults__, function.__kwdefaults__, used
    modules = [each for each in used if isinstance(each, types.ModuleType)]
    for module in modules:
        if not _is_versioned(module.__name__):
            yield (found := [vars(module)[name] for name in names if name in vars(module)])
            modules += [each for each in found if isinstance(each, types.ModuleType) and each not in modules]


def _enclosed(function: object) -> list[object]:
    return [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]


def _bodies(code: types.CodeType) -> Iterator[types.CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _bodies(constant)


def _imported_inside(function: types.FunctionType) -> Iterator[types.ModuleType]:
    for body in _bodies(function.__code__):
        steps = list(dis.get_instructions(body)) if _IMPORT in body.co_code[::2] else []
        steps = [step for step in steps if step.opcode != dis.EXTENDED_ARG]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opcode == _IMPORT and not _is_versioned(step.argval):
                with contextlib.suppress(ImportError):
                    yield __import__(step.argval, function.__globals__, None, names.argval, level.argval)
