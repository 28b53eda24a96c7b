"""A batch of cars and their tracks in the kernel's memory. `Simulation` and the envs both drive one."""

from collections.abc import Sequence

import numpy as np

from slipangle.physics.cars.car import Car
from slipangle.physics.cars.fitting import Fit, fit_car
from slipangle.physics.errors import InputError
from slipangle.physics.parts import state
from slipangle.physics.parts.curves import CURVE_STEPS, CurvePoint
from slipangle.physics.simd import Blocks, pack_table
from slipangle.physics.tracks.ribbon import pack_ribbon
from slipangle.physics.tracks.track import Track

MAX_CARS = 2**22
MIN_PHYSICS_HZ, MAX_PHYSICS_HZ = 60, 10_000
CREEP_MARGIN = 1.0
"""The creep speed over that at which the tyres' damping would just undo a motion in one step."""


class Fleet:
    """`count` cars that take the given models in turn, on a pool of tracks."""

    def __init__(
        self, models: Sequence[Car], tracks: tuple[Track, ...], count: int, physics_hz: int, control_hz: int
    ) -> None:
        if physics_hz % control_hz:
            raise InputError(f"physics_hz = {physics_hz} must be a multiple of control_hz = {control_hz}")
        numbers = {model: number for number, model in enumerate(dict.fromkeys(models))}
        self.models, self.physics_hz = tuple(numbers), physics_hz
        self.fits = [fit_car(model) for model in numbers]
        self.fit_index = np.resize([numbers[model] for model in models], count)
        """Which of `models` and `fits` each car is."""
        self.count, self.tracks, self.period = count, tracks, 1 / control_hz
        self.ribbon = pack_ribbon(tracks)
        self.wheel_count = len(self.fits[0].sheet.wheels)
        cuts = _check_alike(self.fits, 1 / physics_hz)
        self.substeps = cuts * physics_hz // control_hz
        self.dt = self.period / self.substeps
        self.cars = Blocks(state.Car, count, self.wheel_count)
        self.world = Blocks(state.World)
        self._write_world()
        self._write_specs()

    def _write_world(self) -> None:
        world, fits = self.world, self.fits
        world.write("dt", self.dt)
        world.write("substeps", self.substeps)
        world.write("wheel_count", self.wheel_count)
        world.write("most_gears", max(fit.spec["top_gear"] for fit in fits))
        world.link("samples", self.ribbon.samples)
        world.link("courses", self.ribbon.courses)
        world.link("patches", self.ribbon.patches)
        world.write("has_patches", any(track.patches for track in self.tracks))
        for name in fits[0].optional_parts():
            world.write(f"has_{name}", any(fit.optional_parts()[name] for fit in fits))
        curves = np.array([curve for fit in fits for curve in fit.curves.values()])
        rises = np.diff(curves, append=curves[:, -1:])
        world.link("curves", pack_table(CurvePoint, value=curves.ravel(), rise=rises.ravel()))
        ratio, down = np.concatenate([fit.gears for fit in fits]).T
        world.link(
            "gears", pack_table(state.Gear, ratio=ratio, shift_down_speed=down, lower_ratio=np.roll(ratio, 1))
        )

    def _write_specs(self) -> None:
        fits, gears = self.fits, np.array([len(fit.gears) for fit in self.fits])
        values = {f"spec.{name}": [fit.spec[name] for fit in fits] for name in fits[0].spec}
        values |= {f"wheels.spec.{name}": [fit.wheels[name] for fit in fits] for name in fits[0].wheels}
        values["spec.creep_speed"] = [CREEP_MARGIN * fit.tyre_rate() * self.dt for fit in fits]
        values["spec.first_gear_row"] = list(np.cumsum(gears) - gears)
        for place, name in enumerate(fits[0].curves):
            curve = np.arange(len(fits)) * len(fits[0].curves) + place
            values[f"spec.{name}.first_row"] = list(curve * (CURVE_STEPS + 1))
        for path, by_fit in values.items():
            self.cars.write(path, by_fit[0] if len(fits) == 1 else np.array(by_fit)[self.fit_index])


def _check_alike(fits: Sequence[Fit], step: float) -> int:
    """Refuse a mix of cars that differ in what a block shares, and return their substeps."""
    shared = [
        {
            "wheel count": len(fit.sheet.wheels),
            "pairing of wheels into axles": fit.wheels["twin"].tolist(),
            "substeps (a higher physics_hz evens them out)": fit.substeps(step),
        }
        for fit in fits
    ]
    for fit, values in zip(fits, shared, strict=True):
        for name, value in values.items():
            if value != shared[0][name]:
                raise InputError(
                    f"car: the cars of one batch must have the same {name}, but {fits[0].sheet.name!r} has "
                    f"{shared[0][name]} and {fit.sheet.name!r} has {value}"
                )
    return fits[0].substeps(step)
