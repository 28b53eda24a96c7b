"""The changing state of some rows of a batch, by field name, and the checks on where it may return."""

import dataclasses
import functools
import json
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.physics.cars.car import Car
from slipangle.physics.common.archives import read_arrays, reading, write_arrays
from slipangle.physics.common.errors import InputError, check_integer, check_named, check_rows, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.fleet import Fleet
from slipangle.physics.simd import Blocks
from slipangle.physics.terrains.identity import TerrainsKey
from slipangle.physics.tracks.identity import Match, TracksKey, digest

PHYSICS_REVISION = 2
"""Goes up with any released change that alters a trajectory. `_revision` says which cars each one altered."""
KIND = "snapshot"
MODEL = "model"
"""The field that holds a digest of each row's car."""
SEAT, GRID = "seat", "grid"
"""The field that holds each row's place among those of its race, and the entry of the setup for races."""
ADDED = "set of loose cones and obstacles"
_UNLESS_STATED = {GRID: "none", ADDED: "none"}
PLACE_FIELDS = {"course.index", "course.first", "course.segments", "sample", "along", "anchor", "road.origin"}
ROAD_TOLERANCE = 0.25
"""m. It covers the bow of the road between two samples."""
WHOLE = "props.slots."
"""The fields that begin so are all state, since a slot holds now one prop and now another."""
RENAMED = {"ground.": ""}
"""The names of fields are a stored format. This maps the start of a path in the kernel to its stored form."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """All that is needed to replay some rows exactly. `snapshot[rows]` picks, repeats or reorders them."""

    fields: dict[str, NDArray[Any]]
    """One array each, by row."""
    setup: dict[str, str]
    """What the rows belong to."""
    physics_revision: int = PHYSICS_REVISION
    """The last that changed the results of any of these cars."""

    def __post_init__(self) -> None:
        check_named("fields", self.fields)
        check_named("setup", self.setup)
        check_integer("physics_revision", self.physics_revision, 0)
        if not all(isinstance(values, np.ndarray) and values.ndim for values in self.fields.values()):
            raise InputError(f"fields = {shown(self.fields)} must hold arrays, as from get_state()")
        if MODEL not in self.fields:
            raise InputError(f"fields has no {MODEL!r}; take them from get_state()")

    def __len__(self) -> int:
        return len(self.fields[MODEL])

    def __getitem__(self, rows: ArrayLike) -> "Snapshot":
        chosen = check_rows(rows, len(self))
        return dataclasses.replace(
            self, fields={name: values[chosen] for name, values in self.fields.items()}
        )

    def __iter__(self) -> Iterator["Snapshot"]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"Snapshot({len(self)} rows)"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file of plain arrays, atomically."""
        header = {"setup": self.setup, "physics_revision": self.physics_revision}
        write_arrays(user_path("path", path), KIND, header, self.fields)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Snapshot":
        """Read what `save` wrote, in this or an earlier release."""
        header, fields = read_arrays(file := user_path("path", path), KIND)
        with reading(file, KIND):
            if any(len(values) != len(fields[MODEL]) for values in fields.values()):
                raise InputError("has fields of different lengths")
            return cls(fields, header["setup"], header["physics_revision"])


def _stored_name(path: str) -> str:
    for start, stored in RENAMED.items():
        if path.startswith(start):
            return stored + path.removeprefix(start)
    return path


def _revision(car: Car) -> int:
    """The last physics revision that changed this car's results."""
    return 2 if car.lean else 1


def _added_props(fleet: Fleet) -> str:
    cones, obstacles = fleet.furnishing
    parts = ["cones"] if cones and any(len(getattr(each, "cones", ())) for each in fleet.stated) else []
    return " and ".join(parts + ([obstacles.model_dump_json()] if obstacles else []))


def _lie_on_tracks(fields: Mapping[str, NDArray[Any]], fleet: Fleet) -> bool:
    """Whether the road that each row remembers under its car is that of the fleet's track."""
    indices, firsts = fields["course.index"], fleet.ribbon.courses.view(np.int32)[:, 0]
    for index in np.unique(indices):
        if not 0 <= index < len(fleet.tracks):
            return False
        track, rows = fleet.tracks[index], indices == index
        first, segments = fields["course.first"][rows], fields["course.segments"][rows]
        if (first != firsts[index]).any() or (segments != len(track.x) - 1).any():
            return False
        distance = (fields["sample"][rows] - first) * track.spacing + fields["along"][rows]
        here = np.column_stack([np.interp(distance, track.distance, axis) for axis in track.points().T])
        theirs = fleet.ribbon.origins[index] + fields["anchor"][rows] + fields["road.origin"][rows]
        astray = np.linalg.norm(theirs - here, axis=1) > ROAD_TOLERANCE
        if (astray & (distance >= 0) & (distance <= track.length)).any():
            return False
    return True


