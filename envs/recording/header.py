"""What a recording says about itself, as JSON: the task, its settings, the cars and the columns."""

import dataclasses
import json
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import numpy as np

from slipangle.envs.core.batch import Batch
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.recording.columns import column_names, unit
from slipangle.envs.recording.observations import Watched
from slipangle.envs.render.scene import CarShape, car_shape
from slipangle.physics.common.archives import stamped

KIND = "recording"


def describe(batch: Batch, settings: EnvSettings, watched: Watched, columns: Iterable[str]) -> str:
    fleet, is_race = batch.fleet, batch.fleet.seating.grid > 1
    signals = {name: column_names(name, values.shape[1:]) for name, values in batch.telemetry().items()}
    units = {column: unit(name, column) for name, parts in signals.items() for column in parts}
    cars = {
        index: {"settings": fleet.models[index].stated(), "shape": _stored(car_shape(fleet.fits[index]))}
        for index in np.unique(
            fleet.whole.model_index if is_race else fleet.model_index[watched.rows]
        ).tolist()
    }
    header: dict[str, Any] = {
        "version": version("slipangle"),
        "task": batch.task.name,
        "env_id": batch.task.env_id,
        "settings": settings.model_dump(mode="json"),
        "cars": cars,
        "signals": signals,
        "units": {name: units.get(name, "") for name in columns},
    }
    if not (is_race or fleet.props):
        header["format_version"] = 1  # The second only adds races and props, so every release can read this.
    return stamped(KIND, header | ({"observations": watched.layout} if watched.layout else {}))


def _stored(shape: CarShape) -> Any:
    return json.loads(json.dumps(dataclasses.asdict(shape), default=lambda array: array.tolist()))


def read_shape(stored: dict[str, Any]) -> CarShape:
    """Fields that another release does not know are left out, and those that it adds keep their default."""
    values: dict[str, Any] = {}
    for field in dataclasses.fields(CarShape):
        if field.name in stored:
            value, is_array = stored[field.name], "ndarray" in str(field.type).lower()
            values[field.name] = (
                np.array(value) if is_array else tuple(value) if type(value) is list else value
            )
    if trailer := stored.get("trailer"):
        values["trailer"] = read_shape(trailer)
    return CarShape(**values)
