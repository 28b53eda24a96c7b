"""Every signal of a batch of cars, as named NumPy arrays in SI units."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError, check_choice
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.steering import MIN_PIVOT
from slipangle.physics.props.reading import moved_props, read_props

Array = NDArray[Any]
MIN_SLIP_SPEED = 0.1
"""m/s. A slower car has no direction of travel to speak of, and reports no slip angle."""


class _Reader:
    """Reads each field, and works out each shared value, at most once."""

    def __init__(self, fleet: Fleet, source: Callable[[str], Array]) -> None:
        self.fleet, self._source, self._fields = fleet, source, dict[str, Array]()

    def __call__(self, path: str) -> Array:
        if path not in self._fields:
            values = self._source(path)
            self._fields[path] = values.astype(float) if values.dtype.kind == "f" else values
        return self._fields[path]

    def in_car(self, path: str, axis: str) -> Array:
        return np.asarray((self(path) * self(axis)).sum(axis=1))

    @functools.cached_property
    def trailer(self) -> "_Reader":
        return _Reader(self.fleet, lambda path: self._source(f"trailer.{path}"))

    @functools.cached_property
    def position(self) -> Array:
        return np.asarray(
            self.fleet.tables.origins[self("ground.course.index")] + self("anchor") + self("position")
        )


def _slip_angle(read: _Reader) -> Array:
    forward, left = read.in_car("velocity", "ahead"), read.in_car("velocity", "left")
    return np.where(np.hypot(forward, left) > MIN_SLIP_SPEED, np.arctan2(left, forward), 0.0)


def _heading_error(read: _Reader) -> Array:
    nose = read("ahead")[:, 0] + 1j * read("ahead")[:, 1]
    return np.asarray(np.angle(nose * (read("ground.road.cos") - 1j * read("ground.road.sin"))))


def _wheel_steer(read: _Reader) -> Array:
    flex = read("handling.flex") if read.fleet.has_handling else 0.0
    tangent = np.tan(read("steer_angle") - flex)[:, None]
    from_middle = read("wheels.spec.droop")[..., 1] - read("spec.body.centre")[:, 1:2]
    pivot = 1 - from_middle * tangent * (read("spec.ackermann") / read("spec.wheelbase"))[:, None]
    return np.asarray(np.arctan2(read("wheels.spec.steer") * tangent, np.maximum(pivot, MIN_PIVOT)))


def _wheel_slip(read: _Reader) -> Array:
    tyres, slips = "handling.wheels.spec" if read.fleet.has_handling else "spec", ("slip_ratio", "side_slip")
    along, across = (
        read(f"wheels.{slip}").T * read(f"{tyres}.{way}.per_peak").T
        for slip, way in zip(slips, ("along", "across"), strict=True)
    )
    return np.asarray(np.hypot(along, across).T)


class Signal(NamedTuple):
    meaning: str
    read: Callable[[_Reader], Any]
    field: str = ""
    """The path of the field that it is, if it is one; or whose part along `axis` it is."""
    axis: str = ""


def _field(meaning: str, path: str) -> Signal:
    return Signal(meaning, lambda read: read(path), path)


def _in_car(meaning: str, path: str, axis: str) -> Signal:
    return Signal(meaning, lambda read: read.in_car(path, axis), path, axis)


SIGNALS = {
    "time": Signal("s since the car was placed", lambda r: r("steps") * r.fleet.period),
    "x": Signal("m, centre of mass in the track's coordinates", lambda r: r.position[:, 0]),
    "y": Signal("m", lambda r: r.position[:, 1]),
    "z": Signal("m", lambda r: r.position[:, 2]),
    "roll": Signal(
        "rad, positive with the left side up", lambda r: np.arctan2(r("left")[:, 2], r("up")[:, 2])
    ),
    "pitch": Signal("rad, positive nose down", lambda r: -np.arcsin(np.clip(r("ahead")[:, 2], -1, 1))),
    "yaw": Signal("rad, anticlockwise from x", lambda r: np.arctan2(r("ahead")[:, 1], r("ahead")[:, 0])),
    "speed": Signal("m/s", lambda r: np.linalg.norm(r("velocity"), axis=1)),
    "vx": _in_car("m/s forward, in the car's frame", "velocity", "ahead"),
    "vy": _in_car("m/s left", "velocity", "left"),
    "vz": _in_car("m/s up", "velocity", "up"),
    "ax": _in_car("m/s2 forward, as an accelerometer reads it, without impacts", "acceleration", "ahead"),
    "ay": _in_car("m/s2 left", "acceleration", "left"),
    "az": _in_car("m/s2 up; gravity at rest", "acceleration", "up"),
    "roll_rate": _in_car("rad/s about the car's x axis", "omega", "ahead"),
    "pitch_rate": _in_car("rad/s about its y axis", "omega", "left"),
    "yaw_rate": _in_car("rad/s about its z axis", "omega", "up"),
    "slip_angle": Signal("rad from the nose to the direction of travel, positive left", _slip_angle),
    "track_index": _field("which track of the pool", "ground.course.index"),
    "distance": Signal(
        "m along the track's reference line",
        lambda r: (
            (r("ground.sample") - r("ground.course.first")) * r("ground.course.spacing") + r("ground.along")
        ),
    ),
    "offset": _field("m left of the reference line", "ground.offset"),
    "height": Signal(
        "m up to the centre of mass from the ground, a ramp or the floor of a gap",
        lambda r: r("ground.height") - r("ground.rise"),
    ),
    "heading_error": Signal("rad from the track's heading to the car's, positive left", _heading_error),
    "on_track": Signal("whether any wheel is over the road", lambda r: r("wheels.on_road").any(axis=1)),
    "throttle": _field("0 to 1, how far the engine's throttle is open", "throttle"),
    "brake": _field("0 to 1, as commanded", "controls.brake"),
    "handbrake": _field("0 to 1, as commanded or pulled automatically", "handbrake"),
    "steer": _field("-1 to 1, as commanded", "controls.steer"),
    "steer_angle": _field(
        "rad, of a wheel midway along the front axle, before any compliance", "steer_angle"
    ),
    "engine_speed": _field("rad/s; with direct drive, that of the driven wheels", "engine_speed"),
    "gear": _field("-1 for reverse, and from 1 up", "gear"),
    "wall_contact": _field("whether the car touched a wall in the last step", "hit_wall"),
    "ground_contact": _field("whether the body or a wheel's side touched the ground", "hit_ground"),
    "impact_speed": _field("m/s of the hardest such impact; 0 under `body.impact_threshold`", "impact_speed"),
    "airborne": _field("whether neither wheels nor body touch anything", "airborne"),
    "blown_up": _field("whether the step could not follow the car, which is held where it was", "blown_up"),
    "jump_charge": _field("0 to 1", "jump_charge"),
    "air_time": _field("s in the present flight; this and the next six need `[stunts]`", "air_time"),
    "air_turned": _field("rad of net roll, pitch and yaw in the present flight", "air_turned"),
    "stunt_score": _field("of a flight that ended in the last step; 0 otherwise", "stunt_score"),
    "stunt_time": _field("s in the air, in the last flight that scored", "stunt_time"),
    "stunt_distance": _field("m covered in that flight", "stunt_distance"),
    "stunt_height": _field("m of height in that flight", "stunt_height"),
    "stunt_turned": _field("rad of net roll, pitch and yaw in that flight", "stunt_turned"),
    "wheel_speed": Signal("rad/s", lambda r: r("wheels.tread_speed") / r("wheels.spec.radius")),
    "wheel_steer": Signal("rad", _wheel_steer),
    "wheel_compression": Signal("m from full droop", lambda r: np.maximum(r("wheels.compression"), 0.0)),
    "wheel_load": _field("N; 0 in the air", "wheels.load"),
    "wheel_force_x": _field("N forward along the wheel", "wheels.force_along"),
    "wheel_force_y": _field("N to the wheel's left", "wheels.force_across"),
    "wheel_slip_ratio": _field("positive when spinning; -1 when locked", "wheels.slip_ratio"),
    "wheel_slip_angle": Signal("rad, positive sliding left", lambda r: np.arctan(r("wheels.side_slip"))),
    "wheel_slip": Signal("combined slip; 1 at the tyre's peak", _wheel_slip),
    "wheel_surface": _field("position in `SURFACE_NAMES`", "wheels.surface"),
}


RACE_SIGNALS = {
    "car_contact": Signal(
        "whether the car touched another in the last step", lambda r: r("race.touched") != 0
    ),
    "cars_touched": _field("which: a bit for each car of the race, from the lowest up", "race.touched"),
    "car_impact_speed": _field(
        "m/s at which it closed on one, at most; part of `impact_speed`", "race.impact_speed"
    ),
    "slipstream": _field("from 0 in clean air to 1 on another car's tail", "race.slipstream"),
    "passes_through": _field(
        "whether it cannot touch others, as when it returns from a wreck", "race.passes_through"
    ),
}
"""Those of cars that can meet."""


def _of_trailer(name: str) -> Signal:
    field, axis = (path and f"trailer.{path}" for path in (SIGNALS[name].field, SIGNALS[name].axis))
    return Signal(f"as `{name}`", lambda read: SIGNALS[name].read(read.trailer), field, axis)


_SHARED_WITH_TRAILERS = (
    *("x", "y", "z", "roll", "pitch", "yaw", "speed", "vx", "vy", "ax", "ay", "yaw_rate", "slip_angle"),
    *("distance", "offset", "heading_error", "on_track", "wall_contact"),
    *(name for name in SIGNALS if name.startswith("wheel_") and name != "wheel_steer"),
)
TRAILER_SIGNALS = {
    "hitch_angle": _field("rad from the car's heading to the trailer's, positive left", "hitch.angle"),
    "hitch_force": Signal(
        "N on the trailer, in the car's frame: three columns",
        lambda r: np.column_stack([r.in_car("hitch.force", axis) for axis in ("ahead", "left", "up")]),
    ),
    **{f"trailer_{name}": _of_trailer(name) for name in _SHARED_WITH_TRAILERS},
}
"""Those of cars that tow."""
AMONG_PROPS = {
    "prop_contact": _field("whether the car or its trailer touched a prop in the last step", "props.touched"),
    "props_struck": _field("how many they have touched since they were placed", "props.struck"),
    "props_hit": _field("how many of those were first touched in the last step", "props.hits"),
    "cones_hit": _field("the loose cones among them", "props.cone_hits"),
    "props_awake": Signal("how many are being simulated", lambda r: r("props.slots.is_awake").sum(axis=1)),
    "props_crowded": _field("whether too many were astir for all to be, in the last step", "props.crowded"),
    "rider_off": _field("whether a motorcycle's `[rider]` has come off", "props.rider_off"),
    "joint_overload": _field("whether a joint broke or passed `reports_above` in it", "props.overloaded"),
    "joints_broken": _field("how many have broken since the car was placed", "props.broken"),
}
"""Those of cars on a track with props."""
ROUTE_SIGNALS = ("distance", "offset", "heading_error")
"""Those that cars and trailers on a terrain lack."""


@functools.cache
def _signals_of(races: bool, has_route: bool, *annexes: str) -> dict[str, Signal]:
    signals = SIGNALS | (RACE_SIGNALS if races else {}) | (TRAILER_SIGNALS if "trailer" in annexes else {})
    signals |= AMONG_PROPS if "props" in annexes else {}
    lacking = () if has_route else ROUTE_SIGNALS
    return {name: each for name, each in signals.items() if name.removeprefix("trailer_") not in lacking}


class Signals(Mapping[str, Array]):
    """A fleet's signals, each read when it is asked for, as a fresh array with one row per car.

    Args:
        fleet: The cars.
        source: Reads a field of the cars by its path; by default, as they are now.
        others: How to read further signals, by name.
    """

    def __init__(
        self,
        fleet: Fleet,
        source: Callable[[str], Array] | None = None,
        others: Mapping[str, Callable[[], Array]] | None = None,
    ) -> None:
        self._read, self._others = _Reader(fleet, source or fleet.cars.read), others or {}
        self._own = _signals_of(fleet.seating.grid > 1, fleet.ground.has_route, *fleet.cars.annexes)

    def __getitem__(self, name: str) -> Array:
        return self.pick([name])[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.pick([name])[name] if name in self else default

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (name in self._own or name in self._others)

    def __iter__(self) -> Iterator[str]:
        return iter([*self._own, *self._others])

    def __len__(self) -> int:
        return len(self._own) + len(self._others)

    def pick(self, names: Iterable[str]) -> dict[str, Array]:
        """The named signals, or all of them."""
        with np.errstate(all="ignore"):  # a diverged car reads as NaN
            return {name: self._one(name) for name in names or self}

    def props(self) -> dict[str, Array]:
        """`PROP_SIGNALS`, by car and then by prop."""
        if not (fleet := self._read.fleet).props:
            raise InputError("props() needs a track with props")
        return read_props(fleet.props, fleet.tables.origins, self._read)

    def moved_props(self) -> list[Array]:
        """For each car, those that are not where its track has them. There may be none for lack of props."""
        fleet = self._read.fleet
        return moved_props(fleet.props, fleet.tables.origins, self._read) if fleet.props else []

    def _one(self, name: str) -> Array:
        if name not in self:
            check_choice("signal", name, self)
        return self._others[name]() if name in self._others else np.array(self._own[name].read(self._read))
