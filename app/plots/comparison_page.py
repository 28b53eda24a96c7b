"""The page of `slipangle compare`: each group's learning curve, with a panel for each env."""

import textwrap
from typing import Any

import numpy as np

from slipangle.agents.comparison.results import by_env
from slipangle.agents.recipes.base import Figures
from slipangle.physics.common.errors import InputError
from slipangle.plots.axes import add_legend
from slipangle.plots.learning import Band, draw_bands
from slipangle.plots.style import Axes, literal, new_figure

WIDTH, PANEL_HEIGHT, LINE_HEIGHT = 7.5, 3.8, 0.21
"""Inches."""
LABEL_LETTERS = 72


def draw(results: Figures) -> Any:
    if not (panels := by_env(group for group in results["groups"] if group["curve"])):
        raise InputError(f"no group has a curve of {results['metric']} to plot; choose another --metric")
    lines = [sum(_label(group).count("\n") + 1 for group in groups) for groups in panels.values()]
    heights = PANEL_HEIGHT + LINE_HEIGHT * np.array(lines)
    figure = new_figure((WIDTH, heights.sum()))
    parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights).ravel()
    for part, (env_id, groups) in zip(parts, panels.items(), strict=True):
        method = f"interquartile mean, with its {results['confidence']:.0%} bootstrap interval"
        literal(part.suptitle(f"{env_id}: {method}", x=0.02, ha="left", size="medium", weight="bold"))
        _panel(part.subplots(), groups, results["over"], results["metric"])
    return figure


def _panel(axes: Axes, groups: list[Figures], over: str, metric: str) -> None:
    bands = [_band(group["curve"], over) for group in groups]
    lines = draw_bands(axes, bands, "steps" if over == "steps" else "minutes", metric)
    add_legend(axes, lines, [*map(_label, groups)], longest=None, ncols=1)


def _band(points: list[Figures], over: str) -> Band:
    along, middle, *edges = (np.array([each[key] for each in points]) for key in (over, "iqm", "low", "high"))
    return Band(along, middle, edges if points[0]["runs"] > 1 else [])


def _label(group: Figures) -> str:
    count = group["curve"][0]["runs"]
    return textwrap.fill(f"{group['label']} ({count} run{'s' * (count > 1)})", LABEL_LETTERS)
