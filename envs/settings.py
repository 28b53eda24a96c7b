"""The arguments that every driving env takes."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from slipangle.envs.actions import CHANNELS
from slipangle.envs.sensors import SENSORS
from slipangle.physics.cars.car import Car
from slipangle.physics.cars.loading import PRESETS, load_cars
from slipangle.physics.errors import InputError, check_choice, shown
from slipangle.physics.fleet import MAX_PHYSICS_HZ, MIN_PHYSICS_HZ
from slipangle.physics.settings import Settings
from slipangle.physics.tracks import Track, load_tracks
from slipangle.physics.tracks.loading import is_track_name
from slipangle.physics.tracks.pools import MAX_POOL

MIN_FRAME, MAX_FRAME = 64, 4096
MAX_WEIGHT = 1e9


def weight(default: float, description: str) -> float:
    """Declares the weight of a reward term."""
    return Field(default, ge=-MAX_WEIGHT, le=MAX_WEIGHT, description=description)


class Rewards(Settings):
    """The terms that every task has. A task may add its own, and restate these with other weights."""

    progress: float = weight(0.03, "per m gained along the track; going back loses as much")
    crash: float = weight(-5.0, "once, for any terminating end but the finish")
    off_track: float = weight(-2.0, "per s with no wheel over the road")
    edge: float = weight(-0.5, "per s, rising from the body touching the edge to the body being over it")
    wall: float = weight(-2.0, "per s touching a wall")
    steering: float = weight(-0.005, "per squared change of the steer action")


def _names(field: str, value: Any, allowed: Iterable[str]) -> tuple[str, ...]:
    names = (value,) if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not names:
        raise InputError(f"{field} = {shown(value)} must list one or more of: {', '.join(allowed)}")
    if len({check_choice(field, name, allowed) for name in names}) < len(names):
        raise InputError(f"{field} = {shown(value)} must list each name once")
    return tuple(names)


def _stored(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_stored(item) for item in value]
    if isinstance(value, Track):
        return value.file or value.name
    return value.stated() if isinstance(value, Car) else value


class EnvSettings(Settings):
    car: Any = Field("roadster", description="a preset, TOML file, dict or Car; rows take a list's in turn")
    track: Any = Field(
        None, description="a name, file, array or Track, or a list to draw from; by default a generated pool"
    )
    track_seed: int = Field(0, ge=0, description="chooses the generated pool")
    track_split: Literal["train", "validation", "test"] = Field(
        "train", description="pools of different splits share no track"
    )
    num_tracks: int = Field(256, ge=1, le=MAX_POOL, description="size of the generated pool")
    difficulty: float = Field(1.0, gt=0, le=1, description="share of the pool in use, easiest first")
    start: Literal["anywhere", "line", "rolling"] = Field(
        "anywhere", description="at rest at a random place, at rest on the line, or moving at a random place"
    )
    actions: tuple[str, ...] = Field(("throttle", "brake", "steer", "jump"), description="channels, in order")
    sensors: tuple[str, ...] = Field(
        ("motion", "position", "road", "drivetrain", "last_action"), description="observed groups, in order"
    )
    control_hz: int = Field(20, ge=1, le=MAX_PHYSICS_HZ, description="env steps per simulated second")
    physics_hz: int = Field(120, ge=MIN_PHYSICS_HZ, le=MAX_PHYSICS_HZ, description="a multiple of control_hz")
    crash_speed: float = Field(
        5.0, ge=0, le=1e9, description="m/s of impact on the body that ends an episode"
    )
    stall_time: float = Field(
        5.0, gt=0, le=1e9, description="s without gaining a wheelbase that ends an episode"
    )
    render_mode: Literal["human", "rgb_array"] | None = Field(None, description="a window, or frames")
    render_size: tuple[int, int] = Field((600, 400), description="width and height in pixels")

    @field_validator("car")
    @classmethod
    def _read_cars(cls, value: Any) -> Any:
        """Files are read now, so that the settings stay whole when a file later changes or goes."""
        many = isinstance(value, list | tuple)
        pairs = zip(value if many else [value], load_cars(value), strict=True)
        kept = tuple(given if isinstance(given, str) and given in PRESETS else car for given, car in pairs)
        return kept if many else kept[0]

    @field_validator("track", mode="plain")
    @classmethod
    def _read_tracks(cls, value: Any) -> Any:
        """Files are read now and only now, as cars are."""
        if value is None:
            return None
        many = isinstance(value, list | tuple)
        pairs = zip(value if many else [value], load_tracks(value), strict=True)
        kept = tuple(given if is_track_name(given) else track for given, track in pairs)
        return kept if many else kept[0]

    @field_serializer("car", "track", when_used="json")
    def _as_text(self, value: Any) -> Any:
        return _stored(value)

    @field_validator("actions", mode="before")
    @classmethod
    def _check_actions(cls, value: Any) -> tuple[str, ...]:
        names = _names("actions", value, CHANNELS)
        if "pedal" in names and {"throttle", "brake"} & set(names):
            raise InputError(f"actions = {shown(value)} must have either pedal, or throttle and brake")
        return names

    @field_validator("sensors", mode="before")
    @classmethod
    def _check_sensors(cls, value: Any) -> tuple[str, ...]:
        return _names("sensors", value, SENSORS)

    @model_validator(mode="after")
    def _check_frame(self) -> Self:
        if not MIN_FRAME <= min(self.render_size) <= max(self.render_size) <= MAX_FRAME:
            raise InputError(
                f"render_size = {self.render_size} must be from {MIN_FRAME} to {MAX_FRAME} a side"
            )
        return self

    def stated(self) -> dict[str, Any]:
        return super().stated() | {
            name: getattr(self, name) for name in self.model_fields_set & {"car", "track"}
        }
