"""What a driver knows of its car and of the road, and how it reads that at one moment.

Besides its own line it knows a lane along each edge. Any offset lies on a blend of the two, which tells a
car that is off its line how to steer and how fast it may go.

Times are in beats of sqrt(wheelbase / gravity), about half a second for a road car, so they suit any size.
"""

from typing import NamedTuple

from slipangle.envs.drivers.tracking import PACE_STEP, PACES
from slipangle.physics.ground.road import MIN_STRETCH, Station, move_station
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Ints,
    Lanes,
    Stage,
    Table,
    atan2,
    blend,
    clamp,
    dot,
    formula,
    ints,
    lanes,
    maximum,
    norm,
    ramp,
    sqrt,
    where,
)

PEDAL_LEAD = 0.45
CREEP_PACE = 0.25
"""Under which the slip angle means little."""
ASTRAY = (0.45, 1.1)
"""Wheelbases from its line between which a car comes to go by the lanes."""


class Mark(NamedTuple):
    """One sample of a track, for one model of car. Columns that are read together lie in fours."""

    offset: Lanes
    left_offset: Lanes
    right_offset: Lanes
    camber: Lanes
    heading: Lanes
    left_heading: Lanes
    right_heading: Lanes
    spare: Lanes
    curvature: Lanes
    left_turn: Lanes
    right_turn: Lanes
    """rad per m of the reference line, which blends as curvature does not."""
    bend: Lanes
    """The curvature of the reference line."""
    speed: Lanes
    left_speed: Lanes
    right_speed: Lanes


class Start(NamedTuple):
    shift: Ints
    """From a row of the fleet's samples to its `Mark`."""


class Model(NamedTuple):
    cornering: Lanes
    braking: Lanes
    """These two are g on level asphalt."""
    locking: Lanes
    """g at which a wheel locks."""
    front_grip: Lanes
    rear_grip: Lanes
    """These two are over the weakest tyre's."""
    rear_arm: Lanes
    """m from the centre of mass to the rear axle."""
    steering_lead: Lanes
    """s."""
    near: Lanes
    """m. Beyond this, an error of offset counts as its root, so that the car does not overshoot."""
    berth: Lanes
    """m that it leaves beside another car."""
    effort: Lanes
    """The share of the engine's spare force that the driver uses."""


class Gains(NamedTuple):
    offset: Lanes
    course: Lanes
    slip: Lanes
    yaw: Lanes


class Guide(Block):
    drive: Stage
    """The routine that reads this block."""
    variant_count: int
    track_count: int
    models: Table[Model]
    gains: Table[Gains]
    """By model, then pace."""
    starts: Table[Start]
    """By model, then track."""
    marks: Table[Mark]


class Motion(NamedTuple):
    speed: Lanes
    forward: Lanes
    beat: Lanes
    pace: Lanes
    """Wheelbases per beat."""
    moving: Lanes
    """0 to 1, how far the slip angle counts."""
    slip: Lanes
    course: Lanes
    """rad from the reference line to the direction of travel."""


class Way(NamedTuple):
    """A path where the car is. The curvature is that of a moment later, for the steering's lag."""

    offset: Lanes
    heading: Lanes
    curvature: Lanes
    speed: Lanes
    later_speed: Lanes


class View(NamedTuple):
    model: Model
    gains: Gains
    motion: Motion
    here: Mark
    soon: Mark
    """For the steering."""
    later: Mark
    """For the pedals."""
    lead: Lanes
    """m to that."""


class Room(NamedTuple):
    """What other cars leave a driver."""

    least: Lanes
    most: Lanes
    """The offsets to keep between."""
    goal: Lanes
    urge: Lanes
    """An offset to pass at, and from 0 to 1 how far to make for it in place of the line."""
    hemmed: Lanes
    """0 to 1, how far it cannot count on its line."""
    speed: Lanes
    """The most; at zero or less, the car is held on its brakes."""


