"""A camera straight above the car, turned so that the car travels up the picture."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.canvas import as_complex
from slipangle.envs.render.pose import attitude, position, rotation
from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.track import Floats

LENGTHS_IN_VIEW = (6.5, 11.5)
"""Car lengths across the picture's shorter side, at rest and flat out."""
LOOK_AHEAD = (0.1, 0.27)
"""Share of the picture's height from its middle down to the car, at rest and flat out."""
BRISK_SPEED = 7.0
"""Car lengths per second at which the camera is three quarters of the way out."""
NOSE_PULL = 4.0
"""m/s. Below about this speed the camera follows the nose, since the direction of travel is noise."""
TURN_LAG = 0.35
ZOOM_LAG = 0.9
"""s."""


class Aim(NamedTuple):
    """The part of the camera that lags behind the car."""

    heading: float
    """rad, the direction in the world that points up the picture."""
    pace: float
    """From 0 at rest to 1 flat out."""

    def towards(self, target: "Aim", seconds: float) -> "Aim":
        turn = math.remainder(target.heading - self.heading, math.tau)
        return Aim(
            self.heading - turn * math.expm1(-seconds / TURN_LAG),
            self.pace - (target.pace - self.pace) * math.expm1(-seconds / ZOOM_LAG),
        )


def aim_at(scene: Scene) -> Aim:
    """Where the camera would settle. It follows the travel, so a drift or a flip turns only the car."""
    signals, to_world = scene.signals, rotation(*attitude(scene))
    forward = abs(signals["vx"]) if signals["gear"] < 0 else signals["vx"]
    x, y, _ = to_world @ np.array([forward + NOSE_PULL, signals["vy"], signals["vz"]])
    lengths_per_second = abs(float(signals["speed"])) / scene.shape.body_size[0]
    return Aim(math.atan2(y, x), math.tanh(lengths_per_second / BRISK_SPEED))


class Camera:
    """The map from the world to pixels for one frame."""

    def __init__(self, scene: Scene, aim: Aim, size: tuple[int, int]) -> None:
        lengths, ahead = (slow + (fast - slow) * aim.pace for slow, fast in (LENGTHS_IN_VIEW, LOOK_AHEAD))
        self.scale = min(size) / (lengths * scene.shape.body_size[0])
        """Pixels per metre."""
        self.radius = math.hypot(*size) / (2 * self.scale)
        """m from the centre to a corner of the picture."""
        cos, sin = math.cos(aim.heading), math.sin(aim.heading)
        self.centre: Floats = position(scene) + np.array([cos, sin]) * (ahead * size[1] / self.scale)
        self._turn = self.scale * complex(sin, cos)
        self._middle = complex(*size) / 2
        self._origin = self._middle.conjugate() - complex(*self.centre) * self._turn

    def project(self, points: Floats, origin: Floats | None = None) -> Floats:
        """The pixels of (..., 2) points on the map, which are measured from `origin` if it is given."""
        shift = self._origin if origin is None else self._origin + complex(*origin) * self._turn
        return (as_complex(points) * self._turn + shift).conj().view(np.float64)

    def sees(self, points: Floats, margin: float) -> NDArray[np.bool_]:
        """Which of (n, 2) points on the map are in the picture, or within `margin` metres of it."""
        away, slack = (as_complex(points)[:, 0] - complex(*self.centre)) * self._turn, margin * self.scale
        return (np.abs(away.real) < self._middle.real + slack) & (
            np.abs(away.imag) < self._middle.imag + slack
        )
