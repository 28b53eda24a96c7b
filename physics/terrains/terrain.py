"""A terrain: open ground with no route, as heights on a square grid."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slipangle.physics.common.archives import pack_arrays, reading, unpack_arrays
from slipangle.physics.common.errors import (
    InputError,
    blaming,
    check_choice,
    check_named,
    check_numbers,
    legible,
    shown,
)
from slipangle.physics.tracks.props import Placed, Prop, Region, with_added
from slipangle.physics.tracks.samples import Codes, Floats, copy_numbers
from slipangle.physics.tracks.surfaces import SURFACE_NAMES
from slipangle.physics.tracks.track import check_placed, checked_pair, placed_from, placed_on, save_bytes

KIND = "terrain"
MAX_SIDE = 4097
"""Points. float32 counts the cells of such a square exactly."""
MIN_SPACING, MAX_SPACING = 0.005, 100.0
MAX_HEIGHT = 9000.0
"""m. Survey files mark missing heights with numbers beyond it."""
MAX_ORIGIN = 1e8
MAX_SAVED_BYTES = 10 * MAX_SIDE**2


@dataclass(frozen=True, eq=False, repr=False)
class Terrain:
    """Heights at the points of a square grid, bilinear between them, with a wall all round the edge.

    The arrays are read-only copies.
    """

    heights: Floats
    """m. `heights[j, i]` lies `i` steps along x from the origin, and `j` steps along y."""
    spacing: float
    """m between points."""
    surface: Any = "grass"
    """A name, or an array like `heights` of names or of positions in `SURFACE_NAMES`, which it becomes.
    A cell has the surface of its corner nearest the origin."""
    origin: tuple[float, float] = (0.0, 0.0)
    """x and y of `heights[0, 0]`."""
    name: str = "terrain"
    props: tuple[Prop, ...] = ()
    regions: tuple[Region, ...] = ()
    """These two are placed by `x` and `y`."""
    marks: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """Places that a task asks for, by name: x, y, and a heading in degrees from the x axis."""
    source: Any = field(default=None, init=False)
    """If it is as a file gave it: that file, or a dict of the arguments of `load_terrain`."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise InputError(f"name = {shown(self.name)} must be a string")
        heights = checked_heights(self.heights)
        vars(self).update(
            heights=heights,
            spacing=check_spacing(self.spacing),
            surface=_checked_surface(self.surface, heights.shape),
            origin=tuple(check_numbers("origin", self.origin, (2,), -MAX_ORIGIN, MAX_ORIGIN).tolist()),
            name=legible(self.name),
        )
        self.heights.flags.writeable = self.surface.flags.writeable = False
        check_placed(self, self._check_placed)
        check_named("marks", self.marks)
        vars(self)["marks"] = {name: self._checked_mark(name, mark) for name, mark in self.marks.items()}

    def _check_placed(self, thing: Placed) -> None:
        if thing.x is not None and thing.y is not None:
            self._check_inside(thing.x, thing.y)
        elif not isinstance(thing, Region) or thing.size:
            raise InputError("needs x and y on a terrain, in place of distance and offset")

    def _checked_mark(self, name: str, mark: Any) -> tuple[float, float, float]:
        if np.ndim(np.asarray(mark, object)) != 1:
            raise InputError(f"marks[{name!r}] = {shown(mark)} must be x, y and a heading")
        x, y, heading = check_numbers(f"marks[{name!r}]", mark, (3,)).tolist()
        with blaming(f"marks[{name!r}]"):
            self._check_inside(x, y)
        return x, y, heading

    def _check_inside(self, x: float, y: float) -> None:
        for name, value, first, size in zip("xy", (x, y), self.origin, self.size, strict=True):
            if not first <= value <= first + size:
                raise InputError(
                    f"has {name} = {value:.10g}, on a terrain from {first:.10g} to {first + size:.10g}"
                )

    def __reduce__(self) -> tuple[Any, ...]:
        given = tuple(getattr(self, each.name) for each in fields(self) if each.init)
        return type(self), given, {"source": self.source}

    @property
    def size(self) -> tuple[float, float]:
        """m along x and along y."""
        rows, columns = self.heights.shape
        return (columns - 1) * self.spacing, (rows - 1) * self.spacing

    @property
    def cell_count(self) -> int:
        return int(self.heights[1:, 1:].size)

    def ground_height(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """m, the z of the ground, which is level beyond the edge. The two arguments broadcast."""
        rows, columns = self.heights.shape
        xs, ys = checked_pair(x=x, y=y)
        column, across = _cell_along((xs - self.origin[0]) / self.spacing, columns)
        row, along = _cell_along((ys - self.origin[1]) / self.spacing, rows)
        near, far = (
            self.heights[each, column] * (1 - across) + self.heights[each, column + 1] * across
            for each in (row, row + 1)
        )
        return np.asarray(near * (1 - along) + far * along)

    def with_props(self, *added: Prop | Region) -> "Terrain":
        """A copy with more props, or regions."""
        changes: dict[str, Any] = with_added(self, added)
        return replace(self, **changes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file from which `load_terrain` gives this very terrain."""
        save_bytes(terrain_to_bytes(self), path)

    def __repr__(self) -> str:
        return "Terrain({!r}, {:g} by {:g} m)".format(self.name, *self.size)


def _cell_along(steps: Floats, points: int) -> tuple[Any, Floats]:
    inside = np.clip(steps, 0, points - 1)
    cell = np.minimum(inside.astype(np.intp), points - 2)
    return cell, inside - cell


def check_spacing(spacing: object) -> float:
    return float(check_numbers("spacing", spacing, (), MIN_SPACING, MAX_SPACING))


def check_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or not 2 <= min(shape) <= max(shape) <= MAX_SIDE:
        raise InputError(f"{name} has shape {shape}; expected rows and columns, 2 to {MAX_SIDE:,} of each")


def checked_heights(given: Any) -> Floats:
    if isinstance(given, np.ndarray):
        check_shape("heights", given.shape)
        if given.dtype.kind == "c" or np.ma.is_masked(given):
            raise InputError("heights must hold a real number at every point; fill in those that are masked")
    heights = np.ascontiguousarray(copy_numbers("heights", given))
    check_shape("heights", heights.shape)
    check_numbers("heights", heights, heights.shape, -MAX_HEIGHT, MAX_HEIGHT)
    return heights


def _checked_surface(given: Any, shape: tuple[int, ...]) -> Codes:
    if isinstance(given, str):
        return np.full(shape, SURFACE_NAMES.index(check_choice("surface", given, SURFACE_NAMES)), np.uint8)
    try:
        values = np.asarray(given)
    except ValueError:
        values = np.empty(0)
    if values.shape != shape or values.dtype.kind not in "iuU":
        raise InputError(f"surface = {shown(given)} must be a name, or {shape} names or whole numbers")
    if values.dtype.kind == "U":
        names, places = np.unique(values, return_inverse=True)
        codes = [SURFACE_NAMES.index(check_choice("surface", str(name), SURFACE_NAMES)) for name in names]
        values = np.take(codes, places).reshape(shape)
    return check_numbers("surface", values, shape, 0, len(SURFACE_NAMES) - 1).astype(np.uint8, order="C")


def furniture_of(terrain: Terrain) -> dict[str, Any]:
    """Its props, regions and marks as plain values, if it has any."""
    return placed_on(terrain) | ({"marks": terrain.marks} if terrain.marks else {})


def terrain_to_bytes(terrain: Terrain) -> bytes:
    """The content of a saved terrain's file."""
    header = {"name": terrain.name, "spacing": terrain.spacing, "origin": terrain.origin}
    header |= furniture_of(terrain)
    return pack_arrays(KIND, header, {"heights": terrain.heights, "surface": terrain.surface})


def terrain_from_bytes(data: bytes, source: str | Path = KIND) -> Terrain:
    """The terrain that `terrain_to_bytes` stored. Messages call the data `source`."""
    with reading(source, KIND):
        header, arrays = unpack_arrays(data, KIND, MAX_SAVED_BYTES)
        shape = arrays["heights"], header["spacing"], arrays["surface"], header["origin"]
        return Terrain(*shape, name=header["name"], marks=header.get("marks", {}), **placed_from(header))
