"""What the generators of open courses share: a gently rolling road, from the curvature along it."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from slipangle.physics.tracks.bends import trace
from slipangle.physics.tracks.finishing import SPACING, Line, Section, finish_track
from slipangle.physics.tracks.track import Floats, Track

WAVELENGTH = (250.0, 500.0)
"""m along the road, of the rise and fall and of the camber."""


class Layout(NamedTuple):
    knots: Floats
    """m from the start. The last is the end of the road."""
    curvatures: Floats
    """At each knot, and linear between them."""
    max_grade: float
    max_bank: float


def open_road(name: str, rng: Generator, layout: Layout, section: Section) -> Track:
    distance = SPACING * np.arange(round(layout.knots[-1] / SPACING) + 1)
    curvature = np.interp(distance, layout.knots, layout.curvatures)
    heading, position = trace(curvature, SPACING, 0.0)
    z = SPACING * np.cumsum(_draw_wave(rng, distance, layout.max_grade))
    line, bank = (
        Line(False, SPACING, position, heading, curvature),
        _draw_wave(rng, distance, layout.max_bank),
    )
    return finish_track(name, line, z - z[0], bank, section)


def _draw_wave(rng: Generator, distance: Floats, most: float) -> Floats:
    phase = 2.0 * np.pi * (distance / rng.uniform(*WAVELENGTH) + rng.random())
    return np.asarray(rng.uniform(0.0, most) * np.sin(phase))
