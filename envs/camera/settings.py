"""The arguments of a camera."""

import math
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from slipangle.physics.common.errors import InputError
from slipangle.physics.common.settings import Settings

MIN_SIDE, MAX_SIDE = 16, 256
Side = Annotated[int, Field(ge=MIN_SIDE, le=MAX_SIDE)]
Metres = Annotated[float, Field(ge=-1000, le=1000)]

# Lengths are in lengths of the car.
SPAN, REACH = 18.0, 64.0
CAR_IN_TOP_VIEW = 0.25
"""The share of the picture's height from its middle down to the car."""
CHASE_POSITION, ONBOARD_POSITION = (-2.0, 0.0, 0.9), (0.15, 0.0, 0.1)
"""From the middle of the body's roof."""


class View(NamedTuple):
    pitch: float
    field_of_view: float


VIEWS = {"top": View(90.0, 30.0), "onboard": View(10.0, 90.0), "chase": View(18.0, 70.0)}


class Variation(Settings):
    """The most by which a camera differs from one episode to the next, either way."""

    colours: float = Field(0.0, ge=0, le=1, description="at 1, each class is shifted by half of each channel")
    light: float = Field(0.0, ge=0, le=1, description="at 1, half the brightness; also its tint and side")
    position: float = Field(0.0, ge=0, le=1, description="share of the car's length, along each axis")
    angle: float = Field(0.0, ge=0, le=45, description="degrees of pitch, yaw and roll")
    field_of_view: float = Field(0.0, ge=0, le=0.5, description="share of the focal length")


USUAL_VARIATION = Variation(colours=0.4, light=0.7, position=0.03, angle=2.0, field_of_view=0.05)


class CameraSettings(Settings):
    view: Literal["top", "onboard", "chase"] = Field(
        "top", description="from above; fixed to the body; or from behind. All turn with the car"
    )
    size: tuple[Side, Side] = Field((96, 96), description="height and width in pixels, or one for both")
    mode: Literal["rgb", "grey", "depth", "labels"] = Field("rgb", description="what a pixel holds")
    channels: Literal["last", "first"] = Field("last", description="where the axis of the channels is")
    smooth: bool = Field(False, description="four samples to a pixel, at about four times the cost")
    dashboard: bool = Field(False, description="bars for speed, steering and yaw rate in the lowest eighth")
    span: float | None = Field(
        None, ge=0.1, le=5000, description="m across the top view; by default 18 car lengths"
    )
    field_of_view: float | None = Field(
        None, ge=5, le=170, description="degrees across; by default 30 from the top, 90 onboard, 70 in chase"
    )
    origin: Literal["centre_of_mass", "rear_axle"] = Field(
        "centre_of_mass", description="where `position` is measured from; for the axle, on the ground"
    )
    position: tuple[Metres, Metres, Metres] | None = Field(
        None, description="m forward, left and up; by default by the view and the car's size"
    )
    pitch: float | None = Field(
        None, ge=-90, le=90, description="degrees down; by default 90 from the top, 10 onboard, 18 in chase"
    )
    yaw: float = Field(0.0, ge=-360, le=360, description="degrees to the left")
    roll: float = Field(0.0, ge=-360, le=360, description="degrees by which its right side is lowered")
    reach: float | None = Field(
        None,
        ge=0.1,
        le=20_000,
        description="m of depth beyond which nothing shows; by default 64 car lengths",
    )
    randomize: Variation = Field(
        default_factory=Variation, description="True, or how much each thing differs by episode"
    )

    @field_validator("size", mode="before")
    @classmethod
    def _square(cls, value: Any) -> Any:
        return (value, value) if isinstance(value, int | np.integer) else value

    @field_validator("mode", mode="before")
    @classmethod
    def _either_spelling(cls, value: Any) -> Any:
        return "grey" if isinstance(value, str) and value == "gray" else value

    @field_validator("randomize", mode="before")
    @classmethod
    def _usual_variation(cls, value: Any) -> Any:
        return (USUAL_VARIATION if value else Variation()) if isinstance(value, bool | np.bool_) else value

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for name in ("smooth", "dashboard"):
            if getattr(self, name) and self.mode not in ("rgb", "grey"):
                raise InputError(f"{name} is for colours, so mode = {self.mode!r} must be 'rgb' or 'grey'")
        if self.span is not None and self.view != "top":
            raise InputError(f"span is for the top view; with view = {self.view!r}, set field_of_view")
        if self.span is not None and self.position is not None:
            raise InputError("span and position both set the height of the top view; give one of them")
        if self.view == "top" and self.position is not None and self.position[2] <= 0:
            raise InputError(f"position = {self.position} must be above the car, for the top view")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        depth = 3 if self.mode == "rgb" else 1
        return (depth, *self.size) if self.channels == "first" else (*self.size, depth)

    @property
    def dtype(self) -> type:
        return np.float32 if self.mode == "depth" else np.uint8

    @property
    def angles(self) -> tuple[float, float, float]:
        """Degrees of roll, pitch and yaw."""
        return self.roll, VIEWS[self.view].pitch if self.pitch is None else self.pitch, self.yaw

    @property
    def focal(self) -> float:
        """In widths of the picture."""
        return 0.5 / math.tan(math.radians(self.field_of_view or VIEWS[self.view].field_of_view) / 2)

    # These take a car's length as a float, or in a formula as `Lanes`.

    def span_for(self, length: Any) -> Any:
        """Of the top view."""
        return self.position[2] / self.focal if self.position else self.span or SPAN * length

    def reach_for(self, length: Any) -> Any:
        return self.reach or (
            2 * self.focal * self.span_for(length) if self.view == "top" else REACH * length
        )

    def usual_position(self, length: Any) -> tuple[Any, ...]:
        if self.view != "top":
            return tuple(
                length * each for each in (CHASE_POSITION if self.view == "chase" else ONBOARD_POSITION)
            )
        span = self.span_for(length)
        return span * (CAR_IN_TOP_VIEW * self.size[0] / self.size[1]), 0.0, span * self.focal
