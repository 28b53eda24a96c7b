"""The spaces of observations, and values that are made to fit them."""

import copy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Space
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

MOST_LISTED_BOUNDS = 2**20
"""Entries of a batch's box, past which its bounds are read-only views of one env's."""


def as_space(boxes: Box | dict[str, Any]) -> Space[Any]:
    return Dict(boxes) if isinstance(boxes, dict) else boxes


def batched(space: Space[Any], count: int) -> Space[Any]:
    """Gymnasium's `batch_space`, which would hold four arrays as large as a whole batch of images."""
    if isinstance(space, Dict):
        return Dict({key: batched(part, count) for key, part in space.items()})
    if not isinstance(space, Box) or count * space.low.size <= MOST_LISTED_BOUNDS or len(space.shape) == 1:
        return batch_space(space, count)
    box = copy.deepcopy(space)
    box._shape = (count, *space.shape)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(box, name, np.broadcast_to(getattr(space, name), box.shape))
    return box


def full_range(shape: tuple[int, ...], dtype: Any) -> Box:
    return Box(*_limits(np.dtype(dtype)), shape, dtype)


def tamed(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """A copy in `dtype`, rounded and kept in its range. What is not finite reads zero, as in the row."""
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, 0)
        if np.dtype(dtype).kind != "f":
            values = np.rint(values, dtype=float).clip(*np.clip(_limits(np.dtype(dtype)), -(2**53), 2**53))
    return values.astype(dtype)


def _limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    if dtype.kind in "fb":
        return (-np.inf, np.inf) if dtype.kind == "f" else (0, 1)
    return np.iinfo(dtype).min, np.iinfo(dtype).max
