"""Resolves contacts by sequential impulses, with friction and restitution.

A contact is between two bodies, or between one and something fixed. Before they move, it allows just the
speed that closes its gap, so nothing passes through at any speed. After the move, the contacts that arrived
take their rebound speed.
"""

import functools
import operator
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

from slipangle.physics.dynamics.body import Body, apply_impulse, spin_from, to_body, velocity_at
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    cross,
    dot,
    everyone,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    norm,
    routine,
    unit,
    where,
)

Bodies = tuple[Body] | tuple[Body, Body]
"""Normals point toward the first. With no second, it meets something fixed."""

SWEEPS = 8
SETTLED = 1e-5
"""m/s. An impulse that changes a body's speed by less calls for no further sweep."""
RECOVERY = 0.3
"""Share of an overlap that one step undoes."""
SKIN = 0.002
"""Share of a body's scale within which a point counts as touching."""
REST_SPEED = 0.5
"""m/s. Slower impacts do not bounce, so that a body comes to rest."""


class Lever(Block):
    """A contact as one of its bodies feels it."""

    arm: Vec3
    twist: Vec3
    """The angular momentum that a unit impulse along the normal gives."""
    spin: Vec3
    """The angular velocity that it gives."""


class Constraint(Block):
    """Sets the speed at which two bodies part along one direction."""

    active: Mask
    normal: Vec3
    least_speed: Lanes
    """m/s at which the impulses must leave it opening."""
    impulse: Lanes
    mass: Lanes
    """What the bodies weigh against an impulse along the normal."""
    levers: Annotated[Row[Lever], 2]


class Contact(Constraint):
    kind: Ints
    part: Ints
    """These two are for whoever finds the contact, to know it by afterwards."""
    gap: Lanes
    approach: Lanes
    """m/s at which the gap closes, before any impulse."""
    friction: Lanes
    restitution: Lanes
    friction_impulse: Vec3


class _Side(NamedTuple):
    body: Body
    lever: Lever
    is_first: bool

    def facing(self, vector: Vec3) -> Vec3:
        """What acts on the first body acts on the second the other way."""
        return vector if self.is_first else -vector


def _sides(bodies: Bodies, contact: Constraint) -> Iterator[_Side]:
    return (_Side(body, contact.levers[index], index == 0) for index, body in enumerate(bodies))


def _relative_velocity(bodies: Bodies, contact: Contact) -> Vec3:
    each = (velocity_at(side.body, side.lever.arm) for side in _sides(bodies, contact))
    return functools.reduce(operator.sub, each)


def _in_series(inverse_masses: Iterable[Lanes]) -> Lanes:
    return 1.0 / functools.reduce(Lanes.__add__, inverse_masses)


def skin(bodies: Bodies) -> Lanes:
    return SKIN * functools.reduce(minimum, (body.spec.scale for body in bodies))


def _is_felt(bodies: Bodies, impulse: Lanes) -> Mask:
    return impulse > SETTLED * functools.reduce(minimum, (body.spec.mass for body in bodies))


def may_close(bodies: Bodies, gap: Lanes, approach: Lanes, dt: Lanes) -> Mask:
    return gap < maximum(approach * dt, 0.0) + skin(bodies)


def may_touch(bodies: Bodies, contact: Contact, near: Mask, dt: Lanes) -> bool:
    """Given a contact's arms, normal and gap, make it active where it may close in this step."""
    contact.approach = -dot(_relative_velocity(bodies, contact), contact.normal)
    contact.active = near & may_close(bodies, contact.gap, contact.approach, dt)
    return any_car(contact.active)


def _yield_along(side: _Side, direction: Vec3) -> Lanes:
    spec, lever = side.body.spec, to_body(side.body, cross(side.lever.arm, direction))
    return 1.0 / spec.mass + dot(lever, lever / spec.inertia)


@formula
def _weigh(bodies: Bodies, contact: Contact) -> None:
    for side in _sides(bodies, contact):
        side.lever.twist = cross(side.lever.arm, side.facing(contact.normal))
        side.lever.spin = spin_from(side.body, side.lever.twist)
    contact.mass = _in_series(
        1.0 / body.spec.mass + dot(lever.twist, lever.spin) for body, lever, _ in _sides(bodies, contact)
    )


def shortfall(bodies: Bodies, contact: Constraint) -> Lanes:
    """m/s by which it opens too slowly."""
    missing = contact.least_speed
    for side in _sides(bodies, contact):
        missing -= dot(side.body.velocity, side.facing(contact.normal))
        missing -= dot(side.body.omega, side.lever.twist)
    return missing


