"""Track tables in text, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.tracks.formats.headers import Heading, fits_unit, read_heading
from slipangle.physics.tracks.formats.survey import (
    GEOMETRIES,
    MAX_POINTS,
    Columns,
    check_count,
    could_be_widths,
    name_columns,
)
from slipangle.physics.tracks.track import Floats

Row = tuple[int, list[str]]
"""A line's number and its cells."""

DELIMITERS = ";\t,| "
SAMPLE_LINES = 200
"""The delimiter and the header are looked for in this many lines that are not blank."""
MAX_LINE = 10_000
PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "})
GROUPING = {".": ",' ", ",": ".' "}
"""What may set thousands apart, by decimal mark."""
NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, groups in GROUPING.items()
}


def read_table(text: str) -> Columns:
    numbered = enumerate(io.StringIO(text), 1)
    filled = ((number, line.rstrip("\n").translate(PLAIN)) for number, line in numbered if line.strip())
    lines = list(islice(filled, MAX_POINTS + SAMPLE_LINES + 1))
    check_count(len(lines), SAMPLE_LINES)
    if "\0" in text or max(len(line) for _, line in lines) > MAX_LINE:
        raise InputError("is not a track file; CSV, GeoJSON, GPX, .npy, TOML and saved tracks are read")
    delimiter = max(DELIMITERS, key=lambda each: _fit(lines[:SAMPLE_LINES], each))
    rows = list(_split(lines, delimiter))
    for place, (_, cells) in enumerate(rows[:SAMPLE_LINES]):
        names = {heading.name for cell in cells if (heading := read_heading(cell))}
        if any(names >= geometry for geometry in GEOMETRIES):
            return _named(rows[place], _data(rows[place + 1 :]), delimiter)
    return _unnamed(rows, delimiter)


def _split(lines: list[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    """The rows that hold anything, less the empty cells at their ends."""
    for number, line in lines:
        # One line at a time, so that a stray quote cannot swallow the rows below it.
        text = line.strip().replace("# ", "#", 1) if delimiter == " " else line
        cells = [
            cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
        ]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBERS.values())


def _fit(lines: list[tuple[int, str]], delimiter: str) -> tuple[int, float]:
    """How many lines the delimiter cuts into two or more numbers, and the share of cells that are numbers."""
    found = [[_is_number(cell) for cell in cells if cell] for _, cells in _split(lines, delimiter)]
    return sum(sum(row) >= 2 for row in found), sum(map(sum, found)) / max(sum(map(len, found)), 1)


def _data(rows: list[Row]) -> list[Row]:
    """The rows that are not comments. A spreadsheet's errors, such as #N/A, are not comments."""
    return [row for row in rows if not re.match(r"#(?!N/A|[A-Z/0]+[!?])", row[1][0])]


def _named(header: Row, rows: list[Row], delimiter: str) -> Columns:
    (number, titles), rows = header, [row for row in rows if row[1] != header[1]]
    units = _take_units(rows, titles)
    used: dict[int, Heading] = {}
    for place, title in enumerate(titles):
        if heading := read_heading(f"{title} {units.get(place, '')}"):
            if heading.name in (other.name for other in used.values()):
                raise InputError(f"row {number}: {shown(title)} is a second column for {heading.name}")
            used[place] = heading
    table = _numbers(rows, {place: heading.name for place, heading in used.items()}, len(titles), delimiter)
    values = {name: unit * column for (name, unit), column in zip(used.values(), table.T, strict=True)}
    unused = [shown(title) for place, title in enumerate(titles) if title and place not in used]
    notes = (f"Ignored the columns {', '.join(unused)}",) if unused else ()
    return Columns(values, np.array([number for number, _ in rows]), notes=notes)


def _take_units(rows: list[Row], titles: list[str]) -> dict[int, str]:
    """Remove the row of units that data loggers write below the header, and return them by column."""
    cells = dict(enumerate(rows[0][1])) if rows else {}
    ours = [(title, cells.get(place, "")) for place, title in enumerate(titles) if read_heading(title)]
    if (
        not cells
        or any(map(_is_number, cells.values()))
        or not all(fits_unit(title, cell) for title, cell in ours)
    ):
        return {}
    del rows[0]
    return cells


def _unnamed(rows: list[Row], delimiter: str) -> Columns:
    numeric = [sum(map(_is_number, cells)) for _, cells in rows[:SAMPLE_LINES]]
    if max(numeric, default=0) < 2:
        raise InputError("has no rows of two or more numbers; a track table needs at least x and y")
    first = next(place for place, count in enumerate(numeric) if count >= 2)
    count = len(rows[first][1])
    if first and len(rows[first - 1][1]) == count:
        number, cells = rows[first - 1]
        raise InputError(
            f"row {number}: {shown(cells)} is neither numbers nor a header that names x and y, lat and lon, "
            "or left_x, left_y, right_x and right_y"
        )
    rows = _data(rows[first:])
    table = _numbers(rows, {place: f"column {place + 1}" for place in range(count)}, count, delimiter)
    if count == 3 and could_be_widths(table[:, 2]):
        raise InputError(
            f"row {rows[0][0]}: column 3 may be height or width; add the header x,y,z or x,y,width"
        )
    names = name_columns(table)
    note = f"Read the columns, which have no header, as {', '.join(names)}"
    return Columns(dict(zip(names, table.T, strict=True)), np.array([row[0] for row in rows]), notes=(note,))


def _numbers(rows: list[Row], used: dict[int, str], count: int, delimiter: str) -> Floats:
    """The used columns of rows that have at most `count` cells."""
    check_count(len(rows))
    for number, cells in rows:
        if len(cells) > count:
            hint = "; with decimal commas, separate the columns by semicolons" if delimiter == "," else ""
            raise InputError(f"row {number}: has {len(cells)} cells where {count} are expected{hint}")
    texts = [cells[place] if place < len(cells) else "" for _, cells in rows for place in used]
    mark, wrong, cause = _decimal_mark(texts, delimiter)
    if cause:
        row, column = divmod(wrong, len(used))
        raise InputError(f"row {rows[row][0]}: {list(used.values())[column]} = {shown(texts[wrong])} {cause}")
    plain = str.maketrans(mark, ".", GROUPING[mark])
    return np.array([float(text.translate(plain)) for text in texts]).reshape(len(rows), -1)


def _decimal_mark(texts: list[str], delimiter: str) -> tuple[str, int, str]:
    """The one mark that reads every cell; or else the cell in the way, and why."""
    misfit = {
        mark: next((place for place, text in enumerate(texts) if not pattern.fullmatch(text)), len(texts))
        for mark, pattern in NUMBERS.items()
    }
    mark = max(misfit, key=misfit.__getitem__)
    if (place := misfit[mark]) < len(texts):
        mixed = _is_number(texts[place])
        return mark, place, "has another decimal mark than the rows above" if mixed else "must be a number"
    commas = [place for place, text in enumerate(texts) if "," in text]
    if misfit["."] != misfit[","] or not commas:
        return mark, 0, ""
    if delimiter == "," or any("." in text for text in texts):
        return (
            mark,
            commas[0],
            "may have a decimal or a thousands comma; save it with no thousands separators",
        )
    return ",", 0, ""
