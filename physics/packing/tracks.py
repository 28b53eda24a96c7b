"""Packs a pool of tracks into the tables that the kernel reads."""

import functools
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.ground.nearness import Nearness, near_patches
from slipangle.physics.ground.patches import (
    DISTANT_PATCH,
    LINK,
    LONG_REACH,
    MAX_PATCH_ROWS,
    NO_PATCH,
    PATCH_REACH,
    PATCH_SHIFT,
    PatchRow,
    Search,
    meet_point,
)
from slipangle.physics.ground.road import SURFACE_BITS, CourseRow, Sample
from slipangle.physics.packing.barriers import pack_barriers
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import Blocks, Code, Table, pack_table
from slipangle.physics.tracks.generators.pools import arithmetic_of
from slipangle.physics.tracks.surfaces import SURFACE_NAMES
from slipangle.physics.tracks.track import Floats, Track, rate

Rows = NDArray[np.intp]
_SHAPE = operator.attrgetter("start", "length", "right", "left", "start_height", "end_height", "depth")
_SURFACE_CODES = {None: -1} | {name: code for code, name in enumerate(SURFACE_NAMES)}


@dataclass(frozen=True, eq=False)
class TrackTables:
    samples: NDArray[np.float32]
    courses: NDArray[np.float32]
    patches: NDArray[np.float32]
    grids: NDArray[np.float32]
    faces: NDArray[np.float32]
    origins: Floats
    """Where each track's middle lies. The kernel measures from there, so map coordinates lose nothing."""
    has_patches: bool

    def link(self, world: Blocks[Any]) -> None:
        for name in ("samples", "courses", "patches"):
            world.link(f"land.{name}", getattr(self, name))
        for name in ("grids", "faces"):
            world.link(f"land.barriers.{name}", getattr(self, name))
        if self.has_patches:
            world.link("land.near_patches", Code(near_patches, (CarState, Table[PatchRow], Search, Nearness)))
            world.link("land.meet_point", Code(meet_point, (Table[PatchRow], Search)))
        world.write("land.has_obstacles", self.has_patches)
        world.write("land.has_corners", len(self.faces) > 1)


@functools.lru_cache(maxsize=4)
def pack_tracks(tracks: tuple[Track, ...]) -> TrackTables:
    origins = np.array([[np.round((v.min() + v.max()) / 2) for v in (t.x, t.y, t.z)] for t in tracks])
    tables = [_samples(track, origin) for track, origin in zip(tracks, origins, strict=True)]
    counts, closed = np.array([len(table["x"]) for table in tables]), np.array([t.closed for t in tracks])
    firsts = np.cumsum(counts) - counts + ~closed
    inert = dict.fromkeys(PatchRow._fields, np.zeros(DISTANT_PATCH + 1))
    lists, used = [inert], DISTANT_PATCH + 1
    for track, table, first in zip(tracks, tables, firsts, strict=True):
        if track.patches:
            rows, first_rows = _list_patches(track, first, used)
            table["surfaces"] = table["surfaces"] | (first_rows << PATCH_SHIFT).astype(np.int32)
            lists.append(rows)
            used += len(rows["sample"])
    samples = pack_table(Sample, **{name: np.concatenate([t[name] for t in tables]) for name in tables[0]})
    courses = pack_table(
        CourseRow,
        first=firsts,
        segments=[len(track.x) - 1 for track in tracks],
        spacing=[track.spacing for track in tracks],
        closed=closed,
    )
    patches = pack_table(PatchRow, **{name: np.concatenate([rows[name] for rows in lists]) for name in inert})
    return TrackTables(samples, courses, patches, *pack_barriers(tracks, origins), origins, len(lists) > 1)


