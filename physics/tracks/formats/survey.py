"""What a track file or array says, in metres, before any repair."""

import io
import tokenize
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.building import MAX_COORDINATE
from slipangle.physics.tracks.track import MAX_BANK, Floats

MAX_POINTS = 200_000
MAX_SIDE = 500.0
"""m from the line to an edge."""
LIKELY_WIDTH = 50.0
"""m up to which an unnamed column may hold widths."""
WGS_84 = "+a=6378137 +es=6.69437999014e-3"
"""The ellipsoid as published. PROJ's own has more digits, which would change the last bits of every track."""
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
CENTRE_LINE = ("x", "y", "width_right", "width_left", "bank")
GEOMETRIES = ({"x", "y"}, {"lat", "lon"}, set(FLAT_EDGES))
"""The sets of columns that place a track."""


class Columns(NamedTuple):
    """What a reader found: values by name, in m and rad, and degrees for `lat` and `lon`."""

    values: Mapping[str, Floats]
    rows: NDArray[np.intp]
    """The number by which the user finds each point."""
    item: str = "row"
    notes: tuple[str, ...] = ()


class Survey(NamedTuple):
    """Points of the centre line in driving order, each with its cross-section."""

    points: Floats
    """(N, 3)."""
    sides: Floats | None
    """(N, 2): m to the left and the right edge."""
    bank: Floats


def to_survey(columns: Columns) -> Survey:
    _check(columns)
    values, zeros = columns.values, np.zeros(len(columns.rows))
    if values.keys() >= set(FLAT_EDGES):
        right, left = np.split(np.column_stack([values.get(name, zeros) for name in EDGES]), 2, axis=1)
        survey = _between(left, right)
        if "z" in values and "left_z" not in values:
            survey.points[:, 2] = values["z"]
        return survey._replace(bank=values.get("bank", survey.bank))
    x, y = (values["x"], values["y"]) if values.keys() >= {"x", "y"} else _project(values)
    return Survey(np.column_stack([x, y, values.get("z", zeros)]), _sides(values), values.get("bank", zeros))


def name_columns(table: Floats) -> tuple[str, ...]:
    """What the columns of a table with no names must be, from their number and values."""
    count = table.shape[1]
    if count in (2, 3):
        return ("x", "y", "z")[:count]
    if count in (4, 5) and could_be_widths(table[:, 2:4]):
        return CENTRE_LINE[:count]
    if count == 6:
        centre, inner, outer = np.split(table, 3, axis=1)
        if np.median(np.abs(inner + outer - 2 * centre)) < 0.25 * np.median(np.hypot(*(inner - outer).T)):
            return ("x", "y", *FLAT_EDGES)
        if could_be_widths(np.linalg.norm(table[:, :3] - table[:, 3:], axis=1)):
            return EDGES
    raise InputError(
        f"its {count} columns have no names and fit no known layout; save them as CSV under a header "
        "such as x,y,z,width_left,width_right,bank_rad"
    )


def could_be_widths(values: Floats) -> bool:
    return bool(np.mean((values > 0.0) & (values <= LIKELY_WIDTH)) > 0.95)


def check_count(count: int, spare: int = 0) -> None:
    if not 2 <= count <= MAX_POINTS + spare:
        raise InputError(
            f"has too {'few' if count < 2 else 'many'} points; a track needs from 2 to {MAX_POINTS:,}"
        )


def _check(columns: Columns) -> None:
    check_count(len(columns.rows))
    for pair in ({"width_left", "width_right"}, {"left_z", "right_z"}):
        if len(missing := pair - columns.values.keys()) == 1:
            raise InputError(f"has the column {(pair - missing).pop()} but not {missing.pop()}")
    for name, values in columns.values.items():
        low, high = RANGES.get(name, (-MAX_COORDINATE, MAX_COORDINATE))
        if len(wrong := np.flatnonzero(~((values >= low) & (values <= high)))):
            hint = " rad; name a column of degrees bank_deg" if name == "bank" else ""
            raise InputError(
                f"{columns.item} {columns.rows[wrong[0]]}: {name} = {values[wrong[0]]:g} must be a number "
                f"from {low:g} to {high:g}{hint}"
            )


def _sides(values: Mapping[str, Floats]) -> Floats | None:
    if "width_left" in values:
        return np.column_stack([values["width_left"], values["width_right"]])
    return np.outer(values["width"], [0.5, 0.5]) if "width" in values else None


def _between(one: Floats, other: Floats) -> Survey:
    """The road between two edges. Which is the left one follows from the direction of travel."""
    centre, across = 0.5 * (one + other), one - other
    heading = np.gradient(centre[:, 0] + 1j * centre[:, 1])
    chord = across[:, 0] + 1j * across[:, 1]
    # A pair of points need not lie square to the road. Repeated points have no heading to tell by.
    leftward = (chord * np.exp(-1j * np.angle(heading))).imag
    width = np.where(heading == 0.0, np.abs(chord), np.abs(leftward))
    hand = np.sign(leftward[heading != 0.0].sum())
    bank = np.arctan2(hand * across[:, 2], width)
    return Survey(centre, np.outer(width, [0.5, 0.5]), bank)


def _project(values: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """m east and north of the first point, on the plane that touches the Earth there."""
    from pyproj import Transformer  # Slow to import.

    lat, lon = np.radians(values["lat"]), np.radians(values["lon"] - values["lon"][0])
    steps = f"+step +proj=cart +step +proj=topocentric +lon_0=0 +lat_0={lat[0]:.17g}r"
    to_plane = Transformer.from_pipeline(f"+proj=pipeline {WGS_84} +over {steps}")
    east, north, _ = to_plane.transform(lon, lat, np.zeros_like(lat), radians=True)
    return east, north


def read_npy(data: bytes) -> Columns:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError, tokenize.TokenError):
        raise InputError("is cut short, or holds pickled objects; save a plain array of numbers") from None
    return read_array(array)


def read_array(array: NDArray[Any]) -> Columns:
    if array.ndim != 2 or not 2 <= array.shape[1] <= 6 or array.dtype.kind not in "fiu":
        raise InputError(
            f"has shape {array.shape} and type {array.dtype}; expected numbers, one row per point, such as "
            "(N, 2), (N, 3) or (N, 6)"
        )
    check_count(len(array))
    table = np.array(array, np.float64)
    if len(wrong := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise InputError(f"index {wrong[0]}: {table[wrong[0]].tolist()} must be finite numbers")
    return Columns(dict(zip(name_columns(table), table.T, strict=True)), np.arange(len(table)), "index")
