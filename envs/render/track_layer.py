"""Draws the track: run-off, road, kerbs, paint, shading and walls."""

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.camera import Camera
from slipangle.envs.render.canvas import Canvas, band, boxes
from slipangle.envs.render.ribbon import Indices, Ribbon, Stretch
from slipangle.physics.tracks.surfaces import KERB
from slipangle.physics.tracks.track import Codes, Floats

# Lengths are in metres.
TUCK = 0.2
"""How far a layer reaches under the next, so that no background shows along the join."""
LINE_WIDTH = 0.2
WALL_WIDTH = 0.5
WALL_HEIGHT = 1.0
KERB_STRIPE = 2.0
WALL_STRIPE = 6.0
CHEQUER = 0.6
CHEQUER_ROWS = 3
LEAST_RELIEF = 20.0
"""A smaller range of heights does not use the whole range of shades."""

WALL_SHADOW_OPACITY = 0.3
SLOPE_SHADE = 1.6
HEIGHT_SHADE = 0.14
DEEPEST_SHADE = 0.3
SHADE_STEP = 1 / 128
HIGHLIGHT_OPACITY = 0.5


def draw_track(canvas: Canvas, camera: Camera, ribbon: Ribbon, distance: float) -> None:
    for stretch in ribbon.stretches(camera, distance):
        _draw_surfaces(canvas, camera, stretch)
        _draw_kerbs(canvas, camera, stretch)
        lines = _borders(stretch, stretch.width - np.minimum(LINE_WIDTH, stretch.width / 10), stretch.width)
        canvas.fill(camera.project(lines), palette.PAINT)
        for line in (0.0,) if ribbon.track.closed else (0.0, ribbon.track.length):
            for section in np.flatnonzero(np.abs(stretch.distance - line) < stretch.step / 2):
                _draw_chequers(canvas, camera, stretch, int(section))
        _draw_relief(canvas, camera, stretch, ribbon.heights)
        _draw_walls(canvas, camera, stretch)


def _borders(stretch: Stretch, inner: Floats, outer: Floats) -> Floats:
    """A polygon along each side of the track, between two distances from the reference line."""
    return np.concatenate([stretch.edges(inner), stretch.edges(outer)[:, ::-1]], axis=1)


def _stripes(borders: Floats, stretch: Stretch, length: float) -> Floats:
    """Every second stripe of two borders. A stripe is a whole number of steps, so that all are equal."""
    steps = np.round(stretch.distance[:-1] / stretch.step).astype(np.int64)
    start = np.flatnonzero(steps // max(round(length / stretch.step), 1) % 2)
    # A border runs out along its inner edge and back along its outer one.
    return borders[:, np.array([start, start + 1, -start - 2, -start - 1]).T]


def _runs(values: Codes | Floats) -> tuple[Indices, Indices]:
    """Where each run of equal values starts and ends."""
    bounds = np.array([0, *((values[1:] != values[:-1]).nonzero()[0] + 1), len(values)])
    return bounds[:-1], bounds[1:]


def _draw_surfaces(canvas: Canvas, camera: Camera, stretch: Stretch) -> None:
    walls, tucks, edges = (
        camera.project(stretch.edges(reach)) for reach in (stretch.wall, stretch.width - TUCK, stretch.width)
    )
    road, left, right = stretch.surfaces.T
    _draw_paved(canvas, walls[0], tucks[0], left)
    _draw_paved(canvas, walls[1], tucks[1], right)
    _draw_paved(canvas, edges[0], edges[1], road)


def _draw_paved(canvas: Canvas, one_side: Floats, other_side: Floats, codes: Codes) -> None:
    for start, end in zip(*_runs(codes), strict=True):
        # One step too many, which the next surface covers, leaves no seam.
        run = slice(start, end + 2)
        canvas.fill(band(one_side[run], other_side[run]), palette.SURFACE[int(codes[start])])


def _draw_kerbs(canvas: Canvas, camera: Camera, stretch: Stretch) -> None:
    if stretch.kerb.any():
        kerbs = camera.project(_borders(stretch, stretch.width, stretch.width + stretch.kerb))
        canvas.fill(kerbs, palette.PAINT)
        canvas.fill(_stripes(kerbs, stretch, KERB_STRIPE), palette.SURFACE[KERB])


def _draw_walls(canvas: Canvas, camera: Camera, stretch: Stretch) -> None:
    walls = _borders(stretch, stretch.wall, stretch.wall + WALL_WIDTH)
    shadows = walls + palette.SHADOW_PER_HEIGHT * WALL_HEIGHT / 2
    canvas.fill(camera.project(shadows), palette.SHADOW, WALL_SHADOW_OPACITY)
    pixels = camera.project(walls)
    canvas.fill(pixels, palette.WALL)
    canvas.fill(_stripes(pixels, stretch, WALL_STRIPE), palette.WALL_STRIPE)


def _draw_chequers(canvas: Canvas, camera: Camera, stretch: Stretch, section: int) -> None:
    """A start or finish line, as far as it is in view."""
    centre, across, (left, right) = stretch.centre[section], stretch.across[section], stretch.width[section]
    columns = max(round((left + right) / CHEQUER), 1)
    side = (left + right) / columns
    nearest, reach = ((camera.centre - centre) @ across + right) / side, camera.radius / side + 1
    column, row = np.mgrid[max(int(nearest - reach), 0) : min(int(nearest + reach), columns), :CHEQUER_ROWS]
    squares = boxes(np.stack([column, row - CHEQUER_ROWS / 2, *np.ones((2, *row.shape))], axis=-1)) * side
    axes = np.array([across, [across[1], -across[0]]])
    pixels = camera.project(centre - right * across + squares @ axes)
    canvas.fill(pixels, palette.RUBBER)
    canvas.fill(pixels[(column + row) % 2 == 0], palette.PAINT)


def _draw_relief(canvas: Canvas, camera: Camera, stretch: Stretch, heights: tuple[float, float]) -> None:
    """Ground is lighter where it is high or faces the sun."""
    low, high = heights
    level = (stretch.height - (low + high) / 2) / max(high - low, LEAST_RELIEF)
    light = HEIGHT_SHADE * level - SLOPE_SHADE * stretch.gradient @ palette.SUN[:2]
    light = DEEPEST_SHADE * np.tanh(light[:-1] / DEEPEST_SHADE)
    light = np.round(light / SHADE_STEP) * SHADE_STEP
    left, right = camera.project(stretch.edges(stretch.wall))
    # Each run of one shade is one polygon, padded to the longest by repeating its last cross-section.
    starts, ends = _runs(light)
    sections = np.minimum(starts[:, None] + np.arange((ends - starts).max() + 1), ends[:, None])
    bands, shades = np.concatenate([left[sections], right[sections[:, ::-1]]], axis=1), light[starts]
    canvas.fill(bands[shades < 0], palette.SHADOW, weights=-shades[shades < 0])
    canvas.fill(bands[shades > 0], palette.SUNLIGHT, HIGHLIGHT_OPACITY, shades[shades > 0])
