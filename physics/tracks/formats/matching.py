"""Which points of two lines along one road lie side by side. A line's rows start with x and y."""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.formats.polylines import distances, in_plan
from slipangle.physics.tracks.track import Complexes, Floats

MAX_SAMPLES = 200_000


def evenly(line: Floats, step: float) -> Floats:
    """Straight from point to point, at even steps of about `step`, with both ends."""
    along = distances(line)
    wanted = np.linspace(0.0, along[-1], int(min(along[-1] / step, MAX_SAMPLES)) + 2)
    return np.column_stack([np.interp(wanted, along, column) for column in line.T])


def directions(line: Floats, span: float = 0.0) -> Complexes:
    """From about `span` m before each point to as far after it, or from the last point to the next."""
    points = max(round(span * len(line) / distances(line)[-1]), 1) if span else 1
    plan = np.pad(in_plan(line), points, "edge")
    return np.asarray(np.exp(1j * np.angle(plan[2 * points :] - plan[: -2 * points])))


def beside(line: Floats, other: Floats, reach: float = 0.0) -> NDArray[np.intp]:
    """The nearest point of `other` to each. A rad between their directions counts as `reach` m, which keeps
    to the right road at a crossing or a hairpin."""
    from scipy.spatial import KDTree

    own, others = (
        np.column_stack([in_plan(each), reach * directions(each, reach / 2)]).view(float)
        for each in (line, other)
    )
    return np.asarray(KDTree(others).query(own)[1])
