"""Arguments and options that several commands share."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def within_reach(task: str) -> str:
    """The module of `module:id` may lie in the present folder. Installed ones come first."""
    if ":" in task and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return task


_TASK_HELP = "An env id, such as Racing-v1, or MODULE:ID for your own. racing, drift and stunt are version 0."
Task = Annotated[str, Argument(metavar="TASK", help=_TASK_HELP, show_default=False, callback=within_reach)]
Policy = Annotated[
    str,
    Option(
        metavar="P",
        help="'scripted', 'expert', 'pretrained', 'any-car', 'onboard', a run folder or a policy file.",
    ),
]
Car = Annotated[str | None, Option(metavar="NAME|FILE", help="A preset or a TOML car file.")]
Trailer = Annotated[str | None, Option(metavar="NAME|FILE", help="To tow: caravan, semi or a TOML file.")]
Track = Annotated[
    str | None, Option(metavar="NAME|FILE", help="A track or a terrain, in place of generated ones.")
]
Tracks = Annotated[
    list[str] | None, Option(metavar="NAME|FILE", help="In place of generated ones; repeat it for several.")
]
Obstacles = Annotated[int | None, Option(metavar="N", help="Scatter so many on the road in each episode.")]
Grid = Annotated[int | None, Option(metavar="N", help="Races: how many cars.")]
Opponents = Annotated[
    list[str] | None,
    Option(metavar="P", help="Races: the policy of the other cars; repeat it for several, taken in turn."),
]
Laps = Annotated[int | None, Option(metavar="N", help="Races: how many laps.")]
Skill = Annotated[
    float | None, Option(metavar="0..1", help="Races: the pace of scripted and expert opponents.")
]
View = Annotated[
    str | None,
    Option("--camera", metavar="onboard|top|chase", help="Give the driver a camera with this view."),
]
Flying = Annotated[bool, Option("--flying", help="Racing: drive two laps, and time the second.")]
Line = Annotated[bool, Option(help="Racing: set each lap against the quickest line.")]
Seed = Annotated[int, Option(metavar="N", help="Picks the tracks and the starts.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, in SI units.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def camera_of(view: str | None) -> dict[str, str] | None:
    return None if view is None else {"view": view}


def one_or_many(values: list[str] | None) -> str | list[str] | None:
    return values[0] if values and len(values) == 1 else values or None


def race_of(
    grid: int | None, opponents: list[str] | None, laps: int | None, skill: float | None
) -> dict[str, Any]:
    return given(grid=grid, opponents=one_or_many(opponents), laps=laps, skill=skill)


def print_json(values: dict[str, Any]) -> None:
    print(json.dumps(values, allow_nan=False))
