"""From the sections of a course file to a Track: easing one into the next, and closing the loop."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slipangle.physics.common.errors import InputError, blaming
from slipangle.physics.common.settings import read_toml
from slipangle.physics.tracks.bends import close_line, trace
from slipangle.physics.tracks.building import DEFAULT_SEGMENTS
from slipangle.physics.tracks.finishing import SPACING, Line, Section, finish_track
from slipangle.physics.tracks.formats.course_files import LEAST, CourseFile, Stretch, label, read_stretches
from slipangle.physics.tracks.formats.importing import MAX_LENGTH, MIN_LENGTH
from slipangle.physics.tracks.props import Region
from slipangle.physics.tracks.samples import MAX_SEGMENTS
from slipangle.physics.tracks.surfaces import SURFACE_NAMES
from slipangle.physics.tracks.track import Floats, Track

STEP_TURN = 0.15
"""rad from one sample to the next in the tightest bend."""
MAX_TURN_MISS, MAX_MISS, MAX_RISE_MISS = 0.5, 0.01, 0.001
"""By how much a loop may fail to close: degrees of heading, and shares of its length in plan and height."""
NOTED_MISS = 0.001
CLOSING_ROUNDS = 5
MISS_COST = 20.0
"""m by which a hint would rather change the straights than leave the ends 1 m apart."""


class Grid(NamedTuple):
    """The samples of a course, and where its sections meet."""

    closed: bool
    spacing: float
    distance: Floats
    joints: Floats

    def held(self, values: ArrayLike) -> Floats:
        """At each sample, the value of its section."""
        sections = np.searchsorted(self.joints[1:-1], self.distance + 0.5 * self.spacing)
        if self.closed:
            sections[-1] = sections[0]
        return np.asarray(values, np.float64)[sections]

    def eased(self, values: ArrayLike, window: float) -> Floats:
        """The mean of the sections' values over a window round each sample. Their integral is kept."""
        levels, length = np.asarray(values, np.float64), self.joints[-1]
        sums = np.append(0.0, np.cumsum(levels * np.diff(self.joints)))
        window = max(round(window / self.spacing), 1) * self.spacing
        bounds = self.distance + window * np.array([[-0.5], [0.5]])
        if self.closed:
            laps, inside = np.divmod(bounds, length)
            beyond = laps * sums[-1]
        else:
            inside = np.clip(bounds, 0.0, length)
            beyond = (bounds - inside) * np.where(bounds < 0.0, levels[0], levels[-1])
        behind, ahead = np.interp(inside, self.joints, sums) + beyond
        return np.asarray((ahead - behind) / window)


def load_course(path: Path) -> Track:
    values = {"name": path.stem} | read_toml(path)
    with blaming(path):
        course = CourseFile(**values)
        return _lay(course, read_stretches(course))


def _lay(course: CourseFile, stretches: list[Stretch]) -> Track:
    grid, (transition, blend) = _grid(course, stretches), course.easing
    curvature = grid.eased([each.turn / each.length for each in stretches], transition)
    heading, position = trace(curvature, grid.spacing, 0.0)
    line = Line(False, grid.spacing, position, heading, curvature)
    line, notes = _close(line, grid, stretches) if course.closed else (line, ())
    z, bank = _heights(grid, stretches, blend), _bank(grid, stretches, blend)
    track = finish_track(course.name, line, z, bank, _section(grid, stretches))
    patches, props, regions = (
        tuple(one for each in stretches for one in getattr(each, name))
        for name in ("patches", "props", "regions")
    )
    everywhere = () if course.gravity is None else (Region(gravity=course.gravity),)
    return replace(track, patches=patches, notes=notes, props=props, regions=everywhere + regions)


def _grid(course: CourseFile, stretches: list[Stretch]) -> Grid:
    joints = np.cumsum([0.0, *(each.length for each in stretches)])
    if not MIN_LENGTH <= (length := float(joints[-1])) <= MAX_LENGTH:
        raise InputError(f"is {length:,.6g} m long, and must be from {MIN_LENGTH:g} to {MAX_LENGTH:,.0f} m")
    tightest = min(each.radius or math.inf for each in stretches)
    segments = max(math.ceil(length / min(course.scale * SPACING, STEP_TURN * tightest)), DEFAULT_SEGMENTS)
    if segments > MAX_SEGMENTS:
        raise InputError(
            f"is too long for its width and its tightest bend: it needs {segments:,} segments, and a track "
            f"has at most {MAX_SEGMENTS:,}"
        )
    # Rounded up, so that a patch over the whole course is never longer than the track.
    spacing = math.nextafter(length / segments, math.inf)
    return Grid(course.closed, spacing, spacing * np.arange(segments + 1, dtype=np.float64), joints)


