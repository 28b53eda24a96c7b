"""From what a user gives as a terrain, or as `track`, to Terrain objects."""

import io
import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.archives import is_archive
from slipangle.physics.common.errors import (
    InputError,
    blaming,
    check_choice,
    check_numbers,
    shown,
    suggestion,
)
from slipangle.physics.common.files import existing_file, read_bytes
from slipangle.physics.terrains.generating import flat_terrain, generate_terrain
from slipangle.physics.terrains.terrain import (
    MAX_HEIGHT,
    MAX_SAVED_BYTES,
    Terrain,
    check_spacing,
    checked_heights,
    terrain_from_bytes,
    terrain_to_bytes,
)
from slipangle.physics.tracks.formats.arrays import npy_array
from slipangle.physics.tracks.generators.pools import MAX_POOL, SPLITS
from slipangle.physics.tracks.loading import TrackSource, is_track_name, load_tracks
from slipangle.physics.tracks.samples import Floats
from slipangle.physics.tracks.track import Track, track_from_bytes, track_to_bytes

TerrainSource = str | os.PathLike[str] | Terrain | NDArray[Any]
GroundSource = TrackSource | Terrain
Grounds = tuple[Track, ...] | tuple[Terrain, ...]
MAX_POOL_CELLS = 2**25
MAX_SMOOTHING = 32
"""Steps of the grid."""
FLAT_NAME = "open-ground"
GENERATED_NAME = re.compile(
    rf"terrain-(?:(?P<split>{'|'.join(SPLITS)})-(?P<seed>[0-9]{{1,30}})-)?(?P<index>[0-9]{{1,30}})"
)
EXAMPLE_NAMES = (FLAT_NAME, "terrain-0", *(f"terrain-{split}-0-0" for split in SPLITS))
IMAGE_SUFFIXES = (".png", ".pgm", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".webp", ".gif")
ARGUMENTS = ("source", "spacing", "height", "surface", "origin", "smoothing")
HOW_TO_SCALE = (
    "give load_terrain(source, spacing=0.5), and for an image height=20 too; or save it with "
    "`slipangle terrain FILE --spacing 0.5 --height 20 --save hills.npz`"
)


def load_terrain(
    source: TerrainSource,
    *,
    spacing: float | None = None,
    height: float | None = None,
    surface: Any = None,
    origin: tuple[float, float] | None = None,
    smoothing: float | None = None,
) -> Terrain:
    """Load a terrain. The options apply to images and arrays.

    Args:
        source: A grey image, whose top row is at the greatest y; an array of heights in m, whose first row
            is at the least, or its .npy file; a saved terrain; a `Terrain`; or a name such as "open-ground",
            "terrain-3" or "terrain-test-0-3".
        spacing: m between pixels or points. It is needed.
        height: m from black up to white. It is needed, except for a TIFF of floats or signed numbers, which
            are m already.
        surface: As in `Terrain`. The default is grass.
        origin: x and y of the lower left pixel, or of the first point. The default is (0, 0).
        smoothing: m, the standard deviation of a blur, which takes the terraces out of an 8-bit image.

    Raises:
        InputError: The source is unknown, broken or too large, or an option is missing.
    """
    given = {"surface": surface, "origin": origin}
    options = {name: value for name, value in given.items() if value is not None}
    read = _read(source, height)
    if isinstance(read, Terrain):
        if options or any(each is not None for each in (spacing, height, smoothing)):
            raise InputError(f"terrain = {shown(source)} takes no options; they apply to images and arrays")
        return _from(source, read, {})
    if spacing is None:
        raise InputError("spacing is missing; give the m between two pixels or points, as in spacing=0.5")
    name = "terrain" if isinstance(source, np.ndarray | Terrain) else Path(os.fsdecode(source)).stem
    heights = read if smoothing is None else _smoothed(read, smoothing, check_spacing(spacing))
    scales = {"spacing": spacing, "height": height, "smoothing": smoothing}
    stated = {name: value for name, value in scales.items() if value is not None} | options
    return _from(source, Terrain(heights, spacing, name=name, **options), stated)


def _from(source: object, terrain: Terrain, options: dict[str, Any]) -> Terrain:
    """Note the file that it came from, unless an array went into it."""
    is_file = isinstance(source, str | os.PathLike) and not is_terrain_name(source)
    if is_file and isinstance(options.get("surface", ""), str):
        file, plain = (
            str(_find(source).absolute()),
            {name: np.asarray(each).tolist() for name, each in options.items()},
        )
        vars(terrain)["source"] = {"source": file} | plain if plain else file
    return terrain


def load_grounds(track: GroundSource | Sequence[GroundSource]) -> Grounds:
    """As `load_tracks`, for a pool that holds either tracks or terrains."""
    entries: Any = track if isinstance(track, list | tuple) else [track]
    are_terrains = [_is_terrain(entry) for entry in entries[: MAX_POOL + 1]]
    if not any(are_terrains):
        return load_tracks(track)  # type: ignore[arg-type]
    if not all(are_terrains):
        other = shown(entries[are_terrains.index(False)])
        raise InputError(f"track lists terrains and {other}; a pool holds either tracks or terrains")
    return load_terrains(entries)


