"""A batch of cars and their tracks in the kernel's memory. `Simulation` and the envs both drive one."""

import copy
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError
from slipangle.physics.dynamics.contact import Contact
from slipangle.physics.ground.interface import Origin
from slipangle.physics.packing.cars import PackedCar, pack_car
from slipangle.physics.packing.checks import TuningWarning
from slipangle.physics.packing.grounds import kind_of
from slipangle.physics.packing.props import Roving
from slipangle.physics.packing.tracks import TrackTables
from slipangle.physics.packing.variants import MAX_VARIANTS, Ranges, Variants, vary
from slipangle.physics.parts import state
from slipangle.physics.parts.curves import CURVE_STEPS, CurvePoint
from slipangle.physics.parts.gearbox import Gear
from slipangle.physics.parts.handling import has_handling
from slipangle.physics.parts.kinds import joined
from slipangle.physics.parts.servo import follow_commands
from slipangle.physics.parts.suspension import probe_among_obstacles
from slipangle.physics.placing import Placement, place
from slipangle.physics.props.benches import with_bench
from slipangle.physics.props.copying import copy_among_props
from slipangle.physics.props.dolls import doll_of
from slipangle.physics.props.furnishing import BARE, Furnishing, furnish
from slipangle.physics.props.packing import PropTables, link_props, pack_props, prop_annexes
from slipangle.physics.props.throwing import link_rider
from slipangle.physics.race_step import advance_race, move_among_rivals, place_race
from slipangle.physics.races.grid import lane_values
from slipangle.physics.races.seating import Seating
from slipangle.physics.races.slots import SLOT_LENGTHS
from slipangle.physics.simd import (
    SLOT_BYTES,
    STRETCHES,
    WIDTH,
    Blocks,
    Code,
    Quad,
    Row,
    Upcoming,
    copy_block,
    pack_quads,
    pack_table,
    run_blocks,
)
from slipangle.physics.step import advance, move_alone
from slipangle.physics.terrains.loading import Grounds
from slipangle.physics.towing.packing import hitch_specs, link_towing, trailer_annexes

MAX_CARS = 2**22
MIN_PHYSICS_HZ, USUAL_PHYSICS_HZ, MAX_PHYSICS_HZ = 60, 120, 10_000
LEAST_ROAD = 1.5
"""Widths of the car. On a narrower road, the two were probably not made for each other."""
CREEP_MARGIN = 1.0
"""The creep speed over that at which the tyres' damping would just undo a motion in one step."""


def _copy_whole(length: int, source: state.CarState, world: state.World, target: state.CarState) -> None:
    copy_block(target, source, length)


