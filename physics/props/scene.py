"""The working values of a step among props, and how its lists reach the bodies that they name.

One entry of a list may name other bodies in each lane. So a lane's lists, and its bits, are its own.
"""

from typing import Annotated, NamedTuple

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.dynamics.body import Body, BodySpec
from slipangle.physics.dynamics.boxes import POINTS
from slipangle.physics.dynamics.contact import Contact
from slipangle.physics.dynamics.joints import MOST_TIES, Tie, apart
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lookout import margin_of
from slipangle.physics.props.state import (
    GROUND,
    SHAPED_SLOTS,
    Props,
    Shaped,
    Stock,
    as_shaped,
    clear_slots,
    copy_slots,
    first_of,
    props_of,
    solid_of,
    stock_of,
)
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    copy,
    dot,
    everyone,
    formula,
    inlined,
    is_same,
    lanes,
    number_in,
    routine,
    value_fields,
    where,
)
from slipangle.physics.towing.moving import Holds, vehicle, vehicle_count
from slipangle.physics.tracks.props import MAX_AWAKE

MAX_PAIRS = 96
"""Of bodies near each other, for one car. Further ones pass through each other."""
TREADS, TREAD_TIES = 2 * MAX_WHEELS, 3


class Pairing(Block):
    paired: Mask
    first: Ints
    """The slot of a prop."""
    second: Ints


class Meeting(Pairing):
    contacts: Annotated[Row[Contact], POINTS]


class Link(Pairing):
    """A run of ties: a joint, or a tyre on a deck. Its counts are the same in every lane."""

    start: Ints
    count: Ints
    arm: Vec3
    """Where a tyre's vehicle feels it."""
    vehicle: Ints


class Scene(Block):
    unsettled: Mask
    margin: Lanes
    """m by which a blow from a vehicle may move a prop in this step."""
    size: Ints
    """How many pairs and joints each lane has."""
    ground_count: Ints
    meeting_count: Ints
    joint_count: Ints
    link_count: Ints
    """These four are the same in every lane. Meetings with the ground come first, and so do joints."""
    neighbours: Annotated[Row[Ints], MAX_AWAKE]
    """For each slot, a bit for each that it is near or joined to."""
    stand_ins: Annotated[Row[Shaped], -GROUND]
    """For the car, the trailer and the ground."""
    spares: Annotated[Row[Shaped], 2]
    holds: Holds
    links: Annotated[Row[Link], MAX_AWAKE + TREADS]
    ties: Annotated[Row[Tie], MAX_AWAKE * MOST_TIES + TREADS * TREAD_TIES]
    meetings: Annotated[Row[Meeting], 2 * MAX_AWAKE + MAX_PAIRS]


class Cast(NamedTuple):
    """All the bodies of a block."""

    stock: Stock
    props: Props
    scene: Scene


@formula
def cast_of(car: CarState, world: World, scene: Scene) -> Cast:
    return Cast(stock_of(world), props_of(car, world), scene)


@formula
def stand_in(target: Shaped, body: Body) -> None:
    for name in value_fields(Body):
        setattr(target, name, getattr(body, name))
    for name in value_fields(BodySpec):
        setattr(target.spec, name, getattr(body.spec, name))
    copy(target.spec.body, body.spec.body, everyone())
    copy(target.spec.outline, body.spec.outline, everyone())
    target.form.is_round, target.form.taper, target.form.rounding = ~everyone(), lanes(0.0), lanes(0.0)


@formula
def take_motion(target: Body, source: Body) -> None:
    target.velocity, target.momentum, target.omega = source.velocity, source.momentum, source.omega


@formula
def _be_immovable(body: Shaped) -> None:
    spec, huge = body.spec, lanes(float("inf"))
    spec.mass, spec.inertia, spec.scale = huge, Vec3(huge, huge, huge), huge
    body.ahead, body.left, body.up = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)


@routine
def set_stand_ins(car: CarState, world: World, scene: Scene) -> None:
    for number in range(vehicle_count(world)):
        stand_in(scene.stand_ins[number], vehicle(car, world, number)[0])
    clear_slots(scene.stand_ins[-1 - GROUND], SHAPED_SLOTS, everyone())
    _be_immovable(scene.stand_ins[-1 - GROUND])


@inlined
def body_at(cast: Cast, index: int) -> Shaped:
    return as_shaped(cast.props.slots[index]) if index >= 0 else cast.scene.stand_ins[-1 - index]


@routine
def _fetch(cast: Cast, indices: Ints, chosen: Mask, spare: Shaped) -> Shaped:
    """The body itself if all lanes name one, and otherwise copies in `spare`."""
    index, same = first_of(indices, chosen)
    if not any_car(chosen & ~same):
        return body_at(cast, index)
    pending = chosen
    while any_car(pending):
        index, same = first_of(indices, pending)
        copy_slots(spare, body_at(cast, index), SHAPED_SLOTS, same | ~chosen)
        pending &= ~same
    return spare


@formula
def _give_motion(target: Shaped, source: Shaped, chosen: Mask) -> None:
    for name in ("velocity", "momentum", "omega"):
        setattr(target, name, where(chosen, getattr(source, name), getattr(target, name)))


@routine
def _put_back(cast: Cast, indices: Ints, pending: Mask, body: Shaped) -> None:
    while any_car(pending):
        index, same = first_of(indices, pending)
        _give_motion(body_at(cast, index), body, same)
        pending &= ~same


@inlined
def fetch(cast: Cast, pairing: Pairing, chosen: Mask) -> tuple[Shaped, Shaped]:
    """The two bodies, in one lane or more. `put_back` keeps what is done to their motion."""
    spares = cast.scene.spares
    return _fetch(cast, pairing.first, chosen, spares[0]), _fetch(cast, pairing.second, chosen, spares[1])


@inlined
def put_back(cast: Cast, pairing: Pairing, chosen: Mask, bodies: tuple[Shaped, Shaped]) -> None:
    for side in range(2):
        if is_same(bodies[side], cast.scene.spares[side]):
            _put_back(cast, pairing.second if side else pairing.first, chosen, bodies[side])


@formula
def _boxes_near(first: Shaped, second: Shaped, margin: Lanes, dt: Lanes) -> Mask:
    one = solid_of(first, first.spec.outline, apart((first, second)))
    other = solid_of(second, second.spec.outline, Vec3(0.0, 0.0, 0.0))
    travel, near = (first.velocity - second.velocity) * (0.5 * dt), everyone()
    margin += margin_of(first, dt) + margin_of(second, dt)
    for own, far in (one, other), (other, one):
        for axis, half in zip((own.x, own.y, own.z), own.half.axes, strict=True):
            reach = half + far.reach(axis) + abs(dot(travel, axis)) + margin
            near &= abs(dot(one.centre + travel - other.centre, axis)) < reach
    return near


@routine
def are_near(first: Shaped, second: Shaped, margin: Lanes, dt: Lanes) -> Mask:
    """Whether no face of either outline parts the two in this step."""
    return _boxes_near(first, second, margin, dt)


@inlined
def ties_of(scene: Scene, link: Link) -> Row[Tie]:
    return _from(scene.ties, number_in(link.start, 0))


@formula
def _from(ties: Row[Tie], first: int) -> Row[Tie]:
    return ties.rest(first)


@inlined
def next_tie(scene: Scene) -> int:
    """The first that no link has."""
    count = number_in(scene.link_count, 0)
    return number_in(scene.links[count - 1].start + scene.links[count - 1].count, 0) if count else 0
