"""The tyres of each end of a car, with nothing left out."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from slipangle.physics.cars.grip import Lengthwise, Sideways, Tyres
from slipangle.physics.cars.sheet import Grip
from slipangle.physics.common.errors import InputError

SLIDING_SHARE = 0.85
"""Sliding grip as a share of the peak."""
C = TypeVar("C", Lengthwise, Sideways)


class FullTyre(NamedTuple):
    radius: float
    width: float
    along: Grip
    across: Grip
    relaxation: float


def front_tyre(tyres: Tyres) -> FullTyre:
    return FullTyre(
        tyres.radius,
        tyres.width or 0.68 * tyres.radius,
        _grip(tyres.lengthwise, 1.0, float),
        _grip(tyres.sideways, math.radians(1), math.tan),
        tyres.relaxation_length,
    )


def rear_tyre(tyres: Tyres) -> FullTyre:
    own = tyres.rear.model_dump(exclude_none=True) if tyres.rear else {}
    for name in own.keys() & {"lengthwise", "sideways"}:
        own[name] = _changed(getattr(tyres, name), own[name], name)
    return front_tyre(tyres.model_copy(update=own) if own else tyres)


def _changed(curve: C, changes: dict[str, float], name: str) -> C:
    try:
        return curve.replace(changes)
    except InputError as error:
        raise InputError(f"tyres.rear.{name}, with what it takes from tyres.{name}: {error}") from None


def _grip(curve: Lengthwise | Sideways, unit: float, as_slip: Callable[[float], float]) -> Grip:
    return Grip(
        stiffness=curve.stiffness / unit,
        peak_slip=as_slip(curve.peak_slip * unit),
        peak_grip=curve.peak_grip,
        sliding_slip=as_slip(curve.sliding_slip * unit),
        sliding_grip=curve.sliding_grip or SLIDING_SHARE * curve.peak_grip,
    )