def physics_rate(control_hz: int) -> int:
    """The default: the least multiple of `control_hz` that is no coarser than the usual rate."""
    return -(-USUAL_PHYSICS_HZ // control_hz) * control_hz


class Fleet:
    """`count` cars that take the given models in turn, on a pool of tracks or of terrains.

    With `ranges`, each model has `variant_count` variants, of which `refit` makes a car one. Only with
    `servo` can the cars be told to `follow`. Each `grid` cars in a row can meet.
    """

    def __init__(
        self,
        models: Sequence[Car],
        tracks: Grounds,
        count: int,
        rates: tuple[int, int],
        ranges: Ranges = (),
        variant_count: int = 1,
        servo: bool = False,
        grid: int = 1,
        furnishing: Furnishing = BARE,
    ) -> None:
        physics_hz, control_hz = rates
        if physics_hz % control_hz:
            raise InputError(f"physics_hz = {physics_hz} must be a multiple of control_hz = {control_hz}")
        numbers = {model: number for number, model in enumerate(dict.fromkeys(models))}
        self.models, self.physics_hz = tuple(numbers), physics_hz
        self.fits = [pack_car(model) for model in numbers]
        self.model_index = np.resize([numbers[model] for model in models], count)
        """Which of `models` and `fits` each car is."""
        self.count, self.period, self.ground = count, 1 / control_hz, kind_of(tracks)
        self.furnishing, rider = furnishing, self.models[0].rider
        furnished = [furnish(each, furnishing, rider) for each in tracks]
        self.stated: tuple[Any, ...] = tracks
        self.tracks = tuple(each for each, _ in furnished)
        """Those that were stated, each with every prop that a car on it may have."""
        if grid > 1 and not self.ground.has_route:
            raise InputError(f"grid = {grid} needs a track; cars on a terrain cannot meet")
        self.seating = Seating(count // grid, grid)
        self._whole: Fleet | None = None
        self.tables = self.ground.pack(tracks)
        self.wheel_count = len(self.fits[0].sheet.wheels)
        self.variant_count = variant_count if ranges else 1
        families = _families(self.models, ranges, self.variant_count)
        self.drawn = {name: np.concatenate([each.values[name] for each in families]) for name, *_ in ranges}
        """The value of each randomised setting, by `spec.first_variant` plus variant."""
        cuts = _check_alike([each.fits for each in families], 1 / physics_hz)
        self.substeps = cuts * physics_hz // control_hz
        self.dt = self.period / self.substeps
        fits = [fit for each in families for fit in each.fits]
        self.longest = max(fit.sheet.shape.length for fit in fits)
        """m, of the body of any variant."""
        self.has_handling = any(
            has_handling(each.sheet) for fit in fits for each in (fit, fit.trailer) if each
        )
        gear = state.CrawlerCar if self.models[0].crawler else state.CarState
        self.kind = joined(state.HandlingCar if self.has_handling else state.CarState, gear, self.ground.car)
        """What the physics is compiled for."""
        self._own_annexes = trailer_annexes(fits[0], self.kind)
        annexes = {**self._own_annexes, **prop_annexes(self.tracks, furnishing.obstacles)}
        if annexes and grid > 1:
            raise InputError(
                f"grid = {grid}: cars cannot race with a trailer or [rider], or among props or regions"
            )
        layout = joined(_layout(self.has_handling, servo, grid), gear, self.ground.car)
        self.cars = self.seating.blocks(layout, self.wheel_count, annexes)
        self.world = Blocks(self.ground.world, WIDTH)
        self._write_world(fits)
        self._link_stages(grid)
        specs = self._specs(fits)
        for path, by_fit in specs.items():
            self.cars.write(
                path, by_fit[0] if len(numbers) == 1 else by_fit[self.model_index * self.variant_count]
            )
        self.props = self._link_annexes(furnished)
        if ranges:
            self._link_variants(specs, len(fits))
        if self.ground.has_route:
            self._check_room()

    @property
    def ribbon(self) -> TrackTables:
        """The tables of a fleet that is on tracks."""
        return cast(TrackTables, self.tables)

    @property
    def whole(self) -> "Fleet":
        """With a row for every car, even if this fleet is `seen_from` some seats."""
        return self._whole or self

    @property
    def copier(self) -> Code:
        """A stage that takes a block of these cars, the world, and a block to copy them to."""
        kinds = state.CarState, state.World, state.CarState
        length = self.cars.stride // SLOT_BYTES
        return Code(copy_among_props, kinds) if self.props else Code(_copy_whole, kinds, (length,))

    def seen_from(self, seats: tuple[int, ...]) -> "Fleet":
        """The same cars, of which only those at these seats of each race are rows."""
        seen, seating = copy.copy(self), Seating(self.seating.races, self.seating.grid, seats)
        seen.seating, seen.count, seen.cars = seating, seating.count, seating.view(self.cars)
        seen.model_index = self.model_index.reshape(seating.races, -1)[:, seats].ravel()
        seen._whole = self
        return seen

    def follow(self, speed: ArrayLike, steer_angle: ArrayLike) -> None:
        """Which of `servo.command` the cars follow in place of pedals and steer. It may be by lane."""
        if np.any(speed) or np.any(steer_angle):
            self.world.link(
                "follow_commands", Code(follow_commands, (state.ServoCar, state.World, state.Work))
            )
        self.world.write("holds_speed", speed)
        self.world.write("holds_angle", steer_angle)

    def run(
        self, kernel: Callable[..., None], blocks: int | range, threads: int, *arguments: Any, steps: int = 1
    ) -> None:
        """`run_blocks`, for a kernel that drives these cars."""
        kernel = functools.partial(with_bench, kernel, self.cars) if self.props else kernel
        run_blocks(kernel, blocks, threads, *arguments, steps=steps)

    def _check_room(self) -> None:
        lengths, widths, _ = 2 * self.cars.read("spec.outline.half").T
        self._check_grid(lengths.max())
        roads = [(track.width_left + track.width_right).mean() for track in self.tracks]
        if min(roads) < LEAST_ROAD * widths.max():
            car, track = self.models[self.model_index[widths.argmax()]], self.tracks[np.argmin(roads)]
            warnings.warn(
                f"car {car.name!r}: it is {widths.max():.2g} m wide, and the road of {track.name!r} only "
                f"{min(roads):.2g} m; take a smaller car, such as 'f1tenth', or load the track wider",
                TuningWarning,
                stacklevel=1,
            )

    def _write_world(self, fits: Sequence[PackedCar]) -> None:
        world = self.world
        world.write("dt", self.dt)
        world.write("substeps", self.substeps)
        world.write("period", self.period)
        world.write("wheel_count", self.wheel_count)
        used = self.cars.stride // SLOT_BYTES
        if "props" in self.cars.annexes:
            used = self.cars.slots("props.slots.spec.mass")[0]
        world.write("fetched_slots", -(-used // (STRETCHES * self.substeps)))
        world.write("most_gears", max(len(fit.sheet.gearbox.ratios) for fit in fits))
        self.tables.link(world)
        x, y, z = self.tables.origins.T
        world.link("land.origins", pack_table(Origin, x=x, y=y, z=z))
        ratio, down = np.concatenate([fit.gears for fit in fits]).T
        world.link(
            "gears", pack_table(Gear, ratio=ratio, shift_down_speed=down, lower_ratio=np.roll(ratio, 1))
        )

    def _link_stages(self, grid: int) -> None:
        world, car, land = self.world, self.ground.car, self.ground.world
        for name, value in lane_values(grid).items():
            world.write(f"grid.{name}", value)
        alone = "grid.{}_alone" if grid > 1 else "{}"
        world.link(alone.format("advance"), Code(advance, (self.kind, land, Upcoming)))
        world.link(alone.format("place"), Code(place, (self.kind, land, Placement)))
        if grid > 1:
            world.write("grid.race_slot", self.cars.slots("race.passes_through"))
            world.link("advance", Code(advance_race, (car, state.World, Upcoming)))
            world.link("place", Code(place_race, (car, state.World, Placement)))
        if world.read("land.has_obstacles")[0]:
            world.link(
                "probe_among_obstacles",
                Code(probe_among_obstacles, (car, land, state.Work, self.ground.memo)),
            )
        move = move_among_rivals if grid > 1 else move_alone
        world.link("move", Code(move, (car, land, state.Work, self.ground.memo, Row[Contact])))

    def _link_annexes(self, furnished: Sequence[tuple[Any, Roving]]) -> PropTables | None:
        """Their stages go round the car's own, those of props outermost."""
        cars, worlds = self.cars, [self.world]
        if "trailer" in cars.annexes:
            worlds.append(link_towing(self.world, cars))
        if "props" not in cars.annexes:
            return None
        link_props(worlds, cars, props := pack_props(furnished, self.tables.origins, cars, self.dt))
        if rider := self.models[0].rider:
            link_rider(self.world, props.stock, doll_of(rider), rider.throw_speed)
        return props

    def _check_grid(self, longest: float) -> None:
        """Who is ahead is reckoned the short way round."""
        needed, track = (
            2 * self.seating.grid * SLOT_LENGTHS * longest,
            min(self.tracks, key=lambda each: each.length),
        )
        if self.seating.grid > 1 and track.length < needed:
            raise InputError(
                f"grid = {self.seating.grid} needs a track of {needed:.0f} m for these cars, and "
                f"{track.name!r} has {track.length:.0f} m; race fewer cars"
            )

    def _specs(self, fits: Sequence[PackedCar]) -> dict[str, NDArray[Any]]:
        """The value of each fit, by the path of its field in a car."""
        gears = np.array([len(fit.gears) for fit in fits])
        values = self._running_gear(fits)
        if issubclass(self.cars.kind, state.ServoCar):
            values |= {path: [fit.servo[path] for fit in fits] for path in fits[0].servo}
        if self.models[0].crawler:
            values |= {path: [fit.belts[path] for fit in fits] for path in fits[0].belts}
        if trailers := [fit.trailer for fit in fits if fit.trailer]:
            values |= {f"trailer.{path}": each for path, each in self._running_gear(trailers).items()}
            values |= hitch_specs([fit.coupled for fit in fits if fit.coupled])
        values["spec.first_gear_row"] = np.cumsum(gears) - gears
        values["spec.first_variant"] = np.arange(len(fits)) // self.variant_count * self.variant_count
        return {path: np.array(by_fit) for path, by_fit in (values | self._link_curves(fits)).items()}

    def _running_gear(self, fits: Sequence[PackedCar]) -> dict[str, Any]:
        """Those that a trailer has too."""
        values: dict[str, Any] = {f"spec.{name}": [fit.spec[name] for fit in fits] for name in fits[0].spec}
        values |= {f"wheels.spec.{name}": [fit.wheels[name] for fit in fits] for name in fits[0].wheels}
        if self.has_handling:
            values |= {path: [fit.handling[path] for fit in fits] for path in fits[0].handling}
        return values | {"spec.creep_speed": [CREEP_MARGIN * fit.tyre_rate * self.dt for fit in fits]}

    def _link_curves(self, fits: Sequence[PackedCar]) -> dict[str, list[int]]:
        """Give the world each distinct curve once, and return the row at which each fit's begin."""
        numbers: dict[bytes, int] = {}
        rows = {
            f"spec.{name}.first_row": [
                numbers.setdefault(fit.curves[name].tobytes(), len(numbers)) * (CURVE_STEPS + 1)
                for fit in fits
            ]
            for name in fits[0].curves
        }
        curves = np.array([np.frombuffer(curve) for curve in numbers])
        rises = np.diff(curves, append=curves[:, -1:])
        self.world.link("curves", pack_table(CurvePoint, value=curves.ravel(), rise=rises.ravel()))
        return rows

    def _link_variants(self, specs: dict[str, NDArray[Any]], total: int) -> None:
        variants = Blocks(self.cars.kind, total, self.wheel_count, self._own_annexes)
        for path, by_fit in specs.items():
            variants.write(path, by_fit)
        words = variants.words().reshape(len(self.models), self.variant_count, -1)
        varying = np.flatnonzero((words != words[:, :1]).any(axis=(0, 1)))
        if len(varying):
            slots = np.resize(varying, (-(-len(varying) // 4), 4))
            values = words[..., slots].reshape(-1, 4).view(np.float32)
            self.world.write("varying_quads", len(slots))
            self.world.link("varying_slots", pack_quads(state.Slots, slots))
            self.world.link("variants", pack_quads(Quad, values))


def _layout(has_handling: bool, servo: bool, grid: int) -> type[state.CarState]:
    """The least kind of car that serves."""
    if has_handling:
        return state.HandlingRaceCar if grid > 1 else state.HandlingCar
    return state.RaceCar if grid > 1 else state.ServoCar if servo else state.CarState


def _families(models: Sequence[Car], ranges: Ranges, count: int) -> list[Variants]:
    if not ranges:
        return [Variants([pack_car(model)], {}) for model in models]
    if len(models) * count > MAX_VARIANTS:
        raise InputError(
            f"num_variants = {count} for each of {len(models)} cars is over {MAX_VARIANTS:,} in all"
        )
    return [vary(model, ranges, count) for model in models]


def _check_alike(families: Sequence[Sequence[PackedCar]], step: float) -> int:
    """Refuse a mix of cars that differ in what a block shares, and return their substeps."""
    substeps = [max(fit.substeps(step) for fit in family) for family in families]
    shared = [
        (
            fit.sheet.car.name,
            {
                "running gear": "tracks" if fit.sheet.car.crawler else "wheels",
                "[rider]": fit.sheet.car.rider and fit.sheet.car.rider.model_dump(),
                "wheel count": len(fit.sheet.wheels),
                "pairing of wheels into axles": [wheel.twin for wheel in fit.sheet.wheels],
                "count of trailer wheels": len(fit.trailer.sheet.wheels) if fit.trailer else 0,
                "substeps (a higher physics_hz evens them out)": cuts,
            },
        )
        for family, cuts in zip(families, substeps, strict=True)
        for fit in family
    ]
    first, wanted = shared[0]
    for other, values in shared:
        for name, value in values.items():
            if value != wanted[name]:
                raise InputError(
                    f"car: the cars of one batch must have the same {name}, but {first!r} has "
                    f"{wanted[name]} and {other!r} has {value}"
                )
    return substeps[0]
