"""The commands that show driving. They import what they need when they run, so that `--help` is quick."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from slipangle.cli.options import (
    Car,
    Grid,
    Json,
    Laps,
    Obstacles,
    Opponents,
    Policy,
    Seed,
    Skill,
    Task,
    Track,
    Trailer,
    given,
    print_json,
    race_of,
)

if TYPE_CHECKING:
    from slipangle.viewer.viewing import Viewing

Video = Annotated[Path | None, Option(metavar="FILE", help="Write an MP4 or GIF, with no window.")]
Record = Annotated[
    Path | None, Option(metavar="FILE", help="Write a .parquet recording, for replay and plots.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Let --record replace a file.")]
Size = Annotated[
    str | None, Option(metavar="WxH", help="In pixels.", show_default="1280x720; 640x360 for a GIF")
]
WindowSize = Annotated[str | None, Option(metavar="WxH", help="In pixels.", show_default="1280x720")]
Seconds = Annotated[float | None, Option(metavar="S", help="Stop after this much driving.")]
Camera = Annotated[str, Option(metavar="follow|overhead|track", help="Where to look from.")]
TasksCamera = Annotated[
    str | None,
    Option(
        metavar="follow|overhead|track", help="Where to look from.", show_default="follow; overhead to park"
    ),
]
Seat = Annotated[int | None, Option(metavar="N", help="Races: the car to look at, from 0.")]
Hud = Annotated[bool, Option(help="Show the instruments.")]
Debug = Annotated[bool, Option("--debug", help="Show wheel probes, tyre forces and sensors.")]


def watch(
    task: Task,
    policy: Policy = "scripted",
    video: Video = None,
    record: Record = None,
    overwrite: Overwrite = False,
    size: Size = None,
    seconds: Seconds = None,
    camera: TasksCamera = None,
    seat: Seat = None,
    hud: Hud = True,
    debug: Debug = False,
    car: Car = None,
    trailer: Trailer = None,
    track: Track = None,
    obstacles: Obstacles = None,
    grid: Grid = None,
    opponents: Opponents = None,
    laps: Laps = None,
    skill: Skill = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Watch a driver on a track that it never saw, or on --track."""
    viewing = viewing_of(
        size,
        camera or _usual_view(task),
        hud,
        debug,
        seat,
        video=video,
        record=record,
        overwrite=overwrite,
        seconds=seconds,
        seed=seed,
    )
    from slipangle.cli import console
    from slipangle.viewer import watching

    env = given(car=car, trailer=trailer, obstacles=obstacles, track=track)
    env |= race_of(grid, opponents, laps, skill)
    with console.Meter("Filming" if video else "Driving") as meter:
        episode = watching.watch(task, policy, viewing, meter.update, **env)
    if as_json:
        print_json({"task": task, "policy": policy, "seed": seed} | episode)
    else:
        console.show_episode(episode)
        console.show_written(episode)


def play(
    task: Task,
    ghost: Annotated[
        str | None,
        Option(
            metavar="P",
            help="The policy to race against, or 'none'.",
            show_default="pretrained; none in a race",
        ),
    ] = None,
    record: Record = None,
    overwrite: Overwrite = False,
    size: WindowSize = None,
    camera: TasksCamera = None,
    hud: Hud = True,
    debug: Debug = False,
    car: Car = None,
    trailer: Trailer = None,
    track: Track = None,
    obstacles: Obstacles = None,
    grid: Grid = None,
    opponents: Opponents = None,
    laps: Laps = None,
    skill: Skill = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Drive by keyboard or gamepad."""
    viewing = viewing_of(
        size, camera or _usual_view(task), hud, debug, record=record, overwrite=overwrite, seed=seed
    )
    from slipangle.cli import console
    from slipangle.viewer import playing

    env = given(car=car, trailer=trailer, obstacles=obstacles, track=track)
    env |= race_of(grid, opponents, laps, skill)
    session = playing.play(task, ghost, viewing, **env)
    if as_json:
        print_json({"task": task, "seed": seed} | session)
    else:
        for episode in session["episodes"]:
            console.show_episode(episode)
        console.show_written(session)


def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="A recording.", show_default=False)],
    episode: Annotated[int, Option(metavar="N", help="Which episode; -1 is the last.")] = 0,
    env: Annotated[
        int | None, Option(metavar="N", help="Which row of a vector env.", show_default="the first")
    ] = None,
    start: Annotated[float, Option(metavar="S", help="Begin so far into the episode.")] = 0.0,
    seconds: Seconds = None,
    video: Video = None,
    size: Size = None,
    camera: Camera = "follow",
    seat: Seat = None,
    hud: Hud = True,
    debug: Debug = False,
    as_json: Json = False,
) -> None:
    """Show a recording, or export it as a video."""
    viewing = viewing_of(size, camera, hud, debug, seat, video=video, seconds=seconds)
    from slipangle.cli import console
    from slipangle.viewer import replaying

    with console.Meter("Filming" if video else "Replaying") as meter:
        shown = replaying.replay(file, (episode, env), start, viewing, meter.update)
    if as_json:
        print_json(shown)
    else:
        console.show_written(shown)


def _usual_view(task: str) -> str:
    from slipangle.envs.registry import find_task

    return find_task(task).settings.usual_view


def viewing_of(
    size: str | None, camera: str, hud: bool, debug: bool, seat: int | None = None, **settings: Any
) -> "Viewing":
    """It also makes sure of the `render` extra, which the modules of these commands import."""
    from slipangle.envs.interfaces.display import require_pygame
    from slipangle.envs.render.scene import RenderOptions

    require_pygame()
    from slipangle.viewer.viewing import Viewing

    options = RenderOptions(**given(camera=camera, hud=hud, debug=debug, seat=seat))
    return Viewing(size=_pixels(size), options=options, **settings)


def _pixels(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})x(\d{1,9})", size)):
        raise typer.BadParameter(f"size = {size!r} must be a width and a height, such as 1280x720")
    return int(match[1]), int(match[2])
