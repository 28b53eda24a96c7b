"""A crawler's two tracks, which are called belts here to tell them from the tracks that cars drive on.

The road wheels of a side share one tread speed. The drive and the brakes act on the mean of the two belts,
and the steering on their difference. Between its wheels a belt bears on the ground too.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from slipangle.physics.cars.car import Crawler
from slipangle.physics.cars.sheet import Sheet
from slipangle.physics.dynamics.body import to_world
from slipangle.physics.ground.interface import Spot, either, upright
from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.differential import Shaft
from slipangle.physics.parts.servo import full_lock
from slipangle.physics.parts.specs import from_car
from slipangle.physics.parts.steering import tangent
from slipangle.physics.parts.suspension import aim_cast, bottom_of, new_casts, stand, strut_of
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    Mask,
    Vec3,
    clamp,
    dot,
    everyone,
    flush,
    formula,
    ints,
    lanes,
    maximum,
    routine,
    where,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, CrawlerCar, Footprint, WheelState, Work, World

SLACK = 0.06
"""The slope at which a belt gives way beside a road wheel. So on even ground the wheels carry the load."""


def _settings(sheet: Sheet) -> Crawler:
    return sheet.car.crawler or Crawler()


def _span(sheet: Sheet) -> tuple[float, float, float]:
    third = (sheet.wheels[0].x - sheet.wheels[2].x) / 3
    return third, 0.0, SLACK * third


def _idler(sheet: Sheet) -> tuple[float, float, float]:
    stated, radius = _settings(sheet), sheet.wheels[0].radius
    ahead, up = stated.idler_reach, stated.idler_height
    return 1.5 * radius if ahead is None else ahead, 0.0, 0.6 * radius if up is None else up


def _pivot(sheet: Sheet) -> float:
    chassis, stated = sheet.car.chassis, _settings(sheet).pivot_speed
    speed = 0.3 * math.sqrt(chassis.gravity * chassis.wheelbase) if stated is None else stated
    return speed / max(math.tan(full_lock(sheet)), NEGLIGIBLE)


class Spec(Block):
    span: Vec3 = from_car(_span)
    """From a road wheel to the point of the belt ahead of it that it also carries."""
    idler: Vec3 = from_car(_idler)
    """That point, for the first wheel."""
    pivot: Lanes = from_car(_pivot)
    """m/s that each belt differs from the mean at rest, per unit tangent of the steering angle."""
    swing: Lanes = from_car(lambda s: s.shape.track_width / (2 * s.car.chassis.wheelbase))
    """The same, per m/s of speed."""


class Belts(Block):
    spec: Spec


class Belt(NamedTuple):
    """One side at the end of the step: its speed is `(push + force) / resistance`."""

    push: Lanes
    resistance: Lanes
    friction: Lanes
    """N of brakes and rolling resistance."""


class Pair(NamedTuple):
    shaft: Shaft
    left: Belt
    right: Belt
    difference: Lanes
    """m/s by which the steering asks the right belt to lead the mean."""
    most: Lanes
    """N that the motor of one belt can give."""


@formula
def _spec(car: CrawlerCar, world: World) -> Spec:
    return car.past(car.wheels, world.wheel_count).belts.spec


@formula
def _beside(car: CrawlerCar, world: World, bottom: Vec3, way: int, is_end: bool) -> Vec3:
    """The point of the belt ahead of a wheel, or with a `way` of -1 behind it; or with 0 the wheel's own."""
    spec = _spec(car, world)
    shift = where(Mask.of(is_end), spec.idler, spec.span)
    return bottom + to_world(car, Vec3(shift.x * lanes(way), 0.0, shift.z * abs(lanes(way))))


@formula
def _higher(car: CarState, best: tuple[Vec3, Spot], point: Vec3, spot: Spot) -> tuple[Vec3, Spot]:
    chosen = spot.gap * upright(car, best[1]) < best[1].gap * upright(car, spot)
    return where(chosen, point, best[0]), either(chosen, spot, best[1])


@formula
def _nowhere(bottom: Vec3) -> tuple[Vec3, Spot]:
    return bottom, Spot(lanes(math.inf), Vec3(0.0, 0.0, 1.0), everyone(), ints(0))


