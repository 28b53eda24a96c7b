"""The sensors of a small robot car: a planar lidar, and a speedometer."""

import zlib
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, Viewpoint, register_sensor, routine_code
from slipangle.envs.sensors.bodies import Sight, aim_rays, new_sight
from slipangle.envs.sensors.ground_rays import meet_ground
from slipangle.envs.sensors.range_finders import MAX_RAYS, fan_angles
from slipangle.envs.sensors.solids import pack_solids
from slipangle.envs.sensors.sweep import Beams, Eye, Fan, sweep
from slipangle.physics.dynamics.body import to_world
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState, FieldCar, FieldWorld, World
from slipangle.physics.simd import (
    Block,
    Blocks,
    Code,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    call,
    formula,
    fraction,
    inlined,
    ints,
    lanes,
    maximum,
    normal,
    ramp,
    routine,
    side_key,
    threefry,
    unit,
    where,
)
from slipangle.physics.tracks.track import Floats

Metres = Annotated[float, Field(ge=-100, le=100)]
Key = tuple[Ints, Ints]
BRANCH = zlib.crc32(b"lidar") >> 2
"""Of each car's random stream."""


@register_sensor
class Lidar(Sensor):
    name = "lidar"

    count: int = Field(1080, ge=1, le=MAX_RAYS, description="beams, spread evenly from right to left")
    field_of_view: float = Field(
        float(np.degrees(4.7)), gt=0, le=360, description="degrees from the first beam to the last"
    )
    reach: float = Field(30.0, ge=0.01, le=1000, description="m, the range that reads 1")
    origin: Literal["centre_of_mass", "rear_axle"] = Field(
        "centre_of_mass", description="where `position` is measured from; for the axle, on the ground"
    )
    position: tuple[Metres, Metres, Metres] = Field((0.0, 0.0, 0.0), description="m forward, left and up")
    yaw: float = Field(0.0, ge=-360, le=360, description="degrees to the left from the nose to its middle")
    noise: float = Field(0.0, ge=0, le=100, description="m, the deviation of each range")
    dropout: float = Field(0.0, ge=0, le=1, description="the chance that a beam reads 1, as with no return")

    def names(self, rig: Rig) -> tuple[str, ...]:
        entry = Entry("beam", "range, from the rightmost beam to the leftmost", "m", self.reach, span=(0, 1))
        return tuple(map(entry.at, range(self.count)))

    def code(self, rig: Rig) -> Code:
        return routine_code(_scan if rig.ground.has_route else _scan_terrain, Scanner, rig.ground)

    def numbers(self, fleet: Fleet) -> Blocks[Any]:
        scanner, beams = Blocks(Scanner), Blocks(Beams, self.count)
        angles = fan_angles(self.count, self.field_of_view)
        for name, value in ("cos", np.cos(angles)), ("sin", np.sin(angles)), ("number", range(self.count)):
            beams.write(name, value)
        targets: tuple[Any, ...] = beams, *(pack_solids(fleet.tracks) if fleet.ground.has_route else ())
        for name, target in zip(("beams", "spans", "circles", "faces"), targets, strict=False):
            scanner.link(f"rays.{name}", target)
        aim_rays(scanner, angles, self.reach, fleet)
        values: dict[str, Any] = {
            "on_axle": self.origin == "rear_axle",
            "position": self.position,
            "facing": (np.cos(np.radians(self.yaw)), np.sin(np.radians(self.yaw)), 0.0),
            "noise": self.noise,
            "dropout": self.dropout,
        }
        for name, number in values.items():
            scanner.write(name, number)
        return scanner

    def points(self, view: Viewpoint) -> dict[str, Floats]:
        mount = np.add(self.position, view.rear_axle if self.origin == "rear_axle" else 0.0)
        angles = fan_angles(self.count, self.field_of_view) + np.radians(self.yaw)
        hits = (view.readings * self.reach * np.exp(1j * angles))[view.readings < 1.0]
        ends = (complex(*mount[:2]) + hits) * np.exp(1j * view.signals["yaw"])
        points = np.column_stack([ends.real, ends.imag, np.full(len(ends), mount[2])])
        return {"lidar_points": points + [view.signals[axis] for axis in "xyz"]}


