"""From the columns of a file or array to a Track, with a note of every repair."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from slipangle.physics.common.errors import InputError
from slipangle.physics.common.settings import Settings
from slipangle.physics.tracks.building import (
    MIN_WIDTH,
    ROAD_WIDTH,
    RUNOFF,
    SAME_POINT,
    surface_code,
    trace_line,
)
from slipangle.physics.tracks.finishing import KERB_WIDTH, SPACING, Section, finish_track, model_scale
from slipangle.physics.tracks.formats.polylines import (
    first_lap,
    first_reversal,
    in_plan,
    is_loop,
    round_sharp_corners,
    spaced,
    steady,
)
from slipangle.physics.tracks.formats.smoothing import STEP, smooth
from slipangle.physics.tracks.formats.survey import MAX_SIDE, Columns, to_survey
from slipangle.physics.tracks.track import MAX_BANK, Complexes, Floats, Track

MIN_LENGTH, MAX_LENGTH = 2.0, 100_000.0
MAX_WIDTHS = 20_000
"""The longest track, in road widths. It bounds the number of samples."""
MIN_WIDTHS = 10
"""A track with no widths of its own is at least this many road widths long."""
MAX_SIZE, MIN_SIZES = 15.0, 40
"""However wide the road, smoothing takes it for at most so many m, and so small a part of its length."""
NOTED = 0.002
"""Road widths. Smaller changes get no note."""


class Options(Settings):
    width: float | None = Field(None, ge=MIN_WIDTH, le=2 * MAX_SIDE, description="m, after scaling")
    scale: float = Field(1.0, ge=1e-6, le=1e6, description="multiplies every length in the source")
    reverse: bool = Field(False, description="whether to drive the other way")
    closed: bool | None = Field(None, description="whether the end joins the start")
    surface: str | None = Field(None, description="what the road is made of")

    @property
    def altered(self) -> bool:
        return bool(self.model_dump(exclude_defaults=True))


def import_track(name: str, columns: Columns, options: Options) -> Track:
    notes = list(columns.notes)
    table = _table(columns, options, notes)
    width = float(np.median(table[:, 3] + table[:, 4]))
    size = _size(_length(table), width)
    table, closed = _route(table, columns, options.closed, size, notes)
    if options.reverse:
        table = np.roll(table[::-1], int(closed), axis=0)[:, [0, 1, 2, 4, 3, 5]] * [1, 1, 1, 1, 1, -1]
    table, corners = round_sharp_corners(table, closed, size)
    _tally(notes, "Rounded", corners, "sharp corner")
    table, shift, lift = smooth(table, closed, size)
    if shift > NOTED * width:
        notes.append(f"Smoothed the centre line, which moved by at most {shift:.2g} m")
    if lift > NOTED * width:
        notes.append(f"Smoothed the heights by at most {lift:.2g} m")
    track = _lay(name, table, closed, width, options.surface or "asphalt", notes)
    return replace(track, notes=tuple(notes))


def _length(table: Floats) -> float:
    return float(np.abs(np.diff(in_plan(table))).sum())


def _table(columns: Columns, options: Options, notes: list[str]) -> Floats:
    """The scaled points, each with its widths to the left and right and its bank."""
    points, sides, bank = to_survey(columns)
    points = points * options.scale
    if not MIN_LENGTH <= (length := _length(points)) <= MAX_LENGTH:
        raise InputError(
            f"is {length:,.6g} m long, and must be from {MIN_LENGTH:g} to {MAX_LENGTH:,.0f} m; give a scale "
            "if it is not in metres, or name columns of degrees lat and lon"
        )
    width = options.width
    if width is None and sides is not None:
        return np.column_stack([points, options.scale * sides, bank])
    if width is None:
        width = min(ROAD_WIDTH * min(options.scale, 1.0), length / MIN_WIDTHS)
        notes.append(f"Took the width as {width:.3g} m, since none is given")
    return np.column_stack([points, np.full((len(bank), 2), 0.5 * width), bank])


def _size(length: float, width: float) -> float:
    """The length that sets what counts as noise."""
    if length > MAX_WIDTHS * width:
        raise InputError(
            f"is {length:,.0f} m long and {width:.3g} m wide; it may be at most {MAX_WIDTHS:,} widths long"
        )
    return min(width, MAX_SIZE, length / MIN_SIZES)


def _thin(plan: Complexes, size: float, notes: list[str]) -> NDArray[np.intp]:
    """The points that tell something new about the road."""
    apart = spaced(plan, STEP * size)
    kept = apart[steady(plan[apart], size)]
    repeats = int(np.sum(np.abs(np.diff(plan)) <= SAME_POINT))
    _tally(notes, "Dropped", repeats, "repeated point")
    _tally(notes, "Dropped", len(apart) - len(kept), "jittering point")
    return kept


def _tally(notes: list[str], verb: str, count: int, thing: str) -> None:
    if count:
        notes.append(f"{verb} {count:,} {thing}{'s' * (count > 1)}")


def _route(
    table: Floats, columns: Columns, closed: bool | None, size: float, notes: list[str]
) -> tuple[Floats, bool]:
    """The rows of one pass along the road, and whether that is a loop."""
    plan = in_plan(table)
    lap = len(table) if closed is False else first_lap(table[:, :3], size)
    if lap < len(table) and _length(table[lap:]) + abs(plan[-1] - plan[0]) > STEP * size:
        notes.append(f"Kept the first lap, which ends at {columns.item} {columns.rows[lap - 1]}")
    kept = _thin(plan[:lap], size, notes)
    if len(kept) < 2 + bool(closed):
        raise InputError(f"has {len(kept)} points that lie apart; a track needs 2, and a closed one 3")
    if closed is None:
        closed = lap < len(table) or is_loop(plan[kept], table[-1, 2] - table[0, 2], size)
    if abs(plan[kept[-1]] - plan[0]) <= STEP * size and closed:
        kept = kept[:-1]
    elif not closed:
        kept[-1] = lap - 1
    if (stray := first_reversal(plan[kept], closed, size)) is not None:
        raise InputError(
            f"{columns.item} {columns.rows[kept[stray]]}: the line doubles back here; check this point, "
            "and that the points are in driving order"
        )
    return table[kept], closed


def _lay(name: str, table: Floats, closed: bool, width: float, surface: str, notes: list[str]) -> Track:
    share = model_scale(width)
    line, z, (left, right, bank) = trace_line(table[:, :3], table[:, 3:], closed, None, share * SPACING)
    sides = np.array([left, right])
    section = Section(sides, share * RUNOFF, share * KERB_WIDTH, surface=surface_code("surface", surface))
    track = finish_track(name, line, z, np.clip(bank, -MAX_BANK, MAX_BANK), section)
    lost = (sides - [track.width_left, track.width_right]).max(axis=0)
    if lost.max() > NOTED * width:
        notes.append(
            f"Narrowed {track.spacing * np.sum(lost > NOTED * width):.3g} m of road at tight bends or sudden "
            f"changes of width, most by {lost.max():.2g} m at {track.distance[lost.argmax()]:,.0f} m"
        )
    return track
