"""Turns the camera's readings into its pictures."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from slipangle.envs.camera.atlas import Atlas
from slipangle.envs.camera.backdrop import BARS
from slipangle.envs.camera.kernel import FILM, take_pictures
from slipangle.envs.camera.paper import Paper
from slipangle.envs.camera.props import in_whole_blocks
from slipangle.envs.camera.settings import CameraSettings
from slipangle.envs.camera.shots import FIGURE_WIDTH, POSE_WIDTH, SHOT_WIDTH
from slipangle.envs.camera.words import MODES
from slipangle.envs.render.raster.faces import Label
from slipangle.envs.render.world.stage import CLEAR_SHARE
from slipangle.envs.render.world.still import Detail
from slipangle.physics.fleet import Fleet
from slipangle.physics.simd import SLOT_BYTES, WIDTH, Matrix, entry_point, run_blocks

DASHBOARD_SHARE = 1 / 8
NO_HAZE = 0.999
STEPS_PER_PICTURE = 2
"""Env steps of one block that take as long."""
SIZES_PER_OCTAVE = 4
"""Cars of about one length share their tracks' meshes."""
TRACK, MODEL = 0, SHOT_WIDTH
"""Columns of the readings: the first of the `Shot`, and of the car's own `Figure`."""
ROUNDING = 1 + 1e-6
"""The formula works out the reach in float32."""


class Darkroom:
    def __init__(self, camera: CameraSettings, fleet: Fleet) -> None:
        figures = fleet.seating.grid + bool(fleet.fits[0].trailer)
        props = int(fleet.props.counts.max()) if fleet.props else 0
        self.width = SHOT_WIDTH + FIGURE_WIDTH * figures + POSE_WIDTH * in_whole_blocks(props)
        self._films = _film(camera, fleet)
        highest = {"depth": ROUNDING * camera.reach_for(fleet.longest), "labels": len(Label) - 1}
        self.box: Box[Any] = Box(0, highest.get(camera.mode, 255), camera.shape, camera.dtype)
        self._atlas = Atlas(fleet, [_detail(camera, fit.sheet.shape.length) for fit in fleet.fits])
        self._room = int(2 * camera.size[0] * self._films["pitch"][0] + SLOT_BYTES)
        self._paper = Paper(fleet.count * self.box.low.nbytes)
        self._kernel: Callable[..., None] | None = None

    def __call__(self, readings: Matrix, rows: NDArray[np.intp], threads: int) -> NDArray[Any]:
        memory = self._paper.whole() if len(rows) == len(readings) else self._paper.sparse()
        places = self._atlas.places_of(*(readings[rows, column].astype(np.intp) for column in (TRACK, MODEL)))
        arguments = self._atlas.meshes, readings, rows, places, memory.reshape(len(readings), -1)
        run_blocks(self._take, len(rows), threads, *arguments, steps=STEPS_PER_PICTURE)
        return memory.view(self.box.dtype).reshape(len(readings), *self.box.shape)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kernel": None}

    def _take(self, *others: Any) -> None:
        arguments: Any = self._films, np.empty(self._room, np.uint8), *others
        self._kernel = self._kernel or entry_point(take_pictures, *arguments)
        self._kernel(*arguments)


def _detail(camera: CameraSettings, length: float) -> Detail:
    length = 2 ** (math.ceil(SIZES_PER_OCTAVE * math.log2(length)) / SIZES_PER_OCTAVE)
    is_top = camera.view == "top"
    return Detail(length, camera.span_for(length) / camera.size[1] if is_top else 0.0, not is_top)


def _film(camera: CameraSettings, fleet: Fleet) -> NDArray[Any]:
    film, (height, width) = np.zeros(1, FILM), camera.size
    dashboard = len(BARS) * max(round(height * DASHBOARD_SHARE / len(BARS)), 1)
    values = {
        "width": width,
        "height": height,
        "pitch": -(-width // WIDTH) * SLOT_BYTES,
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
