"""What the tasks on terrains share. They have no route, so their settings, starts and terms are their own."""

import math
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from slipangle.envs.core.engine import Engine
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.now import Now
from slipangle.envs.core.rules import Rules, StartRequest
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.starts import draw_conditions, draw_track, new_placement, put_at
from slipangle.physics.common.errors import InputError
from slipangle.physics.common.settings import restated
from slipangle.physics.packing.grounds import FIELD, GroundKind
from slipangle.physics.packing.variants import refit
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.state import CarState, FieldWorld
from slipangle.physics.placing import Placement, asked
from slipangle.physics.simd import Code, Lanes, Vec3, draw, formula, lanes, routine
from slipangle.physics.terrains.loading import load_terrains

BORDER = 0.12
"""Share of a terrain along each edge that has no starts or goals."""


class OpenSettings(EnvSettings):
    ground: ClassVar[GroundKind] = FIELD

    track: Any = Field(
        None, description="a name, saved file or Terrain, or a list to draw from; by default a generated pool"
    )
    num_tracks: int = restated(EnvSettings, "num_tracks", 64)
    start: Literal["anywhere", "line", "rolling"] = Field(
        "line", description="at rest at a random place, at rest in the middle, or moving at a random place"
    )
    sensors: tuple[str, ...] = restated(EnvSettings, "sensors", ("motion", "drivetrain", "last_action"))

    @classmethod
    def load_pool(cls, track: Any) -> tuple[Any, ...]:
        return load_terrains(track)

    @model_validator(mode="after")
    def _check_no_generator(self) -> Self:
        if self.track_generator is not None:
            raise InputError("track_generator is for tracks; for other terrains, give them as track")
        return self


class OpenEpisode(Episode):
    """Pictures show `goal` as a ring if the task has the signal `goal_radius`, and as a bay if it has
    `goal_heading`, `goal_length` and `goal_width`."""

    places: ClassVar[tuple[str, ...]] = ("goal",)

    goal: Vec3
    """In plan, from the terrain's first point."""

    def common_terms(self, now: Now) -> dict[str, Lanes]:
        return {"wall": lanes(now.wall_contact) * now.dt, "steering": self.steer_change * self.steer_change}


def place_of(now: Now) -> Vec3:
    """The centre of mass in plan, from the terrain's first point."""
    return (now.car.anchor + now.car.position) * Vec3(1.0, 1.0, 0.0)


@formula
def _draw_place(
    car: CarState, episode: Episode, world: FieldWorld, rules: Rules, start: Placement, request: StartRequest
) -> None:
    share, field = draw_track(episode, rules, start, request), world.land.fields[start.track]
    (x, y), (pace, _) = draw(episode.stream, start.chosen), draw(episode.stream, start.chosen)
    spread = (1.0 - 2.0 * BORDER) * lanes(rules.start_anywhere)
    start.x = asked(request.x, (0.5 + spread * (x - 0.5)) * field.columns * field.spacing)
    start.y = asked(request.y, (0.5 + spread * (y - 0.5)) * field.rows * field.spacing)
    start.offset = start.height = lanes(0.0)
    start.angles, start.omega = Vec3(0.0, 0.0, math.tau * share), Vec3(0.0, 0.0, 0.0)
    start.velocity = Vec3(pace * pace_of(car) * lanes(rules.start_rolling), 0.0, 0.0)


@routine
def go_to_open_start(
    car: CarState, world: FieldWorld, episode: Episode, rules: Rules, request: StartRequest
) -> None:
    """The stage `go_to_start` on a terrain."""
    start = new_placement()
    _draw_place(car, episode, world, rules, start, request)
    draw_conditions(episode, rules, start.chosen)
    refit(car, world, episode.variant, start.chosen)
    put_at(car, world, start, request)


class OpenEngine(Engine):
    def _start_stage(self) -> Code:
        return Code(go_to_open_start, (CarState, FieldWorld, Episode, Rules, StartRequest))
