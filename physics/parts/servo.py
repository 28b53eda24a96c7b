"""Follows a commanded speed and steering angle, in place of a driver's pedals and steering wheel.

The speed controller asks for an acceleration in proportion to its error, and finds the pedals that give it
from the forces of the last step. So it has no memory, nothing to wind up, and no steady error.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from slipangle.physics.cars.sheet import Sheet
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.engine import full_and_closed_torque
from slipangle.physics.parts.gearbox import selected_gear
from slipangle.physics.parts.specs import from_car
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    Mask,
    Vec3,
    any_car,
    clamp,
    dot,
    formula,
    lanes,
    maximum,
    minimum,
    ramp,
    routine,
    sqrt,
    where,
    with_sign,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, ServoCar, Work, World

LEAST_LAG = 0.1
"""In units of sqrt(wheelbase / gravity). Any quicker, and the controller would outrun the tyres."""
THROTTLE_LAG = 0.5
"""Nor is it quicker than this share of the time in which the throttle opens."""
LEAST_LAG_STEPS = 3.0
STANDSTILL = 0.02
"""In units of sqrt(wheelbase * gravity). Under this speed, a car that is told to stop is held."""
CLUTCH_LAG = 0.2
"""s, the least while it drives through a slipping clutch, which bites only as the revs rise."""
CLUTCH_SLIP = 1.15
"""Multiple of the shaft's speed above which the engine does not count as turning with the wheels."""


def speed_lag(sheet: Sheet) -> float:
    """s, the time constant with which the speed follows its command."""
    chassis = sheet.car.chassis
    least = LEAST_LAG * math.sqrt(chassis.wheelbase / chassis.gravity)
    return max(sheet.car.speed_control.lag, least, THROTTLE_LAG * sheet.engine.throttle_time)


def full_lock(sheet: Sheet) -> float:
    """rad, the largest steering angle at any speed."""
    return math.radians(max(angle for _, angle in sheet.max_angle))


def _rolling_mass(sheet: Sheet) -> float:
    return sheet.car.chassis.mass + sum(wheel.inertia / wheel.radius**2 for wheel in sheet.wheels)


class Spec(Block):
    lock: Lanes = from_car(full_lock)
    lag: Lanes = from_car(speed_lag)
    acceleration: Lanes = from_car(lambda s: s.car.speed_control.max_acceleration)
    deceleration: Lanes = from_car(lambda s: s.car.speed_control.max_deceleration)
    rolling_mass: Lanes = from_car(_rolling_mass)


class Command(Block):
    """Given anew with every control step."""

    speed: Lanes
    steer_angle: Lanes


class Servo(Block):
    spec: Spec
    command: Command


@formula
def uses_servo(world: World) -> bool:
    return any_car(world.holds_speed | world.holds_angle)


@formula
def servo_of(car: ServoCar, world: World) -> Servo:
    return car.past(car.wheels, world.wheel_count).servo


def _travel(car: CarState) -> tuple[Lanes, Vec3]:
    """The speed over the ground, negative in reverse, and the direction in which it grows."""
    forward, sideways = dot(car.velocity, car.ahead), dot(car.velocity, car.left)
    # In a spin it passes through zero with the forward speed, and does not jump from one sign to the other.
    size = minimum(sqrt(forward * forward + sideways * sideways), 2.0 * abs(forward))
    speed, crawl = with_sign(size, forward), _standstill(car)
    slant = sideways * speed / maximum(forward * forward + sideways * sideways, crawl * crawl)
    return speed, car.ahead * sqrt(maximum(1.0 - slant * slant, 0.0)) + car.left * slant


def _standstill(car: CarState) -> Lanes:
    return STANDSTILL * pace_of(car)


def _clutch_slips(car: CarState, world: World) -> Mask:
    turning = abs(dot(car.velocity, car.ahead) * selected_gear(car, world).ratio)
    return ~car.spec.direct_drive & (car.engine_speed > CLUTCH_SLIP * turning)


def _wanted_acceleration(car: CarState, servo: Servo, world: World) -> Lanes:
    spec, speed = servo.spec, _travel(car)[0]
    least = where(_clutch_slips(car, world) & (car.throttle > 0.0), CLUTCH_LAG, LEAST_LAG_STEPS * world.dt)
    wanted = (servo.command.speed - speed) / maximum(spec.lag, least)
    most = where(wanted * speed < 0.0, spec.deceleration, spec.acceleration)
    return clamp(wanted, -most, most)


def _wanted_force(car: CarState, servo: Servo, world: World, tyres: Lanes) -> Lanes:
    """N forward at the treads. What the `tyres` gave and did not speed the car up is its resistance."""
    direction = _travel(car)[1]
    gained = dot(car.acceleration, direction) - car.spec.gravity * direction.z
    resistance = tyres - car.spec.mass * gained
    return servo.spec.rolling_mass * _wanted_acceleration(car, servo, world) + resistance


def _throttle_for(car: CarState, servo: Servo, world: World, force: Lanes, way: Lanes) -> Lanes:
    """`way` is 1 to drive forward and -1 to reverse."""
    spec, ratio = car.spec, abs(selected_gear(car, world).ratio)
    coupled = ~spec.direct_drive & ~_clutch_slips(car, world)
    revving = spec.engine_inertia * ratio * _wanted_acceleration(car, servo, world)
    torque = way * (force / ratio + where(coupled, revving, 0.0))
    full, closed = full_and_closed_torque(car, world)
    return ramp((torque - closed) / maximum(full - closed, NEGLIGIBLE))


@formula
def _work_pedals(car: CarState, servo: Servo, world: World, sums: tuple[Lanes, Lanes, Lanes]) -> None:
    """`sums` are N over all wheels: along the tyres, of rolling resistance, and of the brakes in full."""
    (tyres, rolling, pads), speed, target = sums, _travel(car)[0], servo.command.speed
    way, standing = with_sign(1.0, target), abs(speed) < _standstill(car)
    motion = where(standing, way, with_sign(1.0, speed))
    force = _wanted_force(car, servo, world, tyres) + motion * rolling
    may_drive = (target != 0.0) & (speed * way > -car.spec.reverse_below)
    throttle = where(may_drive, _throttle_for(car, servo, world, force, way), 0.0)
    brake = where(throttle > 0.0, 0.0, ramp(motion * (car.drive_force - force) / maximum(pads, NEGLIGIBLE)))
    brake = where(standing & (target == 0.0), 1.0, brake)
    # In the air the pedals would only spin the wheels, or pitch the car.
    controls, holds = car.controls, world.holds_speed
    controls.throttle = where(holds, where(car.on_wheels, way * throttle, 0.0), controls.throttle)
    controls.brake = where(holds, where(car.on_wheels, brake, 0.0), controls.brake)


@routine
def follow_commands(car: ServoCar, world: World, work: Work) -> None:
    servo = servo_of(car, world)
    if any_car(world.holds_angle):
        angle = clamp(servo.command.steer_angle, -servo.spec.lock, servo.spec.lock)
        work.wanted_angle = where(world.holds_angle, angle, work.wanted_angle)
    if any_car(world.holds_speed):
        tyres = rolling = pads = lanes(0.0)
        for index in range(world.wheel_count):
            wheel = car.wheels[index]
            tyres += wheel.force_along
            rolling += wheel.load * (car.spec.rolling_resistance + work.footprints[index].drag)
            pads += wheel.spec.brake
        _work_pedals(car, servo, world, (tyres, rolling, pads))
