"""Where the middle of a stunt course leaves the ground, and how fast a car may be there."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.drivers.detours import Way
from slipangle.envs.drivers.speed_plan import Floats, SpeedPlan, plan_along
from slipangle.physics.cars.car import Car
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.tracks import Track

HAIR = 1e-3
"""m either side of a patch's end, at which the ground is compared."""
CREST = 0.05
"""The least loss of slope that can throw a car."""
SETTLING_TIME = 0.4
"""s after touching down, before the car can brake or steer."""
MOST_VEER = 0.4
"""Wheelbases by which the road may curve away from beneath a flight."""
GAP_MARGIN = 1.5
"""Wheelbases by which a flight should carry the car past a gap."""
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


def least_radius(fit: PackedCar) -> float:
    """m: the highest step that every wheel rolls over."""
    return min(wheel.radius for wheel in fit.sheet.wheels)


def find_leaps(track: Track, fit: PackedCar) -> Leaps:
    ends = np.unique([end for patch in track.patches for end in (patch.start, patch.start + patch.length)])
    ends = ends[np.diff(ends, prepend=-np.inf) > 4 * HAIR]
    places = ends + HAIR * np.array([[-2.0], [-1.0], [1.0], [2.0]])
    middle = np.interp(ends, track.distance, (track.width_left - track.width_right) / 2)
    road = np.interp(ends, track.distance, track.z) + middle * np.tan(
        np.interp(ends, track.distance, track.bank)
    )
    early, before, after, late = track.ground_height(places, middle) - road
    slope, wheel = (before - early) / HAIR, least_radius(fit)
    solid = np.flatnonzero(after > -wheel)
    beyond = solid[np.minimum(np.searchsorted(solid, np.arange(len(ends))), len(solid) - 1)]
    rise, width = after[beyond] - before, ends[beyond] - ends
    throws = (np.abs(rise) > wheel) | (width > 0) | (slope - (late - after) / HAIR > CREST)
    return Leaps(*(each[throws & (before > -wheel)] for each in (ends, before, slope, width, rise)))


def flight_time(climb: Floats, drop: Floats | float, gravity: Floats | float) -> Floats:
    """s until a car has come down by `drop`; that to the top of its flight if it never gets so high."""
    return np.asarray((climb + np.sqrt(np.maximum(climb**2 + 2 * gravity * drop, 0))) / gravity)


def clears(
    leap: Leaps, speed: Floats, push: float, gravity: Floats | float, wheelbase: Floats | float
) -> NDArray[np.bool_]:
    """Whether a car that leaves the edge at `speed`, and jumps with `push` m/s, gets well over the gap."""
    velocity = (speed + 1j * push) * np.exp(1j * np.arctan(leap.slope))
    carry = velocity.real * flight_time(velocity.imag, -leap.rise, gravity)
    return np.asarray(carry >= leap.width + GAP_MARGIN * wheelbase)


def make_stunt_plan(track: Track, fit: PackedCar, way: Way) -> SpeedPlan:
    plan, limit = plan_along(track, fit, *way), way.limit.copy()
    for leap in map(Leaps._make, zip(*find_leaps(track, fit), strict=True)):
        sample = int(leap.edge / track.spacing) % len(limit)
        limit[sample] = min(limit[sample], _take_off_speed(track, plan, leap, fit.sheet.car))
    return plan_along(track, fit, way.offset, limit)


def _take_off_speed(track: Track, plan: SpeedPlan, leap: Leaps, car: Car) -> float:
    """A car cannot brake or steer in the air, so it is no faster than suits the place where it lands."""
    gravity, wheelbase, push = car.chassis.gravity, car.chassis.wheelbase, car.jump.speed if car.jump else 0.0
    time = flight_time(SPEEDS * np.sin(np.arctan(leap.slope)), leap.height, gravity) + SETTLING_TIME
    reached = (leap.edge + SPEEDS * time) % track.length if track.closed else leap.edge + SPEEDS * time
    here, there = (np.interp(place, track.distance, track.heading) for place in (leap.edge, reached))
    straight = np.abs(np.sin((there - here) / 2)) * SPEEDS * time < MOST_VEER * wheelbase
    suits = straight & (np.interp(reached, track.distance, plan.speed) >= SPEEDS)
    least = clears(leap, SPEEDS, push, gravity, wheelbase).argmax() if leap.width else 0
    return float(SPEEDS[max(np.cumprod(suits).sum() - 1, least)])
