"""A whole terrain, north up, and the way to a goal on it. Sizes are in a panel's units."""

import functools

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.hud.minimap import ARROW, DOT, NORTH_UP, RIVAL, mark_colours, places_of
from slipangle.envs.render.hud.panel import TOP_RIGHT, Area, Panel, draw_sheet
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.relief import DrawnTerrain
from slipangle.physics.tracks.track import Floats

LARGEST_MAP, SHORTEST_SIDE, BORDER = 92.0, 12.0, 5.0
PIXELS = 192
"""Along each side of the picture that is stretched over the map."""


class TerrainMap:
    """In place of the `Minimap`."""

    def __init__(self, drawn: DrawnTerrain) -> None:
        size = np.array(drawn.track.size)
        shown = np.maximum(np.round(size * LARGEST_MAP / size.max()), SHORTEST_SIDE)
        self._size, self._factors = (shown[0] + 2 * BORDER, shown[1] + 2 * BORDER), shown / size * NORTH_UP
        self._low, self._high = drawn.bounds[0][:2], drawn.bounds[1][:2]
        self._origin = np.array([BORDER, BORDER + shown[1]])
        self._face = functools.partial(_draw_relief, _relief(drawn), (BORDER, BORDER, shown[0], shown[1]))
        self._sheets = functools.lru_cache(maxsize=2)(draw_sheet)

    def _place(self, points: Floats) -> Floats:
        return np.asarray(
            self._origin + (points[:, :2].clip(self._low, self._high) - self._low) * self._factors
        )

    def draw(self, canvas: Canvas, scene: Scene, line: float) -> float:
        """Returns the inset of a panel under this one."""
        panel = Panel(canvas, TOP_RIGHT, self._size, face=self._face, sheets=self._sheets)
        places = self._place(places_of(scene.cars))
        panel.fill(places[1:, None] + DOT, palette.GHOST)
        if "goal" in scene.signals:
            panel.fill(self._place(scene.signals["goal"][None]) + RIVAL, (palette.PANEL, palette.GOAL))
        panel.fill(ARROW * 0.8, mark_colours(0), at=places[0].tolist(), turn=-float(scene.signals["yaw"]))
        return panel.next_inset


def _relief(drawn: DrawnTerrain) -> NDArray[np.uint8]:
    terrain, shares = drawn.track, (np.arange(PIXELS) + 0.5) / PIXELS
    x, y = np.outer(terrain.size, shares)
    heights = terrain.ground_height(terrain.origin[0] + x, terrain.origin[1] + y[:, None])
    slope_y, slope_x = np.gradient(heights, y, x)
    surfaces = terrain.surface[np.ix_(*((each / terrain.spacing).astype(np.intp) for each in (y, x)))]
    colours = drawn.colours(surfaces, heights, np.dstack([-slope_x, -slope_y, np.ones_like(heights)]))
    return np.asarray(colours[::-1].clip(0, 255), np.uint8)


def _draw_relief(picture: NDArray[np.uint8], box: tuple[float, float, float, float], card: Area) -> None:
    card.paste(picture, box)
