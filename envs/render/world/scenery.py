"""What surrounds a track: fields, trees and mountains. Lengths are in the ribbon's units."""

import functools

import numpy as np
from numpy.random import Generator
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import (
    UP,
    Faces,
    Label,
    Mesh,
    chunked,
    circle,
    joined,
    labelled,
    light_on,
    lit,
    normals,
    packed,
    quilt,
    tinted,
)
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.envs.render.world.stage import CLEAR_SHARE, Stage, backdrop
from slipangle.physics.tracks.track import Floats

FIELD_SIZE, MOST_FIELDS, FIELDS_PER_CHUNK = 45.0, 64, 8
FIELD_CONTRAST = 0.02
TRIANGLES = np.array([[0, 1, 2, 2], [0, 2, 3, 3]])
HILL_HEIGHT, HILL_CLEARANCE = 7.0, 150.0
"""Hills reach their full height so far from the road."""
LAND_BIAS, MOUNTAIN_BIAS = 0.2, 1e-3
"""The land only roughly follows the track, and must never cover it."""

TREE_SPACING, MOST_TREES, TREES_PER_CHUNK = 13.0, 2500, 4
TREE_CLEARANCE, TREE_BELT = 5.0, 38.0
TREE_HEIGHTS = (5.0, 9.5)
SHADOW_OPACITY = 0.25
AUTUMN_SHARE = 0.12
LEAF_CONTRAST = 1.3
FAR_TREES = 130.0
"""From here on, trees have simpler crowns, and no trunks or shadows."""
Outline = list[tuple[float, float]]
"""From the bottom up, as radius and height in shares of the tree's height."""
TRUNK = [(0.035, -0.1), (0.03, 0.3)]
CROWNS = (
    [(0.13, 0.22), (0.36, 0.42), (0.3, 0.72), (0.0, 0.88)],
    [(0.3, 0.16), (0.12, 0.55), (0.21, 0.52), (0.0, 1.1)],
)
FAR_CROWNS = [(0.0, 0.05), (0.42, 0.5), (0.1, 0.88)], [(0.0, 0.05), (0.33, 0.18), (0.0, 1.1)]
TREE_SHADOW = np.pad(0.32 * circle(8) + 0.5 * palette.SHADOW_PER_HEIGHT, [(0, 0), (0, 1)])[
    np.array([[0, 1, 2, 3], [0, 3, 4, 7], [4, 5, 6, 7]])
]

PEAKS = 72
MOUNTAIN_HEIGHTS = (0.085, 0.04)
"""Tangents of the angle above the horizon, for the far range and the near one."""


def turned(outline: Outline, sides: int) -> Floats:
    """The faces that an outline sweeps about the z axis."""
    ring = circle(sides)[np.arange(sides + 1) % sides]
    points = [[(x * radius, y * radius, z) for radius, z in outline] for x, y in ring]
    return quilt(np.array(points)).reshape(-1, 4, 3)


