"""A terrain as it is drawn: the faces of its ground and its edge, and the land round it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import (
    UP,
    Faces,
    Indices,
    Label,
    chunked,
    joined,
    labelled,
    light_on,
    lit,
    normals,
    packed,
    quilt,
)
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.scenery import TREE_BELT, TREE_CLEARANCE, TREE_SPACING, Scenery, Trees
from slipangle.envs.render.world.sections import SIGHT, Road
from slipangle.envs.render.world.track_mesh import LABELS, SURFACES, WALL_HEIGHT, WALL_WIDTH
from slipangle.envs.render.world.triangles import Errors, errors_of, triangles
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.track import Floats

CAR_LENGTH = 4.0
"""In a terrain's units, about. The other lengths are in them too."""
FINEST = 0.25
"""The shortest step at which the ground is surveyed."""
SQUARE, SQUARE_CONTRAST = 2.5, 0.05
"""The ground is faintly chequered, so that motion shows where it is level."""
STEEPER, SHADING = np.array([2.0, 2.0, 1.0]), 1.25
"""The sun stands high, so slopes are lit as if they were steeper, and with more contrast."""
HEIGHT_SHADE, LEAST_RELIEF = 0.24, 8.0
BEHIND = np.linspace(0.0, -14.0, 8)
"""Where the ground may come between a car and the camera that follows it."""
CLIMB_FOLLOWED = 0.6
MOST_TREES, FIELDS = 600, 6
BEYOND = len(SURFACES)
"""In place of a surface."""
MOST_POINTS = 2**16
"""Whose heights are worked out at once."""


def unit_for(car_length: float) -> float:
    """What a metre of scenery measures. A terrain has no road to take that from."""
    return float(2.0 ** round(math.log2(car_length / CAR_LENGTH)))


class DrawnTerrain:
    """`finest` is as for a `DrawnTrack`."""

    def __init__(self, terrain: Terrain, unit: float, finest: float = 0.0) -> None:
        self.track, self.unit, self.finest, self.sight = terrain, unit, finest, SIGHT * unit
        low = np.array([*terrain.origin, terrain.heights.min()])
        self.bounds = low, np.array([*low[:2] + terrain.size, terrain.heights.max()])

    def step_near(self, metres: float) -> float:
        """The nearest length that is the terrain's spacing times a power of two."""
        return float(self.track.spacing * 2.0 ** round(math.log2(metres / self.track.spacing)))

    def height_at(self, places: np.ndarray) -> Floats:
        """Under points x + iy, even those of a car that has diverged."""
        return self.track.ground_height(*np.nan_to_num([places.real, places.imag]).clip(-1e9, 1e9))

    def road_at(self, scene: Scene) -> Road:
        """The ground under a car, with a grade at which a camera clears the ground behind."""
        yaw, behind = float(scene.signals["yaw"]), BEHIND * self.unit
        heights = self.height_at(complex(scene.signals["x"], scene.signals["y"]) + behind * np.exp(1j * yaw))
        grade = float(((heights[2:] - heights[0]) / behind[2:]).min())
        return Road(float(heights[0]), min(grade, CLIMB_FOLLOWED * grade), yaw)

    def colours(self, surfaces: Indices, heights: Floats, directions: Floats) -> Floats:
        """Of the ground, in the light, where it has these normals."""
        (low, high), tilted = (bound[2] for bound in self.bounds), directions * STEEPER
        level = (heights - (low + high) / 2) / max(high - low, LEAST_RELIEF * self.unit)
        light = light_on(tilted / np.maximum(np.linalg.norm(tilted, axis=-1, keepdims=True), 1e-30))
        return np.asarray(SURFACES[surfaces] * light**SHADING * (1 + HEIGHT_SHADE * level[..., None]))


class Survey(NamedTuple):
    """A square of a terrain, and how closely it is drawn."""

    first: tuple[int, int]
    """Steps along x and y, from the terrain's first point."""
    steps: int
    """Along each side, a power of two."""
    step: float
    """m, the terrain's spacing times a power of two."""
    tolerance: float
    """m by which a face may stray from the ground at those steps, unless that takes over `most_faces`."""
    most_faces: int


