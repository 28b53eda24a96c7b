"""Finer handling: rear tyres of their own, relaxation, the steering's faults, links, camber.

Only a batch in which some car has one of them carries these fields and compiles these formulas. Each leaves a
car without it exactly as it was.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from slipangle.physics.cars.car import MAX_STEER_ANGLE
from slipangle.physics.cars.linkage import forward_slant, has_linkage, left_slant
from slipangle.physics.cars.sheet import FullWheel, Sheet
from slipangle.physics.parts.specs import from_car, from_wheel
from slipangle.physics.parts.steering import axle_direction, tangent, turn_steering
from slipangle.physics.parts.suspension import bear, strut_force
from slipangle.physics.parts.tyres import GripCurve, Tyre, aim_tyre, from_grip, measure_slip
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Row,
    Vec3,
    blend,
    clamp,
    cross,
    dot,
    flush,
    formula,
    lanes,
    ramp,
    routine,
    where,
    with_sign,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Footprint, HandlingCar, WheelState, Work, World

MAX_AIM, MAX_FLEX = math.radians(MAX_STEER_ANGLE + 1), 0.2
"""rad. With the widest lock, the wheels still stop short of a right angle."""


def has_handling(sheet: Sheet) -> bool:
    car, usual = sheet.car, (sheet.along, sheet.across, 0.0)
    own_tyres = any((wheel.along, wheel.across, wheel.relaxation) != usual for wheel in sheet.wheels)
    steering = car.steering
    is_inexact = steering.gain != 1 or steering.offset or steering.lag or steering.compliance
    return bool(own_tyres or is_inexact or car.camber or has_linkage(sheet))


def _compliance(sheet: Sheet, wheel: FullWheel) -> float:
    steered_load = sum(abs(each.steer) * each.load for each in sheet.wheels)
    return math.radians(sheet.car.steering.compliance) * wheel.steer / (steered_load or 1.0)


def _camber(sheet: Sheet, wheel: FullWheel, prefix: str) -> float:
    """In rad, and with the top of the wheel to the left in place of outward."""
    if not (sheet.car.camber and wheel.y):
        return 0.0
    degrees = getattr(sheet.car.camber, prefix + ("front" if wheel.x > 0 else "rear"))
    return math.radians(degrees) * math.copysign(1.0, wheel.y)


def _camber_steer(sheet: Sheet, wheel: FullWheel) -> float:
    return math.degrees(sheet.car.camber.stiffness) / wheel.across.stiffness if sheet.car.camber else 0.0


class Spec(Block):
    steer_gain: Lanes = from_car(lambda s: s.car.steering.gain)
    steer_right: Lanes = from_car(lambda s: 0.0 - math.radians(s.car.steering.offset))
    """The offset, to take away: adding a zero would turn the sign of a negative one."""
    steer_lag: Lanes = from_car(lambda s: s.car.steering.lag)


class SpecPerWheel(Tyre):
    along: GripCurve = from_grip.block(GripCurve, lambda _, wheel: wheel.along)
    across: GripCurve = from_grip.block(GripCurve, lambda _, wheel: wheel.across)
    relaxation: Lanes = from_wheel(lambda _, wheel: wheel.relaxation)
    compliance: Lanes = from_wheel(_compliance)
    """rad that the steering yields per N of this tyre's side force."""
    forward_slant: Lanes = from_wheel(forward_slant)
    left_slant: Lanes = from_wheel(left_slant)
    camber: Lanes = from_wheel(
        lambda s, wheel: _camber(s, wheel, "") - _camber(s, wheel, "gain_") * wheel.sag
    )
    """At full droop."""
    camber_gain: Lanes = from_wheel(lambda s, wheel: _camber(s, wheel, "gain_"))
    camber_steer: Lanes = from_wheel(_camber_steer)
    """rad of steering that give the side force of one rad of lean."""


class _Wheel(Block):
    spec: SpecPerWheel


class Handling(Block):
    flex: Lanes
    """rad by which the steering has yielded, to the right."""
    spec: Spec
    wheels: Row[_Wheel]


@formula
def _handling(car: HandlingCar, world: World) -> Handling:
    return car.past(car.wheels, world.wheel_count).handling


