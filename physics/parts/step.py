"""One control step of a block of cars, as a list of stages."""

from slipangle.physics.parts.brakes import apply_brakes
from slipangle.physics.parts.chassis import accelerate, follow_road, meet_air, move
from slipangle.physics.parts.contact import Contacts, find_contacts, report_contacts
from slipangle.physics.parts.differential import couple_wheels, drive_wheel
from slipangle.physics.parts.engine import run_engine
from slipangle.physics.parts.gearbox import change_gear
from slipangle.physics.parts.impulses import aim_to_rebound, aim_to_touch, solve
from slipangle.physics.parts.state import Car, Work, World
from slipangle.physics.parts.steering import axle_direction, turn_steering
from slipangle.physics.parts.suspension import carry_load, probe_ground
from slipangle.physics.parts.tyres import free_wheel, grip_road, push_chassis
from slipangle.physics.simd import Mask, formula, lanes, routine, scratch

_new_work, _new_contacts = scratch(Work), scratch(Contacts)


@formula
def _begin_step(car: Car) -> None:
    car.steps += 1
    car.left_road = car.hit_wall = car.hit_ground = Mask.of(False)
    car.impact_speed = lanes(0.0)


@routine
def _roll_wheels(car: Car, world: World, work: Work) -> None:
    on_road = lanes(0.0)
    for index in range(world.wheel_count):
        probe_ground(car, car.wheels[index], work.patches[index])
        on_road += lanes(car.wheels[index].on_road)
    car.left_road |= on_road == 0.0
    steering = turn_steering(car, world)
    for index in range(world.wheel_count):
        wheel, patch = car.wheels[index], work.patches[index]
        carry_load(car, world, work, wheel, patch)
        grip_road(car, wheel, patch, axle_direction(car, wheel, steering))
        free_wheel(world, wheel, patch)
        apply_brakes(car, wheel, patch)
    split = couple_wheels(car, world, work)
    run_engine(car, world, split.shaft, change_gear(car, world))
    for index in range(world.wheel_count):
        wheel, patch = car.wheels[index], work.patches[index]
        push_chassis(car, work, wheel, patch, drive_wheel(car, wheel, patch, split))


@routine
def advance(car: Car, world: World) -> None:
    """Drive one control step under `car.controls`."""
    work, contacts = _new_work(), _new_contacts()
    _begin_step(car)
    for _ in range(world.substeps):
        meet_air(car, world, work)
        _roll_wheels(car, world, work)
        accelerate(car, world, work)
        count = find_contacts(car, world, work, contacts)
        for number in range(count):
            aim_to_touch(world, contacts.found[number])
        solve(car, contacts.found, count)
        move(car, world)
        for number in range(count):
            aim_to_rebound(car, world, contacts.found[number])
        solve(car, contacts.found, count)
        report_contacts(car, world, contacts, count)
        follow_road(car, world)
