"""Finds the stretches of a track that are in view, at a cost that hardly depends on its length."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slipangle.envs.render.camera import Camera
from slipangle.physics.tracks.track import Codes, Floats, Track

Indices = NDArray[np.int64]

LONGEST_STEP = 1.05
"""m. A track with coarser samples is drawn in finer steps, so that hairpins are round and stripes short."""
WALL_REACH = 2.0
"""m beyond the run-off that a wall and its shadow may cover."""
SIDES = np.array([1.0, -1.0])
"""The sign of an offset to the left and to the right."""


class Stretch(NamedTuple):
    """Cross-sections along a piece of track that does not cross itself. Pairs are left, right."""

    step: float
    """m between cross-sections."""
    distance: Floats
    centre: Floats
    across: Floats
    """Unit vectors to the left."""
    width: Floats
    kerb: Floats
    wall: Floats
    """m from the reference line."""
    height: Floats
    gradient: Floats
    """The ground's rise per metre of x and of y."""
    surfaces: Codes
    """Of the road, the left run-off and the right, for each step between two cross-sections."""

    def edges(self, reach: Floats) -> Floats:
        """The left and right lines on the map, (2, n, 2), at (n, 2) distances from the reference line."""
        lines: Floats = self.centre + (reach * SIDES).T[:, :, None] * self.across
        return lines


def _cross_sections(track: Track) -> Floats:
    """A row for each sample, with the fields of `Stretch` from `centre` to `gradient` side by side."""
    along = np.column_stack([np.cos(track.heading), np.sin(track.heading)])
    across = along[:, ::-1] * [-1, 1]
    width = np.column_stack([track.width_left, track.width_right])
    wall = width + np.column_stack([track.runoff_left, track.runoff_right])
    gradient = along * np.gradient(track.z, track.spacing)[:, None] + across * np.tan(track.bank)[:, None]
    kerbs = (track.kerb_left, track.kerb_right)
    return np.column_stack([track.x, track.y, across, width, *kerbs, wall, track.z, gradient])


def _stretch(step: float, distance: Floats, rows: Floats, surfaces: Codes) -> Stretch:
    centre, across, width, kerb, wall = (rows[:, column : column + 2] for column in range(0, 10, 2))
    return Stretch(step, distance, centre, across, width, kerb, wall, rows[:, 10], rows[:, 11:], surfaces)


class Ribbon:
    """A track, indexed by place."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self._rows = _cross_sections(track)
        surfaces = np.column_stack([track.surface, track.runoff_surface_left, track.runoff_surface_right])
        self.whole = _stretch(track.spacing, track.distance, self._rows, surfaces[:-1])
        self.samples = KDTree(self.whole.centre[:-1])
        self.widest = float(self.whole.wall.max())
        self.heights = float(track.z.min()), float(track.z.max())
        self._segments = len(track.x) - 1

    def stretches(self, camera: Camera, distance: float) -> list[Stretch]:
        """What is in view, from the bottom up. The stretch at `distance`, the car's own, comes last."""
        own = math.floor(distance / self.track.spacing)
        segments = self._in_view(camera)
        if self.track.closed:
            half = self._segments // 2
            segments = np.sort((segments - own + half) % self._segments - half + own)
        pieces = sorted(self._split(segments, own), key=lambda piece: self._level(piece, own))
        return [self._resample(int(piece[0]), int(piece[-1]) + 1) for piece in pieces]

    def _level(self, piece: Indices, own: int) -> float:
        if piece[0] <= own <= piece[-1]:
            return math.inf
        return float(self.track.z[piece % self._segments].mean())

    def _in_view(self, camera: Camera) -> Indices:
        reach = camera.radius + self.track.spacing + WALL_REACH
        near = np.array(self.samples.query_ball_point(camera.centre, reach + self.widest, return_sorted=True))
        near = near.astype(np.int64)
        x, y = (camera.centre - self.whole.centre[near]).T
        (across_x, across_y), (left, right) = self.whole.across[near].T, self.whole.wall[near].T
        ahead, offset = x * across_y - y * across_x, x * across_x + y * across_y
        seen: Indices = near[np.hypot(ahead, offset - np.clip(offset, -right, left)) < reach]
        return seen

    def _split(self, segments: Indices, own: int) -> list[Indices]:
        """Cut at gaps and after every half turn, since a line must turn further than that to cross itself."""
        if not len(segments):
            return []
        turned = np.cumsum(np.abs(self.track.curvature[segments % self._segments])) * self.track.spacing
        half_turns = np.round((turned - np.interp(own, segments, turned)) / np.pi)
        cuts = np.flatnonzero((np.diff(segments) > 1) | (np.diff(half_turns) != 0)) + 1
        return [segments[start:end] for start, end in pairwise([0, *cuts, len(segments)])]

    def _resample(self, first: int, last: int) -> Stretch:
        """The samples from `first` to `last`, and one more step to hide the seam with the next stretch."""
        parts = math.ceil(self.track.spacing / LONGEST_STEP)
        places = np.arange(first * parts, last * parts + 2) / parts
        places = places % self._segments if self.track.closed else places[places <= self._segments]
        index = np.minimum(places.astype(np.int64), self._segments - 1)
        share, spacing = places - index, self.track.spacing
        before = self._rows[index]
        rows = before + (self._rows[index + 1] - before) * share[:, None]
        # The chord between two samples cuts inside the bend.
        sag = share * (1 - share) * self.track.curvature[index] * (spacing**2 / 2)
        rows[:, :2] -= rows[:, 2:4] * sag[:, None]
        return _stretch(spacing / parts, places * spacing, rows, self.whole.surfaces[index[:-1]])
