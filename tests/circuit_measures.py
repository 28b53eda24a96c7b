"""Figures that describe a circuit, whether it was generated or surveyed."""

import itertools
from typing import NamedTuple

import numpy as np

STRAIGHT_RADIUS, FAST_RADIUS, SLOW_RADIUS = 500.0, 100.0, 25.0
MIN_TURN = np.radians(15.0)
CHICANE_RADIUS, CHICANE_STEP = 60.0, 80.0
"""m: a chicane is two opposite bends that are both tighter than this, with their apexes this close."""
BRAKING_ROOM = 100.0
"""m from the end of a fast run within which a slow bend counts as its end."""


class Bend(NamedTuple):
    apex: float
    curvature: float
    turn: float


def stretches(chosen):
    """The samples of each unbroken stretch of the lap, across the start line too."""
    order = np.roll(np.arange(len(chosen)), -chosen.argmin())
    return [run for run in np.split(order, np.flatnonzero(np.diff(chosen[order])) + 1) if chosen[run[0]]]


def bends(track):
    curvature, found = track.curvature[:-1], []
    for run in stretches(curvature > 1 / STRAIGHT_RADIUS) + stretches(curvature < -1 / STRAIGHT_RADIUS):
        apex = run[np.abs(curvature[run]).argmax()]
        found.append(Bend(apex * track.spacing, curvature[apex], abs(curvature[run].sum()) * track.spacing))
    return sorted(bend for bend in found if bend.turn > MIN_TURN)


def chicanes(track):
    tight = [bend for bend in bends(track) if abs(bend.curvature) > 1 / CHICANE_RADIUS]
    return sum(
        one.curvature * other.curvature < 0 and other.apex - one.apex < CHICANE_STEP
        for one, other in itertools.pairwise(tight)
    )


def run_into_slow_bend(track):
    bending, ahead = np.abs(track.curvature[:-1]), np.arange(round(BRAKING_ROOM / track.spacing))
    runs = stretches(bending < 1 / FAST_RADIUS)
    slowed = [run for run in runs if bending.take(run[-1] + ahead, mode="wrap").max() > 1 / SLOW_RADIUS]
    return max(map(len, slowed), default=0) * track.spacing


def measure(track):
    bending, width = np.abs(track.curvature[:-1]), track.width_left + track.width_right
    straight, fast, slow = bending < 1 / STRAIGHT_RADIUS, bending < 1 / FAST_RADIUS, bending > 1 / SLOW_RADIUS
    return {
        "Length, m": track.length,
        "Narrowest road, m": width.min(),
        "Median width, m": np.median(width),
        "Widest road, m": width.max(),
        "Narrowest run-off, m": min(track.runoff_left.min(), track.runoff_right.min()),
        "Longest straight, m": max(map(len, stretches(straight))) * track.spacing,
        "Straight, % of the lap": 100 * straight.mean(),
        "Fast bends, %": 100 * (fast & ~straight).mean(),
        "Medium bends, %": 100 * (~fast & ~slow).mean(),
        "Slow bends, %": 100 * slow.mean(),
        "Bends per km": 1000 * len(bends(track)) / track.length,
        "Tightest radius, m": 1 / bending.max(),
        "Longest turn, degrees": np.degrees(max(bend.turn for bend in bends(track))),
        "Chicanes": chicanes(track),
        "Longest fast run into a slow bend, m": run_into_slow_bend(track),
        "Quickest change of curvature, 1/km per m": 1000
        * np.abs(np.diff(track.curvature)).max()
        / track.spacing,
    }
