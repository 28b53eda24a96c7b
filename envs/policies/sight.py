"""How a policy takes an image: cropped, shrunk, and then through convolutions whose patches do not overlap.

Such a convolution is a dense layer on each patch. With the pixels listed patch by patch, and those by the
patches of the next layer, the rows of every layer lie side by side, and no value is ever moved.
"""

import functools
import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, model_validator

from slipangle.envs.core.goals import without_goals
from slipangle.envs.core.sensor import STATE
from slipangle.envs.core.settings import EnvSettings
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.common.settings import Settings
from slipangle.physics.simd import Matrix, kernel

MAX_SIDE, MAX_VALUES = 4096, 2**22
"""Of an image; and its values, before it is shrunk or after it is padded."""
MAX_SHRINK = 16
"""The loop over a square is unrolled."""
USUAL_PIXELS = 64 * 64
"""By default, an image is shrunk to at most so many."""
BAND, BAND_ABOVE = 1 / 3, 1 / 4
"""By default, the share of an onboard camera's rows that is kept, and the share of those over the horizon."""
HALF_NEAR = 10.0
"""m. A depth counts by its nearness, which is 1 at the lens, a half here, and 0 for the sky."""
LABEL_BITS = (np.arange(256)[:, None] >> np.arange(4) & 1).astype(np.uint8)
"""A label counts by its bits, each a channel: the mean of two labels' numbers would be a third label."""
LEVELS = {"colour": (4 / 255, -2.0), "depth": (4.0, -2.0), "labels": (2.0, -1.0), "values": (1.0, 0.0)}
"""By kind of image, the factor and then the offset that bring its values to about one."""

Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]
Shrink = Annotated[int, Field(ge=1, le=MAX_SHRINK)]
Crop = tuple[NonNegativeInt, NonNegativeInt]


