"""Finds where the props that are awake meet the ground, the walls, the vehicles and each other."""

from typing import Any

from slipangle.physics.dynamics.boxes import POINTS, Manifold, meet_boxes
from slipangle.physics.dynamics.contact import Contact, aim_to_touch, may_touch, skin, weigh
from slipangle.physics.dynamics.joints import apart
from slipangle.physics.dynamics.shapes import Shape, meet_shapes, shape_in
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lookout import margin_of
from slipangle.physics.props.scene import MAX_PAIRS, Cast, Meeting, Scene, are_near, body_at, cast_of, fetch
from slipangle.physics.props.state import (
    GROUND,
    PropState,
    Shaped,
    as_shaped,
    bit,
    first_of,
    radius_of,
    solid_of,
)
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
    clamp,
    everyone,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    norm,
    number_in,
    routine,
    where,
)
from slipangle.physics.towing.moving import vehicle_count

BLOW = 1.5
"""The speed that a vehicle may give a prop, over that at which they close."""
SLOP = 0.5
"""Share of the skin within which a gap counts as none. Mending every last bit would make a stack shake."""
MOST_OVERLAP = 0.03
"""Share of a body's scale. A deeper overlap is undone no faster."""
Pair = tuple[Shaped, Shaped]


@formula
def _balls_near(first: Shaped, second: Shaped, margin: Lanes, dt: Lanes) -> Mask:
    reach = radius_of(first) + radius_of(second) + margin_of(first, dt) + margin_of(second, dt) + margin
    return norm(apart((first, second))) < reach + norm(first.velocity - second.velocity) * dt


@formula
def _are_joined(one: PropState, other: PropState) -> Mask:
    holds = (
        (own.traits.parent == far.traits.number) & ~own.is_broken for own, far in ((one, other), (other, one))
    )
    return next(holds) | next(holds)


@routine
def _append(scene: Scene, first: int, second: int, pending: Mask) -> None:
    """To each lane's own list of pairs."""
    start, sizes = number_in(scene.ground_count, 0), scene.size
    pending &= sizes < MAX_PAIRS
    scene.size += ints(pending)
    while any_car(pending):
        place, same = first_of(sizes, pending)
        meeting = scene.meetings[start + place]
        if start + place == number_in(scene.meeting_count, 0):
            meeting.paired, scene.meeting_count = ~everyone(), scene.meeting_count + 1
        meeting.paired |= same
        meeting.first, meeting.second = (
            where(same, ints(first), meeting.first),
            where(same, ints(second), meeting.second),
        )
        pending &= ~same


@inlined
def _near_vehicle(cast: Cast, slot: int, index: int, dt: Lanes) -> Mask:
    prop = cast.props.slots[slot]
    if not any_car(prop.is_awake):
        return ~everyone()
    return prop.is_awake & are_near(as_shaped(prop), body_at(cast, index), lanes(0.0), dt)


@routine
def _pair_props(cast: Cast, slot: int, other: int, dt: Lanes) -> None:
    scene, one, two = cast.scene, cast.props.slots[slot], cast.props.slots[other]
    both = one.is_awake & two.is_awake & ~(one.traits.is_fixed & two.traits.is_fixed)
    joined, near = (
        both & _are_joined(one, two),
        both & _balls_near(as_shaped(one), as_shaped(two), scene.margin, dt),
    )
    if any_car(near & ~joined):
        near &= are_near(as_shaped(one), as_shaped(two), scene.margin, dt)
        cast.props.crowded |= near & ~joined & (scene.size >= MAX_PAIRS)
        _append(scene, slot, other, near & ~joined)
    scene.neighbours[slot] |= bit(near | joined, other)
    scene.neighbours[other] |= bit(near | joined, slot)


@formula
def _shape(body: Shaped, place: Vec3) -> Shape:
    return shape_in(solid_of(body, body.spec.outline, place), body.form)


@formula
def _may_reach(prop: PropState, gap: Lanes, margin: Lanes, dt: Lanes) -> Mask:
    reach = radius_of(prop) + norm(prop.velocity) * dt + margin_of(as_shaped(prop), dt) + margin
    return prop.is_awake & ~prop.traits.is_fixed & (gap < reach)


