"""The changing state of a fleet, by field name, and the checks that it returns to a like fleet."""

import hashlib
import warnings
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from slipangle.physics.errors import InputError, shown
from slipangle.physics.fleet import Fleet

FORMAT_VERSION = 1
PHYSICS_REVISION = 1
"""Goes up with any released change to the kernel that alters a trajectory."""


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """All that is needed to replay a batch exactly. It holds copies, and can be pickled."""

    fields: dict[str, NDArray[Any]]
    setup: dict[str, str]
    """Digests of what the state belongs to."""
    format_version: int = FORMAT_VERSION
    physics_revision: int = PHYSICS_REVISION


def _digest(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]


def describe_setup(fleet: Fleet) -> dict[str, str]:
    sheets = (repr(vars(fit.sheet) | {"name": ""}).encode() for fit in fleet.fits)
    return {
        "number of cars": str(fleet.count),
        "car": _digest(*sheets, fleet.fit_index.astype("<i8").tobytes()),
        "track": _digest(
            fleet.ribbon.samples.tobytes(), fleet.ribbon.courses.tobytes(), fleet.ribbon.patches.tobytes()
        ),
        "control rate and substeps": f"{1 / fleet.period:g} Hz, {fleet.substeps}",
    }


def _state_paths(fleet: Fleet) -> list[str]:
    return [path for path in fleet.cars.paths() if "spec" not in path.split(".")]


def take_snapshot(fleet: Fleet, setup: dict[str, str]) -> Snapshot:
    return Snapshot({path: fleet.cars.read(path) for path in _state_paths(fleet)}, dict(setup))


def restore_snapshot(fleet: Fleet, setup: dict[str, str], snapshot: Snapshot) -> None:
    if not isinstance(snapshot, Snapshot):
        raise InputError(f"snapshot = {shown(snapshot)} must be a Snapshot from get_state()")
    if snapshot.format_version > FORMAT_VERSION:
        raise InputError(f"snapshot has format {snapshot.format_version}; upgrade slipangle to open it")
    for name, value in setup.items():
        if snapshot.setup[name] != value:
            raise InputError(
                f"snapshot is from another {name}: {snapshot.setup[name]}, and here it is {value}"
            )
    if snapshot.physics_revision != PHYSICS_REVISION:
        warnings.warn(
            "the snapshot is from another physics revision and will not replay exactly", stacklevel=3
        )
    for path in _state_paths(fleet):
        fleet.cars.write(path, snapshot.fields.get(path, 0))