class Sight(Settings):
    """What a policy knows of its image."""

    shape: tuple[Side, ...] = Field(min_length=2, max_length=3, description="as the env gives it")
    channels_first: bool = Field(description="whether the first of three axes is that of the channels")
    kind: Literal["colour", "depth", "labels", "values"] = Field(description="what its values mean")
    crop: Crop = Field((0, 0), description="the rows that are left out, above and below")
    shrink: Shrink = Field(description="the side of the squares of pixels that are averaged")
    patches: tuple[Side, ...] = Field(min_length=1, description="the side and stride of each convolution")

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if min(self.shrunk) < 1:
            raise InputError(
                f"crop = {self.crop} and shrink = {self.shrink} leave nothing of {self.size} pixels"
            )
        if max(self.inputs, math.prod(self.shape)) > MAX_VALUES:
            image = f"an image of {self.shape} in patches of {shown(self.patches)}"
            raise InputError(f"{image} must have at most {MAX_VALUES:,} values")
        return self

    @classmethod
    def of(cls, sensor: Any, patches: tuple[int, ...], crop: Crop | None, shrink: int | None) -> Self:
        """For the camera, or any sensor whose shape is a height and a width, and perhaps channels."""
        mode, first = getattr(sensor, "mode", None), getattr(sensor, "channels", None) == "first"
        kind = mode if mode in ("depth", "labels") else "colour" if sensor.dtype == np.uint8 else "values"
        crop, (height, width) = crop or _usual_crop(sensor), sensor.shape[first:][:2]
        rows = max(height - sum(crop), 1)
        shrink = shrink or min(math.ceil(math.sqrt(rows * width / USUAL_PIXELS)), rows, width)
        return cls(
            shape=sensor.shape, channels_first=first, kind=kind, crop=crop, shrink=shrink, patches=patches
        )

    @property
    def size(self) -> tuple[int, ...]:
        return self.shape[self.channels_first :][:2]

    @property
    def dtype(self) -> type:
        return np.uint8 if self.kind in ("colour", "labels") else np.float32

    @property
    def channels(self) -> int:
        """Those that the first convolution takes."""
        given = math.prod(self.shape) // math.prod(self.size)
        return given * (LABEL_BITS.shape[1] if self.kind == "labels" else 1)

    @property
    def shrunk(self) -> tuple[int, ...]:
        return (self.size[0] - sum(self.crop)) // self.shrink, self.size[1] // self.shrink

    @property
    def cells(self) -> tuple[int, ...]:
        """The rows and columns that the last convolution gives. To fill them, the last pixels repeat."""
        return tuple(-(-side // math.prod(self.patches)) for side in self.shrunk)

    @property
    def inputs(self) -> int:
        return math.prod(self.cells) * math.prod(self.patches) ** 2 * self.channels

    def features(self, channels: int) -> int:
        """How many values the last convolution gives, if it has so many channels."""
        return math.prod(self.cells) * channels

    def fill(self, rows: Matrix, images: NDArray[Any]) -> None:
        """Write what the first convolution takes into the first columns of `rows`."""
        if self.kind == "labels":
            images = LABEL_BITS.take(images, axis=0)
        elif self.kind == "depth":
            images = HALF_NEAR / (HALF_NEAR + np.fmax(images, 0.0))
        flat, (factor, offset) = np.require(images, self.dtype, ["C", "W"]), LEVELS[self.kind]
        levels = np.float32(factor / self.shrink**2), np.float32(offset)
        _shrink(flat.reshape(len(rows), -1), *_places(self), levels, rows)


def _usual_crop(sensor: Any) -> Crop:
    """From a car's own height, all of the road but the next few metres lies close under the horizon."""
    if getattr(sensor, "view", None) != "onboard" or sensor.dashboard or sensor.roll:
        return 0, 0
    height, width = sensor.size
    horizon = height / 2 - sensor.focal * width * math.tan(math.radians(sensor.angles[1]))
    rows = round(height * BAND)
    above = min(max(round(horizon - rows * BAND_ABOVE), 0), height - rows)
    return above, height - rows - above


def image_sensor(settings: EnvSettings) -> Any:
    """The sensor whose image a policy would take, or None if the env observes one row."""
    shapes = {name: shape for name in settings.mounted if (shape := settings.sensor(name).shape)}
    if len(shapes) > 1 or any(len(shape) not in (2, 3) for shape in shapes.values()):
        raise InputError(
            "a policy takes one row of numbers and one image, of a height, a width and perhaps channels; "
            f"this env has arrays of {shown(shapes)}, so train on make_sb3_env instead"
        )
    return settings.sensor(*shapes) if shapes else None


def split(observations: Any) -> tuple[Any, Any]:
    """The image and the row of an observation, or of a space. The row is None if the image comes alone."""
    if not hasattr(observations := without_goals(observations), "keys"):
        return observations, None
    parts = dict(observations)
    state = parts.pop(STATE, None)
    if len(parts) != 1:
        raise InputError(f"observations must hold one image beside {STATE!r}, and have {shown([*parts])}")
    return parts.popitem()[1], state


@functools.lru_cache(16)
def _places(sight: Sight) -> tuple[NDArray[np.uint32], tuple[np.uint32, ...]]:
    """Within an image: where each input's square begins, and how far on each of a square's pixels lies."""
    places = np.arange(math.prod(sight.size) * sight.channels, dtype=np.uint32)
    if sight.channels_first and sight.shape[0] > 1:
        grid = np.moveaxis(places.reshape(-1, *sight.size), 0, -1)
    else:
        grid = places.reshape(*sight.size, -1)
    rows, columns = (
        sight.shrink * np.minimum(np.arange(cells * math.prod(sight.patches)), side - 1)
        for cells, side in zip(sight.cells, sight.shrunk, strict=True)
    )
    corners = grid[np.ix_(sight.crop[0] + rows, columns)]
    for side in sight.patches:
        height, width = (length // side for length in corners.shape[:2])
        corners = corners.reshape(height, side, width, side, -1).swapaxes(1, 2).reshape(height, width, -1)
    return corners.flatten(), tuple(grid[: sight.shrink, : sight.shrink, 0].flat)


@kernel
def _shrink(images: Any, corners: Any, square: Any, levels: Any, rows: Matrix) -> None:
    for car in range(len(rows)):
        image, row = images[car], rows[car]
        for index in range(len(corners)):
            total = 0
            for step in square:
                total += image[corners[index] + step]
            row[index] = np.float32(total) * levels[0] + levels[1]
