"""What a car observes, in groups. Each value is in the car's frame, and scaled to about one by its size."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

from slipangle.envs.core.disturbances import Noise, add_noise
from slipangle.envs.sensors.look_ahead import Look, Point, find_point, new_points
from slipangle.envs.sensors.range_finders import MAX_RAYS, Scanner, find_ranges
from slipangle.envs.sensors.terrain import AIR, TERRAIN, observe_air, observe_terrain
from slipangle.physics.dynamics.body import to_body
from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.state import CarState, WheelState, World
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    Row,
    Table,
    Vec3,
    atan2,
    clamp,
    formula,
    is_finite,
    lanes,
    maximum,
    norm,
    routine,
    sqrt,
    where,
    with_sign,
)

BOUND = 5.0
"""Every value is clipped to this size."""
MAX_OBSERVATIONS = MAX_RAYS + 256
ROAD_LOOK = Look(points=10, wheelbases=15.0, seconds=3.5)

_MOTION = ("vx", "vy", "vz", "roll_rate", "pitch_rate", "yaw_rate", "ax", "ay", "nose_up", "left_up", "steer")
_ROAD = ("bearing", "bend", "rise", "width")
_WHEEL = ("load", "slip_ratio", "slip_angle", "contact", "on_road")


class Rig(NamedTuple):
    """What the entries of a group can depend on."""

    wheels: int
    actions: Sequence[str]
    task_entries: Sequence[str]
    rays: int


SENSORS: dict[str, Callable[[Rig], Sequence[str]]] = {
    "motion": lambda rig: _MOTION,
    "position": lambda rig: ("offset", "heading_sin", "heading_cos", "width", "bank"),
    "road": lambda rig: [f"{name}_{point}" for point in range(ROAD_LOOK.points) for name in _ROAD],
    "drivetrain": lambda rig: ("revs", "gear", "throttle"),
    "wheels": lambda rig: [f"{name}_{wheel}" for wheel in range(rig.wheels) for name in _WHEEL],
    "range_finders": lambda rig: [f"ray_{ray}" for ray in range(rig.rays)],
    "terrain": lambda rig: TERRAIN,
    "air": lambda rig: AIR,
    "last_action": lambda rig: rig.actions,
    "task": lambda rig: rig.task_entries,
}
"""The names in each group."""
_ROAD_COLUMNS, _WHEEL_COLUMNS = len(_ROAD), len(_WHEEL)


class Layout(Block):
    """The first column of each group in the observation, or -1 for a group that is not in use."""

    motion: int
    position: int
    road: int
    drivetrain: int
    wheels: int
    range_finders: int
    terrain: int
    air: int
    last_action: int
    task: int
    action_count: int
    count: int
    scanner: Scanner
    noisy: int
    noise: Table[Noise]
    """By column."""


class Observation(Block):
    columns: Annotated[Row[Lanes], MAX_OBSERVATIONS]


@formula
def _motion(car: CarState, world: World, columns: Row[Lanes], first: int) -> None:
    spec = car.spec
    pace = sqrt(spec.gravity * spec.wheelbase)
    velocity = to_body(car, car.velocity) / Vec3(6.0 * pace, pace, pace)
    rates = to_body(car, car.omega) * (2.0 * spec.wheelbase / pace)
    felt = to_body(car, car.acceleration) / spec.gravity
    steer = car.steer_angle / maximum(look_up(world.curves, spec.lock, norm(car.velocity)), NEGLIGIBLE)
    columns.put(
        first, (*velocity.axes, *rates.axes, felt.x, felt.y, 4.0 * car.ahead.z, 4.0 * car.left.z, steer)
    )


def _width(car: CarState, left: Lanes, right: Lanes) -> Lanes:
    """A road five wheelbases wide reads zero."""
    return (left + right) / (2.5 * car.spec.wheelbase) - 2.0


@formula
def _position(car: CarState, columns: Row[Lanes], first: int) -> None:
    road, left, right = car.ground.road, car.ground.road.edge_left.offset, car.ground.road.edge_right.offset
    offset = (2.0 * car.ground.offset - left + right) / (left + right)
    sine, cosine = (
        car.ahead.y * road.cos - car.ahead.x * road.sin,
        car.ahead.x * road.cos + car.ahead.y * road.sin,
    )
    columns.put(first, (offset, 4.0 * sine, cosine, _width(car, left, right), 4.0 * road.bank))


@formula
def _road_point(
    car: CarState, world: World, columns: Row[Lanes], first: int, point: Point, last: Vec3
) -> Vec3:
    """Observe one point on the middle of the road. Returns its direction as x and y, its distance as z."""
    ahead, along, sample = point.ahead, point.station.along, world.land.samples[point.station.sample]
    turned, middle = sample.curvature * along, 0.5 * (sample.edge_left - sample.edge_right)
    cos, sin = sample.cos - sample.sin * turned, sample.sin + sample.cos * turned
    # Along the chord of the arc. On the tangent, near points would jump at every sample in a bend.
    x = sample.x - car.anchor.x - car.position.x + 0.5 * (sample.cos + cos) * along - sin * middle
    y = sample.y - car.anchor.y - car.position.y + 0.5 * (sample.sin + sin) * along + cos * middle
    bearing = atan2(y * car.ahead.x - x * car.ahead.y, x * car.ahead.x + y * car.ahead.y)
    # The mean curvature since the last point, so that no bend can hide between two of them.
    bend = atan2(sin * last.x - cos * last.y, cos * last.x + sin * last.y) / (ahead - last.z)
    bend = with_sign(sqrt(abs(bend) * 8.0 * car.spec.wheelbase), bend)
    columns.put(first, (bearing, bend, 4.0 * sample.grade, _width(car, sample.edge_left, sample.edge_right)))
    return Vec3(cos, sin, ahead)


@formula
def _here(car: CarState) -> Vec3:
    return Vec3(car.ground.road.cos, car.ground.road.sin, 0.0)


@formula
def _drivetrain(car: CarState, columns: Row[Lanes], first: int) -> None:
    columns.put(
        first,
        (car.engine_speed / car.spec.max_speed, lanes(car.gear) / lanes(car.spec.top_gear), car.throttle),
    )


@formula
def _wheel(car: CarState, wheel: WheelState, columns: Row[Lanes], first: int) -> None:
    along, across = wheel.slip_ratio * car.spec.along.per_peak, wheel.side_slip * car.spec.across.per_peak
    flags = lanes(wheel.load > 0.0), lanes(wheel.on_road)
    columns.put(first, (wheel.load / wheel.spec.static_load - 1.0, along, across, *flags))


@formula
def _task(car: CarState, world: World, episode: Any, columns: Row[Lanes], first: int) -> None:
    episode.observe(car, world, columns, first)


@formula
def _bounded(value: Lanes) -> Lanes:
    return where(is_finite(value), clamp(value, -BOUND, BOUND), 0.0)


@routine
def observe(car: CarState, world: World, layout: Layout, episode: Any, columns: Row[Lanes]) -> None:
    points = new_points().points
    for number in range(ROAD_LOOK.points if layout.road >= 0 else 0):
        find_point(car, world, ROAD_LOOK, number, points[number])
    if layout.motion >= 0:
        _motion(car, world, columns, layout.motion)
    if layout.position >= 0:
        _position(car, columns, layout.position)
    if layout.road >= 0:
        last = _here(car)
        for number in range(ROAD_LOOK.points):
            first = layout.road + _ROAD_COLUMNS * number
            last = _road_point(car, world, columns, first, points[number], last)
    if layout.drivetrain >= 0:
        _drivetrain(car, columns, layout.drivetrain)
    if layout.wheels >= 0:
        for index in range(world.wheel_count):
            _wheel(car, car.wheels[index], columns, layout.wheels + _WHEEL_COLUMNS * index)
    if layout.range_finders >= 0:
        find_ranges(car, world, layout.scanner, columns, layout.range_finders)
    if layout.terrain >= 0:
        observe_terrain(car, world, columns, layout.terrain)
    if layout.air >= 0:
        observe_air(car, world, columns, layout.air)
    if layout.last_action >= 0:
        for index in range(layout.action_count):
            columns[layout.last_action + index] = episode.action.columns[index]
    if layout.task >= 0:
        _task(car, world, episode, columns, layout.task)
    if layout.noisy:
        add_noise(columns, layout.count, layout.noise, episode.stream, car.steps)
    for index in range(layout.count):
        columns[index] = _bounded(columns[index])
