"""The end of a step among props: they move, rebound, report what they met, and doze off."""

from slipangle.physics.dynamics.body import move, spin_from, to_body, to_world
from slipangle.physics.dynamics.boxes import POINTS
from slipangle.physics.dynamics.contact import aim_to_rebound, weigh
from slipangle.physics.dynamics.joints import apart
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lookout import swing
from slipangle.physics.props.scene import Cast, Meeting, Scene, cast_of, fetch
from slipangle.physics.props.state import (
    GROUND,
    NO_JOINT,
    PROP_SLOTS,
    Props,
    PropState,
    bit,
    clear_slots,
    first_of,
    has_bit,
    without,
)
from slipangle.physics.props.waking import put_to_sleep
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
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
    sqrt,
    where,
)
from slipangle.physics.towing.moving import vehicle

REST_SPEED = 0.01
"""In units of sqrt(scale * gravity): 3 cm/s for a body of 1 m."""
LEAST_REBOUND = 0.02
"""m/s. A contact whose aim changes by less calls for no second solution."""
MOST_TURN = 0.55
"""rad in a step, of a prop with a joint. Any faster, and the joint could not follow."""
REST_TIME = 0.5
"""s for which all that touch must be at rest, before they sleep."""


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


@routine
def move_props(car: CarState, world: World, scene: Scene) -> None:
    """And make their contacts ready for the rebound, in the lanes that it leaves `unsettled`."""
    cast, scene.unsettled = cast_of(car, world, scene), ~everyone()
    for slot in range(cast.stock.slot_count):
        prop = cast.props.slots[slot]
        if any_car(prop.is_awake):
            prop.ground.follow(prop, world.land, move(prop, world.dt))  # type: ignore[arg-type]
            clear_slots(prop, PROP_SLOTS, ~prop.is_awake)
    for number in range(number_in(scene.meeting_count, 0)):
        meeting = scene.meetings[number]
        if any_car(meeting.paired):
            bodies = fetch(cast, meeting, meeting.paired)
            for index in range(POINTS):
                contact, before = meeting.contacts[index], meeting.contacts[index].least_speed
                aim_to_rebound(bodies, contact, world.dt)
                scene.unsettled |= contact.active & (abs(contact.least_speed - before) > LEAST_REBOUND)
            weigh(bodies, meeting.contacts, POINTS)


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
    props: Props, car: CarState, body: CarState, blow: tuple[Lanes, Lanes], chosen: Mask
) -> None:
    """A prop that is too light to check the vehicle is no impact, at any speed."""
    impulse, speed = blow
    props.touched |= chosen
    body.airborne &= ~chosen
    is_hard = chosen & (minimum(speed, impulse / body.spec.mass) > body.spec.impact_threshold)
    car.impact_speed = where(is_hard, maximum(car.impact_speed, speed), car.impact_speed)


@routine
def report_meeting(car: CarState, world: World, cast: Cast, meeting: Meeting) -> None:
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
                _feel_in_car(cast.props, car, vehicle(car, world, -1 - index)[0], blow, same)
            pending &= ~same


@formula
def _is_restless(prop: PropState, car: CarState, dt: Lanes) -> Mask:
    """Out of range, what a motor drives stops where it is."""
    in_range = norm(apart((prop, car))) < prop.traits.awake_within
    moves = norm(prop.velocity) + swing(prop) > REST_SPEED * sqrt(prop.spec.scale * prop.spec.gravity)
    is_left = prop.traits.is_driven & ~prop.is_broken & ~in_range
    prop.calm = where(prop.is_awake & (~moves | is_left), prop.calm + dt, 0.0)
    return prop.is_awake & (in_range | (prop.calm < REST_TIME))


@inlined
def _spread(cast: Cast, restless: Ints, fixed: Ints) -> Ints:
    """To all that the restless ones touch, except by way of a fixed prop."""
    before = ints(0)
    while any_car(restless != before):
        before = restless
        for slot in range(cast.stock.slot_count):
            restless |= bit((cast.scene.neighbours[slot] & without(restless, fixed)) != 0, slot)
    return restless


@routine
def doze(car: CarState, cast: Cast, dt: Lanes) -> None:
    props, restless, fixed = cast.props, ints(0), ints(0)
    for slot in range(cast.stock.slot_count):
        if any_car(props.slots[slot].is_awake):
            restless |= bit(_is_restless(props.slots[slot], car, dt), slot)
            fixed |= bit(props.slots[slot].traits.is_fixed, slot)
    if any_car(restless != props.awake):
        sleepy = without(props.awake, _spread(cast, restless, fixed))
        for slot in range(cast.stock.slot_count):
            if any_car(has_bit(sleepy, slot)):
                put_to_sleep(cast.stock, props, slot, has_bit(sleepy, slot))
