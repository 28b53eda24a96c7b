"""Packs a pool of tracks into the tables that the kernel reads."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.errors import InputError
from slipangle.physics.parts.ground import SURFACE_BITS, CourseRow, Sample
from slipangle.physics.parts.patches import PATCH_SHIFT, PatchRow
from slipangle.physics.simd import pack_table
from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.surfaces import SURFACE_NAMES
from slipangle.physics.tracks.track import Floats, Track

PATCH_REACH = 16.0
"""m along the track within which a wheel can reach a patch, from the middle of the longest car."""
MAX_PATCH_ROWS = 2 ** (31 - PATCH_SHIFT)


@dataclass(frozen=True, eq=False)
class Ribbon:
    samples: NDArray[np.float32]
    courses: NDArray[np.float32]
    patches: NDArray[np.float32]
    origins: Floats
    """Where each track's middle lies. The kernel measures from there, so map coordinates lose nothing."""


@functools.lru_cache(maxsize=4)
def pack_ribbon(tracks: tuple[Track, ...]) -> Ribbon:
    origins = np.array([[np.round((v.min() + v.max()) / 2) for v in (t.x, t.y, t.z)] for t in tracks])
    tables = [_samples(track, origin) for track, origin in zip(tracks, origins, strict=True)]
    counts, closed = np.array([len(table["x"]) for table in tables]), np.array([t.closed for t in tracks])
    firsts = np.cumsum(counts) - counts + ~closed
    rows = [dict.fromkeys(PatchRow._fields, 0.0) | {"surface": -1}]
    for track, table, first in zip(tracks, tables, firsts, strict=True):
        if track.patches:
            table["surfaces"] = table["surfaces"] | _list_patches(track, first, rows) << PATCH_SHIFT
    samples = pack_table(Sample, **{name: np.concatenate([t[name] for t in tables]) for name in tables[0]})
    courses = pack_table(
        CourseRow,
        first=firsts,
        segments=[len(track.x) - 1 for track in tracks],
        spacing=[track.spacing for track in tracks],
        closed=closed,
    )
    patches = pack_table(PatchRow, **{name: [row[name] for row in rows] for name in PatchRow._fields})
    return Ribbon(samples, courses, patches, origins)


def _list_patches(track: Track, first: int, rows: list[dict[str, Any]]) -> NDArray[np.int64]:
    """Append each distinct set of patches near a sample to `rows`, and return each sample's first row."""
    segments = len(track.x) - 1
    laps = (-1, 0, 1) if track.closed else (0,)
    copies = [(patch, lap * segments) for patch in track.patches for lap in laps]
    starts = np.array([patch.start + shift * track.spacing for patch, shift in copies])
    ends = starts + [patch.length for patch, _ in copies]
    lists: dict[tuple[Any, ...], int] = {(): 0}
    firsts = []
    for sample in range(-(not track.closed), segments + 1 + (not track.closed)):
        distance = sample * track.spacing
        near = (starts < distance + track.spacing + PATCH_REACH) & (ends > distance - PATCH_REACH)
        if (key := tuple(np.flatnonzero(near))) not in lists:
            lists[key] = len(rows)
            for index in key:
                patch, shift = copies[index]
                rows.append(_patch_row(patch, first + shift, track.spacing) | {"next_row": len(rows) + 1})
            rows[-1]["next_row"] = 0
        firsts.append(lists[key])
    if len(rows) > MAX_PATCH_ROWS:
        raise InputError(
            f"track: the pool's patches overlap so much that they need over {MAX_PATCH_ROWS:,} rows"
        )
    return np.array(firsts)


def _patch_row(patch: Patch, first: int, spacing: float) -> dict[str, Any]:
    samples, along = divmod(patch.start, spacing)
    return {
        "sample": first + int(samples),
        "along": along,
        "spacing": spacing,
        "length": patch.length,
        "right": patch.right,
        "left": patch.left,
        "height": patch.start_height,
        "slope": (patch.end_height - patch.start_height) / patch.length,
        "surface": -1 if patch.surface is None else SURFACE_NAMES.index(patch.surface),
    }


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
