"""Detail that is fixed to the ground, so that motion shows even where no edge is in view."""

import math

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.camera import Camera
from slipangle.envs.render.canvas import Canvas, as_complex, boxes, circle
from slipangle.envs.render.ribbon import WALL_REACH, Ribbon
from slipangle.physics.tracks.track import Floats

# Specks are measured in car lengths, as the zoom is.
SPECK_TILE = 8.0
SPECKS_PER_TILE = 130
LIGHT_SPECKS = 45
SPECK_RADII = (0.014, 0.042)
SPECK_OPACITY = 0.16

# The grid and the trees are measured in metres.
GRID_SPACING = 10.0
GRID_LINE = 0.1
GRID_OPACITY = 0.16
OPEN_GROUND = 60.0
"""m of road on one side of the line, beyond which it is a pad and gets a grid."""

TREE_SPACING = 7.0
TREE_RADII = (1.5, 3.0)
TREE_BELT = 22.0
TREE_SHADOW_OPACITY = 0.28
CROWN = circle(36) * (0.88 + 0.16 * np.abs(np.sin(np.arange(36) * math.pi / 4)))[:, None]
TREE_LAYERS = np.array(
    [[CROWN + palette.SHADOW_PER_HEIGHT], [CROWN], [0.66 * CROWN - 0.3 * palette.SHADOW_PER_HEIGHT]]
)
"""The shadow, the crown and its sunlit top."""


def _speck_tile() -> Floats:
    random = np.random.default_rng(0)
    centres = random.uniform(0, SPECK_TILE, (SPECKS_PER_TILE, 1, 2))
    radii = random.uniform(*SPECK_RADII, (SPECKS_PER_TILE, 4, 1))
    return centres + radii * circle(4)


SPECKS = _speck_tile()


def _lattice(camera: Camera, spacing: float) -> tuple[Floats, Floats]:
    """The multiples of `spacing` in x and in y at which a cell that may be in view starts."""
    low, high = ((camera.centre + side * camera.radius) // spacing for side in (-1, 1))
    return np.arange(low[0], high[0] + 1) * spacing, np.arange(low[1], high[1] + 1) * spacing


def draw_specks(canvas: Canvas, camera: Camera, car_length: float) -> None:
    """Light and dark flecks, which pass for tufts, stones or grit by what lies under them."""
    x, y = _lattice(camera, SPECK_TILE * car_length)
    tiles = (x[:, None] + 1j * y).reshape(-1, 1, 1, 1)
    for colour, pattern in (
        (palette.SUNLIGHT, SPECKS[:LIGHT_SPECKS]),
        (palette.SHADOW, SPECKS[LIGHT_SPECKS:]),
    ):
        specks = (tiles + as_complex(pattern) * car_length).view(np.float64).reshape(-1, *pattern.shape[1:])
        seen = camera.sees(specks[:, 0], 2 * SPECK_RADII[1] * car_length)
        canvas.fill(camera.project(specks[seen]), colour, SPECK_OPACITY)


def draw_grid(canvas: Canvas, camera: Camera, ribbon: Ribbon) -> None:
    if ribbon.track.width_left[0] > OPEN_GROUND:
        x, y = _lattice(camera, GRID_SPACING)
        span = 2 * camera.radius + GRID_SPACING
        lines = [(left, y[0], GRID_LINE, span) for left in x] + [(x[0], low, span, GRID_LINE) for low in y]
        canvas.fill(camera.project(boxes(lines)), palette.PAINT, GRID_OPACITY)


class Trees:
    """A belt of trees behind the walls."""

    def __init__(self, ribbon: Ribbon) -> None:
        random, whole = np.random.default_rng(0), ribbon.whole
        clearance = WALL_REACH + TREE_RADII[1]
        spots = whole.edges(whole.wall + clearance + random.uniform(0, TREE_BELT, whole.wall.shape))
        spots = spots[random.random(spots.shape[:2]) < whole.step / TREE_SPACING]
        gap, nearest = ribbon.samples.query(spots)
        self._centres = spots[gap > whole.wall[nearest].max(axis=1) + clearance]
        self._radii = random.uniform(*TREE_RADII, (len(self._centres), 1, 1))

    def draw(self, canvas: Canvas, camera: Camera) -> None:
        seen = camera.sees(self._centres, 2 * TREE_RADII[1])
        if seen.any():
            outlines = as_complex(self._centres[seen, None]) + self._radii[seen] * as_complex(TREE_LAYERS)
            shadows, crowns, tops = camera.project(outlines.view(np.float64))
            canvas.fill(shadows, palette.SHADOW, TREE_SHADOW_OPACITY)
            canvas.fill(crowns, palette.TREE)
            canvas.fill(tops, palette.TREE_TOP)
