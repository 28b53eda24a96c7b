"""Settles the units and signs of steering, speed and yaw rate, by the angle that each bend needs."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slipangle.physics.cars.car import MAX_STEER_ANGLE, Car
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.fitting.logs.moments import (
    SMOOTHING,
    Moments,
    Unit,
    correlation,
    is_close,
    misfit,
    peak,
    possible_units,
)
from slipangle.physics.fitting.logs.picking import OPTION
from slipangle.physics.parts.chassis import AIR_DENSITY

MAX_SPEED, MAX_CORNERING = 140.0, 3.0
"""m/s; and multiples of what the sheet's tyres and downforce could hold."""
ROAD_WHEELS, STEERING_WHEEL = (0.6, 1.7), (7.0, 30.0)
"""What the logged steering may be, in multiples of the angle of the road wheels."""
UNDERSTEER = -0.003, 0.03
"""rad per m/s2 of cornering that cars have."""
FOLLOWS, MOST_LAG = 0.3, 0.4
"""The least correlation of the bends with the steering, at some lag of up to so many s."""
OFF_CENTRE = 1.0
"""Deviations of the steering."""
RATIO = "give steering_ratio= (--steering-ratio), the logged steering over the angle of the road wheels"


class Reading(NamedTuple):
    """One way to read the three."""

    speed: Unit
    yaw_rate: Unit
    steering: Unit
    is_geared: bool
    """Whether the steering is that of a steering wheel, with a ratio yet to be found."""
    sign: int
    """Of the steering."""
    ratio: float


def read_basics(moments: Moments, car: Car, ratio: float | None) -> Reading:
    """The one reading that fits. `ratio` is the user's, if any."""
    readings = [each for each in _readings(moments, ratio) if _may_be(moments, car, each)]
    if not readings:
        raise InputError(_too_fast(moments))
    least, gain = _explain(moments, car, readings[0], (0.0, np.inf))
    fitting = [*_fitting(moments, car, readings, least)]
    if not fitting and ratio and readings[0][:3] == _plainest(moments):
        return readings[0]
    if not fitting:
        raise InputError(
            f"{shown(moments.steering.title)} is about {gain:.3g} times the angle that the bends need on a "
            f"wheelbase of {car.chassis.wheelbase:g} m. Check the car; give the units with {OPTION}; "
            f"or {RATIO}"
        )
    return _chosen(moments, fitting)


def centre_of_steering(moments: Moments) -> float:
    """What it reads straight ahead, if that is far from zero, as for a servo. The fit finds small offsets."""
    bends, steering = moments.yaw_rate / moments.speed, moments.values(moments.steering)
    terms = np.column_stack([np.ones(len(bends)), bends, moments.yaw_rate * moments.speed])
    centre, turns_both_ways = np.linalg.lstsq(terms, steering)[0][0], 0.1 < np.mean(bends > 0) < 0.9
    return float(centre) if turns_both_ways and abs(centre) > OFF_CENTRE * np.std(steering) else 0.0


def _units(moments: Moments) -> list[list[Unit]]:
    sources = moments.sources["speed"], moments.sources["yaw_rate"], moments.steering
    return [*map(possible_units, sources)]


def _plainest(moments: Moments) -> tuple[Unit, ...]:
    return tuple(units[0] for units in _units(moments))


def _readings(moments: Moments, ratio: float | None) -> Iterator[Reading]:
    sign, is_wheel = _steering_sign(moments), moments.steering.name == "steering_wheel"
    for is_geared in (False,) if ratio else (True,) if is_wheel else (False, True):
        for speed, yaw_rate, steering in itertools.product(*_units(moments)):
            yield Reading(speed, yaw_rate, steering, is_geared, sign, ratio or 1.0)


def _steering_sign(moments: Moments) -> int:
    steering, bends = moments.steering, moments.yaw_rate / moments.speed
    earlier = (
        steering.channel.mean_at(moments.times - lag, SMOOTHING) for lag in np.linspace(0, MOST_LAG, 5)
    )
    agreement = max((correlation(angles, bends) for angles in earlier), key=abs)
    if abs(agreement) < FOLLOWS:
        raise InputError(
            f"{shown(moments.sources['yaw_rate'].title)} does not follow {shown(steering.title)}; the log "
            f"needs varied bends, on one clock. If these are the wrong columns, name others with {OPTION}"
        )
    return steering.sign or (1 if agreement > 0 else -1)