@routine
def probe_belts(car: CrawlerCar, world: World, work: Work, memo: Any) -> Mask:
    """As `probe_wheels`. Each road wheel rests on the highest of three points of the belt."""
    on_road, ground, casts = ~everyone(), car.ground, new_casts().casts
    for index in range(world.wheel_count):
        wheel = car.wheels[index]
        bottom = bottom_of(car, wheel)
        for way in range(-1, 2):
            point = _beside(car, world, bottom, way, not 0 <= index - 2 * way < world.wheel_count)
            aim_cast(casts[way + 1], wheel, point)
        if world.land.has_obstacles:
            ground.cast(car, world.land, memo, casts, 3, strut_of(car, world))
        best = _nowhere(bottom)
        for number in range(3):
            cast = casts[number]
            spot = cast.spot if world.land.has_obstacles else ground.under(car, world.land, cast.bottom)
            best = _higher(car, best, cast.bottom, spot)
        stand(car, wheel, work.footprints[index], best[0], best[1])
        on_road |= wheel.on_road
    return on_road


@formula
def _with_wheel(belt: Belt, foot: Footprint) -> Belt:
    resistance = 1.0 / foot.give
    return Belt(
        belt.push + foot.free_speed * resistance,
        belt.resistance + resistance,
        belt.friction + foot.brake_force,
    )


def _steered_mean(pair: Pair, force: Lanes) -> Lanes:
    """The mean speed under a drive force, if the belts differ as asked."""
    left, right = pair.left, pair.right
    push = left.push + right.push + pair.difference * (left.resistance - right.resistance)
    friction = left.friction + right.friction
    return (push + force - clamp(push + force, -friction, friction)) / (left.resistance + right.resistance)


@formula
def _pair(car: CrawlerCar, world: World, left: Belt, right: Belt) -> Pair:
    spec, per_radius = _spec(car, world), 1.0 / car.wheels[0].spec.radius
    reach = maximum(spec.pivot, spec.swing * abs(dot(car.velocity, car.ahead)))
    fastest = maximum(abs(car.wheels[0].tread_speed), abs(car.wheels[1].tread_speed))
    most = 0.5 * look_up(world.curves, car.spec.torque, fastest * per_radius) * per_radius
    give = 1.0 / (left.resistance + right.resistance)
    pair = Pair(Shaft(lanes(0.0), give), left, right, reach * tangent(car.steer_angle), most)
    return pair._replace(shaft=Shaft(_steered_mean(pair, car.drive_force) - give * car.drive_force, give))


@routine
def couple_belts(car: CrawlerCar, world: World, work: Work) -> Pair:
    left = right = Belt(lanes(0.0), lanes(0.0), lanes(0.0))
    for index in range(0, world.wheel_count, 2):
        left, right = (
            _with_wheel(left, work.footprints[index]),
            _with_wheel(right, work.footprints[index + 1]),
        )
    return _pair(car, world, left, right)


@formula
def drive_belt(car: CarState, wheel: WheelState, foot: Footprint, pair: Pair) -> Lanes:
    """As `drive_wheel`. The steering takes what it needs of the motors, and the drive has the rest."""
    left, right, mean = pair.left, pair.right, _steered_mean(pair, car.drive_force)
    on_left = (mean - pair.difference) * left.resistance - left.push
    on_right = (mean + pair.difference) * right.resistance - right.push
    steering = clamp(0.5 * (on_right - on_left), -pair.most, pair.most)
    spare = pair.most - abs(steering)
    drive = clamp(0.5 * car.drive_force, -spare, spare)
    speeds = (
        (left.push + drive - steering) / left.resistance,
        (right.push + drive + steering) / right.resistance,
    )
    gives = 1.0 / left.resistance, 1.0 / right.resistance
    most = 0.5 * (left.friction + right.friction)
    friction = clamp((speeds[0] + speeds[1]) / (gives[0] + gives[1]), -most, most)
    wheel.drive_force = flush(2.0 * drive * wheel.spec.drive)
    is_left = wheel.spec.droop.y > car.spec.body.centre.y
    return where(is_left, speeds[0] - gives[0] * friction, speeds[1] - gives[1] * friction)
