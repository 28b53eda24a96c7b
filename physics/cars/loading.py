"""From a preset name, a TOML file or a table of settings to a checked `Car`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from slipangle.physics.cars.advice import TuningWarning, advice
from slipangle.physics.cars.car import Car
from slipangle.physics.errors import InputError, shown, suggestion
from slipangle.physics.files import existing_file
from slipangle.physics.settings import read_toml

CarSource = str | os.PathLike[str] | Car | Mapping[str, Any]
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
MAX_BASES = 16


def load_car(car: CarSource) -> Car:
    """Load and check a car.

    Args:
        car: A preset name, the path of a TOML file, the same tables as a dict, or a `Car`.
            A file or dict may name a preset or another file as its `base`.

    Raises:
        InputError: If a setting is unknown, missing or out of range, or the settings do not fit together.

    Warns:
        TuningWarning: Of settings that can be simulated but are probably a mistake.
    """
    if isinstance(car, Car | Mapping):
        checked = car if isinstance(car, Car) else Car(**_inherit(dict(car), Path(), MAX_BASES))
        for message in advice(checked):
            warnings.warn(message, TuningWarning, stacklevel=1)
        return checked
    path = _find("car", car, Path())
    values = {"name": path.stem} | read_toml(path)
    try:
        return load_car(Car(**_inherit(values, path.parent, MAX_BASES)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_cars(cars: CarSource | Sequence[CarSource]) -> tuple[Car, ...]:
    """Load one car, or each of a list."""
    if not isinstance(cars, list | tuple):
        return (load_car(cars),)  # type: ignore[arg-type]
    if not cars:
        raise InputError("car = [] must list at least one car")
    distinct = {id(car): car for car in cars}
    loaded = {key: load_car(car) for key, car in distinct.items()}
    return tuple(loaded[id(car)] for car in cars)


def _find(field: str, source: object, folder: Path) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{field} = {shown(source)} must be a preset name, a TOML file, a dict or a Car")
    if isinstance(source, str) and source in PRESETS:
        return PRESETS[source]
    if (path := existing_file(source, folder)) is None:
        hint = suggestion(source, PRESETS)
        raise InputError(f"{field} = {shown(os.fspath(source), 300)} is neither a file nor a preset; {hint}")
    return path


def _inherit(values: dict[str, Any], folder: Path, depth: int) -> dict[str, Any]:
    if not all(isinstance(key, str) for key in values):
        raise InputError(f"car has the keys {shown(list(values))}; each must be a name")
    if "base" not in values:
        return values
    base = values.pop("base")
    if depth == 0:
        raise InputError(f"base = {shown(base)} goes round in a circle, or through over {MAX_BASES} files")
    path = _find("base", base, folder)
    return Car.override(_inherit(read_toml(path), path.parent, depth - 1), values)
