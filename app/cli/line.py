"""The `line` command. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slipangle.cli.options import Json, print_json


def line(
    track: Annotated[str, Argument(metavar="TRACK", help="A name or a track file.", show_default=False)],
    car: Annotated[str, Option(metavar="NAME|FILE", help="A preset or a TOML car file.")] = "roadster",
    out: Annotated[Path | None, Option(metavar="CSV", help="Write the line and its speeds.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw one page: PNG, SVG or PDF.")] = None,
    as_json: Json = False,
) -> None:
    """Find the quickest line round a track, with its speeds and lap time."""
    from slipangle.cli import console
    from slipangle.physics import InputError, racing_line
    from slipangle.plots import line_page, style

    if out and out.resolve() in (Path(car).resolve(), plot and plot.resolve()):
        raise InputError(f"--out {out} is also the car's file or the plot; write the line to another")
    draw = style.page(plot, line_page.draw) if plot else None
    found = racing_line(track, car)
    if out:
        found.save(out)
    if draw:
        draw(found)
    figures = {
        "lap_time": found.lap_time,
        "length": found.length,
        "speed_min": float(found.speed.min()),
        "speed_mean": found.length / found.lap_time,
        "speed_max": float(found.speed.max()),
    }
    if as_json:
        print_json(
            {"track": found.track.name, "car": found.car.name, "closed": bool(found.track.closed)} | figures
        )
    else:
        start = "a flying lap" if found.track.closed else "from rest"
        console.show_figures(f"The quickest line of {found.car.name} on {found.track.name}, {start}", figures)
        for path in filter(None, (out, plot)):
            print("Wrote", path)
