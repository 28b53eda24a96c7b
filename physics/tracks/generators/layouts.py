"""The plan of a random circuit: a polygon folded in on itself, and a bend for each corner.

Polygons run anticlockwise, and the edge from corner 0 to corner 1 holds the start straight.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from slipangle.physics.tracks.bends import Bends, ahead, corner_turns
from slipangle.physics.tracks.track import Complexes, Floats

PERIMETER = (1550.0, 2950.0)
"""m, before the corners are rounded."""
METRES_PER_FOLD = 880.0
CANDIDATES = 20
"""Folds tried at once; of those that leave a sound polygon, the most compact is kept."""
FOLD_LEAN, FOLD_DEPTH = 0.25, (-0.5, 0.9)
"""Shares of an edge: how far a fold slides along it, and how far it reaches inwards."""
CLEARANCE = 48.0
"""m from every corner to every edge that does not end at it."""
START_EDGE = 270.0
MIN_TURN, MAX_TURN = np.radians(14.0), np.radians(162.0)

CHICANE_CHANCE, CHICANE_EDGE = 0.6, 210.0
ESSES_CHANCE, ESSES_EDGE, ESSES_RADIUS = 0.45, 230.0, (45.0, 110.0)
ESSES_STEP = 68.0
"""m from one bend of the esses to the next, at least."""

HAIRPIN_CHANCE = 0.6
SWEEPER_CHANCE, SWEEPER_SCALE = 0.4, 2.8
TURNS = np.radians([15.0, 45.0, 90.0, 160.0])
TYPICAL_RADII = np.array([170.0, 70.0, 34.0, 26.0])
"""m, for a bend of each of TURNS."""
TRANSITION = (0.2, 0.45)
"""Share of a bend's length spent on entering it, and on leaving it."""


class SlowBends(NamedTuple):
    hairpin_turn: float
    """rad that a corner must turn to become a hairpin."""
    hairpin_radius: tuple[float, float]
    chicane_radius: tuple[float, float]


def draw_layout(rng: Generator, slow: SlowBends) -> tuple[Complexes, Bends] | None:
    """Corners and their bends, running either way round. None if this draw came to nothing."""
    corners = _outline(rng)
    if corners is None:
        return None
    set_radii = np.zeros(len(corners))
    if rng.random() < ESSES_CHANCE:
        corners, set_radii = _add_esses(rng, corners, set_radii)
    if rng.random() < CHICANE_CHANCE:
        corners, set_radii = _add_chicane(rng, corners, set_radii, slow)
    corners = corners * np.exp(2j * np.pi * rng.random())
    if rng.random() < 0.5:
        corners = corners.conj()
    return corners, _draw_bends(rng, corner_turns(corners), set_radii, slow)


def _outline(rng: Generator) -> Complexes | None:
    perimeter = rng.uniform(*PERIMETER)
    corners = _quadrilateral(rng)
    for _ in range(int(perimeter / METRES_PER_FOLD + rng.random())):
        folded = _sound(_folds(rng, corners), perimeter)
        if len(folded):
            # The least area gives an infield with legs side by side; the others tend to be blobs.
            corners = folded[(folded.conj() * ahead(folded)).imag.sum(axis=1).argmin()]
    return corners if corner_turns(corners).min() < 0.0 else None


def _quadrilateral(rng: Generator) -> Complexes:
    """A convex shape to fold, standing on a start edge from 0 to 1. Folding scales it."""
    right, left = rng.uniform(0.7, 1.6), rng.uniform(-0.6, 0.3)
    return np.array([0.0, 1.0, right + 1j * rng.uniform(0.5, 1.2), left + 1j * rng.uniform(0.5, 1.2)])


def _folds(rng: Generator, corners: Complexes) -> Complexes:
    """Candidates with part of one long edge pushed in or out, as a bay of two or three corners."""
    edges = ahead(corners) - corners
    weights = (np.abs(edges[1:]) ** 3).cumsum()
    edge = 1 + weights.searchsorted(weights[-1] * rng.random((CANDIDATES, 1)))
    new = 2 + int(2 * rng.random())
    along, inward = rng.random((2, CANDIDATES, new))
    along.sort(axis=1)
    shift = rng.uniform(-FOLD_LEAN, FOLD_LEAN, (CANDIDATES, 1)) + 1j * FOLD_DEPTH[0]
    added = corners[edge] + edges[edge] * (shift + along + 1j * (FOLD_DEPTH[1] - FOLD_DEPTH[0]) * inward)
    places = np.arange(len(corners) + new)
    later = places > edge
    folded = corners[places - new * later]
    folded[later & (places <= edge + new)] = added.ravel()
    return np.asarray(folded)


