"""The learning curves of several runs, at the same places."""

import math
from collections.abc import Sequence

import numpy as np

from slipangle.agents.training.history import History
from slipangle.physics.tracks.track import Floats

Curve = tuple[Floats, Floats]
"""Places, and the values there."""


def curve_of(history: History, along: str, metric: str) -> Curve | None:
    """The rows that have the metric, if any do."""
    points = [(row[along], row[metric]) for row in history.rows if math.isfinite(row.get(metric, math.nan))]
    return (np.array(points)[:, 0], np.array(points)[:, 1]) if points else None


def common_span(curves: Sequence[Curve]) -> Curve:
    """Places that all the runs have reached, and each run's values there. There may be none."""
    along = np.unique(np.concatenate([places for places, _ in curves]))
    along = along[
        (along >= max(each[0] for each, _ in curves)) & (along <= min(each[-1] for each, _ in curves))
    ]
    return along, np.array([np.interp(along, *curve) for curve in curves])
