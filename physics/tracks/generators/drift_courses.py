"""Seeded drift courses: open roads of bends that swing left and right in turn, over gently rolling ground."""

import numpy as np

from slipangle.physics.tracks.finishing import Section
from slipangle.physics.tracks.generators.pools import Layout, alternating, open_road, start_draft, track_pool
from slipangle.physics.tracks.generators.streams import Stream
from slipangle.physics.tracks.track import Floats, Track

BENDS = (8, 12)
RADIUS = (20.0, 50.0)
"""m, drawn for each end of a bend, so that it may tighten or open."""
SWING = (np.radians(40.0), np.radians(90.0))
"""From the course's general direction to the heading after a bend. Within a right angle no leg turns back
on another, and the least radius leaves room for the walls between them."""
TRANSITION = 10.0
"""m over which curvature builds up, and dies away."""
STRAIGHT, STRAIGHT_CHANCE = (15.0, 40.0), 0.15
"""m between two bends. The others flow straight into each other."""
RUN_UP, RUN_OUT = 30.0, 10.0
WIDTH, RUNOFF = (10.0, 14.0), (3.0, 6.0)
MAX_GRADE, MAX_BANK = 0.04, np.radians(2.0)


def generate_drift_course(seed: int = 0, index: int = 0, split: str = "train", version: int = 0) -> Track:
    """An open course of linked bends. From version 1 on, its bits are the same on every machine."""
    draft = start_draft("drift", seed, index, split, version)
    rng = draft.rng
    layout = Layout(*_draw_bends(rng), MAX_GRADE, MAX_BANK)
    section = Section(0.5 * rng.uniform(*WIDTH), rng.uniform(*RUNOFF))
    return open_road(draft, layout, section)


def drift_pool(count: int, seed: int = 0, split: str = "train", version: int = 0) -> tuple[Track, ...]:
    """Drift courses 0 to `count` - 1 of a seed and split, up to 8,192."""
    return track_pool(generate_drift_course, count, seed, split, version)


def _draw_bends(rng: Stream) -> tuple[Floats, Floats]:
    """Distances from the start, and the curvature at each. It is linear between them."""
    count = BENDS[0] + int(rng.integers(BENDS[1] - BENDS[0] + 1))
    swings = rng.uniform(*SWING, count + 1)
    entry, leaving = 1.0 / rng.uniform(*RADIUS, (2, count))
    arcs = 2.0 * (swings[:-1] + swings[1:]) / (entry + leaving) - TRANSITION
    straights = rng.uniform(*STRAIGHT, count) * (rng.random(count) < STRAIGHT_CHANCE)
    straights[0] = RUN_UP
    ramps, level = np.full(count, TRANSITION), np.zeros(count)
    sides = (1.0 if rng.integers(2) else -1.0) * alternating(count)
    lengths = np.column_stack([straights, ramps, arcs, ramps]).ravel()
    curvatures = np.column_stack([level, sides * entry, sides * leaving, level]).ravel()
    return np.cumsum([0.0, *lengths, RUN_OUT]), np.pad(curvatures, 1)
