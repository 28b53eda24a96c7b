"""Puts cars on their tracks, settled on their springs and in a gear that suits their speed."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.common.errors import InputError, check_numbers
from slipangle.physics.dynamics.body import (
    Turn,
    compose,
    orient,
    reach_along,
    to_body,
    to_world,
    turn_about,
)
from slipangle.physics.ground.patches import NO_PATCH, first_patch
from slipangle.physics.ground.ribbon import RibbonLand
from slipangle.physics.ground.road import set_course, station_at, survey
from slipangle.physics.packing.barriers import on_floor
from slipangle.physics.parts.gearbox import WHEELSPIN_ALLOWANCE, selected_gear
from slipangle.physics.parts.state import CarState, WheelState, Work, World
from slipangle.physics.parts.suspension import probe_wheels
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    atan2,
    clamp,
    clear,
    copy,
    dot,
    everyone,
    floor,
    formula,
    ints,
    lanes,
    maximum,
    routine,
    scratch,
    where,
)
from slipangle.physics.tracks.sections import SectionedTrack
from slipangle.physics.tracks.track import Track, barrier_ends

LIFT_ROUNDS = 8
"""A wheel deep inside a patch sees only its nearest face, so it takes a few lifts to reach the top."""
LEAST_LIFT = 1e-4
"""m. Less than this is rounding."""
MAX_DISTANCE = 1e6
MAX_SPEED = 300.0
"""m/s and rad/s."""
ANGLES = ("roll", "pitch", "heading")
_VECTORS = ("velocity", "angular_velocity")
_RANGES = {
    "distance": (-MAX_DISTANCE, MAX_DISTANCE),
    "offset": (-MAX_DISTANCE, MAX_DISTANCE),
    "height": (0.0, MAX_DISTANCE),
    **dict.fromkeys(ANGLES, (-np.inf, np.inf)),
    **dict.fromkeys(("speed", *_VECTORS), (-MAX_SPEED, MAX_SPEED)),
}
PLACE_NAMES = tuple(_RANGES)


class Placement(Block):
    chosen: Mask
    """The cars to place. The others are left exactly as they are."""
    track: Ints
    distance: Lanes
    offset: Lanes
    height: Lanes
    """m of air under the lowest point of the car."""
    angles: Vec3
    """Roll and pitch from the ground, and heading from the track's."""
    velocity: Vec3
    """In the car's frame."""
    omega: Vec3
    """In the car's frame."""


class _Wheels(Block):
    wheels: Annotated[Row[WheelState], MAX_WHEELS]


new_car, _new_work, new_wheels = scratch(CarState), scratch(Work), scratch(_Wheels)


@formula
def asked(value: Lanes, usual: Lanes) -> Lanes:
    """NaN asks for the usual."""
    return where(value == value, value, usual)


def _stand_up(car: CarState, normal: Vec3, angles: Vec3) -> None:
    road, turn = car.ground.road, Turn(1.0 + normal.z, Vec3(-normal.y, normal.x, 0.0))
    turn = compose(turn, turn_about(Vec3(0.0, 0.0, 1.0), atan2(road.sin, road.cos) + angles.z))
    turn = compose(turn, turn_about(Vec3(0.0, 1.0, 0.0), angles.y))
    orient(car, compose(turn, turn_about(Vec3(1.0, 0.0, 0.0), angles.x)))


def _find_base(fresh: CarState, land: RibbonLand, placement: Placement) -> Vec3:
    """Set the anchor and the ribbon at a placement, and return its point on the road."""
    here, road = fresh.ground, fresh.ground.road
    set_course(here.course, land.courses, placement.track)
    here.sample, here.along = station = station_at(here.course, placement.distance)
    sample = land.samples[station.sample]
    fresh.anchor = Vec3(floor(sample.x), floor(sample.y), floor(sample.z))
    survey(road, land.samples, station, here.course.spacing, fresh.anchor)
    return road.origin + Vec3(-road.sin, road.cos, road.bank) * placement.offset


@formula
def _pose(fresh: CarState, car: CarState, world: World, placement: Placement) -> None:
    """Build the new state apart, so that only whole results reach the chosen cars."""
    clear(fresh, everyone())
    clear(fresh.ground, everyone())
    spec, base = car.spec, _find_base(fresh, world.land, placement)
    spot = fresh.ground.under(fresh, world.land, base)
    _stand_up(fresh, spot.normal, placement.angles)
    lift = reach_along(spec.outline, -to_body(fresh, spot.normal)) + placement.height - spot.gap
    fresh.position = base + spot.normal * lift
    fresh.velocity, fresh.omega = to_world(fresh, placement.velocity), to_world(fresh, placement.omega)
    fresh.momentum = to_world(fresh, placement.omega * spec.inertia)
    fresh.acceleration, fresh.gear = Vec3(0.0, 0.0, spec.gravity), ints(1)
    fresh.ground.follow(fresh, world.land, Vec3(0.0, 0.0, 0.0))
    fresh.ground.passed = ints(0)

    copy(car, fresh, placement.chosen)
    copy(car.ground, fresh.ground, placement.chosen, nested=True)
    clear(car.controls, placement.chosen)


