"""What a course file says: a road written by hand, section by section."""

import math
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from slipangle.physics.common.errors import InputError, blaming, check_choice, shown
from slipangle.physics.common.settings import Settings, restated
from slipangle.physics.tracks.building import MAX_GRADE, MIN_WIDTH, ROAD_WIDTH, RUNOFF
from slipangle.physics.tracks.finishing import KERB_WIDTH, REACH, model_scale
from slipangle.physics.tracks.formats.importing import MAX_LENGTH
from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.props import Placed, Prop, Region
from slipangle.physics.tracks.surfaces import SURFACE_NAMES

MAX_SECTIONS = 2000
MAX_ACROSS = 1000.0
LEAST = 0.01
"""The shortest length in m, and the smallest turn in degrees."""
TRANSITION, BLEND = 10.0, 50.0


def _across(description: str) -> Any:
    return Field(None, ge=0, le=MAX_ACROSS, description=description)


class Roadway(Settings):
    """The cross-section. A course states it for all its sections, and each of those may differ."""

    width: float = Field(ROAD_WIDTH, ge=MIN_WIDTH, le=MAX_ACROSS, description="m from edge to edge")
    runoff: float | None = _across("m from each edge to its wall")
    runoff_left: float | None = _across("m from the left edge to its wall")
    runoff_right: float | None = _across("m from the right edge to its wall")
    kerb: float | None = _across("m of the run-off that is kerb at bends")
    surface: str = Field("asphalt", description="what the road is made of")
    runoff_surface: str = Field("grass", description="what the run-off is made of")

    @field_validator("surface", "runoff_surface")
    @classmethod
    def _known(cls, surface: str, info: Any) -> str:
        return check_choice(info.field_name, surface, SURFACE_NAMES)

    def roadway(self) -> dict[str, Any]:
        """The stated values, with `runoff` given to each side that has none of its own."""
        stated = self.model_dump(include=set(Roadway.model_fields), exclude_unset=True)
        if "runoff" in stated:
            return dict.fromkeys(("runoff_left", "runoff_right"), stated.pop("runoff")) | stated
        return stated


class Stretch(Roadway):
    """One [[section]] of the file."""

    name: str = Field("", description="what messages call the section")
    straight: float | None = Field(None, ge=LEAST, le=MAX_LENGTH, description="m")
    turn_left: float | None = Field(None, ge=LEAST, le=3600, description="degrees")
    turn_right: float | None = Field(None, ge=LEAST, le=3600, description="degrees")
    radius: float | None = Field(None, ge=LEAST, le=MAX_LENGTH, description="m, of the centre line")
    rise: float = Field(0.0, description="m of height gained over the section")
    bank: float = Field(0.0, ge=-45, le=45, description="degrees; lifts a bend's outside, a straight's left")
    patches: tuple[Any, ...] = Field((), description="a list of tables, such as [{ length = 9, depth = 2 }]")
    props: tuple[Any, ...] = Field((), description="a list of tables, one for each body")
    regions: tuple[Any, ...] = Field(
        (), description="a list of tables, one for each box with its own gravity"
    )

    @model_validator(mode="after")
    def _has_shape(self) -> Self:
        if [self.straight, self.turn_left, self.turn_right].count(None) != 2:
            raise ValueError("needs exactly one of straight (m), turn_left and turn_right (degrees)")
        if (self.straight is None) == (self.radius is None):
            raise ValueError("a straight has no radius" if self.straight else "a bend needs a radius (m)")
        if abs(self.rise) > MAX_GRADE * self.length:
            raise ValueError(f"rise = {self.rise:g} is steeper than 45 degrees over {self.length:.4g} m")
        return self

    @property
    def turn(self) -> float:
        """rad to the left."""
        return math.radians((self.turn_left or 0.0) - (self.turn_right or 0.0))

    @property
    def length(self) -> float:
        return self.straight or abs(self.turn) * (self.radius or 0.0)


