"""Seeded stunt courses: open roads with a bend between each obstacle and the next."""

from collections.abc import Callable

import numpy as np

from slipangle.physics.tracks.finishing import Section
from slipangle.physics.tracks.generators.pools import Layout, Range, open_road, start_draft, track_pool
from slipangle.physics.tracks.generators.streams import Stream
from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.track import Track, generated_by

Size = Callable[[Range], float]
"""Draws from a range that runs from easy to hard."""

LEVEL_SHARE = 0.7
"""Of each size that follows the course's level. The rest is drawn afresh."""
WIDTH, RUNOFF = (14.0, 10.0), 3.0
MAX_GRADE, MAX_BANK = 0.02, np.radians(1.0)
RAMP_LENGTH, RAMP_SLOPE = (7.0, 9.0), (0.15, 0.3)
TABLE_LENGTH = (8.0, 24.0)
GAP_LENGTH, GAP_DEPTH = (6.0, 28.0), 3.0
STEP_HEIGHT, STEP_LENGTH = (1.5, 2.0), (40.0, 25.0)
"""m. The buggy's wheels are 0.8 m tall, and its full jump rises 2.5 m."""
LANDING_SLOPE = (0.08, 0.14)

RUN_UP = 80.0
"""m from the start to the first obstacle."""
APPROACH = (45.0, 30.0)
"""m of straight before each of the others."""
LANDING_ROOM = (110.0, 90.0)
"""m of straight from the foot of an obstacle."""
RUN_OUT = 50.0
"""m more after the last, in which to drive away from the longest flight."""
BEND_LENGTH, BEND_RADIUS, TRANSITION = (30.0, 45.0), (150.0, 50.0), 10.0


def _kicker(start: float, size: Size) -> list[Patch]:
    length = size(RAMP_LENGTH)
    return [Patch(start=start, length=length, end_height=length * size(RAMP_SLOPE))]


def _level(start: float, length: float, height: float) -> Patch:
    return Patch(start=start, length=length, start_height=height, end_height=height)


def _landing(after: Patch, height: float, size: Size) -> Patch:
    return Patch(start=after.start + after.length, length=height / size(LANDING_SLOPE), start_height=height)


def _tabletop(start: float, size: Size) -> list[Patch]:
    (ramp,) = _kicker(start, size)
    table = _level(start + ramp.length, size(TABLE_LENGTH), ramp.end_height)
    return [ramp, table, _landing(table, ramp.end_height, size)]


def _gap(start: float, size: Size) -> list[Patch]:
    (ramp,) = _kicker(start, size)
    gap = Patch(start=start + ramp.length, length=size(GAP_LENGTH), depth=GAP_DEPTH)
    return [ramp, gap, _landing(gap, ramp.end_height, size)]


def _step(start: float, size: Size) -> list[Patch]:
    top = _level(start, size(STEP_LENGTH), size(STEP_HEIGHT))
    return [top, _landing(top, top.end_height, size)]


OBSTACLES = (_kicker, _tabletop, _gap, _step)
"""A course has each of them, and one more of any kind, in any order."""


def generate_stunt_course(seed: int = 0, index: int = 0, split: str = "train", version: int = 0) -> Track:
    """An open course of five obstacles. From version 1 on, its bits are the same on every machine."""
    draft = start_draft("stunt", seed, index, split, version)
    rng = draft.rng
    level = rng.random()

    def size(bounds: Range) -> float:
        share = LEVEL_SHARE * level + (1.0 - LEVEL_SHARE) * rng.random()
        return bounds[0] + (bounds[1] - bounds[0]) * share

    patches, knots = _lay_out(rng, size)
    distances, curvatures = np.array(knots).T
    layout = Layout(distances, curvatures, MAX_GRADE, MAX_BANK)
    section = Section(0.5 * size(WIDTH), RUNOFF, kerb=0.0)
    road = open_road(draft, layout, section)
    return generated_by(draft.generator, road.with_patches(*patches))


def stunt_pool(count: int, seed: int = 0, split: str = "train", version: int = 0) -> tuple[Track, ...]:
    """Stunt courses 0 to `count` - 1 of a seed and split, up to 8,192."""
    return track_pool(generate_stunt_course, count, seed, split, version)


def widest_gap(track: Track) -> float:
    """m. It ranks courses from easy to hard, since every size follows the course's level."""
    return max((patch.length for patch in track.patches if patch.depth), default=0.0)


def _lay_out(rng: Stream, size: Size) -> tuple[list[Patch], list[Range]]:
    """The patches, and distances with the curvature at each. It is linear between them."""
    kinds = rng.permutation([*range(len(OBSTACLES)), int(rng.integers(len(OBSTACLES)))])
    patches, knots = OBSTACLES[kinds[0]](RUN_UP, size), [(0.0, 0.0)]
    foot = RUN_UP
    for kind in kinds[1:]:
        entry = foot + size(LANDING_ROOM)
        leaving, bend = entry + size(BEND_LENGTH), (1.0 if rng.random() < 0.5 else -1.0) / size(BEND_RADIUS)
        knots += [(entry, 0.0), (entry + TRANSITION, bend), (leaving - TRANSITION, bend), (leaving, 0.0)]
        foot = leaving + size(APPROACH)
        patches += OBSTACLES[kind](foot, size)
    return patches, [*knots, (foot + size(LANDING_ROOM) + RUN_OUT, 0.0)]
