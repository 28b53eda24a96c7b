"""Packs a pool of terrains into the tables that the kernel reads."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.ground.fields.cells import (
    CREST_BITS,
    CREST_REACH,
    SMOOTH,
    SURFACE_BITS,
    TWIST_SHIFT,
    Cell,
    FieldRow,
)
from slipangle.physics.simd import NEGLIGIBLE, Blocks, empty_table, pack_table
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.samples import Floats

MOST_TWIST = 2 ** (31 - TWIST_SHIFT) - 1
LARGEST_WHEEL = 2.0
"""m of radius."""
LEAST_PROMINENCE = 0.03
"""Steps of the grid by which a crest stands above the mean of the 5 by 5 points round it."""
TIE = 0.98
"""Along the edge of a step all points stand out about alike, and each is a crest."""


@dataclass(frozen=True, eq=False)
class TerrainTables:
    cells: NDArray[np.float32]
    fields: NDArray[np.float32]
    origins: Floats
    """Each terrain's first point, at its middle height. The kernel measures from there."""
    is_rough: bool

    def link(self, world: Blocks[Any]) -> None:
        world.link("land.cells", self.cells)
        world.link("land.fields", self.fields)
        world.write("land.has_obstacles", self.is_rough)


@functools.lru_cache(maxsize=2)
def pack_terrains(terrains: tuple[Terrain, ...]) -> TerrainTables:
    counts = np.array([terrain.cell_count for terrain in terrains])
    firsts, cells = np.cumsum(counts) - counts, empty_table(Cell, counts.sum())
    origins = np.array([(*t.origin, np.round((t.heights.min() + t.heights.max()) / 2)) for t in terrains])
    rows = [
        _fill(cells[first : first + count], terrain, level)
        for terrain, first, count, level in zip(terrains, firsts, counts, origins[:, 2], strict=True)
    ]
    fields = {name: [row[name] for row in rows] for name in rows[0]}
    return TerrainTables(cells, pack_table(FieldRow, first=firsts, **fields), origins, any(fields["rough"]))


def _largest(*arrays: Floats) -> float:
    return max(float(np.abs(each).max(initial=0.0)) for each in arrays)


def _fill(cells: NDArray[np.float32], terrain: Terrain, level: float) -> dict[str, float]:
    """Write a terrain's cells, and return its `FieldRow`."""
    heights, spacing = terrain.heights, terrain.spacing
    slope_x, slope_y = np.diff(heights, axis=1) / spacing, np.diff(heights, axis=0) / spacing
    twist, (rows, columns) = np.diff(slope_x, axis=0), heights[1:, 1:].shape
    kink = _largest(twist, np.diff(slope_x, axis=1), np.diff(slope_y, axis=0))
    unit = max(_largest(twist), NEGLIGIBLE) / MOST_TWIST
    across, along = _to_crests(heights / spacing)[:, :-1, :-1] + CREST_REACH
    packed = np.rint(twist / unit).astype(np.int32) << TWIST_SHIFT | terrain.surface[:-1, :-1]
    grid = cells.reshape(rows, columns, -1)
    grid[..., 0], grid[..., 1], grid[..., 2] = heights[:-1, :-1] - level, slope_x[:-1], slope_y[:, :-1]
    grid.view(np.int32)[..., 3] = packed | (along << CREST_BITS | across) << SURFACE_BITS
    shape = {"columns": columns, "rows": rows, "spacing": spacing, "twist_unit": unit / 2**TWIST_SHIFT}
    rough = kink * max(LARGEST_WHEEL / spacing, 1.0) > SMOOTH
    return shape | {"kink": kink, "steepest": _largest(slope_x, slope_y), "rough": rough}


def _over_square(join: Any, values: Floats, reach: int, **padding: Any) -> Floats:
    """Each value joined with those within reach of it, in an order that no library changes."""
    for _ in range(2):
        padded = np.pad(values, ((reach, reach), (0, 0)), **padding)
        values = functools.reduce(
            join, (padded[each : each + len(values)] for each in range(2 * reach + 1))
        ).T
    return values


def _to_crests(heights: Floats) -> NDArray[np.int32]:
    """For each point, the steps along x and along y to the nearest crest; zero if it is out of reach."""
    prominence = heights - _over_square(np.add, heights, 2, mode="reflect", reflect_type="odd") / 25
    highest = _over_square(np.maximum, prominence, 1, mode="edge")
    crests = (prominence > LEAST_PROMINENCE) & (prominence >= TIE * highest)
    if not crests.any():
        return np.zeros((2, *heights.shape), np.int32)
    from scipy import ndimage

    nearest: Any = ndimage.distance_transform_edt(~crests, return_distances=False, return_indices=True)
    steps = nearest - np.indices(heights.shape, np.int32)
    return np.asarray(steps * (np.abs(steps) <= CREST_REACH).all(axis=0))[::-1]
