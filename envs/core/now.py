"""What the formulas of tasks and sensors read: the signals of `telemetry()`, for a block of cars."""

import functools
import operator
from types import SimpleNamespace
from typing import Any

from slipangle.envs.core.disturbances import TASK_BRANCH
from slipangle.envs.core.settings import Lineup
from slipangle.physics.common.errors import suggestion
from slipangle.physics.parts.state import CarState, FieldCar, World
from slipangle.physics.props.state import props_of
from slipangle.physics.races.grid import rival
from slipangle.physics.simd import (
    FormulaError,
    Lanes,
    Mask,
    Vec3,
    atan2,
    dot,
    fraction,
    ints,
    lanes,
    maximum,
    norm,
    side_key,
    sqrt,
    threefry,
    where,
)
from slipangle.physics.telemetry import MIN_SLIP_SPEED, ROUTE_SIGNALS, SIGNALS

_OF_ROUTE = (*ROUTE_SIGNALS, "track_length", "curvature", "width_left", "width_right")


class Now:
    """A car at the end of a step. The signals of `telemetry()` are attributes, in the same units.

    Numbers are `Lanes` and flags are `Mask`s. A `wheel_*` signal is a tuple, by wheel.
    """

    def __init__(
        self,
        car: CarState,
        world: World,
        episode: Any,
        sizes: tuple[int, int, Lineup],
        settings: SimpleNamespace,
        salt: int,
    ) -> None:
        wheel_count, channels, self.lineup = sizes
        self.car, self.world, self.wheels = car, world, [car.wheels[index] for index in range(wheel_count)]
        self.tyres = [car.tyre(car, world, index) for index in range(wheel_count)]
        self.rivals = [rival(world, number) for number in range(1, self.lineup.grid)]
        """The kernel's own state, and the lanes of the other cars of a race. These are not public."""
        self.episode = episode
        """The task's fields."""
        self.settings = settings
        """The task's own arguments."""
        self._channels, self._draws = channels, salt

    def __getattr__(self, name: str) -> Any:
        if name in _OF_ROUTE and isinstance(self.car, FieldCar):
            raise FormulaError(f"now.{name} needs a track, and this env is on terrains")
        if name not in SIGNALS or not SIGNALS[name].field:
            raise FormulaError(f"now has no {name!r}; {suggestion(name, signal_names())}")
        path, axis = SIGNALS[name].field, SIGNALS[name].axis
        if path.startswith("wheels."):
            return tuple(_number(getattr(wheel, path.removeprefix("wheels."))) for wheel in self.wheels)
        value = operator.attrgetter(path)(self.car)
        return dot(value, getattr(self.car, axis)) if axis else _number(value)

    def random(self, low: Lanes | float = 0.0, high: Lanes | float = 1.0) -> Lanes:
        """A uniform number for each car, which follows from its seed. Each call and step gives another."""
        self._draws += 1
        bits, _ = threefry(side_key(self.episode.stream, TASK_BRANCH), (self.car.steps, ints(self._draws)))
        return fraction(bits) * (high - low) + low

    @property
    def action(self) -> tuple[Lanes, ...]:
        """The last, by channel."""
        return tuple(self.episode.action.columns[index] for index in range(self._channels))

    @property
    def dt(self) -> Lanes:
        """s of one env step."""
        return self.world.period

    @property
    def wheelbase(self) -> Lanes:
        return self.car.spec.wheelbase

    @property
    def track_length(self) -> Lanes:
        return lanes(self.car.ground.course.segments) * self.car.ground.course.spacing

    @property
    def curvature(self) -> Lanes:
        """1/m of the track at the car, positive in a left bend."""
        return self.car.ground.road.curvature

    @property
    def width_left(self) -> Lanes:
        """m from the reference line to the left edge."""
        return self.car.ground.road.edge_left.offset

    @property
    def width_right(self) -> Lanes:
        """m from the reference line to the right edge."""
        return self.car.ground.road.edge_right.offset

    @property
    def time(self) -> Lanes:
        return lanes(self.car.steps) * self.dt

    @property
    def x(self) -> Lanes:
        return self._position().x

    @property
    def y(self) -> Lanes:
        return self._position().y

    @property
    def z(self) -> Lanes:
        return self._position().z

    @property
    def roll(self) -> Lanes:
        return atan2(self.car.left.z, self.car.up.z)

    @property
    def pitch(self) -> Lanes:
        nose = self.car.ahead
        return atan2(-nose.z, sqrt(nose.x**2 + nose.y**2))

    @property
    def yaw(self) -> Lanes:
        return atan2(self.car.ahead.y, self.car.ahead.x)

    @property
    def speed(self) -> Lanes:
        return norm(self.car.velocity)

    @property
    def slip_angle(self) -> Lanes:
        forward, left = self.vx, self.vy
        return where(forward**2 + left**2 > MIN_SLIP_SPEED**2, atan2(left, forward), lanes(0.0))

    @property
    def distance(self) -> Lanes:
        here = self.car.ground
        return lanes(here.sample - here.course.first) * here.course.spacing + here.along

    @property
    def height(self) -> Lanes:
        return self.car.ground.height - self.car.ground.rise

    @property
    def heading_error(self) -> Lanes:
        nose, road = self.car.ahead, self.car.ground.road
        return atan2(nose.y * road.cos - nose.x * road.sin, nose.x * road.cos + nose.y * road.sin)

    @property
    def on_track(self) -> Mask:
        return functools.reduce(operator.or_, (wheel.on_road for wheel in self.wheels))

    @property
    def wheel_speed(self) -> tuple[Lanes, ...]:
        return tuple(wheel.tread_speed / wheel.spec.radius for wheel in self.wheels)

    @property
    def wheel_compression(self) -> tuple[Lanes, ...]:
        return tuple(maximum(wheel.compression, 0.0) for wheel in self.wheels)

    @property
    def wheel_slip_angle(self) -> tuple[Lanes, ...]:
        return tuple(atan2(wheel.side_slip, lanes(1.0)) for wheel in self.wheels)

    @property
    def prop_contact(self) -> Mask:
        return self._has_props() & props_of(self.car, self.world).touched

    @property
    def props_hit(self) -> Lanes:
        return lanes(where(self._has_props(), props_of(self.car, self.world).hits, 0))

    @property
    def cones_hit(self) -> Lanes:
        return lanes(where(self._has_props(), props_of(self.car, self.world).cone_hits, 0))

    @property
    def rider_off(self) -> Mask:
        return self._has_props() & props_of(self.car, self.world).rider_off

    def _has_props(self) -> Mask:
        """Without any, what `props_of` gives is the car's own fields."""
        return ints(self.world.props.slot) != 0

    def _position(self) -> Vec3:
        car = self.car
        return Vec3(*self.world.land.origins[car.ground.course.index]) + car.anchor + car.position


def _number(value: Any) -> Any:
    """Whole numbers too are `Lanes`, so that a formula can mix them with the rest."""
    return value if isinstance(value, Mask | Vec3) else lanes(value)


def signal_names() -> list[str]:
    computed = [name for name, member in vars(Now).items() if isinstance(member, property)]
    return computed + [name for name, signal in SIGNALS.items() if signal.field]
