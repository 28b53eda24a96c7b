"""What each entry of an observation measures, and how it follows from a physical reading."""

import math
from collections.abc import Callable
from typing import Any, Self

from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, check_numbers, shown
from slipangle.physics.packing.cars import pack_car

BOUND = 5.0
"""Every entry of a sensor is clipped to this size."""


class Nominal:
    """A car as it is without `randomize`, for a scale that follows the car."""

    def __init__(self, car: Car) -> None:
        self.wheelbase, self.gravity = car.chassis.wheelbase, car.chassis.gravity
        self.pace = math.sqrt(self.gravity * self.wheelbase)
        """m/s."""
        self.fit = pack_car(car)
        """The kernel's own numbers. They are not public."""


Amount = float | Callable[[Nominal], Any]


class Entry(str):
    """The name of an entry, which also says what it measures: entry = (reading - offset) / scale.

    Args:
        name: Such as "beam_0".
        meaning: What the reading is, in a few words.
        unit: That of the reading, or "" for a pure number.
        scale: A number, or a function of the car, which has `wheelbase` and `gravity`.
        offset: Likewise.
        span: The least and the most that the sensor gives, as entries.
    """

    meaning: str
    unit: str
    scale: Amount
    offset: Amount
    span: tuple[float, float]

    def __new__(
        cls,
        name: str,
        meaning: str = "",
        unit: str = "",
        scale: Amount = 1.0,
        offset: Amount = 0.0,
        span: tuple[float, float] = (-BOUND, BOUND),
    ) -> Self:
        entry = super().__new__(cls, name)
        entry.meaning, entry.unit, entry.scale, entry.offset, entry.span = meaning, unit, scale, offset, span
        return entry

    def at(self, place: int | str) -> "Entry":
        """The same, at one of several points or wheels."""
        return Entry(f"{self}_{place}", self.meaning, self.unit, self.scale, self.offset, self.span)


def described(entry: str, car: Nominal, prefix: str = "") -> dict[str, Any]:
    """As JSON values, with `low` and `high` as readings. A bare name stands for the entry itself."""
    known, name = entry if isinstance(entry, Entry) else Entry(entry), f"{prefix}{entry}"
    scale, offset = (
        float(check_numbers(f"{name}: {field}", amount(car) if callable(amount) else amount, ()))
        for field, amount in (("scale", known.scale), ("offset", known.offset))
    )
    if not scale:
        raise InputError(f"{name}: scale = {shown(scale)} must not be zero")
    span = check_numbers(f"{name}: span", known.span, (2,), -BOUND, BOUND)
    low, high = sorted((offset + scale * span).tolist())
    numbers = {"scale": scale, "offset": offset, "low": low, "high": high}
    return {"name": name, "meaning": known.meaning, "unit": known.unit, **numbers}
