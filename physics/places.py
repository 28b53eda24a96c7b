"""Checks on where and how a user asks for cars to be placed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.errors import InputError, check_numbers
from slipangle.physics.tracks import Track

MAX_DISTANCE = 1e6
MAX_SPEED = 300.0
"""m/s and rad/s."""
ANGLES = ("roll", "pitch", "heading")
_VECTORS = ("velocity", "angular_velocity")
_RANGES = {
    "distance": (-MAX_DISTANCE, MAX_DISTANCE),
    "offset": (-MAX_DISTANCE, MAX_DISTANCE),
    "height": (0.0, MAX_DISTANCE),
    **dict.fromkeys(ANGLES, (-np.inf, np.inf)),
    **dict.fromkeys(("speed", *_VECTORS), (-MAX_SPEED, MAX_SPEED)),
}
PLACE_NAMES = tuple(_RANGES)


def checked_places(given: Mapping[str, Any], count: int) -> dict[str, NDArray[np.float64]]:
    """Those of `PLACE_NAMES` that are given, with one value per car. `speed` becomes part of `velocity`."""
    values = {
        name: check_numbers(name, given[name], (count, 3) if name in _VECTORS else (count,), *limits)
        for name, limits in _RANGES.items()
        if name in given
    }
    if "speed" in values:
        values["velocity"] = values.pop("speed")[:, None] * [1, 0, 0] + values.get("velocity", 0.0)
    return {name: each % (2 * np.pi) if name in ANGLES else each for name, each in values.items()}


def check_between_walls(track: Track, distances: Any, offsets: NDArray[np.float64]) -> None:
    """Refuse an offset beyond a wall. With no `distances`, the walls count where they are nearest."""
    walls = track.width_left + track.runoff_left, track.width_right + track.runoff_right
    if distances is None:
        left, right = (np.full(len(offsets), wall.min()) for wall in walls)
    else:
        along = distances % track.length if track.closed else distances
        left, right = (np.interp(along, track.distance, wall) for wall in walls)
    for row in np.flatnonzero((offsets > left) | (offsets < -right))[:1]:
        span = f"from {-right[row]:.3g} to {left[row]:.3g}"
        raise InputError(f"offset = {offsets[row]:g} must be between the walls, {span}")
