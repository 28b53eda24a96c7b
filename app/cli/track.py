"""The `track` command. It imports what it needs when it runs, so that `--help` is quick."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from slipangle.physics import Track

STRAIGHT = 1e-6
"""1/m of curvature under which a track has no bend."""


def track(
    source: Annotated[str, Argument(metavar="TRACK", help="A name or a track file.", show_default=False)],
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw one page: PNG, SVG or PDF.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save it as loaded, to an .npz file.")] = None,
    width: Annotated[float | None, Option(metavar="M", help="Road width, in place of the file's.")] = None,
    scale: Annotated[float, Option(metavar="S", help="Multiplies every length in the file.")] = 1.0,
    reverse: Annotated[bool, Option("--reverse", help="Drive the file the other way.")] = False,
    closed: Annotated[
        bool | None,
        Option("--closed/--open", help="Whether the end joins the start.", show_default="the points decide"),
    ] = None,
    runoff: Annotated[float | None, Option(metavar="M", help="From each edge to its wall.")] = None,
    columns: Annotated[str | None, Option(metavar="NAMES", help="For a table, such as x,y,speed.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, in SI units.")] = False,
) -> None:
    """Check and describe a track, and list what loading it repaired."""
    from slipangle.cli import console
    from slipangle.physics import InputError, load_track
    from slipangle.physics.terrains.loading import is_terrain_name
    from slipangle.plots import style, track_page

    if is_terrain_name(source):
        raise InputError(f"{source!r} is a terrain; use `slipangle terrain {source}`")
    loaded = load_track(
        source, width=width, scale=scale, reverse=reverse, closed=closed, runoff=runoff, columns=columns
    )
    figures = describe(loaded)
    if plot:
        style.page(plot, track_page.draw)(loaded)
    if save:
        loaded.save(save)
    if as_json:
        print(json.dumps({"track": loaded.name, **figures, "repairs": loaded.notes}, allow_nan=False))
    else:
        console.show_figures(loaded.name, figures | {"repairs": "\n".join(loaded.notes) or None})
        for path in filter(None, (plot, save)):
            print("Wrote", path)


def describe(road: "Track") -> dict[str, Any]:
    width, curvature = road.width_left + road.width_right, float(abs(road.curvature).max())
    return {
        "length": road.length,
        "closed": bool(road.closed),
        "width_min": float(width.min()),
        "width_max": float(width.max()),
        "elevation_range": float(road.z.max() - road.z.min()),
        "radius_min": 1.0 / curvature if curvature > STRAIGHT else None,
        "patches": len(road.patches),
    }