@formula
def _set_corners(prop: PropState, normal: Vec3, meeting: Meeting) -> None:
    for index, (arm, counts) in enumerate(_shape(prop, Vec3(0.0, 0.0, 0.0)).corners(-normal)):
        contact = meeting.contacts[index]
        contact.levers[0].arm, contact.active = arm - normal * prop.form.rounding, counts


@formula
def _lie_against(prop: PropState, contact: Contact, face: tuple[Lanes, Vec3]) -> None:
    contact.gap, contact.normal = face
    contact.levers[1].arm = Vec3(0.0, 0.0, 0.0)
    contact.friction, contact.restitution = prop.spec.friction, prop.spec.restitution


@formula
def _open(bodies: Pair, meeting: Meeting, margin: Lanes, dt: Lanes) -> bool:
    """Keep the meeting where any of its points may close. An impulse at one may then close the others."""
    found, closes = [meeting.contacts[index].active for index in range(POINTS)], ~everyone()
    slop = SLOP * skin(bodies)
    for index, counts in enumerate(found):
        contact = meeting.contacts[index]
        contact.gap = maximum(
            contact.gap - clamp(contact.gap, -slop, slop), -MOST_OVERLAP * bodies[0].spec.scale
        )
        may_touch(bodies, contact, counts, dt)
        aim_to_touch(contact, dt)
        closes |= contact.active | (counts & (contact.gap < margin))
    meeting.paired &= closes
    for index, counts in enumerate(found):
        meeting.contacts[index].active = meeting.paired & counts
    return any_car(meeting.paired)


@routine
def _ready(bodies: Pair, meeting: Meeting, margin: Lanes, dt: Lanes) -> bool:
    if not _open(bodies, meeting, margin, dt):
        return False
    weigh(bodies, meeting.contacts, POINTS)
    return True


@inlined
def _face_at(
    prop: PropState, world: World, memo: Any, point: Vec3, is_wall: bool, near: Mask
) -> tuple[Lanes, Vec3]:
    prop.ground.look_at(prop, world.land, memo, point)  # type: ignore[arg-type]
    if is_wall:
        return prop.ground.wall(prop, world.land, memo, point)  # type: ignore[arg-type]
    spot = prop.ground.solid(prop, world.land, memo, point, near, world.dt)  # type: ignore[arg-type]
    return spot.gap, spot.normal


@routine
def _meet_land(cast: Cast, world: World, memo: Any, slot: int, is_wall: bool) -> None:
    """The face by its middle says which of its corners to test."""
    scene, prop, near = cast.scene, cast.props.slots[slot], cast.props.slots[slot].is_awake
    meeting = scene.meetings[number_in(scene.meeting_count, 0)]
    for index in range(-1, POINTS):
        point = prop.position if index < 0 else prop.position + meeting.contacts[index].levers[0].arm
        face = _face_at(prop, world, memo, point, is_wall, near)
        if index >= 0:
            _lie_against(prop, meeting.contacts[index], face)
            continue
        near = _may_reach(
            prop, lanes(0.0) if world.land.has_obstacles and not is_wall else face[0], scene.margin, world.dt
        )
        if not any_car(near):
            return
        _set_corners(prop, face[1], meeting)
    meeting.paired, meeting.first, meeting.second = near, ints(slot), ints(GROUND)
    if _ready((as_shaped(prop), body_at(cast, GROUND)), meeting, scene.margin, world.dt):
        scene.meeting_count += 1


@formula
def _allow_for_blow(scene: Scene, prop: PropState, body: Shaped, near: Mask, dt: Lanes) -> None:
    margin = BLOW * norm(body.velocity - prop.velocity) * dt
    scene.margin = where(near & ~prop.traits.is_fixed, maximum(scene.margin, margin), scene.margin)
    prop.calm = where(near, 0.0, prop.calm)


