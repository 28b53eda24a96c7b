"""ROS occupancy maps. The route is the line midway between the largest island and the walls round it."""

import io
import warnings
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.common.files import existing_file, read_bytes
from slipangle.physics.common.settings import Settings
from slipangle.physics.tracks.formats.columns import Columns, tally
from slipangle.physics.tracks.formats.matching import evenly
from slipangle.physics.tracks.formats.outlines import Cells, outlines, smooth_outlines
from slipangle.physics.tracks.formats.polylines import distances, in_plan
from slipangle.physics.tracks.formats.smoothing import filtered
from slipangle.physics.tracks.track import SEEN, SOLID, Complexes, Floats

MAX_IMAGE_BYTES = 200_000_000
SPECK, NARROWEST = 0.15, 0.3
"""m. Anything smaller that stands free is noise, and no car fits through a narrower gap."""
OUTSIDE_SHARE = 0.25
"""Free space that takes up more of the image's border is outside the walls."""
LEAST_ISLAND = 1.0
"""Road widths across. A smaller one is a pillar in a room."""
STEP, ROUNDING = 0.125, 0.25
"""Road widths between points, and over which the corners of the line are rounded."""
UNKNOWN_GREY, HALF_OCCUPIED, TRIED_SPACES = 205, 0.495, 8


class MapFile(Settings):
    model_config = ConfigDict(extra="ignore")

    image: str
    resolution: float = Field(ge=1e-3, le=100)
    origin: Annotated[tuple[float, ...], Field(min_length=2, max_length=3)] = (0.0, 0.0)
    negate: Literal[0, 1] = 0
    free_thresh: float = Field(0.196, ge=0, le=1)
    occupied_thresh: float = Field(0.65, ge=0, le=1)
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    def place(self, cells: Complexes) -> Complexes:
        """Where the middles of cells lie, from column + i row."""
        x, y, yaw = (*self.origin, 0.0)[:3]
        return np.asarray(x + 1j * y + np.exp(1j * yaw) * self.resolution * (cells + 0.5 + 0.5j))


def is_occupancy_map(document: Any) -> bool:
    return isinstance(document, dict) and "image" in document


def read_occupancy_map(document: dict[str, Any], folder: Path) -> Columns:
    stated, notes = MapFile(**{str(name): value for name, value in document.items()}), list[str]()
    free, occupied = _cells(stated, folder)
    specks = _specks(free, stated.resolution, notes)
    loop = _loop(_without_cracks(free | specks, stated.resolution))
    plan = stated.place(in_plan(loop))
    table = np.column_stack([plan.real, plan.imag, stated.resolution * loop[:, 2:]])
    # A robot starts at the origin of its map, and looks along x.
    table = np.roll(table, -abs(plan).argmin(), axis=0)
    table = np.vstack([table, table[:1]])
    if table[1, 0] < table[-2, 0]:
        table = table[::-1, [0, 1, 3, 2]]
    notes.append("Laid the road round the map's largest island, from the point nearest its origin")
    values = dict(zip(("x", "y", "width_left", "width_right"), table.T, strict=True))
    barriers = _barriers(stated, occupied, specks, loop)
    return Columns(values, np.arange(1, len(table) + 1), "point", tuple(notes), barriers)


def _barriers(stated: MapFile, occupied: Cells, specks: Cells, loop: Floats) -> Floats:
    """The walls round the floor that the loop lies on, and the specks on it. Unknown cells are floor too."""
    from scipy import ndimage

    spaces, _ = ndimage.label(~occupied | specks)
    column, row = np.rint(loop[loop[:, 2:].min(axis=1).argmax(), :2]).astype(np.intp)
    floor = spaces == spaces[row, column]
    seen, solid = outlines(floor & ~occupied), smooth_outlines(floor)
    ends = stated.place(np.concatenate([seen, solid])).view(np.float64)
    return np.column_stack([ends, np.repeat([SEEN, SOLID], [len(seen), len(solid)])])


