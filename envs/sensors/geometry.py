"""Where one car's sensors look, in the world, for drawing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.sensors.groups import ROAD_LOOK
from slipangle.envs.sensors.terrain import terrain_points
from slipangle.physics.tracks import Track

Points = NDArray[np.float64]
SIGNALS = ("x", "y", "z", "yaw", "speed", "distance", "offset", "track_index")
"""Those that `sensor_geometry` needs."""


def sensor_geometry(
    settings: EnvSettings, track: Track, wheelbase: float, car: Mapping[str, Any], ranges: NDArray[Any]
) -> dict[str, Points]:
    """(n, 3) points for each group in use that looks ahead. `ranges` are the range finders' readings."""
    found = {}
    if "road" in settings.sensors:
        ahead = ROAD_LOOK.distances(wheelbase, car["speed"])
        found["road_points"] = _middle(track, car["distance"] + ahead)
    if "terrain" in settings.sensors:
        found["terrain_points"] = terrain_points(
            track, car["distance"], car["offset"], car["speed"], wheelbase
        )
    if "range_finders" in settings.sensors:
        ends = ranges * settings.scanner.reach * np.exp(1j * (car["yaw"] + settings.scanner.angles))
        found["range_ends"] = np.column_stack([ends.real, ends.imag, 0 * ranges]) + [
            car[axis] for axis in "xyz"
        ]
    return found


def _middle(track: Track, distances: Points) -> Points:
    along = distances % track.length if track.closed else distances
    middle = track.points((track.width_left - track.width_right) / 2)
    return np.column_stack([np.interp(along, track.distance, axis) for axis in middle.T])
