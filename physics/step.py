"""One control step of a block of cars, as a list of stages.

A stage for an optional part runs only in blocks where some car has that part, and leaves other cars exactly
as they were. Loops over the wheels are short, so that the CPU can work on several wheels at once.
"""

from typing import Any

from slipangle.physics.dynamics.body import accelerate, move, zero_vector
from slipangle.physics.dynamics.contact import Contact, aim_to_rebound, aim_to_touch, solve
from slipangle.physics.ground.interface import FORESEEN
from slipangle.physics.parts.assists import (
    anti_lock,
    anti_lock_speed,
    has_anti_lock,
    has_tilt_limit,
    has_traction_control,
    limit_tilt,
    pull_handbrake,
    traction_speed,
)
from slipangle.physics.parts.brakes import apply_brakes, pedal_force
from slipangle.physics.parts.chassis import find_runaways, hold_runaways, meet_air
from slipangle.physics.parts.engine import UNLIMITED, run_engine, run_motor
from slipangle.physics.parts.flight import charge_jump, control_in_air, has_jump, track_stunt
from slipangle.physics.parts.gearbox import change_gear
from slipangle.physics.parts.rider import has_rider, lean_into_turn, steer_to_balance
from slipangle.physics.parts.servo import uses_servo
from slipangle.physics.parts.state import CarState, Work, World
from slipangle.physics.parts.steering import commanded_angle
from slipangle.physics.parts.touches import Contacts, find_contacts, report_contacts
from slipangle.physics.parts.tyres import free_wheel, grip_road, push_chassis, store_slip
from slipangle.physics.simd import (
    STRETCHES,
    Lanes,
    Mask,
    Row,
    Upcoming,
    Vec3,
    any_car,
    call,
    forget,
    formula,
    inlined,
    is_same,
    lanes,
    next_block,
    prefetch_part,
    prefetch_stretch,
    routine,
    scratch,
    where,
)

_new_work, _new_contacts = scratch(Work), scratch(Contacts)


@formula
def begin_step(car: CarState) -> None:
    car.steps += 1
    car.left_road = car.hit_wall = car.hit_ground = Mask.of(False)
    car.impact_speed = car.stunt_score = lanes(0.0)


@inlined
def hold_ground_still(world: World, work: Work) -> None:
    for index in range(world.wheel_count):
        work.footprints[index].belt = zero_vector()


@routine
def load_wheels(car: CarState, world: World, work: Work) -> Lanes:
    """Find each wheel's load, grip and braking. Returns the shaft speed that traction control allows."""
    angle = work.wanted_angle
    if any_car(has_rider(car)):
        angle = steer_to_balance(car, world, work)
    steering, load, traction = car.steer(car, world, angle), lanes(0.0), lanes(0.0)
    for index in range(world.wheel_count):
        car.meet_road(car, world, work, index, steering)
    for index in range(world.wheel_count):
        grip_road(car, car.tyre(car, world, index), car.wheels[index], work.footprints[index])
    anti_lock_above = anti_lock_speed(car, world)
    has_abs, has_tcs = any_car(has_anti_lock(car, world)), any_car(has_traction_control(car, world))
    for index in range(world.wheel_count):
        wheel, foot, tyre = car.wheels[index], work.footprints[index], car.tyre(car, world, index)
        free_wheel(world, wheel, foot)
        pads = pedal_force(car, wheel)
        if has_abs and any_car(pads != 0.0):
            pads = anti_lock(anti_lock_above, tyre, wheel, foot, pads)
        if has_tcs:
            traction += traction_speed(car, tyre, wheel, foot)
        apply_brakes(car, wheel, foot, pads)
        load += wheel.load
    car.on_wheels = load > 0.0
    return where(has_traction_control(car, world), traction, UNLIMITED)


