"""Plots of recordings and training runs. They need the `analysis` extra.

Each function draws on the Matplotlib Axes that it is given, or on a new pyplot figure, and returns the Axes.
A drive is a `RecordedEpisode`, a lap of one, or a `Recording` or its path, which mean the first episode.
"""

from slipangle.plots.handling import gg_diagram, phase_portrait
from slipangle.plots.jumps import jump_trajectory
from slipangle.plots.laps import time_delta, traces, track_map
from slipangle.plots.learning import learning_curves

__all__ = [
    "gg_diagram",
    "jump_trajectory",
    "learning_curves",
    "phase_portrait",
    "time_delta",
    "traces",
    "track_map",
]
