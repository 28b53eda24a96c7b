"""Resolves the contacts of props. A meeting is swept again once its bodies have stirred."""

from typing import Any

from slipangle.physics.dynamics.boxes import POINTS
from slipangle.physics.dynamics.contact import sweep_loaded
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.scene import (
    Cast,
    Meeting,
    Scene,
    cast_of,
    fetch,
    from_vehicles,
    prop_of,
    put_back,
    slot_bits,
    to_vehicles,
)
from slipangle.physics.props.state import as_shaped
from slipangle.physics.simd import (
    Mask,
    Vec3,
    any_car,
    call,
    dot,
    everyone,
    formula,
    inlined,
    ints,
    lanes,
    number_in,
    routine,
    where,
)

LEAST_SWEEPS, HARD_SWEEPS, MOST_SWEEPS = 4, 14, 64
"""A lane stops at the first that leaves it as it was, or else after more for each of its `hard_ones`."""
RIDER_SWEEPS = 24
STILL, SLACK = 2e-5, 0.003
"""A sweep leaves a body as it was if it changes its speed by less than so many m/s, or than this share of
that speed for each sweep so far. So a stack is solved closely, and a heap that is being pushed is not."""


@formula
def _motions(bodies: Any) -> tuple[tuple[Vec3, Vec3], ...]:
    return tuple((body.velocity, body.omega) for body in bodies)


@formula
def _note_changes(scene: Scene, meeting: Meeting, bodies: Any, before: Any, chosen: Mask) -> Mask:
    changes = []
    for body, (velocity, omega) in zip(bodies, before, strict=True):
        gain, spin = body.velocity - velocity, (body.omega - omega) * body.spec.scale
        least = STILL**2 + (SLACK * scene.sweeps) ** 2 * dot(velocity, velocity)
        changes.append(chosen & (dot(gain, gain) + dot(spin, spin) > least))
    scene.stirred |= slot_bits(meeting, changes[0], changes[-1])
    return changes[0] | changes[-1]


@inlined
def _sweep(scene: Scene, meeting: Meeting, bodies: Any, chosen: Mask) -> Mask:
    before = _motions(bodies)
    sweep_loaded(bodies, meeting.contacts, POINTS, chosen)
    return _note_changes(scene, meeting, bodies, before, chosen)


@routine
def sweep_meetings(car: CarState, world: World) -> None:
    """In the `unsettled` lanes, which stay so if that made a difference."""
    cast, moved = cast_of(car, world), ~everyone()
    scene, grounded = cast.scene, number_in(cast.scene.ground_count, 0)
    due, scene.stirred = scene.stirred, ints(0)
    for number in range(number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        chosen = meeting.paired & scene.unsettled
        if not grounded <= number < number_in(scene.shared_count, 0):
            chosen &= (slot_bits(meeting, chosen, chosen) & (due | scene.stirred)) != 0
        if any_car(chosen) and number < grounded:
            moved |= _sweep(scene, meeting, (as_shaped(prop_of(cast, meeting)),), chosen)
        elif any_car(chosen):
            bodies = fetch(cast, meeting, chosen)
            moved |= _sweep(scene, meeting, bodies, chosen)
            put_back(cast, meeting, chosen, bodies)
    scene.unsettled = moved


@routine
def solve(cast: Cast, held: Mask) -> None:
    """The `unsettled` lanes. In those that are `held`, the vehicles' own hitch and contacts take part."""
    stock, props, scene, car, world = cast
    most = scene.hard_ones * HARD_SWEEPS + LEAST_SWEEPS
    most = where(props.rider_off, ints(RIDER_SWEEPS), most)
    for count in range(1, MOST_SWEEPS + 1):
        scene.holds.unsettled, scene.strained = scene.unsettled & held, ~everyone()
        scene.sweeps = lanes(count)
        if number_in(scene.link_count, 0):
            call(stock.pull_links, car, world)
        call(stock.sweep, car, world)
        if any_car(scene.holds.unsettled):
            to_vehicles(cast)
            call(world.towing.sweep, car, world, scene.holds)
            from_vehicles(cast)
        scene.unsettled = (scene.unsettled | scene.strained | scene.holds.unsettled) & (most > count)
        if not any_car(scene.unsettled):
            break
