"""The columns of a recording: their names, types and units."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.scene import GOAL_SIGNALS
from slipangle.physics.telemetry import SIGNALS, TRAILER_SIGNALS

Columns = dict[str, NDArray[Any]]

_POSE = ("x", "y", "z", "roll", "pitch", "yaw")
ALWAYS = (
    "time",
    "track_index",
    "distance",
    "progress",
    *_POSE,
    "speed",
    "rider_off",
    *(f"trailer_{n}" for n in _POSE),
    *GOAL_SIGNALS,
)
"""The signals that place the car, its trailer and its goal, which a recording has if its env does."""
PROPS = "moved_props"
"""The column that holds the bytes of an array of `MOVED`."""
NO_ENV = -1
"""The `env` of a car in a race that is no row of the batch."""
PRECISE = (
    "time",
    "distance",
    "x",
    "y",
    "z",
    "trailer_distance",
    "trailer_x",
    "trailer_y",
    "trailer_z",
    "goal",
)
"""Sums of an anchor and an offset, which float32 would round. The kernel holds the rest in float32."""

_UNITS = ("s", "m", "m/s", "m/s2", "rad", "rad/s", "N")
_OTHER_UNITS = {
    "s": ("lap_time", "best_lap_time", "lap_clock", "landed_time", "finish_time"),
    "m": (
        "progress",
        "step_progress",
        "landed_distance",
        "distance_to_go",
        "start_to_line",
        "gap_ahead",
        "gap_behind",
        "gap_to_leader",
        *("goal", "goal_radius", "goal_length", "goal_width", "to_waypoint"),
    ),
    "rad": ("landed_turned", "goal_heading"),
}


def column_names(signal: str, shape: tuple[int, ...]) -> list[str]:
    """The columns of a signal that has this shape for one car."""
    if not shape:
        return [signal]
    if signal == "goal":
        return ["goal_x", "goal_y"]
    if signal.endswith("_turned"):
        return [f"{signal}_{axis}" for axis in ("roll", "pitch", "yaw")]
    return ["_".join(map(str, (signal, *index))) for index in np.ndindex(shape)]


def unit(signal: str, column: str) -> str:
    """A column's unit, or "" if it has none."""
    for symbol, names in _OTHER_UNITS.items():
        if column in names or signal in names:
            return symbol
    known = (TRAILER_SIGNALS | SIGNALS).get(signal.removeprefix("trailer_"))
    first = known.meaning.split()[0].rstrip(",;") if known else ""
    return first if first in _UNITS else ""


def flat(signals: Mapping[str, NDArray[Any]]) -> Columns:
    """One array per column, in the type that is stored."""
    columns: Columns = {}
    for name, values in signals.items():
        if values.dtype.kind == "f" and name not in PRECISE:
            values = values.astype(np.float32)
        elif values.dtype.kind in "iu":
            values = values.astype(np.int32)
        parts = values.reshape(len(values), math.prod(values.shape[1:])).T
        columns.update(zip(column_names(name, values.shape[1:]), parts, strict=True))
    return columns
