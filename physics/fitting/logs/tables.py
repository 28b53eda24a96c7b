"""The columns of a log's file, CSV or Parquet, that may be channels of ours."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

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
from slipangle.physics.common.errors import InputError, import_extra, shown
from slipangle.physics.common.files import decode, read_bytes, read_start
from slipangle.physics.fitting.logs.titles import Meaning, read_title, split_unit
from slipangle.physics.tracks.track import Floats

MAX_ROWS, MAX_TEXT_BYTES, MAX_LINE = 1_000_000, 100_000_000, 100_000
NOT_FINITE = {"inf", "+inf", "-inf", "-nan", "infinity", "-infinity"}
CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)")
READ = "logs are read as CSV or Parquet"


class Choice(NamedTuple):
    """What the user says of a channel's column."""

    title: str
    unit: str
    sign: int
    """0 if none is given."""


class Column(NamedTuple):
    title: str
    meaning: Meaning
    values: Floats
    """NaN where a cell is blank."""
    sign: int = 0


class _Table(NamedTuple):
    titles: list[str]
    units: list[str]
    read: Callable[[list[int]], list[tuple[Floats, str]]]
    """From places to their values, each with the unit that its type implies, if any."""


def read_columns(path: Path, choices: Mapping[str, Choice]) -> tuple[list[Column], list[str]]:
    """Every column that names a channel or is chosen for one, and the titles of all."""
    is_parquet = read_start(path, 4) == b"PAR1"
    data = b"" if is_parquet else read_bytes(path, MAX_TEXT_BYTES)
    try:
        table = _parquet(path) if is_parquet else _text(decode(data), choices)
        meant = dict(_meanings(table.titles, choices))
        found = dict(zip(meant, table.read([*meant]), strict=True))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    columns = []
    for place, meaning in meant.items():
        values, implied = found[place]
        unit, choice = implied or meaning.unit or table.units[place], choices.get(meaning.channel)
        values = np.where(np.isfinite(values), values, np.nan)
        columns.append(
            Column(table.titles[place], meaning._replace(unit=unit), values, choice.sign if choice else 0)
        )
    return columns, table.titles


def _meanings(titles: list[str], choices: Mapping[str, Choice]) -> Iterator[tuple[int, Meaning]]:
    for place, title in enumerate(titles):
        (name, unit), own = split_unit(title), read_title(title)
        chosen = [channel for channel, choice in choices.items() if title and choice.title in (title, name)]
        if chosen:
            unit = choices[chosen[0]].unit or (own.unit if own else unit)
            yield place, Meaning(chosen[0], unit, (False, 0, False))
        elif own and own.channel not in choices:
            yield place, own
        elif own and own.unit == "nanosec" and titles[place - 1] == choices[own.channel].title:
            yield place, own._replace(rank=(True, own.rank[1], True))


def _check_count(count: int, spare: int = 0) -> None:
    if count > MAX_ROWS + spare:
        raise InputError(f"has over {MAX_ROWS:,} rows; cut out the part to fit, or thin it to 100 Hz")
    if count < 2:
        raise InputError("has no rows of numbers below a header")


def _text(text: str, choices: Mapping[str, Choice]) -> _Table:
    if "\0" in text or max(map(len, text.split("\n"))) > MAX_LINE:
        raise InputError(f"is not a table of text; {READ}")
    rows, delimiter = split_table(text, MAX_ROWS, _check_count)
    named = [len({each.channel for _, each in _meanings(cells, choices)}) for _, cells in _top(rows)]
    if not any(named):
        raise InputError(
            f"has no header that names its columns, such as time,steer_angle,speed,yaw_rate; {READ}"
        )
    header = int(np.argmax(named))
    titles = rows[header][1]
    below = [row for row in data_rows(rows[header + 1 :]) if row[1] != titles]
    numeric = [place for place, row in enumerate(below) if _has_numbers(row[1])]
    _check_count(len(numeric))
    units = [cell_at(below[0], place).strip("[]()- ") if numeric[0] else "" for place in range(len(titles))]
    body = below[numeric[0] : numeric[-1] + 1]
    check_lengths(body, len(titles), delimiter, "row")
    return _Table(titles, units, lambda places: _parse(body, {at: titles[at] for at in places}, delimiter))


