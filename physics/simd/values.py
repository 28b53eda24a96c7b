"""Values with one entry per car: `Lanes` (float32), `Ints` (int32), `Mask` and `Vec3`.

They exist only while a kernel compiles. Each wraps an LLVM vector, and each operator emits the vector
instruction, which LLVM splits to fit the CPU. No instruction carries a fast-math flag, so every CPU
gives the same bits. Types never mix silently: a wrong operand is a `TypeError` that names both.
"""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar, NoReturn, Self, TypeVar

import numpy as np
from llvmlite import ir
from numba.core.registry import cpu_target

N = TypeVar("N", "Lanes", "Ints")
WIDTH = 16
FLOAT, INT, LONG, BIT = ir.FloatType(), ir.IntType(32), ir.IntType(64), ir.IntType(1)
_FIRST_LANE = ir.Constant(ir.VectorType(INT, WIDTH), None)
_HAS_MASK_REGISTERS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]

current_builder: ContextVar[Any] = ContextVar("current_builder")


class FormulaError(TypeError):
    """A mistake in a formula. The message says what to write."""


def builder() -> Any:
    """The LLVM builder of the kernel that is compiling."""
    try:
        return current_builder.get()
    except LookupError:
        raise TypeError("formulas run only inside a kernel") from None


def align_stack(function: Any) -> None:
    """Or LLVM spills vectors anywhere, and one that lies across two pages slows a whole step by a twelfth."""
    function.attributes.alignstack = 4 * WIDTH
    function.attributes.add("nounwind")  # llvmlite writes the alignment only beside another attribute


class Value:
    """An LLVM value under a Python type."""

    __slots__ = ("code",)
    __array_ufunc__ = None  # so that a NumPy number on the left defers to our operators

    def __init__(self, code: Any) -> None:
        self.code = code

    def __bool__(self) -> NoReturn:
        raise FormulaError(
            f"a formula cannot branch on {type(self).__name__}, which holds a value for each of many cars; "
            "write where(condition, a, b) for `if`; & | ~ for `and`, `or` and `not`, with each comparison in "
            "brackets; and minimum or maximum for `min` and `max`"
        )


class Index(Value):
    """One whole number for all cars, such as a loop counter. Annotations call it `int`."""


class Flag(Value):
    """One truth value for all cars. Annotations call it `bool`."""


def splat(scalar: Any) -> Any:
    """An LLVM vector with `scalar` in every lane."""
    if isinstance(scalar, ir.Constant):
        return _constant(scalar.type, scalar.get_reference())
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    return builder().shuffle_vector(builder().insert_element(empty, scalar, INT(0)), empty, _FIRST_LANE)


@functools.lru_cache(maxsize=4096)
def _constant(kind: Any, text: str) -> Any:
    return ir.Constant(ir.VectorType(kind, WIDTH), [ir.FormattedConstant(kind, text)] * WIDTH)


class Wide(Value):
    """An LLVM vector of one element per car."""

    llvm: ClassVar[Any]
    hint: ClassVar[str]
    """How to get this type from another."""

    @classmethod
    def of(cls, value: Any) -> Self:
        """`value` itself, or a plain number spread over all cars."""
        if isinstance(value, cls):
            return value
        scalar = cls._scalar(value)
        if scalar is None:
            raise FormulaError(f"expected {cls.__name__}, got {type(value).__name__}; {cls.hint}")
        return cls(splat(scalar))

    @staticmethod
    def _scalar(value: Any) -> Any:
        raise NotImplementedError

    def _apply(self, instruction: str, other: Any) -> Self:
        return type(self)(getattr(builder(), instruction)(self.code, self.of(other).code))


