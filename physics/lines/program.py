"""One step toward the quickest path: the problem linearised about a path, as a quadratic program for PIQP.

Its unknowns are each point's change of offset, and the share by which its squared speed changes. Whatever
belongs to a point depends on just seven of them, so its derivatives are an array of (7, points).
"""

from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.lines.envelope import Envelope
from slipangle.physics.lines.path import Indices, Path, Road, cross_sections
from slipangle.physics.lines.speeds import durations, forces, quickest_squares
from slipangle.physics.tracks.track import Floats

NEIGHBOURS, IS_SPEED = np.array([[-1, 0, 1, 2, -1, 0, 1], [0, 0, 0, 0, 1, 1, 1]])[..., None]
"""The points of those seven unknowns: four offsets, then three speeds."""
LAST, OWN, NEXT = np.eye(7)[4:, :, None]
FACETS = np.array([-1.2, -0.7, -0.3, 0.0, 0.3, 0.7, np.pi])[:, None]
"""The sides of a polygon round the friction ellipse, in rad from pure cornering toward driving."""
SPEED_NUDGE, BEND_NUDGE = 0.1, 1e-5
SPEED_CHANGE = 0.7
"""The most by which a squared speed changes in one step, as a share."""
SLOW_RADIUS = 20.0
"""Wheelbases. The penalties count a bend of this radius as all of the grip at any speed, or a kink would be
cheap wherever the car is slow."""
TOLERANCE = 0.1


class Penalties(NamedTuple):
    """Shares of the time, per square of the share of the grip that these take."""

    bend: float
    change: float
    """For what a step changes of a bend, which keeps it to where the linear model holds."""
    jerk: float
    """For the change of a bend in sqrt(wheelbase / gravity), which keeps the line smooth enough to steer."""


class _Shape(NamedTuple):
    """Derivatives of a path's geometry."""

    stretch: Floats
    """Of the log of the chord's length."""
    turn: Floats
    """Of its direction."""
    curvature: Floats


def better_offsets(path: Path, car: Envelope, bounds: Floats, penalties: Penalties) -> Floats:
    """`bounds` are the least and the most offset of each point."""
    road, count, closed = path.road(), len(path.samples), path.track.closed
    points = np.arange(count) + NEIGHBOURS
    points = points % count if closed else points.clip(0, count - 1)
    squares, shape = quickest_squares(car, road, closed), _shape(path)
    time, limits = (
        _time(car, road, squares, points, shape, penalties),
        _limits(car, road, squares, points, shape),
    )
    speeds = np.full(count, -SPEED_CHANGE), np.minimum(car.top_speed**2 / squares - 1, SPEED_CHANGE)
    box = np.stack([bounds - path.offset, speeds], axis=-1).reshape(2, -1)
    change = _solve(time, limits, box, 2 * points + IS_SPEED)
    return np.asarray(np.clip(path.offset + change[::2], *bounds))


def _solve(
    time: tuple[Floats, Floats], limits: tuple[Floats, Floats], box: Floats, columns: Indices
) -> Floats:
    """`columns` has the place of each point's seven among all the unknowns, and `box` their bounds."""
    import piqp

    (hessian, gradient), (slopes, slack), solver = time, limits, piqp.SparseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = TOLERANCE
    solver.settings.kkt_solver = piqp.KKTSolver.sparse_ldlt_ineq_cond
    solver.settings.preconditioner_iter = 1
    rows = np.arange(slack.size).reshape(slack.shape, order="F")[:, None]
    solver.setup(
        _matrix(hessian, columns[:, None], columns, box.shape[1]),
        np.bincount(columns.ravel(), gradient.ravel()),
        G=_matrix(slopes, rows, columns, slack.size),
        h_u=slack.ravel("F"),
        x_l=box[0],
        x_u=box[1],
    )
    # Even an unfinished solution is a path, whose speeds and room are then worked out afresh.
    solver.solve()
    return np.asarray(np.nan_to_num(solver.result.x))


def _matrix(values: Floats, rows: Indices, columns: Indices, height: int) -> Any:
    from scipy.sparse import coo_matrix

    used = values != 0
    rows, picked = (np.broadcast_to(each, used.shape)[used] for each in (rows, columns))
    # Given these directly, SciPy 1.13.0's csc_matrix keeps repeated entries, on which PIQP crashes.
    return coo_matrix((values[used], (rows, picked)), (height, 2 * columns.shape[1])).tocsc()


