"""Mounts an env's sensors, and makes its observations from what they read."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from slipangle.envs.core.arrays import as_space
from slipangle.envs.core.disturbances import History, Lag, Lookup, Noise, hold_back
from slipangle.envs.core.entries import BOUND
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.lifecycle import new_array, note_array, read_sensors
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.rules import MAX_SENSORS, Mount, Rules, Stores, env_at
from slipangle.envs.core.sensor import MAX_OBSERVATIONS, STATE, Sensor, Viewpoint
from slipangle.envs.core.settings import EnvSettings, is_built_in
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.races.seating import Seating
from slipangle.physics.simd import (
    WIDTH,
    Blocks,
    Code,
    Lanes,
    Matrix,
    Row,
    everyone,
    kernel,
    pack_table,
    run_blocks,
    store_rows,
)
from slipangle.physics.tracks.track import Floats

Observations = Any
"""By env: an array, or a dict of arrays."""
MAX_ARRAY_BYTES = 2 * 2**30
"""Of one sensor, for a whole batch."""
OWN_ACTION = "last_action"
"""A driver knows what it did, at once and exactly."""


@kernel
def _read_array(stores: Blocks[Stores], place: int, final: bool, out: Matrix, start: int, stop: int) -> None:
    values, kept = new_array().values, ~everyone() if final else everyone()
    for block in range(start, stop):
        read_sensors(env_at(stores[0], block), place, place + 1, values, kept)
        store_rows(out, block, values)


class Observer:
    """Sensors with entries share one row, which the step's kernel fills. The others are read after it."""

    def __init__(self, rig: Rig, settings: EnvSettings, rules: Blocks[Rules], fleet: Fleet) -> None:
        sensors: list[Sensor] = [_checked(settings.sensor(name), rig) for name in settings.mounted]
        self._in_row = [sensor for sensor in sensors if not sensor.shape]
        self.names = tuple(f"{sensor.name}.{name}" for sensor in self._in_row for name in sensor.names(rig))
        """Of the row."""
        if len(self.names) > MAX_OBSERVATIONS or len(sensors) > MAX_SENSORS:
            limit = f"at most {MAX_SENSORS} sensors, with {MAX_OBSERVATIONS:,} entries in all"
            raise InputError(f"sensors = {shown(settings.sensors)} must list {limit}")
        self._owners = np.array([name.partition(".")[0] for name in self.names], str)
        self._seating = fleet.seating
        self.arrays = [sensor for sensor in sensors if sensor.shape]
        self._finishers = {sensor.name: sensor.finisher(fleet) for sensor in self.arrays}
        self.histories: dict[str, Blocks[History]] = {}
        """Of each sensor that is late."""
        for place, sensor in enumerate(self._in_row + self.arrays):
            _mount(rules, f"sensors.{place}.", sensor, rig, fleet)
            if not sensor.shape:
                rules.write(f"sensors.{place}.first", np.argmax(self._owners == sensor.name))
            if settings.lags[1] and sensor.name != OWN_ACTION:
                lag = len(sensor.names(rig)) or self._finishers[sensor.name].width, settings.lags[1] + 1
                self.histories[sensor.name] = _history(rules, f"sensors.{place}.", *lag, fleet.seating)
        if self.arrays and settings.lags[1]:
            rules.link("note_array", Code(note_array, (CarState, World, Episode, Mount, History, Lookup)))
        rules.write("sensor_count", len(self._in_row))
        rules.write("mount_count", len(sensors))
        rules.write("observation_count", len(self.names))
        self._write_noise(rules, settings)
        boxes = {sensor.key or sensor.name: self._finishers[sensor.name].box for sensor in self.arrays}
        self.space = as_space(self._joined(Box(-BOUND, BOUND, (len(self.names),), np.float32), boxes))

    def complete(
        self, rows: Matrix, stores: Blocks[Stores], threads: int, ended: NDArray[np.intp] | None = None
    ) -> Observations:
        """The observations of the cars in `stores`, given their rows.

        With `ended`, they are the final ones of those rows, and the others are unset. Read them first: the
        start of the next episode clears what late sensors remember.
        """
        arrays, wanted = {}, np.arange(len(rows)) if ended is None else ended
        for place, sensor in enumerate(self.arrays, len(self._in_row)):
            finish = self._finishers[sensor.name]
            values = np.empty((self._seating.lane_count, finish.width), np.float32)
            run_blocks(
                _read_array, -(-len(values) // WIDTH), threads, stores, place, ended is not None, values
            )
            arrays[sensor.key or sensor.name] = finish(self._seating.by_row(values), wanted, threads)
        return self._joined(rows, arrays)

    def points(self, view: Viewpoint) -> dict[str, Floats]:
        """The points in the world at which one car's sensors look."""
        found: dict[str, Floats] = {}
        for sensor in self._in_row:
            found |= sensor.points(view._replace(readings=view.readings[self._owners == sensor.name]))
        return found

    def _joined(self, row: Any, arrays: dict[str, Any]) -> Any:
        parts = ({STATE: row} if self.names else {}) | arrays
        return parts if len(parts) > 1 else parts.popitem()[1]

    def _write_noise(self, rules: Blocks[Rules], settings: EnvSettings) -> None:
        noise = settings.observation_noise
        by_sensor = noise if isinstance(noise, dict) else dict.fromkeys({*self._owners} - {OWN_ACTION}, noise)
        for name in sorted(by_sensor.keys() - {*self._owners}):
            raise InputError(f"observation_noise cannot reach {name!r}, an array; draw now.random() in it")
        deviations = [by_sensor.get(owner, 0.0) for owner in self._owners]
        rules.write("noisy", any(deviations))
        rules.link("noise", pack_table(Noise, deviation=deviations or 0.0))


def check_room(settings: EnvSettings, count: int) -> None:
    """That a step's arrays fit in memory, before any is taken."""
    for sensor in map(settings.sensor, settings.mounted):
        if is_built_in(type(sensor)) and sensor.shape:
            most = MAX_ARRAY_BYTES // (math.prod(sensor.shape) * np.dtype(sensor.dtype).itemsize)
            if count > most:
                raise InputError(
                    f"num_envs = {count:,} needs {count / most * MAX_ARRAY_BYTES / 2**30:,.1f} GiB for the "
                    f"{sensor.name} in each step, and at most {MAX_ARRAY_BYTES >> 30} are allowed; take at "
                    f"most {most:,} envs, or a smaller size"
                )


def _mount(rules: Blocks[Rules], path: str, sensor: Sensor, rig: Rig, fleet: Fleet) -> None:
    rules.link(f"{path}read", sensor.code(rig))
    if (numbers := sensor.numbers(fleet)) is not None:
        rules.link(f"{path}numbers", numbers)


def _history(rules: Blocks[Rules], path: str, width: int, ages: int, seating: Seating) -> Blocks[History]:
    """Make the sensor at `path` a late one."""
    rules.link("hold_back", Code(hold_back, (Lag, History, Lookup, Row[Lanes])))
    rules.write(f"{path}lag.width", width)
    rules.write(f"{path}lag.ages", ages)
    rules.link(f"{path}histories", histories := seating.blocks(History, width * ages))
    return histories


def _checked(sensor: Sensor, rig: Rig) -> Sensor:
    owner, shape, names = type(sensor).__name__, sensor.shape, sensor.names(rig)
    if bool(shape) == bool(names) or isinstance(sensor.entries, str):
        raise InputError(f'{owner} must have either entries = ("a", "b", ...) or a shape such as (8, 8)')
    is_shape = isinstance(shape, tuple) and all(isinstance(side, int) and side > 0 for side in shape)
    if not is_shape:
        raise InputError(f"{owner}.shape = {shown(shape)} must be a tuple of whole numbers above zero")
    try:
        fits = np.dtype(sensor.dtype).kind in "fiub" if shape else np.dtype(sensor.dtype) == np.float32
    except TypeError:
        fits = False
    if not fits:
        raise InputError(f"{owner}.dtype = {shown(sensor.dtype)} must be of numbers, and needs a shape")
    return sensor


def by_part(function: Any, *observations: Observations) -> Observations:
    """Apply a function to the arrays of some observations."""
    if isinstance(observations[0], dict):
        return {key: function(*(each[key] for each in observations)) for key in observations[0]}
    return function(*observations)


def row_of(observations: Observations, row: int) -> Observations:
    """A copy of one env's."""
    return by_part(lambda values: values[row].copy(), observations)
