"""Tracks from a user's own points, and the proving ground."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.physics.common.errors import InputError, check_choice, check_numbers
from slipangle.physics.tracks.finishing import KERB_WIDTH, SPACING, Line, Section, finish_track
from slipangle.physics.tracks.samples import (
    MAX_BANK,
    MAX_SEGMENTS,
    MIN_SAMPLES,
    STEP_TOLERANCE,
    copy_numbers,
    step_error,
)
from slipangle.physics.tracks.surfaces import SURFACE_NAMES
from slipangle.physics.tracks.track import Floats, Track, check_flag, check_positive

if TYPE_CHECKING:
    from scipy.interpolate import CubicSpline

ROAD_WIDTH, RUNOFF = 12.0, 8.0
MAX_COORDINATE = 1e8
"""m. Enough for any map projection."""
MIN_WIDTH, MAX_WIDTH = 0.01, 1e5
SAME_POINT = 1e-6
"""m in plan within which a point repeats the one before it."""
DEFAULT_SEGMENTS = 64
"""The default spacing gives even the shortest track this many."""
HALVINGS = 5
"""How often the default spacing may be halved to follow tight bends."""
GOOD_STEP_ERROR = 0.002
MAX_STEP_TURN = 0.5
"""rad from one sample to the next."""

GROUND_LENGTH, GROUND_SPACING, GROUND_RUNOFF = 20_000.0, 100.0, 10.0
MAX_GRADE = 1.0


def make_track(
    points: ArrayLike,
    *,
    width: ArrayLike = ROAD_WIDTH,
    closed: bool = True,
    bank: ArrayLike = 0.0,
    runoff: ArrayLike = RUNOFF,
    kerb: float = KERB_WIDTH,
    surface: str = "asphalt",
    runoff_surface: str = "grass",
    spacing: float | None = None,
    name: str = "track",
) -> Track:
    """A track whose centre line is a cubic spline through `points`. It may cross itself.

    Args:
        points: (N, 2) or (N, 3) positions in metres, in driving order. Repeats of a point are dropped.
        width: m from edge to edge of the road; a number, or one per point.
        closed: Whether the last point joins the first.
        bank: rad, positive where the left edge is higher; a number, or one per point.
        runoff: m from each edge to its wall; a number, or one per point.
        kerb: m of the run-off that is kerb at bends; 0 for none.
        surface: What the road is made of.
        runoff_surface: What the run-off is made of.
        spacing: Most metres between samples. The default is 2, or less where the bends need it.
        name: What the track is called in messages and recordings.

    Raises:
        InputError: An argument is wrong, or the line doubles back on itself.
    """
    check_flag("closed", closed)
    given = _check_points(points)
    profiles = _check_profiles(len(given), width, bank, runoff)
    kerb = float(check_numbers("kerb", kerb, (), 0.0, MAX_WIDTH))
    road, verge = surface_code("surface", surface), surface_code("runoff_surface", runoff_surface)
    line, z, (width, bank, runoff) = trace_line(given, profiles, closed, spacing)
    section = Section(0.5 * width, runoff, kerb, runoff_surface=verge, surface=road)
    return finish_track(name, line, z, bank, section)


def trace_line(
    points: Floats, profiles: Floats, closed: bool, spacing: float | None, usual: float = SPACING
) -> tuple[Line, Floats, tuple[Floats, ...]]:
    """The line through (N, 3) points, with its height and each column of `profiles` at its samples.

    With no `spacing`, samples are `usual` m apart, or less where the bends need it.
    """
    kept = _distinct(points, closed)
    spline = fit_spline(points[kept], closed)
    line, along = _resample(spline, closed, _spacings(float(spline.x[-1]), spacing, usual))
    return line, spline(along)[:, 2], blend(spline.x, profiles[kept], along, closed)


def proving_ground(*, grade: float = 0.0, surface: str = "asphalt") -> Track:
    """A plane for road tests: 20 km along +x from the origin, 10 km to each side, and z = grade * x."""
    grade = float(check_numbers("grade", grade, (), -MAX_GRADE, MAX_GRADE))
    code = surface_code("surface", surface)
    x = GROUND_SPACING * np.arange(round(GROUND_LENGTH / GROUND_SPACING) + 1, dtype=np.float64)
    line = Line(False, GROUND_SPACING, x.astype(np.complex128), np.zeros_like(x), np.zeros_like(x))
    section = Section(0.5 * GROUND_LENGTH, GROUND_RUNOFF, kerb=0.0, runoff_surface=code, surface=code)
    return finish_track("proving-ground", line, grade * x, 0.0, section)


def surface_code(field: str, name: str) -> int:
    return SURFACE_NAMES.index(check_choice(field, name, SURFACE_NAMES))


def _check_points(points: ArrayLike) -> Floats:
    """The points as (N, 3)."""
    given = copy_numbers("points", points)
    if given.ndim != 2 or given.shape[1] not in (2, 3) or len(given) < 2:
        raise InputError(f"points has shape {given.shape}; expected (N, 2) or (N, 3), with N at least 2")
    check_numbers("points", given, given.shape, -MAX_COORDINATE, MAX_COORDINATE)
    return np.pad(given, [(0, 0), (0, 3 - given.shape[1])])


def _check_profiles(count: int, width: ArrayLike, bank: ArrayLike, runoff: ArrayLike) -> Floats:
    return np.column_stack(
        [
            check_numbers("width", width, (count,), MIN_WIDTH, MAX_WIDTH),
            check_numbers("bank", bank, (count,), -MAX_BANK, MAX_BANK),
            check_numbers("runoff", runoff, (count,), 0.0, MAX_WIDTH),
        ]
    )


def _distinct(points: Floats, closed: bool) -> NDArray[np.intp]:
    """Rows of the points that the spline passes through. A closed track ends on row 0 again."""
    plan = points[:, 0] + 1j * points[:, 1]
    kept = np.flatnonzero(np.append(True, np.abs(np.diff(plan)) > SAME_POINT))
    if closed and len(kept) > 1 and abs(plan[kept[-1]] - plan[0]) <= SAME_POINT:
        kept = kept[:-1]
    needed, kind = (3, "a closed") if closed else (2, "an open")
    if len(kept) < needed:
        raise InputError(f"points holds {len(kept)} distinct in x and y; {kind} track needs {needed} or more")
    return np.append(kept, 0) if closed else kept


def fit_spline(points: Floats, closed: bool) -> "CubicSpline":
    from scipy.interpolate import CubicSpline  # Slow to import, and the built-in tracks do without it.

    # Knots at chord lengths: equally spaced ones overshoot where the points are uneven.
    knots = np.append(0.0, np.cumsum(np.hypot(*np.diff(points[:, :2], axis=0).T)))
    return CubicSpline(knots, points, bc_type="periodic" if closed else "natural")


def _resample(spline: "CubicSpline", closed: bool, spacings: list[float]) -> tuple[Line, Floats]:
    """The line at the widest spacing on offer that follows it well, and the spline's parameter there."""
    for step in spacings:
        along, exact_step = _equal_steps(spline, step)
        line = _line_at(spline, along, closed, exact_step)
        error = step_error(line.position, line.heading, line.curvature, line.spacing)
        error[np.abs(np.diff(line.heading)) > MAX_STEP_TURN] = np.inf
        if error.max() <= GOOD_STEP_ERROR:
            break
    if error.max() > STEP_TOLERANCE:
        place = line.position[error.argmax()]
        raise InputError(
            f"points turn too sharply near x = {place.real:.2f}, y = {place.imag:.2f} for spacing = "
            f"{step:.3g}; check their order, smooth them or give a smaller spacing"
        )
    return line, along


