"""Teaches Numba the SIMD types, and lets its code call formulas.

A formula is plain Python over SIMD values. Numba never reads its bytecode: the formula is run once to
learn the type of its result, and once more at each call site to emit its instructions in place.
"""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import NativeValue, models, register_model, unbox

from slipangle.physics.simd.memory import BYTE_POINTER, Block, Linked, Row, Stage, Table
from slipangle.physics.simd.values import (
    LONG,
    Flag,
    Index,
    Lanes,
    Value,
    Vec3,
    Wide,
    align_stack,
    current_builder,
    splat,
)

F = TypeVar("F", bound=Callable[..., Any])
_BLOCKS = ir.LiteralStructType([BYTE_POINTER, LONG])


class Floats(Value):
    """The address of plain float32 numbers, which a routine can index."""


class _OurType(types.Type):  # type: ignore[misc]
    """Known by its classes and not by their names, so that a class defined again is another type."""

    def __init__(self, prefix: str, *classes: type) -> None:
        self.classes = classes
        super().__init__(prefix + " of ".join(f"{part.__module__}.{part.__name__}" for part in classes))

    @property
    def key(self) -> tuple[type, ...]:
        return self.classes


class SimdType(_OurType):
    """Numba's type for one of our Python types, with the item of a `Row` or the row of a `Table`."""

    def __init__(self, python: type, *arguments: type) -> None:
        self.python, self.arguments = python, arguments
        super().__init__("", python, *arguments)


class BlocksType(_OurType):
    """Numba's type for a `Blocks` argument: its address and the bytes from one block to the next."""

    def __init__(self, block: type) -> None:
        self.block = block
        super().__init__("blocks of ", block)


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        if isinstance(kind, BlocksType):
            llvm = _BLOCKS
        elif kind.python is Vec3:
            llvm = ir.ArrayType(Lanes.llvm, 3)
        else:
            llvm = kind.python.llvm if issubclass(kind.python, Wide) else BYTE_POINTER
        super().__init__(manager, kind, llvm)


register_model(SimdType)(_Model)
register_model(BlocksType)(_Model)


def _unbox_blocks(kind: Any, blocks: Any, unboxing: Any) -> Any:
    def attribute(name: str) -> Any:
        boxed = unboxing.pyapi.object_getattr_string(blocks, name)
        number = unboxing.pyapi.long_as_longlong(boxed)
        unboxing.pyapi.decref(boxed)
        return number

    address = unboxing.builder.inttoptr(attribute("address"), BYTE_POINTER)
    return NativeValue(cgutils.make_anonymous_struct(unboxing.builder, [address, attribute("stride")]))


unbox(BlocksType)(_unbox_blocks)


class _BlockList:
    def __init__(self, emit: Any, code: Any, block: type) -> None:
        self.emit, self.code, self.block = emit, code, block

    @property
    def stride(self) -> Any:
        return self.emit.extract_value(self.code, 1)

    def __getitem__(self, index: Index) -> Any:
        address = self.emit.extract_value(self.code, 0)
        return self.block(self.emit.gep(address, [self.emit.mul(index.code, self.stride)]))


def _to_python(context: Any, emit: Any, kind: Any, code: Any) -> Any:
    if isinstance(kind, BlocksType):
        return _BlockList(emit, code, kind.block)
    if isinstance(kind, SimdType):
        if kind.python is Vec3:
            return Vec3(*(Lanes(emit.extract_value(code, axis)) for axis in range(3)))
        return kind.python(code, *kind.arguments)
    if isinstance(kind, types.BaseTuple):
        items = [_to_python(context, emit, item, emit.extract_value(code, i)) for i, item in enumerate(kind)]
        return kind.instance_class(*items) if isinstance(kind, types.BaseNamedTuple) else tuple(items)
    if isinstance(kind, types.Boolean):
        return Flag(code)
    if isinstance(kind, types.Integer):
        return Index(context.cast(emit, code, kind, types.int64))
    if isinstance(kind, types.Float):
        return Lanes(splat(context.cast(emit, code, kind, types.float32)))
    raise TypeError(f"a formula cannot take {kind}")


