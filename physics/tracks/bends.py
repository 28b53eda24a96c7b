"""Rounding the corners of a polygon into a closed line of straights, clothoids and arcs."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.arithmetic import NATIVE, Arithmetic
from slipangle.physics.tracks.finishing import SPACING, Line
from slipangle.physics.tracks.track import Complexes, Floats

MIN_RADIUS = 12.0
"""m. No bend is tightened beyond this to make it fit."""
MIN_ARC = 15.0
"""m of radius times turn. A shorter bend would have its transitions between two samples."""
START_STRAIGHT = 160.0
"""m of the first edge that the bends at its ends must leave straight."""
START_SHARE = 0.4
"""How far along that straight the start line lies."""
MIN_STRAIGHT = 0.5
STRIDE = 6
"""The number of segments is a multiple of this, so every STRIDE-th sample gives an even, coarse loop."""
SHAPE_STEPS = (np.arange(24) + 0.5) / 24

Scalar = TypeVar("Scalar", bound=np.generic)


class Bends(NamedTuple):
    """One bend per corner of a polygon. Curvature rises linearly, holds, and falls linearly."""

    turn: Floats
    """rad, positive to the left."""
    radius: Floats
    """m, at the tightest."""
    entry: Floats
    """Share of the bend's length over which curvature rises."""
    exit: Floats

    @property
    def length(self) -> Floats:
        return np.abs(self.turn) * self.radius / (1.0 - 0.5 * (self.entry + self.exit))


def ahead(values: NDArray[Scalar], places: int = 1) -> NDArray[Scalar]:
    """The value so many places further round the loop of the last axis. np.roll takes five times as long."""
    return np.concatenate([values[..., places:], values[..., :places]], axis=-1)


def corner_turns(corners: Complexes, maths: Arithmetic) -> Floats:
    """rad that a polygon turns to the left at each corner."""
    edges = ahead(corners) - corners
    return np.asarray(maths.angle(maths.over(edges, ahead(edges, -1))))


def round_corners(corners: Complexes, bends: Bends, maths: Arithmetic) -> Line | None:
    """The line that starts at the origin, on the first edge. Bends are tightened until they fit their edges.

    Returns None if they do not fit even at their tightest.
    """
    edges = ahead(corners) - corners
    lengths = maths.norm(edges)
    before, after = _tangent_lengths(bends, maths)
    radius = _fit_radii(lengths, before, after, bends)
    if radius is None:
        return None
    straights = lengths - radius * after - ahead(radius * before)
    curvature, spacing = _sample_curvature(bends._replace(radius=radius), straights, maths)
    return close_line(curvature, spacing, float(maths.angle(edges[0])), float(maths.total(bends.turn)), maths)


def _tangent_lengths(bends: Bends, maths: Arithmetic) -> tuple[Floats, Floats]:
    """How much of the edges before and after its corner each bend takes, per metre of radius."""
    rising, falling = SHAPE_STEPS / bends.entry[:, None], (1.0 - SHAPE_STEPS) / bends.exit[:, None]
    shape = np.minimum(np.minimum(rising, falling), 1.0)
    turned = (np.cumsum(shape, axis=1) - 0.5 * shape) / maths.total(shape)[:, None]
    mean = maths.total(maths.direction(bends.turn[:, None] * turned)) * (1.0 / len(SHAPE_STEPS))
    chord = mean * bends.length * (1.0 / bends.radius)
    sine, cosine = maths.sin_cos(bends.turn)
    after = chord.imag / sine
    return chord.real - after * cosine, after


def _fit_radii(edges: Floats, before: Floats, after: Floats, bends: Bends) -> Floats | None:
    """Every bend gets its least radius; the two on an edge share the rest in proportion to their wishes."""
    least = np.maximum(np.minimum(MIN_RADIUS, bends.radius), MIN_ARC / np.abs(bends.turn))
    spare = edges - MIN_STRAIGHT - least * after - ahead(least * before)
    spare[0] -= START_STRAIGHT
    if spare.min() <= 0.0:
        return None
    extra = np.maximum(bends.radius - least, 0.0)
    granted = spare / np.maximum(extra * after + ahead(extra * before), spare)
    return np.asarray(least + extra * np.minimum(granted, ahead(granted, -1)))


def _sample_curvature(bends: Bends, straights: Floats, maths: Arithmetic) -> tuple[Floats, float]:
    """Curvature at equal steps from the start line, and the step. Straight i follows bend i."""
    length = bends.length
    pieces = np.array([bends.entry * length, (1.0 - bends.entry - bends.exit) * length, bends.exit * length])
    ends = np.cumsum(np.vstack([pieces, straights]).T)
    peaks = np.outer(np.sign(bends.turn) / bends.radius, [1.0, 1.0, 0.0, 0.0]).ravel()
    lap = float(ends[-1])
    # The start line follows the first bend, so that bend's pieces come last on the lap.
    first = len(pieces)
    knots = np.append(ends[first:], ends[:first] + lap) - (length[0] + START_SHARE * straights[0])
    segments = STRIDE * round(lap / (STRIDE * SPACING))
    spacing = lap / segments
    return maths.interp(
        np.arange(segments + 1, dtype=np.float64) * spacing, knots, ahead(peaks, first)
    ), spacing


def trace(
    curvature: Floats, spacing: float, start_heading: float, maths: Arithmetic = NATIVE
) -> tuple[Floats, Complexes]:
    """Heading and position under a curvature that is linear between samples."""
    turn = 0.5 * spacing * (curvature[:-1] + curvature[1:])
    heading = np.concatenate([[start_heading], turn]).cumsum()
    mean_heading = heading[:-1] + spacing * (2.0 * curvature[:-1] + curvature[1:]) / 6.0
    chords = spacing * (1.0 - turn**2 / 24.0) * maths.direction(mean_heading)
    return heading, np.concatenate([[0.0], chords]).cumsum()


def close_line(
    curvature: Floats,
    spacing: float,
    start_heading: float,
    total_turn: float,
    maths: Arithmetic = NATIVE,
    most_gap: float = np.inf,
) -> Line:
    """The loop from the origin with nearly this curvature.

    Sampling leaves a gap at the end of the lap. One step of Newton's method, which alters the bends alone,
    shrinks it to millimetres, and those are spread over the lap. It takes another if `most_gap` m remain.
    """
    heading, position = trace(curvature, spacing, start_heading, maths)
    # A little more turn at one sample swings the rest of the lap about it.
    swing = 1j * (position[-1] - position)
    effects = np.array([np.ones(len(swing)), swing.real, swing.imag])
    changes = effects * np.abs(curvature)
    gap = np.array([heading[-1] - start_heading - total_turn, position[-1].real, position[-1].imag])
    amounts = maths.solve(maths.matmul(spacing * effects, changes.T), gap)
    curvature = curvature - maths.matmul(amounts, changes)
    heading, position = trace(curvature, spacing, start_heading, maths)
    if maths.norm(position[-1]) > most_gap:
        return close_line(curvature, spacing, start_heading, total_turn, maths)
    position -= position[-1] * (np.arange(len(position)) / (len(position) - 1))
    return Line(True, spacing, position, heading, curvature)


def blur(line: Line, values: Floats, metres: float, maths: Arithmetic) -> Floats:
    """Smooth samples round the lap, with a bell that reaches so far each way."""
    reach = round(metres / line.spacing)
    wrapped = np.concatenate([values[-reach - 1 : -1], values[:-1], values[: reach + 1]])
    return maths.blur(wrapped, reach)
