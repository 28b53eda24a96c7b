"""The base of every group of settings: declared once, checked on entry, never changed after."""

import dataclasses
import tomllib
import typing
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo

from slipangle.physics.common.errors import InputError, check_named, shown, suggestion
from slipangle.physics.common.files import decode, read_bytes

MAX_TOML_BYTES = 1_000_000
_SHIPPED = Path(__file__).parents[1]
"""Our own files are UTF-8, which spares every start the 0.2 s that `decode` takes to load."""
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


class Settings(BaseModel):
    """Named values with units and ranges. A wrong one raises `InputError`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    alternatives: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Pairs of dotted names, of which one stands in place of the other."""

    if not typing.TYPE_CHECKING:

        def __init__(self, /, **values: Any) -> None:
            try:
                super().__init__(**values)
            except ValidationError as error:
                raise InputError(_explain(type(self), error)) from None

        # Tells pydantic to build nested groups itself, so that their errors keep the full dotted path.
        __init__.__pydantic_base_init__ = True

    @field_validator("*", mode="before")
    @classmethod
    def _plain_value(cls, value: Any, info: Any) -> Any:
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        kinds = mentioned_types(cls.model_fields[info.field_name].annotation)
        if isinstance(value, bool) and bool not in kinds and Any not in kinds:
            raise ValueError("must not be true or false")
        return value

    def replace(self, changes: dict[str, Any]) -> Self:
        """A copy with some values changed, by dotted name: `car.replace({"chassis.mass": 900})`."""
        check_named("changes", changes)
        values = self.stated()
        for name, value in changes.items():
            for key in reversed(name.split(".")):
                value = {key: value}
            values = self.override(values, value)
        return type(self)(**values)

    @classmethod
    def override(cls, base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Lay `changes` over `base`. Stating one of two alternatives drops the other from `base`."""
        check_named("base", base)
        check_named("changes", changes)
        for pair in cls.alternatives:
            for stated, dropped in pair, pair[::-1]:
                if _value_at(changes, stated) is not None and _value_at(base, dropped) is not None:
                    base = _without(base, dropped)
        return merge(base, changes)

    def stated(self) -> dict[str, Any]:
        """The values that were given, without the defaults."""
        return self.model_dump(exclude_unset=True)


def restated(base: type[Settings], name: str, default: Any) -> Any:
    """Declares a setting of `base` again, with its range and meaning but another default."""
    field = base.model_fields[name]
    limits = {key: value for each in field.metadata for key, value in dataclasses.asdict(each).items()}
    return Field(default, description=field.description, **limits)


def _value_at(values: Any, path: str) -> Any:
    for key in path.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _without(values: dict[str, Any], path: str) -> dict[str, Any]:
    key, _, rest = path.partition(".")
    others = {name: value for name, value in values.items() if name != key}
    return others | {key: _without(values[key], rest)} if rest else others


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Lay nested tables over `base`. Anything that is not a table, a list too, is replaced whole."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark."""
    data = read_bytes(path, MAX_TOML_BYTES)
    text = data.decode() if path.is_relative_to(_SHIPPED) else decode(data)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from None


def allowed_range(field: FieldInfo) -> str:
    """A field's declared bounds in words, or nothing if it has none."""
    return " and ".join(
        f"{words} {getattr(bound, key):,.10g}"
        for bound in field.metadata
        for key, words in _BOUNDS.items()
        if hasattr(bound, key)
    )


def mentioned_types(annotation: Any) -> list[Any]:
    """Every type that an annotation mentions."""
    return [annotation, *(kind for part in typing.get_args(annotation) for kind in mentioned_types(part))]


def _explain(model: type[BaseModel], error: ValidationError) -> str:
    # A misspelt key also shows as a missing one, and the misspelling is the cause.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return str(cause)
    path, field = "", None
    for key in problem["loc"]:
        if isinstance(key, int):
            path += f"[{key}]"
            continue
        if field is not None:
            groups = [
                k
                for k in mentioned_types(field.annotation)
                if isinstance(k, type) and issubclass(k, BaseModel)
            ]
            if not groups:
                break
            model = groups[0]
        path, field = f"{path}.{key}".lstrip("."), model.model_fields.get(key)
    if problem["type"] == "extra_forbidden":
        return f"{path} is not a setting; {suggestion(problem['loc'][-1], model.model_fields)}"
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if field is None:
        return reason
    meaning = f" ({field.description})" if field.description else ""
    if problem["type"] == "missing":
        return f"{path} is missing{meaning}"
    if problem["type"] == "value_error" and isinstance(problem["input"], dict):
        return f"{path}: {reason}"
    if problem["type"] == "model_type":
        reason = "must be a table of settings"
    if problem["type"] == "tuple_type":
        reason = "must be a list"
    if problem["type"].startswith(("greater_than", "less_than")) and allowed_range(field):
        reason = f"must be {allowed_range(field)}"
    return f"{path} = {shown(problem['input'])} {reason}{meaning}"
