"""Checks shared by everything that takes a stream of frames."""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.errors import InputError, check_numbers

FPS_RANGE = (0.01, 10_000.0)


def check_fps(fps: float) -> float:
    return float(check_numbers("fps", fps, (), *FPS_RANGE))


def check_frame(frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return `frame` in C order, if it is an RGB picture."""
    array = np.ascontiguousarray(frame)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise InputError(f"frame is {array.dtype} of shape {array.shape}; expected uint8 (height, width, 3)")
    return array
