"""An env's link to the renderer, which is optional and is loaded only when it is asked for."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.scene import CarShape, Scene, car_shape
from slipangle.envs.settings import EnvSettings
from slipangle.physics.errors import import_extra
from slipangle.physics.fleet import Fleet

if TYPE_CHECKING:
    from slipangle.envs.batch import Batch
    from slipangle.envs.render.renderer import Renderer
    from slipangle.envs.render.window import Window


def _require_pygame() -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import_extra("pygame", "render")


class Display:
    def __init__(self, settings: EnvSettings) -> None:
        if settings.render_mode is not None:
            _require_pygame()
        self._size, self._fps = settings.render_size, settings.control_hz
        self._renderer: Renderer | None = None
        self._window: Window | None = None
        self._shapes: dict[int, CarShape] = {}

    @property
    def window_closed(self) -> bool:
        return self._window is not None and self._window.closed

    def frames(self, batch: "Batch", rows: Sequence[int]) -> list[NDArray[np.uint8]]:
        """A picture of each row."""
        signals = batch.telemetry()
        return [self.draw(batch.fleet, signals, row) for row in rows]

    def draw(self, fleet: Fleet, signals: dict[str, NDArray[Any]], row: int) -> NDArray[np.uint8]:
        if self._renderer is None:
            _require_pygame()
            from slipangle.envs.render.renderer import Renderer

            self._renderer = Renderer(self._size)
        model = int(fleet.fit_index[row])
        if model not in self._shapes:
            self._shapes[model] = car_shape(fleet.fits[model])
        own = {name: np.nan_to_num(np.asarray(values[row], float)) for name, values in signals.items()}
        return self._renderer.frame(
            Scene(fleet.tracks[int(own["track_index"])], self._shapes[model], own), row
        )

    def show(self, frame: NDArray[np.uint8]) -> None:
        if self._window is None:
            from slipangle.envs.render.window import Window

            self._window = Window(self._size, self._fps)
        self._window.show(frame)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._renderer = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}
