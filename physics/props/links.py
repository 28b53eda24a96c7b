"""The joints of the props that are awake, and the tyres on their decks."""

from slipangle.physics.dynamics.body import apply_impulse
from slipangle.physics.dynamics.joints import (
    Tie,
    angle_of,
    arms_of,
    pull,
    stance_of,
    tie_joint,
    total_impulse,
)
from slipangle.physics.parts.state import CarState, Work, World
from slipangle.physics.props.decks import feel_deck, tread_on_decks
from slipangle.physics.props.lanes import first_of
from slipangle.physics.props.scene import (
    Cast,
    Link,
    cast_of,
    fetch,
    next_tie,
    put_back,
    set_ground,
    slot_bits,
    ties_of,
)
from slipangle.physics.props.state import GROUND, NO_JOINT, Props, PropState, Shaped, slots_in_use
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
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
from slipangle.physics.towing.moving import vehicle, vehicle_count

ROUNDS = 6
"""Of the links, in one sweep. They cost little, and a chain under a heavy load needs many."""
EVERY_STOP = 10.0
"""rad. A blow can turn a prop so quickly that no stop is too far off."""


@inlined
def _slot_of_parent(cast: Cast, prop: PropState) -> Ints:
    found = ints(GROUND)
    for slot in range(slots_in_use(cast.props) if any_car(prop.traits.parent >= 0) else 0):
        other = cast.props.slots[slot]
        found = where(other.is_awake & (other.traits.number == prop.traits.parent), ints(slot), found)
    return found


@inlined
def _joined(cast: Cast, link: Link, prop: PropState) -> tuple[Shaped, Shaped]:
    bodies = fetch(cast, link, link.paired)
    bodies[1].anchor = where(
        link.paired & (link.second == GROUND), prop.traits.joint_anchor, bodies[1].anchor
    )
    return bodies


@formula
def _carry_on(bodies: tuple[Shaped, Shaped], prop: PropState, chosen: Mask) -> None:
    """Start from most of the last step's impulse. With all of it, a chain could shake itself apart."""
    prop.joint_impulse *= 1.0 - prop.traits.joint.recovery
    for body, arm, sign in zip(bodies, arms_of(bodies, prop.traits.joint), (1.0, -1.0), strict=True):
        apply_impulse(body, chosen, prop.joint_impulse * sign, arm)
    prop.joint_angle = where(chosen, angle_of(stance_of(bodies, prop.traits.joint)), prop.joint_angle)


@routine
def tie_links(car: CarState, world: World, work: Work) -> None:
    cast = cast_of(car, world)
    scene = cast.scene
    set_ground(scene)
    for slot in range(slots_in_use(cast.props)):
        prop, link = cast.props.slots[slot], scene.links[number_in(scene.link_count, 0)]
        chosen = prop.is_awake & (prop.traits.parent != NO_JOINT) & ~prop.is_broken
        if any_car(chosen):
            link.paired, link.first, link.second = chosen, ints(slot), _slot_of_parent(cast, prop)
            link.start = ints(next_tie(scene))
            bodies, ties = _joined(cast, link, prop), ties_of(scene, link)
            link.count = ints(
                tie_joint(bodies, prop.traits.joint, ties, chosen, lanes(EVERY_STOP), world.dt)[1]
            )
            scene.link_count += 1
            scene.hard_ones += ints(chosen)
    scene.joint_count = scene.link_count
    for number in range(number_in(scene.joint_count, 0)):
        link = scene.links[number]
        bodies = fetch(cast, link, link.paired)
        _carry_on(bodies, cast.props.slots[number_in(link.first, 0)], link.paired)
        put_back(cast, link, link.paired, bodies)
    for number in range(vehicle_count(world) if world.props.has_decks else 0):
        body, own_world = vehicle(car, world, number)
        tread_on_decks(cast, number, body, own_world, scene.holds.work if number else work)


@formula
def _let_go(tie: Tie, chosen: Mask) -> None:
    tie.least_impulse = where(chosen, 0.0, tie.least_impulse)
    tie.most_impulse = where(chosen, 0.0, tie.most_impulse)