def _mountains() -> Faces:
    """Two ranges on a circle of radius 1 about the eye."""
    random, ranges = np.random.default_rng(3), []
    for highest, colour, radius in zip(MOUNTAIN_HEIGHTS, palette.MOUNTAINS, (1.0, 0.9), strict=True):
        ring = np.column_stack([circle(PEAKS), np.zeros(PEAKS)])
        heights = random.random(PEAKS // 4).repeat(4) + np.roll(random.random(PEAKS // 3).repeat(3), 1)
        heights = (heights + np.roll(heights, 1) + random.random(PEAKS)) * highest / 4
        points = np.stack([ring + heights[:, None] * UP, ring - 0.004 * UP], axis=1) * radius
        ranges.append(tinted(quilt(points[np.arange(PEAKS + 1) % PEAKS]), colour))
    return joined(*ranges)


MOUNTAINS = _mountains()


def _level_and_gap(places: Floats, road: Floats, unit: float) -> Floats:
    """The height of the road near each place, and the distance to it."""
    gaps = cdist(places, road[:, :2])
    weights = 1 / np.square(np.square(gaps + FIELD_SIZE * unit / 4))
    return np.array([weights @ road[:, 2] / weights.sum(axis=-1), gaps.min(axis=-1)])


class Scenery:
    backdrop = backdrop(palette.FIELD, palette.HAZE, palette.SKY)

    def __init__(self, ribbon: DrawnTrack) -> None:
        self._ribbon, random = ribbon, np.random.default_rng(0)
        self._road = KDTree(ribbon.whole.centre[:, :2])
        grid = self._land_points(random)
        fields = quilt(grid)[:, :, TRIANGLES].reshape(-1, 4, 3)
        colours = palette.FIELD * (1 + FIELD_CONTRAST * random.uniform(-1, 1, (len(fields), 1)))
        self.land = chunked(lit(fields, colours), np.arange(len(fields)) // FIELDS_PER_CHUNK)
        spots = self._tree_spots(random)
        heights = RegularGridInterpolator((grid[:, 0, 0], grid[0, :, 1]), grid[..., 2])(spots)
        self.trees = Trees(np.column_stack([spots, heights]), ribbon.unit, random)

    def add_to(self, stage: Stage) -> None:
        camera = stage.camera
        if camera.horizon > 0:
            corners = camera.eye + MOUNTAINS.corners * (CLEAR_SHARE * camera.sight)
            stage.add(Faces(corners, MOUNTAINS.colours), MOUNTAIN_BIAS)
        stage.add_mesh(self.land, LAND_BIAS)
        self.trees.add_to(stage)

    def _land_points(self, random: Generator) -> Floats:
        ribbon, whole = self._ribbon, self._ribbon.whole
        low, high = ribbon.bounds[0][:2] - ribbon.sight, ribbon.bounds[1][:2] + ribbon.sight
        counts = np.minimum((high - low) / (FIELD_SIZE * ribbon.unit), MOST_FIELDS).astype(np.int64)
        axes = (np.linspace(low[axis], high[axis], counts[axis]) for axis in (0, 1))
        places = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        road = whole.centre[:: max(len(whole.centre) // 200, 1)]
        # Row by row, since the allocator would hold on to the tens of megabytes that all of them take.
        level, gap = np.stack([_level_and_gap(row, road, ribbon.unit) for row in places], axis=1)
        wild = np.clip((gap - np.abs(whole.walls).max()) / HILL_CLEARANCE, 0, ribbon.unit)
        return np.dstack([places, level + wild * HILL_HEIGHT * random.uniform(-0.5, 1, level.shape)])

    def _tree_spots(self, random: Generator) -> Floats:
        """Along one wall and then the other, so that neighbours in the list are near each other."""
        ribbon, whole = self._ribbon, self._ribbon.whole
        clearance = TREE_CLEARANCE * ribbon.unit
        beyond = clearance + TREE_BELT * ribbon.unit * random.random(whole.walls.shape) ** 1.5
        spots = whole.points(whole.walls + beyond * [-1, 1]).transpose(1, 0, 2)[..., :2].reshape(-1, 2)
        share = min(ribbon.step / (TREE_SPACING * ribbon.unit), MOST_TREES / len(spots))
        spots = spots[random.random(len(spots)) < share]
        gap, nearest = self._road.query(spots)
        is_left = ((spots - whole.centre[nearest, :2]) * whole.across[nearest, :2]).sum(axis=1) > 0
        return np.asarray(
            spots[gap > np.abs(whole.walls[nearest, is_left.astype(np.int64)]) + 0.9 * clearance]
        )


class Trees:
    def __init__(self, feet: Floats, unit: float, random: Generator) -> None:
        count, self._far = len(feet), FAR_TREES * unit
        self._feet, self._heights = (
            feet[:, None, None],
            random.uniform(*TREE_HEIGHTS, (count, 1, 1, 1)) * unit,
        )
        kinds = random.random(count)
        self._kinds = (kinds >= 0.5).astype(np.int64)
        leaves = np.where(kinds[:, None] < AUTUMN_SHARE, palette.AUTUMN, palette.BROADLEAF)
        leaves = np.where(kinds[:, None] < 0.5, leaves, palette.CONIFER)
        self._leaves = leaves * random.uniform(0.88, 1.12, (count, 1))
        self.simple = self._crowns(FAR_CROWNS, 4)

    def add_to(self, stage: Stage) -> None:
        shadows, fine, coarse = self._meshes
        stage.add_mesh(shadows, 1.5 * LAND_BIAS, (0.0, self._far))
        stage.add_mesh(fine, 1.0, (0.0, self._far))
        stage.add_mesh(coarse, 1.0, (self._far, np.inf))

    @functools.cached_property
    def _meshes(self) -> tuple[Mesh, Mesh, Mesh]:
        trunks = lit(self._feet + self._heights * turned(TRUNK, 3), palette.TRUNK)
        shadows = tinted(self._feet + self._heights * TREE_SHADOW, palette.SHADOW, SHADOW_OPACITY)
        fine = self._mesh(self._crowns(CROWNS, 6), trunks)
        return self._mesh(shadows), fine, self._mesh(self.simple)._replace(boxes=fine.boxes)

    def _crowns(self, outlines: tuple[Outline, Outline], sides: int) -> Faces:
        shapes = np.array([turned(outline, sides) for outline in outlines])
        colours = packed(light_on(normals(shapes))[self._kinds] ** LEAF_CONTRAST * self._leaves[:, None])
        corners = (self._feet + self._heights * shapes[self._kinds]).reshape(-1, 4, 3)
        return labelled(Faces(corners, colours.ravel()), Label.SCENERY)

    def _mesh(self, *parts: Faces) -> Mesh:
        """Each part has as many faces for one tree as for any other."""
        count = len(self._feet)
        owners = [np.arange(count).repeat(len(part.colours) // max(count, 1)) for part in parts]
        return chunked(joined(*parts), np.concatenate(owners) // TREES_PER_CHUNK)
