"""Seeded race circuits, and the oval."""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.arithmetic import NATIVE, Arithmetic
from slipangle.physics.tracks.bends import STRIDE, ahead, close_line, round_corners
from slipangle.physics.tracks.building import RUNOFF as IMPORTED_RUNOFF
from slipangle.physics.tracks.finishing import LEFT_AND_RIGHT, SPACING, Line, Section, finish_track
from slipangle.physics.tracks.generators.circuit_styles import STYLES, Style
from slipangle.physics.tracks.generators.layouts import draw_layouts
from slipangle.physics.tracks.generators.pools import Draft, start_draft, track_pool
from slipangle.physics.tracks.surfaces import GRASS, GRAVEL
from slipangle.physics.tracks.track import Codes, Floats, Track

Singles = NDArray[np.float32]
SEARCHED_AT_ONCE = 96
WALL_MARGIN = 1.5
"""m that a wall keeps from the midway line to another leg. It covers the error of the coarse search."""
MAX_ROOM = 40.0
"""m from the line to a wall."""
HAIRPIN_RADIUS, HAIRPIN_REACH = 11.0, 24.0
MIN_RADIUS, MAX_CURVATURE_STEP = 5.5, 0.09
"""m; and 1/m from one sample to the next, which keeps a line well within STEP_TOLERANCE."""

WIDTH_STRETCHES, WIDTH_BLUR = 10, 90.0
RIPPLE_BLUR, STRAIGHT_RIPPLE, BEND_RIPPLE = (12.0, 50.0), 0.0006, 0.2
"""m; and the most that curvature ripples, as a standard deviation: in 1/m, and as a share of itself."""
MOST_GAP = 0.2
STILL_SAMPLES = 28
"""To each side of the start line, where `close_line` needs a straight. More than the blur reaches."""
EASING, EASING_BLURS = 0.6, (4.0, 56.0)
"""The most of a bend's curvature that is spread over the greater of those distances, in m."""
RIPPLE_CURVATURE = 0.002
"""1/m under which a rippled line counts as straight."""
WANDER, WANDER_BLUR = 0.1, (16.0, 80.0)
"""The most that an edge strays, as a share of its distance from the line, and over how many m."""
FLARE, FLARE_RADIUS, FLARE_BLUR = 0.9, 25.0, 70.0
"""The most that a bend under that radius widens the road, as a share, and over how many m."""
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
    line, room = _draw_line(draft, style)
    if not style.landscaped:
        return draft.finish(
            line, 0.0, 0.0, Section(_draw_sides(draft, line, style), IMPORTED_RUNOFF, room=room)
        )
    runoff, runoff_surface = _draw_runoff(draft, line)
    section = Section(_draw_sides(draft, line, style), runoff, runoff_surface=runoff_surface, room=room)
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
    bank = -OVAL_BANK * _blur(line, bending, BANK_BLUR, NATIVE)
    return finish_track("oval", line, 0.0, bank, Section(0.5 * OVAL_WIDTH, OVAL_RUNOFF))


def _draw_line(draft: Draft, style: Style) -> tuple[Line, Floats]:
    """A line and the room beside it. Most draws succeed, so the loop soon ends."""
    layouts = draw_layouts(draft, style.plan)
    while True:
        line = round_corners(*next(layouts), draft.maths)
        if line is None or not style.length[0] <= line.spacing * (len(line.heading) - 1) <= style.length[1]:
            continue
        line = _survey(draft, line) if style.surveyed else line
        if _is_gradual(line) and _is_roomy(line, room := _room(line, draft.maths), style, draft.maths):
            return line, room


def _is_roomy(line: Line, room: Floats, style: Style, maths: Arithmetic) -> bool:
    cramped = room.min(axis=0) < style.open_room
    hairpin = np.where(np.abs(line.curvature) > 1.0 / HAIRPIN_RADIUS, 1.0, 0.0)
    if cramped.any() and not _blur(line, hairpin, HAIRPIN_REACH, maths)[cramped].all():
        return False
    return bool(room.min() >= style.least_room)


def _is_gradual(line: Line) -> bool:
    bending, change = np.abs(line.curvature).max(), np.abs(np.diff(line.curvature)).max()
    return bool(bending <= 1.0 / MIN_RADIUS and change <= MAX_CURVATURE_STEP)


def _survey(draft: Draft, line: Line) -> Line:
    """The line as a survey of a real road gives it: bends run into each other, and curvature ripples."""
    easing = EASING * np.square(draft.rng.random())
    sharp, eased = (_blur(line, line.curvature, metres, draft.maths) for metres in EASING_BLURS)
    curvature = sharp + easing * (eased - sharp) + _draw_ripple(draft, line)
    start, end = line.heading[[0, -1]]
    return close_line(curvature, line.spacing, start, end - start, draft.maths, MOST_GAP)


def _draw_ripple(draft: Draft, line: Line) -> Floats:
    """The curvature that small steps from side to side add. Those leave the rest of the lap where it is."""
    rng, maths = draft.rng, draft.maths
    metres = rng.uniform(*RIPPLE_BLUR)
    noise = _blur(line, rng.uniform(-1.0, 1.0, len(line.heading)), metres, maths)[:-1]
    size = rng.random() * (rng.uniform(0.0, STRAIGHT_RIPPLE) + BEND_RIPPLE * np.abs(line.curvature))
    size[:STILL_SAMPLES] = size[-STILL_SAMPLES:] = 0.0
    spread = np.sqrt(maths.total(_second_difference(noise) ** 2) / len(noise))
    ripple = _second_difference(noise * _blur(line, size, metres, maths)[:-1]) / spread
    return np.append(ripple, ripple[0])


