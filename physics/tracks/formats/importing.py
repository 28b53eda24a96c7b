"""From the columns of a file or array to a Track, with a note of every repair."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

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
from slipangle.physics.tracks.formats.columns import MAX_SIDE, Columns, tally
from slipangle.physics.tracks.formats.heights import steady_heights
from slipangle.physics.tracks.formats.outings import one_lap, wild_fixes
from slipangle.physics.tracks.formats.overlaps import clear_width
from slipangle.physics.tracks.formats.polylines import (
    first_lap,
    first_reversal,
    in_plan,
    is_loop,
    moving,
    round_sharp_corners,
    spaced,
)
from slipangle.physics.tracks.formats.smoothing import STEP, smooth
from slipangle.physics.tracks.formats.survey import Survey, to_survey
from slipangle.physics.tracks.identity import FirstRepair
from slipangle.physics.tracks.samples import MAX_BANK
from slipangle.physics.tracks.track import NO_BARRIERS, Complexes, Floats, Track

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
    runoff: float | None = Field(
        None, ge=0, le=MAX_SIDE, description="m from each edge to its wall, after scaling"
    )
    columns: str | None = Field(
        None, max_length=10_000, description="names for a table's columns, with commas"
    )

    @field_validator("columns", mode="before")
    @classmethod
    def _join(cls, names: object) -> object:
        is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
        return ",".join(cast(list[str], names)) if is_list else names

    @property
    def altered(self) -> bool:
        return bool(self.model_dump(exclude_defaults=True))


def import_track(name: str, columns: Columns, options: Options) -> Track:
    notes = list(columns.notes)
    survey = to_survey(columns, notes)
    table, is_outing = _one_pass(_table(survey, options), survey.from_degrees, options.closed, notes)
    width, size = _measures(table)
    table, closed = _route(table, columns.item, options.closed, size, survey.from_degrees, notes)
    if survey.sides is None and options.width is None:
        table[:, 3:5] = 0.5 * (clear := clear_width(table, closed, width))
        note = f"Took the width as {clear:.3g} m, since none is given"
        notes.append(FirstRepair(note) if clear == width else f"{note} and a wider road would overlap itself")
        width, size = clear, min(size, clear)
    if survey.from_degrees:
        table[:, 2] = options.scale * steady_heights(table / options.scale, closed, is_outing, notes)
    if options.reverse:
        table = np.roll(table[::-1], int(closed), axis=0)[:, [0, 1, 2, 4, 3, 5]] * [1, 1, 1, 1, 1, -1]
    table, corners = round_sharp_corners(table, closed, size)
    tally(notes, "Rounded", corners, "sharp corner", kind=FirstRepair)
    table, shift, lift = smooth(table, closed, size)
    if shift > NOTED * width:
        notes.append(FirstRepair(f"Smoothed the centre line, which moved by at most {shift:.2g} m"))
    if lift > NOTED * width:
        notes.append(FirstRepair(f"Smoothed the heights by at most {lift:.2g} m"))
    is_map = columns.barriers is not None and options.runoff is None
    barriers = cast(Floats, columns.barriers) if is_map else NO_BARRIERS
    section = _section(model_scale(width), options, is_map, has_cones=len(survey.cones) > 0)
    track = _lay(name, table, closed, width, section, notes)
    cones, barriers = (_scaled(rows, options.scale) for rows in (survey.cones, barriers))
    return replace(track, notes=tuple(notes), cones=cones, barriers=barriers)


def _scaled(rows: Floats, scale: float) -> Floats:
    """All but the last column."""
    return np.column_stack([scale * rows[:, :-1], rows[:, -1]])


def _length(table: Floats) -> float:
    return float(np.abs(np.diff(in_plan(table))).sum())


def _table(survey: Survey, options: Options) -> Floats:
    """The scaled points, each with its widths to the left and right, its bank and its number in the file."""
    points = survey.points * options.scale
    if (length := _length(points)) < MIN_LENGTH:
        raise _wrong_length(length)
    if options.width is None and survey.sides is not None:
        sides = options.scale * survey.sides
    else:
        width = options.width or min(ROAD_WIDTH * min(options.scale, 1.0), length / MIN_WIDTHS)
        sides = np.full((len(points), 2), 0.5 * width)
    return np.column_stack([points, sides, survey.bank, survey.rows])


def _wrong_length(length: float) -> InputError:
    return InputError(
        f"is {length:,.6g} m long, and must be from {MIN_LENGTH:g} to {MAX_LENGTH:,.0f} m; give a scale if "
        'it is not in metres, or name columns of degrees lat and lon, as with columns="lat,lon"'
    )


def _one_pass(
    table: Floats, from_degrees: bool, closed: bool | None, notes: list[str]
) -> tuple[Floats, bool]:
    """One lap if it is a whole outing, and whether it is."""
    size = _measures(table)[1]
    tame = table[~wild_fixes(table, size)]
    lap = None if closed is False else one_lap(tame, size, not from_degrees, notes)
    # In a plain list of points, one far out is a slip of the hand, which gets a message.
    if from_degrees or lap is not None:
        tally(notes, "Dropped", len(table) - len(tame), "wild point")
        table = tame if lap is None else lap
    length, width = _length(table), _measures(table)[0]
    if not MIN_LENGTH <= length <= MAX_LENGTH:
        raise _wrong_length(length)
    if length > MAX_WIDTHS * width:
        raise InputError(
            f"is {length:,.0f} m long and {width:.3g} m wide; it may be at most {MAX_WIDTHS:,} widths long"
        )
    return table, lap is not None


def _measures(table: Floats) -> tuple[float, float]:
    """The usual width, and the size: the length that sets what counts as noise."""
    width = float(np.median(table[:, 3] + table[:, 4]))
    return width, min(width, MAX_SIZE, _length(table) / MIN_SIZES)


def _thin(plan: Complexes, size: float, notes: list[str]) -> NDArray[np.intp]:
    """The points that tell something new about the road."""
    steady, jitters = moving(plan, STEP * size, size)
    kept = steady[spaced(plan[steady], SAME_POINT)]
    repeats = int(np.sum(np.abs(np.diff(plan)) <= SAME_POINT))
    tally(notes, "Dropped", repeats, "repeated point", kind=FirstRepair)
    tally(notes, "Dropped", jitters + len(steady) - len(kept), "jittering point", kind=FirstRepair)
    return kept


def _route(
    table: Floats, item: str, closed: bool | None, size: float, from_degrees: bool, notes: list[str]
) -> tuple[Floats, bool]:
    """The rows of one pass along the road, and whether that is a loop."""
    # A receiver's heights drift too much to tell a lap from a spiral.
    plan, points = in_plan(table), table[:, :3] * [1, 1, not from_degrees]
    lap = len(table) if closed is False else first_lap(points, size)
    if lap < len(table) and _length(table[lap:]) + abs(plan[-1] - plan[0]) > STEP * size:
        notes.append(FirstRepair(f"Kept the first lap, which ends at {item} {table[lap - 1, -1]:.0f}"))
    kept = _thin(plan[:lap], size, notes)
    if len(kept) < 2 + bool(closed):
        raise InputError(f"has {len(kept)} points that lie apart; a track needs 2, and a closed one 3")
    if closed is None:
        closed = lap < len(table) or is_loop(plan[kept], points[-1, 2] - points[0, 2], size)
    if abs(plan[kept[-1]] - plan[0]) <= STEP * size and closed:
        kept = kept[:-1]
    elif not closed:
        kept[-1] = lap - 1
    if (stray := first_reversal(plan[kept], closed, size)) is not None:
        raise InputError(
            f"{item} {table[kept[stray], -1]:.0f}: the line doubles back here; check this point, "
            "and that the points are in driving order"
        )
    return table[kept, :-1], closed


def _section(share: float, options: Options, is_map: bool, has_cones: bool) -> Section:
    """All but the widths. Cones and barriers stand on one wide pavement, with no kerbs."""
    runoff = share * RUNOFF * (not is_map) if options.runoff is None else options.runoff
    surface = surface_code("surface", options.surface or "asphalt")
    section = Section(0.0, runoff, share * KERB_WIDTH, surface=surface)
    return section._replace(kerb=0.0, runoff_surface=surface) if has_cones or is_map else section


def _lay(name: str, table: Floats, closed: bool, width: float, section: Section, notes: list[str]) -> Track:
    spacing = model_scale(width) * SPACING
    line, z, (left, right, bank) = trace_line(table[:, :3], table[:, 3:], closed, None, spacing)
    section = section._replace(half_width=(sides := np.array([left, right])))
    track = finish_track(name, line, z, np.clip(bank, -MAX_BANK, MAX_BANK), section)
    lost = (sides - [track.width_left, track.width_right]).max(axis=0)
    if lost.max() > NOTED * width:
        note = (
            f"Narrowed {track.spacing * np.sum(lost > NOTED * width):.3g} m of road at tight bends or sudden "
            f"changes of width, most by {lost.max():.2g} m at {track.distance[lost.argmax()]:,.0f} m"
        )
        notes.append(FirstRepair(note))
    return track
