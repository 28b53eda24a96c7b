"""What the columns of a table with no names are, from their values.

A heading, a distance or a curvature can be checked against the line itself. A speed, a height and a width
cannot, so where those could be mixed up the user is asked.
"""

import numpy as np

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.formats.columns import EDGES, FLAT_EDGES
from slipangle.physics.tracks.formats.polylines import in_plan, is_loop
from slipangle.physics.tracks.track import Complexes, Floats

CENTRE_LINE = ("x", "y", "width_right", "width_left", "bank")
LIKELY_WIDTH = 50.0
"""m up to which an unnamed column may hold widths."""
LEAST_POINTS = 12
"""Any column fits a line of fewer."""
MATCH, BEND_MATCH, TURNING = 0.95, 0.8, 0.9
"""How closely a column must follow the line, whose mean direction must be shorter than the third."""
SAME_SCALE = 0.25
STEEP, SLOWING = 0.1, 0.5
"""A mean grade, and a correlation with gentle bends, beyond both of which a height may be a speed."""
GUESSED = "speed", "ignored"


@np.errstate(all="ignore")  # Absurd numbers get their message once they have a name.
def name_columns(table: Floats, asks_of_three: bool) -> tuple[str, ...]:
    """With `asks_of_three`, a third and last column that could be a width is not taken for the height."""
    count, found = table.shape[1], _checked_names(table)
    if count == 6 and (edges := _edge_names(table)):
        return edges
    if count > 2 and "" not in found and found[0] != "counter":
        return found
    if found[:3] == ("x", "y", "heading") and count == 4 and _could_be_widths(table[:, 2:]):
        # Release 0.1.0 took these for widths, and its runs must still load them.
        return *found[:3], GUESSED[0]
    if found == ("x", "y", *[""] * (count - 2)):
        if count == 2 or (count == 3 and not _is_in_doubt(table, asks_of_three)):
            return ("x", "y", "z")[:count]
        if count in (4, 5) and _are_widths(table):
            return CENTRE_LINE[:count]
    cause = (
        "column 3 may be height or width, or a speed"
        if count == 3 and found[0] == "x"
        else f"its {count} columns have no names and fit no known layout"
    )
    raise InputError(f"{cause}; {offer(table)}")


@np.errstate(all="ignore")
def offer(table: Floats) -> str:
    """How to name the columns. The guess leaves out what is in doubt, so it invents no hill and no width."""
    names = list(_checked_names(table))
    if "" in names:
        names[len(names) - 1 - names[::-1].index("")] = GUESSED[0]
    guess = ",".join(name or GUESSED[1] for name in names)
    return f'name them in a header, or with columns="{guess}" (--columns {guess}), which is a guess'


def _edge_names(table: Floats) -> tuple[str, ...]:
    centre, inner, outer = np.split(table, 3, axis=1)
    if np.median(np.abs(inner + outer - 2 * centre)) < 0.25 * np.median(np.hypot(*(inner - outer).T)):
        return ("x", "y", *FLAT_EDGES)
    one, other = np.split(table, 2, axis=1)
    lengths = [abs(np.diff(in_plan(edge))).sum() for edge in (one, other)]
    alike = min(lengths) > max(lengths) / 2 and not _is_rising(table[:, 0] - table[:, 3])
    return EDGES if alike and _could_be_widths(np.linalg.norm(one - other, axis=1)) else ()


def _could_be_widths(values: Floats) -> bool:
    return bool(np.mean((values > 0.0) & (values <= LIKELY_WIDTH)) > 0.95)


def _are_widths(table: Floats) -> bool:
    """A steady height and then a speed are not two halves of one road."""
    right, left = table[:, 2:4].T
    return _could_be_widths(table[:, 2:4]) and not (np.ptp(right) == 0 and _slows_in_bends(table, left))


