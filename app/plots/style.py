"""What all plots share: their style, users' text, and writing a page to a file."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from slipangle.physics.common.errors import InputError, import_extra, legible, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.common.writing import prepare, replacing

Axes = Any
"""Matplotlib's, which is optional and so is not imported for its types."""

SUFFIXES = (".png", ".svg", ".pdf")
DPI = 130
MAX_TITLE = 60
REGULAR = 400
"""The one weight that nearly every font has."""
LAST_FONT = "Last Resort"
"""Comes with Matplotlib, and has for any letter a box that shows its script."""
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


def library(module: str) -> Any:
    return import_extra(f"matplotlib.{module}", "analysis")


def literal(label: Any) -> None:
    """Make a Matplotlib Text show a user's words: never as mathtext, and in fonts that have the letters."""
    label.set(text=legible(label.get_text()), parse_math=False)
    own = library("font_manager").findfont(label.get_fontproperties())
    if lacking := _lacking(own, frozenset(label.get_text()) - {"\n"}):
        label.set(family=[*label.get_fontfamily(), *_families_with(lacking)], weight=REGULAR)


def _lacking(font_file: str, letters: frozenset[str]) -> frozenset[str]:
    font = library("font_manager").get_font(font_file)
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))


def _families_with(letters: frozenset[str]) -> Iterator[str]:
    installed = library("font_manager").fontManager.ttflist
    for font in sorted(installed, key=lambda font: (LAST_FONT in font.name, font.name)):
        if letters and (font.style, font.weight) == ("normal", REGULAR):
            with suppress(OSError, RuntimeError):  # Matplotlib's list outlives a font that is removed.
                if (rest := _lacking(font.fname, letters)) != letters:
                    letters = rest
                    yield font.name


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
    figure = library("figure").Figure(inches, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.12)
    return figure
