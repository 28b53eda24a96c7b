"""The stages of a car among props. One that touches none has the bits of a car on an empty track."""

from typing import Any

from slipangle.physics.dynamics.body import Body
from slipangle.physics.dynamics.contact import Contact
from slipangle.physics.parts.state import CarState, Work, World
from slipangle.physics.placing import Placement
from slipangle.physics.props.bearings import note_loads
from slipangle.physics.props.lanes import clear_slots, has_bit
from slipangle.physics.props.lookout import cell_under, has_strayed, reaches_listed, reaches_moved, renew
from slipangle.physics.props.moving import doze, fall, report_meeting
from slipangle.physics.props.rests import is_moved, next_moved, send_home
from slipangle.physics.props.scene import Cast, Scene, cast_of, set_stand_ins, to_vehicles
from slipangle.physics.props.solving import solve
from slipangle.physics.props.state import PROP_SLOTS, Props, Watch, props_of, slots_in_use
from slipangle.physics.props.stock import Stock, rests_of, stock_of
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Row,
    Upcoming,
    Vec3,
    any_car,
    call,
    clear,
    everyone,
    formula,
    inlined,
    ints,
    lanes,
    number_in,
    routine,
    where,
)
from slipangle.physics.towing.moving import vehicle, vehicle_count


@formula
def _within_region(body: Body, stock: Stock, track: Ints, number: int, gravity: Lanes) -> Lanes:
    layout = stock.layouts[track]
    region = stock.regions[layout.first_region + number]
    x, y, z = (body.anchor - Vec3(region.x, region.y, region.z) + body.position).axes
    inside = (layout.regions > number) & (abs(z) < region.half_height)
    inside &= abs(x * region.cos + y * region.sin) < region.half_length
    return where(inside & (abs(y * region.cos - x * region.sin) < region.half_width), region.gravity, gravity)


@inlined
def _gravity_on(body: Body, stock: Stock, track: Ints) -> Lanes:
    gravity = body.spec.gravity
    for number in range(stock.region_count):
        gravity = _within_region(body, stock, track, number, gravity)
    return gravity


@formula
def _weigh_anew(car: CarState, gravity: Lanes, dt: Lanes) -> None:
    lighter = car.velocity + Vec3(0.0, 0.0, (car.spec.gravity - gravity) * dt)
    car.velocity = where(gravity != car.spec.gravity, lighter, car.velocity)


@inlined
def _look_ahead(body: CarState, world: World, props: Props, watch: Watch, chosen: Mask) -> None:
    stock, swath = stock_of(world), renew(body, watch, chosen, world.period, world.dt)
    cell, entry = cell_under(stock, body.ground.course.index, swath, chosen), 0
    while any_car(cell.total > entry):
        watch.suspects |= reaches_listed(stock, body.ground.course.index, swath, cell, entry)[0]
        entry += 1
    rests = rests_of(props, stock)
    number = next_moved(rests, 0, chosen) if any_car(props.has_moved) else -1
    while number >= 0:
        watch.suspects |= chosen & is_moved(rests, number) & reaches_moved(swath, rests.each[number])
        number = next_moved(rests, number + 1, chosen)


@routine
def move_among_props(car: CarState, world: World, work: Work, memo: Any, found: Row[Contact]) -> None:
    """The stage `move`."""
    stock, props = stock_of(world), props_of(car, world)
    stirs = props.awake != 0
    for number in range(vehicle_count(world)):
        body, watch = vehicle(car, world, number)[0], props.memo[number]
        if stock.region_count:
            _weigh_anew(body, _gravity_on(body, stock, car.ground.course.index), world.dt)
        strayed = has_strayed(body, watch, world.dt)
        if any_car(strayed):
            _look_ahead(body, world, props, watch, strayed)
        stirs |= watch.suspects
    if any_car(stirs):
        call(stock.wake, car, world)
    if any_car(props.awake != 0):
        call(stock.step, car, world, work, memo)
    else:
        call(stock.move_clear, car, world, work, memo, found)


@inlined
def _meets_vehicle(scene: Scene) -> Mask:
    meets = ~everyone()
    for number in range(number_in(scene.ground_count, 0), number_in(scene.shared_count, 0)):
        meets |= scene.meetings[number].paired
    return meets


@inlined
def _list_all(cast: Cast, work: Work) -> None:
    stock, props, scene, car, world = cast
    for slot in range(slots_in_use(props)):
        if any_car(props.slots[slot].is_awake):
            fall(props.slots[slot], _gravity_on(props.slots[slot], stock, car.ground.course.index), world.dt)
    scene.link_count = scene.hard_ones = ints(0)
    call(stock.list_meetings, car, world)
    call(stock.find_contacts, car, world)
    if stock.has_links:
        call(stock.tie_links, car, world, work)
    call(stock.take_up_loads, car, world)


@routine
def step_props(car: CarState, world: World, work: Work, memo: Any) -> None:
    """`move`, in a block where some prop is awake."""
    stock, props, scene, _, _ = cast = cast_of(car, world)
    call(world.towing.hold, car, world, work, memo, scene.holds)
    set_stand_ins(cast)
    _list_all(cast, work)
    scene.unsettled, scene.stirred = props.awake != 0, props.awake
    solve(cast, _meets_vehicle(scene))
    note_loads(cast)
    if stock.has_links:
        call(stock.report_links, car, world)
    to_vehicles(cast)
    call(world.towing.release, car, world, scene.holds)
    set_stand_ins(cast)
    call(stock.move, car, world)
    if stock.has_rider:
        call(stock.mend_joints, car, world)
    scene.link_count = ints(0)
    if any_car(scene.unsettled):
        solve(cast, ~everyone())
        to_vehicles(cast)
    for number in range(number_in(scene.meeting_count, 0)):
        report_meeting(cast, scene.meetings[number])
    doze(cast, world.dt)


@routine
def advance_among_props(car: CarState, world: World, upcoming: Upcoming) -> None:
    stock, props = stock_of(world), props_of(car, world)
    props.touched = props.overloaded = props.shoved = props.crowded = ~everyone()
    props.hits = props.cone_hits = ints(0)
    for number in range(vehicle_count(world)):
        props.memo[number].time_left = lanes(0.0)
    for slot in range(slots_in_use(props)):
        props.slots[slot].joint_force = props.slots[slot].impact_speed = lanes(0.0)
    call(stock.advance_car, car, world, upcoming)


@routine
def place_among_props(car: CarState, world: World, placement: Placement) -> None:
    """A car that is placed finds every prop where the track put it."""
    stock, props = stock_of(world), props_of(car, world)
    call(stock.place_car, car, world, placement)
    rests, chosen = rests_of(props, stock), placement.chosen & props.has_moved
    if any_car(chosen):
        for slot in range(slots_in_use(props)):
            if any_car(chosen & has_bit(props.awake, slot)):
                clear_slots(props.slots[slot], PROP_SLOTS, chosen)
        send_home(rests, chosen)
    clear(props, placement.chosen)
