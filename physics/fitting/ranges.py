"""Ranges for `randomize` that cover what a fit leaves in doubt."""

import math
from collections.abc import Mapping
from typing import Any

from slipangle.physics.cars.car import Car
from slipangle.physics.cars.derive import complete
from slipangle.physics.common.errors import InputError
from slipangle.physics.fitting.unknowns import Unknown, settings_for, value_of

DEVIATIONS = 2.0
LEAST, MOST = 0.05, 0.3
"""Of the value, to each side. No car is the same on two days; and a much wider range holds other cars."""
NARROWINGS = 6


def suggested_ranges(car: Car, deviations: Mapping[Unknown, float]) -> dict[str, tuple[Any, Any]]:
    """`deviations` are in each setting's own unit. Ranges narrow until any mix of them makes a car."""
    for narrowing in range(NARROWINGS):
        ranges: dict[str, tuple[Any, Any]] = {}
        for unknown, deviation in deviations.items():
            ranges |= _range(car, unknown, deviation, 0.7**narrowing)
        if _all_make_cars(car, ranges):
            return ranges
    return {}


def _range(car: Car, unknown: Unknown, deviation: float, share: float) -> dict[str, tuple[Any, Any]]:
    """A peak slip gets none: it hangs on the stiffness and the grip, which are drawn apart from it."""
    name, value = unknown.name, value_of(car, unknown.name)
    if not value or name.endswith("peak_slip"):
        return {}
    factor = math.exp(share * min(max(DEVIATIONS * deviation / abs(value), LEAST), MOST))
    ends = sorted(min(max(end, unknown.low), unknown.high) for end in (value / factor, value * factor))
    low, high = (settings_for(car, name, end) for end in ends)
    return {key: (low[key], high[key]) for key in low}


def _all_make_cars(car: Car, ranges: Mapping[str, tuple[Any, Any]]) -> bool:
    """Tries each setting at one end of its range, against all the others at their other end."""
    try:
        for odd in None, *ranges:
            for end in 0, 1:
                complete(car.replace({name: ends[end ^ (name == odd)] for name, ends in ranges.items()}))
    except InputError:
        return False
    return True
