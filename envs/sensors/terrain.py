"""The sensors for jumping: the heights of the ground ahead, and the state of a jump or a flight."""

from typing import Any

import numpy as np

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, Viewpoint, register_sensor, routine_code
from slipangle.envs.sensors.look_ahead import Look, find_point, new_points
from slipangle.envs.sensors.onboard import turning_rates
from slipangle.physics.dynamics.body import to_body
from slipangle.physics.ground.obstacles import relief_at, site_at
from slipangle.physics.ground.patches import Site, first_patch
from slipangle.physics.ground.ribbon import own_site
from slipangle.physics.ground.road import Station
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.flight import fall_time
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Code, Lanes, Row, formula, lanes, maximum, routine
from slipangle.physics.tracks.track import Floats, Track

TERRAIN_LOOK = Look(points=16, wheelbases=4.0, seconds=3.0)
_HEIGHT = Entry("height", "ground at the point, above the road under the car", "m", lambda car: car.wheelbase)


@register_sensor
class Terrain(Sensor):
    name = "terrain"
    grounds = (Track,)
    entries = tuple(map(_HEIGHT.at, range(TERRAIN_LOOK.points)))

    def code(self, rig: Rig) -> Code:
        return routine_code(_read_terrain)

    def points(self, view: Viewpoint) -> dict[str, Floats]:
        distance, offset, speed = (view.signals[name] for name in ("distance", "offset", "speed"))
        return {"terrain_points": terrain_points(view.track, distance, offset, speed, view.wheelbase)}


@register_sensor
class Air(Sensor):
    name = "air"
    grounds = (Track,)
    entries = (
        Entry("jump_charge", "share of a full charge", span=(0, 1)),
        Entry("airborne", "1 in the air", span=(0, 1)),
        Entry("time", "of this flight so far", "s", lambda car: 2.0 * car.wheelbase / car.pace),
        Entry("height", "air over the bare road", "m", lambda car: 2.0 * car.wheelbase),
        Entry("clearance", "air over any ramp or gap beneath", "m", lambda car: 2.0 * car.wheelbase),
        Entry("climb", "vertical velocity", "m/s", lambda car: car.pace),
        Entry("fall_time", "until the car is down", "s", lambda car: 2.0 * car.wheelbase / car.pace),
        Entry("tilt_ahead", "the car's z axis, along the road"),
        Entry("tilt_left", "the car's z axis, across the road"),
        Entry("upright", "the car's z axis, upward"),
        *turning_rates(2.0),
        *(Entry(name, "net turn in this flight", "rad", np.pi) for name in ("rolled", "pitched", "yawed")),
    )

    def code(self, rig: Rig) -> Code:
        return routine_code(_read_air)


def terrain_points(track: Track, distance: float, offset: float, speed: float, wheelbase: float) -> Floats:
    """The (16, 3) points that the `terrain` sensor reads, in the track's coordinates."""
    ahead = distance + TERRAIN_LOOK.distances(wheelbase, speed)
    along = ahead % track.length if track.closed else np.clip(ahead, 0.0, track.length)
    x, y, heading = (np.interp(along, track.distance, each) for each in (track.x, track.y, track.heading))
    beyond = 0.0 if track.closed else ahead - along
    place = x + 1j * y + np.exp(1j * heading) * (beyond + 1j * offset)
    return np.column_stack([place.real, place.imag, track.ground_height(ahead, offset)])


@formula
def _survey_point(car: CarState, world: World, station: Station) -> tuple[Site, Lanes]:
    """Its site, and the ribbon's height over that beneath the car, which does not jump at a patch."""
    sample, along = world.land.samples[station.sample], station.along
    ribbon = sample.z + sample.grade * along + (sample.bank + sample.bank_rate * along) * car.ground.offset
    site = site_at(first_patch(sample), car.ground.course, station, car.ground.offset)
    return site, ribbon - car.anchor.z - (car.position.z - car.ground.height)


@routine
def _read_terrain(car: CarState, world: World, episode: Any, numbers: Any, columns: Row[Lanes]) -> None:
    points = new_points().points
    for number in range(TERRAIN_LOOK.points):
        find_point(car, world, TERRAIN_LOOK, number, points[number])
    for number in range(TERRAIN_LOOK.points):
        site, ribbon = _survey_point(car, world, points[number].station)
        columns[number] = (ribbon + relief_at(world.land.patches, site).rise) / car.spec.wheelbase


@formula
def _air(car: CarState, rise: Lanes, columns: Row[Lanes]) -> None:
    spec, road, up = car.spec, car.ground.road, car.up
    pace = pace_of(car)
    per_time, height = 0.5 * pace / spec.wheelbase, car.ground.height - spec.ride_height
    heights = (each / (2.0 * spec.wheelbase) for each in (height, height - rise))
    to_fall = fall_time(car, height - maximum(rise, 0.0))
    flight = (car.air_time * per_time, *heights, car.velocity.z / pace, to_fall * per_time)
    attitude = (up.x * road.cos + up.y * road.sin, up.y * road.cos - up.x * road.sin, up.z)
    rates, turned = to_body(car, car.omega) * (0.25 / per_time), car.air_turned * (1.0 / np.pi)
    columns.put(0, (car.jump_charge, lanes(car.airborne), *flight, *attitude, *rates.axes, *turned.axes))


@routine
def _read_air(car: CarState, world: World, episode: Any, numbers: Any, columns: Row[Lanes]) -> None:
    _air(car, relief_at(world.land.patches, own_site(car, world.land)).rise, columns)
