"""What every reader gives: the numbers of a file by name, before any repair."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.building import MAX_COORDINATE
from slipangle.physics.tracks.samples import MAX_BANK
from slipangle.physics.tracks.track import Floats

MAX_POINTS = 200_000
MAX_SIDE = 500.0
"""m from the line to an edge."""
RANGES = {
    "lat": (-90.0, 90.0),
    "lon": (-180.0, 360.0),
    "width": (0.0, 2 * MAX_SIDE),
    "width_left": (0.0, MAX_SIDE),
    "width_right": (0.0, MAX_SIDE),
    "bank": (-MAX_BANK, MAX_BANK),
}
EDGES = ("right_x", "right_y", "right_z", "left_x", "left_y", "left_z")
FLAT_EDGES = ("right_x", "right_y", "left_x", "left_y")
GEOMETRIES = ({"x", "y"}, {"lat", "lon"}, set(FLAT_EDGES))
"""The sets of columns that place a track."""


class Columns(NamedTuple):
    values: Mapping[str, Floats]
    """In m and rad, and degrees for `lat` and `lon`; NaN where missing. With `edge`, 0 or 1, the points are
    two lines; with `cone`, a position in `CONE_COLOURS`, they are cones."""
    rows: NDArray[np.intp]
    """The number by which the user finds each point."""
    item: str = "row"
    notes: tuple[str, ...] = ()
    barriers: Floats | None = None
    """Of an occupancy map, as in a `Track`. With none that is solid, its edges are walls."""

    def only(self, kept: NDArray[np.bool_]) -> "Columns":
        return self._replace(
            values={name: each[kept] for name, each in self.values.items()}, rows=self.rows[kept]
        )


def places_a_track(names: Collection[str]) -> bool:
    return any(geometry <= set(names) for geometry in GEOMETRIES)


def may_be_missing(name: str, names: Collection[str]) -> bool:
    """A receiver loses its fix or its altitude, and one edge has fewer points than the other."""
    return name in ("z", "altitude", "lat", "lon", *EDGES) or (name in ("x", "y") and "lat" in names)


def check_count(count: int, spare: int = 0) -> None:
    if not 2 <= count <= MAX_POINTS + spare:
        raise InputError(
            f"has too {'few' if count < 2 else 'many'} points; a track needs from 2 to {MAX_POINTS:,}"
        )


def check_columns(columns: Columns) -> None:
    check_count(len(columns.rows))
    for pair in ({"width_left", "width_right"}, {"left_z", "right_z"}):
        if len(missing := pair - columns.values.keys()) == 1:
            raise InputError(f"has the column {(pair - missing).pop()} but not {missing.pop()}")
    for name, values in columns.values.items():
        low, high = RANGES.get(name, (-MAX_COORDINATE, MAX_COORDINATE))
        if len(wrong := np.flatnonzero((values < low) | (values > high))):
            hint = " rad; name a column of degrees bank_deg" if name == "bank" else ""
            raise InputError(
                f"{columns.item} {columns.rows[wrong[0]]}: {name} = {values[wrong[0]]:g} must be a number "
                f"from {low:g} to {high:g}{hint}"
            )


def tally(notes: list[str], verb: str, count: int, thing: str, rest: str = "", kind: type[str] = str) -> None:
    if count:
        notes.append(kind(f"{verb} {count:,} {thing}{'s' * int(count > 1)}{rest}"))
