"""Writes the reference pages from the declarations in the source: python docs/make_reference.py"""

import inspect
import typing
from collections.abc import Iterator
from pathlib import Path

from pydantic.fields import FieldInfo

from slipangle.physics import Car, Prop, Region
from slipangle.physics.common.settings import Settings, allowed_range, mentioned_types
from slipangle.physics.props.furnishing import Obstacles
from slipangle.physics.props.reading import PROP_SIGNALS
from slipangle.physics.telemetry import AMONG_PROPS, RACE_SIGNALS, SIGNALS, TRAILER_SIGNALS, Signal

NOTE = "<!-- Written by make_reference.py from the declarations in the source. -->"
SETTINGS = """# Car settings

Every setting of a [car file](cars.md). "Derived" ones follow from the others unless they are given.
Positions are from the ground midway between the axles, x forward and y left."""
PROP_SETTINGS = """# Prop settings

Every setting of [a prop, a region](props.md) and [obstacles](obstacles.md).
A "derived" one has no value unless it is given."""
PROP_STATE = "## What `Simulation.props()` gives"
TELEMETRY = """# Signals

What `telemetry()` gives, on a [`Simulation`](simulation.md) or an env: one row per car. `wheel_*` signals
have a column per wheel; `air_turned` and `stunt_turned` have three. Axes follow ISO 8855:
x forward, y left, z up."""
ENV_SIGNALS = """An env has these too, and the signals of [its task](environments.md#tasks).

| Signal | Unit and meaning |
|---|---|
| `progress` | net m along the track since the episode began |
| `step_progress` | the part of it from the last step |
| `episode_steps` | steps since the episode began |
| `is_success` | whether the episode has done what the task asks |
| `action_delay` | steps by which this episode's actions arrive late |
| `observation_delay` | steps by which its observations do |
| Each name in `randomize` | what this episode drew, in the setting's unit |"""


def _group(field: FieldInfo) -> type[Settings] | None:
    kinds = (kind for kind in mentioned_types(field.annotation) if inspect.isclass(kind))
    return next((kind for kind in kinds if issubclass(kind, Settings)), None)


def _row(name: str, field: FieldInfo) -> str:
    choices = (
        typing.get_args(field.annotation) if typing.get_origin(field.annotation) is typing.Literal else ()
    )
    default = "required" if field.is_required() else "derived" if field.default is None else field.default
    shown = str(default).lower() if isinstance(default, bool | str | tuple) else f"{default:g}"
    return f"| `{name}` | {shown} | {', '.join(choices) or allowed_range(field)} | {field.description} |"


def _sections(model: type[Settings], path: str, title: str) -> Iterator[str]:
    fields = model.model_fields.items()
    rows = [_row(name, field) for name, field in fields if not _group(field)]
    yield f"## {title}"
    if path and model.__doc__:
        yield model.__doc__
    yield "\n".join(["| Setting | Default | Allowed | Unit and meaning |", "|---|---|---|---|", *rows])
    for name, field in fields:
        if group := _group(field):
            table = (
                f"[[{path}{name}]]"
                if tuple[group, ...] in mentioned_types(field.annotation)
                else f"[{path}{name}]"
            )
            if path == "trailer." and field.annotation == Car.model_fields.get(name, FieldInfo()).annotation:
                yield f"## `{table}`\n\nAs `[{name}]`."
            else:
                yield from _sections(group, f"{path}{name}.", f"`{table}`")


def _table(signals: dict[str, Signal]) -> str:
    rows = (f"| `{name}` | {signal.meaning} |" for name, signal in signals.items())
    return "\n".join(["| Signal | Unit and meaning |", "|---|---|", *rows])


def pages() -> dict[str, str]:
    signals = (
        _table(SIGNALS),
        "Cars with a `grid` [can meet](races.md), and have these too.",
        _table(RACE_SIGNALS),
        "Cars with a [trailer](trailers.md) have these.",
        _table(TRAILER_SIGNALS),
        "Cars on a track with [props](props.md) have these.",
        _table(AMONG_PROPS),
    )
    props = (
        *_sections(Prop, "", "`Prop`"),
        *_sections(Region, "", "`Region`"),
        *_sections(Obstacles, "", "`obstacles`"),
    )
    state = _table({name: Signal(meaning, repr) for name, meaning in PROP_SIGNALS.items()})
    return {
        "car-settings.md": "\n\n".join([NOTE, SETTINGS, *_sections(Car, "", "Top level")]) + "\n",
        "prop-settings.md": "\n\n".join([NOTE, PROP_SETTINGS, *props, PROP_STATE, state]) + "\n",
        "signals.md": "\n\n".join([NOTE, TELEMETRY, *signals, ENV_SIGNALS]) + "\n",
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
