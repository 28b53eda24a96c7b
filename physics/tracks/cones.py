"""The cones of a cone map, as bodies that a car can knock over."""

import numpy as np

from slipangle.physics.tracks.props import MIN_SIZE, Prop
from slipangle.physics.tracks.sections import places_on
from slipangle.physics.tracks.track import CONE_HEIGHTS, Track, cone_heights, has_painted_cones

CONE_RADIUS, CONE_MASS = 0.35, 0.45
"""Over its height; and kg, of a small one. It is a shell, so its mass goes with its area."""
_LOOKS = ("blue", "yellow", "orange", "orange", "white")
_RUBBER = {"friction": 0.9, "restitution": 0.1, "rolling_resistance": 0.8, "soft": True}
"""A real one has a square foot, on which it cannot roll."""


def cone(height: float, **settings: object) -> Prop:
    height = max(height, 2 * MIN_SIZE)
    mass = None if settings.get("fixed") else CONE_MASS * (height / CONE_HEIGHTS[0]) ** 2
    shape = {"shape": "cone", "radius": CONE_RADIUS * height, "length": height, "mass": mass}
    return Prop(**shape | _RUBBER | settings)


def loose_cones(track: Track) -> list[Prop]:
    """All but those beyond the ends of an open track."""
    if not has_painted_cones(track):
        return []
    (distances, offsets), heights = places_on(track, track.cones[:, :2]), cone_heights(track)
    within = distances % track.length if track.closed else distances.clip(0, track.length)
    kept = (track.closed | (abs(within - distances) < heights)) & (abs(offsets) < 1e4)
    rows = np.column_stack([within, offsets, heights, track.cones[:, 2]])[kept].round(6).tolist()
    return [
        cone(height, distance=min(distance, track.length), offset=offset, look=_LOOKS[int(colour)])
        for distance, offset, height, colour in rows
    ]
