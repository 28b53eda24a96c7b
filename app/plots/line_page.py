"""A racing line on one page: its plan coloured by speed, and its profiles along the way."""

from typing import Any

import numpy as np

from slipangle.physics import RacingLine
from slipangle.plots.style import BLUE, FAINT, GREY, MAX_TITLE, ORANGE, Axes, library, literal, new_figure
from slipangle.plots.track_page import PAGE_INCHES, mark_barriers, mark_start


def draw(line: RacingLine) -> Any:
    figure, track = new_figure(PAGE_INCHES), line.track
    title = f"{line.car.name[: MAX_TITLE // 2]} on {track.name[: MAX_TITLE // 2]}: {line.lap_time:.2f} s"
    literal(figure.suptitle(title, x=0.01, ha="left", size=20, weight="bold"))
    grid = figure.add_gridspec(3, 2, width_ratios=[1.5, 1])
    _plan(figure.add_subplot(grid[:, 0], xlabel="x (m)", ylabel="y (m)"), line)
    speed, acceleration, offset = (
        figure.add_subplot(grid[row, 1], title=label, xlim=(0, line.length))
        for row, label in enumerate(("Speed (m/s)", "Acceleration (m/s²)", "Offset on the road (m)"))
    )
    speed.plot(line.distance, line.speed.round(3), color=BLUE, linewidth=1.2)
    _accelerations(acceleration, line)
    offset.fill_between(line.distance, -track.width_right, track.width_left, color=FAINT)
    offset.plot(line.distance, line.offset, color=BLUE, linewidth=1.2)
    offset.set_xlabel("distance along the line (m)")
    return figure


def _plan(axes: Axes, line: RacingLine) -> None:
    track, points = line.track, np.column_stack([line.x, line.y])
    for edge in (track.width_left, -track.width_right):
        axes.plot(*track.points(edge)[:, :2].T, color=GREY, linewidth=0.5)
    pieces = np.stack([points[:-1], points[1:]], axis=1)
    colours = {"array": line.speed[1:].round(3), "cmap": "viridis"}
    drawn = library("collections").LineCollection(
        pieces, linewidth=1.6, capstyle="round", zorder=2.5, **colours
    )
    axes.figure.colorbar(axes.add_collection(drawn), label="speed (m/s)", location="bottom", aspect=50)
    mark_barriers(axes, track)
    mark_start(axes, track)
    axes.set_aspect("equal", adjustable="datalim")


def _accelerations(axes: Axes, line: RacingLine) -> None:
    axes.plot(line.distance, line.speed**2 * line.curvature, color=BLUE, linewidth=1.0, label="left")
    axes.plot(line.distance, np.gradient(line.speed, line.time), color=ORANGE, linewidth=1.0, label="forward")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2)
