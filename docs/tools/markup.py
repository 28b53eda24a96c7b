"""Values and tables as Markdown."""

import json
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticUndefined


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"

    titles = list(header)
    return "\n".join([line(titles), "|---" * len(titles) + "|", *map(line, rows)])


def number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:g}"


def python(value: Any) -> str:
    """As it is written in a call."""
    if isinstance(value, BaseModel) or value is PydanticUndefined:
        return ""
    return number(value) if type(value) in (int, float) else f"`{value!r}`".replace("'", '"')


def toml(value: Any) -> str:
    """As it is written in a config file."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {toml(each)}" for name, each in value.items()) + "}"
    return "none" if value is None else json.dumps(value)


def sentence(text: str | None) -> str:
    """A declaration's words, which begin with a capital unless they begin with a unit."""
    text = " ".join((text or "").split())
    is_unit = text.partition(" ")[0].rstrip(",") in ("m", "s", "m/s", "rad", "rad/s", "kg")
    return text if is_unit else text[:1].upper() + text[1:]
