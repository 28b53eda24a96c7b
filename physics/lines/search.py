"""Finds the quickest path by sequential quadratic programming, from the middle of the road."""

import weakref

import numpy as np

from slipangle.physics.cars.sheet import Sheet
from slipangle.physics.common.errors import InputError
from slipangle.physics.lines.envelope import envelope_of
from slipangle.physics.lines.path import Indices, Path, footprint, polygon, smoothed, usable_widths
from slipangle.physics.lines.program import Penalties, better_offsets
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.tracks.track import Floats, Track, filter_mode

NODE_TURN, TURN_WIDTHS = 0.25, 6
"""From node to node is at most the road's width, and so many rad at the mean curvature of so many widths."""
LEAST_NODES = 32
FINAL = Penalties(bend=0.0, change=0.04, jerk=0.2)
STEPS = (Penalties(0.2, 0.0, 0.2), Penalties(0.05, 0.0, 0.2), FINAL, FINAL)
"""The first steps mostly straighten the path, since its speeds are still far from the final ones."""
MAX_REPAIRS = 8
CLEARANCE = 0.01
"""Share of the car's width that the nodes keep from the edges, so that the spline seldom needs repair."""
LEAST_ROOM = 1e-6
_FOUND = weakref.WeakKeyDictionary[Track, dict[PackedCar, Floats]]()
"""The offsets at the nodes, which are kept for as long as their track is."""


def quickest_path(track: Track, fit: PackedCar) -> Path:
    """At every sample of the track. Raises `InputError` if the car does not fit on the road."""
    found, nodes = _FOUND.setdefault(track, {}), _nodes(track)
    if fit not in found:
        found[fit] = _search(track, fit, nodes)
    return smoothed(polygon(track, nodes, found[fit]))


def _search(track: Track, fit: PackedCar, nodes: Indices) -> Floats:
    width, car = footprint(fit.sheet)[1], envelope_of(fit)
    if (road := track.width_left + track.width_right).min() <= width:
        raise _misfit(track, fit.sheet, int(road.argmin()))
    room = usable_widths(track, width)[:, nodes] - (0.5 + CLEARANCE) * width
    path = polygon(track, nodes, (room[0] - room[1]) / 2)
    for penalties in STEPS:
        path = polygon(track, nodes, better_offsets(path, car, _bounds(room, track.closed), penalties))
    for _ in range(MAX_REPAIRS):
        if (overhang := smoothed(path).overhang(fit.sheet)).max() <= 0.0:
            return path.offset
        worst = np.maximum.reduceat(overhang, nodes, axis=1)
        worst = np.maximum(worst, np.roll(worst, 1, axis=1)) + CLEARANCE * width
        room = np.minimum(room, np.array([path.offset, -path.offset]) - worst)
        path = polygon(track, nodes, better_offsets(path, car, _bounds(room, track.closed), FINAL))
    raise _misfit(track, fit.sheet, int(overhang.max(axis=0).argmax()))


def _bounds(room: Floats, closed: bool) -> Floats:
    """The least and the most offset. An open track is entered in the middle."""
    middle, free = (room[0] - room[1]) / 2, room.sum(axis=0) / 2
    free[0] *= closed
    return np.asarray(middle + np.array([[-1.0], [1.0]]) * np.maximum(free, LEAST_ROOM))


def _misfit(track: Track, sheet: Sheet, sample: int) -> InputError:
    (length, width), road = footprint(sheet), track.width_left[sample] + track.width_right[sample]
    return InputError(
        f"car {sheet.car.name!r}, {length:.3g} by {width:.3g} m, does not fit on track {track.name!r} at "
        f"{track.distance[sample]:,.0f} m, where the road is {road:.3g} m wide; use a smaller car"
    )


def _nodes(track: Track) -> Indices:
    """The samples at which the offset is free."""
    from scipy.ndimage import uniform_filter1d

    longest = np.minimum(track.width_left + track.width_right, track.length / LEAST_NODES)
    span = 1 + int(TURN_WIDTHS * longest.mean() / track.spacing)
    bend = uniform_filter1d(abs(track.curvature), span, mode=filter_mode(track))
    density = np.hypot(1 / longest, bend / NODE_TURN)
    counted = np.append(0, np.minimum(density[1:] * track.spacing, 1).cumsum())
    marks = np.linspace(0, counted[-1], round(counted[-1]) + 1)
    nodes = np.unique(np.rint(np.interp(marks, counted, np.arange(len(counted))))).astype(np.intp)
    return nodes[:-1] if track.closed else nodes
