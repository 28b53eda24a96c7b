"""A camera. Its formula reads where it is and which bodies are about; `envs/camera/` paints that."""

import math
import zlib
from typing import Any

from slipangle.envs.camera.settings import CameraSettings
from slipangle.envs.camera.shots import FIGURE_WIDTH, HIDDEN, POSE_WIDTH, Dials, Figure, Frame, Shot, flat
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Finisher, Sensor, register_sensor
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.hitch import trailer_of
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.poses import pose_of
from slipangle.physics.props.state import Pose
from slipangle.physics.props.stock import stock_of
from slipangle.physics.races.grid import race_of
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Blocks,
    Code,
    Lanes,
    Row,
    Stage,
    Vec3,
    call,
    dot,
    formula,
    fraction,
    ints,
    lanes,
    maximum,
    pick,
    routine,
    side_key,
    sin_cos,
    sqrt,
    threefry,
    unit,
    where,
)

BRANCH = zlib.crc32(b"camera") >> 2
"""Of each car's random stream."""
FULL_SPEED, FULL_YAW_RATE = 44.0, 2.4
"""Of the dashboard's bars: m/s and rad/s for a wheelbase of 1 m. They scale as in a model test."""
ENDLESS = 1e9
UPSIDE_DOWN, CRAWL = -0.9, 1.0
"""The rise of a body's up axis below which it is so; and m/s."""


class Extras(Block):
    list_bodies: Stage


@register_sensor
class Camera(CameraSettings, Sensor):  # type: ignore[override, misc]
    name = "camera"
    key = "image"
    is_implied = True

    def code(self, rig: Rig) -> Code:
        return rig.code(_read, (Extras, Row[Lanes]), self)

    def numbers(self, fleet: Fleet) -> Blocks[Any]:
        extras, stage = Blocks(Extras), _list_bodies if fleet.cars.annexes else _list_none
        extras.link("list_bodies", Code(stage, (CarState, World, Row[Lanes])))
        return extras

    def finisher(self, fleet: Fleet) -> Finisher:
        from slipangle.envs.camera.darkroom import Darkroom

        return Darkroom(self, fleet)


def _read(
    rig: Rig,
    camera: Camera,
    car: CarState,
    world: World,
    episode: Episode,
    extras: Extras,
    columns: Row[Lanes],
) -> None:
    now, key = rig.now(car, world, episode), side_key(episode.stream, BRANCH)
    luck, *draws = (bits for n in range(4) for bits in threefry(key, (ints(n), ints(0))))
    zoom, *shakes = (2.0 * fraction(bits) - 1.0 for bits in draws)
    own = _figure(car, car)._replace(rider_off=lanes(now.rider_off))
    shot = Shot(
        lanes(car.ground.course.index),
        *_on_route(rig, now),
        _mounted(camera, now, own.body, shakes),
        camera.focal * (1.0 + camera.randomize.field_of_view * zoom),
        lanes(camera.reach_for(own.length)),
        episode.look(lanes(luck >> 8)),
        _dials(now),
    )
    columns.put(0, values := flat([shot, own, *(_rival(now, own, others) for others in now.rivals)]))
    call(extras.list_bodies, car, world, columns.rest(len(values)))


def _figure(car: CarState, body: CarState) -> Figure:
    frame = Frame(body.anchor + body.position, body.ahead, body.left, body.up)
    return Figure(lanes(car.spec.first_variant), lanes(0.0), 2.0 * body.spec.body.half.x, frame)


def _list_none(car: CarState, world: World, columns: Row[Lanes]) -> None:
    """A lone car has no trailer and no props."""


@formula
def _put_trailer(car: CarState, world: World, columns: Row[Lanes]) -> None:
    columns.put(0, flat(_figure(car, trailer_of(car, world))))


@formula
def _put_pose(pose: Pose, columns: Row[Lanes], first: int) -> None:
    for field, value in enumerate(flat([pose.place, pose.turn_w, pose.turn])):
        columns.rest(first)[field * WIDTH] = value