@register_sensor
class Speedometer(Sensor):
    name = "speedometer"

    full_scale: float = Field(10.0, ge=0.01, le=1000, description="m/s forward, the speed that reads 1")

    def names(self, rig: Rig) -> tuple[str, ...]:
        return (Entry("speed", "velocity forward", "m/s", self.full_scale),)

    def read(self, now: Now) -> Iterable[Lanes]:
        return (now.vx / self.full_scale,)


class Scanner(Block):
    rays: Fan
    on_axle: Mask
    position: Vec3
    facing: Vec3
    noise: Lanes
    dropout: Lanes


@formula
def _eye(car: CarState, scanner: Scanner, rear_wheel: int) -> Eye:
    axle = Vec3(car.wheels[rear_wheel].spec.droop.x, 0.0, -car.spec.ride_height)
    arm = to_world(car, scanner.position + axle * lanes(scanner.on_axle))
    level = Vec3(1.0, 1.0, 0.0)
    heading = unit(to_world(car, scanner.facing) * level)
    return Eye((car.anchor + car.position + arm) * level, heading, car.ground.height + arm.z)


@formula
def _sight(eye: Eye) -> Sight:
    sight = new_sight()
    sight.place, sight.heading, sight.lowest, sight.highest = *eye, eye.height
    return sight


@formula
def _key(episode: Episode) -> Key:
    return side_key(episode.stream, BRANCH)


@formula
def _share(nearness: Lanes, reach: Lanes) -> Lanes:
    return 1.0 / maximum(nearness * reach, 1.0)


@formula
def _with_noise(share: Lanes, scanner: Scanner, key: Key, step: Ints, beam: int) -> Lanes:
    error = scanner.noise / scanner.rays.reach * normal(key, (step, ints(beam)))
    return where(share < 1.0, ramp(share + error), share)


@formula
def _with_dropout(share: Lanes, scanner: Scanner, key: Key, step: Ints, beam: int) -> Lanes:
    return where(fraction(threefry(key, (step, ints(beam) + MAX_RAYS))[0]) < scanner.dropout, 1.0, share)


@inlined
def _finish(car: CarState, world: World, episode: Episode, scanner: Scanner, columns: Row[Lanes]) -> None:
    """Add what moves, and the faults, to the ranges of the ground."""
    fan, eye = scanner.rays, _eye(car, scanner, world.wheel_count - 1)
    if fan.has_bodies:
        call(fan.meet_bodies, car, world, fan, _sight(eye), columns)
    key, is_noisy, drops = _key(episode), any_car(scanner.noise > 0.0), any_car(scanner.dropout > 0.0)
    for beam in range(fan.count if is_noisy or drops else 0):
        share = columns[beam]
        if is_noisy:
            share = _with_noise(share, scanner, key, car.steps, beam)
        if drops:
            share = _with_dropout(share, scanner, key, car.steps, beam)
        columns[beam] = share


@routine
def _scan(car: CarState, world: World, episode: Episode, scanner: Scanner, columns: Row[Lanes]) -> None:
    sweep(car, world, scanner.rays, _eye(car, scanner, world.wheel_count - 1), columns)
    for beam in range(scanner.rays.count):
        columns[beam] = _share(columns[beam], scanner.rays.reach)
    _finish(car, world, episode, scanner, columns)


@formula
def _from_anchor(car: CarState, eye: Eye) -> Vec3:
    place = eye.place - car.anchor
    return Vec3(place.x, place.y, car.position.z - car.ground.height + eye.height)


@routine
def _scan_terrain(
    car: FieldCar, world: FieldWorld, episode: Episode, scanner: Scanner, columns: Row[Lanes]
) -> None:
    eye = _eye(car, scanner, world.wheel_count - 1)
    meet_ground(car, world, scanner.rays, (_from_anchor(car, eye), eye.heading), columns)
    _finish(car, world, episode, scanner, columns)