def _shape(path: Path) -> _Shape:
    left, length = cross_sections(path.track, path.samples)[1], abs(path.chord)
    # Moving an end of a chord stretches it by the real part of this, and turns it by the imaginary part.
    out = np.zeros((7, len(left)), complex)
    out[1:3] = -left / path.chord, np.roll(left, -1) / path.chord
    out[:, -1] *= path.track.closed
    into, last = np.roll(out, (-1, 1), (0, 1)), np.roll(length, 1)
    curvature = (2 * (out - into).imag - path.curvature * (length * out + last * into).real) / (length + last)
    curvature[:, [0, -1]] *= path.track.closed
    return _Shape(out.real, out.imag, curvature)


def _time(
    car: Envelope, road: Road, squares: Floats, points: Indices, shape: _Shape, penalties: Penalties
) -> tuple[Floats, Floats]:
    """The Hessian and the gradient of each point's time, with its penalties."""
    time, speed, curvature, ahead = durations(road, squares), np.sqrt(squares), road["curvature"], points[2]
    time[ahead == points[1]] = 0.0
    faster = (speed * OWN + speed[ahead] * NEXT) / (speed + speed[ahead])
    usage = (squares / (car.cornering * car.gravity)) ** 2 + (SLOW_RADIUS * car.wheelbase) ** 2
    pace = np.sqrt(car.wheelbase / car.gravity) * speed / road["step"]
    sharpening = np.roll(shape.curvature[:, ahead], 1, axis=0) - shape.curvature
    # The weight, the value and the derivatives of each term that is squared.
    terms: list[tuple[Any, Any, Floats]] = [
        (0.5, 0.0, shape.turn),
        (0.375, 0.0, faster),
        (penalties.bend * usage, curvature, shape.curvature),
        (penalties.change * usage, 0.0, shape.curvature),
        (penalties.jerk * usage * pace**2, curvature[ahead] - curvature, sharpening),
    ]
    hessian = sum(2 * weight * time * slope * slope[:, None] for weight, _, slope in terms)
    gradient = sum(2 * weight * value * slope for weight, value, slope in terms) + shape.stretch - faster / 2
    return np.asarray(hessian), np.asarray(time * gradient)


def _limits(
    car: Envelope, road: Road, squares: Floats, points: Indices, shape: _Shape
) -> tuple[Floats, Floats]:
    """The derivatives of each limit at each point, and the slack that the present path leaves it."""
    last, ahead, curvature = squares[points[0]], squares[points[2]], road["curvature"]
    driving, braking = (ahead - squares) / (2 * road["step"]), (last - squares) / (2 * road["last_step"])
    values = np.array([curvature, squares, driving, braking])
    slopes = (
        shape.curvature,
        squares * OWN,
        (ahead * NEXT - squares * OWN) / (2 * road["step"]) - driving * shape.stretch,
        (last * LAST - squares * OWN) / (2 * road["last_step"]),
    )
    excess, rates = _excess(car, road, *values), 0.0
    nudges: list[Any] = [BEND_NUDGE, -SPEED_NUDGE * squares, 1.0, 1.0]
    for index, nudge in enumerate(nudges):
        nudged = values.copy()
        nudged[index] += nudge
        rates += ((_excess(car, road, *nudged) - excess) / nudge)[:, None] * slopes[index]
    return np.asarray(rates), np.maximum(-excess, 0.0)


def _excess(
    car: Envelope, road: Road, curvature: Floats, squares: Floats, gain: Floats, loss: Floats
) -> Floats:
    """g by which the car is past each of its limits, if it arrives slowing by `loss` and leaves at `gain`."""
    at = forces(car, road, curvature, squares)
    along = np.where(FACETS > 0, (gain + at.resistance) / car.traction, (at.resistance - loss) / car.braking)
    across = np.copysign(1.0, road["curvature"]) * at.side / car.cornering
    tyres = np.sin(FACETS) * along + np.cos(FACETS) * across - at.grip
    return np.asarray(np.vstack([tyres, gain - at.driving, loss - at.braking]) / car.gravity)