def _cells(stated: MapFile, folder: Path) -> tuple[Cells, Cells]:
    """The free ones, and the occupied."""
    from PIL import Image

    # map_saver writes the path that the image had on the robot.
    path = existing_file(stated.image, folder) or existing_file(PureWindowsPath(stated.image).name, folder)
    if path is None:
        raise InputError(f"image = {shown(stated.image, 300)} is not a file; put it beside the map")
    data = io.BytesIO(read_bytes(path, MAX_IMAGE_BYTES))
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(data, formats=("PNG", "PPM", "BMP", "JPEG"))
        grey = np.asarray(image) >> 8 if image.mode.startswith("I") else np.asarray(image.convert("L"))
    except (OSError, SyntaxError, ValueError):
        raise InputError(f"{path.name} is not a whole PNG, PGM, BMP or JPEG image") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"{path.name} has more than the limit of {Image.MAX_IMAGE_PIXELS:,} cells") from None
    shades = np.arange(256)
    occupancy = shades / 100 if stated.mode == "raw" else shades / 255 if stated.negate else 1 - shades / 255
    # ROS 2 saves a threshold of 0.25, under which its own grey for unknown cells would be free.
    free = (occupancy < stated.free_thresh) & (shades != UNKNOWN_GREY)
    # The edge of a wall that was drawn with soft edges lies at the middle grey.
    occupied = ~free & (occupancy > min(stated.occupied_thresh, HALF_OCCUPIED)) & (occupancy <= 1.0)
    return free[grey[::-1]], occupied[grey[::-1]]


def _specks(free: Cells, resolution: float, notes: list[str]) -> Cells:
    from scipy import ndimage

    labels, _ = ndimage.label(~free, np.ones((3, 3)))
    sizes = [
        max(rows.stop - rows.start, columns.stop - columns.start)
        for rows, columns in ndimage.find_objects(labels)
    ]
    specks = np.append(False, np.array(sizes) * resolution <= SPECK)
    tally(notes, "Passed over", int(specks.sum()), "speck")
    return np.asarray(specks[labels])


def _without_cracks(free: Cells, resolution: float) -> Cells:
    from scipy import ndimage

    span = max(round(NARROWEST / resolution), 1)
    return np.asarray(ndimage.maximum_filter(ndimage.minimum_filter(free, span | 1), span | 1))


def _loop(free: Cells) -> Floats:
    """Anticlockwise, the column and row of each point, and its cells of room to the left and the right."""
    from scipy import ndimage

    spaces, _ = ndimage.label(free)
    border = np.concatenate([spaces[0], spaces[-1], spaces[:, 0], spaces[:, -1]])
    outside = np.bincount(border, minlength=spaces.max() + 1) > OUTSIDE_SHARE * len(border)
    boxes = {label: box for label, box in enumerate(ndimage.find_objects(spaces), 1) if not outside[label]}
    largest = sorted(boxes, key=lambda label: -spaces[boxes[label]].size)[:TRIED_SPACES]
    for label in largest:
        if (found := _round_island(np.pad(spaces[boxes[label]] == label, 1))) is not None:
            return np.add(found, [boxes[label][1].start - 1, boxes[label][0].start - 1, 0, 0])
    raise InputError("is a map with no loop: no free space leads all the way round an island of walls")


def _round_island(space: Cells) -> Floats | None:
    """A smaller island counts with the large one or with the outer wall, whichever is nearer."""
    from contourpy import contour_generator
    from scipy import ndimage

    walls, count = ndimage.label(~space, np.ones((3, 3)))
    if count < 2:
        return None
    boxes = ndimage.find_objects(walls)
    spans = [np.hypot(*walls[box].shape) for box in boxes]
    island, labels = 2 + int(np.argmax(spans[1:])), np.arange(count + 1)
    inner, outer = (ndimage.distance_transform_edt(walls != each) for each in (island, 1))
    if count > 2:
        is_inner = (ndimage.minimum(inner, walls, labels) < ndimage.minimum(outer, walls, labels))[walls]
        inner, outer = (ndimage.distance_transform_edt(space | (is_inner != side)) for side in (True, False))
    lines: Any = contour_generator(z=inner - outer).lines(0.0)
    line = max(lines, key=lambda each: distances(each)[-1])
    width = float(np.median(ndimage.map_coordinates(inner + outer, line.T[::-1], order=1)))
    if spans[island - 1] < LEAST_ISLAND * width:
        return None
    line = filtered(evenly(line, STEP * width)[:-1], True, ROUNDING / STEP)
    room = np.array([ndimage.map_coordinates(each, line.T[::-1], order=1) - 0.5 for each in (inner, outer)])
    room = ndimage.minimum_filter1d(room, round(1 / STEP), mode="wrap").clip(0.0)
    plan = in_plan(line)
    return np.column_stack([line, *room])[:: 1 if (plan.conj() * np.roll(plan, -1)).imag.sum() > 0 else -1]
