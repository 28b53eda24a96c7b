"""A camera's picture of any mode, in colours that a person can read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.camera.settings import CameraSettings

LABEL_STRIDES, LABEL_FLOOR = np.array([73, 151, 199]), 40
"""Of red, green and blue from one label to the next, so that neighbours differ; and the first's grey."""


def as_rgb(image: NDArray[Any], camera: CameraSettings, highest: float) -> NDArray[np.uint8]:
    """(height, width, 3). Of depths, the nearest is the lightest, and `highest` is black."""
    pixels = np.moveaxis(image, 0, -1) if camera.channels == "first" else image
    if camera.mode == "depth":
        pixels = 255 * (1 - np.sqrt(pixels / highest))
    elif camera.mode == "labels":
        pixels = (LABEL_FLOOR + pixels * LABEL_STRIDES) % 256
    return np.array(np.broadcast_to(pixels, (*camera.size, 3)), np.uint8, order="C")
