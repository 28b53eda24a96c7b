"""Batched 3D car physics on a ribbon of road or open terrain. It knows nothing of rewards or Gymnasium."""

from typing import TYPE_CHECKING, Any

from slipangle.physics.cars.car import Car, Trailer
from slipangle.physics.common.errors import InputError, MissingExtraError
from slipangle.physics.lines.line import RacingLine, racing_line
from slipangle.physics.packing.checks import TuningWarning, load_car
from slipangle.physics.simulation import Simulation
from slipangle.physics.snapshots import Snapshot
from slipangle.physics.terrains.generating import flat_terrain, generate_terrain
from slipangle.physics.terrains.loading import load_terrain
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks import (
    SURFACE_NAMES,
    Joint,
    Patch,
    Prop,
    Region,
    Track,
    generate_circuit,
    generate_drift_course,
    generate_stunt_course,
    load_track,
    make_track,
    proving_ground,
)

if TYPE_CHECKING:
    from slipangle.physics.fitting.fit import fit_car
    from slipangle.physics.fitting.result import CarFit

__all__ = [
    "SURFACE_NAMES",
    "Car",
    "CarFit",
    "InputError",
    "Joint",
    "MissingExtraError",
    "Patch",
    "Prop",
    "RacingLine",
    "Region",
    "Simulation",
    "Snapshot",
    "Terrain",
    "Track",
    "Trailer",
    "TuningWarning",
    "fit_car",
    "flat_terrain",
    "generate_circuit",
    "generate_drift_course",
    "generate_stunt_course",
    "generate_terrain",
    "load_car",
    "load_terrain",
    "load_track",
    "make_track",
    "proving_ground",
    "racing_line",
]


def __getattr__(name: str) -> Any:
    """The fitting is loaded only by those who use it."""
    if name not in ("CarFit", "fit_car"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from slipangle.physics.fitting import fit

    return getattr(fit, name)
