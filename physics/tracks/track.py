"""A track: a ribbon of road along a reference line, then kerbs, run-off and walls."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from slipangle.physics.common.archives import pack_arrays, reading, unpack_arrays
from slipangle.physics.common.errors import InputError, check_numbers, legible, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.common.writing import replacing
from slipangle.physics.tracks.patches import MAX_PATCHES, Patch, check_gaps_apart, patch_heights
from slipangle.physics.tracks.props import (
    Placed,
    Prop,
    Region,
    check_on_track,
    checked_list,
    holds_map_cones,
    with_added,
)
from slipangle.physics.tracks.samples import SAMPLE_FIELDS, check_seam, checked_samples, copy_numbers
from slipangle.physics.tracks.samples import Codes as Codes
from slipangle.physics.tracks.samples import Complexes as Complexes
from slipangle.physics.tracks.samples import Floats as Floats
from slipangle.physics.tracks.surfaces import KERB_SLOPE

CONE_COLOURS = ("blue", "yellow", "orange", "big_orange", "unknown")
CONE_HEIGHTS, CONE_ROAD = (0.325, 0.325, 0.325, 0.505, 0.325), 3.0
"""m, as in Formula Student, on its narrowest road. On a narrower one they shrink."""
MAX_CONES, MAX_BARRIERS = 4000, 400_000
SEEN, SOLID = 1, 2
"""The bits of a barrier's last column."""
NO_CONES, NO_BARRIERS = np.empty((0, 3)), np.empty((0, 5))
_CONE_ROWS = (MAX_CONES, 3), len(CONE_COLOURS), "x, y and a colour from 0 to 4"
_BARRIER_ROWS = (MAX_BARRIERS, 5), 4, "x and y of a start and of an end, and a kind from 0 to 3"
ROW_FIELDS = ("cones", "barriers")
PLACED_FIELDS: dict[str, type[Placed]] = {"props": Prop, "regions": Region}
KIND, SUFFIX = "track", ".npz"
MAX_SAVED_BYTES = 80_000_000
"""Unpacked. It holds the most samples, patches and barriers that a track may have."""


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """A reference line sampled at equal steps of distance, with the cross-section at each sample.

    Distances, widths and offsets are horizontal, in metres. Left is the driver's left, and offsets are
    positive to the left. The last sample of a closed track repeats the first, with the heading a whole
    number of turns on. Each side runs: road, kerb, run-off, wall. The arrays are read-only.
    """

    __slots__ = ("__dict__", "__weakref__", "_generator")

    name: str
    closed: bool
    spacing: float
    """m between samples."""
    x: Floats
    y: Floats
    z: Floats
    heading: Floats
    """rad, anticlockwise from the x axis, unwrapped."""
    curvature: Floats
    """1/m, positive in a left bend."""
    bank: Floats
    """rad, positive where the left edge is higher. The run-off lies in the plane of the road."""
    width_left: Floats
    """m from the reference line to the edge of the road."""
    width_right: Floats
    kerb_left: Floats
    """m of kerb outside the edge; zero where there is none."""
    kerb_right: Floats
    runoff_left: Floats
    """m from the edge of the road to the wall, the kerb included."""
    runoff_right: Floats
    surface: Codes
    """Position in `SURFACES` of the road's surface, from this sample to the next."""
    runoff_surface_left: Codes
    runoff_surface_right: Codes
    patches: tuple[Patch, ...] = ()
    """Where surfaces overlap, the later one counts."""
    notes: tuple[str, ...] = ()
    """What was assumed or repaired on loading."""
    file: str | None = None
    """The absolute path from which `load_track`, with no options, gives this track."""
    cones: Floats = dataclasses.field(default_factory=NO_CONES.copy)
    """A row for each: x, y and the position of its colour in `CONE_COLOURS`."""
    barriers: Floats = dataclasses.field(default_factory=NO_BARRIERS.copy)
    """Walls in place of the ribbon's, as from a map. A row is a straight face with the floor on its left: x
    and y of its start, x and y of its end, and what meets it: 1 the lidar, 2 cars, or 3 both."""
    props: tuple[Prop, ...] = ()
    """Bodies that cars can hit. Each car has its own."""
    regions: tuple[Region, ...] = ()

    def __post_init__(self) -> None:
        check_flag("closed", self.closed)
        _check_texts(self)
        object.__setattr__(self, "name", legible(self.name))
        object.__setattr__(self, "spacing", check_positive("spacing", self.spacing))
        vars(self).update(checked_samples(vars(self), self.spacing))
        object.__setattr__(self, "patches", _checked_patches(self))
        object.__setattr__(self, "cones", _frozen_rows("cones", self.cones, *_CONE_ROWS))
        object.__setattr__(self, "barriers", _frozen_rows("barriers", self.barriers, *_BARRIER_ROWS))
        check_placed(self, functools.partial(check_on_track, self.length))
        if self.closed:
            check_seam(vars(self))

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle and deepcopy make arrays writeable again unless they go through the constructor.
        values = tuple(getattr(self, field.name) for field in fields(self))
        return _rebuilt, (type(self), values, self.generator)

    @property
    def generator(self) -> str | None:
        """The generator that made this track, such as "circuit-v0". A changed or saved copy has none."""
        return getattr(self, "_generator", None)

    @property
    def length(self) -> float:
        """m along the reference line."""
        return self.spacing * (len(self.x) - 1)

    @property
    def distance(self) -> Floats:
        """m from the start to each sample."""
        return np.arange(len(self.x), dtype=np.float64) * self.spacing

    def points(self, offset: Floats | float = 0.0) -> Floats:
        """The (samples, 3) positions on the ground at an offset to the left of the reference line."""
        if offset is None or (left := copy_numbers("offset", offset)).shape not in ((), (1,), self.x.shape):
            raise InputError(f"offset = {shown(offset)} must be one number, or {len(self.x):,}: one a sample")
        x = self.x - left * np.sin(self.heading)
        y = self.y + left * np.cos(self.heading)
        return np.column_stack([x, y, self.z + left * np.tan(self.bank)])

    def ground_height(self, distance: ArrayLike, offset: ArrayLike = 0.0) -> Floats:
        """m, the z of the ground with its bank, kerbs and patches. The two arguments broadcast.

        A circuit repeats, and an open track goes on past its ends at the grade that it has there.
        """
        distance, offset = checked_pair(distance=distance, offset=offset)
        lap = self.length if self.closed else None
        ribbon = _ribbon_height(self, distance if lap is None else distance % lap, offset)
        return np.asarray(ribbon + patch_heights(self.patches, lap, distance, offset))

    def with_patches(self, *patches: Patch) -> "Track":
        """A copy with more patches."""
        return replace(self, patches=self.patches + patches, file=None)

    def with_props(self, *added: Prop | Region) -> "Track":
        """A copy with more props, or regions."""
        changes: dict[str, Any] = with_added(self, added)
        return replace(self, **changes, file=None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file from which `load_track` gives this very track."""
        save_bytes(track_to_bytes(self), path)

    def __repr__(self) -> str:
        return f"Track({self.name!r}, {self.length:.0f} m, {'closed' if self.closed else 'open'})"


def generated_by(generator: str | None, track: Track) -> Track:
    """Mark a new track. The mark is in no field and not in `vars`, so a track made from those lacks it."""
    object.__setattr__(track, "_generator", generator)
    return track


def _rebuilt(kind: type[Track], values: tuple[Any, ...], generator: str | None) -> Track:
    return generated_by(generator, kind(*values))


def check_flag(field: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{field} = {shown(value)} must be True or False")


def check_positive(field: str, value: Any) -> float:
    plain = isinstance(value, float) and math.isfinite(value)
    number = float(value if plain else check_numbers(field, value, ()))
    if number <= 0.0:
        raise InputError(f"{field} = {shown(value)} must be above 0")
    return number


def rate(track: Track, values: Floats) -> Floats:
    """The change of `values` per m along the track, across the start line too."""
    slope = np.gradient(values, track.spacing)
    if track.closed:
        slope[0] = slope[-1] = (slope[0] + slope[-1]) / 2
    return np.asarray(slope)


def barrier_ends(track: Track, kind: int = SOLID) -> Complexes:
    """(n, 2) starts and ends, of the barriers that are SOLID, or that are SEEN."""
    ends = track.barriers[:, 0:4:2] + 1j * track.barriers[:, 1:4:2]
    return np.asarray(ends[(track.barriers[:, 4].astype(int) & kind > 0) & (ends[:, 0] != ends[:, 1])])


def has_painted_cones(track: Track) -> bool:
    """Whether it has cones that are only seen, since no props stand in for them."""
    return len(track.cones) > 0 and not holds_map_cones(track.props)


def cone_heights(track: Track) -> Floats:
    scale = min(np.median(track.width_left + track.width_right) / CONE_ROAD, 1.0)
    return np.asarray(scale * np.take(CONE_HEIGHTS, track.cones[:, 2].astype(np.intp)))


def checked_pair(**given: ArrayLike) -> tuple[Floats, Floats]:
    """Two named arrays of finite numbers, broadcast together."""
    (first, ones), (second, others) = ((name, copy_numbers(name, each)) for name, each in given.items())
    try:
        shape = np.broadcast_shapes(ones.shape, others.shape)
    except ValueError:
        raise InputError(
            f"{first} and {second} have shapes {ones.shape} and {others.shape}, which do not broadcast"
        ) from None
    return check_numbers(first, ones, shape), check_numbers(second, others, shape)


def _ribbon_height(track: Track, distance: Floats, offset: Floats) -> Floats:
    """As in the kernel: a cubic along the line, and straight lines for the cross-section."""
    steps = np.clip(distance / track.spacing, 0.0, len(track.x) - 1)
    near = np.minimum(steps.astype(np.intp), len(track.x) - 2)
    share, rest = steps - near, 1.0 - (steps - near)

    def at(values: Floats) -> Floats:
        return np.asarray(values[near] * rest + values[near + 1] * share)

    grade, chord = rate(track, track.z), track.z[near + 1] - track.z[near]
    bow = (grade[near] * track.spacing - chord) * rest - (grade[near + 1] * track.spacing - chord) * share
    line = at(track.z) + bow * rest * share + at(grade) * (distance - steps * track.spacing)
    beyond = np.abs(offset) - np.where(offset > 0.0, at(track.width_left), at(track.width_right))
    kerb = np.where(offset > 0.0, at(track.kerb_left), at(track.kerb_right))
    ridge = KERB_SLOPE * np.maximum(np.minimum(beyond, kerb - beyond), 0.0)
    return np.asarray(line + offset * at(np.tan(track.bank)) + ridge)


def _check_texts(track: Track) -> None:
    if not isinstance(track.name, str):
        raise InputError(f"name = {shown(track.name)} must be a string")
    if not isinstance(track.notes, list | tuple) or not all(isinstance(note, str) for note in track.notes):
        raise InputError(f"notes = {shown(track.notes)} must list strings")
    if not isinstance(track.file, str | os.PathLike | None):
        raise InputError(f"file = {shown(track.file)} must be a path or None")


def _checked_patches(track: Track) -> tuple[Patch, ...]:
    patches = track.patches
    if not isinstance(patches, list | tuple) or len(patches) > MAX_PATCHES:
        raise InputError(f"patches = {shown(patches)} must list at most {MAX_PATCHES:,} of Patch")
    for index, patch in enumerate(patches):
        if not isinstance(patch, Patch):
            raise InputError(f"patches[{index}] = {shown(patch)} must be a Patch")
        if max(patch.start, patch.length) > track.length:
            raise InputError(
                f"patches[{index}] has start = {patch.start:g} and length = {patch.length:g}; each must "
                f"be at most the track's length, {track.length:g}"
            )
    check_gaps_apart(patches, track.length if track.closed else None)
    return tuple(patches)


def _frozen_rows(field: str, given: Any, shape: tuple[int, int], kinds: int, meaning: str) -> Floats:
    """A table of at most `shape`, whose last column counts `kinds` from zero."""
    rows = copy_numbers(field, given)
    is_table = rows.ndim == 2 and rows.shape[1] == shape[1] and len(rows) <= shape[0]
    if not is_table or (len(rows) and not (np.isfinite(rows).all() and {*rows[:, -1]} <= {*range(kinds)})):
        raise InputError(f"{field} = {shown(given)} must be up to {shape[0]:,} rows of {meaning}")
    rows.flags.writeable = False
    return rows


def check_placed(ground: Any, check_place: Callable[[Placed], None]) -> None:
    """For a track or a terrain in the making."""
    for field, kind in PLACED_FIELDS.items():
        object.__setattr__(ground, field, checked_list(field, getattr(ground, field), kind, check_place))


def placed_on(ground: Any) -> dict[str, list[dict[str, Any]]]:
    """The props and the regions of a track or a terrain as plain values, if it has any."""
    listed = {field: getattr(ground, field) for field in PLACED_FIELDS}
    return {field: [one.plain() for one in each] for field, each in listed.items() if each}


def placed_from(header: dict[str, Any]) -> dict[str, Any]:
    """The reverse."""
    return {field: [kind(**each) for each in header.get(field, ())] for field, kind in PLACED_FIELDS.items()}


def track_to_bytes(track: Track) -> bytes:
    """The content of a saved track's file."""
    header = {
        "name": track.name,
        "closed": bool(track.closed),
        "spacing": track.spacing,
        "patches": [patch.model_dump(exclude_defaults=True) for patch in track.patches],
        "notes": track.notes,
        **placed_on(track),
    }
    names = *SAMPLE_FIELDS, *(field for field in ROW_FIELDS if len(getattr(track, field)))
    return pack_arrays(KIND, header, {field: getattr(track, field) for field in names})


def track_from_bytes(data: bytes, source: str | Path = "track") -> Track:
    """The track that `track_to_bytes` stored. Messages call the data `source`."""
    with reading(source, KIND):
        header, arrays = unpack_arrays(data, KIND, MAX_SAVED_BYTES)
        patches, notes = [Patch(**patch) for patch in header["patches"]], map(str, header["notes"])
        values = {field: header[field] for field in ("name", "closed", "spacing")}
        values |= {field: arrays[field] for field in SAMPLE_FIELDS}
        values |= {field: arrays[field] for field in ROW_FIELDS if field in arrays}
        return Track(**values | placed_from(header), patches=tuple(patches), notes=tuple(notes))


def save_bytes(data: bytes, path: str | os.PathLike[str]) -> None:
    # The suffix keeps a slip of the hand from replacing the CSV or course that the track came from.
    if not isinstance(path, str | os.PathLike) or user_path("path", path).suffix.lower() != SUFFIX:
        raise InputError(f"path = {shown(path, 300)} must name a file that ends in {SUFFIX}")
    with replacing(user_path("path", path)) as file:
        file.write(data)


def filter_mode(track: Track) -> Literal["wrap", "nearest"]:
    """How SciPy's filters are to carry its samples on past its ends."""
    return "wrap" if track.closed else "nearest"
