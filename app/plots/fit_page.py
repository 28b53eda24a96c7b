"""A fit on one page: the fitted car and the spec sheet against the log, on the part that was not fitted."""

import math
from typing import Any

import numpy as np

from slipangle.physics import CarFit
from slipangle.physics.fitting.pieces import SECONDS
from slipangle.physics.fitting.scoring import Trace
from slipangle.plots.style import BLUE, FAINT, GREY, MAX_TITLE, ORANGE, Axes, literal, new_figure

SIGNALS = {
    "yaw_rate": ("Yaw rate", "deg/s", math.degrees(1)),
    "slip_angle": ("Slip angle", "deg", math.degrees(1)),
    "ay": ("Sideways acceleration", "m/s2", 1.0),
    "speed": ("Speed, by the pedals", "m/s", 1.0),
    "ax": ("Forward acceleration, by the pedals", "m/s2", 1.0),
}
"""A label, and the unit in which people read it with its scale."""
LOG_GREY = "#a3a9b3"
MOST_PIECES, MOST_DOTS = 16, 4000
WIDTH, ROW_HEIGHT = 14.0, 2.5
"""Inches."""


def draw(fit: CarFit) -> Any:
    traces, before = fit._traces
    figure = new_figure((WIDTH, 0.8 + ROW_HEIGHT * max(len(traces), 1.6)))
    title = f"{fit.car.name[:MAX_TITLE]}, on {fit.seconds_scored:g} s that were not fitted"
    literal(figure.suptitle(title, x=0.01, ha="left", size=20, weight="bold"))
    rows = figure.subplots(len(traces), 2, width_ratios=[4.5, 1], squeeze=False)
    for (pieces, dots), (name, trace) in zip(rows, traces.items(), strict=True):
        label, unit, scale = SIGNALS[name]
        fitted, sheet = trace.rmse * scale, before[name].rmse * scale
        pieces.set_title(f"{label} ({unit}): RMS error {fitted:.2f}, and {sheet:.2f} by the spec sheet")
        _pieces(pieces, trace, before[name], scale)
        _dots(dots, trace, scale)
    rows[0, 0].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=3)
    rows[-1, 0].set_xlabel(f"open-loop pieces of {SECONDS:g} s, from all over the log, laid end to end (s)")
    return figure


def _pieces(axes: Axes, trace: Trace, before: Trace, scale: float) -> None:
    piece, time, logged = trace.logged
    chosen = np.unique(piece)
    chosen = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), MOST_PIECES)).round().astype(int)]
    lines = (
        (logged, "log", LOG_GREY, 2.0),
        (before.model, "spec sheet", ORANGE, 0.9),
        (trace.model, "fitted", BLUE, 1.3),
    )
    for place, number in enumerate(chosen):
        inside = piece == number
        axes.axvline(place * SECONDS, color=FAINT, linewidth=1.0, zorder=0)
        for values, label, colour, width in lines:
            style = {"color": colour, "linewidth": width, "label": None if place else label}
            axes.plot(place * SECONDS + time[inside], scale * values[inside], **style)
    axes.set(xlim=(0, len(chosen) * SECONDS), ylim=_limits(trace, scale))
    axes.set_xticks(SECONDS * np.arange(len(chosen) + 1))
    axes.grid(axis="x", visible=False)


def _dots(axes: Axes, trace: Trace, scale: float) -> None:
    every, limits = -(-len(trace.model) // MOST_DOTS), _limits(trace, scale)
    axes.plot(limits, limits, color=GREY, linewidth=0.8)
    points = scale * trace.logged.values[::every], scale * trace.model[::every]
    axes.scatter(*points, s=3, color=BLUE, alpha=0.35, linewidths=0, rasterized=True)
    axes.set(xlim=limits, ylim=limits, xlabel="log", ylabel="fitted")


def _limits(trace: Trace, scale: float) -> tuple[float, float]:
    """Those of the log and the fitted car. A car that spins leaves them."""
    logged = trace.logged.values
    model = np.clip(trace.model, logged.min() - np.ptp(logged) / 2, logged.max() + np.ptp(logged) / 2)
    low, high = scale * min(logged.min(), model.min()), scale * max(logged.max(), model.max())
    margin = 0.08 * (high - low) + 1e-6
    return low - margin, high + margin
