"""The upright faces of all that stands on a track: walls, barriers, raised patches and cones."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.physics.packing.tracks import pack_tracks
from slipangle.physics.simd import WIDTH, Block, Blocks, Lanes, pack_table
from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.sections import SectionedTrack
from slipangle.physics.tracks.track import (
    SEEN,
    Complexes,
    Floats,
    Track,
    barrier_ends,
    cone_heights,
    has_painted_cones,
)

SAG = 0.02
"""In the ribbon's units, the most by which a straight face cuts a bend."""
RAMP_STEP, MOST_RAMP_STEPS = 0.02, 64
"""A ramp is a stair, with steps of so many units where that takes no more."""
BEYOND_ENDS = 2000.0
"""m for which the walls of an open track go on."""
CONE = 0.2 * np.exp(-0.5j * np.pi * np.arange(5))
"""Its outline half way up, clockwise, in shares of its height."""
ANYWHERE = -9.0
"""In place of a sample, for a face that belongs to no stretch of the road."""


class Faces(Block):
    """Sixteen neighbours. Each shows its left side."""

    start_x: Lanes
    start_y: Lanes
    end_x: Lanes
    end_y: Lanes
    top: Lanes
    """m above the smooth ground."""
    sample: Lanes


class Circles(Block):
    """Each holds one block of `Faces`."""

    x: Lanes
    y: Lanes
    radius: Lanes


class Span(NamedTuple):
    """A track's blocks of `Circles`."""

    first: int
    stop: int


@functools.lru_cache(maxsize=4)
def pack_solids(tracks: tuple[Track, ...]) -> tuple[NDArray[np.float32], Blocks[Circles], Blocks[Faces]]:
    """The table of each track's `Span`, and the blocks."""
    tables = [_table(*each) for each in zip(tracks, pack_tracks(tracks).origins, strict=True)]
    counts, rows = np.array([len(table) // WIDTH**2 for table in tables]), np.concatenate(tables)
    ends = (rows[:, 0:4:2] + 1j * rows[:, 1:4:2]).reshape(-1, 2 * WIDTH)
    middles = ends.mean(axis=1)
    circles = np.column_stack([middles.real, middles.imag, abs(ends - middles[:, None]).max(axis=1)])
    spans = pack_table(Span, first=counts.cumsum() - counts, stop=counts.cumsum())
    return spans, _blocks(Circles, circles), _blocks(Faces, rows)


def _blocks(kind: Any, rows: NDArray[Any]) -> Blocks[Any]:
    blocks = Blocks(kind, len(rows))
    for path, values in zip(blocks.paths(), rows.T, strict=True):
        blocks.write(path, values)
    return blocks


def _table(track: Track, origin: Floats) -> NDArray[np.float32]:
    """Rows of `Faces` from the track's origin. Faces of no size, far away, fill the last blocks."""
    ribbon = SectionedTrack(track)
    has_own_walls = len(barrier_ends(track)) > 0
    parts = [_rows(barrier_ends(track, SEEN), np.inf, ANYWHERE), *[_cones(track)] * has_painted_cones(track)]
    parts += [] if has_own_walls else _walls(ribbon)
    parts += [_raised(ribbon, patch) for patch in track.patches if patch.start_height or patch.end_height]
    rows = np.concatenate(parts) - [*origin[:2], *origin[:2], 0.0, 0.0]
    if has_own_walls:
        rows[:, 5] = ANYWHERE
    rows = np.pad(rows, [(0, -len(rows) % WIDTH), (0, 0)], mode="edge")
    return np.pad(rows, [(0, -len(rows) % WIDTH**2), (0, 0)], constant_values=1e9).astype(np.float32)


def _rows(lines: Complexes, top: ArrayLike, sample: ArrayLike) -> Floats:
    """From (n, points) lines, each with its height and its sample."""
    start, end = lines[:, :-1], lines[:, 1:]
    columns = start.real, start.imag, end.real, end.imag, np.c_[top], np.c_[sample]
    return np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, len(columns))


def _cuts(ribbon: SectionedTrack) -> Floats:
    """The distances of every sample, and of more places between them in bends."""
    track = ribbon.track
    turn = abs(np.diff(track.heading))
    furthest = np.maximum(track.width_left + track.runoff_left, track.width_right + track.runoff_right)[1:]
    counts = np.ceil(np.sqrt(turn * (track.spacing + turn * furthest) / (8 * SAG * ribbon.unit))).clip(1)
    totals = np.append(0.0, counts.cumsum())
    return np.interp(np.arange(totals[-1] + 1), totals, track.distance)


def _cells(
    ribbon: SectionedTrack, cuts: Floats, right: float = -np.inf, left: float = np.inf
) -> tuple[Complexes, Floats]:
    """The ground between each two cuts and two offsets, clockwise from its rear right; and its sample."""
    track, sections = ribbon.track, ribbon.sections(cuts)
    points = sections.points(np.clip([right, left], sections.walls[:, :1], sections.walls[:, 1:]))
    plan, middles = points[..., 0] + 1j * points[..., 1], (cuts[:-1] + cuts[1:]) / 2
    samples = (middles % track.length if track.closed else middles) // track.spacing
    corners = plan[:-1, 0], plan[:-1, 1], plan[1:, 1], plan[1:, 0], plan[:-1, 0]
    return np.column_stack(corners), samples.clip(-1, len(track.x) - 1)


def _walls(ribbon: SectionedTrack) -> Iterator[Floats]:
    cuts = _cuts(ribbon)
    if not ribbon.track.closed:
        cuts = np.concatenate([[-BEYOND_ENDS], cuts, [cuts[-1] + BEYOND_ENDS]])
    cells, samples = _cells(ribbon, cuts)
    return (_rows(cells[:, side], np.inf, samples) for side in ([2, 1], [0, 3]))


def _raised(ribbon: SectionedTrack, patch: Patch) -> Floats:
    rise, spacing = patch.end_height - patch.start_height, ribbon.track.spacing
    steps = min(np.ceil(abs(rise) / (RAMP_STEP * ribbon.unit)), MOST_RAMP_STEPS)
    shares = np.linspace(0.0, 1.0, int(max(steps, np.ceil(2 * patch.length / spacing))) + 1)
    cells, samples = _cells(ribbon, patch.start + patch.length * shares, patch.right, patch.left)
    return _rows(cells, patch.start_height + rise * (shares[:-1] + shares[1:]) / 2, samples)


def _cones(track: Track) -> Floats:
    heights = cone_heights(track)
    return _rows(track.cones[:, :1] + 1j * track.cones[:, 1:2] + heights[:, None] * CONE, heights, ANYWHERE)
