"""A track's cross-section at any distance."""

from typing import NamedTuple

import numpy as np

from slipangle.physics.tracks.track import Codes, Floats, Track

FULL_SIZE_WIDTH = 9.0
"""m. A narrower road is a model, whose walls, stripes and trees shrink with it."""
PLACING_ROUNDS = 4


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


class SectionedTrack:
    def __init__(self, track: Track) -> None:
        self.track = track
        self.unit = min(float(np.median(track.width_left + track.width_right)) / FULL_SIZE_WIDTH, 1.0)
        """What a metre of scenery measures here."""
        self._rows = _rows(track)
        self._surfaces = np.column_stack(
            [track.runoff_surface_right, track.surface, track.runoff_surface_left]
        )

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


def places_on(track: Track, points: Floats) -> tuple[Floats, Floats]:
    """The distances and offsets of (n, 2) points, on the part of the track that is nearest to each."""
    from scipy.spatial import KDTree  # Slow to import.

    nearest = KDTree(np.column_stack([track.x, track.y])).query(points)[1]
    distances, sectioned = track.distance[nearest], SectionedTrack(track)
    for _ in range(PLACING_ROUNDS):
        centre, across, *_ = sectioned.sections(distances)
        way = 1j * ((points - centre[:, :2]) @ [1, 1j]) / (across[:, :2] @ [1, 1j])
        distances = distances + way.real / np.maximum(1 - track.curvature[nearest] * way.imag, 0.5)
    return distances, way.imag


def _rows(track: Track) -> Floats:
    """A row for each sample, with the fields of `Sections` from `centre` to `walls` side by side."""
    across = -np.sin(track.heading), np.cos(track.heading), np.tan(track.bank)
    right, left = -track.width_right, track.width_left
    kerbs, walls = (
        (right - track.kerb_right, left + track.kerb_left),
        (right - track.runoff_right, left + track.runoff_left),
    )
    return np.column_stack([track.x, track.y, track.z, *across, right, left, *kerbs, *walls])
