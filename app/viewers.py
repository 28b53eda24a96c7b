"""The commands that show driving. They import what they need when they run, so that `--help` is quick."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from slipangle.options import Car, Json, Policy, Seed, Task, Track, given, print_json


def watch(
    task: Task,
    policy: Policy = "scripted",
    video: Annotated[Path | None, Option(metavar="FILE", help="Write an MP4 or GIF, with no window.")] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="In pixels.", show_default="1280x720; 640x360 for a GIF")
    ] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="Stop after this much driving.")] = None,
    car: Car = None,
    track: Track = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Watch one lap of a circuit that the driver never saw, or of --track."""
    from slipangle import display, watching

    viewing = watching.Viewing(video=video, seconds=seconds, seed=seed)
    arguments = given(car=car, track=track, render_size=_pixels(size))
    with display.Meter("Filming" if video else "Driving") as meter:
        episode = watching.watch(task, policy, viewing, meter.update, **arguments)
    if as_json:
        print_json({"task": task, "policy": policy, "seed": seed} | episode)
    else:
        display.show_episode(episode)


def _pixels(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})x(\d{1,9})", size)):
        raise typer.BadParameter(f"size = {size!r} must be a width and a height, such as 1280x720")
    return int(match[1]), int(match[2])
