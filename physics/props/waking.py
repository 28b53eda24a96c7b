"""Gives a slot to each prop that is about to be touched, and takes it back once the prop is at rest."""

from typing import NamedTuple

from slipangle.physics.dynamics.body import Turn, orient, radius_of
from slipangle.physics.dynamics.joints import apart
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lanes import assign, bit, clear_slots, copy_slots, first_of, has_bit, without
from slipangle.physics.props.lookout import (
    cell_under,
    margin_of,
    reaches_listed,
    reaches_moved,
    swath_of,
)
from slipangle.physics.props.rests import is_moved, mark_moved, next_moved, rest_at
from slipangle.physics.props.scene import are_near, stand_in
from slipangle.physics.props.state import (
    PROP_SLOTS,
    Pose,
    Props,
    PropState,
    Rest,
    Rests,
    Shaped,
    as_shaped,
    lets_vehicles_pass,
    on_ground_of,
    props_of,
    slots_in_use,
)
from slipangle.physics.props.stock import Stock, rests_of, stock_of
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
    copy,
    everyone,
    floor,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    norm,
    number_in,
    routine,
    scratch,
    spread,
    where,
    whole_slots,
)
from slipangle.physics.towing.moving import vehicle, vehicle_count

FOLLOWS = 4
"""Rounds in which a prop's ground catches up with it."""
DROOP = 0.06
"""Share of a vehicle's scale by which its wheels may hang under its outline."""


class Search(Block):
    """One body's search for sleeping props."""

    is_vehicle: Mask
    fresh: Ints
    """A bit for each slot that has not yet searched in this step."""
    vehicle: Shaped
    found: PropState


class Seeker(NamedTuple):
    car: CarState
    world: World
    body: Shaped
    search: Search


_new_search = scratch(Search)


@formula
def _lie_down(prop: PropState, rest: Rest, chosen: Mask) -> None:
    pose = Pose(prop.anchor + prop.position, prop.turn_w, prop.turn, prop.ground.height)
    rest_at(rest, pose, maximum(radius_of(prop), prop.traits.awake_within), chosen)
    kept = {name: getattr(prop, name) for name in ("is_struck", "is_broken", "joint_angle")}
    assign(rest, chosen, **kept, is_awake=~everyone())


@routine
def put_to_sleep(stock: Stock, props: Props, slot: int, chosen: Mask) -> None:
    prop, rests, pending = props.slots[slot], rests_of(props, stock), chosen
    while any_car(pending):
        number, same = first_of(prop.traits.number, pending)
        _lie_down(prop, rests.each[number], same)
        pending &= ~same
    clear_slots(prop, PROP_SLOTS, chosen)
    props.awake = without(props.awake, bit(chosen, slot))


@formula
def _resume(prop: PropState, rest: Rest) -> None:
    moved, anchor = rest.has_woken, Vec3(*(floor(axis + 0.5) for axis in rest.place.axes))
    prop.anchor, prop.position = (
        where(moved, anchor, prop.anchor),
        where(moved, rest.place - anchor, prop.position),
    )
    orient(prop, Turn(where(moved, rest.turn_w, prop.turn_w), where(moved, rest.turn, prop.turn)))
    prop.is_struck, prop.is_broken, prop.joint_angle = rest.is_struck, rest.is_broken, rest.joint_angle
    prop.is_awake = everyone()


