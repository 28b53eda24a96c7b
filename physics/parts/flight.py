"""Leaving the ground: the charged jump, control in the air, and the measuring of stunts."""

from __future__ import annotations

from math import radians
from typing import TYPE_CHECKING

from slipangle.physics.cars.stunts import AirControl, Jump, Stunts
from slipangle.physics.dynamics.body import spin_from, to_body, to_world
from slipangle.physics.parts.specs import Group, from_car
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Vec3,
    any_car,
    blend,
    clamp,
    dot,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    shortcut,
    sqrt,
    where,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Work, World

MAX_RATE = 25.0
"""rad/s past which air control spins the car no faster."""
ROLL_MODE = 0.5
"""With the jump input above this, steering rolls the car in the air instead of yawing it."""


_from_jump, _from_air, _from_stunts = Group[Jump](), Group[AirControl](), Group[Stunts]()


class JumpSpec(Block):
    speed: Lanes = _from_jump(lambda jump: jump.speed)
    spin: Lanes = _from_jump(lambda jump: radians(jump.spin))
    charge_rate: Lanes = _from_jump(lambda jump: 1 / jump.charge_time)
    min_charge: Lanes = _from_jump(lambda jump: jump.min_charge)


class AirSpec(Block):
    """By the car's roll, pitch and yaw axes."""

    torque: Vec3 = _from_air(lambda air: (air.roll, air.pitch, air.yaw))
    damping: Vec3 = _from_air(lambda air: (air.roll_damping, air.pitch_damping, 0.0))
    min_damping: Lanes = _from_air(lambda air: air.min_damping)


class StuntSpec(Block):
    """The least of each measure that scores."""

    time: Lanes = _from_stunts(lambda least: least.air_time)
    distance: Lanes = _from_stunts(lambda least: least.distance)
    height: Lanes = _from_stunts(lambda least: least.height)
    turned: Vec3 = _from_stunts(
        lambda least: (radians(least.roll), radians(least.pitch), radians(least.spin))
    )


class Spec(Block):
    jump: JumpSpec = _from_jump.block(JumpSpec, lambda s: s.car.jump or Jump(speed=0))
    has_air_control: Mask = from_car(lambda s: s.car.air_control is not None)
    air: AirSpec = _from_air.block(AirSpec, lambda s: s.car.air_control or AirControl())
    has_stunts: Mask = from_car(lambda s: s.car.stunts is not None)
    stunt: StuntSpec = _from_stunts.block(StuntSpec, lambda s: s.car.stunts or Stunts())


class State(Block):
    jump_charge: Lanes
    jump_spin: Lanes
    air_time: Lanes
    air_travel: Vec3
    air_height: Lanes
    air_turned: Vec3
    """About the car's own axes."""
    stunt_score: Lanes
    """Of the flights that ended in the last control step."""
    stunt_time: Lanes
    """These four are of the last flight that scored."""
    stunt_distance: Lanes
    stunt_height: Lanes
    stunt_turned: Vec3


@formula
def has_jump(car: CarState) -> Mask:
    return car.spec.jump.speed > 0.0


@formula
def _charge(car: CarState, world: World) -> Mask:
    """Returns the cars whose jump fires."""
    spec, held = car.spec.jump, car.controls.jump
    can_push = ~car.airborne & has_jump(car) & car.on_wheels
    gain = where(can_push, minimum(held * spec.charge_rate * world.dt, 1.0 - car.jump_charge), 0.0)
    car.jump_charge, car.jump_spin = car.jump_charge + gain, car.jump_spin + gain * car.controls.steer
    return can_push & (held <= 0.0) & (car.jump_charge >= spec.min_charge) & (car.jump_charge > 0.0)


@formula
def _fire(car: CarState, fires: Mask) -> None:
    spec = car.spec.jump
    twist = car.spec.inertia.z * spec.spin * car.jump_spin
    car.velocity = where(fires, car.velocity + car.up * (spec.speed * car.jump_charge), car.velocity)
    car.momentum = where(fires, car.momentum + car.up * twist, car.momentum)
    car.omega = where(fires, spin_from(car, car.momentum), car.omega)


