"""An env's link to the renderer, which is optional and is loaded only when it is asked for."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.camera.viewing import as_rgb
from slipangle.envs.core.batch import Batch
from slipangle.envs.core.sensor import Viewpoint
from slipangle.envs.races.settings import SELF, RaceSettings
from slipangle.envs.render.scene import (
    DEBUG_SIGNALS,
    DRAWN_SIGNALS,
    POSE_SIGNALS,
    STANDING_SIGNALS,
    TOWED_SIGNALS,
    CarShape,
    CarSignals,
    Entrant,
    Ghost,
    Race,
    RenderOptions,
    Scene,
    car_shape,
    check_seat,
)
from slipangle.physics.common.errors import import_extra
from slipangle.physics.fleet import Fleet
from slipangle.physics.tracks.track import Floats, Track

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
        self.has_camera = "camera" in settings.mounted
        if settings.render_mode in ("human", "rgb_array"):
            require_pygame()
        self._size, self._fps = settings.render_size, settings.control_hz
        self._options = settings.render_options
        check_seat(self._options.seat, batch.fleet.seating.grid)
        self.own_name = SELF
        """What the standings call the driver of a row."""
        self._drawn = [name for name in DRAWN_SIGNALS if name in batch.signal_names]
        self._renderer: Renderer | None = None
        self._window: Window | None = None
        self._shapes: dict[int, CarShape] = {}

    @property
    def window_closed(self) -> bool:
        return self._window is not None and self._window.closed

    def rendered(self, rows: Sequence[int]) -> list[Any]:
        """What `render` gives for each row."""
        if (mode := self._batch.settings.render_mode) == "state_pixels":
            return self.camera_pictures(rows)
        return self.frames(rows) if mode == "rgb_array" else [None] * len(rows)

    def camera_pictures(self, rows: Sequence[int]) -> list[NDArray[np.uint8]]:
        """What each row's camera sees, in colours for a person."""
        batch = self._batch
        batch.require_reset("render")
        camera, images = batch.settings.sensor("camera"), batch.sense()
        box: Any = batch.engine.observer.space
        if isinstance(images, dict):
            images, box = images[camera.key], box[camera.key]
        return [as_rgb(images[row], camera, float(box.high.flat[0])) for row in rows]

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
        batch, fleet, grid = self._batch, self._batch.fleet.whole, self._batch.fleet.seating.grid
        task = batch.task
        names: tuple[str, ...] = (*self._drawn, *task.all_statistics, *task.signals, *task.episode.places)
        names += STANDING_SIGNALS * (grid > 1) + DEBUG_SIGNALS * options.debug
        names += TOWED_SIGNALS * bool(fleet.fits[0].trailer) + ("rider_off",) * bool(fleet.models[0].rider)
        # Only ghosts need the rest of a batch, which may be large.
        is_whole, seats = options.ghosts or len(rows) == batch.num_envs, batch.fleet.seating.seats
        firsts = [row // len(seats) * grid for row in rows]
        cars = None if is_whole else np.add.outer(firsts, range(grid)).ravel()
        signals = _tamed(batch.telemetry(*names, rows=cars, all_cars=True))
        props = batch.signals(rows=np.array(rows)).moved_props() if fleet.props else None
        pictures = self.camera_pictures(rows) if options.debug and self.has_camera else [None] * len(rows)
        for number, (row, first) in enumerate(zip(rows, firsts, strict=True)):
            place, seat = first if is_whole else number * grid, seats[row % len(seats)]
            own = [{name: values[place + each] for name, values in signals.items()} for each in range(grid)]
            ghosts = self._ghosts(signals, first, options.ghosts) if options.ghosts else ()
            sensors = self.sensor_points(row) if options.debug else {}
            track, shape = fleet.tracks[int(own[0]["track_index"])], self._shape(fleet, first + seat)
            race = self._race(own, track) if grid > 1 else None
            scene = Scene(track, shape, own[seat], ghosts, sensors, race, seat, pictures[number])
            yield replace(scene, props=props[number]) if props else scene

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

    def _race(self, signals: Sequence[CarSignals], track: Track) -> Race:
        settings, fleet = cast(RaceSettings, self._batch.settings), self._batch.fleet.whole
        cars = tuple(
            Entrant(self._shape(fleet, seat), signals[seat], seat, self.own_name if name == SELF else name)
            for seat, name in enumerate(settings.driver_names)
        )
        return Race(cars, settings.laps if track.closed else 1, settings.max_wrecks)

    def _ghosts(self, signals: CarSignals, first: int, most: int) -> tuple[Ghost, ...]:
        """The cars on the same track as the one that is `first` in its race, and not in that race."""
        fleet = self._batch.fleet.whole
        names = POSE_SIGNALS + TOWED_SIGNALS * bool(fleet.fits[0].trailer)
        others = np.flatnonzero(signals["track_index"] == signals["track_index"][first])
        return tuple(
            Ghost(self._shape(fleet, other), {name: signals[name][other] for name in names})
            for other in others[(others < first) | (others >= first + fleet.seating.grid)][:most]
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
