"""The arguments that every driving env takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict, Field, ValidationInfo, field_serializer, field_validator, model_validator

from slipangle.envs.core import commands
from slipangle.envs.core.actions import CHANNELS, COMMANDS, MAX_ACTIONS, check_alternatives
from slipangle.envs.core.discrete import Rows, checked_rows
from slipangle.envs.core.disturbances import MAX_DELAY, Pushes
from slipangle.envs.core.entries import BOUND
from slipangle.envs.core.rewards import Rewards
from slipangle.envs.core.storing import as_stored, embedded, unpacked
from slipangle.envs.render.scene import RenderOptions
from slipangle.physics.cars.car import Car
from slipangle.physics.cars.loading import PRESETS, TRAILERS, load_trailer
from slipangle.physics.common.errors import (
    InputError,
    check_choice,
    check_integer,
    check_numbers,
    shown,
    suggestion,
)
from slipangle.physics.common.settings import Settings
from slipangle.physics.fleet import MAX_PHYSICS_HZ, MIN_PHYSICS_HZ, USUAL_PHYSICS_HZ, physics_rate
from slipangle.physics.packing.checks import load_cars
from slipangle.physics.packing.grounds import RIBBON, GroundKind
from slipangle.physics.packing.variants import MAX_VARIANTS, checked_ranges
from slipangle.physics.props.furnishing import MAX_OBSTACLES, Obstacles
from slipangle.physics.terrains.loading import (
    is_terrain_name,
    load_grounds,
)
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.generators.pools import MAX_POOL
from slipangle.physics.tracks.loading import GENERATOR_NAMES, is_track_name

MIN_FRAME, MAX_FRAME = 64, 4096
HOOKS = ("reward_fn", "end_fn", "success_fn", "observation_fn")
SENSORS: dict[str, Any] = {}
"""Each subclass of `Sensor` that `register_sensor` has been given, by its name."""


Hook = Callable[[Mapping[str, Any]], Any]


class Lineup(NamedTuple):
    grid: int = 1
    """Cars that can meet."""
    seats: tuple[int, ...] = (0,)
    """Those of them that are rows of the batch."""


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("slipangle.")


def _names(field: str, value: Any, allowed: Iterable[str]) -> tuple[str, ...]:
    names = (value,) if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not names:
        raise InputError(f"{field} = {shown(value)} must list one or more of: {', '.join(allowed)}")
    if len({check_choice(field, name, allowed) for name in names}) < len(names):
        raise InputError(f"{field} = {shown(value)} must list each name once")
    return tuple(names)


def _sensor(name: str, values: Any) -> Any:
    if isinstance(values, bool) and SENSORS[name].is_implied:
        values = {} if values else None
    if values is None or isinstance(values, SENSORS[name]):
        return values
    if not isinstance(values, Mapping) or not all(isinstance(key, str) for key in values):
        raise InputError(f"{name} = {shown(values)} must be a table of settings")
    try:
        return SENSORS[name](**values)
    except InputError as error:
        raise InputError(f"{name}.{error}") from None


def _ends(delay: int | tuple[int, int]) -> tuple[int, int]:
    return delay if isinstance(delay, tuple) else (delay, delay)


class EnvSettings(Settings):
    """Besides these fields, each sensor that has settings takes them under its own name."""

    model_config = ConfigDict(extra="allow")
    not_compiled: ClassVar[tuple[str, ...]] = ()
    """A task's own arguments that its formulas do not read."""
    ground: ClassVar[GroundKind] = RIBBON
    """What `track` holds."""
    usual_view: ClassVar[str] = "follow"
    """The `camera` of `watch` and `play`."""
    one_way: ClassVar[tuple[str, ...]] = ()
    """The channels whose space begins at 0, and not at -1."""

    car: Any = Field("roadster", description="a preset, TOML file, dict or Car; rows take a list's in turn")
    trailer: Any = Field(None, description="that every car tows: a preset, TOML file, dict or Trailer")
    track: Any = Field(
        None, description="a name, file, array or Track, or a list to draw from; by default a generated pool"
    )
    track_generator: str | None = Field(
        None, description='of the generated pool, such as "indoor-v1"; by default the task\'s own'
    )
    track_seed: int = Field(0, ge=0, description="chooses the generated pool")
    track_split: Literal["train", "validation", "test"] = Field(
        "train", description="pools of different splits share no track"
    )
    num_tracks: int = Field(256, ge=1, le=MAX_POOL, description="size of the generated pool")
    difficulty: float = Field(1.0, gt=0, le=1, description="share of the pool in use, easiest first")
    loose_cones: bool = Field(False, description="whether the cones of a cone map can be knocked over")
    obstacles: Obstacles | None = Field(None, description="how many to scatter in each episode, or settings")
    end_on_hit: bool = Field(False, description="whether any touch of a prop is a crash")
    start: Literal["anywhere", "line", "rolling"] = Field(
        "anywhere", description="at rest at a random place, at rest on the line, or moving at a random place"
    )
    actions: tuple[str, ...] = Field(("throttle", "brake", "steer", "jump"), description="channels, in order")
    action_ranges: commands.Ranges | None = Field(
        None, description="m/s of speed and rad of steer_angle at the actions -1 and 1; by default the car's"
    )
    pedal_aid: bool = Field(False, description="no reverse, and no brake while pulling away at a crawl")
    jump_aid: bool = Field(False, description="the jump charges by itself, so that a tap fires it")
    discrete: bool | Rows = Field(
        False, description="whether an action picks a row; or the rows to pick from"
    )
    sensors: tuple[str, ...] = Field(
        ("motion", "position", "road", "drivetrain", "last_action"), description="observed groups, in order"
    )
    randomize: dict[str, tuple[Any, Any]] = Field(
        {}, description="(low, high) by the dotted name of a car setting, or of surface.grip"
    )
    num_variants: int = Field(
        1024, ge=1, le=MAX_VARIANTS, description="randomised cars to draw from, per model"
    )
    action_delay: int | tuple[int, int] = Field(0, description="steps, or (least, most) to draw from")
    observation_delay: int | tuple[int, int] = Field(0, description="steps, or (least, most) to draw from")
    pushes: Pushes | None = Field(None, description="random shoves of the car")
    observation_noise: float | dict[str, float] = Field(0.0, description="deviation, or one by sensor group")
    reward_fn: Hook | None = Field(None, exclude=True, description="gives the reward from the signals")
    end_fn: Hook | None = Field(None, exclude=True, description="gives which episodes end from the signals")
    success_fn: Hook | None = Field(None, exclude=True, description="gives `is_success` from the signals")
    observation_fn: Hook | None = Field(None, exclude=True, description="gives observations from the signals")
    disabled_ends: tuple[str, ...] = Field((), description="end reasons that no longer end an episode")
    rewards: Settings = Field(default_factory=Rewards, description="weight of each reward term")
    control_hz: int = Field(20, ge=1, le=MAX_PHYSICS_HZ, description="env steps per simulated second")
    physics_hz: int = Field(
        USUAL_PHYSICS_HZ, ge=MIN_PHYSICS_HZ, le=MAX_PHYSICS_HZ, description="a multiple of control_hz"
    )
    crash_speed: float = Field(
        5.0, ge=0, le=1e9, description="m/s of impact on the body that ends an episode"
    )
    stall_time: float = Field(
        5.0, gt=0, le=1e9, description="s without gaining a wheelbase that ends an episode"
    )
    render_mode: Literal["human", "rgb_array", "state_pixels"] | None = Field(
        None, description="a window, frames, or the camera's pictures"
    )
    render_size: tuple[int, int] = Field((600, 400), description="width and height in pixels")
    render_options: RenderOptions = Field(default_factory=RenderOptions, description="what a picture shows")

    @classmethod
    def names(cls) -> list[str]:
        """The fields, then the sensors that have settings."""
        return [*cls.model_fields | {name: None for name, sensor in SENSORS.items() if sensor.model_fields}]

    @model_validator(mode="before")
    @classmethod
    def _read_sensor_settings(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A built-in sensor that is given no settings shows as None."""
        names = cls.names()
        for name in values:
            if name not in names:
                raise InputError(f"{name} is not a setting; {suggestion(name, names)}")
        sensors = [
            name for name in names[len(cls.model_fields) :] if name in values or is_built_in(SENSORS[name])
        ]
        return values | {name: _sensor(name, values.get(name)) for name in sensors}

    @model_validator(mode="after")
    def _fit_physics_rate(self) -> Self:
        if "physics_hz" not in self.model_fields_set:
            vars(self)["physics_hz"] = physics_rate(self.control_hz)
        return self

    @model_validator(mode="after")
    def _sense_hitch(self) -> Self:
        if self.tows and self.sensors and "sensors" not in self.model_fields_set:
            vars(self)["sensors"] = tuple(dict.fromkeys((*self.sensors, "hitch")))
        return self

    @field_validator("disabled_ends", mode="before")
    @classmethod
    def _list_ends(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value

    @field_validator("car")
    @classmethod
    def _read_cars(cls, value: Any) -> Any:
        """Files are read now, so that the settings stay whole when a file later changes or goes."""
        many = isinstance(value, list | tuple)
        pairs = zip(value if many else [value], load_cars(value), strict=True)
        kept = tuple(given if isinstance(given, str) and given in PRESETS else car for given, car in pairs)
        return kept if many else kept[0]

    @field_validator("trailer")
    @classmethod
    def _read_trailer(cls, value: Any) -> Any:
        return (
            value if value is None or (isinstance(value, str) and value in TRAILERS) else load_trailer(value)
        )

    @field_validator("track", mode="plain")
    @classmethod
    def _read_tracks(cls, value: Any) -> Any:
        """Files are read now and only now, as cars are."""
        if value is None:
            return None
        many = isinstance(value, list | tuple)
        value = [*map(unpacked, value)] if many else unpacked(value)
        pairs = zip(value if many else [value], cls.load_pool(value), strict=True)
        kept = tuple(
            given if is_track_name(given) or is_terrain_name(given) else each for given, each in pairs
        )
        return kept if many else kept[0]

    @classmethod
    def load_pool(cls, track: Any) -> tuple[Any, ...]:
        if not isinstance((pool := load_grounds(track))[0], Track):
            raise InputError(f"track = {shown(track)} must be a track; terrains are for tasks like OffRoad")
        return pool

    @field_validator("obstacles", mode="before")
    @classmethod
    def _count_obstacles(cls, value: Any) -> Any:
        if value is None or isinstance(value, Mapping | Obstacles):
            return value
        return {"count": count} if (count := check_integer("obstacles", value, 0, MAX_OBSTACLES)) else None

    @field_validator("track_generator", mode="before")
    @classmethod
    def _check_generator(cls, value: Any) -> str | None:
        return None if value is None else check_choice("track_generator", value, GENERATOR_NAMES)

    @field_serializer("car", "trailer", "track", when_used="json")
    def _as_text(self, value: Any) -> Any:
        return as_stored(value)

    @field_validator("actions", mode="before")
    @classmethod
    def _check_actions(cls, value: Any) -> tuple[str, ...]:
        names = _names("actions", value, CHANNELS)
        check_alternatives(names)
        check_integer("the number of actions", len(names), 1, MAX_ACTIONS)
        return names

    @field_validator("action_ranges", mode="before")
    @classmethod
    def _check_action_ranges(cls, value: Any, info: ValidationInfo) -> commands.Ranges | None:
        return None if value is None else commands.checked_ranges(value, info.data.get("actions", ())) or None

    @model_validator(mode="after")
    def _fill_action_ranges(self) -> Self:
        """Runs and policies store them, and so keep their scales on another car."""
        if {*COMMANDS} & {*self.actions}:
            vars(self)["action_ranges"] = self.usual_ranges(load_cars(self.car)) | (self.action_ranges or {})
        return self

    def usual_ranges(self, cars: Sequence[Car]) -> commands.Ranges:
        return commands.usual_ranges(self.actions, cars)

    @field_validator("discrete", mode="before")
    @classmethod
    def _check_rows(cls, value: Any, info: ValidationInfo) -> bool | Rows:
        plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        return plain if isinstance(plain, bool) else checked_rows(plain, info.data.get("actions", ()))

    @field_validator("sensors", mode="before")
    @classmethod
    def _check_sensors(cls, value: Any) -> tuple[str, ...]:
        return () if isinstance(value, list | tuple) and not value else _names("sensors", value, SENSORS)

    @field_validator("randomize", mode="before")
    @classmethod
    def _check_ranges(cls, value: Any) -> dict[str, tuple[Any, Any]]:
        return {} if value is None else checked_ranges(value)

    @field_validator("action_delay", "observation_delay", mode="before")
    @classmethod
    def _check_delay(cls, value: Any, info: ValidationInfo) -> int | tuple[int, int]:
        if not (isinstance(value, list | tuple) and len(value) == 2):
            return check_integer(f"{info.field_name}", value, 0, MAX_DELAY)
        least = check_integer(f"{info.field_name}[0]", value[0], 0, MAX_DELAY)
        return least, check_integer(f"{info.field_name}[1]", value[1], least, MAX_DELAY)

    @model_validator(mode="after")
    def _check_pushes(self) -> Self:
        if self.pushes and not (self.pushes.speed or self.pushes.yaw_rate):
            raise InputError("pushes must have a speed in m/s or a yaw_rate in rad/s; for none, leave it out")
        if self.pushes and self.pushes.frequency > self.control_hz:
            most = f"at most control_hz = {self.control_hz}, which is a push in every step"
            raise InputError(f"pushes.frequency = {self.pushes.frequency:g} must be {most}")
        return self

    @field_validator("observation_noise", mode="before")
    @classmethod
    def _check_noise(cls, value: Any) -> float | dict[str, float]:
        if not isinstance(value, Mapping):
            return float(check_numbers("observation_noise", value, (), 0.0, BOUND))
        return {
            group: float(check_numbers(f"observation_noise[{group!r}]", deviation, (), 0.0, BOUND))
            for group, deviation in value.items()
        }

    @model_validator(mode="after")
    def _check_groups_in_use(self) -> Self:
        if not self.mounted:
            raise InputError(f"with no camera, sensors = () must list one or more of: {', '.join(SENSORS)}")
        for name, sensor in (self.model_extra or {}).items():
            if sensor is not None and name not in self.mounted:
                raise InputError(f"{name} is set, so sensors = {self.sensors} must list {name!r}")
        for group in self.observation_noise if isinstance(self.observation_noise, dict) else ():
            check_choice("observation_noise", group, self.sensors)
        return self

    @model_validator(mode="after")
    def _check_sensors_suit_ground(self) -> Self:
        suited = [name for name, sensor in SENSORS.items() if self.ground.member in sensor.grounds]
        for name in sorted({*self.mounted} - {*suited}):
            needed = SENSORS[name].grounds[0].__name__.lower()
            raise InputError(f"the sensor {name!r} needs a {needed}; allowed here: {', '.join(suited)}")
        return self

    @model_validator(mode="after")
    def _check_frame(self) -> Self:
        if self.render_mode == "state_pixels" and "camera" not in self.mounted:
            raise InputError("render_mode = 'state_pixels' shows the camera's picture, so give camera={...}")
        if not MIN_FRAME <= min(self.render_size) <= max(self.render_size) <= MAX_FRAME:
            raise InputError(
                f"render_size = {self.render_size} must be from {MIN_FRAME} to {MAX_FRAME} a side"
            )
        return self

    def sensor(self, name: str) -> Any:
        """A sensor with its settings."""
        return (self.model_extra or {}).get(name) or _sensor(name, {})

    @property
    def mounted(self) -> tuple[str, ...]:
        """`sensors`, and those that their settings alone mount."""
        implied = (name for name, sensor in (self.model_extra or {}).items() if sensor and sensor.is_implied)
        return tuple(dict.fromkeys((*self.sensors, *implied)))

    @property
    def cars(self) -> tuple[Car, ...]:
        """Each with its trailer."""
        return load_cars(self.car, self.trailer)

    @property
    def tows(self) -> bool:
        listed = self.car if isinstance(self.car, tuple) else (self.car,)
        return self.trailer is not None or any(isinstance(car, Car) and car.trailer for car in listed)

    @property
    def pool_arguments(self) -> tuple[Any, ...]:
        """What the task's `courses` takes after a count, a seed and a split."""
        return ()

    @property
    def lineup(self) -> Lineup:
        return Lineup()

    @property
    def delays(self) -> tuple[int, int]:
        """The least and the most delay of actions."""
        return _ends(self.action_delay)

    @property
    def lags(self) -> tuple[int, int]:
        """The least and the most delay of observations."""
        return _ends(self.observation_delay)

    def portable(self) -> dict[str, Any]:
        """JSON values that make the same env on any machine, with its cars and tracks inside them."""
        return self.model_dump(mode="json") | {"track": embedded(self.track)}

    def stated(self) -> dict[str, Any]:
        return super().stated() | {
            name: getattr(self, name) for name in self.model_fields_set & {"car", "trailer", "track", *HOOKS}
        }
