"""Learning curves, from the history that `train` leaves in a run folder."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slipangle.agents.comparison.curves import Curve, common_span
from slipangle.agents.training.run_folder import RunFolder
from slipangle.physics.common.archives import reading
from slipangle.physics.common.errors import InputError, check_choice, import_extra, shown
from slipangle.physics.common.files import existing_file, user_path
from slipangle.physics.tracks.track import Floats
from slipangle.plots.axes import COLOURS, add_legend, axes_for, colour, name_axes
from slipangle.plots.drives import listed, with_unit
from slipangle.plots.style import Axes, library

Run = str | os.PathLike[str]
Runs = Run | Sequence[Run] | Mapping[str, Run | Sequence[Run]]

HISTORY = "history.csv"
X_AXES = {"steps": ("steps", 1, "env steps"), "minutes": ("seconds", 60, "training time (minutes)")}
"""The column, what divides it, and the label."""
UNITS = {"_time_": "s", "speed_": "m/s", "progress_": "m", "distance_": "m", "ep_len_": "steps"}
"""By a part of the metric's name."""
FEW_POINTS = 30
"""A curve with no more than these, such as a validation's, shows each as a dot."""
DASHES = ("-", "--", ":", "-.")
"""They tell curves apart once the colours have run out."""


class Band(NamedTuple):
    along: Floats
    middle: Floats
    edges: Sequence[Floats]
    """The lower and the upper, or none."""


def learning_curves(
    runs: Runs, metric: str = "rollout/return_mean", *, x: str = "steps", ax: Axes = None
) -> Axes:
    """One figure of training runs, over "steps" or "minutes".

    Args:
        runs: A run folder or a list of them. Or a dict from labels to either, in which a list holds the
            seeds of one setting, and is drawn as their mean in a band from the least to the greatest.
        metric: A column of the runs' history.csv.
    """
    name = X_AXES[check_choice("x", x, X_AXES)][0]
    groups = [(label, [_read(run, name, metric) for run in seeds]) for label, seeds in _groups(runs)]
    bands = [_band(label, curves) for label, curves in groups]
    [axes] = axes_for(ax, (7.5, 4.2))
    lines = draw_bands(axes, bands, x, metric)
    add_legend(axes, lines, [f"{label} ({len(each)} runs)" if each[1:] else label for label, each in groups])
    return axes


def draw_bands(axes: Axes, bands: Sequence[Band], x: str, metric: str) -> list[Any]:
    """Returns the lines, for a legend."""
    (_, divisor, x_label), lines = X_AXES[x], []
    for index, (along, middle, edges) in enumerate(bands):
        along, shade, marker = along / divisor, colour(index), "o" if len(along) <= FEW_POINTS else ""
        dashes = DASHES[index // len(COLOURS) % len(DASHES)]
        lines += axes.plot(along, middle, color=shade, ls=dashes, linewidth=1.6, marker=marker, markersize=4)
        if edges:
            axes.fill_between(along, *edges, color=shade, alpha=0.2, lw=0)
    if x == "steps":
        axes.xaxis.set_major_formatter(library("ticker").EngFormatter(sep=""))
    axes.set_xlim(left=0)
    unit = next((unit for part, unit in UNITS.items() if part in metric), "")
    name_axes(axes, x_label, with_unit(metric.replace("/", ": "), unit))
    return lines


def _groups(runs: Runs) -> list[tuple[str, list[Path]]]:
    if isinstance(runs, Mapping):
        seeds = [[_history(run) for run in listed("runs", each)] for each in runs.values()]
        listed("runs", seeds)
        return list(zip(map(str, runs), seeds, strict=True))
    files = [_history(run) for run in listed("runs", runs)]
    folders = [file.resolve().parent for file in files]
    above = os.path.commonpath([folder.parent for folder in folders])
    return [(str(folder.relative_to(above)), [file]) for folder, file in zip(folders, files, strict=True)]


def _history(run: object) -> Path:
    if not isinstance(run, str | os.PathLike):
        raise InputError(f"run = {shown(run)} must be the path of a run folder")
    folder = user_path("run", run)
    fault = RunFolder(folder).history_fault() if os.path.isdir(folder) else None  # noqa: PTH112 (overlong names)
    if not (file := existing_file(HISTORY, folder) or existing_file(run)):
        not_a_run = f"{shown(os.fspath(run), 300)} holds no {HISTORY}; give a folder that `train` wrote"
        raise InputError(fault or not_a_run)
    if fault:
        warnings.warn(fault, stacklevel=1)
    return file


def _read(file: Path, along: str, metric: str) -> Curve:
    """The rows that have the metric: validations are rarer than rounds."""
    pandas = import_extra("pandas", "analysis")
    with reading(file, "history"):
        table = pandas.read_csv(file)
        places = table[along].to_numpy(float)
        values = table[check_choice("metric", metric, table.columns)].to_numpy(float)
        if not (known := np.isfinite(places) & np.isfinite(values)).any():
            raise InputError(f"has no value of {metric} yet")
    return places[known], values[known]


def _band(label: str, curves: list[Curve]) -> Band:
    along, values = common_span(curves)
    if not len(along):
        raise InputError(f"the runs of {shown(label)} cover no common span, so they have no mean")
    return Band(along, values.mean(axis=0), [values.min(axis=0), values.max(axis=0)] if curves[1:] else [])