def _heights(grid: Grid, stretches: list[Stretch], blend: float) -> Floats:
    """Steady grades joined by parabolas, as roads are built."""
    grade = grid.eased([each.rise / each.length for each in stretches], blend)
    z = np.append(0.0, np.cumsum(0.5 * grid.spacing * (grade[:-1] + grade[1:])))
    return np.asarray(z - grid.closed * z[-1] * grid.distance / grid.distance[-1])


def _bank(grid: Grid, stretches: list[Stretch], blend: float) -> Floats:
    """Eased twice, since a sudden twist is a kink at the road's edges."""
    banks = np.radians([-each.bank if each.turn_left else each.bank for each in stretches])
    once = grid.eased(banks, blend / 2)
    return grid._replace(joints=grid.distance).eased(0.5 * (once[:-1] + once[1:]), blend / 2)


def _section(grid: Grid, stretches: list[Stretch]) -> Section:
    width, left, right, kerb = (
        grid.held([getattr(each, name) for each in stretches])
        for name in ("width", "runoff_left", "runoff_right", "kerb")
    )
    verge, road = (
        grid.held([SURFACE_NAMES.index(getattr(each, name)) for each in stretches]).astype(np.uint8)
        for name in ("runoff_surface", "surface")
    )
    return Section(0.5 * width, np.array([left, right]), kerb, runoff_surface=verge, surface=road)


def _close(line: Line, grid: Grid, stretches: list[Stretch]) -> tuple[Line, tuple[str, ...]]:
    """The loop, and a note if its bends had to give for that."""
    headings, length = np.cumsum([0.0, *(each.turn for each in stretches)]), grid.joints[-1]
    # The last bend eases out past the start line. Easing keeps the mean heading, which tells by how much.
    start = float(np.mean(np.interp(grid.distance, grid.joints, headings) - line.heading))
    miss, total_turn = line.position[-1] * np.exp(1j * start), math.tau * round(headings[-1] / math.tau)
    _check_closure(stretches, miss, length)
    for _ in range(CLOSING_ROUNDS):
        line = close_line(np.append(line.curvature[:-1], line.curvature[0]), line.spacing, start, total_turn)
    noted = abs(miss) > NOTED_MISS * length
    return line, (f"Altered the bends to close a miss of {abs(miss):.2g} m",) if noted else ()


def _check_closure(stretches: list[Stretch], miss: complex, length: float) -> None:
    turn, rise = math.degrees(sum(each.turn for each in stretches)), sum(each.rise for each in stretches)
    if abs(excess := math.remainder(turn, 360.0)) > MAX_TURN_MISS:
        raise InputError(
            f"does not close: its bends add up to {abs(turn):.6g} degrees {_hand(turn)}, where a loop needs "
            f"a multiple of 360; turn {abs(excess):.4g} more {_hand(-excess)}"
        )
    if abs(miss) > MAX_MISS * length:
        raise InputError(
            f"does not close: it ends {abs(miss.real):.1f} m {'past' if miss.real > 0 else 'short of'} the "
            f"start and {abs(miss.imag):.1f} m {_hand(miss.imag)} of it, where {MAX_MISS * length:.1f} m in "
            f"all is allowed; {_hint(stretches, miss, length)}"
        )
    if abs(rise) > MAX_RISE_MISS * length:
        raise InputError(f"does not close: its rises add up to {rise:.4g} m, where a loop needs 0")


def _hand(leftward: float) -> str:
    return "to the left" if leftward > 0.0 else "to the right"


def _hint(stretches: list[Stretch], miss: complex, length: float) -> str:
    """The least change to the straights that closes the loop, in words. None loses more than 90%."""
    from scipy.optimize import linprog  # Slow to import.

    headings = np.cumsum([each.turn for each in stretches])
    places = [place for place, each in enumerate(stretches) if each.straight]
    count, lengths = len(places), np.array([stretches[place].length for place in places])
    # Each straight may grow or shrink, and what is left of the miss counts along four directions.
    ways = np.concatenate([np.exp(1j * headings[places]), -np.exp(1j * headings[places]), [1, 1j, -1, -1j]])
    bounds = [(0.0, most) for most in [*[np.inf] * count, *(0.9 * lengths), *[np.inf] * 4]]
    costs = np.where(np.arange(len(ways)) < 2 * count, 1.0, MISS_COST)
    best = linprog(costs, A_eq=np.array([ways.real, ways.imag]), b_eq=[-miss.real, -miss.imag], bounds=bounds)
    grown, shrunk, left = np.split(np.asarray(best.x), [count, 2 * count])
    if left.sum() > 0.5 * MAX_MISS * length:
        return "no other lengths of its straights would close it, so change a bend or add a straight"
    return "it would close with " + " and ".join(
        f"straight = {old + change:.2f} in {label(place + 1, stretches[place].name)}"
        for place, old, change in zip(places, lengths, grown - shrunk, strict=True)
        if abs(change) > LEAST
    )
