"""Puts cars on their tracks, settled on their springs and in a gear that suits their speed."""

from collections.abc import Mapping, Sequence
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
from slipangle.physics.ground.interface import Footing, Place
from slipangle.physics.packing.barriers import on_floor
from slipangle.physics.parts.gearbox import WHEELSPIN_ALLOWANCE, selected_gear
from slipangle.physics.parts.state import CarState, WheelState, Work, World
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    clamp,
    clear,
    copy,
    dot,
    everyone,
    formula,
    ints,
    maximum,
    routine,
    scratch,
    where,
)
from slipangle.physics.terrains.terrain import Terrain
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


class Placement(Place):
    chosen: Mask
    """The cars to place. The others are left exactly as they are."""
    height: Lanes
    """m of air under the lowest point of the car."""
    angles: Vec3
    """Roll and pitch from the ground, and heading from the route's, or on open ground from the x axis."""
    velocity: Vec3
    """In the car's frame."""
    omega: Vec3
    """In the car's frame."""


class _Wheels(Block):
    wheels: Annotated[Row[WheelState], MAX_WHEELS]


_new_room, _new_work, new_wheels = scratch(CarState), scratch(Work), scratch(_Wheels)


@formula
def new_car(like: CarState) -> CarState:
    """Working memory for a car without its wheels, on the same kind of ground."""
    return type(like)(_new_room().code)


@formula
def asked(value: Lanes, usual: Lanes) -> Lanes:
    """NaN asks for the usual."""
    return where(value == value, value, usual)


def stand_up(car: CarState, footing: Footing, angles: Vec3) -> None:
    normal = footing.normal
    turn = Turn(1.0 + normal.z, Vec3(-normal.y, normal.x, 0.0))
    turn = compose(turn, turn_about(Vec3(0.0, 0.0, 1.0), footing.yaw))
    turn = compose(turn, turn_about(Vec3(0.0, 1.0, 0.0), angles.y))
    orient(car, compose(turn, turn_about(Vec3(1.0, 0.0, 0.0), angles.x)))


@formula
def _pose(fresh: CarState, car: CarState, world: World, placement: Placement) -> None:
    """Build the new state apart, so that only whole results reach the chosen cars."""
    spec = car.spec
    clear(fresh, everyone())
    clear(fresh.ground, everyone())
    footing = fresh.ground.locate(fresh, world.land, spec, placement, placement.angles.z)
    stand_up(fresh, footing, placement.angles)
    lift = reach_along(spec.outline, -to_body(fresh, footing.normal)) + placement.height - footing.gap
    fresh.position = footing.point + footing.rise * lift
    fresh.velocity, fresh.omega = to_world(fresh, placement.velocity), to_world(fresh, placement.omega)
    fresh.momentum = to_world(fresh, placement.omega * spec.inertia)
    fresh.acceleration, fresh.gear = Vec3(0.0, 0.0, spec.gravity), ints(1)
    fresh.ground.enter(fresh, world.land)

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
    """Lift the cars that were put inside an obstacle, and return whether there were any."""
    raised = chosen & car.ground.is_uneven(car) & (lift > LEAST_LIFT)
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
    _pose(new_car(car), car, world, placement)
    car.release(car, world, chosen)
    for _ in range(world.most_gears):
        _shift_up(car, world, chosen)
    for index in range(world.wheel_count):
        keep_wheel(kept[index], car.wheels[index])
    car.probe(car, world, work, memo)
    for _ in range(LIFT_ROUNDS if world.land.has_obstacles else 0):
        lift = car.ground.overlap(car, world.land, memo)
        for index in range(world.wheel_count):
            lift = maximum(lift, _excess(car.wheels[index]) * work.footprints[index].upright)
        if not _raise(car, chosen, lift):
            break
        car.probe(car, world, work, memo)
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


def on_terrains(
    terrains: Sequence[Terrain], indices: NDArray[np.intp], x: Any, y: Any
) -> dict[str, NDArray[np.float64]]:
    """The `x` and `y` of a `Place`, for a car on each of these terrains. None is the middle."""
    origins, sizes = np.array([(each.origin, each.size) for each in terrains])[indices].transpose(1, 2, 0)
    values = {}
    for name, given, origin, size in zip("xy", (x, y), origins, sizes, strict=True):
        values[name] = size / 2 if given is None else check_numbers(name, given, indices.shape) - origin
        for row in np.flatnonzero((values[name] < 0) | (values[name] > size))[:1]:
            span = f"from {origin[row]:.10g} to {origin[row] + size[row]:.10g}"
            raise InputError(
                f"{name} = {origin[row] + values[name][row]:.10g} must be on the terrain, {span}"
            )
    return values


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
