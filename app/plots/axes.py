"""What the public plots share: their axes, colour scales and legends."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.tracks.track import Floats
from slipangle.plots.drives import Series
from slipangle.plots.style import BLUE, FAINT, GREY, INK, MAX_TITLE, ORANGE, STYLE, Axes, library, literal

COLOURS = (BLUE, ORANGE, "#2a9d6f", "#b5449a", "#7a5c3a", "#3bb0c9", "#c9a800", INK)
MAX_LEVELS = 12
"""A signal with no more whole values than this, such as the gear, gets one colour for each."""
SIGNED_SHARE = 0.2
"""A signal that goes this share of its reach to both sides of zero gets a scale centred there."""


def axes_for(given: Any, inches: tuple[float, float], count: int = 1) -> list[Axes]:
    """The user's Axes as they are, or new ones in our style, one above the other."""
    if given is not None:
        found = list(np.ravel(np.array(given, object)))
        if len(found) != count or not all(isinstance(each, library("axes").Axes) for each in found):
            wanted = "one Matplotlib Axes" if count == 1 else f"{count} Matplotlib Axes, one for each signal"
            raise InputError(f"ax = {shown(given)} must be {wanted}")
        return found
    pyplot = library("pyplot")
    # Outside the context, which would undo what a notebook sets up on its first figure.
    figure = pyplot.figure(figsize=inches, layout="constrained")
    with pyplot.rc_context(STYLE):
        made = list(figure.subplots(count, sharex=True, squeeze=False).ravel())
    for axes in made:
        axes.tick_params(colors=GREY, grid_color=FAINT, labelsize=STYLE["font.size"])
    return made


def name_axes(axes: Axes, x: str | None, y: str, title: str | None = None) -> None:
    literal(axes.set_ylabel(y))
    if x is not None:
        literal(axes.set_xlabel(x))
    if title is not None:
        literal(axes.set_title(title, loc="left", size="medium", weight="bold"))


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def add_legend(
    axes: Axes, handles: Sequence[Any], labels: Sequence[str], longest: int | None = MAX_TITLE, **options: Any
) -> None:
    """Above the axes, where it hides nothing."""
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3, "borderaxespad": 0.2}
    legend = axes.legend(handles, ["label"] * len(handles), frameon=False, **place | options)
    # Set afterwards, as Matplotlib drops a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label[:longest])
        literal(text)


def coloured_line(axes: Axes, points: Floats, by: Series, width: float) -> None:
    """Each stretch takes the colour of the state that it leads to. NaN in `points` breaks the line."""
    stretches = np.stack([points[:-1], points[1:]], axis=1)
    line = library("collections").LineCollection(stretches, linewidths=width, capstyle="round", zorder=2)
    line.set(array=by.values[1:], snap=False)
    axes.add_collection(line, autolim=False)
    axes.update_datalim(points[drawn := np.isfinite(points).all(axis=1)])
    axes.autoscale_view()
    add_scale(axes, line, by._replace(values=by.values[drawn]))


def add_scale(axes: Axes, drawn: Any, by: Series) -> None:
    """Choose the colours that suit the values, and explain them in a bar."""
    known = by.values[np.isfinite(by.values)]
    low, high = (known.min(), known.max()) if known.size else (0.0, 0.0)
    reach, colours, ticks = max(-low, high), library("colors"), None
    if high - low < MAX_LEVELS and not (known % 1).any():
        ticks = np.arange(low, high + 1)
        drawn.set_cmap(colours.ListedColormap(library("cm").viridis(np.linspace(0.1, 0.9, len(ticks)))))
        drawn.set_clim(low - 0.5, high + 0.5)
    elif min(-low, high) > SIGNED_SHARE * reach:
        drawn.set_cmap(colours.LinearSegmentedColormap.from_list("signed", [BLUE, "#b9bfc9", "#d1451b"]))
        drawn.set_clim(-reach, reach)
    else:
        drawn.set(cmap="viridis", clim=(low, high))
    bar = axes.figure.colorbar(drawn, ax=axes, ticks=ticks, shrink=0.8, aspect=30, pad=0.02)
    bar.outline.set_visible(False)
    ink = axes.yaxis.label.get_color()
    bar.ax.tick_params(colors=ink)
    bar.set_label(by.label, color=ink)
    literal(bar.ax.yaxis.label)
