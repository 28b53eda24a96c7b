"""Packs a pool of tracks into the tables that the kernel reads."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.parts.ground import SURFACE_BITS, CourseRow, Sample
from slipangle.physics.simd import pack_table
from slipangle.physics.tracks.track import Floats, Track


@dataclass(frozen=True, eq=False)
class Ribbon:
    samples: NDArray[np.float32]
    courses: NDArray[np.float32]
    origins: Floats
    """Where each track's middle lies. The kernel measures from there, so map coordinates lose nothing."""

    def column(self, name: str) -> NDArray[np.float32]:
        return self.samples[:, Sample._fields.index(name)]


@functools.lru_cache(maxsize=4)
def pack_ribbon(tracks: tuple[Track, ...]) -> Ribbon:
    origins = np.array([[np.round((v.min() + v.max()) / 2) for v in (t.x, t.y, t.z)] for t in tracks])
    tables = [_samples(track, origin) for track, origin in zip(tracks, origins, strict=True)]
    counts, closed = np.array([len(table["x"]) for table in tables]), np.array([t.closed for t in tracks])
    samples = pack_table(Sample, **{name: np.concatenate([t[name] for t in tables]) for name in tables[0]})
    courses = pack_table(
        CourseRow,
        first=np.cumsum(counts) - counts + ~closed,
        segments=[len(track.x) - 1 for track in tracks],
        spacing=[track.spacing for track in tracks],
        closed=closed,
    )
    return Ribbon(samples, courses, origins)


def rate(track: Track, values: Floats) -> Floats:
    """The change of `values` per m along the track, across the start line too."""
    slope = np.gradient(values, track.spacing)
    if track.closed:
        slope[0] = slope[-1] = (slope[0] + slope[-1]) / 2
    return np.asarray(slope)


def _samples(track: Track, origin: Floats) -> dict[str, Any]:
    layers = (track.surface, track.runoff_surface_left, track.runoff_surface_right)
    columns: dict[str, Any] = {
        "x": track.x - origin[0],
        "y": track.y - origin[1],
        "z": track.z - origin[2],
        "cos": np.cos(track.heading),
        "sin": np.sin(track.heading),
        "curvature": track.curvature,
        "grade": rate(track, track.z),
        "bank": np.tan(track.bank),
        "bank_rate": rate(track, np.tan(track.bank)),
        "edge_left": track.width_left,
        "edge_right": track.width_right,
        "wall_left": track.width_left + track.runoff_left,
        "wall_right": track.width_right + track.runoff_right,
        "kerb_left": track.kerb_left,
        "kerb_right": track.kerb_right,
        "surfaces": sum(codes.astype(np.int32) << SURFACE_BITS * place for place, codes in enumerate(layers)),
    }
    return columns if track.closed else _extended(columns, track.spacing)


def _extended(columns: dict[str, Floats], spacing: float) -> dict[str, Floats]:
    """Add a straight sample at each end. The kernel carries that straight on for ever."""
    longer = {name: np.pad(values, 1, mode="edge") for name, values in columns.items()}
    for end, step in ((0, -spacing), (-1, spacing)):
        for axis, slope in (("x", "cos"), ("y", "sin"), ("z", "grade")):
            longer[axis][end] += step * longer[slope][end]
        longer["curvature"][end] = longer["bank_rate"][end] = 0.0
    return longer
