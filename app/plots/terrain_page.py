"""A terrain from above, shaded as if lit from the north-west."""

from typing import Any

import numpy as np

from slipangle.physics import Terrain
from slipangle.plots.axes import name_axes
from slipangle.plots.style import MAX_TITLE, Axes, library, new_figure

PAGE_INCHES = (9.0, 7.5)
PIXELS = 1024
"""Along each side."""


def draw(terrain: Terrain) -> Any:
    figure = new_figure(PAGE_INCHES)
    axes = figure.add_subplot()
    figure.colorbar(show_relief(axes, terrain, "viridis"), ax=axes, label="height (m)", shrink=0.8)
    name_axes(axes, "x (m)", "y (m)", terrain.name[:MAX_TITLE])
    return figure


def show_relief(axes: Axes, terrain: Terrain, colours: str | None = None, window: Any = None) -> Any:
    """All of it, or its part between two corners. With no `colours` it is pale. Returns the scale."""
    whole = np.array([terrain.origin, np.add(terrain.origin, terrain.size)])
    low, high = whole if window is None else np.clip(window, *whole)
    x, y = np.linspace(low, high, PIXELS).T
    heights = terrain.ground_height(x, y[::-1, None])
    slope_y, slope_x = np.gradient(heights, y[::-1], x)
    light = 0.8 + 0.2 * np.tanh(2 * (slope_x - slope_y))[..., None]
    scale = library("cm").ScalarMappable(cmap=colours)
    paint = scale.to_rgba(heights)[..., :3] if colours else np.ones(3)
    axes.imshow(paint * light, extent=(x[0], x[-1], y[0], y[-1]), zorder=1)
    axes.grid(False)
    return scale