@formula
def _shift_up(car: CarState, world: World, chosen: Mask) -> None:
    spec, revs = car.spec, dot(car.velocity, car.ahead) * selected_gear(car, world).ratio
    car.engine_speed = where(chosen, clamp(revs, spec.idle_speed, spec.max_speed), car.engine_speed)
    too_fast = revs * WHEELSPIN_ALLOWANCE > spec.shift_up_speed
    car.gear += ints(chosen & too_fast & (car.gear < spec.top_gear))


@formula
def _excess(wheel: WheelState) -> Lanes:
    return wheel.compression - wheel.spec.static_load / wheel.spec.spring


@formula
def _raise(car: CarState, chosen: Mask, lift: Lanes) -> bool:
    """Lift the cars that were put inside a step or a ramp, and return whether there were any."""
    raised = chosen & (first_patch(car.ground.road) != NO_PATCH) & (lift > LEAST_LIFT)
    car.position = where(raised, car.position + Vec3(0.0, 0.0, lift), car.position)
    car.ground.height = where(raised, car.ground.height + lift, car.ground.height)
    return any_car(raised)


@formula
def keep_wheel(kept: WheelState, wheel: WheelState) -> None:
    copy(kept, wheel, everyone())


@formula
def set_wheel(car: CarState, wheel: WheelState, kept: WheelState, chosen: Mask) -> None:
    probed = wheel.compression, wheel.surface, wheel.on_road
    clear(wheel, everyone())
    wheel.compression, wheel.surface, wheel.on_road = probed
    wheel.load = wheel.spec.spring * clamp(wheel.compression, 0.0, car.spec.travel)
    wheel.tread_speed = dot(car.velocity, car.ahead)
    car.on_wheels |= chosen & (wheel.load > 0.0)
    car.airborne = where(chosen, ~car.on_wheels, car.airborne)
    copy(wheel, kept, ~chosen)


@routine
def place(car: CarState, world: World, placement: Placement) -> None:
    chosen, work, kept = placement.chosen, _new_work(), new_wheels().wheels
    memo = car.ground.new_memo()
    _pose(new_car(), car, world, placement)
    car.release(car, world, chosen)
    for _ in range(world.most_gears):
        _shift_up(car, world, chosen)
    for index in range(world.wheel_count):
        keep_wheel(kept[index], car.wheels[index])
    probe_wheels(car, world, work, memo)
    for _ in range(LIFT_ROUNDS if world.land.has_obstacles else 0):
        lift = lanes(0.0)
        for index in range(world.wheel_count):
            lift = maximum(lift, _excess(car.wheels[index]) * work.footprints[index].upright)
        if not _raise(car, chosen, lift):
            break
        probe_wheels(car, world, work, memo)
    for index in range(world.wheel_count):
        set_wheel(car, car.wheels[index], kept[index], chosen)
    if world.land.has_obstacles:
        car.ground.notice(car, world.land)


def checked_places(given: Mapping[str, Any], count: int) -> dict[str, NDArray[np.float64]]:
    """Those of `PLACE_NAMES` that are given, with one value per car. `speed` becomes part of `velocity`."""
    values = {
        name: check_numbers(name, given[name], (count, 3) if name in _VECTORS else (count,), *limits)
        for name, limits in _RANGES.items()
        if name in given
    }
    if "speed" in values:
        values["velocity"] = values.pop("speed")[:, None] * [1, 0, 0] + values.get("velocity", 0.0)
    return {name: each % (2 * np.pi) if name in ANGLES else each for name, each in values.items()}


def check_between_walls(track: Track, distances: Any, offsets: NDArray[np.float64]) -> None:
    """Refuse an offset beyond a wall. With no `distances`, the walls count where they are nearest."""
    walls = track.width_left + track.runoff_left, track.width_right + track.runoff_right
    if distances is None:
        left, right = (np.full(len(offsets), wall.min()) for wall in walls)
    else:
        along = distances % track.length if track.closed else distances
        left, right = (np.interp(along, track.distance, wall) for wall in walls)
    beyond = (offsets > left) | (offsets < -right)
    if beyond.any() and distances is not None and len(barrier_ends(track)):
        points = SectionedTrack(track).sections(distances).points(offsets[:, None])[:, 0]
        beyond &= ~on_floor(track, points[:, 0] + 1j * points[:, 1])
    for row in np.flatnonzero(beyond)[:1]:
        span = f"from {-right[row]:.3g} to {left[row]:.3g}"
        raise InputError(f"offset = {offsets[row]:g} must be between the walls, {span}")
