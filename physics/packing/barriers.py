"""Packs the barriers of a pool of tracks into grids of their nearest faces."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.ground.barriers import TILE, Face, Grid
from slipangle.physics.simd import Matrix, pack_table
from slipangle.physics.tracks.track import Complexes, Floats, Track, barrier_ends

CELLS_ACROSS = 64
"""In the usual width of the road."""
CUT_WITHIN = 1.25
"""Sides of a tile from its middle to a barrier, within which it is cut into cells."""
MOST_TILES, MOST_CELLS_ALONG = 250_000, 150_000
"""Over a track, and along all its barriers. Beyond either, its cells are larger."""
MAX_FACES = 64_000_000
"""In a pool. They take 1 GB."""


def pack_barriers(tracks: Sequence[Track], origins: Floats) -> tuple[Matrix, Matrix]:
    """The tables of `Grid` and of `Face`."""
    grids, faces, used = np.tile([0, 1, 1, 1.0, 0, 0], (len(tracks), 1)), [np.zeros((1, 4))], 1
    for index, (track, origin) in enumerate(zip(tracks, origins, strict=True)):
        if len(track.barriers) and len(ends := barrier_ends(track) - complex(*origin[:2])):
            grids[index], rows = _grid(ends, _usual_cell(track), used)
            faces.append(rows)
            if (used := used + len(rows)) > MAX_FACES:
                raise InputError(f"track: the maps' walls need over {MAX_FACES:,} cells; use fewer maps")
    return _table(Grid, grids), _table(Face, np.concatenate(faces))


def on_floor(track: Track, places: Complexes) -> NDArray[np.bool_]:
    """Whether each place lies before the nearest of a track's barriers."""
    cos, sin, offset, _ = _nearest_faces(barrier_ends(track), _usual_cell(track))(places)[0].T
    return np.asarray(cos * places.real + sin * places.imag > offset)


def _usual_cell(track: Track) -> float:
    return float(np.median(track.width_left + track.width_right)) / CELLS_ACROSS


def _table(kind: Any, rows: Floats) -> Matrix:
    return pack_table(kind, **dict(zip(kind._fields, rows.T, strict=True)))


def _grid(ends: Complexes, usual: float, first: int) -> tuple[tuple[float, ...], Floats]:
    """The fields of a `Grid` whose rows begin at `first`, and those rows: its tiles, then their cells."""
    low = complex(ends.real.min(), ends.imag.min())
    size = complex(ends.real.max(), ends.imag.max()) - low
    least = np.sqrt(size.real * size.imag / MOST_TILES) / TILE, abs(np.diff(ends)).sum() / MOST_CELLS_ALONG
    cell = max(usual, *least)
    side, nearest = TILE * cell, _nearest_faces(ends, cell)
    corner, columns, rows = low - side * (1 + 1j), int(size.real / side) + 3, int(size.imag / side) + 3
    middles = corner + side * _squares(columns, rows)
    tiles, gaps = nearest(middles)
    cut = np.flatnonzero(gaps < CUT_WITHIN * side)
    tiles[cut, 3] = first + len(tiles) + TILE**2 * np.arange(len(cut))
    cells, _ = nearest((middles[cut, None] + cell * _squares(TILE, TILE) - side * (0.5 + 0.5j)).ravel())
    return (first, columns, rows, cell, corner.real, corner.imag), np.concatenate([tiles, cells])


def _squares(columns: int, rows: int) -> Complexes:
    """The middles of unit squares, row by row."""
    return np.asarray((np.arange(columns) + 1j * np.arange(rows)[:, None] + 0.5 + 0.5j).ravel())


def _nearest_faces(ends: Complexes, step: float) -> Callable[[Complexes], tuple[Floats, Floats]]:
    """Gives the `Face` for each of some places, and the distance to it."""
    from scipy.spatial import KDTree

    starts, spans = ends[:, 0], ends[:, 1] - ends[:, 0]
    counts = np.ceil(abs(spans) / step).astype(np.intp)
    owners = np.arange(len(ends)).repeat(counts)
    shares = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners] + 0.5) / counts[owners]
    dots = starts[owners] + spans[owners] * shares
    tree = KDTree(np.column_stack([dots.real, dots.imag]), compact_nodes=False, balanced_tree=False)

    def nearest(places: Complexes) -> tuple[Floats, Floats]:
        owner = owners[tree.query(np.column_stack([places.real, places.imag]))[1]]
        start, span = starts[owner], spans[owner]
        seen = (places - start) / span
        foot = start + span * seen.real.clip(0.0, 1.0)
        # Round a corner the normal points from it; the barrier's own serves beside it and behind it.
        past_end = (abs(seen.real - 0.5) > 0.5) & (seen.imag > 0.0)
        normal = np.where(past_end, places - foot, 1j * span)
        normal /= abs(normal)
        offset = (foot * normal.conj()).real
        return np.column_stack([normal.real, normal.imag, offset, 0.0 * offset]), abs(places - foot)

    return nearest
