"""From a preset name, a TOML file or a table of settings to a `Car`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, blaming, check_named, legible, shown, suggestion
from slipangle.physics.common.files import existing_file
from slipangle.physics.common.settings import read_toml

CarSource = str | os.PathLike[str] | Car | Mapping[str, Any]
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
MAX_BASES = 16


@contextmanager
def reading_car(source: CarSource) -> Iterator[Car]:
    """Gives the car. An `InputError` inside the block names the car's file."""
    if isinstance(source, Car | Mapping):
        yield source if isinstance(source, Car) else Car(**_inherit(dict(source), Path(), MAX_BASES))
        return
    path = _find("car", source, Path())
    values = {"name": legible(path.stem)} | read_toml(path)
    with blaming(path):
        yield Car(**_inherit(values, path.parent, MAX_BASES))


def _find(field: str, source: object, folder: Path) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{field} = {shown(source)} must be a preset name, a TOML file, a dict or a Car")
    if isinstance(source, str) and source in PRESETS:
        return PRESETS[source]
    if (path := existing_file(source, folder, field)) is None:
        hint = suggestion(source, PRESETS)
        raise InputError(f"{field} = {shown(os.fspath(source), 300)} is neither a file nor a preset; {hint}")
    return path


def _inherit(values: dict[str, Any], folder: Path, depth: int) -> dict[str, Any]:
    check_named("car", values)
    if "base" not in values:
        return values
    base = values.pop("base")
    if depth == 0:
        raise InputError(f"base = {shown(base)} goes round in a circle, or through over {MAX_BASES} files")
    path = _find("base", base, folder)
    return Car.override(_inherit(read_toml(path), path.parent, depth - 1), values)
