"""Discrete actions: a table of action rows, from which an action picks one by its number."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.actions import as_array, checked_actions
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, check_numbers, shown
from slipangle.physics.simd import Matrix

Rows = tuple[tuple[float, ...], ...]
Move = Mapping[str, float]
"""A row by channel, which therefore suits any layout of `actions`. What it leaves out is zero."""

MAX_ROWS = 1024
FINE_STEER = 0.25
FIRM_BRAKE = 0.7
"""Full brake would lock the wheels of a car without ABS."""
_COARSE, _STEERS = (0.0, 1.0, -1.0), (0.0, FINE_STEER, -FINE_STEER, 1.0, -1.0)
_DRIVING: tuple[Move, ...] = tuple(
    {**pedal, "steer": steer} for pedal in ({}, {"throttle": 1.0}, {"brake": FIRM_BRAKE}) for steer in _STEERS
)
_SPEEDS: tuple[Move, ...] = tuple(
    {"speed": speed, "steer": steer} for speed in (0.0, 1.0, -1.0, 0.5, -0.5) for steer in _STEERS
)
_FURTHER: dict[str, list[Move]] = {
    "jump": [
        *({"jump": 1.0, "throttle": 1.0, "steer": steer} for steer in _STEERS),
        *({"jump": 1.0, "steer": steer} for steer in _COARSE),
    ],
    "handbrake": [{"handbrake": 1.0, "steer": steer} for steer in _COARSE],
    "roll": [{"roll": 1.0}, {"roll": -1.0}],
    "shift": [{"shift": 1.0}, {"shift": -1.0}],
}


def checked_rows(given: Any, names: Sequence[str]) -> Rows:
    """The rows that a user lists."""
    if not isinstance(given, list | tuple) or not 1 <= len(given) <= MAX_ROWS:
        raise InputError(f"discrete = {shown(given)} must be True, False or a list of 1 to {MAX_ROWS:,} rows")
    return tuple(_checked_row(f"discrete[{index}]", row, names) for index, row in enumerate(given))


def _checked_row(field: str, row: Any, names: Sequence[str]) -> tuple[float, ...]:
    values = as_array(row)
    if values.dtype.kind not in "fiub" or values.shape != (len(names),):
        raise InputError(f"{field} = {shown(row)} must list a number for each action: {', '.join(names)}")
    return tuple(check_numbers(field, values, values.shape, -1.0, 1.0).tolist())


def default_rows(names: Sequence[str], cars: Sequence[Car]) -> Rows:
    """The pedals and steering, then some moves for each further channel, with no row twice."""
    further = [move for name in _useful(names, cars) for move in _FURTHER.get(name, ())]
    driving = _SPEEDS if "speed" in names else _DRIVING
    return tuple(dict.fromkeys(laid_out(move, names) for move in (*driving, *further)))


def _useful(names: Sequence[str], cars: Sequence[Car]) -> Iterator[str]:
    """`jump` is a default channel, though most cars can do nothing with it."""
    return (name for name in names if name != "jump" or any(car.jump or car.air_control for car in cars))


def laid_out(move: Move, names: Sequence[str]) -> tuple[float, ...]:
    pedal, steer = move.get("throttle", 0.0) - move.get("brake", 0.0), move.get("steer", 0.0)
    channels = {"pedal": pedal, "speed": pedal, "steer_angle": steer, "steer_right": 0.0 - steer, **move}
    return tuple(channels.get(name, 0.0) for name in names)


def action_table(discrete: bool | Rows, names: Sequence[str], cars: Sequence[Car]) -> Matrix | None:
    if discrete is False:
        return None
    return np.array(default_rows(names, cars) if discrete is True else discrete, np.float32)


def read_actions(table: Matrix | None, names: Sequence[str], actions: Any, shape: tuple[int, ...]) -> Matrix:
    """The channels of each action, from an array of `shape` members of the action space."""
    if table is None:
        return checked_actions(actions, (*shape, len(names)), names)
    return chosen_rows(table, actions, shape)


def chosen_rows(rows: Matrix, actions: Any, shape: tuple[int, ...]) -> Matrix:
    """A copy of the row that each action picks."""
    given, last = as_array(actions), len(rows) - 1
    if given.dtype.kind not in "iu" or given.shape != shape:
        wanted = f"integers of shape {shape}" if shape else "one integer"
        raise InputError(f"action = {shown(actions)} must be {wanted}, from 0 to {last}: the env is discrete")
    if np.count_nonzero(wrong := (given < 0) | (given > last)):
        place = tuple(np.argwhere(wrong)[0])
        row = f" of row {place[-1]}" if place else ""
        raise InputError(f"action{row} = {given[place]} must be from 0 to {last}")
    return rows.take(given.ravel().astype(np.intp), axis=0)


@dataclass(frozen=True, eq=False)
class NearestRow:
    """Lets a scripted driver, whose actions are continuous, drive a discrete env."""

    policy: Callable[[Any], NDArray[Any]]
    rows: Matrix

    def __call__(self, observations: Any) -> Any:
        return np.square(self.policy(observations)[..., None, :] - self.rows).sum(axis=-1).argmin(axis=-1)
