"""The end of a step among props: they move, rebound, report what they met, and doze off."""

from slipangle.physics.dynamics.body import Body, move, spin_from, to_body, to_world
from slipangle.physics.dynamics.boxes import POINTS
from slipangle.physics.dynamics.contact import Bodies, aim_to_rebound, weigh
from slipangle.physics.dynamics.joints import apart
from slipangle.physics.ground.ribbon import Ribbon
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lanes import bit, clear_slots, first_of, has_bit, without
from slipangle.physics.props.lookout import swing
from slipangle.physics.props.scene import Cast, Meeting, Scene, cast_of, fetch, prop_of, rest_of, slot_bits
from slipangle.physics.props.state import GROUND, NO_JOINT, Props, PropState, as_shaped, slots_in_use
from slipangle.physics.props.waking import put_to_sleep
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
    clear,
    everyone,
    flush,
    formula,
    inlined,
    ints,
    lanes,
    maximum,
    minimum,
    norm,
    number_in,
    ramp,
    routine,
    slot_total,
    sqrt,
    where,
)
from slipangle.physics.towing.moving import vehicle

REST_SPEED, TWITCH = 0.01, 0.1
"""In units of sqrt(scale * gravity): 3 cm/s for a body of 1 m. The second is for a rider's parts."""
LEAST_REBOUND = 0.02
"""m/s. A contact whose aim changes by less calls for no second solution."""
MOST_TURN = 0.55
"""rad in a step, of a prop with a joint. Any faster, and the joint could not follow."""
REST_TIME, LONE_REST_TIME = 0.5, 0.15
"""s at rest before all that touch sleep, and before a prop with no joint that touches none does."""
GROUND_SLOTS = slot_total(Ribbon)


def _steady(prop: PropState, dt: Lanes) -> None:
    """Give a light link the inertia not to shake, under a great load, faster than a step can follow.

    It keeps its spin as it loses that, and its angular momentum as it takes it on, so neither adds energy.
    """
    own, spec = prop.traits.inertia, prop.spec
    was_steadied = norm(spec.inertia - own) > 0.0
    prop.momentum = where(was_steadied, to_world(prop, to_body(prop, prop.omega) * own), prop.momentum)
    spec.inertia = Vec3(*(maximum(axis, prop.strain * dt) for axis in own.axes))
    prop.strain = lanes(0.0)


@formula
def fall(prop: PropState, gravity: Lanes, dt: Lanes) -> None:
    traits, still = prop.traits, Vec3(0.0, 0.0, 0.0)
    moves = prop.is_awake & ~traits.is_fixed
    _steady(prop, dt)
    velocity = prop.velocity * ramp(1.0 - traits.linear_damping * dt) - Vec3(0.0, 0.0, gravity * dt)
    prop.velocity = where(moves, flush(velocity), still)
    prop.momentum = where(moves, flush(prop.momentum * ramp(1.0 - traits.angular_damping * dt)), still)
    omega, is_joined = spin_from(prop, prop.momentum), (traits.members > 1) | (traits.parent != NO_JOINT)
    kept = where(moves & is_joined, MOST_TURN / maximum(norm(omega) * dt, MOST_TURN), 1.0)
    prop.momentum, prop.omega = prop.momentum * kept, where(moves, omega * kept, still)


@formula
def _keep_free(prop: PropState) -> None:
    clear(Body(prop.code), ~prop.is_awake)


@inlined
def _aim_anew(scene: Scene, meeting: Meeting, bodies: Bodies, dt: Lanes) -> None:
    rebounds = ~everyone()
    for index in range(POINTS):
        contact, before = meeting.contacts[index], meeting.contacts[index].least_speed
        if any_car(contact.active):
            aim_to_rebound(bodies, contact, dt)
            rebounds |= contact.active & (abs(contact.least_speed - before) > LEAST_REBOUND)
        if any_car(contact.active):
            weigh(bodies, rest_of(meeting.contacts, index), 1)
    scene.stirred |= slot_bits(meeting, rebounds, rebounds)


