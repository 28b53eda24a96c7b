"""Seeded race circuits, and the oval."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from slipangle.physics.tracks.bends import STRIDE, ahead, close_line, round_corners
from slipangle.physics.tracks.finishing import LEFT_AND_RIGHT, SPACING, Line, Section, finish_track
from slipangle.physics.tracks.generators.layouts import SlowBends, draw_layout
from slipangle.physics.tracks.generators.pools import track_pool, track_stream
from slipangle.physics.tracks.surfaces import GRASS, GRAVEL
from slipangle.physics.tracks.track import Codes, Floats, Track, generated_by

MIN_LENGTH, MAX_LENGTH = 1200.0, 2600.0
WALL_MARGIN = 1.5
"""m that a wall keeps from the midway line to another leg. It covers the error of the coarse search."""
MAX_ROOM = 40.0
"""m from the line to a wall."""
HAIRPIN_RADIUS = 11.0

WIDTH_STRETCHES, WIDTH_BLUR = 10, 90.0
RUNOFF = (5.0, 11.0)
SLOW_RADIUS = 45.0
TRAP_DEPTH, TRAP_BLUR, TRAP_LAG = 12.0, 60.0, 10.0
"""m: extra run-off outside a slow bend, how far it spreads along the road, and how far past the bend."""
TRAP_EDGE = 0.2
"""Share of that depth beyond which the run-off is gravel."""

GRADE = (0.015, 0.08)
HILL_WAVES, HILL_WAVELENGTH, HILL_BLUR = 2, (300.0, 1200.0), 140.0
MIN_VERTICAL_RADIUS = 800.0
"""m. At 50 m/s a crest takes a third of the car's weight."""
BANK, BANK_CHANCE, BANK_BLUR = (np.radians(3.0), np.radians(8.0)), 0.45, 54.0
BANKED_LENGTH = 70.0
"""m. A shorter bend has no room to twist the road in and out again."""

OVAL_STRAIGHT, OVAL_TRANSITION, OVAL_END = 200.0, 60.0, 300.0
"""m. Each end turns half a circle, its two transitions included."""
OVAL_BANK, OVAL_WIDTH, OVAL_RUNOFF = np.radians(12.0), 15.0, 6.0


class Style(NamedTuple):
    slow_bends: SlowBends
    width: tuple[float, float]
    """m, over all circuits of the style."""
    width_swing: float
    """The most that it varies on one."""
    least_room: float
    """m from the line to a wall."""


FLOWING = Style(SlowBends(np.radians(120.0), (12.0, 20.0), (16.0, 32.0)), (7.5, 15.0), 3.5, 10.0)
STOP_AND_GO = Style(SlowBends(np.radians(80.0), (7.0, 13.0), (9.0, 20.0)), (7.5, 24.0), 10.0, 4.5)
"""Its hairpins can be tighter than the road is wide, as on real circuits, so the wall stands at the apex."""
STYLES = (FLOWING, FLOWING, STOP_AND_GO)
"""The circuits of a pool take these in turn."""


def generate_circuit(seed: int = 0, index: int = 0, split: str = "train") -> Track:
    """A closed race circuit. Every seed, index and split has a random stream of its own."""
    rng = track_stream(seed, index, split)
    style = STYLES[index % len(STYLES)]
    line, room = _draw_line(rng, style)
    runoff, runoff_surface = _draw_runoff(rng, line)
    section = Section(0.5 * _draw_width(rng, line, style), runoff, runoff_surface=runoff_surface, room=room)
    name = f"circuit-{split}-{seed}-{index}"
    track = finish_track(name, line, _draw_hills(rng, line), _draw_bank(rng, line), section)
    return generated_by("circuit-v0", track)


def circuit_pool(count: int, seed: int = 0, split: str = "train") -> tuple[Track, ...]:
    """Circuits 0 to `count` - 1 of a seed and split, up to 8,192. The last few pools are kept and shared."""
    return track_pool(generate_circuit, count, seed, split)


def oval() -> Track:
    """A level, anticlockwise oval of 1 km with banked ends."""
    half_lap = OVAL_STRAIGHT + OVAL_END
    distance = SPACING * np.arange(round(2.0 * half_lap / SPACING) + 1)
    from_apex = np.abs(distance % half_lap - 0.5 * half_lap)
    bending = np.clip((0.5 * OVAL_END - from_apex) / OVAL_TRANSITION, 0.0, 1.0)
    line = close_line(bending * np.pi / (OVAL_END - OVAL_TRANSITION), SPACING, 0.0, 2.0 * np.pi)
    bank = -OVAL_BANK * _blur(line, bending, BANK_BLUR)
    return finish_track("oval", line, 0.0, bank, Section(0.5 * OVAL_WIDTH, OVAL_RUNOFF))


def _draw_line(rng: Generator, style: Style) -> tuple[Line, Floats]:
    """A line and the room beside it. Most draws succeed and each is independent, so the loop soon ends."""
    while True:
        layout = draw_layout(rng, style.slow_bends)
        line = None if layout is None else round_corners(*layout)
        if line is not None and MIN_LENGTH <= line.spacing * (len(line.heading) - 1) <= MAX_LENGTH:
            room = _room(line)
            if room.min() >= style.least_room:
                return line, room


