"""Seeded race circuits, and the oval."""

import numpy as np

from slipangle.physics.tracks.arithmetic import NATIVE
from slipangle.physics.tracks.bends import ahead, blur, close_line, round_corners
from slipangle.physics.tracks.building import RUNOFF as IMPORTED_RUNOFF
from slipangle.physics.tracks.finishing import LEFT_AND_RIGHT, SPACING, Line, Section, finish_track
from slipangle.physics.tracks.generators.circuit_styles import STYLES, Style
from slipangle.physics.tracks.generators.layouts import draw_layouts
from slipangle.physics.tracks.generators.pools import Draft, start_draft, track_pool
from slipangle.physics.tracks.generators.room import near_hairpin, room_beside
from slipangle.physics.tracks.generators.surveying import RIPPLE_CURVATURE, survey_line, survey_sides
from slipangle.physics.tracks.surfaces import GRASS, GRAVEL
from slipangle.physics.tracks.track import Codes, Floats, Track

MIN_RADIUS, MAX_CURVATURE_STEP = 5.5, 0.09
"""m; and 1/m from one sample to the next, which keeps a line well within STEP_TOLERANCE."""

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


def generate_circuit(seed: int = 0, index: int = 0, split: str = "train", version: int = 0) -> Track:
    """A closed race circuit. Version 1 spans the range of real ones, with the same bits on every machine."""
    draft = start_draft("circuit", seed, index, split, version)
    style = STYLES[version][index % len(STYLES[version])]
    line, room = draw_line(draft, style)
    runoff, runoff_surface = _draw_runoff(draft, line) if style.landscaped else (IMPORTED_RUNOFF, GRASS)
    section = Section(_draw_sides(draft, line, style), runoff, runoff_surface=runoff_surface, room=room)
    if not style.landscaped:
        return draft.finish(line, 0.0, 0.0, section)
    return draft.finish(line, _draw_hills(draft, line), _draw_bank(draft, line, style), section)


def circuit_pool(count: int, seed: int = 0, split: str = "train", version: int = 0) -> tuple[Track, ...]:
    """Circuits 0 to `count` - 1 of a seed and split, up to 8,192. The last few pools are kept and shared."""
    return track_pool(generate_circuit, count, seed, split, version)


def oval() -> Track:
    """A level, anticlockwise oval of 1 km with banked ends."""
    half_lap = OVAL_STRAIGHT + OVAL_END
    distance = SPACING * np.arange(round(2.0 * half_lap / SPACING) + 1)
    from_apex = np.abs(distance % half_lap - 0.5 * half_lap)
    bending = np.clip((0.5 * OVAL_END - from_apex) / OVAL_TRANSITION, 0.0, 1.0)
    line = close_line(bending * np.pi / (OVAL_END - OVAL_TRANSITION), SPACING, 0.0, 2.0 * np.pi)
    bank = -OVAL_BANK * blur(line, bending, BANK_BLUR, NATIVE)
    return finish_track("oval", line, 0.0, bank, Section(0.5 * OVAL_WIDTH, OVAL_RUNOFF))


def draw_line(draft: Draft, style: Style) -> tuple[Line, Floats]:
    """A line and the room beside it. Most draws succeed, so the loop soon ends."""
    layouts = draw_layouts(draft, style.plan)
    while True:
        line = round_corners(*next(layouts), draft.maths)
        if line is None or not style.length[0] <= line.spacing * (len(line.heading) - 1) <= style.length[1]:
            continue
        line = survey_line(draft, line) if style.surveyed else line
        room = room_beside(line, draft.maths)
        least = np.where(near_hairpin(line, draft.maths), style.hairpin_room, style.least_room)
        if _is_gradual(line) and (room >= least).all():
            return line, room


def _is_gradual(line: Line) -> bool:
    bending, change = np.abs(line.curvature).max(), np.abs(np.diff(line.curvature)).max()
    return bool(bending <= 1.0 / MIN_RADIUS and change <= MAX_CURVATURE_STEP)


def _draw_sides(draft: Draft, line: Line, style: Style) -> Floats:
    """m to the edges: a level for each of a few equal stretches, blended. Most lie near the narrowest."""
    narrowest = draft.rng.uniform(style.width[0], style.width[1] - style.width_swing)
    levels = narrowest + style.width_swing * draft.rng.random(WIDTH_STRETCHES) ** 2
    samples = len(line.heading)
    width = blur(line, levels[np.arange(samples) * WIDTH_STRETCHES // samples], WIDTH_BLUR, draft.maths)
    return survey_sides(draft, line, 0.5 * width) if style.surveyed else 0.5 * width


def _draw_runoff(draft: Draft, line: Line) -> tuple[Floats, Codes]:
    """Left and right rows of run-off and of its surface: grass, and deep gravel outside slow bends."""
    outside_slow = (-LEFT_AND_RIGHT * line.curvature > 1.0 / SLOW_RADIUS).astype(np.float64)
    lagged = ahead(outside_slow, -round(TRAP_LAG / line.spacing))
    trap = np.array([blur(line, side, TRAP_BLUR, draft.maths) for side in lagged])
    runoff = draft.rng.uniform(*RUNOFF, (2, 1)) + TRAP_DEPTH * trap
    return runoff, np.where(trap > TRAP_EDGE, GRAVEL, GRASS).astype(np.uint8)


def _draw_hills(draft: Draft, line: Line) -> Floats:
    """Heights that follow a rolling landscape, so that legs close together lie at much the same level."""
    rng, maths = draft.rng, draft.maths
    wavelength = rng.uniform(*HILL_WAVELENGTH, (HILL_WAVES, 1))
    direction, shift = 2.0 * np.pi * rng.random((2, HILL_WAVES, 1))
    sine, cosine = maths.sin_cos(direction)
    across = line.position.real * cosine + line.position.imag * sine
    phase = (across * (2.0 * np.pi / wavelength) + shift).astype(np.float32)
    z = blur(line, (wavelength * maths.sin_cos(phase)[0]).sum(axis=0), HILL_BLUR, maths)
    grade = np.diff(z) / line.spacing
    bending = (ahead(grade) - grade) / line.spacing
    scale = min(
        rng.uniform(*GRADE) / np.abs(grade).max(), 1.0 / (MIN_VERTICAL_RADIUS * np.abs(bending).max())
    )
    return np.asarray(scale * (z - z[0]))


def _draw_bank(draft: Draft, line: Line, style: Style) -> Floats:
    """Lower the inside of some of the longer bends."""
    least_bend = RIPPLE_CURVATURE if style.surveyed else 0.0
    direction = np.sign(line.curvature) * (np.abs(line.curvature) > least_bend)
    stretch = np.cumsum(np.append(False, direction[1:] != direction[:-1]))
    lengths = np.bincount(stretch) * line.spacing
    banked = (lengths > BANKED_LENGTH) & (draft.rng.random(len(lengths)) < BANK_CHANCE)
    bank = -direction * (banked * draft.rng.uniform(*BANK, len(lengths)))[stretch]
    return blur(line, bank, BANK_BLUR, draft.maths)
