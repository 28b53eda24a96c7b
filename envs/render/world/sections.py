"""A track as it is drawn, and the sizes that its scenery takes from it."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.patches import patch_heights
from slipangle.physics.tracks.sections import SectionedTrack
from slipangle.physics.tracks.track import Floats, Track

STEP, MAX_STEPS = 2.0, 30_000
APRON = 16
"""Steps for which the road is drawn past the ends of an open track."""
SIGHT = 320.0
RELIEF_BLOCK, FEW_PATCHES = 512, 32
"""With more patches than a few, a longer run of places is split, so that each part meets few of them."""


class Road(NamedTuple):
    height: float
    grade: float
    heading: float


class Drawn(Protocol):
    """What a camera that follows a car knows of a track or a terrain."""

    sight: float
    bounds: tuple[Floats, Floats]

    def road_at(self, scene: Scene) -> Road: ...


class DrawnTrack(SectionedTrack):
    """`finest` is in m. Lines, walls and cones are widened to it, so that a coarse picture shows them."""

    def __init__(self, track: Track, finest: float = 0.0) -> None:
        super().__init__(track)
        self.finest = finest
        self.sight = SIGHT * self.unit
        self._spans = np.reshape(
            [(patch.start, patch.start + patch.length) for patch in track.patches], (-1, 2)
        )
        count = min(max(round(track.length / (STEP * self.unit) / 8), 1) * 8, MAX_STEPS)
        apron = 0 if track.closed else APRON
        self.step = track.length / count
        self.distances: Floats = np.arange(-apron, count + apron + 1, dtype=np.float64) * self.step
        self.whole = self.sections(self.distances)
        walls = self.whole.points(self.whole.walls).reshape(-1, 3)
        self.bounds = walls.min(axis=0), walls.max(axis=0)

    def widened(self, width: float) -> float:
        """m, from a width in the ribbon's units."""
        return max(width * self.unit, self.finest)

    def road_at(self, scene: Scene) -> Road:
        """The road under a car, without its patches."""
        track, place = self.track, float(scene.signals["distance"]) / self.track.spacing
        index = int(min(max(place, 0), len(track.x) - 2))
        rise, bank = track.z[index + 1] - track.z[index], self._rows[index, 5]
        bank += (self._rows[index + 1, 5] - bank) * min(max(place - index, 0), 1)
        height = track.z[index] + rise * (place - index) + bank * scene.signals["offset"]
        return Road(float(height), float(rise / track.spacing), float(track.heading[index]))

    def apart(self, distances: ArrayLike, distance: ArrayLike) -> Floats:
        """m from `distance` on to each of `distances`, the shorter way round a circuit."""
        gap, length = np.subtract(distances, distance), self.track.length
        return np.asarray((gap + length / 2) % length - length / 2 if self.track.closed else gap)

    def patch_ends(self) -> Floats:
        """The distances at which each patch starts and ends."""
        return self._spans % self.track.length if self.track.closed else self._spans

    def relief(self, distances: Floats, offsets: Floats) -> Floats:
        """m by which patches raise the ground, as `patch_heights` gives it but from the near ones alone."""
        distances, offsets = np.broadcast_arrays(distances, offsets)
        if len(distances) > RELIEF_BLOCK and len(self._spans) > FEW_PATCHES:
            halves = zip(np.array_split(distances, 2), np.array_split(offsets, 2), strict=True)
            return np.concatenate([self.relief(*half) for half in halves])
        low, high, (starts, ends) = distances.min(), distances.max(), self._spans.T
        near = np.abs(self.apart((starts + ends) / 2, (low + high) / 2)) <= (ends - starts + high - low) / 2
        patches = [self.track.patches[index] for index in np.flatnonzero(near)]
        lap = self.track.length if self.track.closed else None
        return np.asarray(patch_heights(patches, lap, distances, offsets))
