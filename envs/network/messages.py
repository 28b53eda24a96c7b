"""What a host and its players say to each other, as JSON. docs/guides/network.md describes the exchange."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, ValidationError

from slipangle.envs.core.actions import CONTROLS
from slipangle.physics.common.errors import NetworkError, shown
from slipangle.physics.races.grid import MAX_GRID

PROTOCOL, RELEASE = 1, version("slipangle")
MOST_FROM_PLAYER, MOST_FROM_HOST, MOST_IN_WELCOME = 2**10, 2**19, 2**26
"""Bytes in one message."""
MAX_NAME, MAX_CODE, MAX_TEXT, MAX_RACES, MAX_TRACKS = 24, 64, 300, 10_000, 64
MAX_HOLD, MAX_BATCH, MAX_STEP = 240, 256, 2**31 - 1
"""Steps: that one input covers, in one message from the host, and in a race."""
FULL = 32767
"""A control at 1."""


def as_text(text: str) -> str:
    """For the other side's words that no message declares, such as the name of a track."""
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text[:MAX_TEXT])


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must hold printable characters alone")
    return text


Name = Annotated[str, Field(max_length=MAX_NAME), AfterValidator(_printable)]
Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_printable)]
Secret = Annotated[str, Field(max_length=MAX_CODE), AfterValidator(_printable)]
Checksum = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Race = Annotated[int, Field(ge=0, lt=MAX_RACES)]
Step = Annotated[int, Field(ge=0, le=MAX_STEP)]
Controls = Annotated[
    list[Annotated[int, Field(ge=-FULL, le=FULL)]], Field(min_length=len(CONTROLS), max_length=len(CONTROLS))
]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Hello(Message):
    """It takes fields that it does not know, so that any later release can be told which one this is."""

    model_config = ConfigDict(extra="ignore")

    kind: Literal["hello"] = "hello"
    protocol: int = Field(ge=0, le=MAX_STEP)
    version: Name
    code: Secret
    name: Name = ""
    key: Secret = ""
    """Proves who it is when it comes back."""
    is_person: bool = False
    resume: tuple[Race, Step] | None = None
    """What it has already."""


class Input(Message):
    """The first of a race also says that the player is ready."""

    kind: Literal["input"] = "input"
    race: Race
    step: Step
    hold: int = Field(ge=1, le=MAX_HOLD)
    controls: Controls


class Done(Message):
    """The player's state, at the end of a race or where it differs. With none, it gives up the race."""

    kind: Literal["done"] = "done"
    race: Race
    step: Step
    checksum: Checksum | None


class Terms(Message):
    """All that a race follows from."""

    tracks: list[str] = Field(min_length=1, max_length=MAX_TRACKS)
    """Saved tracks, in base64."""
    cars: list[dict[str, JsonValue]] = Field(min_length=1, max_length=MAX_GRID)
    rules: dict[str, JsonValue]
    seed: int = Field(ge=0, lt=2**63)
    races: int = Field(ge=1, le=MAX_RACES)


class Welcome(Message):
    kind: Literal["welcome"] = "welcome"
    seat: int = Field(ge=0, lt=MAX_GRID)
    terms: Terms | None
    """None for a player who resumes."""


class Refusal(Message):
    kind: Literal["refusal"] = "refusal"
    reason: Text


class Grid(Message):
    """Before a race's first step, and whenever it changes."""

    kind: Literal["grid"] = "grid"
    race: Race
    names: list[Name] = Field(max_length=MAX_GRID)
    checksum: Checksum
    """Of the start."""
    countdown: Annotated[float, Field(ge=0, le=60)] | None
    """s until a race in real time starts."""


class Steps(Message):
    kind: Literal["steps"] = "steps"
    race: Race
    first: Step
    controls: list[Annotated[list[Controls], Field(max_length=MAX_GRID)]] = Field(
        min_length=1, max_length=MAX_BATCH
    )
    """By step and by seat."""
    checksum: Checksum | None
    """After the last of them, if the host has gone no further."""
    is_live: bool
    """Whether the race runs in real time."""


FromPlayer = Hello | Input | Done
FromHost = Welcome | Refusal | Grid | Steps
_FROM_PLAYER: TypeAdapter[FromPlayer] = TypeAdapter(Annotated[FromPlayer, Field(discriminator="kind")])
_FROM_HOST: TypeAdapter[FromHost] = TypeAdapter(Annotated[FromHost, Field(discriminator="kind")])


def from_player(data: str | bytes) -> FromPlayer:
    return _parsed(_FROM_PLAYER, data, MOST_FROM_PLAYER)  # type: ignore[no-any-return]


def from_host(data: str | bytes, most: int = MOST_FROM_HOST) -> FromHost:
    return _parsed(_FROM_HOST, data, most)  # type: ignore[no-any-return]


def _parsed(adapter: TypeAdapter[Any], data: str | bytes, most: int) -> Any:
    if len(data) > most:
        raise NetworkError(f"a message has over {most:,} bytes")
    try:
        return adapter.validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = shown(".".join(map(str, first["loc"])), 60)
        raise NetworkError(f"a message is malformed at {place} ({first['type']})") from None
