"""What the commands' plots share: their style, and writing them to a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from slipangle.physics.common.errors import InputError, import_extra, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.common.writing import prepare, replacing

Axes = Any
"""Matplotlib's, which is optional and so is not imported for its types."""

SUFFIXES = (".png", ".svg", ".pdf")
DPI = 130
MAX_TITLE = 60
BLUE, ORANGE, INK, GREY, FAINT = "#1f66b3", "#e0701a", "#1c2430", "#667080", "#e4e7ec"
STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.formatter.useoffset": False,
    "font.size": 9.5,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 2.0,
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
}


def page(name: Path, draw: Callable[..., Any]) -> Callable[..., None]:
    """Check at once that the page can be written, and give the function that draws and saves it."""
    if (path := user_path("plot", name)).suffix.lower() not in SUFFIXES:
        raise InputError(f"plot = {shown(str(name))} must end in one of {', '.join(SUFFIXES)}")
    matplotlib = import_extra("matplotlib", "analysis")
    prepare(path)

    def save(*subject: Any) -> None:
        with matplotlib.rc_context(STYLE), replacing(path) as file:
            draw(*subject).savefig(file, format=path.suffix[1:].lower(), dpi=DPI)

    return save


def new_figure(inches: tuple[float, float]) -> Any:
    figure = import_extra("matplotlib.figure", "analysis").Figure(inches, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.12)
    return figure
