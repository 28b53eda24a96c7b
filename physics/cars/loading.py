"""From a preset name, a TOML file or a table of settings to a `Car`, or to a `Trailer`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slipangle.physics.cars.car import Car, Trailer
from slipangle.physics.common.errors import InputError, blaming, check_named, legible, shown, suggestion
from slipangle.physics.common.files import existing_file
from slipangle.physics.common.settings import read_toml

CarSource = str | os.PathLike[str] | Car | Mapping[str, Any]
TrailerSource = str | os.PathLike[str] | Trailer | Mapping[str, Any]
Kind = type[Car] | type[Trailer]
PRESETS, TRAILERS = (
    {path.stem: path for path in sorted(Path(__file__).parent.glob(f"{folder}/*.toml"))}
    for folder in ("presets", "presets/trailers")
)
MAX_BASES = 16


@contextmanager
def reading_car(source: CarSource) -> Iterator[Car]:
    """Gives the car. An `InputError` inside the block names the car's file."""
    if isinstance(source, Car | Mapping):
        yield source if isinstance(source, Car) else Car(**_inherit(Car, dict(source), Path(), MAX_BASES))
        return
    path = _find(Car, "car", source, Path())
    values = _named(path)
    with blaming(path):
        yield Car(**_inherit(Car, values, path.parent, MAX_BASES))


def with_trailer(car: Car, source: TrailerSource) -> Car:
    """The car with this trailer, in place of any of its own."""
    return Car(**car.stated() | {"trailer": _trailer(source, Path())})


def load_trailer(source: TrailerSource) -> Trailer:
    return Trailer(**_trailer(source, Path()))


def _trailer(source: object, folder: Path) -> dict[str, Any]:
    if isinstance(source, Trailer):
        return source.stated()
    if isinstance(source, Mapping):
        return _inherit(Trailer, dict(source), folder, MAX_BASES)
    path = _find(Trailer, "trailer", source, folder)
    values = _named(path)
    with blaming(path):
        return Trailer(**_inherit(Trailer, values, path.parent, MAX_BASES)).stated()


def _named(path: Path) -> dict[str, Any]:
    return {"name": legible(path.stem)} | read_toml(path)


def _find(kind: Kind, field: str, source: object, folder: Path) -> Path:
    presets = PRESETS if kind is Car else TRAILERS
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"{field} = {shown(source)} must be a preset name, a TOML file, a dict or a {kind.__name__}"
        )
    if isinstance(source, str) and source in presets:
        return presets[source]
    if (path := existing_file(source, folder, field)) is None:
        hint = suggestion(source, presets)
        raise InputError(f"{field} = {shown(os.fspath(source), 300)} is neither a file nor a preset; {hint}")
    return path


def _inherit(kind: Kind, values: dict[str, Any], folder: Path, depth: int) -> dict[str, Any]:
    check_named(kind.__name__.lower(), values)
    if kind is Car and values.get("trailer") is not None:
        values["trailer"] = _trailer(values["trailer"], folder)
    if "base" not in values:
        return values
    base = values.pop("base")
    if depth == 0:
        raise InputError(f"base = {shown(base)} goes round in a circle, or through over {MAX_BASES} files")
    path = _find(kind, "base", base, folder)
    return kind.override(_inherit(kind, read_toml(path), path.parent, depth - 1), values)
