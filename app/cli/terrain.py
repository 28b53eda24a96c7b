"""The `terrain` command. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slipangle.cli.options import Json, print_json


def terrain(
    source: Annotated[
        str,
        Argument(
            metavar="TERRAIN", help="A name, a grey image, an .npy or a saved file.", show_default=False
        ),
    ],
    spacing: Annotated[float | None, Option(metavar="M", help="Between two pixels or points.")] = None,
    height: Annotated[float | None, Option(metavar="M", help="From black up to white.")] = None,
    surface: Annotated[str | None, Option(metavar="NAME", help="Of all of it.", show_default="grass")] = None,
    smoothing: Annotated[float | None, Option(metavar="M", help="The deviation of a blur.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw its map: PNG, SVG or PDF.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save it to an .npz file, for --track.")] = None,
    as_json: Json = False,
) -> None:
    """Check and describe a terrain, or make one from an image or an array."""
    import numpy as np

    from slipangle.cli import console
    from slipangle.physics import load_terrain
    from slipangle.plots import style, terrain_page

    loaded = load_terrain(source, spacing=spacing, height=height, surface=surface, smoothing=smoothing)
    slopes = (np.diff(loaded.heights, axis=axis) / loaded.spacing for axis in (0, 1))
    figures = {
        "size_x": loaded.size[0],
        "size_y": loaded.size[1],
        "spacing": loaded.spacing,
        "elevation_range": float(np.ptp(loaded.heights)),
        "slope_rms": float(np.sqrt(sum(np.mean(each**2) for each in slopes))),
    }
    if plot:
        style.page(plot, terrain_page.draw)(loaded)
    if save:
        loaded.save(save)
    if as_json:
        print_json({"terrain": loaded.name} | figures)
    else:
        console.show_figures(loaded.name, figures)
        for path in filter(None, (plot, save)):
            print("Wrote", path)
