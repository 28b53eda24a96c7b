"""Seeded short circuits, level and of even width, which a road car laps in about 40 s."""

import numpy as np

from slipangle.physics.common.errors import check_integer
from slipangle.physics.tracks.finishing import Line, Section
from slipangle.physics.tracks.generators.circuit_styles import ESSES, Style
from slipangle.physics.tracks.generators.circuits import draw_line
from slipangle.physics.tracks.generators.layouts import Folded, Plan
from slipangle.physics.tracks.generators.pools import MAX_VERSION, start_draft
from slipangle.physics.tracks.track import Track

LENGTH, RUNOFF = (620.0, 760.0), 14.0
"""m."""
STYLE = Style(
    Plan(Folded((1500.0, 1900.0), 520.0), (ESSES,), np.radians(120.0), (22.0, 32.0)),
    width=(11.0, 13.0),
    width_swing=0.0,
    length=(1000.0, 1600.0),
    least_room=18.0,
    hairpin_room=18.0,
    surveyed=False,
)
"""Of the line that is shrunk. The width is that of the road."""


def generate_sprint_circuit(seed: int = 0, index: int = 0, split: str = "train", version: int = 1) -> Track:
    """The first version is 1, as for indoor circuits."""
    draft = start_draft("sprint", seed, index, split, check_integer("version", version, 0, MAX_VERSION) or 1)
    line, room = draw_line(draft, STYLE)
    scale = draft.rng.uniform(*LENGTH) / (line.spacing * (len(line.heading) - 1))
    small = Line(True, scale * line.spacing, scale * line.position, line.heading, line.curvature / scale)
    return draft.finish(
        small, 0.0, 0.0, Section(0.5 * draft.rng.uniform(*STYLE.width), RUNOFF, room=scale * room)
    )