FAR = 1e4
"""m or m/s, for no limit."""


def between(value: Lanes, none: float, full: float) -> Lanes:
    """0 at `none` and 1 at `full`, and level beyond them."""
    return ramp((value - none) * (1 / (full - none)))


@formula
def open_road() -> Room:
    return Room(lanes(-FAR), lanes(FAR), lanes(0.0), lanes(0.0), lanes(0.0), lanes(FAR))


@formula
def look(car: CarState, world: World, guide: Guide) -> View:
    number = ints((lanes(car.spec.first_variant) + 0.5) / lanes(guide.variant_count))
    model, motion, ground = guide.models[number], _motion(car), car.ground
    shift = guide.starts[number * guide.track_count + ground.course.index].shift
    lag = (model.steering_lead + 0.5 * world.period) * motion.speed
    lead = (PEDAL_LEAD * motion.beat + world.period) * maximum(motion.forward, 1.0)
    stations = ground.station, *(move_station(ground.course, ground.station, way)[0] for way in (lag, lead))
    here, soon, later = (_mark(car, guide.marks, shift, station) for station in stations)
    return View(model, _gains(guide.gains, number, motion.pace), motion, here, soon, later, lead)


def _motion(car: CarState) -> Motion:
    road, beat = car.ground.road, sqrt(car.spec.wheelbase / car.spec.gravity)
    speed, forward, nose = norm(car.velocity), dot(car.velocity, car.ahead), car.ahead
    pace, slip = speed * beat / car.spec.wheelbase, atan2(dot(car.velocity, car.left), forward)
    moving = where(forward > 0.0, ramp(pace * (1 / CREEP_PACE)), 0.0)
    heading = atan2(nose.y * road.cos - nose.x * road.sin, nose.x * road.cos + nose.y * road.sin)
    return Motion(speed, forward, beat, pace, moving, slip, heading + moving * slip)


def _mark(car: CarState, marks: Table[Mark], shift: Ints, station: Station) -> Mark:
    share, row = ramp(station.along / car.ground.course.spacing), station.sample + shift
    return Mark(*(blend(*pair, share) for pair in zip(marks[row], marks[row + 1], strict=True)))


def _gains(table: Table[Gains], number: Ints, pace: Lanes) -> Gains:
    at = clamp((sqrt(sqrt(pace)) - 1.0) * (1 / PACE_STEP), 0.0, len(PACES) - 1.001)
    row = number * len(PACES) + ints(at)
    pairs = zip(table[row], table[row + 1], strict=True)
    return Gains(*(blend(*pair, at - lanes(ints(at))) for pair in pairs))


def own_line(view: View) -> Way:
    return Way(view.here.offset, view.here.heading, view.soon.curvature, view.here.speed, view.later.speed)


def lane_at(view: View, offset: Lanes) -> Way:
    """The path that keeps the same share of the road. Its speeds are never over those of the line."""
    here, soon = view.here, view.soon
    share = ramp((offset - here.right_offset) / (here.left_offset - here.right_offset + NEGLIGIBLE))
    inside = blend(here.right_offset, here.left_offset, share)
    curvature = blend(soon.right_turn, soon.left_turn, share) / maximum(1.0 - soon.bend * inside, MIN_STRETCH)
    speeds = (
        clamp(sqrt(blend(mark.right_speed**2, mark.left_speed**2, share)), 0.0, mark.speed)
        for mark in (here, view.later)
    )
    return Way(inside, blend(here.right_heading, here.left_heading, share), curvature, *speeds)


def astray(car: CarState, view: View) -> Lanes:
    """0 to 1, how far the car is off its line."""
    return between(abs(car.ground.offset - view.here.offset) / car.spec.wheelbase, *ASTRAY)


def off_line(car: CarState, view: View, room: Room) -> Lanes:
    """0 to 1, how far it must go by the lanes."""
    return maximum(astray(car, view), room.hemmed)
