"""What the names in a track table's header mean."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.tracks.formats.columns import places_a_track

GEOMETRY_NAMES = "x and y, lat and lon, or left_x, left_y, right_x and right_y"
UNITS = {
    **dict.fromkeys(("m", "metres", "meters", "rad", "radians"), 1.0),
    **dict.fromkeys(("deg", "degrees", "°"), math.pi / 180.0),
    **dict.fromkeys(("ft", "feet"), 0.3048),
    **{"km": 1000.0, "cm": 0.01, "mm": 0.001, "inches": 0.0254},
}
FILLERS = {
    "tr",
    "track",
    "road",
    "bound",
    "boundary",
    "edge",
    "border",
    "centre",
    "center",
    "pos",
    "position",
}
FILLERS |= {"angle", "gps", "utm", "in", "total"}
SYNONYMS = {
    **dict.fromkeys(("east", "easting"), "x"),
    **dict.fromkeys(("north", "northing"), "y"),
    **dict.fromkeys(("height", "elevation", "elev", "ele", "alt"), "altitude"),
    **dict.fromkeys(("longitude", "lng", "long"), "lon"),
    **dict.fromkeys(("l", "inner"), "left"),
    **dict.fromkeys(("r", "outer"), "right"),
    **{"latitude": "lat", "w": "width", "banking": "bank"},
}
NAMES = ["x", "y", "z", "altitude", "lat", "lon", "bank", "width", "width_left", "width_right"]
NAMES += [f"{side}_{axis}" for side in ("left", "right") for axis in "xyz"]
BY_WORDS = {frozenset(name.split("_")): name for name in NAMES}
BY_WORDS |= {frozenset((side, "altitude")): f"{side}_z" for side in ("left", "right")}
QUALIFIERS = {"local", "world", "global", "map", "coord", "coordinate", "point", "pose", "field", "ref"}
QUALIFIERS |= {"enu", "odom", "waypoint", "wp", "location", "loc", "cone", "gnss", "msl", "car", "decimal"}
"""Words that count as fillers only in a header that names no track without them."""
JOINED_AXIS = re.compile(r"(p|c|pos)([xyz])")


class Heading(NamedTuple):
    name: str
    unit: float
    """What turns the column's values into m or rad, or into degrees for `lat` and `lon`."""


def read_titles(titles: Sequence[str]) -> dict[int, Heading]:
    """Our columns by their places, or none if they would not place a track."""
    for loosely in False, True:
        used = {
            place: heading for place, title in enumerate(titles) if (heading := read_heading(title, loosely))
        }
        if places_a_track([heading.name for heading in used.values()]):
            return used
    return {}


def given_titles(names: str, count: int) -> list[str]:
    """From the option `columns`, for a table of so many."""
    titles = [name.strip() for name in names.split(",")]
    if len(titles) > count:
        raise InputError(f"columns = {shown(names)} has {len(titles)} names, for {count} columns")
    if not read_titles(titles):
        raise InputError(f"columns = {shown(names)} must name {GEOMETRY_NAMES}")
    return titles


def read_heading(cell: str, loosely: bool = True) -> Heading | None:
    """The column that a cell such as `w_tr_left_m` or `Left X (ft)` names, if it is one of ours."""
    words = re.findall(r"[^\W_]+|[°%]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell.lstrip("%")).lower())
    if loosely:
        words = [
            joined[2] if (joined := JOINED_AXIS.fullmatch(word)) else word
            for word in words
            if word not in QUALIFIERS
        ]
    if words[-1:] == ["in"]:  # Elsewhere it is a filler, as in "x in m".
        words[-1] = "inches"
    meant = frozenset(SYNONYMS.get(word, word) for word in words if word not in FILLERS and word not in UNITS)
    name = BY_WORDS.get(meant)
    # The inside of a track may be on either hand. Edges show which, and widths do not.
    if name is None or ("width" in meant and {"inner", "outer"} & set(words)):
        return None
    unit = next((UNITS[word] for word in words if word in UNITS), 1.0)
    if name in ("lat", "lon"):
        unit = math.degrees(1.0) if {"rad", "radians"} & set(words) else 1.0
    return Heading(name, -unit if re.fullmatch("-[xyz]", cell) else unit)


def fits_unit(title: str, cell: str) -> bool:
    """Whether a cell below a title of ours is blank, or a unit that the title does not contradict."""
    alone, joined = read_heading(title), read_heading(f"{title} {cell}")
    if alone is None or joined is None:
        return False
    stated = read_heading(f"{alone.name} {cell}")
    return joined == stated or not cell.strip("[]()-")
