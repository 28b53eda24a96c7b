"""What the renderer is told about a car and its race at one moment. It never sees the simulation itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from slipangle.physics.cars.trailers import Coupled
from slipangle.physics.common.errors import InputError
from slipangle.physics.common.settings import Settings
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.parts.bodywork import body_centre
from slipangle.physics.props.reading import MOVED
from slipangle.physics.tracks.track import Floats

CarSignals = Mapping[str, NDArray[np.float64]]
"""One car's row of `telemetry()`: a 0-d array per signal, or one value per wheel or axis."""

POSE_SIGNALS = ("time", "x", "y", "z", "roll", "pitch", "yaw", "wheel_steer", "wheel_compression")
"""All that a ghost needs."""
DRAWN_SIGNALS = (
    *POSE_SIGNALS,
    *("speed", "vx", "vy", "vz", "distance", "offset", "track_index", "airborne", "air_time", "jump_charge"),
    *("throttle", "brake", "steer", "engine_speed", "gear", "slip_angle", "air_turned"),
    *("wheel_load", "wheel_slip", "wheel_surface", "wheel_speed"),
)
"""What a picture needs, besides the task's own signals. On a terrain it does without those of a route."""
GOAL_SIGNALS = ("goal", "goal_radius", "goal_heading", "goal_length", "goal_width")
"""Those of a task on a terrain that place its goal. A ring has the radius, and a bay the last three."""
STANDING_SIGNALS = (
    *("position", "gap_to_leader", "laps", "has_finished", "finish_time", "start_to_line"),
    *("wrecks", "is_wrecked", "passes_through"),
)
"""What it needs of each car of a race too."""
TOWED_SIGNALS = tuple(
    f"trailer_{name}"
    for name in (
        *("x", "y", "z", "roll", "pitch", "yaw", "speed"),
        *("wheel_compression", "wheel_load", "wheel_slip", "wheel_surface", "wheel_speed"),
    )
)
"""And of a trailer."""
DEBUG_SIGNALS = ("wheel_force_x", "wheel_force_y")
MAX_GHOSTS = 1024


class RenderOptions(Settings):
    camera: Literal["follow", "overhead", "track"] = Field(
        "follow", description="from above and behind the car, from straight above it, or the whole track"
    )
    ghosts: int = Field(
        0, ge=0, le=MAX_GHOSTS, description="the most other cars of the batch to show, if on the same track"
    )
    hud: bool = Field(True, description="instruments, scores, the minimap and the side view")
    debug: bool = Field(
        False, description="wheel probes, tyre forces, the body's outline, the sensors and the camera"
    )
    seat: int | None = Field(
        None, ge=0, description="the car of a race to look at, from 0; by default the row's own"
    )


def check_seat(seat: int | None, grid: int) -> None:
    if seat is not None and seat >= grid:
        cars = f"the race has cars 0 to {grid - 1}" if grid > 1 else "there is no race, and only car 0"
        raise InputError(f"seat = {seat} is no car: {cars}")


@dataclass(frozen=True, eq=False)
class CarShape:
    """A car's geometry in metres, in its own frame: from the centre of mass, x forward, y left, z up.

    Recordings store these fields, so a new one needs a default.
    """

    body_centre: tuple[float, float, float]
    body_size: tuple[float, float, float]
    """Length, width and height of the body's box."""
    wheel_positions: Floats
    """(wheels, 3) hubs at rest."""
    wheel_radii: Floats
    wheel_widths: Floats
    max_rpm: float
    wheel_sags: tuple[float, ...] = (0.0,)
    """How far each hub hangs below its place at rest, at full droop."""
    travel: float = 0.0
    """From full droop to the bump stop."""
    weight: float = 10_000.0
    """N."""
    kind: str = ""
    """What it is drawn as, where its proportions do not tell."""
    coupling: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Of a trailer."""
    trailer: "CarShape | None" = None


class Ghost(NamedTuple):
    """Another car on the same track."""

    shape: CarShape
    signals: CarSignals


class Entrant(NamedTuple):
    """A car of a race."""

    shape: CarShape
    signals: CarSignals
    seat: int
    driver: str


class Race(NamedTuple):
    cars: tuple[Entrant, ...]
    """By seat."""
    laps: int
    max_wrecks: int | None = None

    @property
    def standings(self) -> list[Entrant]:
        return sorted(self.cars, key=lambda car: float(car.signals["position"]))

    def is_out(self, car: Entrant) -> bool:
        return self.max_wrecks is not None and bool(car.signals["wrecks"] >= self.max_wrecks)


@dataclass(frozen=True)
class Scene:
    """The renderer keeps a scene until the next, so its arrays must not be written to."""

    track: Any
    """A `Track` or a `Terrain`."""
    shape: CarShape
    signals: CarSignals
    ghosts: tuple[Ghost, ...] = ()
    sensors: Mapping[str, Floats] = field(default_factory=dict)
    """(n, 3) points in the world for the debug overlay, by name. Those of `range_ends` get lines."""
    race: Race | None = None
    seat: int = 0
    """Which car of the race `shape` and `signals` are of."""
    picture: NDArray[np.uint8] | None = None
    """(height, width, 3), what that car's camera sees, for the debug overlay."""
    props: NDArray[Any] = field(default_factory=lambda: np.empty(0, MOVED))
    """Those that are not where the track has them."""

    @property
    def cars(self) -> "tuple[Scene | Ghost, ...]":
        return self, *self.ghosts

    @property
    def rivals(self) -> list[Entrant]:
        return [car for car in self.race.cars if car.seat != self.seat] if self.race else []

    def seen_from(self, seat: int | None) -> "Scene":
        """The same moment, about another car of the race."""
        if seat is None or seat == self.seat:
            return self
        check_seat(seat, len(cars := self.race.cars if self.race else ()) or 1)
        car = cars[seat]
        return replace(self, shape=car.shape, signals=car.signals, sensors={}, seat=seat, picture=None)


def car_shape(fit: PackedCar) -> CarShape:
    wheels, shape = fit.wheels, fit.sheet.shape
    sag = wheels["static_load"] / wheels["spring"]
    return CarShape(
        body_centre=body_centre(fit.sheet),
        body_size=(shape.length, shape.width, shape.height - shape.clearance),
        wheel_positions=wheels["droop"] + np.outer(sag + wheels["radius"], [0, 0, 1]),
        wheel_radii=wheels["radius"],
        wheel_widths=np.array([wheel.width for wheel in fit.sheet.wheels]),
        max_rpm=fit.sheet.engine.max_rpm,
        wheel_sags=tuple(sag.tolist()),
        travel=fit.sheet.travel,
        weight=float(wheels["static_load"].sum()),
        kind=_kind_of(fit),
        trailer=_trailer_shape(fit.trailer, fit.coupled) if fit.trailer and fit.coupled else None,
    )


def _kind_of(fit: PackedCar) -> str:
    """A hitch that lies well within the body is a tractor's."""
    car = fit.sheet.car
    behind = car.hitch.behind if car.hitch else None
    is_tractor = behind is not None and behind <= 0 and fit.sheet.shape.length > 5.0
    return "crawler" if car.crawler else "tractor" if is_tractor else ""


def _trailer_shape(fit: PackedCar, coupled: Coupled) -> CarShape:
    kind = "caravan" if coupled.settings.coupling.kind == "ball" else "semi"
    return replace(car_shape(fit), kind=kind, coupling=coupled.coupling)