def _has_numbers(cells: list[str]) -> bool:
    """A 1 may be the unit of a share."""
    return any(cell != "1" and is_number(cell) for cell in cells)


def _top(rows: list[Row]) -> list[Row]:
    """The rows among which the header lies. Those of numbers are emptied, as none of them is it."""
    return [(number, [] if any(map(is_number, cells)) else cells) for number, cells in rows[:SAMPLE_LINES]]


def _parse(rows: list[Row], used: dict[int, str], delimiter: str) -> list[tuple[Floats, str]]:
    for _, cells in rows:
        if not NOT_FINITE.isdisjoint(map(str.lower, cells)):
            cells[:] = ["" if cell.lower() in NOT_FINITE else cell for cell in cells]
    texts = {place: [cell_at(row, place) for row in rows] for place in used}
    worded = {place: found for place in used if (found := _from_words(texts[place], used[place]))}
    plain = {place: title for place, title in used.items() if place not in worded}
    table = numbers(rows, plain, plain, delimiter, "row").T if plain else np.empty(0)
    parsed = worded | {place: (values, "") for place, values in zip(plain, table, strict=True)}
    return [parsed[place] for place in used]


def _from_words(texts: list[str], title: str) -> tuple[Floats, str] | None:
    """Of a column that does not hold plain numbers, and need not: times of day, gears, or a switch."""
    first = next((text for text in texts if text.lower() not in MISSING), "")
    if ":" in first:
        return np.array([_seconds(text, title) for text in texts]), "s"
    if first.lower() in ("true", "false", "on", "off"):
        return np.full(len(texts), np.nan), ""
    if (meaning := read_title(title)) and meaning.channel == "gear":
        return np.array([float(text) if re.fullmatch(r"\d+(\.0*)?", text) else np.nan for text in texts]), ""
    return None


def _seconds(text: str, title: str) -> float:
    if text.lower() in MISSING:
        return np.nan
    if clock := CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{title} = {shown(text)} must be a number, or a time like 14:05:09.25 or 2024-03-01T14:05:09.25"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _parquet(path: Path) -> _Table:
    arrow, parquet = (import_extra(name, "analysis") for name in ("pyarrow", "pyarrow.parquet"))
    try:
        _check_count(parquet.read_metadata(path).num_rows)
        table = parquet.read_table(path)
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"is not a whole Parquet file: {' '.join(str(error).split())}") from None
    while any(arrow.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    if {"env", "episode", "step"} <= {*table.column_names}:  # A recording has its envs' rows in turns.
        table = table.sort_by("env")
    units = [(field.metadata or {}).get(b"unit", b"").decode(errors="replace") for field in table.schema]
    titles = table.column_names
    return _Table(titles, units, lambda places: [_floats(arrow, table[at], titles[at]) for at in places])


def _floats(arrow: Any, column: Any, title: str) -> tuple[Floats, str]:
    kind = column.type
    if arrow.types.is_string(kind) or arrow.types.is_large_string(kind):
        rows = [(number, [text or ""]) for number, text in enumerate(column.to_pylist(), 1)]
        return _parse(rows, {0: title}, ",")[0]
    if unit := getattr(kind, "unit", ""):
        column = column.cast(arrow.int32() if kind.bit_width == 32 else arrow.int64())
    try:
        return np.asarray(column.cast(arrow.float64(), safe=False).to_numpy()), unit
    except arrow.ArrowException:
        raise InputError(f"{shown(title)} holds {kind}, where numbers are expected") from None
