"""The program, and the commands that train, evaluate and measure."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Option

from slipangle import __version__
from slipangle.cli.collect import collect
from slipangle.cli.compare import compare
from slipangle.cli.export import export
from slipangle.cli.fit import fit
from slipangle.cli.lab import lab
from slipangle.cli.line import line as find_line
from slipangle.cli.network import host, join
from slipangle.cli.options import (
    Car,
    Flying,
    Grid,
    Json,
    Laps,
    Line,
    Obstacles,
    Opponents,
    Policy,
    Seed,
    Skill,
    Task,
    Track,
    Tracks,
    Trailer,
    View,
    camera_of,
    given,
    one_or_many,
    print_json,
    race_of,
)
from slipangle.cli.terrain import terrain as describe_terrain
from slipangle.cli.tournament import tournament
from slipangle.cli.track import track as describe_track
from slipangle.cli.viewers import play, replay, watch

# Typer raises click's UsageError or its own copy of it, depending on its version, and exports neither.
_UsageError: Any = typer.BadParameter.__base__


app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run a command and exit. A user's mistake gets one line on standard error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may have letters that its encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warner()
            sys.exit(app(arguments or ["--help"], prog_name="slipangle", standalone_mode=False) or 0)
    except _UsageError as error:
        _fail(error.format_message(), 2)
    except MemoryError:
        _fail("out of memory; use fewer cars, tracks or steps in a rollout", 1)
    except Exception as error:
        # Imported only now, because it brings Numba with it.
        from slipangle.physics.common.errors import InputError, MissingExtraError

        if not isinstance(error, InputError | MissingExtraError | OSError):
            raise
        _fail(str(error), 1)


def _warner() -> Any:
    """Shows each warning once, on one line."""
    shown: set[str] = set()

    def show(message: Warning | str, *where: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print("warning:", message, file=sys.stderr)

    return show


def _fail(message: str, code: int) -> NoReturn:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(code)


def _print_version(wanted: bool) -> None:
    if wanted:
        print("slipangle", __version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Train, score and watch drivers in a fast 3D car simulator."""


@app.command()
def train(
    task: Task,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder for the run.")],
    minutes: Annotated[
        float | None,
        Option(metavar="M", help="Budget of wall time.", show_default="the task's, without --steps"),
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Budget of env steps.")] = None,
    algo: Annotated[str | None, Option(metavar="ppo|sac", help="The learner.", show_default="ppo")] = None,
    teacher: Annotated[
        str | None,
        Option(metavar="P", help="First imitate this policy, which reads the state, such as 'expert'."),
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="TOML with env and learner settings.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    car: Car = None,
    trailer: Trailer = None,
    obstacles: Obstacles = None,
    track: Track = None,
    view: View = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the learning.", show_default="0")] = None,
    as_json: Json = False,
) -> None:
    """Train a driver. Ctrl-C saves and stops."""
    from slipangle import agents
    from slipangle.agents.training.config import read_config
    from slipangle.cli import console

    options = given(task=task, algo=algo, seed=seed) | {
        "env": given(car=car, trailer=trailer, obstacles=obstacles, track=track, camera=camera_of(view))
    }
    if teacher is not None:
        options |= {"ppo": {"teacher": teacher}}
    if minutes is not None or steps is not None:
        options |= {"minutes": minutes, "steps": steps}
    with console.training_progress() as on_progress:
        status = agents.train(read_config(config, options), out, resume, on_progress)
    if as_json:
        print_json({"task": task, "out": str(out), "finished": status.finished} | status.model_dump())
    else:
        console.show_training(task, out, status)


@app.command("eval")
def evaluate(
    task: Task,
    policy: Policy,
    episodes: Annotated[int, Option(metavar="N", help="How many episodes to run.")] = 256,
    car: Car = None,
    trailer: Trailer = None,
    obstacles: Obstacles = None,
    track: Tracks = None,
    view: View = None,
    flying: Flying = False,
    line: Line = True,
    grid: Grid = None,
    opponents: Opponents = None,
    skill: Skill = None,
    laps: Laps = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Score a driver on tracks that it never saw, or on --track."""
    from slipangle import agents
    from slipangle.cli import console

    with console.Meter("Evaluating") as meter:

        def on_progress(done: int) -> None:
            meter.update(done / episodes, f"{done} of {episodes} episodes")

        env = given(
            car=car, trailer=trailer, obstacles=obstacles, track=one_or_many(track), camera=camera_of(view)
        )
        env |= race_of(grid, opponents, laps, skill)
        results = agents.evaluate(task, policy, episodes, seed, on_progress, flying=flying, line=line, **env)
    if as_json:
        print_json({"task": task, "policy": policy, "seed": seed} | results)
    else:
        first, *others = {each["track"] for each in results["details"]}
        unseen = "unseen tracks" if others else first
        where = (track[0] if len(track) == 1 else f"{len(track)} tracks") if track else unseen
        console.show_results(f"{policy} on {where}{', flying laps' if flying else ''}", results)


app.command()(compare)
app.command()(tournament)
app.command()(export)
app.command()(collect)
app.command()(watch)
app.command()(play)
app.command()(replay)
app.command()(host)
app.command()(join)
app.command()(lab)
app.command()(fit)
app.command("track")(describe_track)
app.command("terrain")(describe_terrain)
app.command("line")(find_line)


@app.command()
def bench(
    task: Task = "racing",
    num_envs: Annotated[int, Option(metavar="N", help="Cars in the batch.")] = 4096,
    threads: Annotated[int, Option(metavar="N", help="Threads that step the env.")] = 1,
    seconds: Annotated[float, Option(metavar="S", help="Length of the measurement.")] = 3.0,
    car: Car = None,
    trailer: Trailer = None,
    obstacles: Obstacles = None,
    track: Track = None,
    as_json: Json = False,
) -> None:
    """Measure this machine's steps per second."""
    from slipangle.cli import console
    from slipangle.cli.throughput import measure

    with console.Meter("Measuring"):
        figures = measure(
            task,
            num_envs,
            threads,
            seconds,
            **given(car=car, trailer=trailer, obstacles=obstacles, track=track),
        )
    if as_json:
        print_json(figures)
    else:
        console.show_figures(f"Throughput of {task}", figures)