class StateKeeper:
    """Takes and restores snapshots of a fleet, and of the blocks that a task keeps beside it.

    Cars and tracks are known by what the user stated, not by the kernel's tables, whose layout may change.
    """

    def __init__(self, fleet: Fleet, others: Mapping[str, Blocks[Any]] | None = None, **setup: str) -> None:
        self._fleet, self._more_setup = fleet, {"task": "none"} | setup
        stores = {"": fleet.cars} | {f"{name}.": each for name, each in (others or {}).items()}
        self._stores = {prefix: fleet.seating.view_of_races(each) for prefix, each in stores.items()}

    @functools.cached_property
    def _tracks(self) -> TracksKey | TerrainsKey:
        return self._fleet.ground.key(self._fleet.stated)

    @functools.cached_property
    def _setup(self) -> dict[str, str]:
        fleet = self._fleet
        rates = f"{1 / fleet.period:g} Hz and {fleet.physics_hz} Hz"
        own = {"track": self._tracks.text, "control rate and physics rate": rates}
        if added := _added_props(fleet):
            own[ADDED] = added
        if (seating := fleet.seating).grid > 1:
            own[GRID] = f"{seating.grid} cars, with rows for {', '.join(map(str, seating.seats))}"
        return self._more_setup | own

    @functools.cached_property
    def _models(self) -> NDArray[np.uint64]:
        sheets = (model.model_dump(exclude_defaults=True, exclude={"name"}) for model in self._fleet.models)
        digests = [int(digest([json.dumps(sheet, sort_keys=True).encode()]), 16) for sheet in sheets]
        return self._by_row(np.array(digests, np.uint64))

    def _by_row(self, by_model: NDArray[Any]) -> NDArray[Any]:
        """In the shape of a field."""
        values, seating = by_model[self._fleet.whole.model_index], self._fleet.seating
        if seating.count == len(values):
            return np.asarray(values)
        return np.asarray(values.reshape(seating.races, -1).repeat(len(seating.seats), axis=0))

    @functools.cached_property
    def _places(self) -> dict[str, tuple[Blocks[Any], str]]:
        return {
            prefix + _stored_name(path): (blocks, path)
            for prefix, blocks in self._stores.items()
            for path in blocks.paths()
            if prefix or path.startswith(WHOLE) or not {"spec", "command", "memo"} & {*path.split(".")}
        }

    @functools.cached_property
    def _revisions(self) -> NDArray[np.int_]:
        return self._by_row(np.array([*map(_revision, self._fleet.models)]))

    def _revision_of(self, rows: NDArray[np.intp]) -> int:
        return int(self._revisions[rows].max(initial=1))

    def take(self, rows: ArrayLike | None) -> Snapshot:
        chosen, size = self._whole_races(rows), len(self._fleet.seating.seats)
        fields = {name: blocks.read(path, chosen) for name, (blocks, path) in self._places.items()}
        if size > 1:
            fields[SEAT] = chosen % size
        return Snapshot(fields | {MODEL: self._models[chosen]}, dict(self._setup), self._revision_of(chosen))

    def restore(self, snapshot: Snapshot, rows: ArrayLike | None, but: tuple[str, ...] = ()) -> None:
        """All fields `but` those with these beginnings. One that an older snapshot lacks starts at zero."""
        chosen = self._whole_races(rows)
        snapshot = self._fitted(snapshot, len(chosen))
        self._check(snapshot, chosen)
        for name, (blocks, path) in self._places.items():
            if not name.startswith(but):
                blocks.write(path, snapshot.fields.get(name, 0), chosen)

    def _whole_races(self, rows: ArrayLike | None) -> NDArray[np.intp]:
        return self._fleet.seating.check_whole("rows", check_rows(rows, self._fleet.count))

    def _fitted(self, snapshot: Snapshot, count: int) -> Snapshot:
        """With one row, or with `count`."""
        if not isinstance(snapshot, Snapshot):
            raise InputError(f"snapshot = {shown(snapshot)} must be a Snapshot from get_state()")
        stated = _UNLESS_STATED | snapshot.setup
        for name, here in (self._setup | (_UNLESS_STATED | self._setup)).items():
            if (theirs := stated.get(name, here)) != here and name != "track":
                raise InputError(f"snapshot is from another {name}: {theirs}, and here it is {here}")
        if len(snapshot) not in (size := len(self._fleet.seating.seats), count):
            raise InputError(
                f"snapshot has {len(snapshot)} rows; expected {count}, or {size} to copy to them all"
            )
        if size == 1:
            return snapshot
        if not np.array_equal(snapshot.fields.get(SEAT, ()), np.arange(len(snapshot)) % size):
            raise InputError(f"snapshot must hold whole races of {size} rows, each in its order")
        return snapshot[np.arange(count) % len(snapshot)]

    def _has_same_tracks(self, snapshot: Snapshot) -> bool:
        match = self._tracks.compare(str(snapshot.setup.get("track", self._tracks.text)))
        if match is Match.LIKELY:
            return snapshot.fields.keys() >= PLACE_FIELDS and _lie_on_tracks(snapshot.fields, self._fleet)
        return match is Match.SAME

    def _check(self, snapshot: Snapshot, rows: NDArray[np.intp]) -> None:
        for row, *_ in np.argwhere(snapshot.fields[MODEL] != self._models[rows])[:1]:
            raise InputError(f"snapshot is from another car than that of row {rows[row]}")
        other = InputError("snapshot is from another track or pool of tracks")
        if self._tracks.compare(str(snapshot.setup.get("track", self._tracks.text))) is Match.OTHER:
            raise other  # Before the shapes, which follow the number of props.
        for name in self._places.keys() & snapshot.fields.keys():
            (blocks, path), values = self._places[name], snapshot.fields[name]
            shape = (*self._models.shape[1:], *blocks.slots(path).shape)
            if values.shape[1:] != shape or values.dtype.kind not in "biuf":
                raise InputError(f"snapshot is damaged: {name} holds {values.dtype} of shape {values.shape}")
        if not self._has_same_tracks(snapshot):
            raise other
        if snapshot.physics_revision not in range(self._revision_of(rows), PHYSICS_REVISION + 1):
            warnings.warn(
                "the snapshot is from another physics revision, and will not replay exactly", stacklevel=1
            )
