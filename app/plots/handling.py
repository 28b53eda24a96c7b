"""Plots of how a car handled: the grip that it used, and how it slid."""

import numpy as np

from slipangle.physics.packing.cars import STANDARD_GRAVITY
from slipangle.physics.tracks.track import Floats
from slipangle.plots.axes import add_legend, add_scale, axes_for, colour, coloured_line, name_axes
from slipangle.plots.drives import Drive, Drives, column, episode_of, labelled, series
from slipangle.plots.style import GREY, INK, Axes, library

CRAWL = 0.1
"""Below this share of a drive's top speed, the direction of travel says little about a slide."""
MAX_RINGS, ARROWS = 5, 12


def gg_diagram(drives: Drives, *, ax: Axes = None) -> Axes:
    """Forward against sideways acceleration, as the driver feels them. One drive is coloured by speed."""
    named = labelled(drives)
    clouds = [
        np.array([column(episode, "ay"), column(episode, "ax")]) / STANDARD_GRAVITY for _, episode in named
    ]
    [axes] = axes_for(ax, (6.4, 5.6))
    dots = {"s": 9, "linewidths": 0, "zorder": 2}
    if len(named) == 1:
        speed = series(named[0][1], "speed")
        add_scale(axes, axes.scatter(*clouds[0], c=speed.values, **dots), speed)
    else:
        drawn = [axes.scatter(*cloud, color=colour(i), alpha=0.6, **dots) for i, cloud in enumerate(clouds)]
        add_legend(axes, drawn, [label for label, _ in named], markerscale=2.5, handletextpad=0)
    _rings(axes, 1.08 * max(_reach(np.hypot(*np.hstack(clouds))), 0.1))
    name_axes(axes, "sideways acceleration (g), left is positive", "forward acceleration (g)")
    return axes


def phase_portrait(drive: Drive, signal: str = "speed", *, ax: Axes = None) -> Axes:
    """Yaw rate against body slip, coloured by any column. A held drift is a knot far from the middle."""
    episode = episode_of(drive)
    slip, yaw_rate, by = (series(episode, name) for name in ("slip_angle", "yaw_rate", signal))
    points, speed = np.column_stack([slip.values, yaw_rate.values]), column(episode, "speed")
    wraps = np.abs(np.diff(slip.values, prepend=slip.values[0])) > 180
    points[wraps | (speed < CRAWL * _reach(speed))] = np.nan
    [axes] = axes_for(ax, (7.2, 5.6))
    coloured_line(axes, points, by, 1.4)
    wide, high = (1.15 * max(_reach(values), 1.0) for values in points.T)
    axes.set(xlim=(-wide, wide), ylim=(-high, high))
    _cross(axes)
    _arrows(axes, points, np.array([wide, high]))
    corner = {"transform": axes.transAxes, "color": GREY, "style": "italic"}
    axes.text(0.02, 0.98, "turning left, tail out", ha="left", va="top", **corner)
    axes.text(0.98, 0.02, "turning right, tail out", ha="right", va="bottom", **corner)
    name_axes(axes, slip.label, yaw_rate.label)
    return axes


def _arrows(axes: Axes, points: Floats, scale: Floats) -> None:
    """Heads at equal steps along the line, which show the way that time runs."""
    lengths = np.nancumsum(np.hypot(*(np.diff(points, axis=0) / scale).T))
    if len(lengths) and lengths[-1] > 0:
        head = {"arrowstyle": "-|>", "color": INK, "linewidth": 0, "shrinkA": 0, "shrinkB": 0}
        for at in np.searchsorted(lengths, (np.arange(ARROWS) + 0.5) / ARROWS * lengths[-1]):
            axes.annotate("", points[at + 1], points[at], arrowprops=head, size=13)


def _reach(values: Floats) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0.0))


def _rings(axes: Axes, reach: float) -> None:
    """Circles of equal acceleration. The x axis runs backwards, so that left is on the left."""
    radii = library("ticker").MaxNLocator(MAX_RINGS, steps=[1, 2, 5, 10]).tick_values(0, reach)
    radii = radii[(radii > 0) & (radii <= reach)]
    for radius in radii:
        axes.add_artist(library("patches").Circle((0, 0), radius, fill=False, color=GREY, alpha=0.35))
    axes.locator_params(steps=[1, 2, 5, 10], nbins="auto")
    axes.set(xlim=(reach, -reach), ylim=(-reach, reach), aspect="equal")
    axes.grid(False)
    _cross(axes)


def _cross(axes: Axes) -> None:
    for line in axes.axhline, axes.axvline:
        line(0.0, color=GREY, linewidth=0.8, alpha=0.5, zorder=1)
