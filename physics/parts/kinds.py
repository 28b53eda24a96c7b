"""Kinds of car that each replace other stages, or add other fields, join into one."""

import functools
from typing import Any, cast

from slipangle.physics.parts import state

_JOINT = "_and_"


@functools.cache
def _subclass(bases: tuple[type, ...]) -> Any:
    return type(_JOINT.join(base.__name__ for base in bases), bases, {"__module__": __name__})


def joined(*kinds: type[state.CarState]) -> type[state.CarState]:
    """A car that is all of these kinds of `state`. The fields that the first adds come last."""
    inherited = {base for kind in kinds for base in kind.__mro__[1:]}
    needed: Any = tuple(kind for kind in dict.fromkeys(kinds) if kind not in inherited)
    return cast(type[state.CarState], needed[0] if len(needed) == 1 else _subclass(needed))


def __getattr__(name: str) -> Any:
    """Pickles and stored kernels know a class by its name."""
    if _JOINT not in name:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return joined(*(getattr(state, each) for each in name.split(_JOINT)))