@routine
def _recall(stock: Stock, rests: Rests, row: int, number: int, prop: PropState) -> None:
    """A sleeping prop as a whole body, but for its ground."""
    own, given = whole_slots(prop), whole_slots(stock.originals[row // WIDTH])
    for slot in range(PROP_SLOTS):
        own[slot] = spread(given[slot], row % WIDTH)
    _resume(prop, rests.each[number])


@formula
def _find_ground(prop: PropState, car: CarState, world: World) -> Vec3:
    """From where the track put it, or from the car if that is nearer. Returns the shift of its anchor."""
    anchor, prop.spec.gravity = prop.anchor, car.spec.gravity
    home = prop.ground.locate(prop, world.land, prop.spec, prop.traits.home, lanes(0.0)).point  # type: ignore[arg-type]
    home_anchor, prop.anchor = prop.anchor, anchor
    by_car = norm(apart((prop, car))) < norm(home_anchor + home - anchor - prop.position)
    copy(prop.ground, car.ground, by_car & ~prop.traits.is_fixed, nested=True)
    return anchor - where(by_car & ~prop.traits.is_fixed, car.anchor, home_anchor)


@routine
def _seat(seeker: Seeker, chosen: Mask) -> None:
    """Give the prop that was found the first free slot."""
    world, props = seeker.world, props_of(seeker.car, seeker.world)
    prop = on_ground_of(seeker.car, seeker.search.found)
    shift = _find_ground(prop, seeker.car, world)
    for _ in range(FOLLOWS):
        prop.ground.follow(prop, world.land, shift)  # type: ignore[arg-type]
        shift = shift * lanes(0.0)
    for slot in range(stock_of(world).slot_count):
        free = chosen & ~has_bit(props.awake, slot)
        if any_car(free):
            copy_slots(props.slots[slot], prop, PROP_SLOTS, free)
            props.awake |= bit(free, slot)
            seeker.search.fresh |= bit(free, slot)
            chosen &= ~free
        if not any_car(chosen):
            break


@formula
def _distance(prop: PropState, car: CarState) -> Lanes:
    return norm(apart((prop, car)))


@inlined
def _count_room(seeker: Seeker) -> tuple[Ints, Ints]:
    """The free slots, and that of the furthest lone prop if it is further than the one that was found."""
    car, props = seeker.car, props_of(seeker.car, seeker.world)
    free, furthest, loser = (
        ints(stock_of(seeker.world).slot_count),
        _distance(seeker.search.found, car),
        ints(-1),
    )
    for slot in range(slots_in_use(props)):
        prop = props.slots[slot]
        free -= ints(prop.is_awake)
        further = prop.is_awake & (prop.traits.members == 1) & (_distance(prop, car) > furthest)
        furthest, loser = where(further, _distance(prop, car), furthest), where(further, ints(slot), loser)
    return free, loser


@routine
def _make_room(seeker: Seeker, chosen: Mask) -> Mask:
    """Returns where the prop that was found has room. For a vehicle, the furthest lone props give way."""
    stock, props = stock_of(seeker.world), props_of(seeker.car, seeker.world)
    # Where every prop has a slot, there is room for whichever are asleep.
    while stock.prop_count > stock.slot_count:
        free, loser = _count_room(seeker)
        lacking = chosen & (free < seeker.search.found.traits.members)
        props.crowded, pending = props.crowded | lacking, lacking & seeker.search.is_vehicle & (loser >= 0)
        if not any_car(pending):
            return chosen & ~lacking
        while any_car(pending):
            slot, same = first_of(loser, pending)
            put_to_sleep(stock, props, slot, same)
            pending &= ~same
    return chosen


@routine
def _wake_found(seeker: Seeker, row: int, number: int, chosen: Mask) -> None:
    """With all that are joined to it."""
    stock, props, found = stock_of(seeker.world), props_of(seeker.car, seeker.world), seeker.search.found
    rests, first_row, chosen = rests_of(props, stock), row - number, _make_room(seeker, chosen)
    for member in range(number_in(found.traits.members, 0) if any_car(chosen) else 0):
        if member:
            number = number_in(found.traits.next_member, 0)
            _recall(stock, rests, first_row + number, number, found)
        _seat(seeker, chosen & ~rests.each[number].is_awake)
        rests.each[number].is_awake |= chosen
        mark_moved(props, rests, number, chosen)


@routine
def _consider(seeker: Seeker, row: int, number: int, chosen: Mask) -> None:
    """Wake a prop that the seeker is near."""
    stock, found = stock_of(seeker.world), seeker.search.found
    _recall(stock, rests_of(props_of(seeker.car, seeker.world), stock), row, number, found)
    in_range = _distance(found, seeker.car) < found.traits.awake_within
    chosen &= in_range | are_near(as_shaped(found), seeker.body, lanes(0.0), seeker.world.dt)
    chosen &= ~(seeker.search.is_vehicle & lets_vehicles_pass(found))
    if any_car(chosen):
        _wake_found(seeker, row, number, chosen)


@routine
def wake_at_once(car: CarState, world: World, numbers: Ints, pending: Mask) -> None:
    """As if the car had come near them."""
    stock, search = stock_of(world), _new_search()
    search.is_vehicle, rows = everyone(), stock.layouts[car.ground.course.index].first_prop + numbers
    while any_car(pending):
        row, same = first_of(rows, pending)
        number, pending = first_of(numbers, same)[0], pending & ~same
        _recall(stock, rests_of(props_of(car, world), stock), row, number, search.found)
        _wake_found(Seeker(car, world, search.vehicle, search), row, number, same)


@routine
def _search(seeker: Seeker, chosen: Mask) -> None:
    """First among the props of the grid, and then among those that have moved."""
    stock, dt, track = stock_of(seeker.world), seeker.world.dt, seeker.car.ground.course.index
    rests, swath = (
        rests_of(props_of(seeker.car, seeker.world), stock),
        swath_of(seeker.body, 2.0 * margin_of(seeker.body, dt), dt),
    )
    cell, entry, moved = cell_under(stock, track, swath, chosen), 0, next_moved(rests, 0, chosen)
    while any_car(cell.total > entry) or moved >= 0:
        is_listed = any_car(cell.total > entry)
        if is_listed:
            pending, numbers = reaches_listed(stock, track, swath, cell, entry)
            entry += 1
        else:
            pending = chosen & is_moved(rests, moved) & reaches_moved(swath, rests.each[moved])
            numbers, moved = ints(moved), next_moved(rests, moved + 1, chosen)
        while any_car(pending):
            row, same = first_of(stock.layouts[track].first_prop + numbers, pending)
            number = first_of(numbers, same)[0]
            sleeps = same & ~(is_moved(rests, number) if is_listed else rests.each[number].is_awake)
            if any_car(sleeps):
                _consider(seeker, row, number, sleeps)
            pending &= ~same


@formula
def _let_wheels_hang(body: Shaped) -> None:
    droop = Vec3(0.0, 0.0, 0.5 * DROOP * body.spec.scale)
    body.spec.outline.centre -= droop
    body.spec.outline.half += droop


@routine
def wake(car: CarState, world: World) -> None:
    """The vehicles search, then the props that move, and then those that any of them woke."""
    stock, props, search = stock_of(world), props_of(car, world), _new_search()
    search.fresh, vehicles = ints(0), vehicle_count(world)
    for slot in range(slots_in_use(props)):
        search.fresh |= bit(props.slots[slot].is_awake & (props.slots[slot].calm == 0.0), slot)
    turn = -vehicles
    while turn < 0 or any_car(search.fresh != 0):
        search.is_vehicle = ints(turn) < 0
        if turn < 0:
            body, chosen = search.vehicle, props.memo[turn + vehicles].suspects
            if any_car(chosen):
                stand_in(body, vehicle(car, world, turn + vehicles)[0])
                _let_wheels_hang(body)
        else:
            slot = turn % stock.slot_count
            prop = props.slots[slot]
            body, chosen = (
                as_shaped(prop),
                has_bit(search.fresh, slot) & prop.is_awake & ~prop.traits.is_fixed,
            )
            search.fresh = without(search.fresh, bit(everyone(), slot))
        if any_car(chosen):
            _search(Seeker(car, world, body, search), chosen)
        turn += 1
