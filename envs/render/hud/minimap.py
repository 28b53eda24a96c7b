"""The whole track, north up, and the marks that stand for cars on it. Sizes are in a panel's units."""

import cmath
import functools
from collections.abc import Sequence

import numpy as np

from slipangle.envs.render.hud.panel import PADDING, TOP_RIGHT, Area, Panel, draw_sheet, hud_scale
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas, band, strokes
from slipangle.envs.render.raster.faces import circle
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.camera import Camera
from slipangle.envs.render.world.pose import Posed, position
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.physics.tracks.track import Floats

LARGEST_MAP = np.array([100.0, 72.0])
LEAST_WIDTH = 2.2
MOST_POINTS = 400
ROAD_OPACITY = 0.75
DOT = 2.4 * circle(10)
ARROW = np.array([[6.0, 0.0], [-4.0, 4.2], [-2.0, 0.0], [-4.0, -4.2]]) * [[[1.45]], [[1.0]]]
"""Its border, and itself."""
RIVAL = circle(12) * [[[[3.5]]], [[[2.6]]]]
"""Likewise."""
MARKER_SCALE, LINE_SIZE = 1.2, (9.0, 1.8)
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
        self._ends = self._place(sides[:, 0]), self._place(sides[:, 1])
        road, start = band(*self._ends), self._place(sections.centre[:1]) + DOT
        self._faces = (
            functools.partial(_draw_road, road, start),
            functools.partial(_draw_road, road, start[:0]),
        )
        """For a car alone, and for a race, whose line may be anywhere."""
        self._sheets = functools.lru_cache(maxsize=2)(draw_sheet)

    def _place(self, points: Floats) -> Floats:
        return np.asarray(self._origin + points[:, :2] * self._factors)

    def draw(self, canvas: Canvas, scene: Scene, line: float) -> float:
        """Returns the inset of a panel under this one."""
        panel = Panel(canvas, TOP_RIGHT, self._size, face=self._faces[bool(scene.race)], sheets=self._sheets)
        places = self._place(places_of(scene.cars))
        if scene.ghosts:
            panel.fill(places[1:, None] + DOT, palette.GHOST)
        if scene.race:
            panel.fill(self._across(line / scene.track.length), palette.WHITE)
            panel.fill(*_rival_marks(scene, self._place(places_of(scene.rivals)), 1.0))
        panel.fill(ARROW, mark_colours(scene.seat), at=places[0].tolist(), turn=-float(scene.signals["yaw"]))
        return panel.next_inset

    def _across(self, share: float) -> Floats:
        right, left = (side[[round(share * (MOST_POINTS - 1))]] for side in self._ends)
        middle, half = (left + right) / 2, (left - right) * LINE_SIZE[0] / 2 / np.linalg.norm(left - right)
        return strokes(middle - half, middle + half, LINE_SIZE[1])


def _draw_road(road: Floats, start: Floats, card: Area) -> None:
    card.fill(road, palette.TEXT, ROAD_OPACITY)
    card.fill(start, palette.WHITE)


def draw_markers(canvas: Canvas, camera: Camera, scene: Scene) -> None:
    """From so far off that the whole track shows, a car is a speck."""
    places, scale = camera.project(places_of(scene.cars))[0], MARKER_SCALE * hud_scale(canvas.size)
    canvas.fill(places[1:, None] + DOT * scale * 1.4, palette.PANEL)
    canvas.fill(places[1:, None] + DOT * scale, palette.GHOST)
    if "goal" in scene.signals:
        goal = camera.project(np.array([[*scene.signals["goal"], scene.signals["z"]]]))[0]
        canvas.fill(goal + RIVAL * scale, (palette.PANEL, palette.GOAL))
    if scene.race:
        canvas.fill(*_rival_marks(scene, camera.project(places_of(scene.rivals))[0], scale))
    placing = cmath.rect(scale, -scene.signals["yaw"]), complex(*places[0])
    canvas.fill(ARROW, mark_colours(scene.seat), 1.0, placing)


def _rival_marks(scene: Scene, places: Floats, scale: float) -> tuple[Floats, Floats]:
    """Their polygons and colours: all borders, then all dots, with the leader on top."""
    rivals = scene.rivals
    order = np.argsort([-car.signals["position"] for car in rivals])
    colours = np.array([mark_colours(car.seat) for car in rivals], np.float64)
    return places[order, None] + RIVAL * scale, colours[order].swapaxes(0, 1).reshape(-1, 3)


def mark_colours(seat: int) -> tuple[palette.Colour, palette.Colour]:
    """Of a mark's border, and of itself."""
    paint = palette.LIVERIES[seat][0]
    return palette.TEXT if palette.is_dark(paint) else palette.PANEL, paint


def places_of(cars: Sequence[Posed]) -> Floats:
    return np.array([position(car) for car in cars])
