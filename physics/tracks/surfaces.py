"""What the ground can be made of."""

from typing import NamedTuple

import numpy as np


class Surface(NamedTuple):
    name: str
    grip: float
    """Share of a tyre's friction on dry asphalt."""
    rolling_resistance: float
    """Drag of soft ground as a share of the load, on top of the tyre's own."""


# A track stores a surface as its position here, so new ones go at the end.
SURFACES = (
    Surface("asphalt", 1.0, 0.0),
    Surface("kerb", 0.9, 0.005),
    Surface("grass", 0.5, 0.05),
    Surface("gravel", 0.6, 0.08),
    Surface("ice", 0.1, 0.0),
)
SURFACE_NAMES = tuple(surface.name for surface in SURFACES)
SURFACE_GRIP, SURFACE_ROLLING = np.array([surface[1:] for surface in SURFACES]).T
ASPHALT, KERB, GRASS, GRAVEL, ICE = range(len(SURFACES))
KERB_SLOPE = 0.05
"""A kerb is a ridge that rises this steeply from both of its sides."""