def _sound(polygons: Complexes, perimeter: float) -> Complexes:
    """Those polygons that could hold a road, scaled to the perimeter."""
    edges = ahead(polygons) - polygons
    lengths = np.abs(edges)
    scale = perimeter / lengths.sum(axis=1)
    turns = np.abs(np.angle(ahead(edges) / edges))
    drivable = ((turns > MIN_TURN) & (turns < MAX_TURN)).all(axis=1)
    roomy = (lengths[:, 0] * scale > START_EDGE) & (lengths.min(axis=1) * scale > CLEARANCE)
    polygons = (polygons * scale[:, None])[drivable & roomy]
    return np.asarray(polygons[_keeps_clear(polygons)])


def _keeps_clear(polygons: Complexes) -> NDArray[np.bool_]:
    """Which polygons neither cross themselves nor come within CLEARANCE of it."""
    edges = (ahead(polygons) - polygons)[:, :, None]
    lengths = np.abs(edges)
    # [polygon, edge, corner]: the corner in the frame of the edge.
    seen = (polygons[:, None, :] - polygons[:, :, None]) * (edges.conj() / lengths)
    beyond = seen.real - np.minimum(np.maximum(seen.real, 0.0), lengths)
    apart, disjoint = _unconnected(polygons.shape[1])
    near = apart & (beyond**2 + seen.imag**2 < CLEARANCE**2)
    straddles = disjoint & (seen.imag * ahead(seen.imag) < 0.0)
    return np.asarray(~(near | (straddles & straddles.swapaxes(1, 2))).any(axis=(1, 2)))


@cache
def _unconnected(count: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which corners each edge of a polygon does not end at, and which edges it does not meet."""
    own = np.eye(count, dtype=bool)
    apart = ~(own | ahead(own, -1))
    return apart, apart & ahead(apart)


def _long_edge(rng: Generator, corners: Complexes, least: float) -> tuple[int, float] | None:
    """A random edge of at least that length, other than the start edge, and its length."""
    lengths = np.abs(ahead(corners) - corners)
    long = 1 + np.flatnonzero(lengths[1:] >= least)
    if not len(long):
        return None
    edge = int(long[rng.integers(len(long))])
    return edge, float(lengths[edge])


def _add_esses(rng: Generator, corners: Complexes, radii: Floats) -> tuple[Complexes, Floats]:
    """Make the middle of a long edge weave from side to side."""
    if (found := _long_edge(rng, corners, ESSES_EDGE)) is None:
        return corners, radii
    edge, length = found
    count = min(int(length / ESSES_STEP) - 1, 5)
    step = length / (count + 1.6)
    along = 0.5 * length + step * (np.arange(count) - 0.5 * (count - 1) + rng.uniform(-0.12, 0.12, count))
    aside = step * rng.uniform(0.15, 0.35, count) * (-1.0) ** (np.arange(count) + rng.integers(2))
    return _insert(corners, radii, edge, along + 1j * aside, rng.uniform(*ESSES_RADIUS, count))


def _add_chicane(
    rng: Generator, corners: Complexes, radii: Floats, slow: SlowBends
) -> tuple[Complexes, Floats]:
    """Break a long edge with a quick step sideways."""
    if (found := _long_edge(rng, corners, CHICANE_EDGE)) is None:
        return corners, radii
    edge, length = found
    step = complex(rng.uniform(9.0, 14.0), rng.uniform(9.0, 14.0) * (-1.0) ** rng.integers(2))
    detour = length * rng.uniform(0.4, 0.6) + np.array([-step, step])
    return _insert(corners, radii, edge, detour, rng.uniform(*slow.chicane_radius, 2))


def _insert(
    corners: Complexes, radii: Floats, edge: int, detour: Complexes, detour_radii: Floats
) -> tuple[Complexes, Floats]:
    """Add corners given in the frame of an edge: metres along it, and to its left."""
    direction = ahead(corners)[edge] - corners[edge]
    added = corners[edge] + detour * direction / abs(direction)
    cut = edge + 1
    return (
        np.concatenate([corners[:cut], added, corners[cut:]]),
        np.concatenate([radii[:cut], detour_radii, radii[cut:]]),
    )


def _draw_bends(rng: Generator, turn: Floats, set_radii: Floats, slow: SlowBends) -> Bends:
    """Sharp corners tend to be slow and shallow ones fast. A radius already set, above zero, is kept."""
    count = len(turn)
    radius = np.interp(np.abs(turn), TURNS, TYPICAL_RADII) * rng.uniform(0.6, 1.6, count)
    radius[rng.random(count) < SWEEPER_CHANCE] *= SWEEPER_SCALE
    hairpin = (np.abs(turn) > slow.hairpin_turn) & (rng.random(count) < HAIRPIN_CHANCE)
    radius = np.where(hairpin, rng.uniform(*slow.hairpin_radius, count), radius)
    entry, leaving = rng.uniform(*TRANSITION, (2, count))
    return Bends(turn, np.where(set_radii > 0.0, set_radii, radius), entry, leaving)
