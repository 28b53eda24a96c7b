"""Collects the faces of one frame as a camera sees them, and paints them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import Faces, Indices, Mesh, packed, unchunked
from slipangle.envs.render.raster.painting import Air, Painter
from slipangle.envs.render.raster.palette import Colour
from slipangle.envs.render.raster.projecting import (
    EDGE,
    MAX_CORNERS,
    POLYGON,
    Polygons,
    project_mesh,
    project_shadow,
)
from slipangle.envs.render.raster.puffs import spray_puffs
from slipangle.envs.render.world.camera import Camera
from slipangle.physics.tracks.track import Floats

ON_GROUND = 1.012
"""The bias that lets a mark show on the ground that it lies in."""
FIRST_ROOM = 8192
"""Polygons."""
CLEAR_SHARE = 0.12
"""Of the camera's sight, where haze begins."""
ELEVATIONS = np.array([-3.0, *np.linspace(0.0, 0.22, 128)])
"""Tangents of the angle above the horizon. Only a camera that looks straight down sees below the first."""
HAZE = int(packed(palette.HAZE))


def backdrop(below: Colour, level: Colour, above: Colour) -> Indices:
    """What shows at each of `ELEVATIONS` where no face does."""
    return packed([below, *np.linspace(level, above, len(ELEVATIONS) - 1).tolist()])


class Stage:
    def __init__(self, pixels: NDArray[np.uint32]) -> None:
        self._pixels, self._painter = pixels, Painter(pixels.shape[1])
        self._polygons = _room_for(FIRST_ROOM)
        self._has_sprayed = False
        self._rows = np.arange(len(pixels))

    def begin(self, camera: Camera) -> None:
        self.camera = camera
        self._polygons.used[:] = 0

    def add(self, faces: Faces, bias: float = 1.0) -> None:
        """Add faces, which count as `bias` times as near as they are in deciding what hides what."""
        if len(faces.colours):
            self.add_mesh(unchunked(faces), bias)

    def add_mesh(
        self, mesh: Mesh, biases: ArrayLike = 1.0, distances: tuple[float, float] = (0.0, np.inf)
    ) -> None:
        """Add the chunks that are in view between two distances, with one bias or one for each."""
        self._list(project_mesh, mesh, np.array(biases, np.float64, ndmin=1), distances)

    def add_shadow(self, mesh: Mesh, biases: Floats, shaft: Floats, colour: int) -> None:
        """Tint the parts of a mesh that lie within some planes."""
        self._list(project_shadow, mesh, biases, shaft, colour)

    def paint(self, behind: Indices) -> None:
        camera, far = self.camera, self.camera.sight / self.camera.lens.near
        shades = ELEVATIONS[:-1].searchsorted((camera.horizon - self._rows) / camera.focal)
        air = Air(behind[shades], HAZE, CLEAR_SHARE * far, 1 / ((1 - CLEAR_SHARE) * far))
        self._painter.paint(self._pixels, self._polygons, air)

    def spray(self, puffs: np.ndarray, now: float) -> None:
        """Lay puffs over what has been painted."""
        if (
            len(puffs) or not self._has_sprayed
        ):  # The first call compiles, which must not stall a later frame.
            self._has_sprayed = True
            spray_puffs(self._pixels, self.camera.lens, self.camera.focal, puffs, now)

    def _list(self, project: Callable[..., None], *what: object) -> None:
        """Run a kernel, and run it again with more room if it may have run out."""
        old = self._polygons
        count, edges = old.used.tolist()
        project(old, self.camera.lens, *what)
        if old.used[0] == len(old.table) or old.used[1] + MAX_CORNERS > len(old.edges):
            new = self._polygons = _room_for(2 * len(old.table))
            new.table[:count], new.rows[:count] = old.table[:count], old.rows[:count]
            new.edges[:edges], new.used[:] = old.edges[:edges], (count, edges)
            self._list(project, *what)


def _room_for(count: int) -> Polygons:
    table, rows = np.empty(count, POLYGON), np.empty((count, 2), np.int32)
    return Polygons(
        table, rows, np.empty(4 * count, EDGE), np.zeros(2, np.int64), np.empty((2, MAX_CORNERS, 3))
    )
