"""An env's link to the renderer, which is optional and is loaded only when it is asked for."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.batch import Batch
from slipangle.envs.core.sensor import Viewpoint
from slipangle.envs.render.scene import (
    DEBUG_SIGNALS,
    DRAWN_SIGNALS,
    POSE_SIGNALS,
    CarShape,
    CarSignals,
    Ghost,
    RenderOptions,
    Scene,
    car_shape,
)
from slipangle.physics.common.errors import import_extra
from slipangle.physics.fleet import Fleet
from slipangle.physics.tracks.track import Floats

if TYPE_CHECKING:
    from slipangle.envs.render.output.window import Window
    from slipangle.envs.render.renderer import Renderer

LARGEST_SIGNAL = 1e9


def require_pygame() -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import_extra("pygame", "render")


def _tamed(signals: dict[str, NDArray[Any]]) -> dict[str, NDArray[np.float64]]:
    """Floats that can be drawn, even those of a car that has diverged."""
    floats = {name: np.asarray(values, np.float64) for name, values in signals.items()}
    if np.abs(np.concatenate(list(floats.values()), axis=None)).max() < LARGEST_SIGNAL:
        return floats
    return {name: np.where(np.abs(values) < LARGEST_SIGNAL, values, 0.0) for name, values in floats.items()}


class Display:
    def __init__(self, batch: Batch) -> None:
        self._batch, settings = batch, batch.settings
        if settings.render_mode is not None:
            require_pygame()
        self._size, self._fps = settings.render_size, settings.control_hz
        self._options = settings.render_options
        self._renderer: Renderer | None = None
        self._window: Window | None = None
        self._shapes: dict[int, CarShape] = {}

    @property
    def window_closed(self) -> bool:
        return self._window is not None and self._window.closed

    def frames(self, rows: Sequence[int]) -> list[NDArray[np.uint8]]:
        """A picture of each row."""
        self._batch.require_reset("render")
        if self._renderer is None:
            require_pygame()
            from slipangle.envs.render.renderer import Renderer

            self._renderer = Renderer(self._size, self._options)
        scenes = self.scenes(rows, self._options)
        return [self._renderer.frame(scene, row) for row, scene in zip(rows, scenes, strict=True)]

    def scenes(self, rows: Sequence[int], options: RenderOptions) -> Iterator[Scene]:
        """All that a picture of each row needs."""
        batch = self._batch
        names = (
            *DRAWN_SIGNALS,
            *batch.task.all_statistics,
            *batch.task.signals,
            *DEBUG_SIGNALS * options.debug,
        )
        # Only ghosts need the rest of a batch, which may be large.
        is_whole = options.ghosts or len(rows) == batch.num_envs
        signals = _tamed(batch.telemetry(*names, rows=None if is_whole else np.array(rows)))
        for place, row in zip(rows if is_whole else range(len(rows)), rows, strict=True):
            own = {name: values[place] for name, values in signals.items()}
            ghosts = self._ghosts(batch.fleet, signals, row, options.ghosts) if options.ghosts else ()
            sensors = self.sensor_points(row) if options.debug else {}
            track = batch.fleet.tracks[int(own["track_index"])]
            yield Scene(track, self._shape(batch.fleet, row), own, ghosts, sensors)

    def sensor_points(self, row: int) -> dict[str, Floats]:
        """The points in the world at which one car's sensors look."""
        batch, rows = self._batch, np.array([row])
        signals = {name: values[0] for name, values in batch.telemetry(rows=rows).items()}
        wheelbase, height, droop = (
            batch.fleet.cars.read(path, rows)[0]
            for path in ("spec.wheelbase", "spec.ride_height", "wheels.spec.droop")
        )
        track, axle = batch.tracks[signals["track_index"]], (droop[-1, 0], 0.0, -height)
        view = Viewpoint(track, float(wheelbase), signals, batch.engine.readings(row), axle)
        return batch.engine.observer.points(view)

    def _ghosts(self, fleet: Fleet, signals: CarSignals, row: int, most: int) -> tuple[Ghost, ...]:
        others = np.flatnonzero(signals["track_index"] == signals["track_index"][row])
        return tuple(
            Ghost(self._shape(fleet, other), {name: signals[name][other] for name in POSE_SIGNALS})
            for other in others[others != row][:most]
        )

    def _shape(self, fleet: Fleet, row: int) -> CarShape:
        model = int(fleet.model_index[row])
        if model not in self._shapes:
            self._shapes[model] = car_shape(fleet.fits[model])
        return self._shapes[model]

    def show(self) -> None:
        """Under `render_mode="human"`, put the first row in the window."""
        if self._batch.settings.render_mode != "human":
            return
        frame = self.frames([0])[0]
        if self._window is None:
            from slipangle.envs.render.output.window import Window

            self._window = Window(self._size, self._fps)
        self._window.show(frame)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._renderer = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None, "_renderer": None}
