"""Props in the kernel. One that sleeps is a small record; one that is awake has a slot, as a whole body."""

from typing import Annotated, NamedTuple

from slipangle.physics.dynamics.body import Body, radius_of
from slipangle.physics.dynamics.boxes import POINTS
from slipangle.physics.dynamics.joints import JointSpec
from slipangle.physics.dynamics.shapes import Form
from slipangle.physics.ground.interface import Place
from slipangle.physics.ground.ribbon import Ribbon
from slipangle.physics.parts.state import CarState, FieldCar, World, _Field
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Linked,
    Mask,
    Row,
    Vec3,
    any_car,
    block_in,
    formula,
    inlined,
    slot_total,
)
from slipangle.physics.tracks.props import MAX_PROPS

GROUND, NO_JOINT = -3, -4
"""Where a slot's number is asked for, the car is -1, its trailer -2, and these stand for the rest."""
WORD = 32
"""Bits in one of `Ints`."""
TOPPLED = 0.5
"""The z of the up axis, under which a prop lies on its side."""


class Shaped(Body):
    form: Form


class Traits(Block):
    number: Ints
    """Its position among the props of its track."""
    members: Ints
    """How many props its joints link. They wake together."""
    next_member: Ints
    """The numbers of those make a ring."""
    is_fixed: Mask
    is_deck: Mask
    is_rider: Mask
    """A part of the car's own rider, who passes through it."""
    is_soft: Mask
    is_driven: Mask
    """A motor keeps it moving."""
    surface: Ints
    side: Lanes
    inertia: Vec3
    """Its own. That of its `spec` may be more, for a step."""
    linear_damping: Lanes
    angular_damping: Lanes
    rolling: Lanes
    """m: the torque against rolling, over the load."""
    impact_threshold: Lanes
    awake_within: Lanes
    home: Place
    parent: Ints
    """The number of the prop that it is joined to, `GROUND` or `NO_JOINT`."""
    joint: JointSpec
    joint_anchor: Vec3
    """From which a joint to the ground is measured."""
    reports_above: Lanes
    breaks_above: Lanes


class Bearing(Block):
    arm: Vec3
    impulse: Vec3


class Support(Block):
    """A meeting that a prop rested on in the last step."""

    load: Lanes
    """N s in all; zero if there was none."""
    points: Annotated[Row[Bearing], POINTS]


class PropState(Shaped):
    """A free slot is all zeros."""

    traits: Traits
    ground: Ribbon
    is_awake: Mask
    calm: Lanes
    """s for which it has been at rest."""
    is_struck: Mask
    """By the car or its trailer, since they were placed."""
    is_broken: Mask
    supports: Annotated[Row[Support], 2]
    """The ground, and another body."""
    strain: Lanes
    """N m s: the impulses of all its joints in the last step, each times its arm."""
    joint_impulse: Vec3
    joint_angle: Lanes
    joint_force: Lanes
    impact_speed: Lanes
    """These two are the most in the last control step."""


class FieldProp(PropState):
    ground: _Field  # type: ignore[assignment]


class Rest(Block):
    """All zeros is a prop that sleeps where the track put it."""

    is_awake: Mask
    has_woken: Mask
    is_struck: Mask
    is_broken: Mask
    place: Vec3
    radius: Lanes
    """Of the circle round `place` within which it may have to wake."""
    turn_w: Lanes
    turn: Vec3
    height: Lanes
    joint_angle: Lanes


class Rests(Block):
    moved_words: Ints
    """A bit for each word of `moved` that is not zero."""
    moved: Annotated[Row[Ints], MAX_PROPS // WORD]
    """A bit for each prop that has woken or been put down, and so may not be where the grid has it."""
    each: Row[Rest]


class Site(Block):
    """Where along the track an obstacle was put down; NaN if it was not."""

    distance: Lanes
    offset: Lanes


class Sites(Block):
    each: Row[Site]


class Watch(Block):
    """Whether a prop may be near a vehicle's path, for as long as it keeps to that."""

    suspects: Mask
    velocity: Vec3
    leeway: Lanes
    """m by which any point of it may still stray from that velocity."""
    time_left: Lanes


class Props(Block):
    awake: Ints
    """A bit for each slot in use."""
    has_moved: Mask
    """Whether any prop has woken or been put down since the car was placed."""
    struck: Ints
    broken: Ints
    """These two count since then."""
    rider_off: Mask
    hits: Ints
    cone_hits: Ints
    """Those that were struck for the first time, and the loose cones among them."""
    touched: Mask
    overloaded: Mask
    shoved: Mask
    """The vehicle has had an impact with a prop that is not fixed."""
    crowded: Mask
    """These six cover the last control step."""
    memo: Annotated[Row[Watch], 2]
    scene: Linked[Block]
    """Working memory, which `benches` lends the block for each call of a kernel."""
    slots: Row[PropState]


class FieldProps(Props):
    """Those on a terrain. Every field is where it is in `Props`."""

    slots: Row[FieldProp]  # type: ignore[assignment]


class Pose(NamedTuple):
    place: Vec3
    """Of the centre of mass, from the track's origin."""
    turn_w: Lanes
    turn: Vec3
    height: Lanes
    """m above the smooth ground."""


SHAPED_SLOTS, PROP_SLOTS = slot_total(Shaped), slot_total(PropState)


@formula
def props_of(car: CarState, world: World) -> Props:
    return block_in(car, world.props.slot, FieldProps if isinstance(car, FieldCar) else Props)


@formula
def on_ground_of(car: CarState, prop: PropState) -> PropState:
    return FieldProp(prop.code) if isinstance(car, FieldCar) else prop


@formula
def as_shaped(body: Shaped) -> Shaped:
    return Shaped(body.code)


@formula
def lets_vehicles_pass(prop: PropState) -> Mask:
    is_down = (prop.up.z < TOPPLED) & (prop.ground.height < radius_of(prop))
    return prop.traits.is_rider | (prop.traits.is_soft & ~prop.traits.is_fixed & is_down)


@inlined
def slots_in_use(props: Props) -> int:
    """Those up to the last that any lane has a prop in."""
    count, left = 0, props.awake
    while any_car(left != 0):
        count, left = count + 1, left >> 1
    return count
