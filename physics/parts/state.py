"""A car in the kernel, put together from its parts. SI units; vectors are in the world frame unless they say.

A part's fields keep their own names here, so no two parts may use one name.
"""

from typing import Annotated, Any, ClassVar, NamedTuple

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.dynamics.body import Load
from slipangle.physics.ground.fields.cells import FieldLand
from slipangle.physics.ground.fields.field import HeightField
from slipangle.physics.ground.ribbon import Ribbon, RibbonLand
from slipangle.physics.ground.road import OnRibbon
from slipangle.physics.parts import (
    assists,
    belts,
    bodywork,
    brakes,
    chassis,
    corner,
    differential,
    engine,
    flight,
    gearbox,
    handling,
    hitch,
    rider,
    servo,
    steering,
    suspension,
    touches,
    tyres,
)
from slipangle.physics.parts.curves import CurvePoint
from slipangle.physics.races.grid import Gridded, Race
from slipangle.physics.simd import Block, Ints, Lanes, Linked, Mask, Quad, Row, Stage, Table, Vec3, slot_total


class Spec(
    assists.Spec,
    bodywork.Spec,
    chassis.Spec,
    differential.Spec,
    engine.Spec,
    flight.Spec,
    gearbox.Spec,
    rider.Spec,
    steering.Spec,
    suspension.Spec,
    tyres.Spec,
):
    """What a car is. Only `refit` changes it."""

    first_variant: Ints


class WheelSpec(
    bodywork.SpecPerWheel,
    brakes.SpecPerWheel,
    differential.SpecPerWheel,
    steering.SpecPerWheel,
    suspension.SpecPerWheel,
    tyres.SpecPerWheel,
):
    """What a wheel is."""


class WheelState(differential.StatePerWheel, suspension.StatePerWheel, tyres.StatePerWheel):
    spec: WheelSpec


class Controls(Block):
    throttle: Lanes
    """From -1, for reverse, to 1."""
    brake: Lanes
    steer: Lanes
    jump: Lanes
    handbrake: Lanes
    roll: Lanes
    shift: Lanes


class CarState(
    assists.State,
    bodywork.State,
    chassis.State,
    engine.State,
    flight.State,
    gearbox.State,
    rider.State,
    steering.State,
    suspension.State,
    OnRibbon,
):
    """A body with wheels, on a ribbon. A kind of car may replace its ground, and its methods."""

    spec: Spec
    controls: Controls
    ground: Ribbon
    steps: Ints
    """Control steps since the car was placed."""
    wheels: Row[WheelState]

    probe: ClassVar[Any] = staticmethod(suspension.probe_wheels)
    tyre: ClassVar[Any] = staticmethod(corner.shared_tyre)
    steer: ClassVar[Any] = staticmethod(steering.turn_steering)
    meet_road: ClassVar[Any] = staticmethod(corner.meet_road)
    couple: ClassVar[Any] = staticmethod(differential.couple_wheels)
    drive_wheel: ClassVar[Any] = staticmethod(differential.drive_wheel)
    release: ClassVar[Any] = staticmethod(corner.nothing_to_release)
    meet_crests: ClassVar[Any] = staticmethod(touches.no_crests)


class _Field(HeightField):
    """As large as the ribbon, so that code which never reads the ground serves cars on either."""

    memo: Annotated[Row[Lanes], slot_total(Ribbon) - slot_total(HeightField)]


class FieldCar(CarState):
    """A car on a height field."""

    ground: _Field  # type: ignore[assignment]

    meet_crests = staticmethod(touches.find_crests)


class ServoCar(CarState):
    """A car that takes commands of speed and steering angle. To other code it is a `CarState`."""

    servo: servo.Servo


class CrawlerCar(ServoCar):
    """A vehicle on two tracks."""

    probe = staticmethod(belts.probe_belts)
    couple = staticmethod(belts.couple_belts)
    drive_wheel = staticmethod(belts.drive_belt)

    belts: belts.Belts


class HandlingCar(ServoCar):
    """A car with any of the settings of `handling`."""

    tyre = staticmethod(handling.own_tyre)
    steer = staticmethod(handling.steer_softly)
    meet_road = staticmethod(handling.meet_road_in_detail)
    release = staticmethod(handling.release_steering)

    handling: handling.Handling


class RaceCar(ServoCar):
    race: Race


class HandlingRaceCar(HandlingCar):
    race: Race


class Slots(NamedTuple):
    """Where in a car's block the values of a `Quad` belong."""

    a: int
    b: int
    c: int
    d: int


class Propped(Block):
    """How the kernel finds a car's props. `props.state` has what these lead to."""

    slot: int
    stock: Linked[Block]
    has_decks: int
    find_decks: Stage


class World(Gridded):
    """What all cars of a batch share."""

    dt: Lanes
    substeps: int
    """Steps of `dt` in one control step."""
    period: Lanes
    """s of one control step."""
    wheel_count: int
    fetched_slots: int
    """Of a block of cars, in each part that a step fetches."""
    most_gears: int
    curves: Table[CurvePoint]
    gears: Table[gearbox.Gear]
    varying_quads: int
    varying_slots: Table[Slots]
    variants: Table[Quad]
    """The values in which variants differ: `varying_quads` rows for each."""
    advance: Stage
    place: Stage
    """The routines of those names, which every kernel shares."""
    probe_among_obstacles: Stage
    """Is there only if the land has any."""
    move: Stage
    """Ends a substep: moves the car under its forces, among all that it can meet."""
    holds_speed: Mask
    holds_angle: Mask
    follow_commands: Stage
    """Is there only if one of those two is set."""
    towing: hitch.Towing
    props: Propped
    land: RibbonLand
    """It comes last, so that another kind moves nothing else."""


class FieldWorld(World):
    land: FieldLand  # type: ignore[assignment]


class Footprint(Block):
    """Where one tyre meets the ground, during one step."""

    arm: Vec3
    normal: Vec3
    upright: Lanes
    """Cosine of the angle between the strut and the normal, kept from getting small."""
    grip: Lanes
    drag: Lanes
    """Rolling resistance of the surface."""
    belt: Vec3
    """The velocity of the surface, which only a prop gives it."""
    deck: Ints
    """The slot of that prop, where a track has decks."""
    velocity: Vec3
    forward: Vec3
    stiffness_along: Lanes
    """N per unit slip, along the chord from the origin to the present point of the curve."""
    per_speed: Lanes
    """Slip per m/s of sliding."""
    most_force: Lanes
    free_speed: Lanes
    """The tread speed at the end of the step with no drive or brake."""
    give: Lanes
    """m/s by which 1 N changes that."""
    resistance: Lanes
    """One over that, if the wheel is driven."""
    brake_force: Lanes
    braked_speed: Lanes


class Work(Load):
    """Working values of one step."""

    wanted_angle: Lanes
    """The steering that the driver asks for."""
    gear: gearbox.KeptGear
    footprints: Annotated[Row[Footprint], MAX_WHEELS]