def _to_numba(context: Any, emit: Any, value: Any) -> tuple[Any, Any]:
    if value is None:
        return types.none, context.get_dummy_value()
    if isinstance(value, Vec3):
        return SimdType(Vec3), cgutils.pack_array(emit, [axis.code for axis in value.axes])
    if isinstance(value, tuple):
        kinds, codes = zip(*(_to_numba(context, emit, item) for item in value), strict=True)
        kind = types.BaseTuple.from_types(kinds, type(value))
        return kind, context.make_tuple(emit, kind, codes)
    if isinstance(value, Row | Table):
        return SimdType(type(value), value.item if isinstance(value, Row) else value.row), value.code
    if isinstance(value, Linked):
        return SimdType(Linked, value.block), value.code
    if isinstance(value, Wide | Block | Stage):
        return SimdType(type(value)), value.code
    plain = {Index: types.int64, Flag: types.boolean, Floats: types.CPointer(types.float32)}
    if type(value) not in plain:
        raise TypeError(f"a formula cannot return {type(value).__name__}")
    return plain[type(value)], value.code


def _run(function: Any, context: Any, emit: Any, kinds: Any, codes: Any) -> tuple[Any, Any]:
    align_stack(emit.function)
    token = current_builder.set(emit)
    try:
        arguments = [_to_python(context, emit, *pair) for pair in zip(kinds, codes, strict=True)]
        return _to_numba(context, emit, function(*arguments))
    finally:
        current_builder.reset(token)


@functools.cache
def _result_type(function: Any, kinds: tuple[Any, ...]) -> Any:
    """Run a formula into a throwaway function, to see what it returns."""
    context = cpu_target.target_context
    signature = ir.FunctionType(ir.VoidType(), [context.get_value_type(kind) for kind in kinds])
    trial = ir.Function(ir.Module(), signature, "trial")
    try:
        return _run(function, context, ir.IRBuilder(trial.append_basic_block()), kinds, trial.args)[0]
    except (TypeError, AttributeError) as error:
        raise errors.TypingError(f"{getattr(function, '__name__', 'field')}: {error}") from error


def _expose(function: Any, applies: Callable[[Any], bool], patterns: list[tuple[Any, ...]]) -> None:
    def generic(self: Any, arguments: Any, keywords: Any) -> Any:
        kinds = tuple(map(types.unliteral, arguments))
        return _result_type(function, kinds)(*kinds) if applies(kinds) and not keywords else None

    def lower(context: Any, emit: Any, signature: Any, codes: Any) -> Any:
        return _run(function, context, emit, signature.args, codes)[1]

    template = type(function.__name__, (AbstractTemplate,), {"key": function, "generic": generic})
    infer_global(function, types.Function(template))
    for pattern in patterns:
        lower_builtin(function, *pattern)(lower)


def formula(function: F) -> F:
    """Let routines and kernels call a straight-line function. Formulas call each other without this.

    Python's own loops and branches in a formula act at compile time.
    """
    _expose(function, lambda kinds: True, [(types.VarArg(types.Any),)])
    return function


def _expose_operators() -> None:
    def ours(kinds: Any) -> bool:
        return any(isinstance(kind, SimdType | BlocksType) for kind in kinds)

    pairs = [(SimdType, SimdType), (SimdType, types.Number), (types.Number, SimdType)]
    arithmetic = ("add", "sub", "mul", "truediv", "and", "or", "xor", "lshift", "rshift")
    for name in (*arithmetic, *(f"i{name}" for name in arithmetic), "lt", "le", "gt", "ge", "eq", "ne"):
        _expose(getattr(operator, f"__{name}__"), ours, pairs)
    for unary in (operator.neg, operator.invert, abs):
        _expose(unary, ours, [(SimdType,)])
    _expose(operator.getitem, ours, [*pairs[:2], (BlocksType, types.Integer)])
    _expose(operator.setitem, ours, [(SimdType, types.Integer, SimdType)])


_getter = functools.cache(operator.attrgetter)


class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = SimdType

    def generic_resolve(self, owner: Any, name: str) -> Any:
        if method := _static_method(owner, name):
            return self.context.resolve_value_type(method)
        return _result_type(_getter(name), (owner,))


def _static_method(owner: Any, name: str) -> Any:
    member = inspect.getattr_static(owner.python, name, None)
    return member.__func__ if isinstance(member, staticmethod) else None


def _lower_get(context: Any, emit: Any, owner: Any, code: Any, name: str) -> Any:
    if _static_method(owner, name):
        return context.get_dummy_value()
    return _run(_getter(name), context, emit, [owner], [code])[1]


def _lower_set(context: Any, emit: Any, signature: Any, codes: Any, name: str) -> None:
    _run(lambda owner, value: setattr(owner, name, value), context, emit, signature.args, codes)


_expose_operators()
infer_getattr(_Attributes)
lower_getattr_generic(SimdType)(_lower_get)
lower_setattr_generic(SimdType)(_lower_set)
