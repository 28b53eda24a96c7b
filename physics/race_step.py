"""The stages of cars that meet. They are those of a car alone, with the rivals and their wakes in between."""

from typing import Any

from slipangle.physics.dynamics.contact import Contact
from slipangle.physics.ground.road import Course, set_course
from slipangle.physics.parts.chassis import air_load
from slipangle.physics.parts.state import CarState, Work, World
from slipangle.physics.parts.touches import NONE, report_contacts
from slipangle.physics.placing import Placement, asked
from slipangle.physics.races.energy import limit_rebounds, motion_of
from slipangle.physics.races.grid import Race, race_of
from slipangle.physics.races.lookout import find_near, forget_suspects, stray
from slipangle.physics.races.meetings import (
    SEARCHES,
    Meetings,
    add_meetings,
    aim_at_rebounds,
    new_meetings,
    note_motion,
    report,
    solve_together,
)
from slipangle.physics.races.slots import column_of, offset_across, slot_distance, slot_length
from slipangle.physics.races.wake import DOWNFORCE_LOST, DRAG_LOST, find_wakes
from slipangle.physics.simd import (
    Mask,
    Row,
    Upcoming,
    any_car,
    call,
    clear,
    formula,
    ints,
    lanes,
    maximum,
    norm,
    routine,
    scratch,
    where,
)
from slipangle.physics.step import close_gaps, take_forces, travel

_new_course = scratch(Course)


@formula
def _shelter(car: CarState, race: Race, work: Work) -> None:
    """Give back what the wake takes from the air's load."""
    drag, wings = DRAG_LOST * car.spec.drag * norm(car.velocity), DOWNFORCE_LOST * car.spec.downforce
    force, torque = air_load(car, drag * race.slipstream, wings * race.slipstream)
    work.force -= force
    work.torque -= torque


@routine
def _search(car: CarState, world: World, meetings: Meetings, rounds: int, bounce: float) -> int:
    near = find_near(car, world, race_of(car, world), world.period, world.dt)
    return add_meetings(car, world, near, meetings, rounds, (lanes(bounce), world.dt))


@routine
def _spread_impulses(
    car: CarState, world: World, meetings: Meetings, rounds: int, own: tuple[Row[Contact], int]
) -> int:
    """Meet the rivals that impulses have sent the car toward. Returns the count of meetings."""
    solved = ints(0)
    for _ in range(SEARCHES - 1):
        # Only a speed from before all impulses may bounce, or else the rebounds could add energy.
        rounds = _search(car, world, meetings, rounds, 0.0)
        if not any_car(meetings.listed != solved):
            break
        solve_together(car, meetings, rounds, own, meetings.listed != solved)
        solved = meetings.listed
    return rounds


@formula
def _damp(contact: Contact, chosen: Mask) -> None:
    contact.restitution = where(chosen, 0.0, contact.restitution)


@routine
def move_among_rivals(car: CarState, world: World, work: Work, memo: Any, found: Row[Contact]) -> None:
    """The stage `move`. A car that meets no rival and no wake has the bits of a car alone."""
    race, meetings = race_of(car, world), new_meetings()
    if any_car(race.slipstream > 0.0):
        _shelter(car, race, work)
    take_forces(car, world, work)
    meetings.listed, free = ints(0), motion_of(car)
    rounds = _search(car, world, meetings, NONE, 1.0)
    if rounds:
        solve_together(car, meetings, rounds, (found, NONE), meetings.listed != 0)
    count = close_gaps(car, world, work, memo, found)
    if rounds or count:
        for number in range(count):
            _damp(found[number], meetings.listed != 0)
        rounds = _spread_impulses(car, world, meetings, rounds, (found, count))
        note_motion(car, meetings, rounds)
    race.memo.leeway -= stray(car, race.memo, world.dt)
    shift = travel(car, world, found, count)
    if rounds:
        arrived = motion_of(car)
        aim_at_rebounds(car, meetings, rounds, world.dt)
        solve_together(car, meetings, rounds, (found, count), meetings.listed != 0)
        limit_rebounds(car, world, free, arrived, meetings.listed != 0)
    car.ground.keep_up(car, world.land, memo, shift)
    report_contacts(car, world, found, count)
    for number in range(rounds):
        car.airborne &= ~report(race, meetings.rounds[number])


@formula
def _note_impact(car: CarState, race: Race) -> None:
    is_hard = race.impact_speed > car.spec.impact_threshold
    car.impact_speed = where(is_hard, maximum(car.impact_speed, race.impact_speed), car.impact_speed)


@routine
def advance_race(car: CarState, world: World, upcoming: Upcoming) -> None:
    race = race_of(car, world)
    race.touched, race.impact_speed = ints(0), lanes(0.0)
    forget_suspects(race.memo)
    call(world.grid.advance_alone, car, world, upcoming)
    _note_impact(car, race)
    find_wakes(car, world, race)


@formula
def _set_course(course: Course, world: World, placement: Placement) -> None:
    set_course(course, world.land.courses, placement.track)


@routine
def place_race(car: CarState, world: World, placement: Placement) -> None:
    """A distance or an offset that is NaN is that of the slot with the number of the car's seat."""
    race, course, seat = race_of(car, world), _new_course(), world.grid.seat
    _set_course(course, world, placement)
    on_grid = slot_distance(world, course, seat, slot_length(car, world))
    placement.distance = asked(placement.distance, on_grid)
    across = offset_across(car, world.land, course, placement.distance, column_of(seat))
    placement.offset = asked(placement.offset, across)
    call(world.grid.place_alone, car, world, placement)
    clear(race, placement.chosen)
    find_wakes(car, world, race)
