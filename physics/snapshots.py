"""The changing state of a fleet, by field name, and the checks that it returns to a like fleet."""

import hashlib
import json
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.errors import InputError, shown
from slipangle.physics.fleet import Fleet
from slipangle.physics.tracks.track import CODE_FIELDS, LINE_FIELDS, SECTION_FIELDS, Track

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


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]


def _track_digest(track: Track) -> bytes:
    """To the millimetre, so that the last bits of another machine's trigonometry do not count."""
    arrays = np.array([getattr(track, name) for name in LINE_FIELDS + SECTION_FIELDS + CODE_FIELDS])
    patches = json.dumps([patch.stated() for patch in track.patches], sort_keys=True)
    return bytes(np.rint(arrays * 1000).astype("<i8")) + patches.encode()


def describe_setup(fleet: Fleet) -> dict[str, str]:
    """From what the user stated, not from the kernel's tables, whose layout a later release may change."""
    cars = (model.model_dump(exclude_defaults=True, exclude={"name"}) for model in fleet.models)
    return {
        "number of cars": str(fleet.count),
        "car": _digest(
            [json.dumps(list(cars), sort_keys=True).encode(), fleet.fit_index.astype("<i8").tobytes()]
        ),
        "track": _digest(map(_track_digest, fleet.tracks)),
        "control rate and physics rate": f"{1 / fleet.period:g} Hz and {fleet.physics_hz} Hz",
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
