"""The plan of a random circuit: a polygon folded in on itself, and a bend for each corner.

Polygons run anticlockwise, and the edge from corner 0 to corner 1 holds the start straight.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.arithmetic import Arithmetic
from slipangle.physics.tracks.bends import Bends, ahead, corner_turns
from slipangle.physics.tracks.generators.details import Detail, Edge
from slipangle.physics.tracks.generators.pools import Draft, Range
from slipangle.physics.tracks.generators.streams import Stream
from slipangle.physics.tracks.track import Complexes, Floats

CANDIDATES = 20
"""Folds tried at once; of those that leave a sound polygon, the most compact is kept."""
FOLD_LEAN, FOLD_DEPTH = 0.25, (-0.5, 0.9)
"""Shares of an edge: how far a fold slides along it, and how far it reaches inwards."""
CLEARANCE = 48.0
"""m from every corner to every edge that does not end at it."""
START_EDGE = 270.0
MIN_TURN_COSINE, MAX_TURN_COSINE = 0.9702957262759965, -0.9510565162951535
"""A corner turns by 14 to 162 degrees."""
SPEEDWAY_LENGTH, SPEEDWAY_DEPTH, SPEEDWAY_LEAN = (800.0, 1900.0), (400.0, 950.0), (-0.1, 0.15)

LONG_EDGE = 900.0
MAX_TRANSITIONS = 0.96
"""Share of a bend's length, for its entry and exit together."""
TURNS = np.radians([15.0, 45.0, 90.0, 160.0])
TYPICAL_RADII = np.array([170.0, 70.0, 34.0, 26.0])
"""m, for a bend of each of TURNS."""


class Plan(NamedTuple):
    outline: Callable[[Draft], Complexes | None]
    """Draws the polygon, or None if the draw came to nothing."""
    details: tuple[Detail, ...]
    hairpin_turn: float
    """rad that a corner must turn to become a hairpin."""
    hairpin_radius: Range
    hairpin_chance: Range = (0.6, 0.6)
    """At the end of a very short edge, and of a LONG_EDGE."""
    transition: Range = (0.2, 0.45)
    """Share of a bend's length spent on entering it, and on leaving it."""
    sweeper: tuple[float, float] = (0.4, 2.8)
    """The chance that a bend is wider than is typical, and by what factor."""
    tries: int = 1
    """Layouts drawn on one outline."""


@dataclass(frozen=True)
class Folded:
    """The outline of a road course."""

    perimeter: Range
    """m, before the corners are rounded."""
    metres_per_fold: float
    depth: Range = (0.5, 1.2)
    """Of the shape that is folded, in lengths of its start edge."""

    def __call__(self, draft: Draft) -> Complexes | None:
        rng, maths = draft.rng, draft.maths
        perimeter = rng.uniform(*self.perimeter)
        corners = _quadrilateral(rng, self.depth)
        for _ in range(int(perimeter / self.metres_per_fold + rng.random())):
            folded = _sound(_folds(rng, corners, maths), perimeter, maths)
            if len(folded):
                # The least area gives an infield with legs side by side; the others tend to be blobs.
                corners = folded[maths.total(maths.times(folded.conj(), ahead(folded)).imag).argmin()]
        return corners if corner_turns(corners, maths).min() < 0.0 else None


def speedway(draft: Draft) -> Complexes:
    """The outline of an oval with four corners."""
    length, depth = draft.rng.uniform(*SPEEDWAY_LENGTH), draft.rng.uniform(*SPEEDWAY_DEPTH)
    right, left = length * draft.rng.uniform(*SPEEDWAY_LEAN, 2)
    return np.array([0.0, length, complex(length - right, depth), complex(left, depth)])


def draw_layouts(draft: Draft, plan: Plan) -> Iterator[tuple[Complexes, Bends]]:
    """Corners and their bends, running either way round, for as long as more are asked for."""
    while True:
        if (outline := plan.outline(draft)) is not None:
            yield from (_draw_layout(draft, plan, outline) for _ in range(plan.tries))


def _draw_layout(draft: Draft, plan: Plan, corners: Complexes) -> tuple[Complexes, Bends]:
    rng, maths = draft.rng, draft.maths
    set_radii = np.zeros(len(corners))
    for detail in plan.details:
        if rng.random() < detail.chance:
            corners, set_radii = _add_detail(draft, detail, corners, set_radii)
    corners = maths.times(corners, maths.direction(2.0 * np.pi * rng.random()))
    if rng.random() < 0.5:
        corners = corners.conj()
    return corners, _draw_bends(draft, plan, corners, set_radii)


def _quadrilateral(rng: Stream, depth: Range) -> Complexes:
    """A convex shape to fold, standing on a start edge from 0 to 1. Folding scales it."""
    right, left = rng.uniform(0.7, 1.6), rng.uniform(-0.6, 0.3)
    return np.array([0.0, 1.0, right + 1j * rng.uniform(*depth), left + 1j * rng.uniform(*depth)])


