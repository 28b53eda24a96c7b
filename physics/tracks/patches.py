"""Rectangles laid on a track: another surface, a raised step or a ramp."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from slipangle.physics.errors import check_choice
from slipangle.physics.settings import Settings
from slipangle.physics.tracks.surfaces import SURFACE_NAMES

MAX_PATCHES = 2000


class Patch(Settings):
    """A rectangle in distance and offset. Raised, it is a solid with upright sides."""

    start: float = Field(ge=0, description="m along the track")
    length: float = Field(ge=0.001, le=1e6, description="m")
    right: float = Field(-1e5, ge=-1e5, le=1e5, description="m, offset of its right side; by default far out")
    left: float = Field(1e5, ge=-1e5, le=1e5, description="m, offset of its left side")
    start_height: float = Field(0.0, ge=0, le=100, description="m above the ground")
    end_height: float = Field(0.0, ge=0, le=100, description="m above the ground")
    surface: str | None = Field(None, description="by default that of the ground beneath")

    @field_validator("surface")
    @classmethod
    def _known(cls, surface: str | None) -> str | None:
        return None if surface is None else check_choice("surface", surface, SURFACE_NAMES)

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if self.left <= self.right:
            raise ValueError(f"left = {self.left:g} must be above right, {self.right:g}")
        return self
