"""Covers a square grid of heights with few right triangles, which meet without cracks.

A triangle is halved through the middle of its long side, and the one across that side is halved with it. This
is the right-triangulated irregular network of Evans, Kirkpatrick and Townsend.
"""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.track import Floats

Errors = NDArray[np.float32]


def errors_of(heights: Floats, least: Errors, largest: int) -> Errors:
    """At each of 2^n + 1 points a side, the most by which the ground may stray if that point is left out.

    It is never under `least`, and is endless where a triangle would be wider than `largest` steps.
    """
    errors, half = least.copy(), 1
    while (side := 2 * half) < len(heights):
        corners, forced = heights[::side, ::side], np.inf if side > largest else 0.0
        inner = errors[half // 2 :: half, half // 2 :: half] if half > 1 else None
        for own, known, turn in (errors, heights, np.asarray), (errors.T, heights.T, np.transpose):
            stray = np.abs(known[half::side, ::side] - (turn(corners)[1:] + turn(corners)[:-1]) / 2)
            _raise(own[half::side, ::side], stray + forced + (0.0 if inner is None else _beside(turn(inner))))
        across, along = errors[half::side, ::side], errors[::side, half::side]
        stray = np.abs(heights[half::side, half::side] - _on_diagonals(corners))
        around = np.maximum.reduce([across[:, 1:], across[:, :-1], along[1:], along[:-1]])
        _raise(errors[half::side, half::side], stray + around)
        half = side
    return errors


def _raise(errors: Errors, values: Floats) -> None:
    errors[:] = np.maximum(errors, values)


def _beside(middles: Errors) -> Errors:
    """Of the four squares that touch the middle of each side of the next larger ones."""
    pairs = np.pad(np.maximum(middles[::2], middles[1::2]), [(0, 0), (1, 1)])
    return np.asarray(np.maximum(pairs[:, ::2], pairs[:, 1::2]))


def _on_diagonals(corners: Floats) -> Floats:
    """In the middle of each square. The diagonals take turns, as the colours of a chessboard do."""
    is_rising = np.add.outer(*map(np.arange, corners[1:, 1:].shape)) % 2 == 0
    return np.where(is_rising, corners[1:, 1:] + corners[:-1, :-1], corners[1:, :-1] + corners[:-1, 1:]) / 2


def triangles(errors: Errors, tolerance: float) -> NDArray[np.int32]:
    """(n, 3, 2) places in the grid, anticlockwise. Neighbours in the list are near each other."""
    last = len(errors) - 1
    each = np.array([[(last, last), (0, 0), (last, 0)], [(0, 0), (last, last), (0, last)]], np.int32)
    for _ in range(2 * last.bit_length() - 2):
        middles = (each[:, 0] + each[:, 1]) // 2
        is_halved = errors[middles[:, 0], middles[:, 1]] > tolerance
        if not is_halved.any():
            break
        (start, end, apex), middle = each[is_halved].swapaxes(0, 1), middles[is_halved]
        firsts = np.flatnonzero(is_halved) + np.arange(len(middle))
        each = each.repeat(1 + is_halved, axis=0)
        each[firsts], each[firsts + 1] = np.stack([apex, start, middle], 1), np.stack([end, apex, middle], 1)
    return each
