"""A terrain of any size, in tiles that are finer the nearer they are, and are made when they come in view."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from slipangle.envs.render.raster.faces import Mesh, chunked
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.camera import Camera
from slipangle.envs.render.world.goals import goal_faces
from slipangle.envs.render.world.pose import Posed
from slipangle.envs.render.world.relief import FINEST, DrawnTerrain, Survey, ground_faces
from slipangle.envs.render.world.stage import ON_GROUND, Stage
from slipangle.physics.tracks.track import Floats

TILE_STEPS, KEPT_TILES, FACES_PER_CHUNK = 64, 160, 64
TOLERANCE = 0.25
"""Of a step."""
COARSEST, COARSEST_FROM_ABOVE = 1 / 44, 1 / 160
"""Of the picture's height, the most that a step may cover."""
MARGIN = 2.0
"""Units round a tile, which hold its wall."""


class TerrainMesh:
    """In place of the `TrackMesh`."""

    def __init__(self, drawn: DrawnTerrain) -> None:
        self._drawn, self._finest = drawn, drawn.step_near(FINEST * drawn.unit)
        levels = math.ceil(math.log2(max(drawn.track.size) / (TILE_STEPS * self._finest)))
        self._coarsest = self._finest * 2.0 ** max(levels, 0)
        self._tile = functools.lru_cache(KEPT_TILES)(functools.partial(_tile, drawn))
        self._shown: list[Mesh] = []

    def add_to(self, stage: Stage, scene: Scene) -> None:
        self._shown = [*self._in_view(stage.camera, self._coarsest, 0, 0)]
        for tile in self._shown:
            stage.add_mesh(tile)
        for faces, bias in goal_faces(self._drawn, scene):
            stage.add(faces, bias)

    def add_shadow(self, stage: Stage, shaft: Floats, colour: int) -> None:
        for tile in self._shown:
            stage.add_shadow(tile, np.array([ON_GROUND]), shaft, colour)

    def bias_at(self, car: Posed) -> float:
        return 1.0

    def _in_view(self, camera: Camera, step: float, column: int, row: int) -> Iterator[Mesh]:
        (first, last), side, planes = self._drawn.bounds, TILE_STEPS * step, camera.lens.planes
        if column * side >= self._drawn.track.size[0] or row * side >= self._drawn.track.size[1]:
            return
        low = first + np.array([column * side, row * side, 0.0])
        high = np.minimum(low + np.array([side, side, np.inf]), last)
        middle, half = (low + high) / 2, (high - low) / 2
        reach = np.abs(planes[:, :3]) @ (half + MARGIN * self._drawn.unit)
        if not (planes[:, :3] @ middle + planes[:, 3] + reach >= 0).all():
            return
        distance = np.linalg.norm(np.maximum(np.abs(camera.eye - middle) - half, 0.0))
        share = COARSEST if camera.horizon > -camera.size[1] else COARSEST_FROM_ABOVE
        if step > self._finest and step * camera.focal > share * camera.size[1] * distance:
            for right, up in (0, 0), (1, 0), (0, 1), (1, 1):
                yield from self._in_view(camera, step / 2, 2 * column + right, 2 * row + up)
        else:
            yield self._tile(step, column, row)


def _tile(drawn: DrawnTerrain, step: float, column: int, row: int) -> Mesh:
    first = column * TILE_STEPS, row * TILE_STEPS
    faces = ground_faces(drawn, Survey(first, TILE_STEPS, step, TOLERANCE * step, 4 * TILE_STEPS**2))
    return chunked(faces, np.arange(len(faces.colours)) // FACES_PER_CHUNK)
