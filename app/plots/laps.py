"""Plots over a track: where a signal was high, how it ran with distance, and where time went."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slipangle.envs import RecordedEpisode
from slipangle.physics import Track
from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.track import Floats
from slipangle.plots.axes import add_legend, axes_for, colour, coloured_line, name_axes
from slipangle.plots.drives import Drive, Drives, column, episode_of, labelled, listed, series, stations
from slipangle.plots.style import BLUE, FAINT, GREY, INK, MAX_TITLE, ORANGE, Axes, library
from slipangle.plots.terrain_page import show_relief

DISTANCE = "distance along the track (m)"
MARGIN = 3.0
"""Car lengths of ground that a map shows around the drive."""


def track_map(drive: Drive, signal: str = "speed", *, ax: Axes = None) -> Axes:
    """The line driven, seen from above and coloured by any column of the recording."""
    episode = episode_of(drive)
    values, track = series(episode, signal), episode.track
    points = np.column_stack([column(episode, "x"), column(episode, "y")])
    [axes] = axes_for(ax, (8.0, 6.0))
    margin = MARGIN * episode.shape.body_size[0]
    axes.update_datalim(window := [np.nanmin(points, axis=0) - margin, np.nanmax(points, axis=0) + margin])
    (_show_road if isinstance(track, Track) else _show_terrain)(axes, episode, window)
    coloured_line(axes, points, values, 3.0)
    _mark_start(axes, points[0], column(episode, "yaw")[0])
    axes.set_aspect("equal", adjustable="datalim")
    axes.grid(False)
    name_axes(axes, "x (m)", "y (m)", track.name[:MAX_TITLE])
    return axes


def _show_road(axes: Axes, episode: RecordedEpisode, window: list[Floats]) -> None:
    track = episode.track
    outline = np.vstack([track.points(track.width_left), track.points(-track.width_right)[::-1]])[:, :2]
    axes.add_artist(library("patches").Polygon(outline, facecolor=FAINT, linewidth=0, zorder=1))


def _show_terrain(axes: Axes, episode: RecordedEpisode, window: list[Floats]) -> None:
    show_relief(axes, episode.track, window=window)
    if "goal" in episode.signals:
        axes.plot(*np.unique(episode.signals["goal"], axis=0).T, "*", color=ORANGE, markersize=13, zorder=3)


def traces(
    drives: Drives, signals: str | Sequence[str] = ("speed", "throttle", "brake", "steer"), *, ax: Any = None
) -> Any:
    """Columns of one or several drives over distance.

    `ax` and the result are one Axes if `signals` is one name, and otherwise a list with one for each.
    """
    named, names = labelled(drives), listed("signals", signals)
    panels = [[series(episode, name) for _, episode in named] for name in names]
    along = DISTANCE if isinstance(named[0][1].track, Track) else "distance driven (m)"
    every_axes = axes_for(ax, (10.0, 1.4 + 1.5 * len(names)), len(names))
    for axes, panel in zip(every_axes, panels, strict=True):
        lines = [
            axes.plot(stations(episode), each.values, color=colour(index), linewidth=1.3)[0]
            for index, ((_, episode), each) in enumerate(zip(named, panel, strict=True))
        ]
        axes.margins(x=0)
        name_axes(axes, along if axes is every_axes[-1] else None, panel[0].label)
    if len(named) > 1:
        add_legend(every_axes[0], lines, [label for label, _ in named])
    if ax is None:
        every_axes[0].figure.align_ylabels()
    return every_axes[0] if isinstance(signals, str) else every_axes


def time_delta(drive: Drive, reference: Drive, *, ax: Axes = None) -> Axes:
    """How far `drive` falls behind `reference` in time, over the stretch of track that both cover."""
    distance, lost = _time_lost(episode_of(drive), episode_of(reference))
    [axes] = axes_for(ax, (10.0, 3.4))
    axes.plot(distance, lost, color=INK, linewidth=1.4)
    axes.axhline(0.0, color=GREY, linewidth=0.8)
    for side, shade in (lost > 0, ORANGE), (lost < 0, BLUE):
        axes.fill_between(distance, lost, where=side, interpolate=True, color=shade, alpha=0.3, linewidth=0)
    axes.margins(x=0)
    verdict = f"{abs(lost[-1]):.2f} s {'lost' if lost[-1] > 0 else 'gained'}"
    name_axes(axes, DISTANCE, "behind the reference (s)", f"{verdict} over {np.ptp(distance):,.0f} m")
    return axes


def _time_lost(drive: RecordedEpisode, reference: RecordedEpisode) -> tuple[Floats, Floats]:
    if not (isinstance(drive.track, Track) and isinstance(reference.track, Track)):
        raise InputError("time_delta compares drives along a track, and a terrain has no route; use traces")
    if not _same_line(track := drive.track, reference.track):
        raise InputError(f"drive and reference must share a track; they are on {track} and {reference.track}")
    (ours, our_times), (theirs, their_times) = _arrivals(drive), _arrivals(reference)
    if track.closed:
        ours = ours + track.length * round((theirs[0] - ours[0]) / track.length)
    distance = np.union1d(ours, theirs)
    distance = distance[(distance >= max(ours[0], theirs[0])) & (distance <= min(ours[-1], theirs[-1]))]
    if len(distance) < 2:
        spans = " and ".join(f"{each[0]:,.0f} to {each[-1]:,.0f} m" for each in (ours, theirs))
        raise InputError(f"drive and reference must share a stretch of track; they cover {spans}")
    lost = np.interp(distance, ours, our_times) - np.interp(distance, theirs, their_times)
    return distance, lost - lost[0]


def _arrivals(episode: RecordedEpisode) -> tuple[Floats, Floats]:
    """The distances that were new ground, and when the car reached them."""
    reached = np.fmax.accumulate(stations(episode))
    new = np.diff(reached, prepend=-np.inf) > 0
    return reached[new], column(episode, "time")[new]


def _same_line(one: Track, other: Track) -> bool:
    return np.array_equal(one.x, other.x) and np.array_equal(one.y, other.y)


def _mark_start(axes: Axes, point: Floats, yaw: float) -> None:
    arrowhead = np.array([1, -0.8 + 0.7j, -0.4, -0.8 - 0.7j, 1]) * np.exp(1j * yaw)
    marker = np.column_stack([arrowhead.real, arrowhead.imag])
    [start] = axes.plot(
        *point, marker=marker, markersize=13, color=INK, markeredgecolor="white", linestyle=""
    )
    add_legend(axes, [start], ["start"], loc="lower right", bbox_to_anchor=(1, 1), handletextpad=0)
