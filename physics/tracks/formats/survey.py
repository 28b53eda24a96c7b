"""From the columns of a file to the points of a centre line, each with its cross-section."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.formats.columns import EDGES, FLAT_EDGES, Columns, check_columns, check_count
from slipangle.physics.tracks.formats.cones import edges_of_cones
from slipangle.physics.tracks.formats.coordinates import in_metres
from slipangle.physics.tracks.formats.edges import are_paired, paired
from slipangle.physics.tracks.track import NO_CONES, Floats


class Survey(NamedTuple):
    """In driving order."""

    points: Floats
    """(N, 3)."""
    sides: Floats | None
    """(N, 2): m to the left and the right edge."""
    bank: Floats
    rows: NDArray[np.intp]
    """The number by which the user finds each point, or one near it."""
    from_degrees: bool = False
    """Whether it may be a receiver's, with its wild fixes and its poor heights."""
    cones: Floats = NO_CONES


def to_survey(columns: Columns, notes: list[str]) -> Survey:
    check_columns(columns)
    if columns.values.keys() >= set(FLAT_EDGES):
        return _from_edge_columns(columns, notes)
    values, rows, *_ = in_metres(columns, notes)
    points = np.column_stack([values[name] for name in "xyz"])
    if "cone" in values:
        one, other, cones = edges_of_cones(points, values["cone"], notes)
        return _between_lines(one, other, np.full(len(one), rows[0]))._replace(cones=cones)
    if "edge" in values:
        first = values["edge"] == values["edge"][0]
        notes.append("Laid the road between its two edges")
        survey = _between_lines(points[first], points[~first], rows[first])
    else:
        survey = Survey(points, _sides(values), values.get("bank", np.zeros(len(rows))), rows)
    return survey._replace(from_degrees="lat" in values)


def _sides(values: Mapping[str, Floats]) -> Floats | None:
    if "width_left" in values:
        return np.column_stack([values["width_left"], values["width_right"]])
    return np.outer(values["width"], [0.5, 0.5]) if "width" in values else None


def _from_edge_columns(columns: Columns, notes: list[str]) -> Survey:
    values, zeros = columns.values, np.zeros(len(columns.rows))
    height = values.get("z", values.get("altitude", zeros))
    right, left = np.split(np.column_stack([values.get(name, height) for name in EDGES]), 2, axis=1)
    has_right, has_left = (np.isfinite(edge).all(axis=1) for edge in (right, left))
    check_count(min(has_right.sum(), has_left.sum()))
    if has_right.all() and has_left.all() and are_paired(left, right):
        survey = _between(left, right, columns.rows)
        return survey._replace(bank=values.get("bank", survey.bank))
    notes.append("Paired the points of the two edges, which do not lie side by side in the rows")
    return _between_lines(left[has_left], right[has_right], columns.rows[has_left])


def _between_lines(one: Floats, other: Floats, rows: NDArray[np.intp]) -> Survey:
    one, other, places = paired(one, other)
    return _between(one, other, rows[places])


def _between(one: Floats, other: Floats, rows: NDArray[np.intp]) -> Survey:
    """The road between pairs of points. Which is the left one follows from the direction of travel."""
    centre, across = 0.5 * (one + other), one - other
    heading = np.gradient(centre[:, 0] + 1j * centre[:, 1])
    chord = across[:, 0] + 1j * across[:, 1]
    # A pair of points need not lie square to the road. Repeated points have no heading to tell by.
    leftward = (chord * np.exp(-1j * np.angle(heading))).imag
    width = np.where(heading == 0.0, np.abs(chord), np.abs(leftward))
    hand = np.sign(leftward[heading != 0.0].sum())
    bank = np.arctan2(hand * across[:, 2], width)
    return Survey(centre, np.outer(width, [0.5, 0.5]), bank, rows)
