"""What may stand on a track: bodies, the joints that hold them, and regions with their own gravity."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from slipangle.physics.common.errors import InputError, check_choice, shown, suggestion
from slipangle.physics.common.settings import Settings
from slipangle.physics.tracks.surfaces import SURFACE_NAMES

MAX_PROPS, MAX_AWAKE, MAX_REGIONS = 1024, 32, 16
MIN_SIZE, MAX_SIZE = 0.01, 100.0
CONE_LOOKS = ("blue", "yellow", "orange", "white")
Vector = tuple[float, float, float]
_Side = Annotated[float, Field(ge=MIN_SIZE, le=MAX_SIZE)]
_Reach = Annotated[float, Field(ge=-MAX_SIZE, le=MAX_SIZE)]
_Extent = Annotated[float, Field(ge=MIN_SIZE, le=1e6)]
_MEASURES = {"box": {"size"}, "sphere": {"radius"}}
"""The other shapes take a radius and a length."""


class Joint(Settings):
    """Holds a prop to the ground or to an earlier prop. Its angle is zero as the two are placed."""

    kind: Literal["hinge", "ball"] = Field("hinge", description="a ball also swings away from its axis")
    to: str | None = Field(None, description="the name of an earlier prop; by default the ground")
    at: tuple[_Reach, _Reach, _Reach] = Field((0, 0, 0), description="m from the prop's middle, in its frame")
    axis: tuple[_Reach, _Reach, _Reach] = Field((0, 0, 1), description="in the prop's frame")
    cone: float = Field(180.0, ge=1, le=180, description="degrees by which a ball may swing; 180 is no limit")
    min_angle: float = Field(-180.0, ge=-180, le=0, description="degrees about the axis; -180 is no stop")
    max_angle: float = Field(180.0, ge=0, le=180, description="degrees about the axis; 180 is no stop")
    angle: float | None = Field(None, ge=-170, le=170, description="degrees that a spring or motor aims for")
    stiffness: float = Field(0.0, ge=0, le=1e9, description="N m/rad, of a spring about the axis")
    damping: float = Field(0.0, ge=0, le=1e9, description="N m s/rad, about the axis")
    torque: float = Field(
        0.0, ge=0, le=1e9, description="N m, the most that a motor gives; at no speed, friction"
    )
    speed: float = Field(0.0, ge=-1800, le=1800, description="degrees/s of the motor; with `angle`, its most")
    reports_above: float | None = Field(None, gt=0, le=1e12, description="N, the force that is an overload")
    breaks_above: float | None = Field(None, gt=0, le=1e12, description="N, the force at which it lets go")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if math.hypot(*self.axis) < 1e-6:
            raise ValueError("axis must not be zero")
        if self.kind == "hinge" and self.cone < 180:
            raise ValueError("cone is for a ball; a hinge has min_angle and max_angle")
        if self.torque and (self.stiffness or self.damping):
            raise ValueError("has a motor's torque or a spring's stiffness and damping, but not both")
        if self.speed and not self.torque:
            raise ValueError("speed needs a torque")
        if self.angle is not None and not (self.stiffness or self.speed > 0):
            raise ValueError("angle needs a stiffness, or a torque and a speed above 0")
        return self


class Placed(Settings):
    distance: float = Field(0.0, ge=0, description="m along the track, to its middle")
    offset: float = Field(0.0, ge=-1e4, le=1e4, description="m left of the reference line")
    x: float | None = Field(None, description="m on a terrain, with y, in place of distance and offset")
    y: float | None = Field(None, description="m on a terrain")
    height: float = Field(0.0, ge=-100, le=1000, description="m from the ground to its lowest point")
    heading: float = Field(0.0, ge=-360, le=360, description="degrees left of the track, or of x")

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.x is None) != (self.y is None) or (self.x is not None and (self.distance or self.offset)):
            raise ValueError("has either x and y, on a terrain, or distance and offset, on a track")
        return self

    def plain(self) -> dict[str, Any]:
        """The values that make it again."""
        return ({"distance": self.distance} if self.x is None else {}) | self.model_dump(
            exclude_defaults=True
        )


class Prop(Placed):
    """A solid of even density. Its frame starts at its middle: x forward, y left, and z along a round one."""

    name: str = Field("", max_length=200, description="what joints and messages call it")
    shape: Literal["box", "sphere", "cylinder", "capsule", "cone"] = Field("box", description="of the solid")
    size: tuple[_Side, _Side, _Side] | None = Field(None, description="m, a box's length, width and height")
    radius: float | None = Field(None, ge=MIN_SIZE / 2, le=MAX_SIZE / 2, description="m, of any other shape")
    length: float | None = Field(
        None, ge=MIN_SIZE, le=MAX_SIZE, description="m from end to end; not of a sphere"
    )
    roll: float = Field(0.0, ge=-360, le=360, description="degrees from the ground, left side up")
    pitch: float = Field(0.0, ge=-360, le=360, description="degrees from the ground, nose down")
    mass: float | None = Field(None, ge=0.001, le=1e6, description="kg; needed unless it is fixed")
    fixed: bool = Field(False, description="whether nothing can move it")
    soft: bool = Field(False, description="whether vehicles topple it and then run over it, as a cone")
    friction: float = Field(0.6, ge=0, le=2, description="on ground and walls; two bodies take their mean")
    restitution: float = Field(0.2, ge=0, le=0.8, description="rebound speed over impact speed; likewise")
    rolling_resistance: float = Field(
        0.03, ge=0, le=1, description="of a round shape, as a share of its load"
    )
    linear_damping: float = Field(0.0, ge=0, le=100, description="1/s, rate at which velocity decays")
    angular_damping: float = Field(0.0, ge=0, le=100, description="1/s, rate at which rotation decays")
    impact_threshold: float = Field(1.0, ge=0, le=100, description="m/s; slower impacts are not reported")
    surface: str | None = Field(None, description="makes a box a deck, on which wheels roll with this grip")
    awake_within: float | None = Field(
        None,
        ge=0,
        le=1e5,
        description="m from the car within which it never sleeps; 100 with a motor, or else 0",
    )
    look: Literal["car", "blue", "yellow", "orange", "white", "rider", "helmet"] | None = Field(
        None, description="how it is drawn; a car fills its box, and a colour makes a cone one of a cone map"
    )
    joint: Joint | None = None

    @field_validator("surface")
    @classmethod
    def _known(cls, surface: str | None) -> str | None:
        return None if surface is None else check_choice("surface", surface, SURFACE_NAMES)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.x is None and "distance" not in self.model_fields_set:
            raise ValueError("distance is missing; or on a terrain, x and y")
        needed = _MEASURES.get(self.shape, {"radius", "length"})
        if {name for name in ("size", "radius", "length") if getattr(self, name)} != needed:
            raise ValueError(f"a {self.shape} is measured by just {' and '.join(sorted(needed))}")
        if self.shape == "capsule" and self.extent[2] < self.extent[0]:
            raise ValueError("a capsule's length must be at least twice its radius")
        if self.fixed == (self.mass is not None):
            raise ValueError("needs a mass (kg) or fixed = true, but not both")
        if self.fixed and self.joint:
            raise ValueError("a fixed prop has no joint; other props may be joined to it")
        if self.surface and self.shape != "box":
            raise ValueError("only a box can have a surface")
        return self

    @property
    def extent(self) -> Vector:
        """m, the size of the box that holds it."""
        width = 2 * (self.radius or 0.0)
        return self.size or (width, width, self.length or width)


class Region(Placed):
    """An upright box with its own gravity, for bodies whose centre of mass is in it. A later one counts."""

    size: tuple[_Extent, _Extent, _Extent] | None = Field(
        None, description="m of length, width and height; by default it is everywhere"
    )
    gravity: float = Field(ge=-30, le=30, description="m/s2 downward")


def holds_map_cones(props: Sequence[Prop]) -> bool:
    """Whether they stand in for the cones of a cone map."""
    return any(prop.shape == "cone" and prop.look in CONE_LOOKS for prop in props)


def parents_of(props: Sequence[Prop]) -> list[int | None]:
    """For each prop, the position of the one that it is joined to."""
    known: dict[str, int] = {}
    parents: list[int | None] = []
    for index, prop in enumerate(props):
        if (name := prop.joint.to if prop.joint else None) is not None and name not in known:
            hint = suggestion(name, known) if known else "none of them has one"
            raise InputError(
                f"props[{index}]: joint.to = {shown(name)} is the name of no earlier prop; {hint}"
            )
        parents.append(None if name is None else known[name])
        if prop.name:
            known[prop.name] = index
    return parents


def assemblies_of(props: Sequence[Prop]) -> list[list[int]]:
    """For each prop, the positions of all that joints link it with, itself among them."""
    groups: list[list[int]] = []
    for index, parent in enumerate(parents_of(props)):
        groups.append([] if parent is None else groups[parent])
        groups[-1].append(index)
        if len(groups[-1]) > MAX_AWAKE:
            raise InputError(f"props[{index}]: at most {MAX_AWAKE} props may be joined together")
    return groups


def check_on_track(length: float, thing: Placed) -> None:
    if thing.x is not None:
        raise InputError("has x and y, which are for a terrain; on a track give distance and offset")
    if thing.distance > length:
        raise InputError(f"has distance = {thing.distance:g}, on a track of {length:g} m")


def with_added(ground: Any, added: Sequence[Prop | Region]) -> dict[str, tuple[Any, ...]]:
    """The `props` and the `regions` of a track or a terrain, with some more."""
    regions = tuple(each for each in added if isinstance(each, Region))
    props = tuple(each for each in added if not isinstance(each, Region))
    return {"props": ground.props + props, "regions": ground.regions + regions}


def checked_list(
    field: str, given: object, kind: type[Placed], check_place: Callable[[Placed], None]
) -> tuple[Placed, ...]:
    """The `props` or the `regions` of a track or a terrain."""
    most = MAX_PROPS if kind is Prop else MAX_REGIONS
    if not isinstance(given, list | tuple) or len(given) > most:
        raise InputError(f"{field} = {shown(given)} must list at most {most:,} of {kind.__name__}")
    for index, each in enumerate(given):
        if not isinstance(each, kind):
            raise InputError(f"{field}[{index}] = {shown(each)} must be a {kind.__name__}")
        try:
            check_place(each)
        except InputError as error:
            raise InputError(f"{field}[{index}] {error}") from None
    if kind is Prop:
        assemblies_of(given)
    return tuple(given)
