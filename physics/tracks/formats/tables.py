"""From the rows of a table to its columns: headers, units, repeated columns and the labels of cones."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slipangle.physics.common.cells import (
    MISSING,
    SAMPLE_LINES,
    Row,
    cell_at,
    check_lengths,
    data_rows,
    is_number,
    numbers,
    split_table,
)
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.tracks.formats.columns import MAX_POINTS, Columns, check_count, may_be_missing, tally
from slipangle.physics.tracks.formats.cones import BLUE, NO_CONE, YELLOW, cone_colour
from slipangle.physics.tracks.formats.headers import (
    GEOMETRY_NAMES,
    Heading,
    fits_unit,
    given_titles,
    read_heading,
    read_titles,
)
from slipangle.physics.tracks.formats.unnamed import name_columns, offer
from slipangle.physics.tracks.track import Floats

MAX_SUBTITLES = 4
"""Rows of text below the units, in which loggers name each column's source."""
PLACEHOLDER = re.compile(r"((v|var|x|col|column|field|unnamed:)[ _]?\d+)?", re.IGNORECASE)
"""What R, MATLAB and spreadsheets call a column with no name."""
SAME_VALUE = 0.05
"""Of its range. Two columns of one name that differ by less say the same."""
SIDE_WORDS = re.compile("blue|yellow|left|right", re.IGNORECASE)


class Source(NamedTuple):
    delimiter: str
    item: str
    """What messages call a row."""


def read_table(text: str, names: str | None) -> Columns:
    return read_rows(*split_table(text, MAX_POINTS, check_count), names, "row")


def read_rows(rows: list[Row], delimiter: str, names: str | None, item: str) -> Columns:
    source = Source(delimiter, item)
    header = next((place for place, row in enumerate(rows[:SAMPLE_LINES]) if read_titles(row[1])), None)
    if header is None:
        return _unnamed(rows, names, source)
    (number, titles), rows = (
        rows[header],
        [row for row in data_rows(rows[header + 1 :]) if row[1] != rows[header][1]],
    )
    count, titles = len(titles), _with_units(rows, titles)
    return _named((number, titles if names is None else given_titles(names, count)), rows, count, source)


def _with_units(rows: list[Row], titles: list[str]) -> list[str]:
    """Remove the rows of text that data loggers write below the header, and add their units to the titles."""
    cells = dict(enumerate(rows[0][1])) if rows else {}
    ours = [(titles[place], cells.get(place, "")) for place in read_titles(titles)]
    if not cells or any(map(is_number, cells.values())) or not all(fits_unit(*each) for each in ours):
        return titles
    for _ in range(1 + MAX_SUBTITLES):
        if rows and not any(map(is_number, rows[0][1])):
            del rows[0]
    return [
        f"{title} {cells.get(place, '')}" if read_heading(title) else title
        for place, title in enumerate(titles)
    ]


def _named(header: Row, rows: list[Row], count: int, source: Source) -> Columns:
    titles, notes = header[1], list[str]()
    check_lengths(rows, count, *source)
    used = read_titles(titles)
    names = {place: heading.name for place, heading in used.items()}
    filled = [row for row in rows if any(cell_at(row, place).lower() not in MISSING for place in used)]
    tally(notes, "Dropped", len(rows) - len(filled), source.item, " with no position")
    optional = [place for place, name in names.items() if may_be_missing(name, names.values())]
    check_count(len(filled))
    values = _distinct(header, used, numbers(filled, names, optional, *source), notes)
    if any(name == "lat" and unit != 1.0 for name, unit in used.values()):
        notes.append("Read lat and lon as radians")
    labels = _labels(titles, filled, used)
    if unused := [
        shown(title.strip()) for place, title in enumerate(titles) if title and place not in {*used, *labels}
    ]:
        notes.append(f"Ignored the columns {', '.join(unused)}")
    values |= dict(labels.values())
    return Columns(values, np.array([number for number, _ in filled]), source.item, tuple(notes))