class Mask(Wide):
    """True or false for each car."""

    llvm = ir.VectorType(BIT, WIDTH)
    hint = "a condition comes from a comparison, in brackets: (a > 0) & (b < 1)"

    @staticmethod
    def _scalar(value: Any) -> Any:
        return BIT(int(value)) if isinstance(value, bool) else value.code if isinstance(value, Flag) else None

    _words: Ints | None = None

    @property
    def words(self) -> Ints:
        """All ones where it holds."""
        return Ints(builder().sext(self.code, Ints.llvm)) if self._words is None else self._words

    @staticmethod
    def _from_words(words: Ints) -> Mask:
        mask = words < 0
        mask._words = words
        return mask

    def _apply(self, instruction: str, other: Any) -> Mask:
        """Without registers for masks, LLVM would pack both into bytes, and then spread the result again."""
        if _HAS_MASK_REGISTERS or (isinstance(other, bool) and self._words is None):
            return super()._apply(instruction, other)
        first, second = (fenced(each.words) for each in (self, self.of(other)))
        return self._from_words(first._apply(instruction, second))

    def __and__(self, other: Mask | bool) -> Mask:
        return self._apply("and_", other)

    def __or__(self, other: Mask | bool) -> Mask:
        return self._apply("or_", other)

    def __xor__(self, other: Mask | bool) -> Mask:
        return self._apply("xor", other)

    def __invert__(self) -> Mask:
        return self ^ True

    def __eq__(self, other: Mask | bool) -> Mask:  # type: ignore[override]
        return ~(self ^ other)

    def __ne__(self, other: Mask | bool) -> Mask:  # type: ignore[override]
        return self ^ other

    def _no_arithmetic(self, other: object = None) -> NoReturn:
        raise FormulaError("a condition is no number; write where(condition, value, 0.0)")

    __rand__, __ror__ = __and__, __or__
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _no_arithmetic


class _Ordered(Wide):
    def _compare(self, relation: str, other: Any) -> Mask:
        raise NotImplementedError

    def __lt__(self, other: Self | float) -> Mask:
        return self._compare("<", other)

    def __le__(self, other: Self | float) -> Mask:
        return self._compare("<=", other)

    def __gt__(self, other: Self | float) -> Mask:
        return self._compare(">", other)

    def __ge__(self, other: Self | float) -> Mask:
        return self._compare(">=", other)

    def __eq__(self, other: Self | float) -> Mask:  # type: ignore[override]
        return self._compare("==", other)

    def __ne__(self, other: Self | float) -> Mask:  # type: ignore[override]
        return ~(self == other)


class Ints(_Ordered):
    """An int32 for each car. Arithmetic wraps round, and `>>` shifts zeros in."""

    llvm = ir.VectorType(INT, WIDTH)
    hint = "whole numbers mix only with whole numbers"

    @staticmethod
    def _scalar(value: Any) -> Any:
        if isinstance(value, Index):
            return builder().trunc(value.code, INT)
        return INT(int(value)) if isinstance(value, int) and not isinstance(value, bool) else None

    def _compare(self, relation: str, other: Any) -> Mask:
        return Mask(builder().icmp_signed(relation, self.code, self.of(other).code))

    def __add__(self, other: Ints | int) -> Ints:
        return self._apply("add", other)

    def __sub__(self, other: Ints | int) -> Ints:
        return self._apply("sub", other)

    def __mul__(self, other: Ints | int) -> Ints:
        return self._apply("mul", other)

    def __and__(self, other: Ints | int) -> Ints:
        return self._apply("and_", other)

    def __or__(self, other: Ints | int) -> Ints:
        return self._apply("or_", other)

    def __xor__(self, other: Ints | int) -> Ints:
        return self._apply("xor", other)

    def __lshift__(self, bits: Ints | int) -> Ints:
        return self._apply("shl", self.of(bits) & 31)

    def __rshift__(self, bits: Ints | int) -> Ints:
        return self._apply("lshr", self.of(bits) & 31)

    def __neg__(self) -> Ints:
        return self.of(0) - self

    def __rsub__(self, other: int) -> Ints:
        return self.of(other) - self

    __radd__, __rmul__ = __add__, __mul__


