"""The whole track, north up, and the marks that stand for cars on it. Sizes are in a panel's units."""

import cmath

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.camera import Camera
from slipangle.envs.render.canvas import Canvas, band, circle
from slipangle.envs.render.panel import PADDING, TOP_RIGHT, Panel, hud_scale
from slipangle.envs.render.pose import position
from slipangle.envs.render.ribbon import Ribbon
from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.track import Floats

LARGEST_MAP = np.array([100.0, 72.0])
LEAST_WIDTH = 2.2
MOST_POINTS = 140
ROAD_OPACITY = 0.75
DOT = 2.4 * circle(10)
ARROW = np.array([[6.0, 0.0], [-4.0, 4.2], [-2.0, 0.0], [-4.0, -4.2]]) * [[[1.45]], [[1.0]]]
"""Its border, and itself."""
ARROW_COLOURS, MARKER_SCALE = (palette.PANEL, palette.BODY), 1.2
NORTH_UP = np.array([1.0, -1.0])


class Minimap:
    def __init__(self, ribbon: Ribbon) -> None:
        low, high = (bound[:2] for bound in ribbon.bounds)
        self._scale = float((LARGEST_MAP / (high - low)).min())
        self._middle = (low + high) / 2
        self._size = np.round((high - low) * self._scale + 2 * PADDING)
        sections = ribbon.sections(np.linspace(0, ribbon.track.length, MOST_POINTS))
        sides = sections.points(np.maximum(np.abs(sections.edges), LEAST_WIDTH / 2 / self._scale) * [-1, 1])
        self._road = band(self._place(sides[:, 0]), self._place(sides[:, 1]))
        self._start = self._place(sections.centre[:1]) + DOT

    def _place(self, points: Floats) -> Floats:
        placed: Floats = self._size / 2 + (points[:, :2] - self._middle) * self._scale * NORTH_UP
        return np.minimum(np.maximum(placed, 0), self._size)

    def draw(self, canvas: Canvas, scene: Scene) -> float:
        """Returns the inset of a panel under this one."""
        panel = Panel(canvas, TOP_RIGHT, (self._size[0], self._size[1]))
        panel.fill(self._road, palette.TEXT, ROAD_OPACITY)
        panel.fill(self._start, palette.WHITE)
        places = self._place(_places(scene))
        if scene.ghosts:
            panel.fill(places[1:, None] + DOT, palette.GHOST)
        panel.fill(ARROW, ARROW_COLOURS, at=tuple(places[0]), turn=-float(scene.signals["yaw"]))
        return panel.next_inset


def draw_markers(canvas: Canvas, camera: Camera, scene: Scene) -> None:
    """From so far off that the whole track shows, a car is a speck."""
    places, scale = camera.project(_places(scene))[0], MARKER_SCALE * hud_scale(canvas.size)
    canvas.fill(places[1:, None] + DOT * scale * 1.4, palette.PANEL)
    canvas.fill(places[1:, None] + DOT * scale, palette.GHOST)
    canvas.fill(ARROW, ARROW_COLOURS, 1.0, (cmath.rect(scale, -scene.signals["yaw"]), complex(*places[0])))


def _places(scene: Scene) -> Floats:
    return np.array([position(car) for car in (scene, *scene.ghosts)])
