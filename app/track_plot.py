"""A track on one page: its plan, and its profiles along the way."""

from typing import Any

import numpy as np

from slipangle.physics import Track
from slipangle.plot_style import BLUE, FAINT, GREY, INK, MAX_TITLE, ORANGE, Axes, new_figure

PAGE_INCHES = (13.0, 7.5)


def draw(track: Track) -> Any:
    figure = new_figure(PAGE_INCHES)
    title = f"{track.name[:MAX_TITLE]}: {track.length:,.0f} m, {'closed' if track.closed else 'open'}"
    figure.suptitle(title, x=0.01, ha="left", size=20, weight="bold")
    profiles = {
        "Curvature (1/m, left is positive)": track.curvature,
        "Width (m)": track.width_left + track.width_right,
        "Height (m)": track.z,
        "Bank (degrees, left edge up)": np.degrees(track.bank),
    }
    grid = figure.add_gridspec(len(profiles), 2, width_ratios=[1.3, 1])
    _plan(figure.add_subplot(grid[:, 0], xlabel="x (m)", ylabel="y (m)"), track)
    for row, (label, values) in enumerate(profiles.items()):
        axes = figure.add_subplot(grid[row, 1], title=label, xlim=(0, track.length))
        # Rounded, or a constant's last bits would fill the axis.
        axes.plot(track.distance, values.round(6), color=BLUE, linewidth=1.2)
    axes.set_xlabel("distance (m)")
    return figure


def _plan(axes: Axes, track: Track) -> None:
    bands = (
        ("run-off", FAINT, track.runoff_left, track.runoff_right),
        ("kerb", ORANGE, track.kerb_left, track.kerb_right),
        ("road", GREY, 0.0, 0.0),
    )
    for label, colour, left, right in bands:
        outline = np.vstack(
            [track.points(track.width_left + left), track.points(-track.width_right - right)[::-1]]
        )
        axes.fill(outline[:, 0], outline[:, 1], color=colour, linewidth=0, label=label)
    heading = track.heading[0]
    axes.quiver(track.x[0], track.y[0], np.cos(heading), np.sin(heading), color=INK, scale=14, zorder=3)
    axes.plot(track.x[0], track.y[0], "o", color=INK, label="start")
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
