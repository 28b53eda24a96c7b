"""Finds where the props that are awake meet the ground, the walls, the vehicles and each other."""

from types import SimpleNamespace
from typing import Any

from slipangle.physics.dynamics.body import radius_of
from slipangle.physics.dynamics.boxes import POINTS, Manifold, meet_boxes, solid_of
from slipangle.physics.dynamics.contact import (
    REST_SPEED,
    Bodies,
    Contact,
    aim_to_touch,
    may_touch,
    skin,
    weigh,
)
from slipangle.physics.dynamics.joints import apart
from slipangle.physics.dynamics.shapes import Shape, meet_shapes, shape_in
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lanes import bit, first_of, has_bit
from slipangle.physics.props.lookout import margin_of
from slipangle.physics.props.scene import (
    MAX_PAIRS,
    Cast,
    Meeting,
    Scene,
    are_near,
    body_at,
    cast_of,
    fetch,
    prop_of,
)
from slipangle.physics.props.state import (
    GROUND,
    PropState,
    Shaped,
    as_shaped,
    lets_vehicles_pass,
    slots_in_use,
)
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
    clamp,
    dot,
    everyone,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    minimum,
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
LARGE = 0.75
"""m of radius, over which the ground is looked up anew at each corner."""
LIGHT, LEVEL = 0.005, 0.8
"""Share of a vehicle's mass, and the z of a normal."""
BUMPER = 0.65
"""Share of a soft prop's height at which a vehicle strikes it."""
Pair = tuple[Shaped, Shaped]
Bounds = tuple[Vec3, Vec3]


@formula
def _balls_near(first: Shaped, second: Shaped, reach: Lanes, dt: Lanes) -> Mask:
    way, reach = apart((first, second)), reach + norm(first.velocity - second.velocity) * dt
    return dot(way, way) < reach * reach


@formula
def _reach_of(body: Shaped, dt: Lanes) -> Lanes:
    return radius_of(body) + margin_of(body, dt)


@formula
def _are_joined(one: PropState, other: PropState) -> Mask:
    holds = (
        (own.traits.parent == far.traits.number) & ~own.is_broken for own, far in ((one, other), (other, one))
    )
    return next(holds) | next(holds)


@routine
def _append(scene: Scene, first: int, second: int, pending: Mask) -> None:
    """To each lane's own list of pairs."""
    start, sizes = number_in(scene.shared_count, 0), scene.pairs
    pending &= sizes < MAX_PAIRS
    scene.pairs += ints(pending)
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
def _pair_props(cast: Cast, slot: int, other: int, dt: Lanes) -> None:
    scene, one, two = cast.scene, cast.props.slots[slot], cast.props.slots[other]
    both = one.is_awake & two.is_awake & ~(one.traits.is_fixed & two.traits.is_fixed)
    reach, joined = scene.reaches[slot] + scene.reaches[other] + scene.margin, both & _are_joined(one, two)
    near = both & _balls_near(as_shaped(one), as_shaped(two), reach, dt)
    if any_car(near & ~joined):
        near &= are_near(as_shaped(one), as_shaped(two), scene.margin, dt)
        cast.props.crowded |= near & ~joined & (scene.pairs >= MAX_PAIRS)
        _append(scene, slot, other, near & ~joined)
    scene.neighbours[slot] |= bit(near | joined, other)
    scene.neighbours[other] |= bit(near | joined, slot)


@formula
def _shape(body: Shaped, place: Vec3) -> Shape:
    return shape_in(solid_of(body, body.spec.outline, place), body.form)


@formula
def _may_reach(prop: PropState, face: tuple[Lanes, Vec3], reach: Lanes, dt: Lanes) -> Mask:
    closing = maximum(-dot(prop.velocity, face[1]), 0.0)
    return prop.is_awake & ~prop.traits.is_fixed & (face[0] < reach + closing * dt)


@formula
def _set_corners(prop: PropState, normal: Vec3, meeting: Meeting) -> None:
    for index, (arm, counts) in enumerate(_shape(prop, Vec3(0.0, 0.0, 0.0)).corners(-normal)):
        contact = meeting.contacts[index]
        contact.levers[0].arm, contact.active = arm - normal * prop.form.rounding, counts


