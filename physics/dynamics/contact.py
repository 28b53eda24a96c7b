"""Resolves contacts by sequential impulses, with friction and restitution.

Before the car moves, each contact allows just the speed that closes its gap, so nothing passes through at
any speed. After the move, the contacts that arrived take their rebound speed.
"""

from slipangle.physics.parts.chassis import apply_impulse, spin_from, to_car, velocity_at
from slipangle.physics.parts.state import CarState, World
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
    formula,
    lanes,
    maximum,
    minimum,
    norm,
    routine,
    unit,
    where,
)

SWEEPS = 8
SETTLED = 1e-5
"""m/s. An impulse that changes a car's speed by less calls for no further sweep."""
RECOVERY = 0.3
"""Share of an overlap that one step undoes."""
SKIN = 0.002
"""Share of the wheelbase within which a point counts as touching."""
REST_SPEED = 0.5
"""m/s. Slower impacts do not bounce, so that a body comes to rest."""


class Contact(Block):
    active: Mask
    kind: Ints
    wheel: Ints
    arm: Vec3
    normal: Vec3
    gap: Lanes
    approach: Lanes
    """m/s toward the surface, before any impulse."""
    friction: Lanes
    restitution: Lanes
    least_speed: Lanes
    """m/s away from the surface that the impulses must leave."""
    impulse: Lanes
    friction_impulse: Vec3
    twist: Vec3
    """The angular momentum that a unit impulse along the normal gives."""
    spin: Vec3
    """The angular velocity that it gives."""
    mass: Lanes
    """What the car weighs against that impulse."""


def _mass_along(car: CarState, arm: Vec3, direction: Vec3) -> Lanes:
    lever = to_car(car, cross(arm, direction))
    return 1.0 / (1.0 / car.spec.mass + dot(lever, lever / car.spec.inertia))


@formula
def _weigh(car: CarState, contact: Contact) -> None:
    contact.twist = cross(contact.arm, contact.normal)
    contact.spin = spin_from(car, contact.twist)
    contact.mass = 1.0 / (1.0 / car.spec.mass + dot(contact.twist, contact.spin))


@formula
def _press(car: CarState, contact: Contact, cars: Mask) -> Mask:
    """Return the cars for which that made a difference, as `_rub` does."""
    cars &= contact.active
    shortfall = contact.least_speed - dot(car.velocity, contact.normal) - dot(car.omega, contact.twist)
    total = maximum(contact.impulse + shortfall * contact.mass, 0.0)
    change = total - contact.impulse
    car.velocity = where(cars, car.velocity + contact.normal * (change / car.spec.mass), car.velocity)
    car.momentum = where(cars, car.momentum + contact.twist * change, car.momentum)
    car.omega = where(cars, car.omega + contact.spin * change, car.omega)
    contact.impulse = where(cars, total, contact.impulse)
    return cars & (abs(change) > SETTLED * car.spec.mass)


@formula
def _gripping(contact: Contact, cars: Mask) -> Mask:
    return cars & contact.active & (contact.friction > 0.0)


@formula
def _rub(car: CarState, contact: Contact, cars: Mask) -> Mask:
    velocity = velocity_at(car, contact.arm)
    sliding = velocity - contact.normal * dot(velocity, contact.normal)
    total = contact.friction_impulse - sliding * _mass_along(car, contact.arm, unit(sliding))
    total *= minimum(contact.friction * contact.impulse / (norm(total) + NEGLIGIBLE), 1.0)
    change = total - contact.friction_impulse
    apply_impulse(car, cars, change, contact.arm)
    contact.friction_impulse = where(cars, total, contact.friction_impulse)
    return cars & (norm(change) > SETTLED * car.spec.mass)


@formula
def aim_to_touch(world: World, contact: Contact) -> None:
    contact.least_speed = -contact.gap * where(contact.gap > 0.0, 1.0, RECOVERY) / world.dt
    contact.impulse, contact.friction_impulse = lanes(0.0), Vec3(0.0, 0.0, 0.0)


@formula
def aim_to_rebound(car: CarState, world: World, contact: Contact) -> None:
    # Every point that has arrived takes part, loaded or not: with only some, a flat hit would spin the car.
    gap = contact.gap + dot(velocity_at(car, contact.arm), contact.normal) * world.dt
    contact.active &= (contact.impulse > 0.0) | (gap < SKIN * car.spec.wheelbase)
    contact.least_speed = where(contact.approach > REST_SPEED, contact.restitution * contact.approach, 0.0)


@formula
def _everyone() -> Mask:
    return Mask.of(True)


@routine
def solve(car: CarState, contacts: Row[Contact], count: int) -> None:
    """Each car stops after the first sweep that leaves it as it was, whatever the others need."""
    cars = _everyone()
    for number in range(count):
        _weigh(car, contacts[number])
    for _ in range(SWEEPS):
        moved = ~_everyone()
        for number in range(count):
            if any_car(cars & contacts[number].active):
                moved |= _press(car, contacts[number], cars)
        for number in range(count):
            gripping = _gripping(contacts[number], cars)
            if any_car(gripping):
                moved |= _rub(car, contacts[number], gripping)
        cars = moved
        if not any_car(cars):
            break
