"""Code that is compiled apart from the kernels that run it, and that they reach by its address.

So the physics is compiled once for every task, and a task or a sensor is compiled only if it is in use.
"""

import functools
import linecache
import pkgutil
import traceback
import typing
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from slipangle.physics.common.errors import InputError
from slipangle.physics.simd.bridge import SimdType, formula
from slipangle.physics.simd.cache import Shelf, digest
from slipangle.physics.simd.fingerprints import fingerprint
from slipangle.physics.simd.libraries import library_of
from slipangle.physics.simd.memory import BYTE_POINTER, Stage
from slipangle.physics.simd.values import INT, FormulaError, align_stack, builder, current_builder

KEPT_FORMULAS = 256
"""On disk, for each function. Each takes about 10 kB."""
_ALLOWED = (
    "in a formula each value stands for many cars: use + - * /, comparisons, & | ~ and the functions of "
    "slipangle.extend, in place of those of math and NumPy"
)
_loaded: dict[str, int] = {}
"""Addresses by key. Numba's engine keeps the code for good."""


@dataclass(frozen=True)
class Code:
    """A routine, or a formula that takes `constants` first. Its other arguments are blocks and rows.

    A formula is known by the instructions that it emits, so no edit to it or to what it reads goes unseen.
    """

    function: Callable[..., None]
    kinds: tuple[Any, ...]
    constants: tuple[Hashable, ...] = ()
    is_fixed: bool = True
    """False for a user's formula, which may read variables that have changed since it was last compiled."""

    @property
    def address(self) -> int:
        return _fixed_address(self) if self.is_fixed else _address(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """By name: Numba would pickle a routine's code, and lose the formulas that it calls."""
        name = f"{self.function.__module__}:{self.function.__qualname__}"
        return _named_code, (name, self.kinds, self.constants, self.is_fixed)


def _named_code(name: str, *others: Any) -> Code:
    return Code(pkgutil.resolve_name(name), *others)


def _address(code: Code) -> int:
    with global_compiler_lock:
        return _routine_address(code) if hasattr(code.function, "py_func") else _formula_address(code)


_fixed_address = functools.lru_cache(maxsize=1024)(_address)


def _routine_address(code: Code) -> int:
    dispatcher: Any = code.function
    signature = tuple(SimdType(*_classes(kind)) for kind in code.kinds)

    def compile_routine() -> tuple[Any, str]:
        dispatcher.compile(signature)
        result = dispatcher.overloads[signature]
        return library_of(result.library._final_module.clone()), result.fndesc.llvm_func_name

    return _load(Shelf(dispatcher.py_func, signature), fingerprint(dispatcher, code.kinds), compile_routine)


def _formula_address(code: Code) -> int:
    text = _instructions(code, cpu_target.target_context.create_module("formula"))
    name = f"formula_{digest(text)}"

    def compile_formula() -> tuple[Any, str]:
        return library_of(binding.parse_assembly(text.replace('@"stage"', f'@"{name}"'))), name

    return _load(Shelf(code.function, None, KEPT_FORMULAS), digest(text), compile_formula)


def _load(shelf: Shelf, key: str, compile_anew: Callable[[], tuple[Any, str]]) -> int:
    if key not in _loaded:
        if stored := shelf.load(key):
            library, name = cpu_target.target_context.codegen().unserialize_library(stored[0]), stored[1]
        else:
            library, name = compile_anew()
            shelf.save(key, (library.serialize_using_object_code(), name))
        _loaded[key] = library.get_pointer_to_function(name)
    return _loaded[key]


def _classes(kind: Any) -> tuple[Any, ...]:
    return typing.get_origin(kind) or kind, *typing.get_args(kind)


def _signature(count: int) -> Any:
    """Numba's convention for a routine: a status, and two places for its result before its arguments."""
    return ir.FunctionType(INT, [BYTE_POINTER] * (2 + count))


def _instructions(code: Code, module: Any) -> str:
    function = ir.Function(module, _signature(len(code.kinds)), "stage")
    align_stack(function)
    token = current_builder.set(ir.IRBuilder(function.append_basic_block()))
    try:
        pairs = zip(map(_classes, code.kinds), function.args[2:], strict=True)
        code.function(*code.constants, *(kind(address, *rest) for (kind, *rest), address in pairs))
        builder().ret(INT(0))
    except Exception as error:
        if code.is_fixed:
            raise
        raise InputError(_explained(error)) from error
    finally:
        current_builder.reset(token)
    return str(module)


def _explained(error: Exception) -> str:
    """The user's own line, what went wrong there, and what to write."""
    is_ours = isinstance(error, FormulaError | InputError)
    message = str(error) if is_ours else f"{type(error).__name__}: {error}"
    if isinstance(error, TypeError) and not is_ours:
        message += f"; {_ALLOWED}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("slipangle", "numpy", "llvmlite"):
            file = frame.f_code.co_filename
            return f"{file}, line {line}, `{linecache.getline(file, line).strip()}`: {message}"
    return message


@formula
def call(stage: Stage, *arguments: Any) -> None:
    """Run a stage. Nothing checks that the arguments are of the kinds that its `Code` names."""
    emit, pointer = builder(), _signature(len(arguments)).as_pointer()
    unused = emit.bitcast(cgutils.alloca_once(emit, BYTE_POINTER), BYTE_POINTER)
    function = emit.load(emit.bitcast(stage.code, pointer.as_pointer()))
    emit.call(function, [unused, unused, *(each.code for each in arguments)])
