"""Wheels on props.

A vehicle's forces take the deck's speed as it was. A light deck would shake under so stiff a load, so each
tyre is also tied to the change in that speed, as softly as its damper and its tread would resist it.
"""

from typing import Any

from slipangle.physics.dynamics.body import apply_impulse, to_body, to_world, velocity_at, zero_vector
from slipangle.physics.dynamics.joints import Tie, aim_along, apart, total_impulse, weigh_tie
from slipangle.physics.ground.interface import MIN_UPRIGHT, surface_properties
from slipangle.physics.parts.state import CarState, Footprint, WheelState, Work, World
from slipangle.physics.props.scene import TREAD_TIES, Cast, Link, body_at, fetch, next_tie, put_back, ties_of
from slipangle.physics.props.state import GROUND, PropState, Shaped, props_of, slots_in_use
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    clamp,
    cross,
    dot,
    formula,
    ints,
    lanes,
    maximum,
    norm,
    number_in,
    routine,
    unit,
    where,
)


def _nearest(deck: PropState, point: Vec3) -> Vec3:
    seen, half = to_body(deck, point), deck.spec.outline.half
    return to_world(
        deck, Vec3(*(clamp(at, -most, most) for at, most in zip(seen.axes, half.axes, strict=True)))
    )


@formula
def _roll_onto(car: CarState, wheel: WheelState, foot: Footprint, deck: PropState, slot: int) -> None:
    """The wheel is a ball as wide as its tyre. It takes to the deck if that lifts it further."""
    spec, lift = wheel.spec, clamp(wheel.compression, 0.0, car.spec.travel)
    bottom = to_world(car, spec.droop)
    hub = apart((car, deck)) + bottom + car.up * (spec.radius + lift)
    way = hub - _nearest(deck, hub)
    normal, aside = unit(way), abs(dot(way, car.left) - dot(deck.up, car.left) * dot(way, deck.up))
    upright = dot(normal, car.up)
    compression = lift + (spec.radius - norm(way)) / maximum(upright, MIN_UPRIGHT)
    is_over = (upright > MIN_UPRIGHT) & (aside * (spec.flatness + 1.0) < spec.radius)
    on_it = deck.traits.is_deck & is_over & (compression > wheel.compression)
    arm = bottom + car.up * (spec.radius + maximum(compression, 0.0)) - normal * spec.radius
    values: dict[str, Any] = {"normal": normal, "upright": upright, "arm": arm, "deck": ints(slot)}
    values |= dict(zip(("grip", "drag"), surface_properties(deck.traits.surface), strict=True))
    for name, value in (values | {"belt": velocity_at(deck, apart((car, deck)) + arm)}).items():
        setattr(foot, name, where(on_it, value, getattr(foot, name)))
    wheel.compression = where(on_it, compression, wheel.compression)
    wheel.surface = where(on_it, deck.traits.surface, wheel.surface)


@formula
def _on_ground(foot: Footprint) -> None:
    foot.belt, foot.deck = Vec3(0.0, 0.0, 0.0), ints(GROUND)


@routine
def find_decks(car: CarState, world: World, work: Work) -> None:
    """Once the wheels have found the ground."""
    props = props_of(car, world)
    for index in range(world.wheel_count):
        _on_ground(work.footprints[index])
    for slot in range(slots_in_use(props)):
        for index in range(world.wheel_count if any_car(props.slots[slot].traits.is_deck) else 0):
            _roll_onto(car, car.wheels[index], work.footprints[index], props.slots[slot], slot)


@formula
def _tie_tyre(
    bodies: tuple[Shaped, Shaped],
    at: tuple[CarState, WheelState, Footprint],
    ties: Row[Tie],
    chosen: Mask,
    dt: Lanes,
) -> None:
    (deck, _), (car, wheel, foot) = bodies, at
    arm, side = apart((car, deck)) + foot.arm, cross(foot.normal, foot.forward)
    damping = wheel.spec.damper + wheel.spec.spring * dt, *[foot.stiffness_along * foot.per_speed] * 2
    for index, way in enumerate((foot.normal, foot.forward, side)):
        tie, most = ties[index], wheel.load * dt
        aim_along(tie, way, (arm, Vec3(0.0, 0.0, 0.0)))
        tie.active, tie.least_speed, tie.impulse = chosen, dot(foot.belt, way), lanes(0.0)
        tie.softness = 1.0 / (damping[index] * dt + NEGLIGIBLE)
        tie.least_impulse, tie.most_impulse = -most if index else lanes(-float("inf")), most
        weigh_tie(bodies, tie)
    force = foot.normal * wheel.load + foot.forward * wheel.force_along + side * wheel.force_across
    apply_impulse(deck, chosen, force * -dt, arm)


@routine
def tread_on_decks(cast: Cast, number: int, car: CarState, world: World, work: Work) -> None:
    """Pass the forces of one vehicle's tyres to the decks under them, and list their ties."""
    scene = cast.scene
    for index in range(world.wheel_count):
        wheel, foot, count = car.wheels[index], work.footprints[index], number_in(scene.link_count, 0)
        link, chosen = scene.links[count], (foot.deck >= 0) & (wheel.load > 0.0)
        if any_car(chosen):
            link.paired, link.first, link.second = chosen, foot.deck, ints(GROUND)
            link.start, link.count = ints(next_tie(scene)), ints(TREAD_TIES)
            link.arm, link.vehicle = foot.arm, ints(number)
            bodies = fetch(cast, link, chosen)
            _tie_tyre(bodies, (car, wheel, foot), ties_of(scene, link), chosen, world.dt)
            put_back(cast, link, chosen, bodies)
            scene.link_count += 1
            scene.hard_ones += ints(chosen)


@formula
def _give_up(body: Shaped, link: Link, impulse: Vec3) -> None:
    apply_impulse(body, link.paired, -impulse, link.arm)


@routine
def feel_deck(cast: Cast, link: Link) -> None:
    """What a tyre's ties gave the deck, its vehicle gives up."""
    impulse = total_impulse(zero_vector(), ties_of(cast.scene, link), number_in(link.count, 0))
    _give_up(body_at(cast, -1 - number_in(link.vehicle, 0)), link, impulse)
