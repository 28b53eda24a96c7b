"""The channels `speed` and `steer_angle`: the ranges that their actions span, and the way to the servo."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from slipangle.envs.core.actions import COMMANDS, Action
from slipangle.physics.cars.car import MAX_STEER_ANGLE, Car
from slipangle.physics.common.errors import InputError, check_choice, check_numbers, shown
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.parts.servo import full_lock, servo_of
from slipangle.physics.parts.state import ServoCar, World
from slipangle.physics.placing import MAX_SPEED
from slipangle.physics.simd import Code

Ranges = dict[str, tuple[float, float]]
"""By channel, what the actions -1 and 1 stand for."""
UNITS = {"speed": "m/s", "steer_angle": "rad"}
_LIMITS = {"speed": MAX_SPEED, "steer_angle": math.radians(MAX_STEER_ANGLE)}


def checked_ranges(given: Any, actions: Sequence[str]) -> Ranges:
    if not isinstance(given, Mapping):
        raise InputError(f"action_ranges = {shown(given)} must be a dict like {{'speed': (0, 6)}}")
    for name in given:
        if check_choice("action_ranges", name, COMMANDS) not in actions:
            raise InputError(f"action_ranges has {name}, so actions = {tuple(actions)} must list {name!r}")
    return {name: _checked_range(name, ends) for name, ends in given.items()}


def _checked_range(name: str, ends: Any) -> tuple[float, float]:
    most, unit, field = _LIMITS[name], UNITS[name], f"action_ranges[{name!r}]"
    low, high = check_numbers(f"{field} in {unit}", ends, (2,), -most, most).tolist()
    if isinstance(ends, numbers.Real):
        low, high = _up_to(name, high)
    if low >= high:
        raise InputError(f"{field} = {shown(ends)} must be (low, high) in {unit}, or a high end above 0")
    return low, high


def _up_to(name: str, high: float) -> tuple[float, float]:
    return 0.0 if name == "speed" else -high, high


def usual_ranges(actions: Sequence[str], cars: Sequence[Car]) -> Ranges:
    """All that the cars can do going forward, before any is randomised."""
    fits = [pack_car(car) for car in cars]
    highs = {
        "speed": min(max(fit.top_speed for fit in fits), MAX_SPEED),
        "steer_angle": max(*(full_lock(fit.sheet) for fit in fits), math.radians(1)),
    }
    return {name: _up_to(name, highs[name]) for name in actions if name in COMMANDS}


def command_stage(actions: Sequence[str], ranges: Ranges) -> Code:
    channels = tuple((name, actions.index(name), *ends) for name, ends in ranges.items())
    return Code(_command, (ServoCar, World, Action), (channels,))


def _command(
    channels: tuple[tuple[str, int, float, float], ...], car: ServoCar, world: World, action: Action
) -> None:
    for name, column, low, high in channels:
        value = action.columns[column] * ((high - low) / 2) + (high + low) / 2
        setattr(servo_of(car, world).command, name, value)
