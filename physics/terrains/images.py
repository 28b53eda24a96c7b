"""Grey images, as image editors, terrain tools and surveys save them."""

import io
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps

from slipangle.physics.common.errors import InputError
from slipangle.physics.terrains.terrain import MAX_SIDE, check_shape
from slipangle.physics.tracks.samples import Floats

FORMATS = ("PNG", "PPM", "TIFF", "BMP", "JPEG", "WEBP", "GIF")
MAX_TINT = 0.04
"""Share of white by which the channels of a grey pixel may differ, as after compression."""
LOW_BYTES = {
    "RGB;16B": ("RGB;16L", [0, 1, 2]),
    "RGBA;16B": ("RGBA;16L", [0, 1, 2]),
    "LA;16B": ("RGBA", [1, 1, 1]),
}
"""Pillow keeps only the high bytes of these PNG layouts. Decoded as another, some channels hold the low."""


class Picture(NamedTuple):
    values: Floats
    """With the bottom row first."""
    are_metres: bool
    """Otherwise they run from 0 for black to 1 for white."""


def read_picture(data: bytes) -> Picture:
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=FORMATS)
            check_shape("the image", image.size[::-1])
            are_metres = image.mode == "F" or (image.mode == "I" and image.format == "TIFF")
            return Picture((_pixels(image) if are_metres else _shades(image, data))[::-1], are_metres)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"the image is over the limit of {MAX_SIDE:,} pixels a side") from None
    except (OSError, SyntaxError, ValueError, EOFError, TypeError):
        raise InputError(
            "is not a saved terrain, an .npy file, or a whole PNG, PGM, TIFF, BMP, JPEG, WebP or GIF image"
        ) from None


def _pixels(image: Image.Image, mode: str | None = None) -> NDArray[Any]:
    shown = ImageOps.exif_transpose(image) or image
    return np.asarray(shown.convert(mode) if mode else shown)


def _shades(image: ImageFile.ImageFile, data: bytes) -> Floats:
    if image.mode.startswith("I"):
        return np.asarray(_pixels(image) / 65535)
    low, pixels = _low_bytes(image, data), _pixels(image, "RGBA")
    if (pixels[..., 3] == 0).any():
        raise InputError("the image has transparent pixels, which have no height; fill them or crop them off")
    if np.ptp(pixels[..., :3], axis=2).max() > MAX_TINT * 255:
        raise InputError("the image is in colour; save it in shades of grey, with white for the highest")
    green = pixels[..., 1].astype(np.float64)
    return green / 255 if low is None else (256 * green + low[..., 1]) / 65535


def _low_bytes(image: ImageFile.ImageFile, data: bytes) -> NDArray[np.uint8] | None:
    """Of an image with several channels of 16 bits."""
    layout = image.tile[0][3] if image.tile else None
    if image.format == "PNG" and layout in LOW_BYTES:
        again, (other, channels) = Image.open(io.BytesIO(data)), LOW_BYTES[str(layout)]
        again.tile = [ImageFile._Tile(*again.tile[0][:3], other)]
        return _pixels(again)[..., channels]
    if ";16" in str(layout) and image.format == "TIFF":
        raise InputError("the image has several channels of 16 bits; save it as grey, or as a PNG")
    return None
