"""An inset of the car, its path and the ground under it from the side. Sizes are in a panel's units."""

import math

import numpy as np

from slipangle.envs.render.hud.panel import TOP_RIGHT, Panel
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas, band
from slipangle.envs.render.raster.faces import circle
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.bodies import Part
from slipangle.envs.render.world.history import History
from slipangle.envs.render.world.pose import position
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.physics.tracks.track import Floats

SIZE, BORDER = (164, 84), 5
CAR_LENGTH, CAR_LEFT, ROAD_LEVEL = 19.0, 50.0, 62.0
HEADROOM = 16.0
"""The least room above the car and below it. The view moves up or down to keep it."""
INSIDE = np.array([[BORDER, BORDER], np.subtract(SIZE, BORDER)], np.float64)
BOTTOM_EDGE = np.array([[INSIDE[1, 0], INSIDE[1, 1]], [BORDER, INSIDE[1, 1]]])
SURFACE_DEPTH = np.array([0.0, 1.5])
TRAIL_DOT = 0.9 * circle(6)
STRETCH, LANE = 12.0, 0.15
"""In car lengths. The ground is surveyed once for each piece of track of this size."""
HAIR = 1e-3
"""m to either side of the end of a patch, at which the ground is sampled."""


class SideView:
    def __init__(self, ribbon: DrawnTrack) -> None:
        self._ribbon = ribbon
        self._surveyed: tuple[tuple[float, float, float], Floats] | None = None

    def draw(self, canvas: Canvas, inset: float, scene: Scene, history: History, car: Part) -> None:
        panel, scale = Panel(canvas, TOP_RIGHT, SIZE, inset), CAR_LENGTH / scene.shape.body_size[0]
        road, distance, z = self._ribbon.road_at(scene), scene.signals["distance"], float(scene.signals["z"])
        level = min(max(ROAD_LEVEL - (z - road.height) * scale, HEADROOM), SIZE[1] - HEADROOM)
        factors, origin = (
            np.array([scale, -scale]),
            np.array([CAR_LEFT - distance * scale, level + z * scale]),
        )
        ground = _cropped(origin + self._profile(scene) * factors)
        panel.fill(np.concatenate([ground, BOTTOM_EDGE]), palette.GAUGE)
        panel.fill(band(ground, ground + SURFACE_DEPTH), palette.TEXT)
        if history.trail:
            trail = origin + np.array(history.trail)[:, 1:] * factors
            trail = trail[((trail > INSIDE[0]) & (trail < INSIDE[1])).all(axis=1)]
            panel.fill(trail[:, None] + TRAIL_DOT, palette.GOLD, 0.8)
        _draw_car(panel, Part((car.corners - position(scene)) * scale, car.colours), road.heading, level)

    def _profile(self, scene: Scene) -> Floats:
        """The distance and the height of points on the ground, well to either side of the car."""
        ribbon, (stretch, lane) = self._ribbon, (size * scene.shape.body_size[0] for size in (STRETCH, LANE))
        middle, offset = (
            round(float(scene.signals["distance"]) / stretch) * stretch,
            round(float(scene.signals["offset"]) / lane) * lane,
        )
        if self._surveyed is None or self._surveyed[0] != (middle, offset, stretch):
            ends = ribbon.apart(ribbon.patch_ends().ravel(), middle)
            ends = ends[np.abs(ends) < 2 * stretch]
            distances = middle + np.sort([*np.linspace(-2, 2, 49) * stretch, *ends - HAIR, *ends + HAIR])
            heights = ribbon.sections(distances).points(np.array([offset]))[:, 0, 2]
            heights += ribbon.relief(distances, np.array(offset))
            self._surveyed = (middle, offset, stretch), np.column_stack([distances, heights])
        return self._surveyed[1]


def _cropped(line: Floats) -> Floats:
    """The part of a line from left to right that is on the card, pressed in at the top and the bottom."""
    (first, last), sides = line[:, 0].searchsorted(INSIDE[:, 0]), INSIDE[:, 0]
    inner = line[max(first - 1, 0) : last + 1].copy()
    inner[0, 1], inner[-1, 1] = np.interp(sides, line[:, 0], line[:, 1])
    return np.asarray(np.minimum(np.maximum(inner, INSIDE[0]), INSIDE[1]))


def _draw_car(panel: Panel, car: Part, heading: float, level: float) -> None:
    """Faces that look towards the right of the track, from the furthest to the nearest."""
    cos, sin = math.cos(heading), math.sin(heading)
    seen = car.corners @ np.array([[cos, 0, sin], [sin, 0, -cos], [0, -1, 0]])
    first, second = seen[:, 2] - seen[:, 0], seen[:, 3] - seen[:, 1]
    shown = np.flatnonzero(first[:, 0] * second[:, 1] < first[:, 1] * second[:, 0])
    shown = shown[np.argsort(seen[shown, :, 2].sum(axis=1))]
    outlines = seen[shown, :, :2]
    # A silhouette keeps the card from showing through the seams between faces.
    panel.fill(outlines, palette.LABEL, at=(CAR_LEFT, level))
    panel.fill(outlines, np.minimum(car.colours[shown] * 1.3, 255), at=(CAR_LEFT, level))