@inlined
def charge_jump(car: CarState, world: World) -> None:
    fires, held = _charge(car, world), car.controls.jump > 0.0
    if any_car(fires):
        _fire(car, fires)
    car.jump_charge, car.jump_spin = where(held, car.jump_charge, 0.0), where(held, car.jump_spin, 0.0)


def _under_max_rate(car: CarState, command: Vec3) -> tuple[Lanes, ...]:
    rates = zip(command.axes, to_body(car, car.omega).axes, strict=True)
    return tuple(where((used * rate > 0.0) & (abs(rate) > MAX_RATE), 0.0, used) for used, rate in rates)


@formula
def control_in_air(car: CarState, work: Work) -> None:
    """Throttle lifts the nose, as it does through the wheels, and steering left turns or tips to the left."""
    spec, controls = car.spec.air, car.controls
    rolling = controls.jump > ROLL_MODE
    roll = clamp(controls.roll - where(rolling, controls.steer, 0.0), -1.0, 1.0)
    command = Vec3(
        roll, controls.brake - maximum(controls.throttle, 0.0), where(rolling, 0.0, controls.steer)
    )
    pairs = zip(command.axes, spec.torque.axes, strict=True)
    easing = Vec3(
        *(blend(lanes(1.0), spec.min_damping, where(most > 0.0, abs(used), 0.0)) for used, most in pairs)
    )
    is_slow = dot(car.omega, car.omega) < 0.5 * MAX_RATE**2
    command = Vec3(*shortcut(is_slow, lambda: command.axes, lambda: _under_max_rate(car, command)))
    torque = command * spec.torque - to_body(car, car.momentum) * spec.damping * easing
    work.torque = where(
        car.airborne & car.spec.has_air_control, work.torque + to_world(car, torque), work.torque
    )


def fall_time(car: CarState, drop: Lanes) -> Lanes:
    """s until a car in flight has come down by `drop`."""
    climb, gravity = car.velocity.z, car.spec.gravity
    time = (climb + sqrt(maximum(climb * climb + 2.0 * gravity * drop, 0.0))) / gravity
    return where(car.airborne, maximum(time, 0.0), 0.0)


def flight_points(least: StuntSpec, time: Lanes, distance: Lanes, turned: Vec3) -> Lanes:
    """The points for air time, distance and rotation. Height apart, they are all of a flight's score."""
    measures, thresholds = (
        (time, distance, *map(abs, turned.axes)),
        (least.time, least.distance, *least.turned.axes),
    )
    return sum(map(_multiple, measures, thresholds), lanes(0.0))


def _multiple(measure: Lanes, threshold: Lanes) -> Lanes:
    return where(measure >= threshold, measure / threshold, 0.0)


@formula
def _score_flight(car: CarState, flying: Mask) -> None:
    """Each measure past its threshold scores its multiple of that."""
    least = car.spec.stunt
    distance = sqrt(car.air_travel.x * car.air_travel.x + car.air_travel.y * car.air_travel.y)
    score = flight_points(least, car.air_time, distance, car.air_turned) + _multiple(
        car.air_height, least.height
    )
    landed = ~flying & (score > 0.0)
    car.stunt_score = where(landed, car.stunt_score + score, car.stunt_score)
    car.stunt_time = where(landed, car.air_time, car.stunt_time)
    car.stunt_distance = where(landed, distance, car.stunt_distance)
    car.stunt_height = where(landed, car.air_height, car.stunt_height)
    car.stunt_turned = where(landed, car.air_turned, car.stunt_turned)


@formula
def _measure_flight(car: CarState, world: World, flying: Mask) -> None:
    nothing = Vec3(0.0, 0.0, 0.0)
    car.air_time = where(flying, car.air_time + world.dt, 0.0)
    car.air_travel = where(flying, car.air_travel + car.velocity * world.dt, nothing)
    car.air_height = where(flying, maximum(car.air_height, car.air_travel.z), 0.0)
    car.air_turned = where(flying, car.air_turned + to_body(car, car.omega) * world.dt, nothing)


@inlined
def track_stunt(car: CarState, world: World) -> None:
    flying = car.airborne & car.spec.has_stunts
    if any_car(~flying & (car.air_time > 0.0)):
        _score_flight(car, flying)
    _measure_flight(car, world, flying)
