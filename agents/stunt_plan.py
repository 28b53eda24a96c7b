"""Where the middle of a stunt course leaves the ground, and how fast a car may be there."""

from typing import NamedTuple

import numpy as np

from slipangle.agents.speed_plan import FASTEST, Floats, Plan, make_plan
from slipangle.physics.cars.fitting import Fit
from slipangle.physics.tracks import Track

HAIR = 1e-3
"""m either side of a patch's end, at which the ground is compared."""
CREST = 0.05
"""The least loss of slope that can throw a car."""
SETTLING_TIME = 0.4
"""s after touching down, before the car can brake or steer."""
MOST_VEER = 0.03
"""rad that the road may turn beneath a flight."""
SPEEDS = np.arange(5.0, 80.0, 0.5)


class Leaps(NamedTuple):
    """Each place where the ground drops away or stands in the way, in order."""

    edge: Floats
    """m along the track."""
    height: Floats
    """m of the ground just before it, above the road."""
    slope: Floats
    width: Floats
    """m of gap beyond it."""
    rise: Floats
    """m up to the ground beyond that."""


def find_leaps(track: Track, fit: Fit) -> Leaps:
    ends = np.unique([end for patch in track.patches for end in (patch.start, patch.start + patch.length)])
    ends = ends[np.diff(ends, prepend=-np.inf) > 4 * HAIR]
    places = ends + HAIR * np.array([[-2.0], [-1.0], [1.0], [2.0]])
    middle = np.interp(ends, track.distance, (track.width_left - track.width_right) / 2)
    road = np.interp(ends, track.distance, track.z) + middle * np.tan(
        np.interp(ends, track.distance, track.bank)
    )
    early, before, after, late = track.ground_height(places, middle) - road
    slope, wheel = (before - early) / HAIR, fit.wheels["radius"].min()
    solid = np.flatnonzero(after > -wheel)
    beyond = solid[np.minimum(np.searchsorted(solid, np.arange(len(ends))), len(solid) - 1)]
    rise, width = after[beyond] - before, ends[beyond] - ends
    throws = (np.abs(rise) > wheel) | (width > 0) | (slope - (late - after) / HAIR > CREST)
    return Leaps(*(each[throws & (before > -wheel)] for each in (ends, before, slope, width, rise)))


def flight_time(climb: Floats, drop: Floats | float, gravity: Floats | float) -> Floats:
    """s until a car has come down by `drop`; that to the top of its flight if it never gets so high."""
    return np.asarray((climb + np.sqrt(np.maximum(climb**2 + 2 * gravity * drop, 0))) / gravity)


def make_stunt_plan(track: Track, fit: Fit) -> Plan:
    """A car cannot brake or steer in the air, so it takes off no faster than suits the place it lands."""
    plan, leaps, spec = make_plan(track, fit), find_leaps(track, fit), fit.spec
    limit = np.full(len(track.x), FASTEST)
    for edge, height, slope, _, _ in zip(*leaps, strict=True):
        time = flight_time(SPEEDS * np.sin(np.arctan(slope)), height, spec["gravity"]) + SETTLING_TIME
        reached = (edge + SPEEDS * time) % track.length if track.closed else edge + SPEEDS * time
        here, there = (np.interp(place, track.distance, track.heading) for place in (edge, reached))
        straight = np.abs(np.sin(there - here)) < MOST_VEER
        suits = straight & (np.interp(reached, track.distance, plan.speed) >= SPEEDS)
        sample = int(edge / track.spacing) % len(limit)
        limit[sample] = min(limit[sample], SPEEDS[max(np.cumprod(suits).sum() - 1, 0)])
    return make_plan(track, fit, limit)
