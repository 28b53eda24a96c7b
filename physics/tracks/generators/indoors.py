"""Seeded circuits for a 1:10 car: level, and walled at their edges."""

import numpy as np

from slipangle.physics.common.errors import check_integer
from slipangle.physics.tracks.bends import blur
from slipangle.physics.tracks.finishing import Line, Section
from slipangle.physics.tracks.generators import circuit_styles
from slipangle.physics.tracks.generators.circuits import draw_line
from slipangle.physics.tracks.generators.pools import MAX_VERSION, Draft, start_draft
from slipangle.physics.tracks.surfaces import ASPHALT
from slipangle.physics.tracks.track import Floats, Track

STYLES = (circuit_styles.STOP_AND_GO, circuit_styles.STREET, circuit_styles.FLOWING, circuit_styles.CLUB)
"""Of the full-size lines that are shrunk."""
SCALE, WIDTH = (0.055, 0.11), (1.5, 3.5)
TURNING_RADIUS = 1.55
"""m, the least from the middle of a bend to its outer wall."""
BAY_DEPTH, BAY_SAMPLES = 0.9, (8.0, 60.0)
"""The most that a wall stands back, as a share of its distance from the line, and for how long."""


def generate_indoor_circuit(seed: int = 0, index: int = 0, split: str = "train", version: int = 1) -> Track:
    """The first version is 1, so it has the same bits on every machine, and 0 stands for it."""
    draft = start_draft("indoor", seed, index, split, check_integer("version", version, 0, MAX_VERSION) or 1)
    line, room = draw_line(draft, STYLES[index % len(STYLES)])
    half_width = 0.5 * min(draft.rng.uniform(*WIDTH, 2))
    scale = max(draft.rng.uniform(*SCALE), (TURNING_RADIUS - half_width) * np.abs(line.curvature).max())
    sides = half_width * (1.0 + _draw_bays(draft, line))
    small = Line(True, scale * line.spacing, scale * line.position, line.heading, line.curvature / scale)
    return draft.finish(small, 0.0, 0.0, Section(sides, 0.0, 0.0, ASPHALT, room=scale * room))


def _draw_bays(draft: Draft, line: Line) -> Floats:
    """Left and right rows. Most circuits have next to none."""
    samples = draft.rng.uniform(*BAY_SAMPLES)
    stretch = np.arange(len(line.heading)) // round(samples)
    depths = BAY_DEPTH * np.square(draft.rng.random() * np.square(draft.rng.random((2, stretch[-1] + 1))))
    return np.array([blur(line, side[stretch], 0.5 * samples * line.spacing, draft.maths) for side in depths])
