"""The stages of a car with a trailer. Each is a car alone, and the hitch joins them before they move.

The stage `move` comes in three parts, so that props can take their turn in between. They serve a car with no
trailer too, and then give the bits of `move_alone`.
"""

from typing import Annotated, Any

from slipangle.physics.dynamics.body import zero_vector
from slipangle.physics.dynamics.contact import Contact, sweep
from slipangle.physics.dynamics.joints import Tie, Ties, angle_of, pull, stance_of, tie_joint, total_impulse
from slipangle.physics.parts.brakes import braked
from slipangle.physics.parts.chassis import meet_air
from slipangle.physics.parts.hitch import Hitch, hitch_of, trailer_of, trailers_world
from slipangle.physics.parts.state import CarState, Footprint, WheelState, Work, World
from slipangle.physics.parts.suspension import probe_wheels
from slipangle.physics.parts.touches import Contacts, report_contacts
from slipangle.physics.parts.tyres import push_chassis, store_slip
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Upcoming,
    Vec3,
    any_car,
    call,
    everyone,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    number_in,
    routine,
    scratch,
)
from slipangle.physics.step import (
    begin_step,
    close_gaps,
    hold_ground_still,
    load_wheels,
    take_forces,
    travel,
)

SWEEPS = 16
NEAR_STOP = 0.1
"""rad. A stop that is further off is left out."""


class Held(Contacts):
    count: Ints


class Holds(Block):
    """All that holds a car and its trailer in one step. A count is the same in every lane."""

    unsettled: Mask
    tie_count: Ints
    ties: Ties
    work: Work
    """The trailer's."""
    vehicles: Annotated[Row[Held], 2]


new_holds = scratch(Holds)


@inlined
def vehicle_count(world: World) -> int:
    return 2 if world.towing.trailer_slot else 1


@inlined
def vehicle(car: CarState, world: World, number: int) -> tuple[CarState, World]:
    """The car, and then its trailer."""
    return (trailer_of(car, world), trailers_world(world)) if number else (car, world)


@formula
def _spin_freely(trailer: CarState, world: World, work: Work, wheel: WheelState, foot: Footprint) -> None:
    push_chassis(trailer, world, work, wheel, foot, braked(foot, lanes(0.0)))


@routine
def roll(trailer: CarState, world: World, work: Work, memo: Any) -> None:
    meet_air(trailer, world, work)
    trailer.left_road |= ~probe_wheels(trailer, world, work, memo)
    hold_ground_still(world, work)
    if world.props.has_decks:
        call(world.props.find_decks, trailer, world, work)
    work.wanted_angle = lanes(0.0)
    load_wheels(trailer, world, work)
    for index in range(world.wheel_count):
        wheel = trailer.wheels[index]
        _spin_freely(trailer, world, work, wheel, work.footprints[index])
        store_slip(trailer.tyre(trailer, world, index), wheel)
    take_forces(trailer, world, work)


@inlined
def _any_active(listed: Row[Contact] | Row[Tie], first: int, count: int) -> Mask:
    active = ~everyone()
    for number in range(first, count):
        active |= listed[number].active
    return active


@routine
def join(car: CarState, world: World, holds: Holds) -> None:
    """Meet the hitch. That settles it, unless it is near a stop."""
    bodies, spec, ties = (trailer_of(car, world), car), hitch_of(car, world).spec, holds.ties.listed
    held, count = tie_joint(bodies, spec, ties, everyone(), lanes(NEAR_STOP), world.dt)
    pull(bodies, ties, count, everyone())
    holds.tie_count, holds.unsettled = ints(count), _any_active(ties, held, count)


@routine
def hold(car: CarState, world: World, work: Work, memo: Any, holds: Holds) -> None:
    """Give the car and any trailer the speeds with which they would move if they met no prop."""
    own_memo = car.ground.new_memo()
    take_forces(car, world, work)
    if world.towing.trailer_slot:
        trailer_of(car, world).controls.brake = car.controls.brake
        call(world.towing.roll, trailer_of(car, world), trailers_world(world), holds.work, own_memo)
        call(world.towing.join, car, world, holds)
    for number in range(vehicle_count(world)):
        (body, own_world), held = vehicle(car, world, number), holds.vehicles[number]
        count = close_gaps(
            body, own_world, holds.work if number else work, own_memo if number else memo, held.found
        )
        held.count = ints(count)
        holds.unsettled |= _any_active(held.found, 0, count)
    for _ in range(SWEEPS if world.towing.trailer_slot else 0):
        if not any_car(holds.unsettled):
            break
        call(world.towing.sweep, car, world, holds)


@routine
def sweep_holds(car: CarState, world: World, holds: Holds) -> None:
    """Meet each once in the `unsettled` lanes, which stay so if that made a difference."""
    chosen, moved = holds.unsettled, ~everyone()
    for number in range(vehicle_count(world)):
        held = holds.vehicles[number]
        moved |= sweep((vehicle(car, world, number)[0],), held.found, number_in(held.count, 0), chosen)
    if world.towing.trailer_slot:
        moved |= pull((trailer_of(car, world), car), holds.ties.listed, number_in(holds.tie_count, 0), chosen)
    holds.unsettled = moved


@formula
def _feel_hitch(car: CarState, trailer: CarState, hitch: Hitch, impulse: Vec3, dt: Lanes) -> None:
    hitch.force = force = impulse * (1.0 / dt)
    car.acceleration -= force * (1.0 / car.spec.mass)
    trailer.acceleration += force * (1.0 / trailer.spec.mass)


@routine
def release(car: CarState, world: World, holds: Holds) -> None:
    """Move the car and any trailer."""
    for number in range(vehicle_count(world)):
        (body, own_world), held = vehicle(car, world, number), holds.vehicles[number]
        count = number_in(held.count, 0)
        body.ground.follow(body, own_world.land, travel(body, own_world, held.found, count))
        report_contacts(body, own_world, held.found, count)
    if world.towing.trailer_slot:
        impulse = total_impulse(zero_vector(), holds.ties.listed, number_in(holds.tie_count, 0))
        _feel_hitch(car, trailer_of(car, world), hitch_of(car, world), impulse, world.dt)


@routine
def move_towing(car: CarState, world: World, work: Work, memo: Any, found: Row[Contact]) -> None:
    """The stage `move`."""
    holds = new_holds()
    call(world.towing.hold, car, world, work, memo, holds)
    call(world.towing.release, car, world, holds)


@formula
def _report(car: CarState, trailer: CarState, hitch: Hitch) -> None:
    """What befalls the trailer befalls the car."""
    hitch.angle = angle_of(stance_of((trailer, car), hitch.spec))
    car.hit_wall |= trailer.hit_wall
    car.hit_ground |= trailer.hit_ground
    car.blown_up |= trailer.blown_up
    car.impact_speed = maximum(car.impact_speed, trailer.impact_speed)


@routine
def advance_towing(car: CarState, world: World, upcoming: Upcoming) -> None:
    trailer = trailer_of(car, world)
    begin_step(trailer)
    call(world.towing.advance_car, car, world, upcoming)
    _report(car, trailer, hitch_of(car, world))
