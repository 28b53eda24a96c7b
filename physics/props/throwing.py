"""Throws a rider from a motorcycle that crashes.

Without him the machine is lighter, and its centre of mass lies lower. It is so only within `advance`: between
steps it has its own constants, and its position is the point that was the centre of mass of the two.
"""

import math
from typing import Any

import numpy as np

from slipangle.physics.dynamics.body import Turn, compose, spin_from, to_body, to_world
from slipangle.physics.dynamics.contact import Contact
from slipangle.physics.dynamics.joints import apart
from slipangle.physics.packing.props import Roving, body_values
from slipangle.physics.parts.servo import servo_of, uses_servo
from slipangle.physics.parts.state import CarState, ServoCar, WheelState, Work, World
from slipangle.physics.props.dolls import PARTS
from slipangle.physics.props.lanes import assign
from slipangle.physics.props.mending import mend_joints
from slipangle.physics.props.poses import at_home
from slipangle.physics.props.rests import put_down
from slipangle.physics.props.scene import Laden, cast_of
from slipangle.physics.props.state import Pose, PropState, props_of, slots_in_use
from slipangle.physics.props.stock import Home, Stock, stock_of
from slipangle.physics.props.waking import wake_at_once
from slipangle.physics.simd import (
    Block,
    Blocks,
    Code,
    Lanes,
    Mask,
    Row,
    Stage,
    Table,
    Upcoming,
    Vec3,
    any_car,
    call,
    clear,
    cross,
    formula,
    inlined,
    lanes,
    maximum,
    pack_table,
    routine,
    where,
)

FALLEN = math.cos(math.radians(65))
"""The z of the up axis, under which a machine that touches the ground is down."""
LEAST_INERTIA = 0.5
"""Share of it that the machine keeps. With less, the step would be too long for its dampers."""


class Seat(Block):
    mass: Lanes
    centre: Vec3
    inertia: Vec3
    """Those three are the rider's, from the centre of mass that he shares with the machine."""
    throw_speed: Lanes
    parts: Table[Home]
    advance: Stage
    move: Stage
    """These two are the stages of a car among props."""


def link_rider(world: Blocks[World], stock: Blocks[Stock], doll: Roving, throw_speed: float) -> None:
    seat, bodies = Blocks(Seat), [body_values(*each, np.zeros(3)) for each in doll]
    masses, places = np.array([prop.mass for prop, _ in doll]), np.array([pose.middle for _, pose in doll])
    own = sum(pose.axes**2 @ body["spec.inertia"] for (_, pose), body in zip(doll, bodies, strict=True))
    values = {"mass": masses.sum(), "centre": masses @ places / masses.sum(), "throw_speed": throw_speed}
    for name, value in (values | {"inertia": own + masses @ places**2 @ (1 - np.eye(3))}).items():
        seat.write(name, value)
    rows = [
        (*place, body["turn_w"], *body["turn"], place[2]) for place, body in zip(places, bodies, strict=True)
    ]
    seat.link("parts", pack_table(Home, **dict(zip(Home._fields, np.transpose(rows), strict=True))))
    stock.link("seat", seat)
    stock.write("has_rider", True)
    stock.link("mend_joints", Code(mend_joints, world.code("move").kinds[:2]))
    for name, stage in ("advance", advance_with_rider), ("move", move_with_rider):
        seat.link(name, inner := world.code(name))
        world.link(name, Code(stage, inner.kinds))


@formula
def _seat_of(world: World) -> Seat:
    return Seat(stock_of(world).seat[0].code)


def _shift(seat: Seat, mass: Lanes) -> Vec3:
    """To the machine's own centre of mass, from the one that it shares with the rider, in its frame."""
    return seat.centre * (seat.mass / (seat.mass - mass))


def _inertias(car: CarState, seat: Seat) -> tuple[Vec3, Vec3]:
    """The machine's own, and what the two then have together."""
    spec, (x, y, z) = car.spec, _shift(seat, car.spec.mass).axes
    rest = seat.inertia + Vec3(y * y + z * z, x * x + z * z, x * x + y * y) * (spec.mass - seat.mass)
    own = Vec3(*map(maximum, (spec.inertia - rest).axes, (spec.inertia * LEAST_INERTIA).axes))
    return own, own + rest


def _move_centre(car: CarState, shift: Vec3, chosen: Mask) -> None:
    arm = to_world(car, shift)
    assign(car, chosen, position=car.position + arm, velocity=car.velocity + cross(car.omega, arm))
    assign(car.ground, chosen, height=car.ground.height + arm.z)


@formula
def _lighten_body(car: CarState, seat: Seat, laden: Laden, chosen: Mask) -> Vec3:
    spec, shift = car.spec, _shift(seat, car.spec.mass)
    assign(laden, chosen, mass=spec.mass, inertia=spec.inertia, max_lean=spec.max_lean)
    assign(laden, chosen, body=spec.body.centre, outline=spec.outline.centre)
    assign(spec, chosen, inertia=_inertias(car, seat)[0], mass=spec.mass - seat.mass, max_lean=lanes(0.0))
    for box in spec.body, spec.outline:
        assign(box, chosen, centre=box.centre - shift)
    _move_centre(car, shift, chosen)
    clear(car.controls, chosen)
    assign(car, chosen, steer_trim=lanes(0.0))
    return shift


