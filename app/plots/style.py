"""What the commands' plots share: their style, and writing them to a file."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from slipangle.physics.common.archives import replacing
from slipangle.physics.common.errors import InputError, import_extra, shown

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


@contextmanager
def page(path: Path, draw: Callable[..., Any]) -> Iterator[Callable[..., None]]:
    """Check at once that the page can be written, and give the function that draws and saves it."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"plot = {shown(str(path))} must end in one of {', '.join(SUFFIXES)}")
    matplotlib = import_extra("matplotlib", "analysis")
    with ExitStack() as stack:
        try:
            if path.is_dir():
                raise InputError(f"cannot write the plot {path}: it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(replacing(path))
        except OSError as error:
            reason = f"{error.filename} is a file" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"cannot write the plot {path}: {reason}") from None
        stack.enter_context(matplotlib.rc_context(STYLE))
        yield lambda *subject: draw(*subject).savefig(file, format=path.suffix[1:].lower(), dpi=DPI)


def new_figure(inches: tuple[float, float]) -> Any:
    figure = import_extra("matplotlib.figure", "analysis").Figure(inches, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.12)
    return figure