@formula
def _lie_against(prop: PropState, contact: Contact, face: tuple[Lanes, Vec3]) -> None:
    contact.gap, contact.normal = face
    contact.friction, contact.restitution = prop.spec.friction, prop.spec.restitution


@formula
def _open(bodies: Bodies, meeting: Meeting, margin: Lanes, dt: Lanes) -> bool:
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
def _ready(bodies: Bodies, meeting: Meeting, margin: Lanes, dt: Lanes) -> bool:
    if not _open(bodies, meeting, margin, dt):
        return False
    weigh(bodies, meeting.contacts, POINTS)
    return True


@inlined
def _face_at(
    prop: Any, world: World, memo: Any, point: Vec3, is_wall: bool, near: Mask
) -> tuple[Lanes, Vec3]:
    is_large = prop.is_awake & (radius_of(prop) > LARGE)
    if any_car(is_large):
        prop.ground.look_at(prop, world.land, memo, where(is_large, point, prop.position), everyone())
    if is_wall:
        return prop.ground.wall(prop, world.land, memo, point)  # type: ignore[no-any-return]
    spot = prop.ground.solid(prop, world.land, memo, point, near, world.dt)
    return spot.gap, spot.normal


@routine
def _meet_land(cast: Cast, memo: Any, slot: int, is_wall: bool) -> None:
    """The face by its middle says which of its corners to test."""
    scene, world, prop = cast.scene, cast.world, cast.props.slots[slot]
    meeting, near = scene.meetings[number_in(scene.meeting_count, 0)], prop.is_awake
    for index in range(-1, POINTS):
        point = prop.position if index < 0 else prop.position + meeting.contacts[index].levers[0].arm
        face = _face_at(prop, world, memo, point, is_wall, near)
        if index >= 0:
            _lie_against(prop, meeting.contacts[index], face)
            continue
        gap = lanes(0.0) if world.land.has_obstacles and not is_wall else face[0]
        near = _may_reach(prop, (gap, face[1]), scene.reaches[slot] + scene.margin, world.dt)
        if not any_car(near):
            return
        _set_corners(prop, face[1], meeting)
    meeting.paired, meeting.first, meeting.second = near, ints(slot), ints(GROUND)
    if _ready((as_shaped(prop),), meeting, scene.margin, world.dt):
        scene.meeting_count += 1


@formula
def _allow_for_blow(scene: Scene, prop: PropState, body: Shaped, near: Mask, dt: Lanes) -> None:
    margin = BLOW * norm(body.velocity - prop.velocity) * dt
    scene.margin = where(near & ~prop.traits.is_fixed, maximum(scene.margin, margin), scene.margin)
    prop.calm = where(near, 0.0, prop.calm)


@inlined
def _near_vehicle(cast: Cast, body: Shaped, dt: Lanes) -> Ints:
    """A bit for each slot."""
    scene, reach, bits = cast.scene, _reach_of(body, dt), ints(0)
    for slot in range(slots_in_use(cast.props)):
        prop = cast.props.slots[slot]
        near = prop.is_awake & ~lets_vehicles_pass(prop)
        near &= _balls_near(as_shaped(prop), body, scene.reaches[slot] + reach, dt)
        if any_car(near):
            near &= are_near(as_shaped(prop), body, lanes(0.0), dt)
            _allow_for_blow(scene, prop, body, near, dt)
            bits |= bit(near, slot)
    return bits


@inlined
def _list_shared(cast: Cast, count: int) -> None:
    scene, world, memo = cast.scene, cast.world, cast.car.ground.new_memo()
    for slot in range(count):
        prop = cast.props.slots[slot]
        if any_car(prop.is_awake & ~prop.traits.is_fixed):
            prop.ground.look_at(prop, world.land, memo, prop.position, everyone())  # type: ignore[arg-type]
            for side in range(2):
                _meet_land(cast, memo, slot, side > 0)
    scene.ground_count = scene.meeting_count
    for number in range(vehicle_count(world)):
        for slot in range(count):
            meeting = scene.meetings[number_in(scene.meeting_count, 0)]
            meeting.paired = has_bit(scene.near_vehicles[number], slot)
            meeting.first, meeting.second = ints(slot), ints(-1 - number)
            scene.meeting_count += int(any_car(meeting.paired))
    scene.shared_count = scene.meeting_count