def _second_difference(loop: Floats) -> Floats:
    return ahead(loop) - 2.0 * loop + ahead(loop, -1)


def _room(line: Line, maths: Arithmetic) -> Floats:
    """Left and right rows of how far a wall can stand from the line and stay clear of all other walls.

    That is the radius of the largest circle that touches the line there and holds no other part of it.
    """
    tightest = _touching_curvatures(line, slice(None, -1, STRIDE), maths)
    # Each stretch takes the worse of its two ends.
    coarse = np.maximum(tightest, ahead(tightest))
    tightest = np.concatenate([coarse.repeat(STRIDE, axis=1), coarse[:, :1]], axis=1)
    # The outside of a hairpin sweeps too much ground between those ends, so it is searched at every sample.
    hairpin = np.flatnonzero(np.abs(line.curvature) > 1.0 / HAIRPIN_RADIUS)
    outside = (line.curvature[hairpin] > 0).astype(int)
    np.maximum.at(
        tightest, (outside, hairpin), np.choose(outside, _touching_curvatures(line, hairpin, maths))
    )
    return 1.0 / np.maximum(tightest, 1.0 / MAX_ROOM) - WALL_MARGIN


def _touching_curvatures(line: Line, samples: slice | NDArray[np.intp], maths: Arithmetic) -> Floats:
    """Left and right rows of the curvature of that circle, against every STRIDE-th sample."""
    plan = np.array([line.position.real, line.position.imag], np.float32)
    facing = np.array(maths.sin_cos(line.heading[samples].astype(np.float32)), np.float32)
    others, these = plan[:, :-1:STRIDE, None], np.vstack([plan[:, samples], facing])
    # In parts, since large fresh arrays cost more than the arithmetic.
    starts = range(0, len(plan[0, :-1:STRIDE]), SEARCHED_AT_ONCE)
    parts = np.array([_extremes(others[:, start : start + SEARCHED_AT_ONCE], these) for start in starts])
    return 2.0 * parts.max(axis=0).astype(np.float64)


def _extremes(others: Singles, these: Singles) -> tuple[Singles, Singles]:
    """Half of those curvatures, from the x and y of other samples, and the x, y, sine and cosine of these."""
    dx, dy = others[0] - these[0], others[1] - these[1]
    squared = dx * dx
    squared += dy * dy
    squared[squared == 0.0] = 1.0
    dx *= these[2]
    dy *= these[3]
    half_curvature = np.divide(np.subtract(dy, dx, out=dy), squared, out=dy)
    return half_curvature.max(axis=0), -half_curvature.min(axis=0)


def _blur(line: Line, values: Floats, metres: float, maths: Arithmetic) -> Floats:
    """Smooth samples round the lap, with a bell that reaches so far each way."""
    reach = round(metres / line.spacing)
    wrapped = np.concatenate([values[-reach - 1 : -1], values[:-1], values[: reach + 1]])
    return maths.blur(wrapped, reach)


def _draw_sides(draft: Draft, line: Line, style: Style) -> Floats:
    """m from the line to the edges: one row for both, or a left and a right one."""
    half_width = 0.5 * _draw_width(draft, line, style)
    if not style.surveyed:
        return half_width
    rng, maths = draft.rng, draft.maths
    metres = rng.uniform(*WANDER_BLUR)
    stretch = np.arange(len(half_width)) // round(metres / line.spacing)
    strays = rng.uniform(0.0, WANDER) * rng.uniform(-1.0, 1.0, (2, stretch[-1] + 1))
    wander = np.array([_blur(line, side[stretch], metres, maths) for side in strays])
    slow = _blur(line, np.where(np.abs(line.curvature) > 1.0 / FLARE_RADIUS, 1.0, 0.0), FLARE_BLUR, maths)
    flare = FLARE * np.square(rng.random()) * np.minimum(2.0 * slow, 1.0)
    return np.asarray(half_width * (1.0 + wander + flare))


def _draw_width(draft: Draft, line: Line, style: Style) -> Floats:
    """A level for each of a few equal stretches of the lap, blended. Most lie near the narrowest."""
    narrowest = draft.rng.uniform(style.width[0], style.width[1] - style.width_swing)
    levels = narrowest + style.width_swing * draft.rng.random(WIDTH_STRETCHES) ** 2
    samples = len(line.heading)
    return _blur(line, levels[np.arange(samples) * WIDTH_STRETCHES // samples], WIDTH_BLUR, draft.maths)


def _draw_runoff(draft: Draft, line: Line) -> tuple[Floats, Codes]:
    """Left and right rows of run-off and of its surface: grass, and deep gravel outside slow bends."""
    outside_slow = (-LEFT_AND_RIGHT * line.curvature > 1.0 / SLOW_RADIUS).astype(np.float64)
    lagged = ahead(outside_slow, -round(TRAP_LAG / line.spacing))
    trap = np.array([_blur(line, side, TRAP_BLUR, draft.maths) for side in lagged])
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
    z = _blur(line, (wavelength * maths.sin_cos(phase)[0]).sum(axis=0), HILL_BLUR, maths)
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
    return _blur(line, bank, BANK_BLUR, draft.maths)
