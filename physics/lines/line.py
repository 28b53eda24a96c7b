"""`racing_line`, and what it gives."""

import os
from dataclasses import dataclass

import numpy as np

from slipangle.physics.cars.car import Car
from slipangle.physics.cars.loading import CarSource
from slipangle.physics.common.errors import InputError
from slipangle.physics.common.files import user_path
from slipangle.physics.common.writing import replacing
from slipangle.physics.lines.envelope import envelope_of
from slipangle.physics.lines.search import quickest_path
from slipangle.physics.lines.speeds import STANDSTILL, durations, quickest_squares
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.packing.checks import load_car
from slipangle.physics.tracks.loading import TrackSource, load_track
from slipangle.physics.tracks.track import Floats, Track

COLUMNS = ("distance", "x", "y", "z", "offset", "heading", "curvature", "speed", "time")


@dataclass(frozen=True, eq=False, repr=False)
class RacingLine:
    """The quickest line. Each array has one value for each sample of `track`."""

    track: Track
    car: Car
    distance: Floats
    """m along the line itself, over the ground."""
    x: Floats
    y: Floats
    z: Floats
    offset: Floats
    """m to the left of the track's reference line."""
    heading: Floats
    """rad, anticlockwise from the x axis, unwrapped."""
    curvature: Floats
    """1/m in plan, positive in a left bend."""
    speed: Floats
    """m/s."""
    time: Floats
    """s since the start line."""

    @property
    def lap_time(self) -> float:
        """s for a flying lap of a circuit, or for an open track from rest."""
        return float(self.time[-1])

    @property
    def length(self) -> float:
        """m along the line."""
        return float(self.distance[-1])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the arrays as the columns of a CSV file."""
        target = user_path("path", path)
        if self.track.file and os.path.realpath(target) == os.path.realpath(self.track.file):
            raise InputError(f"{target} is the track's own file; write the line to another")
        table = np.column_stack([getattr(self, name) for name in COLUMNS])
        with replacing(target) as file:
            np.savetxt(file, table, "%.6f", ",", header=",".join(COLUMNS), comments="")

    def __repr__(self) -> str:
        return f"RacingLine({self.track.name!r}, {self.car.name!r}, {self.lap_time:.2f} s)"


def racing_line(track: TrackSource, car: CarSource = "roadster") -> RacingLine:
    """The quickest line that keeps the whole car on the road, with its speeds and lap time.

    Args:
        track: A name, a file, an array of points or a `Track`.
        car: A preset, a TOML file, a dict or a `Car`.

    Raises:
        InputError: The car does not fit on the road, cannot get round, or tows a trailer.
    """
    if (model := load_car(car)).trailer:
        raise InputError(f"car {model.name!r} tows a trailer, and the line is that of a car alone")
    return solve_line(load_track(track), model)


def solve_line(track: Track, car: Car) -> RacingLine:
    fit = pack_car(car)
    path = quickest_path(track, fit)
    road = path.road()
    squares = quickest_squares(envelope_of(fit), road, track.closed)
    if len(stuck := np.flatnonzero(squares[1:] <= 2 * STANDSTILL)):
        raise InputError(
            f"car {car.name!r} lacks the grip or the power to get past {track.distance[stuck[0]]:,.0f} m of "
            f"track {track.name!r}"
        )
    offset, heading, curvature, speed = (
        np.resize(values, len(track.x))
        for values in (path.offset, path.heading, path.curvature, squares**0.5)
    )
    distance, time = (
        np.append(0, steps.cumsum())[: len(track.x)] for steps in (road["step"], durations(road, squares))
    )
    x, y, z = track.points(offset).T
    return RacingLine(track, car, distance, x, y, z, offset, track.heading + heading, curvature, speed, time)
