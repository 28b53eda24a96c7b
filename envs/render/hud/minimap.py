"""The whole track, north up, and the marks that stand for cars on it. Sizes are in a panel's units."""

import cmath
import functools

import numpy as np

from slipangle.envs.render.hud.panel import PADDING, TOP_RIGHT, Area, Panel, draw_sheet, hud_scale
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas, band, circle
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.camera import Camera
from slipangle.envs.render.world.pose import position
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.physics.tracks.track import Floats

LARGEST_MAP = np.array([100.0, 72.0])
LEAST_WIDTH = 2.2
MOST_POINTS = 400
ROAD_OPACITY = 0.75
DOT = 2.4 * circle(10)
ARROW = np.array([[6.0, 0.0], [-4.0, 4.2], [-2.0, 0.0], [-4.0, -4.2]]) * [[[1.45]], [[1.0]]]
"""Its border, and itself."""
ARROW_COLOURS, MARKER_SCALE = (palette.PANEL, palette.BODY), 1.2
NORTH_UP = np.array([1.0, -1.0])


class Minimap:
    def __init__(self, ribbon: DrawnTrack) -> None:
        low, high = (bound[:2] for bound in ribbon.bounds)
        scale = float((LARGEST_MAP / (high - low)).min())
        size = np.round((high - low) * scale + 2 * PADDING)
        self._size, self._factors = (float(size[0]), float(size[1])), scale * NORTH_UP
        self._origin = size / 2 - (low + high) / 2 * self._factors
        sections = ribbon.sections(np.linspace(0, ribbon.track.length, MOST_POINTS))
        sides = sections.points(np.maximum(np.abs(sections.edges), LEAST_WIDTH / 2 / scale) * [-1, 1])
        road, start = (
            band(self._place(sides[:, 0]), self._place(sides[:, 1])),
            self._place(sections.centre[:1]),
        )
        self._face = functools.partial(_draw_road, road, start + DOT)
        self._sheets = functools.lru_cache(maxsize=2)(draw_sheet)

    def _place(self, points: Floats) -> Floats:
        return np.asarray(self._origin + points[:, :2] * self._factors)

    def draw(self, canvas: Canvas, scene: Scene) -> float:
        """Returns the inset of a panel under this one."""
        panel = Panel(canvas, TOP_RIGHT, self._size, face=self._face, sheets=self._sheets)
        places = self._place(_places(scene))
        if scene.ghosts:
            panel.fill(places[1:, None] + DOT, palette.GHOST)
        panel.fill(ARROW, ARROW_COLOURS, at=places[0].tolist(), turn=-float(scene.signals["yaw"]))
        return panel.next_inset


def _draw_road(road: Floats, start: Floats, card: Area) -> None:
    card.fill(road, palette.TEXT, ROAD_OPACITY)
    card.fill(start, palette.WHITE)


def draw_markers(canvas: Canvas, camera: Camera, scene: Scene) -> None:
    """From so far off that the whole track shows, a car is a speck."""
    places, scale = camera.project(_places(scene))[0], MARKER_SCALE * hud_scale(canvas.size)
    canvas.fill(places[1:, None] + DOT * scale * 1.4, palette.PANEL)
    canvas.fill(places[1:, None] + DOT * scale, palette.GHOST)
    canvas.fill(ARROW, ARROW_COLOURS, 1.0, (cmath.rect(scale, -scene.signals["yaw"]), complex(*places[0])))


def _places(scene: Scene) -> Floats:
    return np.array([position(car) for car in scene.cars])
