"""The arguments of a race."""

import os
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_serializer, field_validator, model_validator

from slipangle.envs.core.settings import Lineup
from slipangle.envs.core.version_1 import Settings1
from slipangle.envs.policies.finding import SCRIPTED, is_bound
from slipangle.physics.common.errors import InputError, check_integer, check_numbers, shown
from slipangle.physics.common.settings import restated
from slipangle.physics.races.grid import MAX_GRID

SELF = "self"
"""An opponent that is a row of the batch too."""
MAX_LAPS = 1000


def _in_turn(value: Any, count: int) -> tuple[Any, ...]:
    values = value if isinstance(value, tuple) else (value,)
    return tuple(values[index % len(values)] for index in range(count))


def _name(opponent: Any) -> str:
    return opponent if isinstance(opponent, str) else getattr(opponent, "__name__", "policy")


class RaceSettings(Settings1):
    not_compiled: ClassVar[tuple[str, ...]] = ("opponents", "autopilot", "skill", "start_position")

    loose_cones: bool = restated(Settings1, "loose_cones", False)
    grid: int = Field(8, ge=2, le=MAX_GRID, description="cars in a race")
    laps: int = Field(3, ge=1, le=MAX_LAPS, description="of a circuit; an open track is run once")
    opponents: Any = Field(
        SCRIPTED,
        description='"scripted", "expert", "pretrained", a policy or "self"; or a list, taken in turn',
    )
    autopilot: Any = Field(
        None, description="drives the rows' cars in place of their actions: an opponent, or a list, in turn"
    )
    skill: float | tuple[float, ...] = Field(
        1.0, description="0 to 1, the pace of scripted and expert opponents; or a list, taken in turn"
    )
    start: Literal["grid", "rolling", "scattered", "line", "anywhere"] = Field(  # type: ignore[assignment]
        "grid",
        description='at rest on the grid, as with "line"; moving there; strung out and moving at a random '
        "place; or at rest on a grid at a random place",
    )
    start_position: int | Literal["random", "last"] = Field(
        "random", description="of each race's first car, from 1; unless random, the others follow in order"
    )
    wreck_time: float = Field(3.0, ge=0, le=1e6, description="s until a wrecked car returns to the road")
    max_wrecks: int | None = Field(None, ge=1, le=10**6, description="that put a car out of the race")
    flag_time: float = Field(30.0, ge=0, le=1e6, description="s after the winner, at which the race is over")

    @field_validator("opponents", "autopilot", mode="plain")
    @classmethod
    def _check_opponents(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None and info.field_name == "autopilot":
            return None
        many = isinstance(value, list | tuple)
        listed = value if many else [value]
        if not listed or not all(isinstance(each, str | os.PathLike) or callable(each) for each in listed):
            raise InputError(
                f"{info.field_name} = {shown(value)} must be {cls.model_fields['opponents'].description}"
            )
        if any(map(is_bound, listed)):
            raise InputError(f"{info.field_name} has a scripted driver that reads other cars; give its name")
        kept = tuple(os.fspath(each) if isinstance(each, os.PathLike) else each for each in listed)
        return kept if many else kept[0]

    @field_serializer("opponents", "autopilot", when_used="json-unless-none")
    def _as_names(self, value: Any) -> Any:
        return [*map(_name, value)] if isinstance(value, tuple) else _name(value)

    @field_validator("skill", mode="before")
    @classmethod
    def _check_skill(cls, value: Any) -> Any:
        shape = (len(value) or 1,) if isinstance(value, list | tuple | np.ndarray) and np.ndim(value) else ()
        return check_numbers("skill", value, shape, 0.0, 1.0).tolist()

    @field_validator("start_position", mode="before")
    @classmethod
    def _check_start_position(cls, value: Any) -> Any:
        if isinstance(value, str) and value not in ("random", "last"):
            raise InputError(f'start_position = {shown(value)} must be "random", "last" or a number from 1')
        return value if isinstance(value, str) else check_integer("start_position", value, 1, MAX_GRID)

    @model_validator(mode="after")
    def _check_against_grid(self) -> Self:
        if self.tows:
            raise InputError("cars cannot race with a trailer; tow it alone, as in Racing-v1")
        if isinstance(self.start_position, int):
            check_integer(f"with grid = {self.grid}, start_position", self.start_position, 1, self.grid)
        for name, most in ("opponents", self.grid - 1), ("skill", self.grid - 1), ("car", self.grid):
            if isinstance(listed := getattr(self, name), tuple) and len(listed) > most:
                raise InputError(
                    f"{name} lists {len(listed)}, and must list at most {most} for grid = {self.grid}"
                )
        return self

    @property
    def drivers(self) -> tuple[Any, ...]:
        """Of each car of a race. The first is always a row."""
        return SELF, *_in_turn(self.opponents, self.grid - 1)

    @property
    def pilots(self) -> tuple[Any, ...]:
        """The `drivers`, with the `autopilot` in the cars that are rows."""
        own = iter(_in_turn(self.autopilot or SELF, self.grid))
        return tuple(next(own) if driver == SELF else driver for driver in self.drivers)

    @property
    def driver_names(self) -> tuple[str, ...]:
        return tuple(map(_name, self.pilots))

    @property
    def skills(self) -> tuple[float, ...]:
        return 1.0, *_in_turn(self.skill, self.grid - 1)

    @property
    def first_slot(self) -> int:
        """That of each race's first car, from 0; or -1 if it is drawn."""
        place = self.start_position
        return (place if isinstance(place, int) else self.grid * (place == "last")) - 1

    @property
    def lineup(self) -> Lineup:
        return Lineup(self.grid, tuple(seat for seat, driver in enumerate(self.drivers) if driver == SELF))

    def stated(self) -> dict[str, Any]:
        return super().stated() | {
            name: getattr(self, name) for name in self.model_fields_set & {"opponents", "autopilot"}
        }
