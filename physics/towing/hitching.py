"""Puts a trailer behind a car that has just been placed."""

from slipangle.physics.dynamics.body import (
    Turn,
    compose,
    orient,
    reach_along,
    to_body,
    to_world,
    turn_about,
    velocity_at,
)
from slipangle.physics.dynamics.joints import arms_of
from slipangle.physics.parts.hitch import Hitch, hitch_of, trailer_of, trailers_world
from slipangle.physics.parts.state import CarState, WheelState, Work, World
from slipangle.physics.parts.suspension import probe_wheels
from slipangle.physics.placing import Placement, keep_wheel, new_car, new_wheels, set_wheel
from slipangle.physics.simd import (
    Lanes,
    Mask,
    Vec3,
    call,
    clamp,
    clear,
    copy,
    cross,
    dot,
    everyone,
    formula,
    lanes,
    routine,
    scratch,
    where,
)

ROUNDS = 4
"""Of finding the ground under the trailer, and pitching it onto that."""
MOST_PITCH = 0.2
"""rad in one round."""
_new_work = scratch(Work)


def _turn(body: CarState, base: CarState, turn: Turn, chosen: Mask) -> None:
    """To the orientation of `base`, turned in its own frame."""
    kept = {name: getattr(body, name) for name in ("turn_w", "turn", "ahead", "left", "up")}
    orient(body, compose(Turn(base.turn_w, base.turn), turn))
    for name, value in kept.items():
        setattr(body, name, where(chosen, getattr(body, name), value))


@formula
def _line_up(car: CarState, trailer: CarState, hitch: Hitch, chosen: Mask) -> None:
    clear(trailer, chosen)
    clear(trailer.controls, chosen)
    clear(hitch, chosen)
    copy(trailer.ground, car.ground, chosen, nested=True)
    angle = clamp(hitch.command.angle, hitch.spec.least_angle, hitch.spec.most_angle)
    hitch.angle, trailer.anchor = where(chosen, angle, hitch.angle), where(chosen, car.anchor, trailer.anchor)
    _turn(trailer, car, turn_about(Vec3(0.0, 0.0, 1.0), angle), chosen)


def _raise(car: CarState, rise: Vec3, chosen: Mask) -> None:
    car.position = where(chosen, car.position + rise, car.position)
    car.ground.height = where(chosen, car.ground.height + rise.z, car.ground.height)


@formula
def _squat(car: CarState, squat: Vec3, chosen: Mask) -> None:
    _raise(car, car.up * -squat.x, chosen)
    _turn(car, car, Turn(lanes(1.0), Vec3(squat.z, squat.y, 0.0) * 0.5), chosen)


@formula
def _hang(car: CarState, trailer: CarState, hitch: Hitch, chosen: Mask) -> None:
    own, cars = arms_of((trailer, car), hitch.spec)
    trailer.position = where(chosen, car.position + cars - own, trailer.position)


@formula
def _follow(trailer: CarState, world: World, kept: CarState, chosen: Mask) -> None:
    copy(kept.ground, trailer.ground, everyone(), nested=True)
    trailer.ground.follow(trailer, world.land, Vec3(0.0, 0.0, 0.0))
    copy(trailer.ground, kept.ground, ~chosen, nested=True)


@formula
def _pitch_wanted(hitch: Hitch, wheel: WheelState) -> Lanes:
    """rad about the hitch that would leave a wheel at rest on its spring."""
    excess = wheel.compression - wheel.spec.static_load / wheel.spec.spring
    return excess / (hitch.spec.first.point.x - wheel.spec.droop.x)


@formula
def _pitch(car: CarState, trailer: CarState, angle: Lanes, chosen: Mask) -> None:
    turn = turn_about(Vec3(0.0, 1.0, 0.0), clamp(angle, -MOST_PITCH, MOST_PITCH))
    _turn(trailer, trailer, turn, chosen & car.on_wheels)


@formula
def _lift(car: CarState, trailer: CarState, world: World, placement: Placement) -> None:
    """A car in the air rises until its trailer has as much under it."""
    spot = trailer.ground.under(trailer, world.land, trailer.position)
    lift = placement.height + reach_along(trailer.spec.outline, -to_body(trailer, spot.normal)) - spot.gap
    _raise(car, Vec3(0.0, 0.0, lift / spot.normal.z), placement.chosen & ~car.on_wheels & (lift > 0.0))


@formula
def _set_off(car: CarState, trailer: CarState, hitch: Hitch, wheel: WheelState, chosen: Mask) -> None:
    """It follows its hitch, and its wheels roll straight."""
    own, cars = arms_of((trailer, car), hitch.spec)
    lead, reach = velocity_at(car, cars), hitch.spec.first.point.x - wheel.spec.droop.x
    omega = car.omega + trailer.up * (dot(lead, trailer.left) / reach - dot(car.omega, trailer.up))
    momentum = to_world(trailer, to_body(trailer, omega) * trailer.spec.inertia)
    values = {"omega": omega, "momentum": momentum, "velocity": lead - cross(omega, own)}
    for name, value in (values | {"acceleration": car.acceleration}).items():
        setattr(trailer, name, where(chosen, value, getattr(trailer, name)))


@routine
def place_towing(car: CarState, world: World, placement: Placement) -> None:
    call(world.towing.place_car, car, world, placement)
    trailer, own_world, hitch = trailer_of(car, world), trailers_world(world), hitch_of(car, world)
    chosen, work, memo = placement.chosen, _new_work(), car.ground.new_memo()
    kept, wheels = new_car(car), new_wheels().wheels
    _line_up(car, trailer, hitch, chosen)
    _squat(car, hitch.spec.squat, chosen & car.on_wheels)
    for index in range(own_world.wheel_count):
        keep_wheel(wheels[index], trailer.wheels[index])
    for turn in range(ROUNDS + 1):
        _hang(car, trailer, hitch, chosen)
        _follow(trailer, own_world, kept, chosen)
        probe_wheels(trailer, own_world, work, memo)
        pitch = lanes(0.0)
        for index in range(own_world.wheel_count):
            pitch += _pitch_wanted(hitch, trailer.wheels[index])
        if turn < ROUNDS:
            _pitch(car, trailer, pitch / lanes(own_world.wheel_count), chosen)
            _lift(car, trailer, own_world, placement)
    _set_off(car, trailer, hitch, trailer.wheels[0], chosen)
    for index in range(own_world.wheel_count):
        set_wheel(trailer, trailer.wheels[index], wheels[index], chosen)