class CourseFile(Roadway):
    name: str = Field(description="by default that of the file")
    closed: bool = Field(False, description="whether the end joins the start")
    transition: float | None = _across("m over which curvature changes between sections")
    blend: float | None = _across("m over which grade and bank change between sections")
    gravity: float | None = restated(Region, "gravity", None)
    section: tuple[Any, ...] = Field(description="one [[section]] table for each straight and bend")

    @property
    def scale(self) -> float:
        """Below 1 for a model's road, whose default lengths shrink with its width."""
        return model_scale(self.width)

    @property
    def easing(self) -> tuple[float, float]:
        """`transition` and `blend`, or their defaults."""
        transition = self.scale * TRANSITION if self.transition is None else self.transition
        return transition, self.scale * BLEND if self.blend is None else self.blend


def read_stretches(course: CourseFile) -> list[Stretch]:
    """The sections, each with its whole cross-section, and with patches placed from the course's start."""
    if not 1 <= len(course.section) <= MAX_SECTIONS:
        raise InputError(f"has {len(course.section):,} sections; a course needs from 1 to {MAX_SECTIONS:,}")
    usual = Roadway(runoff=course.scale * RUNOFF, kerb=course.scale * KERB_WIDTH).roadway() | course.roadway()
    stretches, start = [], 0.0
    for number, table in enumerate(course.section, 1):
        with blaming(label(number, table.get("name") if isinstance(table, dict) else None)):
            own = Stretch(**_table(table))
            placed = {
                "props": _placed(Prop, own.props, own, start),
                "regions": _placed(Region, own.regions, own, start),
            }
            stretch = own.model_copy(
                update=usual | own.roadway() | placed | {"patches": _patches(own, start)}
            )
            _check_room(stretch)
        stretches.append(stretch)
        start += stretch.length
    _check_reach(stretches, start, course.closed)
    return stretches


def label(number: int, name: object) -> str:
    return f"section {number} ({shown(name)})" if name else f"section {number}"


def _table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{shown(value)} must be a table of settings")
    return value


def _check_room(stretch: Stretch) -> None:
    least = 0.5 * stretch.width / REACH
    if stretch.radius is not None and stretch.radius < least:
        raise InputError(
            f"radius = {stretch.radius:g} is too tight for a road {stretch.width:g} m wide; it must be at "
            f"least {math.ceil(100 * least) / 100:g}"
        )


def _check_reach(stretches: list[Stretch], length: float, closed: bool) -> None:
    """A patch may run on into later sections, and on a loop over the start line."""
    for number, stretch in enumerate(stretches, 1):
        for count, patch in enumerate(stretch.patches, 1):
            if patch.length > length or (patch.start + patch.length > length + LEAST and not closed):
                raise InputError(
                    f"{label(number, stretch.name)}: patch {count}: length = {patch.length:g} reaches past "
                    "the end of the course"
                )


def _placed(
    kind: type[Placed], tables: tuple[Any, ...], stretch: Stretch, origin: float
) -> tuple[Placed, ...]:
    """Distances count from the start of the section."""
    things = []
    for number, table in enumerate(tables, 1):
        with blaming(f"{kind.__name__.lower()} {number}"):
            thing = kind(**_table(table))
            if thing.distance > stretch.length:
                raise InputError(f"distance = {thing.distance:g}, in a section of {stretch.length:.4g} m")
            things.append(thing.replace({"distance": origin + thing.distance}))
    return tuple(things)


def _patches(stretch: Stretch, origin: float) -> tuple[Patch, ...]:
    """By default a patch starts where the one before it ends, and reaches to the end of the section."""
    patches, end = [], 0.0
    for number, table in enumerate(stretch.patches, 1):
        with blaming(f"patch {number}"):
            patch = Patch(**{"start": end, "length": stretch.length, **_table(table)})
            if patch.start >= stretch.length:
                raise InputError(f"starts at {patch.start:g} m, in a section of {stretch.length:.4g} m")
            length = patch.length if "length" in table else stretch.length - patch.start
            patches.append(patch.replace({"start": origin + patch.start, "length": length}))
        end = patch.start + length
    return tuple(patches)
