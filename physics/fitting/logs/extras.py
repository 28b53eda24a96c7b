"""Settles the channels that a log may lack, against its speed and yaw rate."""

import itertools
from collections.abc import Iterator

import numpy as np

from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.fitting.logs.basics import Reading
from slipangle.physics.fitting.logs.channels import Channel
from slipangle.physics.fitting.logs.moments import (
    LEAST_MOMENTS,
    SMOOTHING,
    Moments,
    Unit,
    is_close,
    misfit,
    possible_units,
)
from slipangle.physics.fitting.logs.picking import OPTION, Source
from slipangle.physics.fitting.logs.titles import OF_ITS_MOST
from slipangle.physics.tracks.track import Floats

REAR_SLIP = 0.001, 0.04
"""rad per m/s2 of cornering that rear tyres have."""
UNEXPLAINED = 0.9
PULSES, RESTING = (900, 2100), (0.03, 0.3)
"""us of a radio's signal; and shares of its travel at which a pedal's sensor may rest."""


def read_extras(
    moments: Moments, car: Car, reading: Reading, speed: Channel
) -> Iterator[tuple[str, Channel]]:
    """In SI units and ISO axes, with a `slip_angle` in place of `vy`."""
    sources, cornering = (
        moments.sources,
        moments.speed * moments.yaw_rate * reading.speed.size * reading.yaw_rate.size,
    )
    for name, expected in ("ay", cornering), ("ax", speed.slope_at(moments.times, SMOOTHING)):
        if name in sources and (found := moments.matching(sources[name], expected)):
            yield name, moments.take(sources[name], *found)
        elif name in sources:
            _ignore(moments, sources[name])
    if source := sources.get("slip_angle", sources.get("vy")):
        if way := _read_slip(moments, car, reading, source):
            time, slip = moments.take(source, *way)
            yield (
                "slip_angle",
                Channel(time, np.arctan2(slip, speed.at(time)) if source.name == "vy" else slip),
            )
        else:
            _ignore(moments, source)
    yield from (
        (name, _pedal(sources[name], moments.notes)) for name in ("throttle", "brake") if name in sources
    )
    if "gear" in sources:
        yield "gear", sources["gear"].channel


def _ignore(moments: Moments, source: Source) -> None:
    moments.notes.append(f"Ignored {shown(source.title)}, which the speed and the yaw rate do not bear out")


def _read_slip(moments: Moments, car: Car, reading: Reading, source: Source) -> tuple[Unit, int] | None:
    """The slip angle is that of the geometry, less that of the rear tyres, which grows with cornering."""
    if (known := moments.known(source)).sum() < LEAST_MOMENTS:
        return None
    speed, yaw_rate = (
        moments.speed[known] * reading.speed.size,
        moments.yaw_rate[known] * reading.yaw_rate.size,
    )
    values = moments.values(source)[known] / (speed if source.name == "vy" else 1)
    terms = (
        (yaw_rate / speed, -0.3 * car.chassis.wheelbase, car.chassis.wheelbase),
        (-speed * yaw_rate, *REAR_SLIP),
    )
    ways = [*itertools.product(_slip_units(reading, source), (source.sign,) if source.sign else (1, -1))]
    shares = [misfit(sign * unit.size * values, *terms)[0] for unit, sign in ways]
    if min(shares) > UNEXPLAINED:
        return None
    fitting = [way for way, share in zip(ways, shares, strict=True) if is_close(share, min(shares))]
    is_plain = reading.sign > 0 and (source.size or reading.speed.size == reading.yaw_rate.size == 1)
    if len(fitting) > 1 and not (is_plain and fitting[0] == ways[0]):
        raise InputError(_open_question(source, fitting))
    return fitting[0]


def _slip_units(reading: Reading, source: Source) -> list[Unit]:
    """A sideways speed with no unit has that of the speed; or is in m/s, if only the speed states its own."""
    units = possible_units(source)
    if source.name != "vy" or source.size:
        return units
    return [
        each
        for each in units
        if each.size == reading.speed.size or (each.size == 1 and not reading.speed.symbol)
    ]


def _open_question(source: Source, ways: list[tuple[Unit, int]]) -> str:
    options = (
        f"'{source.name}={'+-'[sign < 0]}{source.title}{f' [{unit.symbol}]' * bool(unit.symbol)}'"
        for unit, sign in ways
    )
    return (
        f"leaves the sign or the unit of {shown(source.title)} open; give {OPTION} {' or '.join(options)}, "
        "with + if it is positive toward the side to which a positive yaw rate turns"
    )


def _pedal(source: Source, notes: list[str]) -> Channel:
    """From 0 to 1."""
    values = source.channel.values * (source.sign or 1)
    most = float(np.quantile(values, 0.999))
    if not source.size and PULSES[0] < values.min() and most < PULSES[1] and source.name == "throttle":
        raise InputError(
            f"{shown(source.title)} looks like a servo's pulses; convert it to 0 to 1, or drop it with "
            f"{OPTION}, as in 'throttle='"
        )
    size = source.size or (1.0 if most <= 1.05 else 0.01 if most <= 105 else OF_ITS_MOST)
    if size == OF_ITS_MOST:
        notes.append(f"Took {most:.4g} of {shown(source.title)}, the most in the log, for full pedal")
    elif size != 1 and not source.size:
        notes.append(f"Read {shown(source.title)} in %")
    elif np.isin(values, (0, 1)).all():
        notes.append(
            f"Took 1 in {shown(source.title)} for full pedal; drop it with {OPTION} if it is a switch"
        )
    full = max(most, 1e-9) if size == OF_ITS_MOST else 1 / size
    return Channel(source.channel.time, _from_rest(source.title, values / full, notes))


def _from_rest(title: str, shares: Floats, notes: list[str]) -> Floats:
    """A sensor, such as the throttle's on OBD, may read above zero with the pedal released."""
    rest = float(np.quantile(shares, 0.01))
    if rest < -RESTING[0]:
        notes.append(f"Took {shown(title)} for released where it is negative; log braking as 'brake'")
    if RESTING[0] < rest < RESTING[1] and np.mean(shares < rest + 0.01) > 0.05:
        notes.append(f"Took {rest:.0%} of {shown(title)}, where it rests, for released")
        shares = (shares - rest) / (1 - rest)
    return np.clip(shares, 0, 1)