@routine
def list_meetings(car: CarState, world: World) -> None:
    """Those with the ground and the walls get their contacts too."""
    cast, dt = cast_of(car, world), world.dt
    scene, count = cast.scene, slots_in_use(cast.props)
    scene.margin, scene.pairs, scene.meeting_count = lanes(0.0), ints(0), ints(0)
    for slot in range(count):
        scene.neighbours[slot], scene.reaches[slot] = ints(0), _reach_of(body_at(cast, slot), dt)
    for number in range(vehicle_count(world)):
        scene.near_vehicles[number] = _near_vehicle(cast, body_at(cast, -1 - number), dt)
    _list_shared(cast, count)
    for slot in range(count):
        for other in range(slot if any_car(cast.props.slots[slot].is_awake) else 0):
            _pair_props(cast, slot, other, dt)


@formula
def _outline_of(body: Shaped) -> Bounds:
    return body.spec.outline.centre, body.spec.outline.half


@formula
def _bumper_of(vehicle: Shaped, prop: PropState) -> Bounds:
    """It meets a deck with its body alone, and all else with its wheels too, but a soft prop high up."""
    (centre, half), body = _outline_of(vehicle), vehicle.spec.body
    lift = where(prop.traits.is_soft & ~prop.traits.is_fixed, BUMPER * prop.spec.outline.half.z, 0.0)
    rise, is_deck = Vec3(0.0, 0.0, minimum(lift, 0.5 * half.z)), prop.traits.is_deck
    return where(is_deck, body.centre, centre + rise), where(is_deck, body.half, half - rise)


def _shapes(bodies: Pair, bounds: Bounds) -> tuple[Shape, Shape]:
    box: Any = SimpleNamespace(centre=bounds[0], half=bounds[1])
    second = shape_in(solid_of(bodies[1], box, -apart(bodies)), bodies[1].form)
    return _shape(bodies[0], Vec3(0.0, 0.0, 0.0)), second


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
def _touch_boxes(bodies: Pair, meeting: Meeting, bounds: Bounds, dt: Lanes) -> None:
    one, other = _shapes(bodies, bounds)
    velocity = bodies[1].velocity - bodies[0].velocity
    _write(bodies, meeting, meet_boxes(one.core, other.core, velocity, dt, skin(bodies)), everyone())


@formula
def _touch_shapes(bodies: Pair, meeting: Meeting, bounds: Bounds, chosen: Mask, dt: Lanes) -> None:
    velocity = bodies[1].velocity - bodies[0].velocity
    _write(bodies, meeting, meet_shapes(*_shapes(bodies, bounds), velocity, dt, skin(bodies)), chosen)


@formula
def _is_hard(bodies: Pair, meeting: Meeting) -> Mask:
    """A prop that can check a vehicle, or one that lies on another."""
    first, second = bodies
    is_stacked = (abs(meeting.contacts[0].normal.z) > LEVEL) & (norm(first.velocity) < REST_SPEED)
    return meeting.paired & where(meeting.second < 0, first.spec.mass > LIGHT * second.spec.mass, is_stacked)


@routine
def find_contacts(car: CarState, world: World) -> None:
    """Of the meetings with the vehicles, and of the pairs."""
    cast = cast_of(car, world)
    scene = cast.scene
    for number in range(number_in(scene.ground_count, 0), number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        bodies, with_vehicle = fetch(cast, meeting, meeting.paired), number < number_in(scene.shared_count, 0)
        bounds = _bumper_of(bodies[1], prop_of(cast, meeting)) if with_vehicle else _outline_of(bodies[1])
        is_round = bodies[0].form.is_round | bodies[1].form.is_round
        if any_car(meeting.paired & ~is_round):
            _touch_boxes(bodies, meeting, bounds, world.dt)
        if any_car(meeting.paired & is_round):
            _touch_shapes(bodies, meeting, bounds, is_round | ~meeting.paired, world.dt)
        _ready(bodies, meeting, scene.margin, world.dt)
        scene.hard_ones += ints(_is_hard(bodies, meeting))
