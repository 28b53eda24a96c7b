"""The ground round a waypoint as one model of car sees it, and the cost of getting there from each place."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from slipangle.envs.drivers.speed_plan import Floats
from slipangle.envs.tasks.off_road import LEG, REACH
from slipangle.physics.cars.sheet import Sheet
from slipangle.physics.terrains.terrain import Terrain

# Lengths are in wheelbases, and so are costs: one of open, level ground costs 1.
CELL, DETOUR = 0.4, 4.0
HALF = round((LEG[1] + DETOUR) / CELL)
SIDE = 2 * HALF + 1
"""Points of a map, whose middle is the waypoint."""
WIDEST_ROCK = 1.4
HARMLESS = 0.45
"""Share of its clearance that a car can take a rock of."""
BLOCKED = 40.0
"""The cost through a rock."""
NEAR, WARY = 1.9, 3.0
"""Half widths of the car from a rock, within which that cost rises, and within which a small one does."""
EASY_SLOPE, CLIMBING, LEANING = 0.3, 40.0, 5.0
"""Beyond that slope, ground costs so many times the square of the excess: uphill, and any way."""
NEIGHBOURS = [(1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)]


def chart(terrain: Terrain, sheet: Sheet, waypoint: complex) -> NDArray[np.float32]:
    """By y and x: the height of the ground without its rocks, its cost, and the cost to go."""
    wheelbase, axis = sheet.car.chassis.wheelbase, np.arange(-2 * HALF, 2 * HALF + 1) * CELL / 2
    x, y = waypoint.real + axis * wheelbase, waypoint.imag + axis[:, None] * wheelbase
    heights = terrain.ground_height(x, y) / wheelbase
    ground = ndimage.grey_opening(heights, (round(2 * WIDEST_ROCK / CELL),) * 2)
    rocks = heights - ground > HARMLESS * sheet.shape.clearance / wheelbase
    for along, first, size in zip((x, y), terrain.origin, terrain.size, strict=True):
        rocks |= (along <= first) | (along >= first + size)
    rocks[0, 0] = True  # With no rock at all, distances would be undefined.
    room = ndimage.distance_transform_edt(~rocks)[::2, ::2] * CELL * wheelbase / sheet.shape.track_width
    ground = ndimage.gaussian_filter(ground, 2.0)[::2, ::2]
    excess = np.maximum(np.hypot(*np.gradient(ground, CELL)) - EASY_SLOPE, 0.0)
    cost = 1 + BLOCKED * np.clip(NEAR - room, 0, 1) ** 2 + np.clip(WARY - room, 0, 1) + LEANING * excess**2
    return np.array([ground, cost, _to_go(ground.ravel(), cost.ravel())], np.float32)


def climbing(slope: Floats) -> Floats:
    return np.asarray(CLIMBING * np.maximum(slope - EASY_SLOPE, 0.0) ** 2)


@functools.cache
def _moves() -> tuple[Any, NDArray[np.intp], NDArray[np.intp]]:
    """The length of each, by where it ends and where it starts; its end; and the points of arrival."""
    numbers, parts = np.arange(SIDE**2).reshape(SIDE, SIDE), []
    for rows, columns in NEIGHBOURS:
        one = numbers[: SIDE - rows, max(-columns, 0) : SIDE - max(columns, 0)].ravel()
        other, lengths = one + rows * SIDE + columns, np.full(len(one), CELL * np.hypot(rows, columns))
        parts += [(lengths, one, other), (lengths, other, one)]
    lengths, ends, starts = map(np.concatenate, zip(*parts, strict=True))
    moves = sparse.csr_array((lengths, (ends.astype(np.int32), starts.astype(np.int32))))
    arrivals = np.flatnonzero(np.hypot(*np.indices(numbers.shape) - HALF) * CELL <= REACH - CELL)
    return moves, numbers.ravel().repeat(np.diff(moves.indptr)), arrivals


def _to_go(ground: Floats, cost: Floats) -> Floats:
    moves, ends, arrivals = _moves()
    starts, lengths = moves.indices, moves.data
    each = lengths * ((cost[starts] + cost[ends]) / 2 + climbing((ground[ends] - ground[starts]) / lengths))
    graph = sparse.csr_array((each, starts, moves.indptr), moves.shape)
    return np.asarray(sparse.csgraph.dijkstra(graph, indices=arrivals, min_only=True).reshape(SIDE, SIDE))