def _may_be(moments: Moments, car: Car, reading: Reading) -> bool:
    chassis, speed = car.chassis, moments.speed * reading.speed.size
    weight = chassis.gravity + AIR_DENSITY / 2 * max(chassis.downforce_area, 0) * speed**2 / chassis.mass
    cornering = peak(speed * moments.yaw_rate * reading.yaw_rate.size / weight)
    return peak(speed) < MAX_SPEED and cornering < MAX_CORNERING * max(car.tyres.sideways.peak_grip, 1.0)


def _too_fast(moments: Moments) -> str:
    speed, yaw_rate = moments.sources["speed"].title, moments.sources["yaw_rate"].title
    return (
        f"{shown(speed)} reaches {peak(moments.speed):.4g} and {shown(yaw_rate)} "
        f"{peak(moments.yaw_rate):.4g}, which no such car can do; give their units with {OPTION}, "
        f"as in 'speed={speed} [km/h]'"
    )


def _explain(moments: Moments, car: Car, reading: Reading, gains: tuple[float, float]) -> tuple[float, float]:
    """A bend needs the angle of its geometry, more for understeer, and some lead for the car's lag."""
    speed, yaw_rate = moments.speed * reading.speed.size, moments.yaw_rate * reading.yaw_rate.size
    quickening = moments.sources["yaw_rate"].channel.slope_at(moments.times, SMOOTHING)
    return misfit(
        reading.sign * reading.steering.size / reading.ratio * moments.values(moments.steering),
        (np.arctan(car.chassis.wheelbase * yaw_rate / speed), *gains),
        (speed * yaw_rate, UNDERSTEER[0] * gains[1], UNDERSTEER[1] * gains[1]),
        (quickening / speed, -np.inf, np.inf),
    )


def _fitting(moments: Moments, car: Car, readings: list[Reading], least: float) -> Iterator[Reading]:
    most = peak(moments.values(moments.steering))
    for each in readings:
        share, gain = _explain(moments, car, each, STEERING_WHEEL if each.is_geared else ROAD_WHEELS)
        ratio = gain if each.is_geared else each.ratio
        if most * each.steering.size / ratio < math.radians(MAX_STEER_ANGLE) and is_close(share, least):
            yield each._replace(ratio=ratio)


def _chosen(moments: Moments, readings: list[Reading]) -> Reading:
    """SI, if that fits. Another unit of speed is believed only if an accelerometer bears it out."""
    confirmed = [each for each in readings if _is_confirmed(moments, each)]
    likely = confirmed or readings
    if likely[0].yaw_rate.size == 1:  # Any drive fits in degrees too, as one with next to no bends.
        likely = [each for each in likely if each.yaw_rate.size == 1]
    likely = [each for each in likely if each.is_geared == likely[0].is_geared]
    # A steering wheel's unknown ratio would make up for a wrong unit of speed.
    is_open = likely[0].is_geared and len({each.speed for each in likely}) > 1
    is_plain = likely[0].speed == _plainest(moments)[0]
    if confirmed or (is_plain and not is_open):
        return likely[0]
    cause = "leaves its units open" if is_plain else "does not fit the car in SI units, and states no others"
    options = " or ".join(f"'{', '.join(_spelled(moments, each))}'" for each in likely)
    raise InputError(
        f"{cause}; give {OPTION} {options}. If {shown(moments.steering.title)} is no angle, {RATIO}"
    )


def _is_confirmed(moments: Moments, reading: Reading) -> bool:
    cornering = moments.speed * reading.speed.size * moments.yaw_rate * reading.yaw_rate.size
    return "ay" in moments.sources and moments.matching(moments.sources["ay"], cornering) is not None


def _spelled(moments: Moments, reading: Reading) -> Iterator[str]:
    sources = moments.sources["speed"], moments.sources["yaw_rate"], moments.steering
    for source, unit in zip(sources, reading[:3], strict=True):
        if unit.symbol:
            yield f"{source.name}={source.title} [{unit.symbol}]"
