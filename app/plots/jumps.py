"""A jump from the side: the ground, the flight, and the car's attitude along it."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from slipangle.envs import RecordedEpisode
from slipangle.physics.common.errors import InputError, check_integer
from slipangle.physics.tracks.track import Floats, Track
from slipangle.plots.axes import axes_for, name_axes
from slipangle.plots.drives import Drive, column, episode_of, stations
from slipangle.plots.style import BLUE, FAINT, GREY, INK, ORANGE, Axes

Indices = NDArray[np.intp]

MIN_FLIGHT = 0.2
"""s. Anything shorter is a bump."""
RUN_UP = 0.4
"""s shown before the take-off and after the landing."""
PAGE_WIDTH, MAX_HEIGHT, TEXT_HEIGHT = 11.0, 4.5, 1.0
"""Inches."""
GROUND_SAMPLES = 2000
CAR_SPACING = 1.5
"""Car lengths between the drawings of the car."""
NOSE_DOT = 0.06
"""Its radius, in car lengths."""
CORNERS = np.array(list(np.ndindex(2, 2, 2))) - 0.5
_TURN = np.linspace(0, 2 * np.pi, 24)
RIM = np.column_stack([np.cos(_TURN), 0 * _TURN, np.sin(_TURN)])


def jump_trajectory(drive: Drive, flight: int | None = None, *, ax: Axes = None) -> Axes:
    """One flight of at least 0.2 s: by default the longest, or else by its number, from 0."""
    episode = episode_of(drive)
    off, down = _chosen_flight(episode, flight)
    position = np.column_stack([column(episode, name) for name in "xyz"])
    travel = np.nancumsum(np.hypot(*np.diff(position[:, :2], axis=0, prepend=position[:1, :2]).T))
    path = np.column_stack([travel - travel[off], position[:, 2]])
    extra = round(RUN_UP * episode.recording.control_hz)
    states = np.arange(max(off - extra, 0), min(down + extra + 1, len(episode)))
    states = states[np.isfinite(position[states]).all(axis=1)]
    [axes] = axes_for(ax, (PAGE_WIDTH, MAX_HEIGHT))
    axes.plot(*path[off : down + 1].T, color=ORANGE, linewidth=2.0, zorder=4, label="flight")
    axes.plot(*path[states].T, color=GREY, linewidth=1.0, linestyle=":", zorder=3)
    for state in _spaced(states, path, CAR_SPACING * episode.shape.body_size[0]):
        _draw_car(axes, episode, state, path[state], _bearing(episode, position, off, down))
    _draw_ground(axes, *_ground(episode, states, path[states, 0]))
    name_axes(axes, "distance from the take-off (m)", "height (m)", _summary(episode, path, off, down))
    if ax is None:
        axes.figure.set_figheight(min(TEXT_HEIGHT + PAGE_WIDTH * axes.get_data_ratio(), MAX_HEIGHT))
    return axes


def _summary(episode: RecordedEpisode, path: Floats, off: int, down: int) -> str:
    seconds = column(episode, "airborne")[off : down + 1].sum() / episode.recording.control_hz
    rise = np.nanmax(path[off : down + 1, 1]) - path[off, 1]
    return f"{seconds:.2f} s in the air, {path[down, 0]:.1f} m long, rising {rise:.1f} m"


def _chosen_flight(episode: RecordedEpisode, flight: int | None) -> tuple[int, int]:
    """The last state before it and the first after it, as far as the episode has them."""
    edges = np.flatnonzero(np.diff(column(episode, "airborne"), prepend=0, append=0)).reshape(-1, 2)
    flights = edges[np.diff(edges)[:, 0] >= MIN_FLIGHT * episode.recording.control_hz]
    if not (count := len(flights)):
        raise InputError(f"episode {episode.number} of env {episode.env} has no flight of {MIN_FLIGHT} s")
    index = (
        np.diff(flights).argmax() if flight is None else check_integer("flight", flight, -count, count - 1)
    )
    first, after = flights[index].tolist()
    return max(first - 1, 0), min(after, len(episode) - 1)


def _bearing(episode: RecordedEpisode, position: Floats, off: int, down: int) -> float:
    """rad. The way that the car flew, or faced if it went straight up."""
    east, north = position[down, :2] - position[off, :2]
    moved = np.hypot(east, north) > 0.1 * episode.shape.body_size[0]
    return float(np.arctan2(north, east) if moved else column(episode, "yaw")[off])


def _spaced(states: Indices, path: Floats, spacing: float) -> Indices:
    """States at equal times, about `spacing` apart, of which one is the highest."""
    per_step = max(np.ptp(path[states, 0]), spacing) / len(states)
    stride = math.ceil(spacing / per_step)
    return states[path[states, 1].argmax() % stride :: stride]


def _draw_car(axes: Axes, episode: RecordedEpisode, state: int, place: Floats, bearing: float) -> None:
    """Its box and wheels as seen from the right of the flight, with a dot on the top of its nose."""
    yaw, pitch, roll = (episode.table[name].iloc[state] for name in ("yaw", "pitch", "roll"))
    shape, to_side = (
        episode.shape,
        Rotation.from_euler("ZYX", [yaw - bearing, pitch, roll]).as_matrix()[::2].T,
    )
    box = (shape.body_centre + CORNERS * shape.body_size) @ to_side + place
    axes.fill(
        *box[ConvexHull(box).vertices].T, facecolor=(BLUE, 0.2), edgecolor=BLUE, linewidth=0.8, zorder=2
    )
    for hub, radius in zip(shape.wheel_positions, shape.wheel_radii, strict=True):
        axes.fill(*((hub + radius * RIM) @ to_side + place).T, color=INK, alpha=0.45, linewidth=0.8, zorder=2)
    nose = (shape.body_centre + np.array([0.5, 0, 0.5]) * shape.body_size) @ to_side + place
    axes.fill(*(nose + NOSE_DOT * shape.body_size[0] * RIM[:, ::2]).T, color=BLUE, linewidth=0, zorder=2)


def _ground(episode: RecordedEpisode, states: Indices, travel: Floats) -> tuple[Floats, Floats]:
    """Its height under the path, and for a car's length more along the track at each end."""
    distance, length = stations(episode)[states], episode.shape.body_size[0]
    ends = np.array([-length, length])
    travel = np.insert(travel, [0, len(travel)], travel[[0, -1]] + ends)
    fine = np.linspace(travel[0], travel[-1], GROUND_SAMPLES)
    if not isinstance(episode.track, Track):
        places = (column(episode, "x") + 1j * column(episode, "y"))[states]
        beyond = places[[0, -1]] + ends * np.exp(1j * np.angle(places[-1] - places[0]))
        under = np.interp(fine, travel, np.insert(places, [0, len(places)], beyond))
        return fine, episode.track.ground_height(under.real, under.imag)
    onward = ends if distance[-1] >= distance[0] else -ends
    distance = np.insert(distance, [0, len(distance)], distance[[0, -1]] + onward)
    offset = np.interp(fine, travel[1:-1], column(episode, "offset")[states])
    return fine, episode.track.ground_height(np.interp(fine, travel, distance), offset)


def _draw_ground(axes: Axes, travel: Floats, height: Floats) -> None:
    axes.plot(travel, height, color=INK, linewidth=1.2, zorder=1.5, label="ground")
    axes.margins(x=0, y=0.15)
    axes.set_aspect("equal", adjustable="box")
    bottom, top = axes.get_ylim()
    axes.fill_between(travel, height, bottom, color=FAINT, linewidth=0, zorder=1)
    axes.set_ylim(bottom, top)