def _is_in_doubt(table: Floats, asks: bool) -> bool:
    third = table[:, 2]
    # Were it north, with y up, it would span a good part of the track.
    if np.ptp(third) > max(np.ptp(table[:, 0]) / 10, np.ptp(table[:, 1]) * 2):
        return False
    is_steep = abs(np.diff(third)).sum() > STEEP * abs(np.diff(in_plan(table))).sum()
    return asks and (_could_be_widths(third) or (is_steep and _slows_in_bends(table, third)))


def _slows_in_bends(table: Floats, values: Floats) -> bool:
    moved = np.append(True, np.diff(in_plan(table)) != 0)
    if moved.sum() < LEAST_POINTS:
        return False
    return _correlation(values[moved], -np.sqrt(abs(_shape(in_plan(table)[moved])[2]))) > SLOWING


def _checked_names(table: Floats) -> tuple[str, ...]:
    """x and y, after any columns that count up, and what follows from them. The others are ""."""
    firsts = [0]
    while firsts[-1] + 2 < table.shape[1] and len(table) >= LEAST_POINTS and _is_rising(table[:, firsts[-1]]):
        firsts.append(firsts[-1] + 1)
    readings = [_beside_plan(table, first) for first in firsts]
    return max(readings, key=lambda reading: reading[0])[1]


def _beside_plan(table: Floats, first: int) -> tuple[int, tuple[str, ...]]:
    """The evidence for x and y at this column, and the names."""
    plan, names = (
        in_plan(table[:, first:]),
        ["counter"] * first + ["x", "y"] + [""] * (table.shape[1] - first - 2),
    )
    moved = np.append(True, np.diff(plan) != 0)
    if moved.sum() < LEAST_POINTS:
        return 0, tuple(names)
    plan, table = plan[moved], table[moved]
    along, ahead, curvature = _shape(plan)
    turns, evidence = abs(ahead.mean()) < TURNING, 0
    for place in {*range(len(names))} - {first, first + 1}:
        values = table[:, place]
        if _follows(np.diff(values), np.diff(along), MATCH):
            names[place] = "s"
        elif turns and _is_heading(values, ahead):
            names[place] = "heading"
        elif turns and _follows(values, curvature, BEND_MATCH):
            names[place] = "curvature"
        elif turns and place + 1 < len(names) and _is_direction(in_plan(table[:, place:]), ahead):
            names[place : place + 2] = "dx", "dy"
        evidence += names[place] not in ("", "counter")
    area = abs((plan.conj() * np.roll(plan, -1)).imag.sum()) / 2
    return evidence + (is_loop(plan, 0.0, 0.0) and area > (along[-1] / 20) ** 2), tuple(names)


def _shape(plan: Complexes) -> tuple[Floats, Complexes, Floats]:
    """The distance, the direction and the curvature at each point."""
    along = np.append(0.0, abs(np.diff(plan)).cumsum())
    heading = np.unwrap(np.angle(np.gradient(plan)))
    return along, np.exp(1j * heading), np.gradient(heading) / np.gradient(along)


def _is_rising(values: Floats) -> bool:
    return bool((np.diff(values) >= 0).all() and values[-1] > values[0])


def _follows(values: Floats, expected: Floats, match: float) -> bool:
    """With either sign, and at the same scale."""
    own, other = np.linalg.norm(values), np.linalg.norm(expected)
    return bool(abs(own - other) < SAME_SCALE * other and abs(values @ expected) > match * own * other)


def _correlation(one: Floats, other: Floats) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1.0))


def _is_heading(values: Floats, ahead: Complexes) -> bool:
    """In rad or degrees."""
    return any(_is_direction(np.exp(1j * unit * values), ahead) for unit in (1.0, np.pi / 180))


def _is_direction(values: Complexes, ahead: Complexes) -> bool:
    """From any zero, and either way round. A normal is one too."""
    is_unit = abs(abs(values) - 1).max() < 1 - MATCH
    return bool(is_unit and max(abs(np.mean(values * each)) for each in (ahead, ahead.conj())) > MATCH)
