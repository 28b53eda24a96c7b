"""The geometry of a path along a track: its bends, the ground beneath it, and the room beside it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.sheet import Sheet
from slipangle.physics.tracks.surfaces import SURFACE_GRIP, SURFACE_NAMES, SURFACE_ROLLING
from slipangle.physics.tracks.track import Complexes, Floats, Track

Indices = NDArray[np.intp]
Road = NDArray[np.void]
POINT = np.dtype(
    [(name, float) for name in ("curvature", "step", "last_step", "grade", "dip", "bank", "grip", "rolling")]
)
"""A row of a `Road`: curvature in plan, m to the next point and from the last, the sine of the slope, upward
curvature, the sine of the bank, and the two numbers of its surface."""
NEWTON_STEPS = 3
WALL_GAP, WALL_GAP_SHARE = 0.35, 0.15
"""A car keeps this many of its widths from a wall, or this share of the room beside it if that is less."""


class Path(NamedTuple):
    """A point on the cross-section of each of some samples of a track. A circuit's first is not repeated."""

    track: Track
    samples: Indices
    offset: Floats
    place: Complexes
    chord: Complexes
    """To the next point. An open path goes straight on."""
    heading: Floats
    """rad from the reference line's."""
    curvature: Floats

    def road(self) -> Road:
        track, samples, road = self.track, self.samples, np.empty(len(self.samples), POINT)
        rise = _ahead(track.z[samples] + self.offset * np.tan(track.bank[samples]), track.closed)
        slope, step = np.arctan2(rise, abs(self.chord)), np.hypot(rise, abs(self.chord))
        last_slope, last_step = _before(slope, track.closed), _before(step, track.closed)
        road["curvature"], road["step"], road["last_step"] = self.curvature, step, last_step
        road["grade"] = np.sin((slope + last_slope) / 2)
        road["dip"] = 2 * (slope - last_slope) / (step + last_step)
        road["bank"], surface = np.sin(track.bank[samples]), self._surfaces()
        road["grip"], road["rolling"] = SURFACE_GRIP[surface], SURFACE_ROLLING[surface]
        return road

    def _surfaces(self) -> NDArray[np.uint8]:
        track, surfaces = self.track, self.track.surface[self.samples]
        for patch in track.patches:
            if patch.surface:
                into = (self.samples * track.spacing - patch.start) % (
                    track.length if track.closed else np.inf
                )
                over = (into <= patch.length) & (self.offset >= patch.right) & (self.offset <= patch.left)
                surfaces[over] = SURFACE_NAMES.index(patch.surface)
        return surfaces

    def overhang(self, sheet: Sheet) -> Floats:
        """(2, points): m by which the car reaches past the left and the right edge; negative with room."""
        track, (length, width) = self.track, footprint(sheet)
        corner = np.array([-0.5, 0.0, 0.5])[:, None, None] * length + np.array([[0.5j], [-0.5j]]) * width
        corner = corner * np.exp(1j * self.heading) + 1j * self.offset
        # As seen from the centre of the bend, in a form that also holds on a straight.
        bend = track.curvature[self.samples]
        seen = 1 + 1j * bend * corner
        offset = (2 * corner.imag - bend * abs(corner) ** 2) / (1 + abs(seen))
        along = self.samples * track.spacing + corner.real / abs(seen)
        along = along % track.length if track.closed else along
        widths = usable_widths(track, width)
        left = offset[:, 0] - np.interp(along[:, 0], track.distance, widths[0])
        right = -offset[:, 1] - np.interp(along[:, 1], track.distance, widths[1])
        return np.array([left.max(axis=0), right.max(axis=0)])


def footprint(sheet: Sheet) -> tuple[float, float]:
    """The length and width of a box round the body and the tyres."""
    length = max(sheet.shape.length, *(2 * (abs(wheel.x) + wheel.radius) for wheel in sheet.wheels))
    return length, max(sheet.shape.width, *(2 * abs(wheel.y) + wheel.width for wheel in sheet.wheels))


def usable_widths(track: Track, car_width: float) -> Floats:
    """(2, samples): m of road to the left and to the right, less what lies too near a wall."""
    widths = np.array([track.width_left, track.width_right])
    gap = np.minimum(WALL_GAP * car_width, WALL_GAP_SHARE * (widths.sum(axis=0) - car_width))
    return np.asarray(widths - np.maximum(gap - [track.runoff_left, track.runoff_right], 0.0))


def cross_sections(track: Track, samples: Indices) -> tuple[Complexes, Complexes]:
    """The points of the reference line, and the directions to their left."""
    return track.x[samples] + 1j * track.y[samples], 1j * np.exp(1j * track.heading[samples])


def polygon(track: Track, samples: Indices, offset: Floats) -> Path:
    """Straight from point to point, with each turn shared out over the chords beside it."""
    centre, left = cross_sections(track, samples)
    chord = _ahead(place := centre + offset * left, track.closed)
    last = _before(chord, track.closed)
    curvature = 2 * np.angle(chord / last) / (abs(chord) + abs(last))
    return Path(track, samples, offset, place, chord, np.angle(1j * (chord + last) / left), curvature)


def smoothed(path: Path) -> Path:
    """A spline through the points, at every sample of the track."""
    from scipy.interpolate import CubicSpline

    track, count = path.track, len(path.samples) + path.track.closed
    samples, knots = np.arange(len(track.x) - track.closed), np.append(0, abs(path.chord).cumsum())[:count]
    spline = CubicSpline(
        knots, np.resize(path.place, count), bc_type="periodic" if track.closed else "natural"
    )
    centre, left = cross_sections(track, samples)
    at = np.interp(samples, np.append(path.samples, len(samples))[:count], knots)
    for _ in range(NEWTON_STEPS):
        at -= ((spline(at) - centre) / left).imag / (spline(at, 1) / left).imag
    place, tangent = spline(at), spline(at, 1)
    offset, heading = ((place - centre) / left).real, np.angle(1j * tangent / left)
    curvature = (spline(at, 2) / tangent).imag / abs(tangent)
    return Path(track, samples, offset, place, _ahead(place, track.closed), heading, curvature)


def _ahead(values: NDArray[Any], closed: bool) -> NDArray[Any]:
    """The change from each point to the next."""
    changes = np.diff(values)
    return np.append(changes, values[0] - values[-1] if closed else changes[-1])


def _before(values: NDArray[Any], closed: bool) -> NDArray[Any]:
    return np.append(values[-1 if closed else 0], values[:-1])