@routine
def _drive_wheels(car: CarState, world: World, work: Work, traction: Lanes) -> None:
    split, ratio = car.couple(car, world, work), change_gear(car, world, work.gear)
    run_engine(car, world, split.shaft, ratio, traction)
    if any_car(car.spec.direct_drive):
        run_motor(car, world, split.shaft, ratio, traction)
    for index in range(world.wheel_count):
        wheel, foot = car.wheels[index], work.footprints[index]
        push_chassis(car, world, work, wheel, foot, car.drive_wheel(car, wheel, foot, split))
    for index in range(world.wheel_count):
        store_slip(car.tyre(car, world, index), car.wheels[index])


@inlined
def take_forces(car: CarState, world: World, work: Work) -> None:
    accelerate(car, work, world.dt)
    if find_runaways(car):
        hold_runaways(car)


@inlined
def close_gaps(car: CarState, world: World, work: Work, memo: Any, found: Row[Contact]) -> int:
    """Leave the car no more speed than takes it to the ground and the walls. Returns how many it meets."""
    count = find_contacts(car, world, work, memo, found)
    for number in range(count):
        aim_to_touch(found[number], world.dt)
    solve((car,), found, count)
    return count


@inlined
def travel(car: CarState, world: World, found: Row[Contact], count: int) -> Vec3:
    """Move, and rebound from what the car has reached. Returns how far its anchor moved."""
    if any_car(has_tilt_limit(car)):
        limit_tilt(car, world)
    shift = move(car, world.dt)
    for number in range(count):
        aim_to_rebound((car,), found[number], world.dt)
    solve((car,), found, count)
    return shift


@routine
def move_alone(car: CarState, world: World, work: Work, memo: Any, found: Row[Contact]) -> None:
    """The stage `move` of a car that meets no other."""
    take_forces(car, world, work)
    count = close_gaps(car, world, work, memo, found)
    car.ground.keep_up(car, world.land, memo, travel(car, world, found, count))
    report_contacts(car, world, found, count)


@inlined
def _fetch(car: CarState, world: World, upcoming: Upcoming, substep: int, quarter: int) -> None:
    """Ask for a little of what is upcoming. The ground comes last, when the next cars can tell where."""
    cars = next_block(upcoming, car)
    if not is_same(car, cars):
        prefetch_part(cars, STRETCHES * substep + quarter, world.fetched_slots)
        prefetch_stretch(upcoming, quarter, substep)
        if substep == world.substeps - 1 and quarter < FORESEEN:
            car.ground.foresee(cars, world.land, quarter)


@routine
def advance(car: CarState, world: World, upcoming: Upcoming) -> None:
    """Drive one control step under `car.controls`, and meanwhile fetch what the caller needs next."""
    work, memo, contacts = _new_work(), car.ground.new_memo(), _new_contacts().found
    begin_step(car)
    hold_ground_still(world, work)
    pull_handbrake(car)
    forget(work.gear)
    for substep in range(world.substeps):
        _fetch(car, world, upcoming, substep, 0)
        if any_car(has_jump(car)):
            charge_jump(car, world)
        meet_air(car, world, work)
        car.left_road |= ~car.probe(car, world, work, memo)
        if world.props.has_decks:
            call(world.props.find_decks, car, world, work)
        _fetch(car, world, upcoming, substep, 1)
        work.wanted_angle = commanded_angle(car, world)
        if uses_servo(world):
            call(world.follow_commands, car, world, work)
        traction = load_wheels(car, world, work)
        _fetch(car, world, upcoming, substep, 2)
        _drive_wheels(car, world, work, traction)
        _fetch(car, world, upcoming, substep, 3)
        if any_car(car.spec.has_air_control & car.airborne):
            control_in_air(car, work)
        if any_car(has_rider(car)):
            lean_into_turn(car, world, work)
        call(world.move, car, world, work, memo, contacts)
        if any_car(car.spec.has_stunts):
            track_stunt(car, world)
    if world.land.has_obstacles:
        car.ground.notice(car, world.land)
    if world.land.has_corners:
        car.left_road &= ~car.ground.beside_road(car, world.land)
