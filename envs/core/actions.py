"""From an action to the car's controls."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import Block, Lanes, Matrix, Row, clamp, formula, lanes, maximum


class Wiring(Block):
    """The column of each channel in the action. A channel that is not in use reads a column of zeros."""

    throttle: int
    brake: int
    steer: int
    jump: int
    pedal: int
    handbrake: int
    roll: int
    shift: int
    steer_right: int


CONTROLS = ("throttle", "brake", "steer", "jump", "handbrake", "roll", "shift")
"""The channels that are a car's own controls."""
COMMANDS = ("speed", "steer_angle")
"""Channels that go to the servo of the car."""
CHANNELS = (*Wiring.__annotations__, *COMMANDS)
_ALTERNATIVES = (
    ("pedal", ("throttle", "brake")),
    ("speed", ("throttle", "brake")),
    ("speed", ("pedal",)),
    ("steer_angle", ("steer",)),
    ("steer_right", ("steer",)),
    ("steer_right", ("steer_angle",)),
)
MAX_ACTIONS = UNUSED = 8
"""The most channels in use at once, and the column after them. Snapshots store that many, so it stays."""


class Action(Block):
    columns: Annotated[Row[Lanes], UNUSED + 1]


def check_alternatives(names: Sequence[str]) -> None:
    for name, others in _ALTERNATIVES:
        if name in names and {*others} & {*names}:
            raise InputError(f"actions = {shown(names)} must have either {name}, or {' and '.join(others)}")


def columns_of(names: Sequence[str]) -> dict[str, int]:
    """The values of `Wiring`. `steer_angle` shows as `steer` to all that reads the controls."""
    columns = {"steer" if name == "steer_angle" else name: column for column, name in enumerate(names)}
    return {name: columns.get(name, UNUSED) for name in Wiring.__annotations__}


def as_array(values: Any) -> NDArray[Any]:
    """Of dtype object if they make no array."""
    try:
        return np.asarray(values)
    except (TypeError, ValueError):
        return np.array(None)


def checked_actions(actions: Any, shape: tuple[int, ...], names: Sequence[str]) -> Matrix:
    """A copy with one row per action, in the one array type that the kernel is compiled for."""
    given = as_array(actions)
    if given.dtype.kind not in "fiub":
        raise InputError(f"action = {shown(actions)} must be numbers of shape {shape}: {', '.join(names)}")
    if given.shape != shape:
        raise InputError(f"action has shape {given.shape}; expected {shape}: {', '.join(names)}")
    small = given if given.dtype == np.float32 else np.clip(given.astype(float), -1.0, 1.0)
    checked = np.array(small, np.float32, order="C").reshape(-1, len(names))
    if np.count_nonzero(np.isnan(checked)):
        *place, column = np.argwhere(np.isnan(checked.reshape(shape)))[0]
        row = f" of row {place[-1]}" if place else ""
        raise InputError(f"action: {names[column]}{row} = nan must be a number from -1 to 1")
    return checked


@formula
def clip_action(action: Action, clipped: Action) -> None:
    """Bring an action into range, and copy it."""
    for column in range(UNUSED):
        action.columns[column] = clipped.columns[column] = clamp(action.columns[column], -1.0, 1.0)
    clipped.columns[UNUSED] = lanes(0.0)


@formula
def set_controls(car: CarState, action: Action, wiring: Wiring) -> None:
    columns, controls = action.columns, car.controls
    controls.throttle = columns[wiring.throttle] + maximum(columns[wiring.pedal], 0.0)
    controls.brake = maximum(columns[wiring.brake] - columns[wiring.pedal], 0.0)
    controls.steer = columns[wiring.steer] - columns[wiring.steer_right]
    controls.roll, controls.shift = columns[wiring.roll], columns[wiring.shift]
    controls.jump = maximum(columns[wiring.jump], 0.0)
    controls.handbrake = maximum(columns[wiring.handbrake], 0.0)
