"""The stages of a car among props. One that touches none has the bits of a car on an empty track."""

from typing import Any

from slipangle.physics.dynamics.body import Body
from slipangle.physics.dynamics.contact import Contact
from slipangle.physics.parts.state import CarState, Work, World
from slipangle.physics.placing import Placement
from slipangle.physics.props.bearings import note_loads
from slipangle.physics.props.decks import feel_deck
from slipangle.physics.props.lookout import cell_under, has_strayed, reaches_listed, reaches_moved, renew
from slipangle.physics.props.moving import doze, fall, report_meeting
from slipangle.physics.props.rests import is_moved, next_moved, send_home
from slipangle.physics.props.scene import Scene, cast_of, set_stand_ins, take_motion
from slipangle.physics.props.solving import report_joint
from slipangle.physics.props.state import (
    PROP_SLOTS,
    Props,
    Stock,
    Watch,
    clear_slots,
    has_bit,
    props_of,
    rests_of,
    stock_of,
)
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Row,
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
    scratch,
    where,
)
from slipangle.physics.towing.moving import vehicle, vehicle_count

LEAST_SWEEPS, SWEEPS_PER_PAIR, MOST_SWEEPS = 8, 12, 64
"""A lane stops at the first that leaves it as it was, or else after more for each of its pairs and joints."""
_new_scene = scratch(Scene)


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
def _to_vehicles(car: CarState, world: World, scene: Scene) -> None:
    for number in range(vehicle_count(world)):
        take_motion(vehicle(car, world, number)[0], scene.stand_ins[number])


@formula
def _meets_vehicle(scene: Scene, number: int) -> Mask:
    return scene.meetings[number].paired & (scene.meetings[number].second < 0)


@routine
def _solve(car: CarState, world: World, scene: Scene, chosen: Mask, held: Mask) -> None:
    """In the lanes that are `held`, the vehicles' own hitch and contacts take part."""
    scene.unsettled = chosen
    for count in range(1, MOST_SWEEPS + 1):
        scene.holds.unsettled = scene.unsettled & held
        call(stock_of(world).sweep, car, world, scene)
        if any_car(scene.holds.unsettled):
            _to_vehicles(car, world, scene)
            call(world.towing.sweep, car, world, scene.holds)
            for number in range(vehicle_count(world)):
                take_motion(scene.stand_ins[number], vehicle(car, world, number)[0])
        allowed = scene.size * SWEEPS_PER_PAIR + LEAST_SWEEPS > count
        scene.unsettled = (scene.unsettled | scene.holds.unsettled) & allowed
        if not any_car(scene.unsettled):
            break


@routine
def step_props(car: CarState, world: World, work: Work, memo: Any) -> None:
    """`move`, in a block where some prop is awake."""
    scene, dt = _new_scene(), world.dt
    cast = cast_of(car, world, scene)
    stock, props, held = cast.stock, cast.props, ~everyone()
    call(world.towing.hold, car, world, work, memo, scene.holds)
    set_stand_ins(car, world, scene)
    for slot in range(stock.slot_count):
        if any_car(props.slots[slot].is_awake):
            fall(props.slots[slot], _gravity_on(props.slots[slot], stock, car.ground.course.index), dt)
    call(stock.list_meetings, car, world, scene)
    call(stock.find_contacts, car, world, scene)
    call(stock.tie_joints, car, world, work, scene)
    call(stock.take_up_loads, car, world, scene)
    for number in range(number_in(scene.ground_count, 0), number_in(scene.meeting_count, 0)):
        held |= _meets_vehicle(scene, number)
    _solve(car, world, scene, props.awake != 0, held)
    note_loads(cast)
    for number in range(number_in(scene.link_count, 0)):
        if number < number_in(scene.joint_count, 0):
            report_joint(cast, scene.links[number], dt)
        else:
            feel_deck(cast, scene.links[number])
    _to_vehicles(car, world, scene)
    call(world.towing.release, car, world, scene.holds)
    set_stand_ins(car, world, scene)
    call(stock.move, car, world, scene)
    scene.link_count = ints(0)
    if any_car(scene.unsettled):
        _solve(car, world, scene, scene.unsettled, ~everyone())
    _to_vehicles(car, world, scene)
    for number in range(number_in(scene.meeting_count, 0)):
        report_meeting(car, world, cast, scene.meetings[number])
    doze(car, cast, dt)


@routine
def advance_among_props(car: CarState, world: World, upcoming: CarState) -> None:
    stock, props = stock_of(world), props_of(car, world)
    props.touched = props.overloaded = props.crowded = ~everyone()
    props.hits = props.cone_hits = ints(0)
    for number in range(vehicle_count(world)):
        props.memo[number].time_left = lanes(0.0)
    for slot in range(stock.slot_count if any_car(props.awake != 0) else 0):
        props.slots[slot].joint_force = props.slots[slot].impact_speed = lanes(0.0)
    call(stock.advance_car, car, world, upcoming)


@routine
def place_among_props(car: CarState, world: World, placement: Placement) -> None:
    """A car that is placed finds every prop where the track put it."""
    stock, props = stock_of(world), props_of(car, world)
    call(stock.place_car, car, world, placement)
    rests, chosen = rests_of(props, stock), placement.chosen & props.has_moved
    if any_car(chosen):
        for slot in range(stock.slot_count):
            if any_car(chosen & has_bit(props.awake, slot)):
                clear_slots(props.slots[slot], PROP_SLOTS, chosen)
        send_home(rests, chosen)
    clear(props, placement.chosen)
