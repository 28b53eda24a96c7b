"""The cells and the numbers of a table in text, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError, shown

Row = tuple[int, list[str]]
"""A line's number and its cells."""

DELIMITERS = ";\t,| "
SAMPLE_LINES = 200
"""The delimiter and the header are looked for in this many lines that are not blank."""
PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "})
GROUPING = {".": ",' ", ",": ".' "}
"""What may set thousands apart, by decimal mark."""
NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, groups in GROUPING.items()
}
MISSING = {"", "-", "na", "nan", "n/a", "#n/a", "null", "none"}
QUOTED = re.compile(r'(?<![^\n,;\t|])"(?:[^"]|"")*+"(?![^\n,;\t|])')
ROW_OF_NUMBERS = re.compile(r"\n[-+.\d]+[,;\t|][-+.,\d]+.*\n")


def split_table(text: str, most: int, check_count: Callable[[int, int], None]) -> tuple[list[Row], str]:
    """The rows and the delimiter. `check_count(lines, spare)` must refuse more than `most` and the spare."""
    lines = list(islice(_lines(text), most + SAMPLE_LINES + 1))
    check_count(len(lines), SAMPLE_LINES)
    delimiter = max(DELIMITERS, key=lambda each: _fit(lines[:SAMPLE_LINES], each))
    return list(_split(lines, delimiter)), delimiter


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank, by number. A quoted cell may span several, unless rows lie within it."""
    text = QUOTED.sub(
        lambda cell: cell[0] if ROW_OF_NUMBERS.search(cell[0]) else cell[0].replace("\n", "\0"), text
    )
    number = 1
    for line in io.StringIO(text):
        if line.strip():
            yield number, line.rstrip("\n").replace("\0", " ").translate(PLAIN)
        number += 1 + line.count("\0")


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


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBERS.values())


def _fit(lines: list[tuple[int, str]], delimiter: str) -> tuple[int, float]:
    """How many lines the delimiter cuts into two or more numbers, and the share of cells that are numbers."""
    found = [[is_number(cell) for cell in cells if cell] for _, cells in _split(lines, delimiter)]
    return sum(sum(row) >= 2 for row in found), sum(map(sum, found)) / max(sum(map(len, found)), 1)


def data_rows(rows: list[Row]) -> list[Row]:
    """The rows that are not comments. A spreadsheet's errors, such as #N/A, are not comments."""
    return [row for row in rows if not re.match(r"#(?!N/A|[A-Z/0]+[!?])", row[1][0])]


def cell_at(row: Row, place: int) -> str:
    return row[1][place] if place < len(row[1]) else ""


def check_lengths(rows: list[Row], count: int, delimiter: str, item: str) -> None:
    for number, cells in rows:
        if len(cells) > count:
            hint = "; with decimal commas, separate the columns by semicolons" * (delimiter == ",")
            raise InputError(f"{item} {number}: has {len(cells)} cells where {count} are expected{hint}")


def numbers(
    rows: list[Row], used: dict[int, str], optional: Collection[int], delimiter: str, item: str
) -> NDArray[np.float64]:
    """The used columns, by place and name. An `optional` one is NaN where its cell is blank."""
    texts = [cells[place] if place < len(cells) else "" for _, cells in rows for place in used]
    places = [*used] * len(rows)
    blanks = [at for at, place in enumerate(places) if place in optional and texts[at].lower() in MISSING]
    for at in blanks:
        texts[at] = "0"
    mark, wrong, cause = _decimal_mark(texts, delimiter)
    if cause:
        raise InputError(
            f"{item} {rows[wrong // len(used)][0]}: {used[places[wrong]]} = {shown(texts[wrong])} {cause}"
        )
    plain = str.maketrans(mark, ".", GROUPING[mark])
    values = np.array([float(text.translate(plain)) for text in texts])
    values[blanks] = np.nan
    return values.reshape(len(rows), -1)


def _decimal_mark(texts: list[str], delimiter: str) -> tuple[str, int, str]:
    """The one mark that reads every cell; or else the cell in the way, and why."""
    misfit = {
        mark: next((place for place, text in enumerate(texts) if not pattern.fullmatch(text)), len(texts))
        for mark, pattern in NUMBERS.items()
    }
    mark = max(misfit, key=misfit.__getitem__)
    if (place := misfit[mark]) < len(texts):
        mixed = is_number(texts[place])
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
