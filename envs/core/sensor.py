"""What a sensor is."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import DTypeLike, NDArray

from slipangle.envs.core.arrays import full_range, tamed
from slipangle.envs.core.entries import Nominal, described
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.settings import SENSORS, EnvSettings, is_built_in
from slipangle.envs.core.task import Task
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, blaming, shown
from slipangle.physics.common.settings import Settings
from slipangle.physics.fleet import Fleet
from slipangle.physics.packing.grounds import RIBBON, GroundKind
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Block, Blocks, Code, FormulaError, Lanes, Matrix, Row, Vec3, lanes
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.track import Floats, Track

MAX_OBSERVATIONS = 2304
"""Entries in the row of an observation."""
MAX_ARRAY = 4096
"""Values of a sensor with a shape. Its formula is unrolled, and compiles in a few ms for each."""
MAX_READING = 7424
"""Values that a `Finisher` may take: enough for the camera's poses of 1,024 props."""
STATE = "state"
"""The key of the row, in an observation that is a dict."""


class Viewpoint(NamedTuple):
    """One car, for drawing where its sensors look."""

    track: Any
    wheelbase: float
    signals: Mapping[str, Any]
    readings: NDArray[np.float32]
    rear_axle: tuple[float, float, float]
    """The ground under its middle, in the car's frame."""


class Finisher(Protocol):
    """Makes the array of a sensor with a shape, from what its formula reads."""

    width: int
    """The values that the formula gives."""
    box: "Box[Any]"

    def __call__(self, readings: Matrix, rows: NDArray[np.intp], threads: int) -> NDArray[Any]:
        """A fresh array with a row for each of the readings, of which only `rows` need be set."""


class Converter:
    """The `Finisher` of a sensor whose formula gives the array itself."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.width, self.box = math.prod(shape), full_range(shape, dtype)

    def __call__(self, readings: Matrix, rows: NDArray[np.intp], threads: int) -> NDArray[Any]:
        return tamed(readings, self.box.dtype).reshape(len(readings), *self.box.shape)


class Sensor(Settings):
    """Subclass this with a `name`, `entries` or a `shape`, and `read`; then call `register_sensor`.

    Annotated attributes are its settings, which an env takes as a dict under the sensor's name. Where
    `entries` or `shape` depends on them, make it a property.
    """

    name: ClassVar[str]
    entries: ClassVar[tuple[str, ...]] = ()
    """The names of its values in the row of float32, which are clipped to -5..5. `Entry` adds a unit."""
    shape: ClassVar[tuple[int, ...]] = ()
    """In place of `entries`: the sensor is an array of its own, and the observation a dict."""
    dtype: ClassVar[DTypeLike] = np.float32
    """Of that array."""
    key: ClassVar[str] = ""
    """Of that array in the observation, if not the sensor's name."""
    is_implied: ClassVar[bool] = False
    """Whether giving its settings mounts it, without a place in `sensors`."""
    grounds: ClassVar[tuple[type, ...]] = (Track, Terrain)
    """Those that it can read."""

    def read(self, now: Now) -> Iterable[Any]:
        """The formula: one value for each entry, or nested lists in the sensor's shape."""
        raise NotImplementedError

    def names(self, rig: Rig) -> tuple[str, ...]:
        """`entries`, for a sensor whose entries depend on the env."""
        return tuple(self.entries)

    def code(self, rig: Rig) -> Code:
        """The stage. A sensor that loops gives a routine here, in place of `read`."""
        return rig.code(_read, (Block, Row[Lanes]), self)

    def numbers(self, fleet: Fleet) -> Blocks[Any] | None:
        """A block of its own, for that routine."""
        return None

    def finisher(self, fleet: Fleet) -> Finisher:
        """Only for a sensor with a shape."""
        if math.prod(self.shape) > MAX_ARRAY:
            most = f"a tuple of 1 to {MAX_ARRAY:,} values in all"
            raise InputError(f"{type(self).__name__}.shape = {shown(self.shape)} must be {most}")
        return Converter(self.shape, self.dtype)

    def points(self, view: Viewpoint) -> dict[str, Floats]:
        """Where in the world it looks, as (n, 3) points by their name in a `Scene`."""
        return {}


S = TypeVar("S", bound=type[Sensor])


def register_sensor(sensor: S) -> S:
    """Let `sensors=` name a subclass of `Sensor`, in every task. It can be used as a class decorator."""
    if not (isinstance(sensor, type) and issubclass(sensor, Sensor)):
        raise InputError(f"sensor = {shown(sensor)} must be a subclass of Sensor")
    name = getattr(sensor, "name", None)
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(f'{sensor.__name__} must have a name of one word: write name = "my_sensor" in it')
    if name == STATE or name in EnvSettings.model_fields or (name in SENSORS and is_built_in(SENSORS[name])):
        raise InputError(f"{sensor.__name__}.name = {name!r} is taken; choose another")
    SENSORS[name] = sensor
    return sensor


def row_scales(task: Task, settings: EnvSettings, car: Car) -> list[dict[str, Any]]:
    """Each entry of the sensors' row, `described` for a car."""
    nominal = Nominal(car)
    rig = Rig.of(task, settings, len(nominal.fit.sheet.wheels))
    sensors = map(settings.sensor, settings.sensors)
    return [described(entry, nominal, f"{each.name}.") for each in sensors for entry in each.names(rig)]


def routine_code(function: Any, numbers: type[Block] = Block, ground: GroundKind = RIBBON) -> Code:
    """For `Sensor.code`, from `function(car, world, episode, numbers, columns)`."""
    return Code(function, (ground.car, ground.world, Episode, numbers, Row[Lanes]))


def _read(
    rig: Rig, sensor: Sensor, car: CarState, world: World, episode: Episode, _: Block, columns: Row[Lanes]
) -> None:
    now, read = rig.now(car, world, episode, sensor.name), f"{type(sensor).__name__}.read"
    wanted, values = tuple(sensor.shape) or (len(sensor.names(rig)),), _nested(sensor.read(now))
    if values.shape != wanted:
        fix = f"nested lists of shape {wanted}" if sensor.shape else f"a list of {wanted[0]}, one per entry"
        raise FormulaError(f"{read} gives {_described(values.shape)}; it must give {fix}")
    with blaming(read, FormulaError):
        columns.put(0, map(lanes, values.flat))


def _nested(values: Any) -> NDArray[Any]:
    def listed(value: Any) -> Any:
        value = value.axes if isinstance(value, Vec3) else value
        is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        return [*map(listed, value)] if is_list else value

    return np.array(listed(values), object)


def _described(shape: tuple[int, ...]) -> str:
    if not shape:
        return "no list"
    return f"{math.prod(shape)} values" + (f" in shape {shape}" if len(shape) > 1 else "")
