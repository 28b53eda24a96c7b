"""The props that a fleet adds to its tracks: their cones, each episode's obstacles, and a rider's parts."""

import functools
import math
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from slipangle.physics.cars.car import Rider
from slipangle.physics.common.errors import InputError
from slipangle.physics.common.settings import Settings
from slipangle.physics.packing.props import Pose, Roving
from slipangle.physics.props.dolls import doll_of
from slipangle.physics.tracks.cones import cone, loose_cones
from slipangle.physics.tracks.props import MAX_PROPS, Prop
from slipangle.physics.tracks.sections import FULL_SIZE_WIDTH
from slipangle.physics.tracks.track import Track

MAX_OBSTACLES = 256
USUAL_SIZES = 0.6, 1.2
"""m, on a road of full size."""
TALLNESS = 1.4
"""Height over width, of a cylinder and a cone."""
_VOLUMES = {"box": 1.0, "cylinder": TALLNESS * math.pi / 4, "sphere": math.pi / 6}
"""Of one that is 1 m wide."""
_GOLDEN = (math.sqrt(5) - 1) / 2
_Width = Annotated[float, Field(ge=0.02, le=20)]


class Obstacles(Settings):
    """What is scattered on the road, anew in each episode."""

    count: int = Field(8, ge=1, le=MAX_OBSTACLES, description="on the track; fewer where they lack room")
    shapes: tuple[Literal["box", "cylinder", "sphere", "cone"], ...] = Field(
        ("box", "cylinder"), min_length=1, description="box, cylinder, sphere or cone, taken in turn"
    )
    size: tuple[_Width, _Width] | None = Field(
        None, description="m of width, or the least and the most; 0.6 to 1.2, or less on a road under 9 m"
    )
    fixed: bool = Field(True, description="if not, a car can knock them aside")
    density: float = Field(40.0, ge=1, le=20_000, description="kg/m3 of a loose one that is no cone")
    spacing: float = Field(12.0, ge=2, le=10_000, description="wheelbases of free road after each, at least")
    passage: float = Field(1.6, ge=1, le=100, description="widths of the car left free beside each, at least")

    @field_validator("shapes", mode="before")
    @classmethod
    def _list_shapes(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value

    @field_validator("size", mode="before")
    @classmethod
    def _pair_size(cls, value: Any) -> Any:
        return (value, value) if isinstance(value, int | float) and not isinstance(value, bool) else value

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.size and self.size[0] > self.size[1]:
            raise ValueError(f"size = {self.size} must have its least first")
        return self


class Furnishing(NamedTuple):
    loose_cones: bool = False
    obstacles: Obstacles | None = None


BARE = Furnishing()


def furnish(ground: Any, furnishing: Furnishing, rider: Rider | None) -> tuple[Any, Roving]:
    """The track or the terrain with every prop that a car on it may have. The roving ones come last."""
    is_track, obstacles = isinstance(ground, Track), furnishing.obstacles
    if obstacles and not is_track:
        raise InputError("obstacles are scattered along a track; put a terrain's there with with_props")
    cones = loose_cones(ground) if is_track and furnishing.loose_cones else []
    roving = _obstacles(obstacles, obstacles.size or _usual_sizes(ground)) if obstacles else ()
    roving += doll_of(rider, None if is_track else ground.origin) if rider else ()
    if not (added := [*cones, *(prop for prop, _ in roving)]):
        return ground, roving
    if len(ground.props) + len(added) > MAX_PROPS:
        raise InputError(
            f"track {ground.name!r} would have {len(ground.props) + len(added):,} props, and at most "
            f"{MAX_PROPS:,} are allowed; give {'loose_cones=False' if cones else 'fewer'}"
        )
    return ground.with_props(*added), roving


def _usual_sizes(track: Track) -> tuple[float, float]:
    share = np.clip(np.median(track.width_left + track.width_right) / FULL_SIZE_WIDTH, 0.04, 1.0)
    least, most = (round(float(share), 2) * each for each in USUAL_SIZES)
    return least, most


@functools.lru_cache(maxsize=128)
def _obstacles(obstacles: Obstacles, sizes: tuple[float, float]) -> Roving:
    """Those of each shape cover the sizes evenly, however few they are."""
    (least, most), shapes = sizes, obstacles.shapes
    widths = (least + (most - least) * ((0.5 + at * _GOLDEN) % 1) for at in range(obstacles.count))
    props = (_obstacle(obstacles, shapes[at % len(shapes)], width) for at, width in enumerate(widths))
    return tuple((prop, Pose(np.array([0, 0, prop.extent[2] / 2]), np.eye(3))) for prop in props)


def _obstacle(obstacles: Obstacles, shape: str, width: float) -> Prop:
    values: dict[str, Any] = {"distance": 0.0, "fixed": obstacles.fixed}
    if shape == "cone":
        return cone(TALLNESS * width, **values)
    values |= {"size": (width,) * 3} if shape == "box" else {"radius": width / 2}
    values |= {"length": TALLNESS * width} if shape == "cylinder" else {}
    mass = None if obstacles.fixed else max(obstacles.density * _VOLUMES[shape] * width**3, 0.001)
    return Prop(**values | {"shape": shape, "mass": mass, "look": "orange" if obstacles.fixed else None})
