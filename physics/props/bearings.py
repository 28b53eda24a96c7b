"""Starts a prop's resting contacts from the last step's impulses. From nothing, a stack would creep."""

from slipangle.physics.dynamics.body import apply_impulse, zero_vector
from slipangle.physics.dynamics.boxes import POINTS
from slipangle.physics.dynamics.contact import RECOVERY, REST_SPEED, Contact
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.scene import Cast, Meeting, Scene, cast_of, fetch, put_back
from slipangle.physics.props.state import Bearing, PropState, Shaped, Support, first_of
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
def _take_over(prop: PropState, bearing: Bearing, contact: Contact, chosen: Mask) -> None:
    """Where a gap is being mended, it takes only so much as cannot overshoot."""
    pressing = dot(bearing.impulse, contact.normal)
    chosen &= contact.active & (contact.impulse == 0.0) & (pressing > SAME_WAY * norm(bearing.impulse))
    chosen &= norm(bearing.arm - contact.levers[0].arm) < SAME_POINT * prop.spec.scale
    share = where(contact.gap == 0.0, 1.0, 1.0 - RECOVERY)
    contact.impulse = where(chosen, pressing * share, contact.impulse)
    rubbing = (bearing.impulse - contact.normal * pressing) * share
    contact.friction_impulse = where(chosen, rubbing, contact.friction_impulse)
    bearing.impulse = where(chosen, zero_vector(), bearing.impulse)


@formula
def _apply(bodies: tuple[Shaped, Shaped], contact: Contact, chosen: Mask) -> None:
    impulse = contact.normal * contact.impulse + contact.friction_impulse
    for side, sign in enumerate((1.0, -1.0)):
        apply_impulse(
            bodies[side], chosen & (contact.impulse > 0.0), impulse * sign, contact.levers[side].arm
        )


@routine
def take_up_loads(car: CarState, world: World, scene: Scene) -> None:
    cast = cast_of(car, world, scene)
    for number in range(number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        pending, loaded = meeting.paired, ~everyone()
        while any_car(pending):
            slot, same = first_of(meeting.first, pending)
            prop, pending = cast.props.slots[slot], pending & ~same
            support = _support(prop, scene, number)
            loaded |= same & (support.load > 0.0)
            for pair in range(POINTS * POINTS if any_car(same & loaded) else 0):
                _take_over(
                    prop, support.points[pair % POINTS], meeting.contacts[pair // POINTS], same & loaded
                )
        if any_car(loaded):
            bodies = fetch(cast, meeting, loaded)
            for index in range(POINTS):
                _apply(bodies, meeting.contacts[index], loaded)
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
    for slot in range(cast.stock.slot_count):
        for kind in range(2):
            cast.props.slots[slot].supports[kind].load = lanes(0.0)
    for number in range(number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        pending = meeting.paired
        while any_car(pending):
            slot, same = first_of(meeting.first, pending)
            _note(_support(cast.props.slots[slot], scene, number), meeting, same)
            pending &= ~same
