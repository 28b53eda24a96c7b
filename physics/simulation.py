"""The batched physics without a task, for control and vehicle-dynamics work."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.physics.cars.loading import CarSource, TrailerSource
from slipangle.physics.common.errors import (
    InputError,
    check_indices,
    check_integer,
    check_numbers,
    check_rows,
)
from slipangle.physics.fleet import MAX_CARS, MAX_PHYSICS_HZ, MIN_PHYSICS_HZ, Fleet, physics_rate
from slipangle.physics.packing.checks import load_cars
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.placing import (
    ANGLES,
    MAX_SPEED,
    Placement,
    check_between_walls,
    checked_places,
    on_terrains,
)
from slipangle.physics.props.furnishing import Furnishing
from slipangle.physics.races.grid import MAX_GRID
from slipangle.physics.simd import MAX_THREADS, NEGLIGIBLE, WIDTH, Blocks, call, kernel, only, run_blocks
from slipangle.physics.snapshots import Snapshot, StateKeeper
from slipangle.physics.telemetry import Signals
from slipangle.physics.terrains.loading import GroundSource, load_grounds
from slipangle.physics.tracks.track import check_flag

CALL_STEPS = 500_000
"""Physics steps per thread in one call of the kernel. Ctrl-C is heard between calls."""
REPLACED = {"speed": ("throttle", "brake"), "steer_angle": ("steer",)}


@kernel
def place_cars(
    cars: Blocks[CarState], world: Blocks[World], where: Blocks[Placement], start: int, stop: int
) -> None:
    for index in range(start, stop):
        call(world[0].place, cars[index], world[0], where[index])


@kernel
def step_cars(cars: Blocks[CarState], world: Blocks[World], steps: int, start: int, stop: int) -> None:
    for index in range(start, stop):
        for step in range(1, steps + 1):
            upcoming = only(cars[min(index + (step == steps), stop - 1)])
            call(world[0].advance, cars[index], world[0], upcoming)


def _refuse(instead: str, **given: ArrayLike | None) -> None:
    if stated := [name for name, value in given.items() if value is not None]:
        raise InputError(f"{stated[0]} is for {instead}")


class Simulation:
    """A batch of cars. Each starts at rest on the first track: on its line or grid, or mid-terrain.

    Wherever a method takes a value per car, one value serves them all.

    Args:
        car: A preset name, a TOML file, a dict or a `Car`; or a list of them, which the cars take in turn.
        track: A built-in name, a file, an array of points, a `Track` or a `Terrain`; or a list of them.
        num_cars: By default, one for each entry of `car`, or one race.
        trailer: A preset name, a TOML file, a dict or a `Trailer`, for every car to tow.
        grid: From 2 to 16, so many cars in a row race, and can touch: 0 to `grid` - 1, and so on.
        loose_cones: Whether the cones of a cone map can be knocked over. In a race they cannot.
        control_hz: Calls of `step` per simulated second.
        physics_hz: A multiple of `control_hz`; by default the least from 120 up. A stiff car cuts it further.
        threads: The most that a step uses. Results are the same for any number.
    """

    def __init__(
        self,
        car: CarSource | Sequence[CarSource] = "roadster",
        track: GroundSource | Sequence[GroundSource] = "proving-ground",
        num_cars: int | None = None,
        *,
        trailer: TrailerSource | None = None,
        grid: int = 1,
        loose_cones: bool = True,
        control_hz: int = 20,
        physics_hz: int | None = None,
        threads: int = 1,
    ) -> None:
        self.cars = load_cars(car, trailer)
        self.tracks: tuple[Any, ...] = load_grounds(track)
        self.grid = check_integer("grid", grid, 1, MAX_GRID)
        count = -(-len(self.cars) // self.grid) * self.grid if num_cars is None else num_cars
        self.num_cars = check_integer("num_cars", count, len(self.cars), MAX_CARS)
        if self.num_cars % self.grid:
            raise InputError(f"num_cars = {count} must be a multiple of grid = {grid}, to make whole races")
        control_hz = check_integer("control_hz", control_hz, 1, MAX_PHYSICS_HZ)
        physics_hz = physics_rate(control_hz) if physics_hz is None else physics_hz
        physics_hz = check_integer("physics_hz", physics_hz, MIN_PHYSICS_HZ, MAX_PHYSICS_HZ)
        self._threads = check_integer("threads", threads, 1, MAX_THREADS)
        check_flag("loose_cones", loose_cones)
        rates, added = (physics_hz, control_hz), Furnishing(loose_cones and self.grid == 1)
        self._fleet = Fleet(
            self.cars, self.tracks, self.num_cars, rates, servo=True, grid=self.grid, furnishing=added
        )
        self._states, self._follows = StateKeeper(self._fleet), (False, False)
        self.place()

    @property
    def dt(self) -> float:
        """s that one `step` covers."""
        return self._fleet.period

    def place(
        self,
        rows: ArrayLike | None = None,
        *,
        track: ArrayLike = 0,
        distance: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        height: ArrayLike = 0.0,
        heading: ArrayLike = 0.0,
        roll: ArrayLike = 0.0,
        pitch: ArrayLike = 0.0,
        speed: ArrayLike = 0.0,
        velocity: ArrayLike = (0.0, 0.0, 0.0),
        angular_velocity: ArrayLike = (0.0, 0.0, 0.0),
        hitch_angle: ArrayLike = 0.0,
    ) -> None:
        """Start cars afresh, on their springs, with their wheels rolling and a gear to suit.

        Args:
            rows: Indices or a mask of the cars to place; all by default. Values are given for these cars.
            track: Position in `tracks`.
            distance: m along the reference line. By default the start line, or the car's slot on the grid.
            offset: m to the left of it. By default zero, or that of the slot.
            x: m on a terrain, in place of those two. By default its middle.
            y: Likewise.
            height: m of air under the lowest point of the car.
            heading: rad to the left of the track's direction, or on a terrain of the x axis.
            roll: rad from the ground.
            pitch: rad from the ground, positive nose down.
            speed: m/s along the nose.
            velocity: m/s in the car's frame, added to `speed`.
            angular_velocity: rad/s in the car's frame.
            hitch_angle: rad from the car's heading to its trailer's, positive left; at most to the stop.
        """
        chosen = check_rows(rows, self.num_cars)
        given: dict[str, Any] = {"distance": distance, "offset": offset}
        of_slot = [
            name for name, value in given.items() if value is None and distance is None and self.grid > 1
        ]
        given = {name: 0.0 if value is None else value for name, value in given.items()} | {"height": height}
        given |= {"roll": roll, "pitch": pitch, "heading": heading}
        given |= {"speed": speed, "velocity": velocity, "angular_velocity": angular_velocity}
        values: dict[str, Any] = checked_places(given, len(chosen))
        values["track"] = check_indices("track", track, (len(chosen),), len(self.tracks))
        if self._fleet.ground.has_route:
            _refuse("a terrain; on a track give distance and offset", x=x, y=y)
            for index in np.unique(values["track"]):
                on_it = values["track"] == index
                check_between_walls(self.tracks[index], values["distance"][on_it], values["offset"][on_it])
        else:
            _refuse("a track; on a terrain give x and y", distance=distance, offset=offset)
            values |= on_terrains(self.tracks, values["track"], x, y)
        self._aim_trailers(check_numbers("hitch_angle", hitch_angle, (len(chosen),)), chosen)
        values["angles"] = np.column_stack([values.pop(name) for name in ANGLES])
        values["omega"], values["chosen"] = values.pop("angular_velocity"), True
        fleet, placement = self._fleet, self._fleet.seating.blocks(Placement)
        for name, value in (values | dict.fromkeys(of_slot, np.nan)).items():
            placement.write(name, value, chosen)
        run_blocks(place_cars, len(fleet.cars), self._threads, fleet.cars, fleet.world, placement)

    def step(
        self,
        throttle: ArrayLike = 0.0,
        brake: ArrayLike = 0.0,
        steer: ArrayLike = 0.0,
        *,
        speed: ArrayLike | None = None,
        steer_angle: ArrayLike | None = None,
        handbrake: ArrayLike = 0.0,
        jump: ArrayLike = 0.0,
        roll: ArrayLike = 0.0,
        shift: ArrayLike = 0.0,
        steps: int = 1,
    ) -> None:
        """Hold the controls for `steps` times `dt`. Values out of range are clipped.

        Args:
            throttle: Up to 1. Below zero it reverses once the car has stopped, and coasts until then.
            brake: 0 to 1.
            steer: -1 to 1, positive left, as a share of `steering.max_angle` at this speed.
            speed: m/s, negative in reverse, which a controller follows in place of `throttle` and `brake`.
            steer_angle: rad at the road wheels, in place of `steer`, up to the full lock at any speed.
            handbrake: 0 to 1.
            jump: 0 to 1. It charges above zero, and fires at zero.
            roll: -1 to 1, in the air; positive lifts the left side.
            shift: With a manual gearbox, passing 0.5 shifts up and passing -0.5 shifts down.
            steps: How many control steps to take.
        """
        steps = check_integer("steps", steps, 1, 2**30)
        given = {"throttle": throttle, "brake": brake, "steer": steer, "handbrake": handbrake}
        given |= {"jump": jump, "roll": roll, "shift": shift}
        controls = {name: check_numbers(name, value, (self.num_cars,)) for name, value in given.items()}
        self._command(controls, speed=speed, steer_angle=steer_angle)
        for name, value in controls.items():
            self._fleet.cars.write(
                f"controls.{name}", np.clip(value, 0 if name in ("brake", "handbrake", "jump") else -1, 1)
            )
        self._advance(steps)

    def apply_impulse(self, impulse: ArrayLike, point: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        """Strike the cars.

        Args:
            impulse: N s, in the world frame.
            point: Where it acts: m from the centre of mass, in the car's frame.
        """
        cars, shape = self._fleet.cars, (self.num_cars, 3)
        impulse, point = check_numbers("impulse", impulse, shape), check_numbers("point", point, shape)
        axes = np.stack([cars.read(axis) for axis in ("ahead", "left", "up")], axis=2)
        twist = np.cross(point, np.einsum("nij,ni->nj", axes, impulse))
        changes = {
            "velocity": impulse / cars.read("spec.mass")[:, None],
            "momentum": np.einsum("nij,nj->ni", axes, twist),
            "omega": np.einsum("nij,nj->ni", axes, twist / cars.read("spec.inertia")),
        }
        if max(np.abs(changes["velocity"]).max(), np.abs(changes["omega"]).max()) > MAX_SPEED:
            peak = np.abs(impulse).max()
            raise InputError(f"impulse = {peak:g} must change speed by at most {MAX_SPEED:g} m/s and rad/s")
        for name, change in changes.items():
            cars.write(name, cars.read(name) + change)

    def telemetry(self, *names: str) -> dict[str, NDArray[Any]]:
        """The named signals, or all of them: a fresh array each, by car, then by wheel for `wheel_*`."""
        return Signals(self._fleet).pick(names)

    def props(self) -> dict[str, NDArray[Any]]:
        """Where each car's props are and what befalls them: a fresh array each, by car and then by prop."""
        return Signals(self._fleet).props()

    def get_state(self, rows: ArrayLike | None = None) -> Snapshot:
        """A copy of the state of all cars, or of `rows`, which must be whole races."""
        return self._states.take(rows)

    def set_state(self, snapshot: Snapshot, rows: ArrayLike | None = None) -> None:
        """Put all cars, or `rows`, in a state from like cars, tracks and rates. One race serves them all."""
        self._states.restore(snapshot, rows)

    def _aim_trailers(self, angles: NDArray[np.float64], rows: NDArray[np.intp]) -> None:
        if "hitch" in self._fleet.cars.annexes:
            self._fleet.cars.write("hitch.command.angle", np.clip(angles, -np.pi, np.pi), rows)
        elif angles.any():
            raise InputError("hitch_angle needs a trailer")

    def _command(self, controls: dict[str, NDArray[Any]], **given: ArrayLike | None) -> None:
        """Hand the servo what is given. `controls` then show a steering angle as a share of the lock."""
        cars, shape = self._fleet.cars, (self.num_cars,)
        commands = {
            name: check_numbers(name, each, shape) for name, each in given.items() if each is not None
        }
        for name in commands:
            for other in REPLACED[name]:
                if controls[other].any():
                    raise InputError(f"{name} stands in place of {other}; give one or the other")
        if (follows := ("speed" in commands, "steer_angle" in commands)) != self._follows:
            self._fleet.follow(*follows)
            self._follows = follows
        for name, value in commands.items():
            cars.write(f"servo.command.{name}", np.clip(value, -MAX_SPEED, MAX_SPEED))
        if "steer_angle" in commands:
            lock = np.maximum(cars.read("servo.spec.lock"), NEGLIGIBLE)
            controls["steer"] = np.clip(commands["steer_angle"], -lock, lock) / lock

    def _advance(self, steps: int) -> None:
        """All cars take a few steps before any takes more, so an interrupt finds them at one time."""
        fleet, threads, total = self._fleet, self._threads, len(self._fleet.cars)
        room = max(CALL_STEPS // (WIDTH * fleet.substeps), 1)
        stride, width = max(room // -(-total // threads), 1), room * threads
        for done in range(0, steps, stride):
            count = min(stride, steps - done)
            for first in range(0, total, width):
                blocks = range(first, min(first + width, total))
                fleet.run(step_cars, blocks, threads, fleet.cars, fleet.world, count, steps=count)
