"""Points in JSON or YAML: a list of rows or of records, a list for each column, or a list for each side."""

import re
from collections.abc import Iterator
from typing import Any

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.tracks.formats.columns import Columns, check_count, places_a_track
from slipangle.physics.tracks.formats.cones import BLUE, NO_CONE, YELLOW, cone_colour
from slipangle.physics.tracks.formats.headers import read_titles
from slipangle.physics.tracks.formats.tables import read_rows

Record = dict[str, str]
"""Cells by title. The titles of a row of numbers are its places."""
MAX_DEPTH, MAX_CELLS = 6, 64
CENTRE = re.compile("cent(re|er)|mid|waypoint", re.IGNORECASE)
LABEL = "list"


def read_document(document: Any, names: str | None, sides_are_cones: bool) -> Columns:
    lists = dict(_lists(document, "", MAX_DEPTH, set()))
    colours = {key: cone_colour(key.rpartition(".")[2]) for key in lists}
    if {BLUE, YELLOW} <= {*colours.values()}:
        kind = "cone " * sides_are_cones
        records = [
            {LABEL: kind + key.rpartition(".")[2]} | _with_axes(record, names)
            for key, listed in lists.items()
            if colours[key] != NO_CONE
            for record in listed
        ]
        return _read(records, None)
    lines = [key for key in lists if len(lists[key]) > 1]
    if len(chosen := lines if len(lines) == 1 else [key for key in lines if CENTRE.search(key)]) != 1:
        raise InputError(
            f"holds {len(lines)} lists of points{f', {shown(lines, 200)}' * bool(lines)}; it must hold one, "
            "or a left and a right one"
        )
    return _read(lists[chosen[0]], names)


def _lists(node: Any, key: str, depth: int, seen: set[int]) -> Iterator[tuple[str, list[Record]]]:
    """Each list of points, by its path. YAML may name one node many times, so each is entered once."""
    if not isinstance(node, dict | list) or not node or not depth or id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, dict):
        columns = {str(name): values for name, values in node.items() if _is_row(values)}
        if places_a_track([heading.name for heading in read_titles([*columns]).values()]):
            count = max(map(len, columns.values()))
            check_count(count)
            yield (
                key,
                [
                    {name: str(values[row]) for name, values in columns.items() if row < len(values)}
                    for row in range(count)
                ],
            )
        else:
            for name, value in node.items():
                yield from _lists(value, f"{key}.{name}".lstrip("."), depth - 1, seen)
    elif len(_record(node[0])) >= 2 and not any(
        isinstance(each, list) and not _is_row(each) for each in _values(node[0])
    ):
        check_count(max(len(node), 2))
        yield key, [_record(point) for point in node]
    else:
        for place, value in enumerate(node):
            yield from _lists(value, f"{key}[{place}]" if len(node) > 1 else key, depth - 1, seen)


def _values(node: Any) -> list[Any]:
    return [*node.values()] if isinstance(node, dict) else [node]


def _is_row(node: Any) -> bool:
    return isinstance(node, list) and not any(isinstance(each, dict | list) for each in node[:MAX_CELLS])


def _record(node: Any, title: str = "", depth: int = 3) -> Record:
    if not isinstance(node, dict | list):
        return {title: "" if node is None else str(node)}
    items = [*(node.items() if isinstance(node, dict) else enumerate(node))][: MAX_CELLS * (depth > 0)]
    if title and _is_row(node) and len(node) in (2, 3):
        items = [*zip("xyz", node, strict=False)]
    parts = (_record(value, f"{title} {name}".strip(), depth - 1) for name, value in items)
    return {name: cell for part in parts for name, cell in part.items()}


def _with_axes(record: Record, names: str | None) -> Record:
    """Rows of numbers in a side's list are x, y and perhaps z."""
    titles = names.split(",") if names else "xyz" if len(record) == 3 else "xy"
    return dict(zip(titles, record.values(), strict=False)) if "0" in record else record


def _read(records: list[Record], names: str | None) -> Columns:
    titles = [*{title: None for record in records[:MAX_CELLS] + records[-1:] for title in record}]
    rows = [(number, [record.get(title, "") for title in titles]) for number, record in enumerate(records, 1)]
    return read_rows(rows if "0" in titles else [(0, titles), *rows], "", names, "point")
