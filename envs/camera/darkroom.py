"""Turns the camera's readings into its pictures."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from slipangle.envs.camera.atlas import Atlas
from slipangle.envs.camera.backdrop import BARS
from slipangle.envs.camera.kernel import FILM, Meshes, pitch_for, take_pictures
from slipangle.envs.camera.settings import CameraSettings
from slipangle.envs.camera.shots import FIGURE_WIDTH, SHOT_WIDTH
from slipangle.envs.camera.words import MODES
from slipangle.envs.render.raster.faces import Label
from slipangle.envs.render.world.stage import CLEAR_SHARE
from slipangle.envs.render.world.still import Detail
from slipangle.physics.fleet import Fleet
from slipangle.physics.simd import SLOT_BYTES, WIDTH, Matrix, run_blocks

DASHBOARD_SHARE = 1 / 8
NO_HAZE = 0.999
PIXELS_PER_STEP = 96 * 96 // 2
"""Take as long as an env step of one block."""


class Darkroom:
    def __init__(self, camera: CameraSettings, fleet: Fleet) -> None:
        self._camera, self._films = camera, _film(camera, fleet)
        self.width = SHOT_WIDTH + FIGURE_WIDTH * fleet.seating.grid
        sizes = [fit.sheet.shape.length for fit in fleet.fits]
        furthest = max(map(camera.reach_for, sizes)) * (1 + 1e-6)
        self.box: Box[Any] = Box(
            0, {"depth": furthest, "labels": len(Label) - 1}.get(camera.mode, 255), camera.shape, camera.dtype
        )
        finest = camera.span_for(min(sizes)) / camera.size[1] if camera.view == "top" else 0.0
        self._atlas = Atlas(fleet, Detail(min(sizes), finest, camera.view != "top"))
        self._room = 2 * camera.size[0] * pitch_for(camera.size[1]) + SLOT_BYTES

    def __call__(self, readings: Matrix, rows: NDArray[np.intp], threads: int) -> NDArray[Any]:
        atlas, pictures = self._atlas, np.empty((len(readings), *self.box.shape), self.box.dtype)
        atlas.prepare(readings[rows, 0].astype(np.intp))
        meshes, as_bytes = Meshes(atlas.tracks, atlas.skies, atlas.cars), pictures.reshape(len(readings), -1)
        steps = max(math.prod(self._camera.size) // PIXELS_PER_STEP, 1)
        run_blocks(
            self._take, len(rows), threads, meshes, readings, rows, as_bytes.view(np.uint8), steps=steps
        )
        return pictures

    def _take(self, *arguments: Any) -> None:
        take_pictures(self._films, np.empty(self._room, np.uint8), *arguments)


def _film(camera: CameraSettings, fleet: Fleet) -> NDArray[Any]:
    film, (height, width) = np.zeros(1, FILM), camera.size
    dashboard = len(BARS) * max(round(height * DASHBOARD_SHARE / len(BARS)), 1)
    values = {
        "width": width,
        "height": height,
        "rows": height - dashboard * camera.dashboard,
        "mode": MODES.index(camera.mode),
        "first_figure": camera.view == "onboard",
        "variants": fleet.variant_count,
        "colours": camera.randomize.colours,
        "light": camera.randomize.light,
        "clear": NO_HAZE if camera.view == "top" else CLEAR_SHARE,
        "numbers": range(WIDTH),
        "has_planes": camera.channels == "first",
        "is_smooth": camera.smooth,
    }
    for name, value in values.items():
        film[name] = value
    return film