def _list_patches(track: Track, first: int, used: int) -> tuple[dict[str, Any], Rows]:
    """A list of rows for each run of samples with the same patches near, and each sample's first row."""
    columns = _patch_columns(track)
    samples = _sample_numbers(track)
    enters, leaves = _samples_near(columns, samples, track.spacing, PATCH_REACH)
    runs = np.unique(np.concatenate([[0], enters, leaves]))
    run, patch = np.nonzero((enters <= runs[:, None]) & (runs[:, None] < leaves))
    if used + len(run) > MAX_PATCH_ROWS:
        raise InputError(
            f"track: the pool's patches are so many, or overlap so much, that they need over "
            f"{MAX_PATCH_ROWS:,} rows; use fewer tracks or patches"
        )
    rows = {name: values[patch] for name, values in columns.items()}
    rows["sample"] += first
    rows["links"] += LINK * np.where(np.diff(run, append=-1) == 0, used + 1 + np.arange(len(run)), NO_PATCH)
    places, counts = np.arange(len(samples)), np.bincount(run, minlength=len(runs))
    own_run = np.searchsorted(runs, places, "right") - 1
    distant = _any_near(columns, samples, track.spacing, LONG_REACH)
    listed = (used + np.cumsum(counts) - counts)[own_run]
    return rows, np.where(counts[own_run] > 0, listed, np.where(distant, DISTANT_PATCH, NO_PATCH))


def may_be_covered(track: Track) -> NDArray[np.bool_]:
    """By row of the track's samples, whether a patch may reach into its segment, or past an open end."""
    samples = _sample_numbers(track)
    if not track.patches:
        return np.zeros(len(samples), bool)
    at_end = (samples < 0) | (samples >= len(track.x) - 1)
    return at_end | _any_near(_patch_columns(track), samples, track.spacing, 0.1 * track.spacing)


def _sample_numbers(track: Track) -> Rows:
    return np.arange(-(not track.closed), len(track.x) + (not track.closed))


def _any_near(columns: dict[str, Any], samples: Rows, spacing: float, reach: float) -> NDArray[np.bool_]:
    enters, leaves = map(np.sort, _samples_near(columns, samples, spacing, reach))
    places = np.arange(len(samples))
    return np.searchsorted(enters, places, "right") > np.searchsorted(leaves, places, "right")


def _samples_near(columns: dict[str, Any], samples: Rows, spacing: float, reach: float) -> tuple[Rows, Rows]:
    """For each patch, the places in `samples` from which and until which it is within reach."""
    start = columns["sample"] + columns["along"] / spacing
    end = start + columns["length"] / spacing
    margin = reach / spacing
    return np.searchsorted(samples, start - 1 - margin), np.searchsorted(samples, end + margin)


def _patch_columns(track: Track) -> dict[str, Any]:
    """The patches, gaps first. On a circuit, each is there for the laps before and after as well."""
    laps = np.array([-1, 0, 1] if track.closed else [0])
    patches = sorted(track.patches, key=lambda patch: not patch.depth)
    values = np.array([(*_SHAPE(patch), _SURFACE_CODES[patch.surface]) for patch in patches])
    start, length, right, left, start_height, end_height, depth, surface = values.repeat(len(laps), axis=0).T
    sample, along = np.divmod(start, track.spacing)
    return {
        "sample": sample + np.tile(laps * (len(track.x) - 1), len(patches)),
        "along": along,
        "length": length,
        "right": right,
        "left": left,
        "height": start_height - depth,
        "slope": (end_height - start_height) / length,
        "links": surface + 1,
    }


def _samples(track: Track, origin: Floats) -> dict[str, Any]:
    layers = (track.surface, track.runoff_surface_left, track.runoff_surface_right)
    maths = arithmetic_of(track)
    (sine, cosine), bank = maths.sin_cos(track.heading), maths.tan(track.bank)
    columns: dict[str, Any] = {
        "x": track.x - origin[0],
        "y": track.y - origin[1],
        "z": track.z - origin[2],
        "cos": cosine,
        "sin": sine,
        "curvature": track.curvature,
        "grade": rate(track, track.z),
        "bank": bank,
        "bank_rate": rate(track, bank),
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
    rows = np.pad(np.arange(len(columns["x"])), 1, mode="edge")
    longer = {name: values[rows] for name, values in columns.items()}
    for end, step in ((0, -spacing), (-1, spacing)):
        for axis, slope in (("x", "cos"), ("y", "sin"), ("z", "grade")):
            longer[axis][end] += step * longer[slope][end]
        longer["curvature"][end] = longer["bank_rate"][end] = 0.0
    return longer
