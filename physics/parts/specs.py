"""How a part says, beside each of its numbers in the kernel, where in the settings that comes from.

    class WingSpec(Block):
        lift: Lanes = from_car(lambda s: s.car.wing.area * AIR_DENSITY / 2)

To a formula the field is like any other. mypy checks the rule against the settings and the field's type.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, cast, overload

from slipangle.physics.cars.sheet import FullWheel, Sheet, Vector
from slipangle.physics.parts.curves import Curve, Samples
from slipangle.physics.simd import Block, Ints, Lanes, Mask, Vec3, fields

P = ParamSpec("P")
S = TypeVar("S")
B = TypeVar("B", bound=Block)
Packed = float | Vector | Samples


class _Rule(NamedTuple):
    value: Callable[..., Any]

    def __set_name__(self, block: type, name: str) -> None:
        """Step aside, so that the name reads the kernel's memory."""
        _RULES[block, name] = self
        delattr(block, name)


_RULES: dict[tuple[type, str], _Rule] = {}


class Source(Generic[P]):
    """Declares fields whose rules take the arguments `P`."""

    @overload
    def __call__(self, rule: Callable[P, bool]) -> Mask: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, rule: Callable[P, int]) -> Ints: ...
    @overload
    def __call__(self, rule: Callable[P, float]) -> Lanes: ...
    @overload
    def __call__(self, rule: Callable[P, Samples]) -> Curve: ...
    @overload
    def __call__(self, rule: Callable[P, Vector]) -> Vec3: ...
    def __call__(self, rule: Callable[P, Packed]) -> object:
        return _Rule(rule)

    def shared(self, rule: Callable[P, int]) -> int:
        """One number for a whole block, on which the cars of a batch must agree."""
        return cast(int, _Rule(rule))


class Group(Source[[S]]):
    """Declares the fields of an inner block that reads one group of settings, not the whole car."""

    def block(self, kind: type[B], pick: Callable[[Sheet], S] | Callable[[Sheet, FullWheel], S]) -> B:
        return cast(B, _Rule(pick))


from_car = Source[[Sheet]]()
from_wheel = Source[[Sheet, FullWheel]]()


def pack(block: type, *source: object) -> Iterator[tuple[str, Packed]]:
    """The path and the value of each field that has a rule."""
    for name, rule, inner in _plan(block):
        if inner:
            values = pack(inner, *((rule.value(*source),) if rule else source))
            yield from ((f"{name}.{path}", value) for path, value in values)
        elif rule:
            yield name, rule.value(*source)


@functools.cache
def _plan(block: type) -> list[tuple[str, _Rule | None, type | None]]:
    """Each field's name and rule, and its type if it is a block of further fields."""
    plan = []
    for name, (kind, *_) in fields(block).items():
        rule = next((_RULES[base, name] for base in block.__mro__ if (base, name) in _RULES), None)
        is_inner = isinstance(kind, type) and issubclass(kind, Block) and kind is not Curve
        plan.append((name, rule, kind if is_inner else None))
    return plan