def _folds(rng: Stream, corners: Complexes, maths: Arithmetic) -> Complexes:
    """Candidates with part of one long edge pushed in or out, as a bay of two or three corners."""
    edges = ahead(corners) - corners
    lengths = maths.norm(edges[1:])
    weights = (lengths * lengths * lengths).cumsum()
    edge = 1 + weights.searchsorted(weights[-1] * rng.random((CANDIDATES, 1)))
    new = 2 + int(2 * rng.random())
    along, inward = rng.random((2, CANDIDATES, new))
    along.sort(axis=1)
    shift = rng.uniform(-FOLD_LEAN, FOLD_LEAN, (CANDIDATES, 1)) + 1j * FOLD_DEPTH[0]
    bay = shift + along + 1j * (FOLD_DEPTH[1] - FOLD_DEPTH[0]) * inward
    places = np.arange(len(corners) + new)
    later = places > edge
    folded = corners[places - new * later]
    folded[later & (places <= edge + new)] = (corners[edge] + maths.times(edges[edge], bay)).ravel()
    return np.asarray(folded)


def _sound(polygons: Complexes, perimeter: float, maths: Arithmetic) -> Complexes:
    """Those polygons that could hold a road, scaled to the perimeter."""
    edges = ahead(polygons) - polygons
    lengths = maths.norm(edges)
    scale = perimeter / maths.total(lengths)
    cosines = maths.times(ahead(edges), edges.conj()).real / (ahead(lengths) * lengths)
    drivable = ((cosines < MIN_TURN_COSINE) & (cosines > MAX_TURN_COSINE)).all(axis=1)
    roomy = (lengths[:, 0] * scale > START_EDGE) & (lengths.min(axis=1) * scale > CLEARANCE)
    polygons = (polygons * scale[:, None])[drivable & roomy]
    return np.asarray(polygons[_keeps_clear(polygons, maths)])


def _keeps_clear(polygons: Complexes, maths: Arithmetic) -> NDArray[np.bool_]:
    """Which polygons neither cross themselves nor come within CLEARANCE of it."""
    edges = (ahead(polygons) - polygons)[:, :, None]
    lengths = maths.norm(edges)
    # [polygon, edge, corner]: the corner in the frame of the edge.
    seen = maths.times(polygons[:, None, :] - polygons[:, :, None], edges.conj() * (1.0 / lengths))
    beyond = seen.real - np.minimum(np.maximum(seen.real, 0.0), lengths)
    apart, disjoint = _unconnected(polygons.shape[1])
    near = apart & (beyond**2 + seen.imag**2 < CLEARANCE * CLEARANCE)
    straddles = disjoint & (seen.imag * ahead(seen.imag) < 0.0)
    return np.asarray(~(near | (straddles & straddles.swapaxes(1, 2))).any(axis=(1, 2)))


@cache
def _unconnected(count: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which corners each edge of a polygon does not end at, and which edges it does not meet."""
    own = np.eye(count, dtype=bool)
    apart = ~(own | ahead(own, -1))
    return apart, apart & ahead(apart)


def _add_detail(draft: Draft, detail: Detail, corners: Complexes, radii: Floats) -> tuple[Complexes, Floats]:
    """Put it on a random edge that is long enough, other than the start edge, if there is one."""
    rng, maths = draft.rng, draft.maths
    edges = ahead(corners) - corners
    lengths = maths.norm(edges)
    long = 1 + np.flatnonzero(lengths[1:] >= detail.least_edge)
    if not len(long):
        return corners, radii
    edge = int(long[rng.integers(len(long))])
    inside = np.sign(maths.times(ahead(edges)[edge], edges[edge].conj()).imag)
    detour, detour_radii = detail.draw(rng, Edge(float(lengths[edge]), float(inside)))
    added = corners[edge] + maths.times(detour, edges[edge]) * (1.0 / maths.norm(edges[edge]))
    cut = edge + 1
    return (
        np.concatenate([corners[:cut], added, corners[cut:]]),
        np.concatenate([radii[:cut], detour_radii, radii[cut:]]),
    )


def _draw_bends(draft: Draft, plan: Plan, corners: Complexes, set_radii: Floats) -> Bends:
    """Sharp corners tend to be slow and shallow ones fast. A radius already set, above zero, is kept."""
    rng, maths, (sweeper_chance, sweeper_scale) = draft.rng, draft.maths, plan.sweeper
    turn, count = corner_turns(corners, maths), len(corners)
    radius = maths.interp(np.abs(turn), TURNS, TYPICAL_RADII) * rng.uniform(0.6, 1.6, count)
    radius[rng.random(count) < sweeper_chance] *= sweeper_scale
    approach = maths.norm(corners - ahead(corners, -1))
    chance = maths.interp(approach, np.array([0.0, LONG_EDGE]), np.array(plan.hairpin_chance))
    hairpin = (np.abs(turn) > plan.hairpin_turn) & (rng.random(count) < chance)
    radius = np.where(hairpin, rng.uniform(*plan.hairpin_radius, count), radius)
    shares = rng.uniform(*plan.transition, (2, count))
    entry, leaving = shares / np.maximum((shares[0] + shares[1]) / MAX_TRANSITIONS, 1.0)
    return Bends(turn, np.where(set_radii > 0.0, set_radii, radius), entry, leaving)