@routine
def _list_bodies(car: CarState, world: World, columns: Row[Lanes]) -> None:
    """The trailer's `Figure`, then blocks of `Poses`. The last prop fills the last of them."""
    first, count = 0, stock_of(world).prop_count if world.props.slot else 0
    if world.towing.trailer_slot:
        _put_trailer(car, world, columns)
        first = FIGURE_WIDTH
    for number in range(count + -count % WIDTH):
        lane = number % WIDTH
        _put_pose(
            pose_of(car, world, min(number, count - 1)), columns, first + (number - lane) * POSE_WIDTH + lane
        )


def _on_route(rig: Rig, now: Now) -> tuple[Lanes, Lanes]:
    """The distance and the lap, which tell the levels of a crossing apart."""
    if not rig.ground.has_route:
        return lanes(0.0), lanes(ENDLESS)
    return now.distance, where(now.car.ground.course.closed, now.track_length, ENDLESS)


def _along(frame: Frame, vector: Vec3) -> Vec3:
    return frame.x * vector.x + frame.y * vector.y + frame.z * vector.z


def _level(body: Frame, velocity: Vec3) -> Frame:
    """It keeps its heading through a flip or a roll.

    Upside down, a body has no heading of its own. It then looks the way it moves, or at rest along its nose.
    """
    way = (velocity + body.x * CRAWL) * maximum(UPSIDE_DOWN - body.z.z, 0.0)
    heading = unit(Vec3(body.x.x + body.y.y + 1e-6 + way.x, body.x.y - body.y.x + way.y, 0.0))
    return Frame(body.origin, heading, Vec3(-heading.y, heading.x, 0.0), Vec3(0.0, 0.0, 1.0))


def _turned(one: Vec3, other: Vec3, degrees: Lanes) -> tuple[Vec3, Vec3]:
    """The first toward the second."""
    sine, cosine = sin_cos(degrees * (math.pi / 180))
    return one * cosine + other * sine, other * cosine - one * sine


def _mounted(camera: Camera, now: Now, body: Frame, shakes: list[Any]) -> Frame:
    spec, frame = now.car.spec, body if camera.view == "onboard" else _level(body, now.car.velocity)
    length = 2.0 * spec.body.half.x
    if camera.position is None:
        towed = where(
            ints(now.world.towing.trailer_slot) > 0, trailer_of(now.car, now.world).spec.body.half.x, 0.0
        )
        whole = length + 2.0 * towed if camera.view == "chase" else length
        place = Vec3(*camera.usual_position(whole)) + spec.body.centre + Vec3(0.0, 0.0, spec.body.half.z)
    else:
        axle = Vec3(now.wheels[-1].spec.droop.x, 0.0, -spec.ride_height)
        place = Vec3(*camera.position) + axle * float(camera.origin == "rear_axle")
    place += Vec3(*shakes[:3]) * (length * camera.randomize.position)
    roll, pitch, yaw = (Vec3(*camera.angles) + Vec3(*shakes[3:]) * camera.randomize.angle).axes
    ahead, left = _turned(frame.x, frame.y, yaw)
    up, ahead = _turned(frame.z, ahead, pitch)
    left, up = _turned(left, up, roll)
    return Frame(frame.origin + _along(frame, place), -left, -up, ahead)


def _dials(now: Now) -> Dials:
    car, scale = now.car, sqrt(now.wheelbase)
    steering = car.steer_angle / look_up(now.world.curves, car.spec.lock, now.speed)
    return Dials(now.speed / (FULL_SPEED * scale), -steering, dot(car.omega, car.up) * scale / -FULL_YAW_RATE)


def _rival(now: Now, own: Figure, others: Any) -> Figure:
    """A car that others pass through is hidden from them, as it is from their range finders."""
    figure, track = pick(own, others), now.car.ground.course.index
    is_hidden = pick(race_of(now.car, now.world).passes_through, others) | (pick(track, others) != track)
    return figure._replace(model=where(is_hidden, HIDDEN, figure.model))