def _distinct(header: Row, used: dict[int, Heading], table: Floats, notes: list[str]) -> dict[str, Floats]:
    """Of two columns for one thing, the first counts. Two altitudes may differ, as two receivers' do."""
    values: dict[str, Floats] = {}
    for (place, (name, unit)), column in zip(used.items(), table.T, strict=True):
        if name not in values or np.isnan(values[name]).all():
            values[name] = unit * column
            continue
        first, title = values[name], shown(header[1][place].strip())
        differs = abs(first - unit * column) > SAME_VALUE * (np.nanmax(first) - np.nanmin(first)) + 1e-9
        if name != "altitude" and differs.mean() > 0.5:
            raise InputError(
                f"row {header[0]}: {title} is a second column for {name}, with other values; rename one, or "
                "name all of them in order with columns= (--columns)"
            )
        notes.append(f"Ignored {title}, a second column for {name}")
    return values


def _labels(
    titles: Sequence[str], rows: list[Row], used: dict[int, Heading]
) -> dict[int, tuple[str, Floats]]:
    """By its place, the column that tells cones or edges apart, if there is one: its name and its codes."""
    for place in range(max(len(titles), len(rows[0][1]))):
        if place in used or not SIDE_WORDS.search("".join({cell_at(row, place) for row in rows})):
            continue
        labels = [cell_at(row, place) for row in rows]
        codes = {label: cone_colour(label) for label in {*labels}}
        if {BLUE, YELLOW} <= {*codes.values()} and np.mean([codes[each] != NO_CONE for each in labels]) > 0.5:
            are_cones = re.search("blue|cone", " ".join([*codes, *titles]), re.IGNORECASE)
            return {
                place: ("cone" if are_cones else "edge", np.array([codes[each] for each in labels], float))
            }
    if any(re.search("cone.?(type|colou?r|class)", title, re.IGNORECASE) for title in titles):
        raise InputError("is a cone map that lacks blue or yellow cones; write each cone's colour as a word")
    return {}


def _unnamed(rows: list[Row], names: str | None, source: Source) -> Columns:
    numeric = [sum(map(is_number, cells)) for _, cells in rows[:SAMPLE_LINES]]
    if max(numeric, default=0) < 2:
        raise InputError("has no rows of two or more numbers; a track table needs at least x and y")
    first = next(place for place, count in enumerate(numeric) if count >= 2)
    above, rows = rows[first - 1] if first else (0, []), data_rows(rows[first:])
    if _is_pandas_header(rows):
        above, rows = (rows[0][0], ["" if not cell else f"column {cell}" for cell in rows[0][1]]), rows[1:]
    count = len(rows[0][1]) if rows else 0
    has_index = len(above[1]) == count > 2 and not above[1][0]
    if names is not None:
        titles = given_titles(names, count)
        return _named((0, [""] * (has_index and len(titles) < count) + titles), rows, count, source)
    check_lengths(rows, count, *source)
    places = [place for place in range(has_index, count) if is_number(rows[0][1][place])]
    if "cone" in dict(_labels((), rows, {}).values()):
        found: Sequence[str] = "x", "y"
    else:
        check_count(len(rows))
        table = numbers(
            rows, {place: f"column {place + 1}" for place in range(has_index, count)}, (), *source
        )
        found = _guess(table, above if len(above[1]) == count else None, rows[0][0], source)
    titles = [dict(zip(places, found, strict=False)).get(place, "") for place in range(count)]
    columns = _named((0, [title if read_heading(title) else "" for title in titles]), rows, count, source)
    return columns._replace(
        notes=(f"Read the columns, which have no header, as {', '.join(found)}", *columns.notes)
    )


def _guess(table: Floats, header: Row | None, first_row: int, source: Source) -> tuple[str, ...]:
    if header and not all(map(PLACEHOLDER.fullmatch, header[1])):
        raise InputError(
            f"row {header[0]}: {shown(header[1])} is neither numbers nor a header that names "
            f"{GEOMETRY_NAMES}; {offer(table)}"
        )
    try:
        return name_columns(table, asks_of_three=True)
    except InputError as error:
        raise InputError(f"{source.item} {first_row}: {error}") from None


def _is_pandas_header(rows: list[Row]) -> bool:
    """pandas numbers its columns from 0, after a blank over any index. Unlike points, they are whole."""
    cells = rows[0][1]
    if [cell for cell in cells if cell] != [str(number) for number in range(len(cells) - (not cells[0]))]:
        return False
    return not cells[0] or (len(rows) > 2 and all(re.search("[.,]", cell) for cell in rows[1][1]))
