"""Cuts a track's ground into cells, each of which has one surface and no step in it."""

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.raster.faces import UP, Indices
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.physics.tracks.sections import Sections
from slipangle.physics.tracks.surfaces import KERB, SURFACE_NAMES
from slipangle.physics.tracks.track import Floats

# Lengths are in the ribbon's units.
LINE_WIDTH = 0.22
LIP = 0.5
"""The painted strip along the top of a drop."""
STRIPE_STEPS = 4
"""Of the ribbon's steps, in each stripe of the ground and the walls."""
MAX_PATCH_SIDES = 16
"""Across the road at one place. The sides of further patches there are drawn at the nearest of these."""
SHORTEST = 1e-4
"""m."""

BAND_SURFACES = np.array([0, 0, 1, 1, 1, 2, 2])
"""For each band from wall to wall, its column of `Sections.surfaces`."""
KERB_BANDS, LINE_BANDS = (1, 5), (2, 4)
ALONG, ACROSS = np.array([0, 1, 1, 0]), np.array([0, 0, 1, 1])
"""Which end and which side of its cell each corner is at."""


class Cells:
    """Arrays have a row for each cell, and then a column for each corner where that matters.

    A cell is at most `stride` of the ribbon's steps long. With a `tolerance` in m, cells are joined into
    whole stripes wherever that moves no edge by more.
    """

    def __init__(self, ribbon: DrawnTrack, stride: int, tolerance: float = 0.0) -> None:
        even = ribbon.distances[_needed(ribbon, tolerance) if tolerance else slice(None, None, stride)]
        self.ribbon, self.stride, self.cuts = ribbon, stride, _cuts(ribbon, even)
        self.sections = ribbon.sections(self.cuts)
        bands = _bands(self.sections, ribbon.widened(LINE_WIDTH))
        offsets = _with_patch_sides(ribbon, self.cuts, bands)
        step, column = np.nonzero((np.diff(offsets) > SHORTEST).any(axis=1))
        ends = step[:, None] + ALONG
        self.distances = self.cuts[ends]
        self.offsets = offsets[step[:, None], ALONG, column[:, None] + ACROSS]
        self.base: Floats = self.sections.centre[ends] + self.offsets[..., None] * self.sections.across[ends]
        self.distance, self.offset = self.distances.mean(axis=1), self.offsets.mean(axis=1)
        self.band: Indices = (self.offset[:, None] > (bands[step] + bands[step + 1])[:, 1:-1] / 2).sum(axis=1)
        self.relief = self.relief_near(-SHORTEST, -SHORTEST)
        self.corners: Floats = self.base + self.relief[..., None] * UP
        self.surface, self.patched = self._surfaces()

    def relief_near(self, along: float, across: float) -> Floats:
        """The patches' height at each corner, once it is moved outwards by so many metres."""
        distances = self.distances + along * (2 * ALONG - 1)
        return self.ribbon.relief(distances, self.offsets + across * (2 * ACROSS - 1))

    def _surfaces(self) -> tuple[Indices, NDArray[np.bool_]]:
        """Each cell's surface, and whether a patch gave it that."""
        beneath = self.ribbon.sections(self.distance).surfaces
        surface = beneath[np.arange(len(beneath)), BAND_SURFACES[self.band]].astype(np.int64)
        surface[np.isin(self.band, KERB_BANDS)] = KERB
        patched = np.zeros(len(surface), bool)
        for patch in self.ribbon.track.patches:
            if patch.surface is not None:
                away = np.abs(self.ribbon.apart(self.distance, patch.start + patch.length / 2))
                over = (away < patch.length / 2) & (self.offset > patch.right) & (self.offset < patch.left)
                surface[over], patched[over] = SURFACE_NAMES.index(patch.surface), True
        return surface, patched


def _needed(ribbon: DrawnTrack, tolerance: float) -> NDArray[np.bool_]:
    """Which of the ribbon's steps must be cut at. Kerbs and patches keep all of theirs."""
    whole, needed = ribbon.whole, np.arange(len(ribbon.distances)) % STRIPE_STEPS == 0
    edges = whole.points(np.hstack([whole.walls, whole.edges]))
    is_plain = (whole.kerbs == whole.edges).all(axis=1)
    is_plain[1:] &= (whole.surfaces[1:] == whole.surfaces[:-1]).all(axis=1)
    for start, end in ribbon.patch_ends():
        length = ribbon.track.length
        is_plain &= (ribbon.distances - start + ribbon.step) % length > (
            end - start
        ) % length + 2 * ribbon.step
    for half in (1, STRIPE_STEPS // 2):
        at = np.arange(half, len(needed), 2 * half)
        stray = np.abs(edges[at - half] + edges[at + half] - 2 * edges[at]).max(axis=(1, 2)) / 2
        beside = needed[at - half // 2] | needed[at + half // 2]
        needed[at] = (
            beside | (stray > tolerance) | ~(is_plain[at - half] & is_plain[at] & is_plain[at + half])
        )
    return np.asarray(needed)


def _cuts(ribbon: DrawnTrack, even: Floats) -> Floats:
    """The distances of the cross-sections: the `even` ones, the ends of patches, and their lips."""
    extra = (ribbon.patch_ends().reshape(-1, 1) + np.array([-LIP, 0, LIP]) * ribbon.unit).ravel()
    cuts = np.unique(np.concatenate([even, np.clip(extra, even[0], even[-1])]))
    return np.asarray(cuts[np.diff(cuts, prepend=-np.inf) > SHORTEST / 10])


def _bands(sections: Sections, line: float) -> Floats:
    """The offsets that part run-off, kerb, line, road, line, kerb and run-off."""
    lines = sections.edges * (1 - np.minimum(line / np.abs(sections.edges), 0.1))
    sides = np.stack([sections.walls, sections.kerbs, sections.edges, lines], axis=-1)
    return np.concatenate([sides[:, 0], sides[:, 1, ::-1]], axis=1)


def _with_patch_sides(ribbon: DrawnTrack, cuts: Floats, bands: Floats) -> Floats:
    """(steps, 2, n) offsets in order, at both ends of each step between two cuts."""
    middles = (cuts[:-1] + cuts[1:]) / 2
    sides, counts = np.full((len(middles), MAX_PATCH_SIDES), -np.inf), np.zeros(len(middles), np.int64)
    for patch in ribbon.track.patches:
        # The steps just before and after are cut too, so that a cell meets only one other at each end.
        reach = patch.length / 2 + LIP * ribbon.unit
        near = np.abs(ribbon.apart(middles, patch.start + patch.length / 2)) < reach
        for side in (patch.right, patch.left):
            steps = np.flatnonzero(near & (side > bands[1:, 0]) & (side < bands[1:, -1]))
            steps = steps[(counts[steps] < MAX_PATCH_SIDES) & (sides[steps] != side).all(axis=1)]
            sides[steps, counts[steps]] = side
            counts[steps] += 1
    both = np.stack([bands[:-1], bands[1:]], axis=1)
    inside = np.clip(sides[:, None, : counts.max()], both[..., :1], both[..., -1:])
    return np.sort(np.concatenate([both, inside], axis=-1))