@routine
def list_meetings(car: CarState, world: World, scene: Scene) -> None:
    """Those with the ground and the walls get their contacts too."""
    cast, memo, dt = cast_of(car, world, scene), car.ground.new_memo(), world.dt
    slots, count, vehicles = cast.props.slots, cast.stock.slot_count, vehicle_count(world)
    scene.margin, scene.size, scene.meeting_count = lanes(0.0), ints(0), ints(0)
    for slot in range(count):
        scene.neighbours[slot] = ints(0)
        for number in range(vehicles):
            near = _near_vehicle(cast, slot, -1 - number, dt)
            _allow_for_blow(scene, slots[slot], scene.stand_ins[number], near, dt)
    for slot in range(count):
        for side in range(2 if any_car(slots[slot].is_awake & ~slots[slot].traits.is_fixed) else 0):
            _meet_land(cast, world, memo, slot, side > 0)
    scene.ground_count = scene.meeting_count
    for slot in range(count):
        for number in range(vehicles):
            _append(scene, slot, -1 - number, _near_vehicle(cast, slot, -1 - number, dt))
    for slot in range(count):
        for other in range(slot if any_car(slots[slot].is_awake) else 0):
            _pair_props(cast, slot, other, dt)


def _shapes(bodies: Pair, is_deck: Mask) -> tuple[Shape, Shape]:
    """A vehicle meets a deck with its body alone, and anything else with its wheels too."""
    (first, second), place = bodies, -apart(bodies)
    body, outline = (solid_of(second, box, place) for box in (second.spec.body, second.spec.outline))
    bounds = outline._replace(
        centre=where(is_deck, body.centre, outline.centre), half=where(is_deck, body.half, outline.half)
    )
    return _shape(first, Vec3(0.0, 0.0, 0.0)), shape_in(bounds, second.form)


def _write(bodies: Pair, meeting: Meeting, manifold: Manifold, chosen: Mask) -> None:
    """Both bodies feel an impulse at one point in space, which keeps their angular momentum."""
    first, second = bodies
    for index, (point, gap, counts) in enumerate(zip(*manifold[1:], strict=True)):
        contact = meeting.contacts[index]
        arm = where(chosen, point, contact.levers[0].arm)
        contact.levers[0].arm, contact.levers[1].arm = arm, arm + apart(bodies)
        contact.normal, contact.gap = (
            where(chosen, manifold.normal, contact.normal),
            where(chosen, gap, contact.gap),
        )
        contact.active = where(chosen, counts, contact.active)
        contact.friction = 0.5 * (first.spec.friction + second.spec.friction)
        contact.restitution = 0.5 * (first.spec.restitution + second.spec.restitution)


@formula
def _touch_boxes(bodies: Pair, meeting: Meeting, is_deck: Mask, dt: Lanes) -> None:
    one, other = _shapes(bodies, is_deck)
    velocity = bodies[1].velocity - bodies[0].velocity
    _write(bodies, meeting, meet_boxes(one.core, other.core, velocity, dt, skin(bodies)), everyone())


@formula
def _touch_shapes(bodies: Pair, meeting: Meeting, is_deck: Mask, chosen: Mask, dt: Lanes) -> None:
    velocity = bodies[1].velocity - bodies[0].velocity
    _write(bodies, meeting, meet_shapes(*_shapes(bodies, is_deck), velocity, dt, skin(bodies)), chosen)


@inlined
def _on_decks(cast: Cast, slots: Ints, pending: Mask) -> Mask:
    is_deck = ~everyone()
    while any_car(pending):
        slot, same = first_of(slots, pending)
        is_deck, pending = is_deck | (same & cast.props.slots[slot].traits.is_deck), pending & ~same
    return is_deck


@routine
def find_contacts(car: CarState, world: World, scene: Scene) -> None:
    """Of the pairs."""
    cast = cast_of(car, world, scene)
    for number in range(number_in(scene.ground_count, 0), number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        bodies, is_deck = fetch(cast, meeting, meeting.paired), _on_decks(cast, meeting.first, meeting.paired)
        is_round = bodies[0].form.is_round | bodies[1].form.is_round
        if any_car(meeting.paired & ~is_round):
            _touch_boxes(bodies, meeting, is_deck, world.dt)
        if any_car(meeting.paired & is_round):
            _touch_shapes(bodies, meeting, is_deck, is_round | ~meeting.paired, world.dt)
        _ready(bodies, meeting, scene.margin, world.dt)
