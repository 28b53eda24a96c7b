"""A track: a ribbon of road along a reference line, then kerbs, run-off and walls."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.uint8]


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """A reference line sampled at equal steps of distance, with the cross-section at each sample.

    Distances, widths and offsets are horizontal, in metres. Left is the driver's left, and offsets are
    positive to the left. The last sample of a closed track repeats the first, with the heading a whole
    number of turns on. Each side runs: road, kerb, run-off, wall. The arrays are read-only.
    """

    name: str
    closed: bool
    spacing: float
    """m between samples."""
    x: Floats
    y: Floats
    z: Floats
    heading: Floats
    """rad, anticlockwise from the x axis, unwrapped."""
    curvature: Floats
    """1/m, positive in a left bend."""
    bank: Floats
    """rad, positive where the left edge is higher. The run-off lies in the plane of the road."""
    width_left: Floats
    """m from the reference line to the edge of the road."""
    width_right: Floats
    kerb_left: Floats
    """m of kerb outside the edge; zero where there is none."""
    kerb_right: Floats
    runoff_left: Floats
    """m from the edge of the road to the wall, the kerb included."""
    runoff_right: Floats
    surface: Codes
    """Position in `SURFACES` of the road's surface, from this sample to the next."""
    runoff_surface_left: Codes
    runoff_surface_right: Codes

    @property
    def length(self) -> float:
        """m along the reference line."""
        return self.spacing * (len(self.x) - 1)

    @property
    def distance(self) -> Floats:
        """m from the start to each sample."""
        return np.arange(len(self.x)) * self.spacing

    def points(self, offset: Floats | float = 0.0) -> Floats:
        """The (samples, 3) positions on the ground at an offset to the left of the reference line."""
        x = self.x - offset * np.sin(self.heading)
        y = self.y + offset * np.cos(self.heading)
        return np.column_stack([x, y, self.z + offset * np.tan(self.bank)])

    def __repr__(self) -> str:
        return f"Track({self.name!r}, {self.length:.0f} m, {'closed' if self.closed else 'open'})"
