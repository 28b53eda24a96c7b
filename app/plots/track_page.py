"""A track on one page: its plan, and its profiles along the way."""

from typing import Any

import numpy as np

from slipangle.physics import SURFACE_NAMES, Patch, Track
from slipangle.physics.tracks.track import CONE_COLOURS, Floats, barrier_ends
from slipangle.plots.style import BLUE, FAINT, GREY, INK, MAX_TITLE, ORANGE, Axes, literal, new_figure

PAGE_INCHES = (13.0, 7.5)
COLOURS = {
    "run-off": FAINT,
    "asphalt": GREY,
    "kerb": ORANGE,
    "grass": "#7fb069",
    "gravel": "#d2b984",
    "ice": "#a5dcf0",
    "ramp or step": BLUE,
    "gap": "#c22f3e",
}
CONES = {"blue": BLUE, "yellow": "#f5d020", "orange": ORANGE, "big_orange": ORANGE, "unknown": "white"}
BESIDE = 1e-4
"""m to each side of a patch's end at which the height is drawn, so that its face stands upright."""


def draw(track: Track) -> Any:
    figure = new_figure(PAGE_INCHES)
    title = f"{track.name[:MAX_TITLE]}: {track.length:,.0f} m, {'closed' if track.closed else 'open'}"
    literal(figure.suptitle(title, x=0.01, ha="left", size=20, weight="bold"))
    profiles = {
        "Curvature (1/m, left is positive)": (track.distance, track.curvature),
        "Width (m)": (track.distance, track.width_left + track.width_right),
        "Height (m)": _heights(track),
        "Bank (degrees, left edge up)": (track.distance, np.degrees(track.bank)),
    }
    grid = figure.add_gridspec(len(profiles), 2, width_ratios=[1.3, 1])
    _plan(figure.add_subplot(grid[:, 0], xlabel="x (m)", ylabel="y (m)"), track)
    for row, (label, (distance, values)) in enumerate(profiles.items()):
        axes = figure.add_subplot(grid[row, 1], title=label, xlim=(0, track.length))
        # Rounded, or a constant's last bits would fill the axis.
        axes.plot(distance, values.round(6), color=BLUE, linewidth=1.2)
    axes.set_xlabel("distance (m)")
    return figure


def _heights(track: Track) -> tuple[Floats, Floats]:
    ends = np.array([(patch.start, patch.start + patch.length) for patch in track.patches]) % track.length
    distance = np.union1d(track.distance, [ends - BESIDE, ends + BESIDE])
    return distance, track.ground_height(distance)


def _plan(axes: Axes, track: Track) -> None:
    left, right = track.width_left, -track.width_right
    walls = left + track.runoff_left, right - track.runoff_right
    _fill(axes, track, "run-off", track.distance, *walls)
    for start, end, surface in _runs(track):
        distance = track.distance[start : end + 1]
        _fill(axes, track, "kerb", distance, left + track.kerb_left, left)
        _fill(axes, track, "kerb", distance, right, right - track.kerb_right)
        _fill(axes, track, surface, distance, left, right)
    for patch in track.patches:
        if kind := _kind(patch):
            sides = (np.clip(side, walls[1], walls[0]) for side in (patch.left, patch.right))
            _fill(axes, track, kind, _along(track, patch), *sides)
    mark_barriers(axes, track)
    if len(track.cones):
        colours = [CONES[CONE_COLOURS[int(kind)]] for kind in track.cones[:, 2]]
        axes.scatter(*track.cones[:, :2].T, 16, colours, edgecolors=INK, linewidths=0.3, label="cone")
    mark_start(axes, track)
    axes.set_aspect("equal", adjustable="datalim")
    entries = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    axes.legend(entries.values(), entries.keys(), loc="lower left", bbox_to_anchor=(0, 1), ncols=5)


def _runs(track: Track) -> list[tuple[int, int, str]]:
    """The first and last sample of each stretch of one surface, and its name."""
    starts = [0, *(1 + np.flatnonzero(np.diff(track.surface[:-1]))).tolist()]
    ends = [*starts[1:], len(track.surface) - 1]
    return [
        (start, end, SURFACE_NAMES[track.surface[start]]) for start, end in zip(starts, ends, strict=True)
    ]


def _kind(patch: Patch) -> str | None:
    return (
        "gap" if patch.depth else "ramp or step" if patch.start_height or patch.end_height else patch.surface
    )


def _along(track: Track, patch: Patch) -> Floats:
    distance = patch.start + np.linspace(0.0, patch.length, 2 + int(patch.length / track.spacing))
    return distance % track.length if track.closed else distance


def _fill(axes: Axes, track: Track, kind: str, distance: Floats, left: Floats, right: Floats) -> None:
    """Colour the ground at some distances, between two offsets that are given for every sample."""
    if not (left > right).any():
        return
    x, y, heading, left, right = (
        np.interp(distance, track.distance, values)
        for values in (track.x, track.y, track.heading, left, right)
    )
    sides = x + 1j * y + 1j * np.exp(1j * heading) * np.array([left, right])
    outline = np.append(sides[0], sides[1, ::-1])
    axes.fill(outline.real, outline.imag, color=COLOURS[kind], linewidth=0, label=kind)


def mark_start(axes: Axes, track: Track) -> None:
    heading = track.heading[0]
    axes.quiver(track.x[0], track.y[0], np.cos(heading), np.sin(heading), color=INK, scale=14, zorder=3)
    axes.plot(track.x[0], track.y[0], "o", color=INK, label="start")


def mark_barriers(axes: Axes, track: Track) -> None:
    if len(ends := barrier_ends(track)):
        line = np.insert(ends, 2, complex(np.nan, np.nan), axis=1).ravel()
        axes.plot(line.real, line.imag, color=INK, linewidth=0.8, label="wall")
