"""What a picture shows."""

from typing import Literal

from pydantic import Field

from slipangle.physics.settings import Settings

MAX_GHOSTS = 1024


class RenderOptions(Settings):
    camera: Literal["follow", "overhead", "track"] = Field(
        "follow", description="from above and behind the car, from straight above it, or the whole track"
    )
    ghosts: int = Field(
        0, ge=0, le=MAX_GHOSTS, description="the most other cars of the batch to show, if on the same track"
    )
    hud: bool = Field(True, description="instruments, scores, the minimap and the side view")
    debug: bool = Field(False, description="wheel probes, tyre forces, the body's outline and the sensors")