def ground_faces(drawn: DrawnTerrain, survey: Survey) -> Faces:
    """With the wall where the terrain ends, and elsewhere a hem that closes the gap to the next survey."""
    terrain, square = drawn.track, drawn.step_near(SQUARE * drawn.unit) / survey.step
    has_squares = square >= 2 and 4 * (survey.steps / square) ** 2 <= survey.most_faces
    corners, kinds, cells = _facets(terrain, survey, int(square) if has_squares else survey.steps)
    colours = drawn.colours(kinds, corners[:, :3, 2].mean(axis=1), normals(corners))
    if has_squares:
        colours *= 1 + SQUARE_CONTRAST * (((cells + survey.first) // square).sum(axis=1)[:, None] % 2 - 0.5)
    ground = labelled(Faces(corners, packed(colours)), LABELS[kinds])
    return joined(ground, *_rims(drawn, ground, survey.step))


def _facets(terrain: Terrain, survey: Survey, largest: int) -> tuple[Floats, Indices, Indices]:
    """The corners of each, its surface, and a square of the survey in which it lies."""
    axes: list[Any] = [(first + np.arange(survey.steps + 1)) * survey.step for first in survey.first]
    x, y = np.minimum(axes, np.reshape(terrain.size, (2, 1))) + np.reshape(terrain.origin, (2, 1))
    strips = np.array_split(x, math.ceil(len(x) ** 2 / MOST_POINTS))
    heights = np.concatenate([terrain.ground_height(strip[:, None], y) for strip in strips])
    surfaces = _surfaces(terrain, axes)
    errors = errors_of(heights, _borders(surfaces, survey, terrain), largest)
    places = triangles(errors, _tolerance(errors, survey))
    cells = places.sum(axis=1) // 3
    kinds = surfaces[cells[:, 0], cells[:, 1]]
    i, j = places[kept := kinds != BEYOND].transpose(2, 0, 1)
    return np.stack([x[i], y[j], heights[i, j]], axis=-1)[:, [0, 1, 2, 2]], kinds[kept], cells[kept]


def _surfaces(terrain: Terrain, axes: list[Floats]) -> Indices:
    """Of each square between these distances from the terrain's first point, by x and then by y."""
    middles = [((axis[:-1] + min(axis[1] - axis[0], terrain.spacing) / 2) / terrain.spacing) for axis in axes]
    counts = np.subtract(terrain.surface.shape[::-1], 1)
    columns, rows = (
        np.minimum(each, count).astype(np.intp) for each, count in zip(middles, counts, strict=True)
    )
    surfaces = terrain.surface[rows, columns[:, None]]
    surfaces[columns == counts[0]] = surfaces[:, rows == counts[1]] = BEYOND
    return np.asarray(surfaces)


def _borders(surfaces: Indices, survey: Survey, terrain: Terrain) -> Errors:
    """The error of leaving out a point of the terrain at which its surface changes, or at which it ends."""
    padded, stride = np.pad(surfaces, 1, "edge"), max(round(terrain.spacing / survey.step), 1)
    around = [padded[1:, 1:], padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]]
    least, most = np.minimum.reduce(around), np.maximum.reduce(around)
    is_point = np.logical_and.outer(*((each + np.arange(len(least))) % stride == 0 for each in survey.first))
    weight = np.float32(max(stride * survey.step, 2 * survey.tolerance))
    return np.where(is_point & (least != most), np.where(most == BEYOND, np.float32(np.inf), weight), 0)


def _tolerance(errors: Errors, survey: Survey) -> float:
    """Each point that is kept makes two faces."""
    spare = errors.size - survey.most_faces // 2
    return max(survey.tolerance, float(np.partition(errors, spare, None)[spare]) if spare > 0 else 0.0)


def _rims(drawn: DrawnTerrain, ground: Faces, step: float) -> Iterator[Faces]:
    for axis, side in np.ndindex(2, 2):
        along = ground.corners[:, :3, axis]
        is_on = along == (end := along.max() if side else along.min())
        faces, starts = np.nonzero(is_on & np.roll(is_on, -1, axis=1))
        lines = ground.corners[faces[:, None], (starts[:, None] + np.arange(2)) % 3]
        if end == drawn.bounds[side][axis]:
            yield from _wall(drawn, lines, np.eye(3)[axis] * (2 * side - 1), step)
        else:
            yield Faces(_between(lines - 2 * step * UP, lines), ground.colours[faces])


def _between(one: Floats, other: Floats) -> Floats:
    """The faces from some (n, 2, 3) lines to others. Going up, they show on the right of the lines."""
    return np.concatenate([one, other[:, ::-1]], axis=1)


def _wall(drawn: DrawnTerrain, feet: Floats, outwards: Floats, step: float) -> Iterator[Faces]:
    """It has the ground on the left of its `feet`, and stands on a cliff down to the land."""
    unit, along = drawn.unit, (feet.mean(axis=1) - drawn.bounds[0]) @ np.abs(np.cross(outwards, UP))
    stripes = (along // (2 * drawn.step_near(SQUARE * unit)) % 2).astype(np.intp)
    colours = np.array([palette.WALL, palette.WALL_STRIPE])[stripes]
    rise, back = WALL_HEIGHT * unit * UP, outwards * max(WALL_WIDTH * unit, drawn.finest, step / 2)
    for lower, upper in (
        (feet + rise, feet),
        (feet + rise + back, feet + rise),
        (feet + back, feet + rise + back),
    ):
        yield lit(_between(lower, upper), colours, Label.WALL)
    yield lit(_between(feet * (1 - UP) + drawn.bounds[0][2] * UP + back, feet + back), palette.EARTH)


class Outskirts(Scenery):
    """Level land as low as a terrain's lowest point, with trees along the edge."""

    def __init__(self, drawn: DrawnTerrain) -> None:
        (low, high), unit, random = drawn.bounds, drawn.unit, np.random.default_rng(0)
        reach = np.linspace(0.0, 1.0, FIELDS) ** 2 * max(drawn.sight, 2 * (high - low)[:2].max())
        axes = (np.concatenate([low[axis] - reach[::-1], high[axis] + reach]) for axis in (0, 1))
        grid = np.stack(np.broadcast_arrays(*np.meshgrid(*axes, indexing="ij"), low[2]), axis=-1)
        fields = lit(quilt(grid), palette.FIELD)
        self.land = chunked(fields, np.arange(len(fields.colours)))
        corners = np.array([low[:2], (high[0], low[1]), high[:2], (low[0], high[1]), low[:2]]) @ [1, 1j]
        around = np.append(0.0, np.abs(np.diff(corners)).cumsum())
        places = np.sort(random.random(min(int(2 * around[-1] / (TREE_SPACING * unit)) + 1, MOST_TREES)))
        outwards = -1j * 1j ** (around.searchsorted(places * around[-1], "right") - 1)
        spots = np.interp(places * around[-1], around, corners)
        spots += outwards * unit * (TREE_CLEARANCE + TREE_BELT * random.random(len(spots)) ** 1.5)
        self.trees = Trees(
            np.column_stack([spots.real, spots.imag, np.full(len(spots), low[2])]), unit, random
        )
