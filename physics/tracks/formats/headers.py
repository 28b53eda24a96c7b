"""What the names in a track table's header mean."""

import math
import re
from typing import NamedTuple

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
    **dict.fromkeys(("height", "elevation", "ele", "altitude", "alt"), "z"),
    **dict.fromkeys(("longitude", "lng", "long"), "lon"),
    **dict.fromkeys(("l", "inner"), "left"),
    **dict.fromkeys(("r", "outer"), "right"),
    **{"latitude": "lat", "w": "width", "banking": "bank"},
}
NAMES = ["x", "y", "z", "lat", "lon", "bank", "width", "width_left", "width_right"]
NAMES += [f"{side}_{axis}" for side in ("left", "right") for axis in "xyz"]
BY_WORDS = {frozenset(name.split("_")): name for name in NAMES}


class Heading(NamedTuple):
    name: str
    unit: float
    """What turns the column's values into m or rad."""


def read_heading(cell: str) -> Heading | None:
    """The column that a cell such as `w_tr_left_m` or `Left X (ft)` names, if it is one of ours."""
    words = re.findall(r"[^\W_]+|[°%]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())
    if words[-1:] == ["in"]:  # Elsewhere it is a filler, as in "x in m".
        words[-1] = "inches"
    meant = frozenset(SYNONYMS.get(word, word) for word in words if word not in FILLERS and word not in UNITS)
    name = BY_WORDS.get(meant)
    # The inside of a track may be on either hand. Edges show which, and widths do not.
    if name is None or ("width" in meant and {"inner", "outer"} & set(words)):
        return None
    unit = next((UNITS[word] for word in words if word in UNITS), 1.0)
    return Heading(name, 1.0 if name in ("lat", "lon") else unit)


def fits_unit(title: str, cell: str) -> bool:
    """Whether a cell below a title of ours is blank, or a unit that the title does not contradict."""
    alone, joined = read_heading(title), read_heading(f"{title} {cell}")
    if alone is None or joined is None:
        return False
    stated = read_heading(f"{alone.name} {cell}")
    return joined == stated or not cell.strip("[]()-")
