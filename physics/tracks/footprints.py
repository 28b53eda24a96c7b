"""The room that props take on a road."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.props import Prop
from slipangle.physics.tracks.track import Floats, Track

VERGE = 0.2
"""Share of the way from an edge to the middle of the road, within which a prop only marks that edge."""


class Footprints(NamedTuple):
    """For each prop, a rectangle along and across the track."""

    distance: Floats
    offset: Floats
    half_length: Floats
    half_width: Floats

    def on_road(self, track: Track) -> NDArray[np.bool_]:
        left, right = (
            np.interp(self.distance, track.distance, side) for side in (track.width_left, track.width_right)
        )
        return np.asarray(
            abs(self.offset - (left - right) / 2) - self.half_width < (1 - VERGE) * (left + right) / 2
        )


def footprints(props: Sequence[Prop]) -> Footprints:
    rows = [(each.distance, each.offset, *_halves(each)) for each in props]
    return Footprints(*np.reshape(rows, (-1, 4)).T)


def _halves(prop: Prop) -> Floats:
    from scipy.spatial.transform import Rotation  # Slow to import.

    half, angles = np.divide(prop.extent, 2), (prop.heading, prop.pitch, prop.roll)
    if not any(angles):
        return np.asarray(half[:2])
    return np.asarray(abs(Rotation.from_euler("ZYX", angles, degrees=True).as_matrix()[:2]) @ half)
