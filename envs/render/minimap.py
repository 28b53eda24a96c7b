"""The whole track, north up, with the car on it. Positions are in a panel's units."""

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.canvas import Canvas, band, circle
from slipangle.envs.render.panel import TOP_RIGHT, Panel
from slipangle.envs.render.pose import attitude, position, rotation
from slipangle.envs.render.ribbon import Ribbon
from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.track import Floats

LARGEST_MAP = np.array([104.0, 80.0])
PADDING = 10
LEAST_HALF_WIDTH = 1.1
MOST_POINTS = 240
ROAD_OPACITY = 0.7
START = 2.4 * circle(10)
ARROW = np.array([[6.0, 0.0], [-4.0, 4.2], [-2.0, 0.0], [-4.0, -4.2]])
ARROW_BORDER = 1.45
NORTH_UP = np.array([1.0, -1.0])


class Minimap:
    def __init__(self, ribbon: Ribbon) -> None:
        whole = ribbon.whole
        edges = whole.edges(whole.width).reshape(-1, 2)
        low, high = edges.min(axis=0), edges.max(axis=0)
        self._scale = float((LARGEST_MAP / (high - low)).min())
        self._middle = (low + high) / 2
        self._size = (high - low) * self._scale + 2 * PADDING
        kept = np.linspace(0, len(whole.width) - 1, MOST_POINTS).round().astype(np.int64)
        sides = whole.edges(np.maximum(whole.width, LEAST_HALF_WIDTH / self._scale))[:, kept]
        self._road = self._place(band(*sides))
        self._start = self._place(whole.centre[0]) + START

    def _place(self, points: Floats) -> Floats:
        placed: Floats = self._size / 2 + (points - self._middle) * self._scale * NORTH_UP
        return placed

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        panel = Panel(canvas, TOP_RIGHT, (self._size[0], self._size[1]))
        panel.fill(self._road, palette.TEXT, ROAD_OPACITY)
        panel.fill(self._start, palette.WHITE)
        arrow = ARROW @ rotation(0.0, 0.0, attitude(scene)[2])[:2, :2].T * NORTH_UP
        car = np.clip(self._place(position(scene)), 0, self._size)
        panel.fill(car + np.array([arrow * ARROW_BORDER, arrow]), [palette.PANEL, palette.BODY])
