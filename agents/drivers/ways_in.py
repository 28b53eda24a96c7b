"""The way into a bay: that by which the vehicle would drive out of it, taken backward.

Places are complex numbers in m, from where the parked body's axle is to be, with the bay facing along x.
The vehicle leaves to the left.
"""

import cmath
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from slipangle.envs.parking.lots import Sizes, middle_and_size, sizes_of, space_along_street
from slipangle.physics.packing.cars import PackedCar

POINTS = 64
STEP = 0.02
"""Wheelbases."""
BAY_LOCK, STREET_LOCK, TRAILER_RADIUS = 0.75, 0.9, 1.4
"""Shares of the tightest turn that a way uses, which leaves the rest for corrections; and trailer lengths."""
TIGHTEST = 1.4
"""Wheelbases of radius. More lock than that takes too long to wind on."""
SCRUB = 8.0
"""Axles in tandem resist a turn, which adds so many times their variance over the wheelbase to it."""
WINDING = 0.5
"""Wheelbases over which the steering winds on."""
KEENNESS, COUNTER_STEER = 4.0, 0.8
"""Per wheelbase, at which the car takes up a heading; and how far it goes past, to bring a trailer round."""
WIDE, STREET_LANE = 0.1, 1.65
"""The lane, in overall lengths past the middle of the aisle; or along a street, in widths from the bay."""
SHUFFLE = 0.55
"""Share of the gap to a neighbour along a street that the car may use."""


class Build(NamedTuple):
    """A vehicle at a crawl, where no tyre slips. Lengths are m."""

    wheelbase: Any
    axle: Any
    """The one that it turns about, ahead of the centre of mass."""
    hitch: Any
    """Behind that axle."""
    drawbar: Any
    """From the hitch to the trailer's axle; zero with no trailer."""
    own_axle: Any
    middle: Any
    """Of the parked body: its axle ahead of its centre of mass, and its middle ahead of that axle."""


def build_of(fit: PackedCar) -> Build:
    shares, places = np.array([wheel.steer for wheel in fit.sheet.wheels]), fit.wheels["droop"][:, 0]
    wheelbase, axle = np.polyfit(shares, places, 1)
    wheelbase += SCRUB * np.var(places - wheelbase * shares) / wheelbase
    if not (fit.trailer and fit.coupled):
        return Build(wheelbase, axle, 0.0, 0.0, axle, middle_and_size(fit)[0] - axle)
    own = fit.trailer.wheels["droop"][:, 0].mean()
    middle = middle_and_size(fit.trailer)[0] - own
    return Build(wheelbase, axle, axle - fit.coupled.hitch[0], fit.coupled.coupling[0] - own, own, middle)


class Way(NamedTuple):
    """At points from the bay to the lane."""

    place: Any
    heading: Any
    """These two are of the parked body."""
    hitch_angle: Any
    curvature: Any
    """Of the car."""
    length: Any
    """m from the first point."""


def room_along_street(sizes: Sizes) -> float:
    """m by which a car may go past the middle of its space, either way."""
    return SHUFFLE * (space_along_street(sizes) - sizes.length)


def _drive_out(
    build: Build, aim: Callable[[complex, float], float], most: float, first: float, far: float
) -> Way:
    """For `far` m. `aim` gives the car's heading from the body's place and heading."""
    place, heading, angle, curvature, rows = 0j, 0.0, 0.0, first, []
    step, winding = STEP * build.wheelbase, most * STEP / WINDING
    for _ in range(round(far / step)):
        rows.append((place, heading, angle, curvature))
        wanted = min(max(KEENNESS * (aim(place, heading) - heading + angle) / build.wheelbase, -most), most)
        curvature += min(max(wanted - curvature, -winding), winding)
        sin, cos, swing = math.sin(angle), math.cos(angle), build.hitch * curvature
        turn = -(sin + swing * cos) / build.drawbar if build.drawbar else curvature
        place += step * (cos - swing * sin) * cmath.rect(1.0, heading + 0.5 * step * turn)
        heading, angle = heading + step * turn, angle + step * (turn - curvature)
    places, *others = np.transpose(rows)
    return Way._make([places, *np.real(others), np.zeros(len(rows))])


def _from_street(build: Build, sizes: Sizes) -> Way:
    radius, lane = sizes.radius / STREET_LOCK, STREET_LANE * sizes.width

    def aim(place: complex, heading: float) -> float:
        left = max(lane - place.imag, 0.0)
        return min(math.sqrt(1.3 * left / radius), 1.2 * left / build.wheelbase)

    way = _drive_out(build, aim, 1 / radius, 1 / radius, 3.5 * sizes.radius)
    return way._replace(place=way.place - room_along_street(sizes))


def _from_bay(build: Build, sizes: Sizes, mark: complex, aisle: float) -> Way:
    def aim(place: complex, heading: float) -> float:
        return aisle + COUNTER_STEER * (aisle - heading) * bool(build.drawbar)

    radius = max(sizes.radius / BAY_LOCK, TRAILER_RADIUS * build.drawbar)
    way = _drive_out(build, aim, 1 / radius, 0.0, aisle * radius + 2 * build.wheelbase + 2.5 * build.drawbar)
    aside = ((way.place[-1] - mark) * cmath.rect(1.0, -aisle)).imag
    straight = max((aside + WIDE * sizes.overall) / math.sin(aisle), STEP * build.wheelbase)
    return Way(*(np.append(0.0, each) for each in way._replace(place=way.place + straight)))


def way_into(fit: PackedCar, mark: complex, aisle: float) -> Way:
    """From an aisle that runs through `mark`, at so many rad to the bay. Zero is a street."""
    build, sizes = build_of(fit), sizes_of([fit])
    radius = max(sizes.radius / fit.sheet.car.chassis.wheelbase, TIGHTEST) * build.wheelbase
    sizes = sizes._replace(radius=radius)
    way = _from_bay(build, sizes, mark, aisle) if aisle else _from_street(build, sizes)
    lengths = np.append(0.0, np.abs(np.diff(way.place)).cumsum())
    even = np.linspace(0.0, lengths[-1], POINTS)
    return Way(*(np.interp(even, lengths, each) for each in way._replace(length=lengths)))
