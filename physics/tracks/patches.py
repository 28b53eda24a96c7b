"""Rectangles laid on a track: another surface, a raised step, a ramp or a gap."""

import bisect
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from slipangle.physics.common.errors import InputError, check_choice
from slipangle.physics.common.settings import Settings
from slipangle.physics.tracks.surfaces import SURFACE_NAMES

MAX_PATCHES = 2000
MIN_LENGTH = 0.001


class Patch(Settings):
    """A rectangle in distance and offset. Raised, it is a solid with upright sides; with a depth, a gap."""

    start: float = Field(ge=0, description="m along the track")
    length: float = Field(ge=MIN_LENGTH, le=1e6, description="m")
    right: float = Field(-1e5, ge=-1e5, le=1e5, description="m, offset of its right side; by default far out")
    left: float = Field(1e5, ge=-1e5, le=1e5, description="m, offset of its left side")
    start_height: float = Field(0.0, ge=0, le=100, description="m above the ground")
    end_height: float = Field(0.0, ge=0, le=100, description="m above the ground")
    depth: float = Field(0.0, ge=0, le=100, description="m below the ground, for a gap with upright walls")
    surface: str | None = Field(None, description="by default that of the ground beneath")

    @field_validator("surface")
    @classmethod
    def _known(cls, surface: str | None) -> str | None:
        return None if surface is None else check_choice("surface", surface, SURFACE_NAMES)

    @model_validator(mode="after")
    def _has_shape(self) -> Self:
        if self.left <= self.right:
            raise ValueError(f"left = {self.left:g} must be above right, {self.right:g}")
        if self.depth and (self.start_height or self.end_height):
            raise ValueError(f"depth = {self.depth:g} makes a gap, which has no start_height or end_height")
        return self


def check_gaps_apart(patches: Sequence[Patch], lap: float | None) -> None:
    """Each gap has its own walls, so two that met would have a wall of no thickness between them."""
    gaps = sorted((patch for patch in patches if patch.depth), key=lambda gap: gap.start)
    starts = [gap.start for gap in gaps] + ([] if lap is None else [gap.start + lap for gap in gaps])
    for place, gap in enumerate(gaps):
        for later in range(place + 1, bisect.bisect(starts, gap.start + gap.length + MIN_LENGTH)):
            other = gaps[later % len(gaps)]
            if other.right < gap.left + MIN_LENGTH and gap.right < other.left + MIN_LENGTH:
                raise InputError(
                    f"the gaps that start at {gap.start:g} m and {other.start:g} m touch or overlap; make "
                    "them one gap, or leave ground between them"
                )


def patch_heights(patches: Sequence[Patch], lap: float | None, distance: Any, offset: Any) -> Any:
    """m by which patches raise the ground at arrays of places; negative in a gap."""
    top, floor = np.full(distance.shape, -np.inf), np.zeros(distance.shape)
    for patch in patches:
        into = distance - patch.start if lap is None else (distance - patch.start) % lap
        over = (into >= 0.0) & (into <= patch.length) & (offset >= patch.right) & (offset <= patch.left)
        if patch.depth:
            floor[over] = -patch.depth
        elif patch.start_height or patch.end_height:
            height = patch.start_height + (patch.end_height - patch.start_height) * into / patch.length
            np.maximum(top, height, out=top, where=over)
    return np.maximum(top, floor)
