"""Variants of a car, whose settings are spread over ranges that the user names."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.car import Car
from slipangle.physics.cars.derive import complete
from slipangle.physics.common.errors import InputError, shown, suggestion
from slipangle.physics.common.settings import Settings, mentioned_types
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.parts.state import CarState, Slots, World
from slipangle.physics.simd import Ints, Mask, Quad, formula, routine, slots, where

SURFACE_GRIP = "surface.grip"
"""A scale on the grip of every surface. It is no setting of the car, but is drawn with them."""
MIN_GRIP_SCALE, MAX_GRIP_SCALE = 0.01, 3.0
MAX_VARIANTS = 65_536

Ranges = tuple[tuple[str, Any, Any], ...]
"""A dotted name, and that setting's value at each end of its range."""


class Variants(NamedTuple):
    fits: list[PackedCar]
    values: dict[str, NDArray[Any]]
    """What was drawn, by dotted name and then by variant."""


def checked_ranges(given: object) -> dict[str, tuple[Any, Any]]:
    """The ranges of `randomize` as nested tuples of numbers, with any nested tables flattened."""
    if not isinstance(given, Mapping):
        raise InputError(f"randomize = {shown(given)} must be a dict like {{'chassis.mass': (900, 1300)}}")
    ranges: dict[str, tuple[Any, Any]] = {}
    for name, ends in given.items():
        if isinstance(ends, Mapping):  # TOML reads an unquoted dotted key as nested tables
            ranges |= checked_ranges({f"{name}.{key}": value for key, value in ends.items()})
        elif str(name).startswith("rider."):
            raise InputError(f"randomize: {name} cannot vary, since all cars of a batch share their [rider]")
        else:
            _number_type(name)
            ranges[name] = _checked_ends(name, ends)
    return ranges


def _checked_ends(name: str, ends: Any) -> tuple[Any, Any]:
    try:
        array = np.asarray(ends)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "fiu" or array.shape[:1] != (2,) or not np.isfinite(array).all():
        raise InputError(f"randomize: {name} = {shown(ends)} must be (low, high), two values of the setting")
    if array.ndim == 1 and array[0] > array[1]:
        raise InputError(f"randomize: {name} = {shown(ends)} must have its low end first")
    if name == SURFACE_GRIP and not (
        array.ndim == 1 and MIN_GRIP_SCALE <= array[0] <= array[1] <= MAX_GRIP_SCALE
    ):
        span = f"from {MIN_GRIP_SCALE:g} to {MAX_GRIP_SCALE:g}"
        raise InputError(f"randomize: {name} = {shown(ends)} must be scales {span}")
    return _tuples(array[0].tolist()), _tuples(array[1].tolist())


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _number_type(name: object) -> type:
    """`int` or `float`, for a setting that holds numbers."""
    if name == SURFACE_GRIP:
        return float
    kinds: list[Any] = [Car]
    for key in str(name).split("."):
        group = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Settings)), None)
        if group is not None and key.isdigit() and len(kinds) > 1:
            continue
        if group is None or key not in group.model_fields:
            raise InputError(f"randomize: {shown(name)} is not a setting{_hint(str(name), key, group)}")
        kinds = mentioned_types(group.model_fields[key].annotation)
    if float not in kinds and int not in kinds:
        raise InputError(f"randomize: {name} must name a setting that holds numbers")
    return float if float in kinds else int


def _hint(name: str, key: str, group: type[Settings] | None) -> str:
    """For a name whose part `key` is not in `group`."""
    if meant := _names_ending(name):
        return f"; did you mean {' or '.join(map(repr, meant))}?"
    if group is None:
        return ""
    return f"; {suggestion(key, [*group.model_fields, *([SURFACE_GRIP] if group is Car else ())])}"


def _names_ending(name: str) -> list[str]:
    """The dotted names of a setting that was given without its table."""
    return [
        f"{table}.{name}"
        for table, field in Car.model_fields.items()
        if any(name in getattr(kind, "model_fields", ()) for kind in mentioned_types(field.annotation))
    ]


@functools.lru_cache(maxsize=16)
def vary(car: Car, ranges: Ranges, count: int) -> Variants:
    """A Latin hypercube: each range is covered evenly, in an order that only its own name decides."""
    _fit_variant(car, {name: low for name, low, _ in ranges})
    _fit_variant(car, {name: high for name, _, high in ranges})
    values = {name: _spread(name, low, high, count) for name, low, high in ranges}
    drawn = [{name: each[index].tolist() for name, each in values.items()} for index in range(count)]
    return Variants([_fit_variant(car, changes) for changes in drawn], values)


def _spread(name: str, low: Any, high: Any, count: int) -> NDArray[Any]:
    shares = (np.random.RandomState(list(name.encode())).permutation(count) + 0.5) / count
    span = np.subtract(high, low)
    if _number_type(name) is int:
        return np.asarray(np.floor(low + shares * (span + 1)), int)
    return np.asarray(low + np.multiply.outer(shares, span))


def _fit_variant(car: Car, changes: dict[str, Any]) -> PackedCar:
    settings = {name: value for name, value in changes.items() if name != SURFACE_GRIP}
    try:
        sheet = complete(_with_settings(car, settings))
    except InputError as error:
        drawn = ", ".join(f"{name} = {shown(value)}" for name, value in settings.items())
        raise InputError(f"randomize: with {drawn}, car {car.name!r} is refused: {error}") from None
    wheels = (wheel._replace(grip=wheel.grip * changes.get(SURFACE_GRIP, 1.0)) for wheel in sheet.wheels)
    return PackedCar(sheet._replace(wheels=tuple(wheels)))


def _with_settings(car: Car, settings: dict[str, Any]) -> Car:
    changes = {name: value for name, value in settings.items() if not name.startswith("wheels.")}
    if len(changes) < len(settings):
        changes["wheels"] = wheels = [wheel.stated() for wheel in car.wheels or ()]
        for name in settings.keys() - changes.keys():
            _, index, key = [*name.split("."), ""][:3]
            if not index.isdigit() or int(index) >= len(wheels):
                raise InputError(
                    f"{name} must be wheels.N.{key or index}, for one of its {len(wheels)} [[wheels]]"
                )
            wheels[int(index)][key] = settings[name]
    return car.replace(changes) if changes else car


@formula
def _copy_quad(car: CarState, places: Slots, values: Quad, chosen: Mask) -> None:
    fields = slots(car)
    for place, value in zip(places, values, strict=True):
        fields[place] = where(chosen, value, fields[place])


@routine
def refit(car: CarState, world: World, variant: Ints, chosen: Mask) -> None:
    first = (car.spec.first_variant + variant) * world.varying_quads
    for quad in range(world.varying_quads):
        _copy_quad(car, world.varying_slots[quad], world.variants[first + quad], chosen)
