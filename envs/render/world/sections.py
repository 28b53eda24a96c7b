"""A track's cross-section at any distance, and the sizes that its scenery takes from it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.patches import patch_heights
from slipangle.physics.tracks.track import Codes, Floats, Track

FULL_SIZE_WIDTH = 9.0
"""m. A narrower road is a model, whose walls, stripes and trees shrink with it."""
STEP, MAX_STEPS = 2.0, 30_000
APRON = 16
"""Steps for which the road is drawn past the ends of an open track."""
SIGHT = 320.0
RELIEF_BLOCK, FEW_PATCHES = 512, 32
"""With more patches than a few, a longer run of places is split, so that each part meets few of them."""


class Sections(NamedTuple):
    """Cross-sections. Pairs are offsets on the right and on the left."""

    centre: Floats
    across: Floats
    """The change of x, y and z per metre of offset."""
    edges: Floats
    kerbs: Floats
    """Of their outer sides."""
    walls: Floats
    surfaces: Codes
    """Of the right run-off, the road and the left run-off."""

    def points(self, offsets: Floats) -> Floats:
        """(n, m, 3) points on the ground without its patches, at m or (n, m) offsets."""
        return np.asarray(self.centre[:, None] + offsets[..., None] * self.across[:, None])


class Road(NamedTuple):
    height: float
    grade: float
    heading: float


class DrawnTrack:
    def __init__(self, track: Track) -> None:
        self.track = track
        self.unit = min(float(np.median(track.width_left + track.width_right)) / FULL_SIZE_WIDTH, 1.0)
        """What a metre of scenery measures here."""
        self.sight = SIGHT * self.unit
        self._rows = _rows(track)
        self._surfaces = np.column_stack(
            [track.runoff_surface_right, track.surface, track.runoff_surface_left]
        )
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

    def sections(self, distances: Floats) -> Sections:
        track = self.track
        places = (distances % track.length if track.closed else distances) / track.spacing
        index = np.clip(places.astype(np.int64), 0, len(track.x) - 2)
        share = np.clip(places - index, 0, 1)
        change = self._rows[index + 1] - self._rows[index]
        rows = self._rows[index] + change * share[:, None]
        rows[:, :3] += change[:, :3] * (places - index - share)[:, None]
        # The chord between two samples cuts inside the bend.
        sag = share * (1 - share) * track.curvature[index] * (track.spacing**2 / 2)
        rows[:, :2] -= rows[:, 3:5] * sag[:, None]
        return Sections(
            rows[:, :3], rows[:, 3:6], rows[:, 6:8], rows[:, 8:10], rows[:, 10:], self._surfaces[index]
        )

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


def _rows(track: Track) -> Floats:
    """A row for each sample, with the fields of `Sections` from `centre` to `walls` side by side."""
    across = -np.sin(track.heading), np.cos(track.heading), np.tan(track.bank)
    right, left = -track.width_right, track.width_left
    kerbs, walls = (
        (right - track.kerb_right, left + track.kerb_left),
        (right - track.runoff_right, left + track.runoff_left),
    )
    return np.column_stack([track.x, track.y, track.z, *across, right, left, *kerbs, *walls])
