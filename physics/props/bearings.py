"""Starts a prop's resting contacts from the last step's impulses. From nothing, a stack would creep."""

from slipangle.physics.dynamics.body import apply_impulse, zero_vector
from slipangle.physics.dynamics.boxes import POINTS
from slipangle.physics.dynamics.contact import RECOVERY, REST_SPEED, Bodies, Contact
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lanes import first_of
from slipangle.physics.props.scene import Cast, Meeting, Scene, cast_of, fetch, prop_of, put_back
from slipangle.physics.props.state import Bearing, PropState, Support, as_shaped, slots_in_use
from slipangle.physics.simd import (
    Mask,
    any_car,
    dot,
    everyone,
    formula,
    inlined,
    lanes,
    norm,
    number_in,
    routine,
    where,
)

SAME_POINT = 0.05
"""Share of a prop's scale within which two points are one."""
SAME_WAY = 0.5
"""Cosine between an impulse and a normal, under which it was another face's."""


@inlined
def _support(prop: PropState, scene: Scene, number: int) -> Support:
    return prop.supports[0 if number < number_in(scene.ground_count, 0) else 1]


@formula
def _is_at(prop: PropState, bearing: Bearing, contact: Contact) -> Mask:
    way = bearing.arm - contact.levers[0].arm
    return contact.active & (dot(way, way) < (SAME_POINT * prop.spec.scale) ** 2)


@formula
def _take_over(bearing: Bearing, contact: Contact, chosen: Mask) -> None:
    """Where a gap is being mended, it takes only so much as cannot overshoot."""
    pressing = dot(bearing.impulse, contact.normal)
    chosen &= (contact.impulse == 0.0) & (pressing > SAME_WAY * norm(bearing.impulse))
    share = where(contact.gap == 0.0, 1.0, 1.0 - RECOVERY)
    contact.impulse = where(chosen, pressing * share, contact.impulse)
    rubbing = (bearing.impulse - contact.normal * pressing) * share
    contact.friction_impulse = where(chosen, rubbing, contact.friction_impulse)
    bearing.impulse = where(chosen, zero_vector(), bearing.impulse)


@inlined
def _match(prop: PropState, support: Support, meeting: Meeting, chosen: Mask) -> None:
    for index in range(POINTS):
        contact = meeting.contacts[index]
        for point in range(POINTS if any_car(chosen & contact.active) else 0):
            found = chosen & _is_at(prop, support.points[point], contact)
            if any_car(found):
                _take_over(support.points[point], contact, found)


@formula
def _apply(bodies: Bodies, contact: Contact, chosen: Mask) -> None:
    impulse = contact.normal * contact.impulse + contact.friction_impulse
    for side, body in enumerate(bodies):
        apply_impulse(body, chosen, -impulse if side else impulse, contact.levers[side].arm)


@inlined
def _load(bodies: Bodies, meeting: Meeting, chosen: Mask) -> None:
    for index in range(POINTS):
        loaded = chosen & (meeting.contacts[index].impulse > 0.0)
        if any_car(loaded):
            _apply(bodies, meeting.contacts[index], loaded)


@routine
def take_up_loads(car: CarState, world: World) -> None:
    cast = cast_of(car, world)
    scene = cast.scene
    for number in range(number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        pending, loaded = meeting.paired, ~everyone()
        while any_car(pending):
            slot, same = first_of(meeting.first, pending)
            prop, pending = cast.props.slots[slot], pending & ~same
            support = _support(prop, scene, number)
            loaded |= same & (support.load > 0.0)
            _match(prop, support, meeting, same & loaded)
        if number < number_in(scene.ground_count, 0):
            _load((as_shaped(prop_of(cast, meeting)),), meeting, loaded)
        elif any_car(loaded):
            bodies = fetch(cast, meeting, loaded)
            _load(bodies, meeting, loaded)
            put_back(cast, meeting, loaded, bodies)


@formula
def _note(support: Support, meeting: Meeting, chosen: Mask) -> None:
    """If it bears more than any before, and is no impact."""
    contacts, load = [meeting.contacts[index] for index in range(POINTS)], lanes(0.0)
    for contact in contacts:
        load += where(contact.active, contact.impulse, 0.0)
        chosen &= ~(contact.active & (contact.impulse > 0.0) & (contact.approach > REST_SPEED))
    chosen &= load > support.load
    support.load = where(chosen, load, support.load)
    for index, contact in enumerate(contacts):
        bearing, bears = support.points[index], contact.active & (contact.impulse > 0.0)
        impulse = contact.normal * contact.impulse + contact.friction_impulse
        for name, value in ("arm", contact.levers[0].arm), ("impulse", impulse):
            setattr(bearing, name, where(chosen, where(bears, value, zero_vector()), getattr(bearing, name)))


@routine
def note_loads(cast: Cast) -> None:
    scene = cast.scene
    for slot in range(slots_in_use(cast.props)):
        for kind in range(2):
            cast.props.slots[slot].supports[kind].load = lanes(0.0)
    for number in range(number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        pending = meeting.paired
        while any_car(pending):
            slot, same = first_of(meeting.first, pending)
            _note(_support(cast.props.slots[slot], scene, number), meeting, same)
            pending &= ~same