@formula
def own_tyre(car: HandlingCar, world: World, index: int) -> SpecPerWheel:
    return _handling(car, world).wheels[index].spec


@formula
def _lagged(old: Lanes, new: Lanes, lag: Lanes, dt: Lanes) -> Lanes:
    """One implicit step of a first-order lag, whose mean delay is `lag` at any `dt`."""
    return where(lag > 0.0, flush(blend(new, old, lag / (lag + dt))), new)


@formula
def _yielding(wheel: WheelState, own: SpecPerWheel) -> tuple[Lanes, Lanes]:
    """The flex that a tyre's force asks for, and the most by which one rad of flex lessens that."""
    stiffness = wheel.load * wheel.spec.grip * own.across.shape * own.across.grip * own.across.per_peak
    return own.compliance * wheel.force_across, own.compliance * wheel.spec.steer * stiffness


@routine
def steer_softly(car: HandlingCar, world: World, target: Lanes) -> Lanes:
    """`turn_steering`, with gain, offset, lag and compliance."""
    handling, asked, relief = _handling(car, world), lanes(0.0), lanes(0.0)
    for index in range(world.wheel_count):
        more_asked, more_relief = _yielding(car.wheels[index], own_tyre(car, world, index))
        asked, relief = asked + more_asked, relief + more_relief
    # A step of Newton's method. Taking all that is asked would make soft steering flutter.
    handling.flex = _limited(handling.flex + (asked - handling.flex) / (1.0 + relief))
    aim = clamp(target * handling.spec.steer_gain - handling.spec.steer_right, -MAX_AIM, MAX_AIM)
    turn_steering(car, world, _lagged(car.steer_angle, aim, handling.spec.steer_lag, world.dt))
    return _flexed(car, handling)


@formula
def _limited(flex: Lanes) -> Lanes:
    return flush(clamp(flex, -MAX_FLEX, MAX_FLEX))


@formula
def _flexed(car: CarState, handling: Handling) -> Lanes:
    return tangent(car.steer_angle - handling.flex)


@formula
def release_steering(car: HandlingCar, world: World, chosen: Mask) -> None:
    handling = _handling(car, world)
    handling.flex = where(chosen, 0.0, handling.flex)


def _cambered(car: CarState, wheel: WheelState, own: SpecPerWheel, foot: Footprint, axle: Vec3) -> Vec3:
    """A tyre that leans rolls as if it were steered that way. So its thrust does no work of its own."""
    compression = clamp(wheel.compression, 0.0, car.spec.travel)
    lean = own.camber + own.camber_gain * compression - dot(car.left, foot.normal)
    return axle + cross(foot.normal, axle) * with_sign(own.camber_steer * lean, dot(car.velocity, car.ahead))


def _through_links(
    car: CarState, wheel: WheelState, own: SpecPerWheel, foot: Footprint, closing: Lanes
) -> Lanes:
    """The patch scrubs as it rises, so by virtual work the last tyre force adds this to the strut's."""
    slant = (car.ahead * own.forward_slant + car.left * own.left_slant) * lanes(wheel.compression > 0.0)
    foot.velocity += slant * closing
    force = foot.forward * wheel.force_along + cross(foot.normal, foot.forward) * wheel.force_across
    return -dot(force, slant)


@formula
def meet_road_in_detail(car: HandlingCar, world: World, work: Work, index: int, steering: Lanes) -> None:
    wheel, foot, own = car.wheels[index], work.footprints[index], own_tyre(car, world, index)
    aim_tyre(foot, _cambered(car, wheel, own, foot, axle_direction(car, wheel, steering)))
    strut, closing = strut_force(car, world, wheel, foot)
    bear(work, wheel, foot, strut + _through_links(car, wheel, own, foot, closing))
    before = wheel.side_slip
    pace = measure_slip(car, wheel, foot)
    # Under the creep speed the stored slip is a lag already, and a second one would make the car shake.
    lag = own.relaxation * ramp(pace - 1.0) * foot.per_speed
    wheel.side_slip = _lagged(before, wheel.side_slip, lag, world.dt)
