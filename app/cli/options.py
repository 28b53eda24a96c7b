"""Arguments and options that several commands share."""

import json
from typing import Annotated, Any

from typer import Argument, Option

Task = Annotated[
    str, Argument(metavar="TASK", help="racing, drift, stunt, or an env id.", show_default=False)
]
Policy = Annotated[str, Option(metavar="P", help="'scripted', 'pretrained', a run folder or a policy file.")]
Car = Annotated[str | None, Option(metavar="NAME|FILE", help="A preset or a TOML car file.")]
Track = Annotated[str | None, Option(metavar="NAME|FILE", help="A track, in place of generated ones.")]
Seed = Annotated[int, Option(metavar="N", help="Picks the tracks and the starts.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, in SI units.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def print_json(values: dict[str, Any]) -> None:
    print(json.dumps(values, allow_nan=False))
