"""An inset of the car, its path and the ground under it from the side. Sizes are in a panel's units."""

import math

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.bodies import Part
from slipangle.envs.render.canvas import Canvas, band, circle
from slipangle.envs.render.history import History
from slipangle.envs.render.panel import TOP_RIGHT, Panel
from slipangle.envs.render.pose import position
from slipangle.envs.render.ribbon import Ribbon
from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.track import Floats

SIZE, BORDER = (164, 84), 5
CAR_LENGTH, CAR_LEFT, ROAD_LEVEL = 17.0, 56.0, 60.0
HEADROOM = 15.0
"""The least room above the car and below it. The view moves up or down to keep it."""
EVEN_POINTS = np.linspace(BORDER, SIZE[0] - BORDER, 12)
SURFACE_DEPTH = np.array([0.0, 1.5])
TRAIL_DOT = 0.8 * circle(6)
HAIR = 1e-3
"""m to either side of the end of a patch, at which the ground is sampled."""


def draw_side_view(
    canvas: Canvas, inset: float, ribbon: Ribbon, scene: Scene, history: History, car: Part
) -> None:
    panel, scale = Panel(canvas, TOP_RIGHT, SIZE, inset), CAR_LENGTH / scene.shape.body_size[0]
    road, z = ribbon.road_at(scene), float(scene.signals["z"])
    origin = np.array(
        [CAR_LEFT, min(max(ROAD_LEVEL - (z - road.height) * scale, HEADROOM), SIZE[1] - HEADROOM)]
    )

    def placed(ahead: Floats, heights: Floats) -> Floats:
        return np.asarray(origin + np.column_stack([ahead, z - heights]) * scale)

    ground = np.clip(placed(*_profile(ribbon, scene, scale)), BORDER, np.subtract(SIZE, BORDER))
    bottom = np.array([[BORDER, SIZE[1] - BORDER], [SIZE[0] - BORDER, SIZE[1] - BORDER]])
    panel.fill(band(ground, bottom), palette.GAUGE)
    panel.fill(band(ground, ground + SURFACE_DEPTH), palette.TEXT)
    if history.trail:
        _, distances, heights = np.array(history.trail).T
        trail = placed(ribbon.apart(distances, scene.signals["distance"]), heights)
        trail = trail[((trail > BORDER) & (trail < np.subtract(SIZE, BORDER))).all(axis=1)]
        panel.fill(trail[:, None] + TRAIL_DOT, palette.GOLD, 0.8)
    _draw_car(panel, Part((car.corners - position(scene)) * scale, car.colours), road.heading, origin)


def _profile(ribbon: Ribbon, scene: Scene, scale: float) -> tuple[Floats, Floats]:
    """Distances ahead of the car along the track, and the ground's height at each."""
    distance, offset = scene.signals["distance"], scene.signals["offset"]
    even = (EVEN_POINTS - CAR_LEFT) / scale
    ends = ribbon.apart(ribbon.patch_ends().ravel(), distance)
    ends = ends[(ends > even[0]) & (ends < even[-1])]
    ahead = np.sort(np.concatenate([even, ends - HAIR, ends + HAIR]))
    heights = ribbon.sections(distance + ahead).points(np.array([offset]))[:, 0, 2]
    return ahead, heights + ribbon.relief(distance + ahead, offset)


def _draw_car(panel: Panel, car: Part, heading: float, origin: Floats) -> None:
    """Faces that look towards the right of the track, from the furthest to the nearest."""
    cos, sin = math.cos(heading), math.sin(heading)
    seen = car.corners @ np.array([[cos, 0, sin], [sin, 0, -cos], [0, -1, 0]])
    first, second = seen[:, 2] - seen[:, 0], seen[:, 3] - seen[:, 1]
    shown = np.flatnonzero(first[:, 0] * second[:, 1] < first[:, 1] * second[:, 0])
    shown = shown[np.argsort(seen[shown, :, 2].sum(axis=1))]
    # A silhouette keeps the card from showing through the seams between faces.
    panel.fill(seen[shown, :, :2], palette.LABEL, at=(origin[0], origin[1]))
    panel.fill(seen[shown, :, :2], np.minimum(car.colours[shown] * 1.3, 255), at=(origin[0], origin[1]))