def _spacings(length: float, spacing: float | None, usual: float) -> list[float]:
    """The spacings to try, widest first."""
    widest = min(usual, length / DEFAULT_SEGMENTS) if spacing is None else check_positive("spacing", spacing)
    finest = length / MAX_SEGMENTS
    if widest < finest:
        raise InputError(
            f"spacing = {widest:g} cuts {length:,.0f} m into more than {MAX_SEGMENTS:,} segments; "
            f"it must be above {finest:.3g}"
        )
    halvings = HALVINGS if spacing is None else 0
    return [step for halving in range(halvings + 1) if (step := widest / 2**halving) >= finest]


def _equal_steps(spline: "CubicSpline", most: float) -> tuple[Floats, float]:
    """The spline's parameter at equal steps of horizontal arc length, and that step."""
    # Simpson's rule over pieces much shorter than either a step or a span between knots.
    spans = len(spline.x) - 1
    within_spans = np.interp(np.linspace(0, spans, 8 * spans + 1), np.arange(spans + 1), spline.x)
    fine = np.union1d(within_spans, np.arange(0.0, spline.x[-1], 0.25 * most))
    ends, middles = (np.hypot(*spline(at, 1)[:, :2].T) for at in (fine, 0.5 * (fine[:-1] + fine[1:])))
    distance = np.append(0.0, np.cumsum(np.diff(fine) * (ends[:-1] + 4.0 * middles + ends[1:]) / 6.0))
    segments = max(int(np.ceil(round(distance[-1] / most, 6))), MIN_SAMPLES - 1)
    along = np.interp(np.linspace(0.0, distance[-1], segments + 1), distance, fine)
    return along, float(distance[-1] / segments)


def _line_at(spline: "CubicSpline", along: Floats, closed: bool, spacing: float) -> Line:
    position, velocity, acceleration = (spline(along, order) @ np.array([1.0, 1j, 0.0]) for order in range(3))
    # The speed is zero where the line doubles back, which the caller sees as a jump in heading.
    speed = np.maximum(np.abs(velocity), SAME_POINT)
    curvature = (velocity.conj() * acceleration).imag / speed**3
    return Line(closed, spacing, position, np.unwrap(np.angle(velocity)), curvature)


def blend(knots: Floats, values: Floats, along: Floats, closed: bool) -> tuple[Floats, ...]:
    """Each column of `values` between the knots: smooth, and never beyond its neighbours."""
    from scipy.interpolate import PchipInterpolator

    if closed:
        knots = np.concatenate([[knots[-2] - knots[-1]], knots, [knots[-1] + knots[1]]])
        values = np.vstack([values[-2], values, values[1]])
    blended = PchipInterpolator(knots, values)(along)
    return tuple(np.clip(blended, values.min(axis=0), values.max(axis=0)).T)
