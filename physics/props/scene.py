"""The working values of a step among props, and how its lists reach the bodies that they name.

One entry of a list may name other bodies in each lane. So a lane's lists, and its bits, are its own.
"""

from typing import Annotated, NamedTuple, TypeVar

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.dynamics.body import Body, BodySpec
from slipangle.physics.dynamics.boxes import POINTS, solid_of
from slipangle.physics.dynamics.contact import Contact
from slipangle.physics.dynamics.joints import MOST_TIES, Tie, apart
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lanes import assign, clear_slots, copy_slots, first_of
from slipangle.physics.props.lookout import margin_of
from slipangle.physics.props.state import GROUND, SHAPED_SLOTS, Props, PropState, Shaped, as_shaped, props_of
from slipangle.physics.props.stock import Stock, stock_of
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    clear,
    copy,
    dot,
    everyone,
    formula,
    inlined,
    ints,
    is_same,
    lanes,
    number_in,
    routine,
    value_fields,
)
from slipangle.physics.towing.moving import Holds, vehicle, vehicle_count
from slipangle.physics.tracks.props import MAX_AWAKE

T = TypeVar("T")
MAX_PAIRS = 96
"""Of props near each other, for one car. Further ones pass through each other."""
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


class Laden(Block):
    """The constants of a motorcycle with its rider, while it runs without him."""

    mass: Lanes
    inertia: Vec3
    max_lean: Lanes
    body: Vec3
    outline: Vec3
    droops: Annotated[Row[Vec3], MAX_WHEELS]


class Scene(Block):
    unsettled: Mask
    strained: Mask
    """Where the links have made a difference in this sweep."""
    stirred: Ints
    """A bit for each slot whose motion has changed since its meetings were swept."""
    sweeps: Lanes
    margin: Lanes
    """m by which a blow from a vehicle may move a prop in this step."""
    pairs: Ints
    hard_ones: Ints
    """How many pairs a lane has, and how many links and meetings that take many sweeps to solve."""
    ground_count: Ints
    shared_count: Ints
    meeting_count: Ints
    joint_count: Ints
    link_count: Ints
    """These five are the same in every lane. Joints come first. So do meetings with the ground and then the
    vehicles, which name the same bodies in every lane."""
    reaches: Annotated[Row[Lanes], MAX_AWAKE]
    """m from each prop's centre of mass, within which it may touch another."""
    neighbours: Annotated[Row[Ints], MAX_AWAKE]
    """For each slot, a bit for each that it is near or joined to."""
    near_vehicles: Annotated[Row[Ints], 2]
    """For each vehicle, a bit for each slot."""
    stand_ins: Annotated[Row[Shaped], -GROUND]
    """For the car, the trailer and the ground."""
    spares: Annotated[Row[Shaped], 2]
    laden: Laden
    holds: Holds
    meetings: Annotated[Row[Meeting], 4 * MAX_AWAKE + MAX_PAIRS]
    links: Annotated[Row[Link], MAX_AWAKE + TREADS]
    ties: Annotated[Row[Tie], MAX_AWAKE * MOST_TIES + TREADS * TREAD_TIES]


class Cast(NamedTuple):
    """All the bodies of a block."""

    stock: Stock
    props: Props
    scene: Scene
    car: CarState
    world: World


@formula
def cast_of(car: CarState, world: World) -> Cast:
    props = props_of(car, world)
    return Cast(stock_of(world), props, Scene(props.scene[0].code), car, world)


@formula
def stand_in(target: Shaped, body: Body) -> None:
    for name in value_fields(Body):
        setattr(target, name, getattr(body, name))
    for name in value_fields(BodySpec):
        setattr(target.spec, name, getattr(body.spec, name))
    copy(target.spec.body, body.spec.body, everyone())
    copy(target.spec.outline, body.spec.outline, everyone())
    clear(target.form, everyone())


@formula
def _be_immovable(body: Shaped) -> None:
    spec, huge = body.spec, lanes(float("inf"))
    spec.mass, spec.inertia, spec.scale = huge, Vec3(huge, huge, huge), huge
    body.ahead, body.left, body.up = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)


@formula
def _take_motion(target: Body, source: Body) -> None:
    target.velocity, target.momentum, target.omega = source.velocity, source.momentum, source.omega


@routine
def set_stand_ins(cast: Cast) -> None:
    for number in range(vehicle_count(cast.world)):
        stand_in(cast.scene.stand_ins[number], vehicle(cast.car, cast.world, number)[0])


@inlined
def to_vehicles(cast: Cast) -> None:
    """The motion of their stand-ins."""
    for number in range(vehicle_count(cast.world)):
        _take_motion(vehicle(cast.car, cast.world, number)[0], cast.scene.stand_ins[number])


@inlined
def from_vehicles(cast: Cast) -> None:
    for number in range(vehicle_count(cast.world)):
        _take_motion(cast.scene.stand_ins[number], vehicle(cast.car, cast.world, number)[0])


@inlined
def set_ground(scene: Scene) -> None:
    clear_slots(scene.stand_ins[-1 - GROUND], SHAPED_SLOTS, everyone())
    _be_immovable(scene.stand_ins[-1 - GROUND])


@inlined
def body_at(cast: Cast, index: int) -> Shaped:
    return as_shaped(cast.props.slots[index]) if index >= 0 else cast.scene.stand_ins[-1 - index]


@inlined
def prop_of(cast: Cast, pairing: Pairing) -> PropState:
    """The first body, of one that names the same in every lane."""
    return cast.props.slots[number_in(pairing.first, 0)]


@formula
def slot_bits(pairing: Pairing, first: Mask, second: Mask) -> Ints:
    return (ints(first) << pairing.first) | (ints(second & (pairing.second >= 0)) << pairing.second)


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
    assign(target, chosen, velocity=source.velocity, momentum=source.momentum, omega=source.omega)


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
    return rest_of(scene.ties, number_in(link.start, 0))


@formula
def rest_of(row: Row[T], first: int) -> Row[T]:
    return row.rest(first)


@inlined
def next_tie(scene: Scene) -> int:
    """The first that no link has."""
    count = number_in(scene.link_count, 0)
    return number_in(scene.links[count - 1].start + scene.links[count - 1].count, 0) if count else 0
