"""The public names of a module, from their signatures and docstrings."""

import enum
import functools
import importlib
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from slipangle.physics import Car
from slipangle.physics.simd.values import Value

DOCS = Path(__file__).resolve().parents[1]
GIVEN = {"CarFit", "Episode", "Now", "RacingLine", "RecordedEpisode", "Recording", "RouteEpisode", "Snapshot"}
"""Classes that users are given, and do not call."""
SECTION = re.compile(r"^(Args|Attributes|Raises|Returns|Warns):\n((?:    .*\n?)+)", re.MULTILINE)


def _section(found: re.Match[str]) -> str:
    items = [" ".join(item.split()) for item in re.split(r"\n(?=    \S)", found[2].rstrip())]
    if found[1] == "Returns":
        return f"Returns: {' '.join(items)}\n"
    lead = f"{found[1]} " if found[1] in ("Raises", "Warns") else "- "
    return "".join(re.sub(r"^([\w*, ]+): ", rf"{lead}`\1`: ", item) + "\n" for item in items)


def _page(found: re.Match[str]) -> str:
    title = (DOCS / found[1]).read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
    return f"[{title}](../{found[1]})"


def _doc(value: Any) -> str:
    text = SECTION.sub(_section, inspect.getdoc(value) or "").strip()
    return re.sub(r"docs/([\w/-]+\.md)", _page, text)


def _signature(function: Any) -> str:
    """Without annotations, which name private types and read differently on each Python."""
    kept = [
        each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")
    ]
    text = str(inspect.Signature([each.replace(annotation=each.empty) for each in kept])).replace("'", '"')
    return re.sub(r'<[\w.]+: ("\w+")>', r"\1", text).replace("<factory>", "...")


@functools.cache
def _taught(pattern: str) -> set[str]:
    """The names in the code of some other pages. A class may have further members, which are not public."""
    text = "".join(page.read_text(encoding="utf-8") for page in DOCS.rglob(pattern) if page.name != "api.md")
    code = re.findall(r"```.*?```|`[^`\n]+`", text, re.DOTALL)
    return {*re.findall(r"(?:^`|\.|def )(\w+)", "\n".join(code), re.MULTILINE)}


def _members(kind: type, taught: set[str]) -> dict[str, Any]:
    """Of our own classes among its bases, the nearest with a docstring tells what each does."""
    found: dict[str, Any] = {}
    for base in kind.__mro__:
        for name, member in vars(base).items() if base.__module__.startswith("slipangle") else ():
            member = getattr(kind, name) if isinstance(member, classmethod) else member
            is_code = inspect.isroutine(member) or isinstance(member, property | functools.cached_property)
            if is_code and name in taught and not name.startswith("_") and member.__doc__:
                found.setdefault(name, member)
    return found


def _listed(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _call(name: str, function: Any) -> str:
    return f"```text\n{textwrap.fill(name + _signature(function), 100, subsequent_indent='    ')}\n```"


def _class_entry(kind: Any, taught: set[str], told: dict[Any, str]) -> Iterator[str]:
    name, is_made_by_us = (
        kind.__name__,
        issubclass(kind, BaseModel | enum.Enum | Value) or kind.__name__ in GIVEN,
    )
    if inspect.isfunction(kind.__init__) and not is_made_by_us:
        yield _call(name, kind.__init__)
    yield _doc(kind)
    fields = (
        getattr(kind, "model_fields", None)
        or getattr(kind, "_fields", None)
        or getattr(kind, "__members__", None)
    )
    if fields:
        yield f"{'Members' if issubclass(kind, enum.Enum) else 'Fields'}: {_listed(fields)}."
    members = _members(kind, taught)
    if same := [each for each, member in members.items() if told.get(member, name) != name]:
        owner = told[members[same[0]]]
        yield f"Like [`{owner}`](#{owner.lower()}), it has {_listed(same)}."
    for each, member in members.items():
        if told.setdefault(member, name) == name:
            call = _signature(member) if inspect.ismethod(member) or inspect.isfunction(member) else ""
            yield f"**`{name}.{each}{call}`**\n\n{_doc(member)}"


def _entry(name: str, value: Any, taught: set[str], told: dict[Any, str]) -> Iterator[str]:
    yield f"### `{name}`"
    if inspect.isclass(value):
        yield from _class_entry(value, taught, told)
    elif callable(value):
        yield from (_call(name, value), _doc(value))
    else:
        yield "The release, as text." if name == "__version__" else f"It holds {_listed(value)}."


def api(module_name: str, *elsewhere: str) -> str:
    """Names that the modules `elsewhere` have too are only listed."""
    module = importlib.import_module(module_name)
    owners = {name: each for each in elsewhere for name in importlib.import_module(each).__all__}
    own = [name for name in module.__all__ if name not in owners]
    taught = _taught("extending.md" if module_name.endswith("extend") else "*.md")
    told = {Car.replace: "Car"}  # All settings have it, and its docstring shows a car.
    parts = [part for name in own for part in _entry(name, getattr(module, name), taught, told)]
    if shared := [f"[`{name}`](#{name.lower()})" for name in module.__all__ if name in owners]:
        parts.insert(0, f"As in `{'`, `'.join(elsewhere)}`: {', '.join(shared)}.")
    return "\n\n".join(filter(None, parts))


def function(path: str) -> str:
    return "\n\n".join(_entry(path.rpartition(":")[2], pkgutil.resolve_name(path), set(), {}))


WRITERS = {"api": api, "function": function}