class Lanes(_Ordered):
    """A float32 for each car. Comparisons treat NaN as NumPy does."""

    llvm = ir.VectorType(FLOAT, WIDTH)
    hint = "it must be one number for each car, and where(condition, 1.0, 0.0) makes one of a condition"

    @staticmethod
    def _scalar(value: Any) -> Any:
        if isinstance(value, Index):
            return builder().sitofp(value.code, FLOAT)
        plain = isinstance(value, numbers.Real) and not isinstance(value, bool)
        return FLOAT(float(np.float32(value))) if plain else None

    def _compare(self, relation: str, other: Any) -> Mask:
        return Mask(builder().fcmp_ordered(relation, self.code, self.of(other).code))

    def _apply(self, instruction: str, other: Any) -> Any:
        return NotImplemented if isinstance(other, Vec3) else super()._apply(instruction, other)

    def intrinsic(self, name: str) -> Lanes:
        """Apply one of LLVM's exactly rounded functions."""
        module, symbol = builder().module, f"llvm.{name}.v{WIDTH}f32"
        function = module.globals.get(symbol) or ir.Function(
            module, ir.FunctionType(self.llvm, [self.llvm]), symbol
        )
        return Lanes(builder().call(function, [self.code]))

    def __add__(self, other: Lanes | float) -> Lanes:
        return self._apply("fadd", other)  # type: ignore[no-any-return]

    def __sub__(self, other: Lanes | float) -> Lanes:
        return self._apply("fsub", other)  # type: ignore[no-any-return]

    def __mul__(self, other: Lanes | float) -> Lanes:
        return self._apply("fmul", other)  # type: ignore[no-any-return]

    def __truediv__(self, other: Lanes | float) -> Lanes:
        return self._apply("fdiv", other)  # type: ignore[no-any-return]

    def __rsub__(self, other: float) -> Lanes:
        return self.of(other) - self

    def __rtruediv__(self, other: float) -> Lanes:
        return self.of(other) / self

    def __neg__(self) -> Lanes:
        return Lanes(builder().fneg(self.code))

    def __pow__(self, power: int) -> Lanes:
        if power not in range(1, 9):
            raise FormulaError("a power must be a whole number from 1 to 8; write sqrt(x) for x ** 0.5")
        return self if power == 1 else self ** (power - 1) * self

    def _no_logic(self, other: object) -> NoReturn:
        raise FormulaError(f"& and | join conditions, not numbers; {Mask.hint}")

    __and__ = __rand__ = __or__ = __ror__ = _no_logic

    def __abs__(self) -> Lanes:
        return self.intrinsic("fabs")

    __radd__, __rmul__ = __add__, __mul__


def as_bits(value: Lanes) -> Ints:
    return Ints(builder().bitcast(value.code, Ints.llvm))


def from_bits(bits: Ints) -> Lanes:
    return Lanes(builder().bitcast(bits.code, Lanes.llvm))


def fenced(value: N) -> N:
    """The same value, which LLVM does not look through. It costs no instruction."""
    if isinstance(value, Ints):
        return as_bits(fenced(from_bits(value)))
    return value.intrinsic("arithmetic.fence")


class Vec3:
    """A vector in space for each car. `*` and `/` work axis by axis, or scale by a number."""

    __slots__ = ("x", "y", "z")

    def __init__(self, x: Lanes | float, y: Lanes | float, z: Lanes | float) -> None:
        self.x, self.y, self.z = Lanes.of(x), Lanes.of(y), Lanes.of(z)

    @property
    def axes(self) -> tuple[Lanes, Lanes, Lanes]:
        return self.x, self.y, self.z

    @staticmethod
    def of(value: Any) -> Vec3:
        if not isinstance(value, Vec3):
            raise TypeError(f"expected Vec3, got {type(value).__name__}")
        return value

    def _each(self, operation: Callable[[Lanes, Lanes], Lanes], other: Vec3 | Lanes | float) -> Vec3:
        others = other.axes if isinstance(other, Vec3) else [Lanes.of(other)] * 3
        return Vec3(*map(operation, self.axes, others))

    def __add__(self, other: Vec3) -> Vec3:
        return self._each(Lanes.__add__, self.of(other))

    def __sub__(self, other: Vec3) -> Vec3:
        return self._each(Lanes.__sub__, self.of(other))

    def __mul__(self, other: Vec3 | Lanes | float) -> Vec3:
        return self._each(Lanes.__mul__, other)

    def __rmul__(self, other: Lanes | float) -> Vec3:
        return self * other

    def __truediv__(self, other: Vec3 | Lanes | float) -> Vec3:
        return self._each(Lanes.__truediv__, other)

    def __neg__(self) -> Vec3:
        return Vec3(-self.x, -self.y, -self.z)
