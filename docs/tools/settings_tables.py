"""Tables of the settings of cars, props, sensors and training, and of the signals."""

import inspect
import re
import typing
from collections.abc import Iterator
from typing import Any

from markup import python, sentence, table, toml
from pydantic.fields import FieldInfo

from slipangle.agents.training.config import TrainConfig, completed
from slipangle.envs.core.sensor import SENSORS
from slipangle.envs.core.settings import EnvSettings
from slipangle.physics import Car, Prop, Region, telemetry
from slipangle.physics.common.settings import Settings, allowed_range, mentioned_types
from slipangle.physics.props.furnishing import Obstacles
from slipangle.physics.props.reading import PROP_SIGNALS

HEADER = "Setting", "Default", "Allowed", "Unit and meaning"


def _group(field: FieldInfo) -> type[Settings] | None:
    kinds = (kind for kind in mentioned_types(field.annotation) if inspect.isclass(kind))
    return next((kind for kind in kinds if issubclass(kind, Settings)), None)


def allowed(field: FieldInfo) -> str:
    literals = (
        kind for kind in mentioned_types(field.annotation) if typing.get_origin(kind) is typing.Literal
    )
    choices = [choice for kind in literals for choice in typing.get_args(kind)]
    others = ["or a number"] if choices and int in mentioned_types(field.annotation) else []
    span = re.sub(r"at least (\S+) and at most ", r"\1 to ", allowed_range(field))
    return ", ".join([*map(str, choices), *others]) or span


def _in_a_file(name: str, field: FieldInfo, unset: str) -> tuple[str, ...]:
    default = "required" if field.is_required() else unset if field.default is None else field.default
    if isinstance(default, bool | tuple):
        default = toml(default)
    shown = default if isinstance(default, str) else f"{default:g}"
    return f"`{name}`", shown, allowed(field), field.description or ""


def _sections(model: type[Settings], path: str, title: str, unset: str) -> Iterator[str]:
    """`unset` is the word for a default of None."""
    fields = model.model_fields.items()
    yield f"## {title}"
    if path and model.__doc__:
        yield inspect.cleandoc(model.__doc__)
    yield table(HEADER, (_in_a_file(name, field, unset) for name, field in fields if not _group(field)))
    for name, field in fields:
        if group := _group(field):
            is_list = tuple[group, ...] in mentioned_types(field.annotation)
            title = f"`[[{path}{name}]]`" if is_list else f"`[{path}{name}]`"
            if path == "trailer." and field.annotation == Car.model_fields.get(name, FieldInfo()).annotation:
                yield f"## {title}\n\nAs `[{name}]`."
            else:
                yield from _sections(group, f"{path}{name}.", title, unset)


def car() -> str:
    return "\n\n".join(_sections(Car, "", "Top level", "derived"))


def props() -> str:
    models = {"`Prop`": Prop, "`Region`": Region, "`obstacles`": Obstacles}
    parts = (part for title, model in models.items() for part in _sections(model, "", title, "none"))
    return "\n\n".join(parts)


def settings(path: str) -> str:
    """Of a sensor or another argument of the envs that takes a dict, or of a dict within it."""
    name, *inner = path.split(".")
    model: Any = SENSORS.get(name) or _group(EnvSettings.model_fields[name])
    for each in inner:
        model = _group(model.model_fields[each])
    rows = (
        (f"`{name}`", python(field.default), allowed(field), sentence(field.description))
        for name, field in model.model_fields.items()
    )
    return table(HEADER, rows)


def signals(name: str) -> str:
    listed = PROP_SIGNALS if name == "PROP_SIGNALS" else getattr(telemetry, name)
    rows = ((f"`{name}`", getattr(each, "meaning", each)) for name, each in listed.items())
    return table(("Signal", "Unit and meaning"), rows)


def _run_of(env_id: str) -> dict[str, Any]:
    """By dotted name, the settings of a run that states nothing but its task."""
    values = completed(TrainConfig(task=env_id)).model_dump(mode="json")
    inner = {f"{part}.{name}": each for part in ("ppo", "sac") for name, each in values.pop(part).items()}
    return values | inner


def training(env_id: str, part: str = "") -> str:
    model: Any = _group(TrainConfig.model_fields[part]) if part else TrainConfig
    values = _run_of(env_id)
    rows = (
        (f"`{name}`", f"`{toml(values[key])}`", allowed(field), sentence(field.description))
        for name, field in model.model_fields.items()
        if (key := f"{part}.{name}".lstrip(".")) in values and name not in ("task", "env")
    )
    return table(HEADER, rows)


def recipes(usual_id: str, *env_ids: str) -> str:
    """Where each task's settings differ from those of the first."""
    usual = _run_of(usual_id)

    def differences(env_id: str) -> str:
        changed = {name: each for name, each in _run_of(env_id).items() if each != usual[name]}
        return ", ".join(
            f"`{name} = {toml(each)}`" for name, each in changed.items() if name not in ("task", "env")
        )

    return table(("Task", "Settings"), ((f"`{each}`", differences(each)) for each in env_ids))


WRITERS = {each.__name__: each for each in (car, props, settings, signals, training, recipes)}
