"""What the renderer is told about one car at one moment. It never sees the simulation itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.tracks.track import Track


@dataclass(frozen=True)
class CarShape:
    """A car's geometry in metres, in its own frame: from the centre of mass, x forward, y left, z up."""

    body_centre: tuple[float, float, float]
    body_size: tuple[float, float, float]
    """Length, width and height of the body's box."""
    wheel_positions: NDArray[np.float64]
    """(wheels, 3) hubs at rest."""
    wheel_radii: NDArray[np.float64]
    wheel_widths: NDArray[np.float64]
    max_rpm: float


@dataclass(frozen=True)
class Scene:
    track: Track
    shape: CarShape
    signals: dict[str, NDArray[np.float64]]
    """One car's row of `telemetry()`: a 0-d array per signal, or one value per wheel."""