@routine
def move_props(car: CarState, world: World) -> None:
    """And make their contacts ready for the rebound, in the lanes that it leaves `unsettled`."""
    cast = cast_of(car, world)
    scene, cast.scene.stirred = cast.scene, ints(0)
    for slot in range(slots_in_use(cast.props)):
        prop = cast.props.slots[slot]
        if any_car(prop.is_awake):
            prop.ground.follow(prop, world.land, move(prop, world.dt))  # type: ignore[arg-type]
            _keep_free(prop)
            clear_slots(prop.ground, GROUND_SLOTS, ~prop.is_awake)
    for number in range(number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        if number < number_in(scene.ground_count, 0):
            _aim_anew(scene, meeting, (as_shaped(prop_of(cast, meeting)),), world.dt)
        elif any_car(meeting.paired):
            _aim_anew(scene, meeting, fetch(cast, meeting, meeting.paired), world.dt)
    scene.unsettled = scene.stirred != 0


@formula
def _blow(meeting: Meeting) -> tuple[Lanes, Lanes]:
    """The N s that it passed on, and the m/s at which its points closed."""
    impulse = speed = lanes(0.0)
    for index in range(POINTS):
        contact = meeting.contacts[index]
        struck = contact.active & (contact.impulse > 0.0)
        impulse += where(struck, contact.impulse, 0.0)
        speed = where(struck, maximum(speed, contact.approach), speed)
    return impulse, speed


@formula
def _feel(props: Props, prop: PropState, blow: tuple[Lanes, Lanes], by_vehicle: Mask, chosen: Mask) -> None:
    impulse, speed = blow
    is_hard, rolls = chosen & (speed > prop.traits.impact_threshold), chosen & (prop.traits.rolling > 0.0)
    prop.impact_speed = where(is_hard, maximum(prop.impact_speed, speed), prop.impact_speed)
    is_new = chosen & by_vehicle & ~prop.is_struck
    props.struck, props.hits = props.struck + ints(is_new), props.hits + ints(is_new)
    props.cone_hits += ints(is_new & (prop.form.taper > 0.0) & ~prop.traits.is_fixed)
    prop.is_struck |= chosen & by_vehicle
    kept = maximum(1.0 - prop.traits.rolling * impulse / (norm(prop.momentum) + NEGLIGIBLE), 0.0)
    prop.momentum = where(rolls, prop.momentum * kept, prop.momentum)
    prop.omega = where(rolls, prop.omega * kept, prop.omega)


@formula
def _feel_in_car(
    cast: Cast, body: CarState, prop: PropState, blow: tuple[Lanes, Lanes], chosen: Mask
) -> None:
    """A prop that is too light to check the vehicle is no impact, at any speed."""
    (impulse, speed), props, car = blow, cast.props, cast.car
    is_hard = chosen & (minimum(speed, impulse / body.spec.mass) > body.spec.impact_threshold)
    props.touched, props.shoved = props.touched | chosen, props.shoved | (is_hard & ~prop.traits.is_fixed)
    body.airborne &= ~chosen
    car.impact_speed = where(is_hard, maximum(car.impact_speed, speed), car.impact_speed)


@routine
def report_meeting(cast: Cast, meeting: Meeting) -> None:
    """To both of its bodies. It also slows their rolling."""
    blow = _blow(meeting)
    by_vehicle = (meeting.second < 0) & (meeting.second != GROUND)
    for side in range(2):
        indices = meeting.second if side else meeting.first
        pending = meeting.paired & (blow[0] > 0.0) & (indices != GROUND)
        while any_car(pending):
            index, same = first_of(indices, pending)
            if index >= 0:
                _feel(cast.props, cast.props.slots[index], blow, by_vehicle, same)
            else:
                body = vehicle(cast.car, cast.world, -1 - index)[0]
                _feel_in_car(cast, body, prop_of(cast, meeting), blow, same)
            pending &= ~same


@formula
def _is_restless(prop: PropState, car: CarState, neighbours: Ints, dt: Lanes) -> Mask:
    """Out of range, what a motor drives stops where it is. A rider sleeps once his pelvis lies still."""
    in_range = norm(apart((prop, car))) < prop.traits.awake_within
    least = where(prop.traits.is_rider, TWITCH, REST_SPEED) * sqrt(prop.spec.scale * prop.spec.gravity)
    moves = norm(prop.velocity) + swing(prop) > least
    is_left = prop.traits.is_driven & ~prop.is_broken & ~in_range
    prop.calm = where(prop.is_awake & (~moves | is_left), prop.calm + dt, 0.0)
    is_lone = (neighbours == 0) & (prop.traits.parent == NO_JOINT)
    is_limb = prop.traits.is_rider & (prop.traits.parent != NO_JOINT)
    return prop.is_awake & ~is_limb & (in_range | (prop.calm < where(is_lone, LONE_REST_TIME, REST_TIME)))


@inlined
def _spread(cast: Cast, restless: Ints, fixed: Ints) -> Ints:
    """To all that the restless ones touch, except by way of a fixed prop."""
    before = ints(0)
    while any_car(restless != before):
        before = restless
        for slot in range(slots_in_use(cast.props)):
            restless |= bit((cast.scene.neighbours[slot] & without(restless, fixed)) != 0, slot)
    return restless


@routine
def doze(cast: Cast, dt: Lanes) -> None:
    props, restless, fixed = cast.props, ints(0), ints(0)
    for slot in range(slots_in_use(cast.props)):
        if any_car(props.slots[slot].is_awake):
            restless |= bit(_is_restless(props.slots[slot], cast.car, cast.scene.neighbours[slot], dt), slot)
            fixed |= bit(props.slots[slot].traits.is_fixed, slot)
    if any_car(restless != props.awake):
        sleepy = without(props.awake, _spread(cast, restless, fixed))
        for slot in range(slots_in_use(cast.props)):
            if any_car(has_bit(sleepy, slot)):
                put_to_sleep(cast.stock, props, slot, has_bit(sleepy, slot))