def _room(line: Line) -> Floats:
    """Left and right rows of how far a wall can stand from the line and stay clear of all other walls.

    That is the radius of the largest circle that touches the line there and holds no other part of it.
    """
    tightest = _touching_curvatures(line, slice(None, -1, STRIDE))
    # Each stretch takes the worse of its two ends.
    coarse = np.maximum(tightest, ahead(tightest))
    tightest = np.concatenate([coarse.repeat(STRIDE, axis=1), coarse[:, :1]], axis=1)
    # The outside of a hairpin sweeps too much ground between those ends, so it is searched at every sample.
    hairpin = np.flatnonzero(np.abs(line.curvature) > 1.0 / HAIRPIN_RADIUS)
    outside = (line.curvature[hairpin] > 0).astype(int)
    np.maximum.at(tightest, (outside, hairpin), np.choose(outside, _touching_curvatures(line, hairpin)))
    return 1.0 / np.maximum(tightest, 1.0 / MAX_ROOM) - WALL_MARGIN


def _touching_curvatures(line: Line, samples: slice | NDArray[np.intp]) -> Floats:
    """Left and right rows of the curvature of that circle, against every STRIDE-th sample."""
    position, heading = line.position.astype(np.complex64), line.heading[samples].astype(np.float32)
    # [other sample, this sample]. In place, since fresh arrays of this size cost more than the arithmetic.
    dx, dy = (axis[:-1:STRIDE, None] - axis[samples] for axis in (position.real, position.imag))
    squared = dx * dx
    squared += dy * dy
    squared[squared == 0.0] = 1.0
    dx *= np.sin(heading)
    dy *= np.cos(heading)
    half_curvature = np.divide(np.subtract(dy, dx, out=dy), squared, out=dy)
    return 2.0 * np.array([half_curvature.max(axis=0), -half_curvature.min(axis=0)], np.float64)


def _blur(line: Line, values: Floats, metres: float) -> Floats:
    """Smooth samples round the lap, with a bell that reaches so far each way."""
    reach = round(metres / line.spacing)
    wrapped = np.concatenate([values[-reach - 1 : -1], values[:-1], values[: reach + 1]])
    return np.correlate(wrapped, _bell(reach))


@cache
def _bell(reach: int) -> Floats:
    """Weights that fall to zero with no kink, so that even a step blurs into a smooth curve."""
    weights = (1.0 - (np.arange(-reach, reach + 1) / reach) ** 2) ** 3
    return np.asarray(weights / weights.sum())


def _draw_width(rng: Generator, line: Line, style: Style) -> Floats:
    """A level for each of a few equal stretches of the lap, blended. Most lie near the narrowest."""
    narrowest, samples = rng.uniform(style.width[0], style.width[1] - style.width_swing), len(line.heading)
    levels = narrowest + style.width_swing * rng.random(WIDTH_STRETCHES) ** 2
    return _blur(line, levels[np.arange(samples) * WIDTH_STRETCHES // samples], WIDTH_BLUR)


def _draw_runoff(rng: Generator, line: Line) -> tuple[Floats, Codes]:
    """Left and right rows of run-off and of its surface: grass, and deep gravel outside slow bends."""
    outside_slow = (-LEFT_AND_RIGHT * line.curvature > 1.0 / SLOW_RADIUS).astype(np.float64)
    lagged = ahead(outside_slow, -round(TRAP_LAG / line.spacing))
    trap = np.array([_blur(line, side, TRAP_BLUR) for side in lagged])
    runoff = rng.uniform(*RUNOFF, (2, 1)) + TRAP_DEPTH * trap
    return runoff, np.where(trap > TRAP_EDGE, GRAVEL, GRASS).astype(np.uint8)


def _draw_hills(rng: Generator, line: Line) -> Floats:
    """Heights that follow a rolling landscape, so that legs close together lie at much the same level."""
    wavelength = rng.uniform(*HILL_WAVELENGTH, (HILL_WAVES, 1))
    direction, shift = 2.0 * np.pi * rng.random((2, HILL_WAVES, 1))
    across = line.position.real * np.cos(direction) + line.position.imag * np.sin(direction)
    phase = (across * (2.0 * np.pi / wavelength) + shift).astype(np.float32)
    z = _blur(line, (wavelength * np.sin(phase)).sum(axis=0), HILL_BLUR)
    grade = np.diff(z) / line.spacing
    bending = (ahead(grade) - grade) / line.spacing
    scale = min(
        rng.uniform(*GRADE) / np.abs(grade).max(), 1.0 / (MIN_VERTICAL_RADIUS * np.abs(bending).max())
    )
    return np.asarray(scale * (z - z[0]))


def _draw_bank(rng: Generator, line: Line) -> Floats:
    """Lower the inside of some of the longer bends."""
    direction = np.sign(line.curvature)
    stretch = np.cumsum(np.append(False, direction[1:] != direction[:-1]))
    lengths = np.bincount(stretch) * line.spacing
    banked = (lengths > BANKED_LENGTH) & (rng.random(len(lengths)) < BANK_CHANCE)
    return _blur(line, -direction * (banked * rng.uniform(*BANK, len(lengths)))[stretch], BANK_BLUR)