@formula
def _snaps(props: Props, prop: PropState, impulse: Vec3, chosen: Mask, dt: Lanes) -> Mask:
    snaps = chosen & ~prop.is_broken & (norm(impulse) > prop.traits.breaks_above * dt)
    prop.is_broken |= snaps
    props.broken += ints(snaps)
    props.overloaded |= snaps
    prop.joint_force = where(snaps, maximum(prop.joint_force, prop.traits.breaks_above), prop.joint_force)
    return snaps


@inlined
def _test_strength(cast: Cast, link: Link, chosen: Mask, dt: Lanes) -> Mask:
    """A joint that breaks takes back its impulses in the next sweep, so as not to stop what broke it."""
    prop, ties, count = (
        cast.props.slots[number_in(link.first, 0)],
        ties_of(cast.scene, link),
        number_in(link.count, 0),
    )
    snaps = _snaps(cast.props, prop, total_impulse(prop.joint_impulse, ties, count), chosen, dt)
    for number in range(count if any_car(snaps) else 0):
        _let_go(ties[number], snaps)
    return snaps


@inlined
def _pull_links(cast: Cast, unsettled: Mask, dt: Lanes) -> Mask:
    scene, moved = cast.scene, ~everyone()
    for number in range(number_in(scene.link_count, 0)):
        link = scene.links[number]
        chosen = link.paired & unsettled
        if any_car(chosen):
            bodies = fetch(cast, link, chosen)
            pulled = pull(bodies, ties_of(scene, link), number_in(link.count, 0), chosen)
            put_back(cast, link, chosen, bodies)
            if number < number_in(scene.joint_count, 0):
                pulled |= _test_strength(cast, link, chosen, dt)
            moved, scene.stirred = moved | pulled, scene.stirred | slot_bits(link, pulled, pulled)
    return moved


@routine
def pull_links(car: CarState, world: World) -> None:
    """In the `unsettled` lanes. One round will do for a rider, whose joints are mended afterwards."""
    cast = cast_of(car, world)
    chosen = cast.scene.unsettled
    for _ in range(ROUNDS):
        chosen = _pull_links(cast, chosen, world.dt)
        cast.scene.strained, chosen = cast.scene.strained | chosen, chosen & ~cast.props.rider_off
        if not any_car(chosen):
            break


@formula
def _bear(props: Props, prop: PropState, impulse: Vec3, chosen: Mask, dt: Lanes) -> None:
    holds, force = chosen & ~prop.is_broken, norm(impulse) / dt
    prop.joint_impulse = where(holds, impulse, where(chosen, Vec3(0.0, 0.0, 0.0), prop.joint_impulse))
    prop.joint_force = where(holds, maximum(prop.joint_force, force), prop.joint_force)
    props.overloaded |= holds & (force > prop.traits.reports_above)


@formula
def _strain(prop: PropState, impulse: Vec3, arm: Vec3, chosen: Mask) -> None:
    prop.strain += where(chosen, norm(impulse) * norm(arm), 0.0)


@inlined
def _report_joint(cast: Cast, link: Link, dt: Lanes) -> None:
    prop = cast.props.slots[number_in(link.first, 0)]
    impulse = total_impulse(prop.joint_impulse, ties_of(cast.scene, link), number_in(link.count, 0))
    _bear(cast.props, prop, impulse, link.paired, dt)
    _strain(prop, prop.joint_impulse, prop.traits.joint.first.point, link.paired)
    pending = link.paired & (link.second >= 0)
    while any_car(pending):
        slot, same = first_of(link.second, pending)
        _strain(cast.props.slots[slot], prop.joint_impulse, prop.traits.joint.second.point, same)
        pending &= ~same


@routine
def report_links(car: CarState, world: World) -> None:
    cast = cast_of(car, world)
    for number in range(number_in(cast.scene.link_count, 0)):
        if number < number_in(cast.scene.joint_count, 0):
            _report_joint(cast, cast.scene.links[number], world.dt)
        else:
            feel_deck(cast, cast.scene.links[number])
