"""Where the parts of a car are, from its signals."""

import functools
import math

import numpy as np

from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.track import Floats


def position(scene: Scene) -> Floats:
    """The centre of mass on the map."""
    return np.array([scene.signals["x"], scene.signals["y"]], np.float64)


def attitude(scene: Scene) -> tuple[float, float, float]:
    return float(scene.signals["roll"]), float(scene.signals["pitch"]), float(scene.signals["yaw"])


@functools.lru_cache(maxsize=8)
def rotation(roll: float, pitch: float, yaw: float) -> Floats:
    """The matrix from the car's frame to the world's. It is shared, and so read-only."""
    cos_roll, cos_pitch, cos_yaw = math.cos(roll), math.cos(pitch), math.cos(yaw)
    sin_roll, sin_pitch, sin_yaw = math.sin(roll), math.sin(pitch), math.sin(yaw)
    about_x = np.array([[1, 0, 0], [0, cos_roll, -sin_roll], [0, sin_roll, cos_roll]])
    about_y = np.array([[cos_pitch, 0, sin_pitch], [0, 1, 0], [-sin_pitch, 0, cos_pitch]])
    about_z = np.array([[cos_yaw, -sin_yaw, 0], [sin_yaw, cos_yaw, 0], [0, 0, 1]])
    matrix: Floats = about_z @ about_y @ about_x
    matrix.flags.writeable = False
    return matrix