def load_terrains(track: Any) -> tuple[Terrain, ...]:
    """A pool from one source or a list. A dict holds the arguments of `load_terrain`."""
    if not (entries := track if isinstance(track, list | tuple) else [track]):
        raise InputError("track = [] must list at least one terrain")
    terrains, cells = [], 0
    for place, entry in enumerate(entries):
        terrains.append(_entry(entry))
        if (cells := cells + terrains[-1].cell_count) > MAX_POOL_CELLS or place == MAX_POOL:
            raise InputError(
                f"track[{place}] takes the pool past its limit of {MAX_POOL:,} terrains or "
                f"{MAX_POOL_CELLS:,} cells; use fewer or smaller terrains"
            )
    return tuple(terrains)


def _entry(entry: Any) -> Terrain:
    if isinstance(entry, Mapping):
        for name in entry:
            check_choice("track", name, ARGUMENTS)
        arguments: dict[str, Any] = {"source": None, **entry}
        return load_terrain(**arguments)
    suffix = Path(os.fsdecode(entry)).suffix.lower() if isinstance(entry, str | os.PathLike) else ""
    if isinstance(entry, np.ndarray) or suffix in (*IMAGE_SUFFIXES, ".npy"):
        raise InputError(f"track = {shown(entry, 300)} has no scale; {HOW_TO_SCALE}")
    return load_terrain(entry)


def ground_to_bytes(ground: Track | Terrain) -> bytes:
    """The content of the file that its `save` writes."""
    return terrain_to_bytes(ground) if isinstance(ground, Terrain) else track_to_bytes(ground)


def ground_from_bytes(data: bytes, source: str = "track") -> Track | Terrain:
    """What `ground_to_bytes` stored. Messages call the data `source`."""
    return (terrain_from_bytes if _holds_terrain(io.BytesIO(data)) else track_from_bytes)(data, source)


def is_terrain_name(source: object) -> bool:
    return isinstance(source, str) and (source == FLAT_NAME or bool(GENERATED_NAME.fullmatch(source)))


def _is_terrain(source: object) -> bool:
    if isinstance(source, Terrain) or is_terrain_name(source):
        return True
    if not isinstance(source, str | os.PathLike) or is_track_name(source):
        return False
    if (path := existing_file(source, field="track")) is None:
        return False
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise InputError(
            f"{path}: is an image; for its heights give load_terrain(path, spacing=..., height=...), and for "
            "an occupancy map its YAML file"
        )
    return _holds_terrain(path)


def _holds_terrain(archive: Path | io.BytesIO) -> bool:
    with (
        suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile),
        zipfile.ZipFile(archive) as file,
    ):
        return {"header.npy", "heights.npy"} <= {*file.namelist()}
    return False


def _read(source: object, height: float | None) -> Terrain | Floats:
    if isinstance(source, Terrain):
        return source
    if isinstance(source, np.ndarray):
        return _in_metres(source, True, height)
    if is_terrain_name(source):
        return _built_in(str(source))
    data = read_bytes(path := _find(source), MAX_SAVED_BYTES)
    if is_archive(data):
        return terrain_from_bytes(data, path)
    from slipangle.physics.terrains.images import read_picture  # Pillow is slow to import.

    with blaming(path):
        is_array = data.startswith(np.lib.format.MAGIC_PREFIX)
        values, are_metres = (npy_array(data), True) if is_array else read_picture(data)
        return _in_metres(values, are_metres, height)


def _in_metres(values: NDArray[Any], are_metres: bool, height: float | None) -> Floats:
    if are_metres and height is not None:
        raise InputError(
            f"height = {shown(height)} is for shades of grey, and these heights are in m already"
        )
    if are_metres:
        return checked_heights(values)
    if height is None:
        raise InputError("height is missing; give the m from black up to white, as in height=20")
    return checked_heights(values * check_numbers("height", height, (), -8 * MAX_HEIGHT, 8 * MAX_HEIGHT))


def _smoothed(heights: Floats, smoothing: float, spacing: float) -> Floats:
    from scipy import ndimage

    steps = float(check_numbers("smoothing", smoothing, (), 0.0, MAX_SMOOTHING * spacing)) / spacing
    return np.asarray(ndimage.gaussian_filter(heights, steps, mode="nearest"))


def _built_in(name: str) -> Terrain:
    if parts := GENERATED_NAME.fullmatch(name):
        return generate_terrain(int(parts["seed"] or 0), int(parts["index"]), parts["split"] or "train")
    return flat_terrain()


def _find(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"terrain = {shown(source)} must be a Terrain, a name such as 'terrain-0', a file, or a NumPy "
            "array of heights"
        )
    if path := existing_file(source, field="terrain"):
        return path
    raise InputError(
        f"terrain = {shown(os.fspath(source), 300)} is neither a file nor a built-in terrain; "
        f"{suggestion(source, EXAMPLE_NAMES)}, with any whole numbers in place of the zeros"
    )
