"""From a reference line and the widths wished for to a Track: narrowing and kerbs."""

from typing import NamedTuple

import numpy as np

from slipangle.physics.tracks.samples import MAX_REACH
from slipangle.physics.tracks.surfaces import ASPHALT, GRASS
from slipangle.physics.tracks.track import Codes, Complexes, Floats, Track

SPACING = 2.0
"""m between the samples of a full-size track."""
KERB_WIDTH = 1.2
FULL_SIZE = 8.0
"""m. A narrower road has kerbs, run-off and spacing in proportion."""
TAPER = 0.25
"""m per m: the fastest that a road edge, kerb or wall moves sideways."""
REACH = MAX_REACH - 0.03
"""Short of the limit, so that it also holds between samples."""
KERB_RADIUS = 12.0
"""A bend has kerbs where its radius is under this many road widths."""
LEFT_AND_RIGHT = np.array([[1.0], [-1.0]])


class Line(NamedTuple):
    """A reference line in plan, sampled as a Track is."""

    closed: bool
    spacing: float
    position: Complexes
    heading: Floats
    curvature: Floats


class Section(NamedTuple):
    """The cross-section wished for: numbers, one value per sample, or a left and a right row of them."""

    half_width: Floats | float
    runoff: Floats | float
    kerb: Floats | float = KERB_WIDTH
    runoff_surface: Codes | int = GRASS
    surface: Codes | int = ASPHALT
    room: Floats | float = np.inf
    """m from the line that the wall may not pass."""


def model_scale(width: float) -> float:
    return min(width / FULL_SIZE, 1.0)


def finish_track(name: str, line: Line, z: Floats | float, bank: Floats | float, section: Section) -> Track:
    """Lay the section along the line, narrowed where it does not fit."""
    width, runoff = _narrow(line, section)
    in_bend = np.abs(line.curvature) * 2.0 * section.half_width * KERB_RADIUS > 1.0
    kerb = _taper(line, np.minimum(section.kerb * in_bend, runoff))
    runoff_surface = np.full(width.shape, section.runoff_surface, np.uint8)
    samples = len(line.heading)
    return Track(
        name=name,
        closed=line.closed,
        spacing=line.spacing,
        x=line.position.real,
        y=line.position.imag,
        z=np.full(samples, z),
        heading=line.heading,
        curvature=line.curvature,
        bank=np.full(samples, bank),
        width_left=width[0],
        width_right=width[1],
        kerb_left=kerb[0],
        kerb_right=kerb[1],
        runoff_left=runoff[0],
        runoff_right=runoff[1],
        surface=np.full(samples, section.surface, np.uint8),
        runoff_surface_left=runoff_surface[0],
        runoff_surface_right=runoff_surface[1],
    )


def _narrow(line: Line, section: Section) -> tuple[Floats, Floats]:
    """Left and right rows of road width and of run-off. The run-off gives way first."""
    inward = LEFT_AND_RIGHT * line.curvature
    wished = section.half_width + section.runoff
    room = np.minimum(section.room, REACH / np.maximum(inward, 0.5 * REACH / wished))
    width = _taper(line, np.minimum(section.half_width, room))
    runoff = np.minimum(section.runoff, _taper(line, np.minimum(wished, room)) - width)
    return width, _taper(line, runoff)


def _taper(line: Line, rows: Floats) -> Floats:
    """The largest widths within `rows` that change no faster than TAPER."""
    ramp = TAPER * line.spacing * np.arange(rows.shape[1])
    tapered = rows
    for _direction in ("forwards", "backwards"):
        tapered = np.minimum.accumulate(tapered - ramp, axis=1) + ramp
        if line.closed:
            tapered = np.minimum(tapered, tapered[:, -1:] + ramp)
        tapered = tapered[:, ::-1]
    # Adding the ramp back rounds, and a kerb may not pass its run-off by even one bit.
    return np.maximum(np.minimum(tapered, rows), 0.0)
