"""Parking sensors: the gap from each part of a body's outline to the nearest prop or wall."""

from collections.abc import Iterator

from pydantic import Field

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState, FieldCar, FieldWorld
from slipangle.physics.props.lookout import Swath, gap_between, plan_of, swath_of
from slipangle.physics.props.poses import NOWHERE, build_of, pose_of
from slipangle.physics.props.stock import stock_of
from slipangle.physics.simd import (
    Block,
    Blocks,
    Code,
    Lanes,
    Row,
    Vec3,
    formula,
    lanes,
    minimum,
    ramp,
    routine,
    where,
)
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.towing.moving import vehicle, vehicle_count

ZONES = {
    "front": (1.0, 0.0, 0.0, 1.0),
    "rear": (-1.0, 0.0, 0.0, 1.0),
    **{
        f"{side}_{part}": (x, y, 1 / 3, 0.0)
        for side, y in (("left", 1.0), ("right", -1.0))
        for part, x in (("front", 2 / 3), ("middle", 0.0), ("rear", -2 / 3))
    },
}
"""The middle of each, and half its length and width, in halves of the outline."""
ZONE_COUNT = len(ZONES)


class Reach(Block):
    wheelbases: Lanes


def _zones(outline: Swath) -> Iterator[Swath]:
    along, length, width = outline[1:]
    for x, y, half_x, half_y in ZONES.values():
        middle = outline.middle + along * (x * length) + Vec3(-along.y, along.x, 0.0) * (y * width)
        yield Swath(middle, along, half_x * length, half_y * width)


@formula
def _outline(body: CarState) -> Swath:
    return swath_of(body, lanes(0.0), lanes(0.0))


@formula
def _to_walls(car: FieldCar, outline: Swath, gaps: Row[Lanes], first: int) -> None:
    plot, gaps = car.ground.course, gaps.rest(first)
    half_x, half_y = 0.5 * plot.columns * plot.spacing, 0.5 * plot.rows * plot.spacing
    cos, sin = abs(outline.along.x), abs(outline.along.y)
    for index, (middle, _, length, width) in enumerate(_zones(outline)):
        along_x = half_x - abs(middle.x - half_x) - (length * cos + width * sin)
        gaps[index] = minimum(along_x, half_y - abs(middle.y - half_y) - (length * sin + width * cos))


@formula
def _to_prop(outline: Swath, prop: Swath, gaps: Row[Lanes], first: int) -> None:
    gaps, exists = gaps.rest(first), prop.middle.z > 0.5 * NOWHERE
    for index, zone in enumerate(_zones(outline)):
        gaps[index] = where(exists, minimum(gaps[index], gap_between(zone, prop)), gaps[index])


@formula
def _scaled(gap: Lanes, reach: Lanes) -> Lanes:
    return ramp(gap / reach)


@routine
def measure_gaps(car: FieldCar, world: FieldWorld, episode: Episode, reach: Reach, gaps: Row[Lanes]) -> None:
    for body in range(vehicle_count(world)):
        outline = _outline(vehicle(car, world, body)[0])
        _to_walls(car, outline, gaps, body * ZONE_COUNT)
        for number in range(stock_of(world).prop_count if world.props.slot else 0):
            prop = plan_of(pose_of(car, world, number), build_of(car, world, number))
            _to_prop(outline, prop, gaps, body * ZONE_COUNT)
    for index in range(vehicle_count(world) * ZONE_COUNT):
        gaps[index] = _scaled(gaps[index], reach.wheelbases * car.spec.wheelbase)


@register_sensor
class Proximity(Sensor):
    name = "proximity"
    grounds = (Terrain,)

    reach: float = Field(1.0, ge=0.01, le=100, description="wheelbases, the gap that reads 1")

    def names(self, rig: Rig) -> tuple[str, ...]:
        meaning = "gap in plan from that part of the outline to the nearest prop or wall"
        return tuple(
            Entry(body + zone, meaning, "m", lambda car: self.reach * car.wheelbase, span=(0, 1))
            for body in ("", "trailer_")[: 1 + rig.tows]
            for zone in ZONES
        )

    def code(self, rig: Rig) -> Code:
        return Code(measure_gaps, (FieldCar, FieldWorld, Episode, Reach, Row[Lanes]))

    def numbers(self, fleet: Fleet) -> Blocks[Reach]:
        reach = Blocks(Reach)
        reach.write("wheelbases", self.reach)
        return reach
