"""A square of a terrain as one model of car sees it: where its rocks and its steep ground are."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from slipangle.envs.drivers.speed_plan import Floats
from slipangle.physics.cars.car import Car
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.terrains.terrain import Terrain

# Lengths are in wheelbases, and so are costs: one of open, level ground costs 1.
CELL, HALF = 0.4, 55
SIDE = 2 * HALF + 1
"""Points along a chart."""
WIDEST_ROCK, WIDEST_RUT = 1.4, 0.8
HARMLESS = 0.45
"""Share of its clearance that a car can take a rock of."""
BLOCKED = 40.0
"""The cost through a rock."""
NEAR, WARY = 1.9, 3.0
"""Half widths of the car from a rock, within which that cost rises, and within which a small one does."""
EASY_SLOPE, CLIMBING, LEANING = 0.3, 40.0, 5.0
"""Beyond that slope, ground costs so many times the square of the excess: uphill, and any way."""


def chart(terrain: Terrain, car: Car, middle: complex) -> NDArray[np.float32]:
    """By y and x: the height of the ground without its rocks and ruts, and its cost."""
    sheet = pack_car(car).sheet
    wheelbase, axis = car.chassis.wheelbase, np.arange(-2 * HALF, 2 * HALF + 1) * CELL / 2
    x, y = middle.real + axis * wheelbase, middle.imag + axis[:, None] * wheelbase
    heights = terrain.ground_height(x, y) / wheelbase
    filled = ndimage.grey_closing(heights, (round(2 * WIDEST_RUT / CELL),) * 2)
    ground = ndimage.grey_opening(filled, (round(2 * WIDEST_ROCK / CELL),) * 2)
    rocks = heights - ground > HARMLESS * sheet.shape.clearance / wheelbase
    for along, first, size in zip((x, y), terrain.origin, terrain.size, strict=True):
        rocks |= (along <= first) | (along >= first + size)
    rocks[0, 0] = True  # With no rock at all, distances would be undefined.
    room = ndimage.distance_transform_edt(~rocks)[::2, ::2] * CELL * wheelbase / sheet.shape.track_width
    ground = ndimage.gaussian_filter(ground, 2.0)[::2, ::2]
    excess = np.maximum(np.hypot(*np.gradient(ground, CELL)) - EASY_SLOPE, 0.0)
    cost = 1 + BLOCKED * np.clip(NEAR - room, 0, 1) ** 2 + np.clip(WARY - room, 0, 1) + LEANING * excess**2
    return np.dstack([ground, cost]).astype(np.float32)


def climbing(slope: Floats) -> Floats:
    return np.asarray(CLIMBING * np.maximum(slope - EASY_SLOPE, 0.0) ** 2)
