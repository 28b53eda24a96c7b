"""Marks left by tyres that slide, or that roll over soft ground."""

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.camera import Camera
from slipangle.envs.render.canvas import Canvas
from slipangle.envs.render.pose import attitude, position, rotation
from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.surfaces import GRASS, GRAVEL
from slipangle.physics.tracks.track import Floats

MAX_MARKS = 1200
"""Pieces kept for one car. The oldest fade away."""
FADING_MARKS = 300
FULL_SLIP = 2.0
"""Combined slip that leaves the darkest mark. Marks begin at 1, the tyre's peak."""
RUT_STRENGTH = 0.45
MARK_OPACITY = 0.55
LONGEST_GAP = 0.3
"""s. The path between scenes further apart than this is unknown, and stays unmarked."""
SPEED_MARGIN = 10.0
"""m/s over the car's speed. A wheel that seems to move faster was placed there, and leaves no mark."""
SHORTEST_MARK = 1e-3
"""m."""


class SkidMarks:
    def __init__(self) -> None:
        self.corners = np.empty((0, 4, 2))
        self._strengths = np.empty(0)
        self._soft = np.empty(0, np.bool_)

    def extend(self, before: Scene, after: Scene) -> None:
        """Mark the way that each wheel took between two scenes."""
        seconds = float(after.signals["time"] - before.signals["time"])
        soft = (after.signals["wheel_surface"] == GRASS) | (after.signals["wheel_surface"] == GRAVEL)
        sliding = np.clip((after.signals["wheel_slip"] - 1) / (FULL_SLIP - 1), 0, 1)
        grounded = (before.signals["wheel_load"] > 0) & (after.signals["wheel_load"] > 0)
        strengths = np.maximum(sliding, soft * RUT_STRENGTH) * grounded
        if seconds > LONGEST_GAP or not strengths.any():
            return
        start, end = _hubs(before), _hubs(after)
        lengths = np.hypot(*(end - start).T)
        longest = (abs(after.signals["speed"]) + SPEED_MARGIN) * seconds
        marked = (strengths > 0) & (lengths > SHORTEST_MARK) & (lengths < longest)
        corners = _strokes(start[marked], end[marked], after.shape.wheel_widths[marked])
        self.corners = np.concatenate([self.corners, corners])[-MAX_MARKS:]
        self._strengths = np.concatenate([self._strengths, strengths[marked]])[-MAX_MARKS:]
        self._soft = np.concatenate([self._soft, soft[marked]])[-MAX_MARKS:]

    def draw(self, canvas: Canvas, camera: Camera) -> None:
        if count := len(self.corners):
            seen = camera.sees(self.corners[:, 0], 0.0) | camera.sees(self.corners[:, 2], 0.0)
            weights = self._strengths * np.minimum(np.arange(MAX_MARKS - count, MAX_MARKS) / FADING_MARKS, 1)
            for chosen, colour in ((seen & self._soft, palette.RUT), (seen & ~self._soft, palette.RUBBER)):
                canvas.fill(camera.project(self.corners[chosen]), colour, MARK_OPACITY, weights[chosen])


def _hubs(scene: Scene) -> Floats:
    hubs: Floats = position(scene) + scene.shape.wheel_positions @ rotation(*attitude(scene))[:2].T
    return hubs


def _strokes(start: Floats, end: Floats, widths: Floats) -> Floats:
    way = end - start
    side = way[:, ::-1] * [-1, 1] * (widths / (2 * np.hypot(*way.T)))[:, None]
    return np.stack([start + side, end + side, end - side, start - side], axis=1)
