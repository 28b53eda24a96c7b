"""The line that the scripted driver follows, and the speed that a car can carry along it."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.sheet import com_forward
from slipangle.physics.lines.envelope import cornering_grip
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.parts.brakes import full_braking
from slipangle.physics.parts.chassis import AIR_DENSITY
from slipangle.physics.simd import kernel
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.surfaces import SURFACE_GRIP
from slipangle.physics.tracks.track import filter_mode, rate

Floats = NDArray[np.float64]
BRAKING_SHARE = 0.83
TIPPING_SHARE = 0.68
"""Of the sideways acceleration that would lift the inner wheels."""
TOWING_SHARE, FASTEST_TOWING = 0.7, 25.0
"""Of what a car and its trailer could do; and m/s. Both keep the trailer from swaying."""
FASTEST = 200.0
"""m/s, the plan on a straight."""


class SpeedPlan(NamedTuple):
    """One value per sample of a track."""

    offset: Floats
    heading: Floats
    """rad from the reference line's."""
    curvature: Floats
    camber: Floats
    """Fall per m to the left."""
    speed: Floats
    """The most from which the car can still make every bend ahead."""


class Abilities(NamedTuple):
    """In g, on level asphalt."""

    cornering: float
    braking: float


@functools.lru_cache(maxsize=256)
def abilities(fit: PackedCar) -> Abilities:
    if not fit.trailer:
        return _own_abilities(fit)
    cornering = min(
        _own_abilities(fit).cornering, cornering_grip(fit.trailer), TIPPING_SHARE * fit.trailer.tipping()
    )
    return Abilities(
        TOWING_SHARE * cornering, TOWING_SHARE * min(_own_abilities(fit).braking, _pads(fit, fit.trailer))
    )


def _pads(*bodies: PackedCar) -> float:
    """g that the brakes would give, if no tyre slid."""
    force = sum(full_braking(each.sheet, wheel) for each in bodies for wheel in each.sheet.wheels)
    return force / sum(each.sheet.car.chassis.mass * each.sheet.car.chassis.gravity for each in bodies)


def _own_abilities(fit: PackedCar) -> Abilities:
    sheet, car = fit.sheet, fit.sheet.car
    tipping = (np.inf, np.inf) if car.lean else (fit.tipping(), fit.tipping())
    # A tall car must also brake gently, or it locks an inner wheel as it turns in.
    limits = cornering_grip(fit), BRAKING_SHARE * min(sheet.along.peak_grip, _pads(fit))
    if car.lean:
        # A rider is held back by the largest lean, and by lifting the rear wheel.
        reach = max(wheel.x for wheel in sheet.wheels) - com_forward(car)
        tipping = np.tan(np.radians(car.lean.max_angle)), reach / sheet.ride_height
    return Abilities(*np.minimum(limits, TIPPING_SHARE * np.array(tipping)))


def _swung_wide(track: Track, fit: PackedCar, offset: Floats) -> Floats:
    """A trailer cuts a bend by its curvature times half the square of its wheelbase. The car takes half."""
    if not fit.coupled:
        return offset
    from scipy.ndimage import gaussian_filter1d

    reach = fit.coupled.settings.chassis.wheelbase
    mode = filter_mode(track)
    room = np.maximum(track.width_left + track.width_right - fit.sheet.shape.width, 0.0) / 2
    swing = np.clip(track.curvature * reach**2 / 4, -room, room)
    return np.asarray(offset - gaussian_filter1d(swing, reach / 2 / track.spacing, mode=mode))


def plan_along(
    track: Track,
    fit: PackedCar,
    offset: Floats,
    limit: Floats | float = FASTEST,
    effort: Floats | float = 1.0,
) -> SpeedPlan:
    """`limit` is a further speed limit, and `effort` scales the braking: one for all, or by sample."""
    offset = _swung_wide(track, fit, offset)
    heading = np.arctan2(rate(track, offset), 1 - track.curvature * offset)
    stretch = (1 - track.curvature * offset) / np.cos(heading)
    curvature = (track.curvature + rate(track, heading)) / stretch
    chassis, surface = fit.sheet.car.chassis, SURFACE_GRIP[track.surface]
    grip, braking = (limit * surface for limit in abilities(fit))
    inward = -np.sign(curvature) * np.tan(track.bank)
    # Per speed squared: what dips, banking and wings add to the load, and what the bend asks of it.
    wings = AIR_DENSITY / 2 * chassis.downforce_area / chassis.mass
    pressing = rate(track, rate(track, track.z)) + np.abs(curvature) * inward + wings
    demand = np.maximum(np.abs(curvature) - grip * pressing, 1e-9)
    cornering = np.clip(chassis.gravity * (grip + inward) / demand, 1.0, FASTEST**2)
    squares = np.minimum(cornering, np.square(np.minimum(limit, FASTEST_TOWING) if fit.trailer else limit))
    climb = chassis.gravity * rate(track, track.z)
    slowing = effort * chassis.gravity * braking
    _brake_backward(squares, cornering, slowing, climb, stretch * track.spacing, track.closed)
    return SpeedPlan(offset, heading, curvature, -np.tan(track.bank), np.sqrt(squares))


@kernel
def _brake_backward(
    squares: Floats, cornering: Floats, braking: Floats, climb: Floats, steps: Floats, closed: bool
) -> None:
    """Lower each squared speed to what braking allows, with the grip that cornering leaves.

    That is less than a friction ellipse would leave, since the unloaded inner wheels lock first.
    """
    for _ in range(2 if closed else 1):
        for index in range(len(squares) - 2, -1, -1):
            used = min(squares[index + 1] / cornering[index], 1.0)
            slowing = max(braking[index] * (1.0 - used * used) + climb[index], 0.0)
            squares[index] = min(squares[index], squares[index + 1] + 2.0 * slowing * steps[index])
        if closed:
            squares[-1] = squares[0]