def settle_on(bodies: Bodies, contact: Constraint, chosen: Mask, total: Lanes) -> Mask:
    """Make its impulse `total`. Return the lanes in which that made a difference, as `_rub` does."""
    change = total - contact.impulse
    for side in _sides(bodies, contact):
        body, normal = side.body, side.facing(contact.normal)
        body.velocity = where(chosen, body.velocity + normal * (change / body.spec.mass), body.velocity)
        body.momentum = where(chosen, body.momentum + side.lever.twist * change, body.momentum)
        body.omega = where(chosen, body.omega + side.lever.spin * change, body.omega)
    contact.impulse = where(chosen, total, contact.impulse)
    return chosen & _is_felt(bodies, abs(change))


@formula
def _press(bodies: Bodies, contact: Contact, chosen: Mask) -> Mask:
    total = maximum(contact.impulse + shortfall(bodies, contact) * contact.mass, 0.0)
    return settle_on(bodies, contact, chosen & contact.active, total)


@formula
def _gripping(contact: Contact, chosen: Mask) -> Mask:
    return chosen & contact.active & (contact.friction > 0.0)


@formula
def _rub(bodies: Bodies, contact: Contact, chosen: Mask) -> Mask:
    velocity = _relative_velocity(bodies, contact)
    sliding = velocity - contact.normal * dot(velocity, contact.normal)
    direction = unit(sliding)
    mass = _in_series(_yield_along(side, direction) for side in _sides(bodies, contact))
    total = contact.friction_impulse - sliding * mass
    total *= minimum(contact.friction * contact.impulse / (norm(total) + NEGLIGIBLE), 1.0)
    change = total - contact.friction_impulse
    for side in _sides(bodies, contact):
        apply_impulse(side.body, chosen, side.facing(change), side.lever.arm)
    contact.friction_impulse = where(chosen, total, contact.friction_impulse)
    return chosen & _is_felt(bodies, norm(change))


def closing_limit(gap: Lanes, dt: Lanes) -> Lanes:
    """The `least_speed` that closes a gap in one step, or undoes some of an overlap."""
    return -gap * where(gap > 0.0, 1.0, RECOVERY) / dt


@formula
def aim_to_touch(contact: Contact, dt: Lanes) -> None:
    contact.least_speed = closing_limit(contact.gap, dt)
    contact.impulse, contact.friction_impulse = lanes(0.0), Vec3(0.0, 0.0, 0.0)


@formula
def aim_to_rebound(bodies: Bodies, contact: Contact, dt: Lanes) -> None:
    # Every point that has arrived takes part, loaded or not: with only some, a flat hit would spin the body.
    gap = contact.gap + dot(_relative_velocity(bodies, contact), contact.normal) * dt
    contact.active &= (contact.impulse > 0.0) | (gap < skin(bodies))
    contact.least_speed = where(contact.approach > REST_SPEED, contact.restitution * contact.approach, 0.0)


@inlined
def weigh(bodies: Bodies, contacts: Row[Contact], count: int) -> None:
    """Make contacts ready for `sweep`, whenever their bodies have moved."""
    for number in range(count):
        _weigh(bodies, contacts[number])


@inlined
def sweep(bodies: Bodies, contacts: Row[Contact], count: int, chosen: Mask) -> Mask:
    """Meet each contact once, and return the lanes in which that made a difference."""
    moved = ~everyone()
    for number in range(count):
        if any_car(chosen & contacts[number].active):
            moved |= _press(bodies, contacts[number], chosen)
    for number in range(count):
        gripping = _gripping(contacts[number], chosen)
        if any_car(gripping):
            moved |= _rub(bodies, contacts[number], gripping)
    return moved


@formula
def _is_loaded(contact: Contact) -> Mask:
    return (contact.impulse > 0.0) | (dot(contact.friction_impulse, contact.friction_impulse) > 0.0)


@inlined
def sweep_loaded(bodies: Bodies, contacts: Row[Contact], count: int, chosen: Mask) -> None:
    """`sweep`, for points of which few touch at a time."""
    for number in range(count):
        if any_car(chosen & contacts[number].active):
            _press(bodies, contacts[number], chosen)
    for number in range(count):
        gripping = _gripping(contacts[number], chosen) & _is_loaded(contacts[number])
        if any_car(gripping):
            _rub(bodies, contacts[number], gripping)


@routine
def solve(bodies: Bodies, contacts: Row[Contact], count: int) -> None:
    """Each lane stops after the first sweep that leaves it as it was, whatever the others need."""
    unsettled = everyone()
    weigh(bodies, contacts, count)
    for _ in range(SWEEPS):
        unsettled = sweep(bodies, contacts, count, unsettled)
        if not any_car(unsettled):
            break