@formula
def _lighten_wheel(wheel: WheelState, laden: Laden, index: int, shift: Vec3, chosen: Mask) -> None:
    laden.droops[index] = where(chosen, wheel.spec.droop, laden.droops[index])
    assign(wheel.spec, chosen, droop=wheel.spec.droop - shift)


@formula
def _drop_commands(car: CarState, world: World, chosen: Mask) -> None:
    clear(servo_of(ServoCar(car.code), world).command, chosen)


@routine
def _lighten(car: CarState, world: World, chosen: Mask) -> None:
    laden = cast_of(car, world).scene.laden
    shift = _lighten_body(car, _seat_of(world), laden, chosen)
    for index in range(world.wheel_count):
        _lighten_wheel(car.wheels[index], laden, index, shift, chosen)
    if uses_servo(world):
        _drop_commands(car, world, chosen)


@formula
def _restore_body(car: CarState, seat: Seat, laden: Laden, chosen: Mask) -> None:
    assign(car.spec, chosen, mass=laden.mass, inertia=laden.inertia, max_lean=laden.max_lean)
    assign(car.spec.body, chosen, centre=laden.body)
    assign(car.spec.outline, chosen, centre=laden.outline)
    _move_centre(car, -_shift(seat, laden.mass), chosen)


@routine
def advance_with_rider(car: CarState, world: World, upcoming: Upcoming) -> None:
    seat, props, laden = _seat_of(world), props_of(car, world), cast_of(car, world).scene.laden
    if any_car(props.rider_off):
        _lighten(car, world, props.rider_off)
    call(seat.advance, car, world, upcoming)
    if any_car(props.rider_off):
        _restore_body(car, seat, laden, props.rider_off)
        for index in range(world.wheel_count):
            spec = car.wheels[index].spec
            spec.droop = where(props.rider_off, laden.droops[index], spec.droop)


@formula
def _is_thrown(car: CarState, seat: Seat) -> Mask:
    return ((car.impact_speed > seat.throw_speed) | (car.hit_ground & (car.up.z < FALLEN))) & ~car.blown_up


@formula
def _shared_spin(car: CarState, seat: Seat, omega: Vec3) -> Vec3:
    """With which the two have the angular momentum that they had as one."""
    return to_world(car, to_body(car, omega) * car.spec.inertia / _inertias(car, seat)[1])


@formula
def _pose_of_part(car: CarState, seat: Seat, part: int) -> Pose:
    own = at_home(seat.parts[part])
    arm, turn = to_world(car, own.place), compose(Turn(car.turn_w, car.turn), Turn(own.turn_w, own.turn))
    return Pose(car.anchor + car.position + arm, *turn, car.ground.height + arm.z)


@formula
def _set_spin(body: Any, omega: Vec3, chosen: Mask) -> None:
    momentum = to_world(body, to_body(body, omega) * body.spec.inertia)
    assign(body, chosen, momentum=momentum, omega=spin_from(body, momentum))


@formula
def _launch(part: PropState, car: CarState, velocity: Vec3, omega: Vec3, chosen: Mask) -> None:
    chosen &= part.traits.is_rider
    assign(part, chosen, velocity=velocity + cross(omega, apart((part, car))))
    _set_spin(part, omega, chosen)


@inlined
def _throw(car: CarState, world: World, velocity: Vec3, omega: Vec3, chosen: Mask) -> None:
    stock, seat, props = stock_of(world), _seat_of(world), props_of(car, world)
    layout = stock.layouts[car.ground.course.index]
    first, omega = layout.props - PARTS, _shared_spin(car, seat, omega)
    for part in range(PARTS):
        radius = stock.builds[layout.first_prop + first + part].radius
        put_down(stock, props, first + part, _pose_of_part(car, seat, part), radius, chosen)
    wake_at_once(car, world, first, chosen)
    for slot in range(slots_in_use(props)):
        _launch(props.slots[slot], car, velocity, omega, chosen)
    car.omega = where(chosen, _shared_spin(car, seat, car.omega), car.omega)
    _lighten(car, world, chosen)
    _set_spin(car, car.omega, chosen)
    props.rider_off |= chosen


@routine
def move_with_rider(car: CarState, world: World, work: Work, memo: Any, found: Row[Contact]) -> None:
    """What stops the machine dead does not stop him. A loose prop has taken momentum from both."""
    seat, props, velocity, omega = _seat_of(world), props_of(car, world), car.velocity, car.omega
    call(seat.move, car, world, work, memo, found)
    thrown = _is_thrown(car, seat) & ~props.rider_off
    if any_car(thrown):
        velocity, omega = where(props.shoved, car.velocity, velocity), where(props.shoved, car.omega, omega)
        _throw(car, world, velocity, omega, thrown)
