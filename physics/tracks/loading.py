"""From what a user gives as `track` to Track objects."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.archives import is_archive
from slipangle.physics.common.errors import InputError, blaming, shown, suggestion
from slipangle.physics.common.files import decode, existing_file, read_bytes, read_start
from slipangle.physics.tracks.building import proving_ground
from slipangle.physics.tracks.formats.arrays import read_array
from slipangle.physics.tracks.formats.course_laying import load_course
from slipangle.physics.tracks.formats.importing import Options, import_track
from slipangle.physics.tracks.formats.reading import read_points
from slipangle.physics.tracks.generators.circuits import generate_circuit, oval
from slipangle.physics.tracks.generators.drift_courses import generate_drift_course
from slipangle.physics.tracks.generators.indoors import generate_indoor_circuit
from slipangle.physics.tracks.generators.pools import (
    MAX_POOL,
    MAX_POOL_SAMPLES,
    MAX_VERSION,
    SPLITS,
    Generate,
    track_pool,
)
from slipangle.physics.tracks.generators.sprints import generate_sprint_circuit
from slipangle.physics.tracks.generators.stunt_courses import generate_stunt_course
from slipangle.physics.tracks.track import MAX_SAVED_BYTES, Track, track_from_bytes

TrackSource = str | os.PathLike[str] | Track | NDArray[Any]
MAX_FILE_BYTES, START_BYTES = 100_000_000, 4096
SECTION_HEADER = re.compile(r"^\[\[section\]\]", re.MULTILINE)
COURSE_FILES = sorted(Path(__file__).with_name("built_in").glob("*.toml"))
BUILT_IN: dict[str, Callable[[], Track]] = {"proving-ground": proving_ground, "oval": oval} | {
    path.stem: partial(load_course, path) for path in COURSE_FILES
}
GENERATORS: dict[str, Generate] = {
    "circuit": generate_circuit,
    "drift": generate_drift_course,
    "stunt": generate_stunt_course,
    "indoor": generate_indoor_circuit,
    "sprint": generate_sprint_circuit,
}
GENERATOR_NAMES = {
    f"{kind}-v{version}": (generate, version)
    for kind, generate in GENERATORS.items()
    for version in range(kind in ("indoor", "sprint"), MAX_VERSION + 1)
}
GENERATED_NAME = re.compile(
    rf"(?P<kind>{'|'.join(GENERATORS)})-(?:v(?P<version>[0-9]{{1,30}})-)?"
    rf"(?:(?P<split>{'|'.join(SPLITS)})-(?P<seed>[0-9]{{1,30}})-)?"
    r"(?P<index>[0-9]{1,30})"
)
EXAMPLE_NAMES = (
    *BUILT_IN,
    *(f"{kind}-0" for kind in GENERATORS),
    *(f"{kind}-v1-0" for kind in GENERATORS),
    *(f"circuit-{split}-0-0" for split in SPLITS),
)


def load_track(
    source: TrackSource,
    *,
    width: float | None = None,
    scale: float = 1.0,
    reverse: bool = False,
    closed: bool | None = None,
    surface: str | None = None,
    runoff: float | None = None,
    columns: str | Sequence[str] | None = None,
) -> Track:
    """Load a track. The options apply to points, and `Track.notes` lists what was repaired.

    Args:
        source: A file of points, edges or cones, or an array of points; a TOML course; a saved track; a
            `Track`; or a name such as "club-circuit", "circuit-v1-3" or "stunt-test-0-3".
        width: m from edge to edge after scaling, in place of the source's own widths.
        scale: Multiplies every length in the source.
        reverse: Whether to drive the other way.
        closed: Whether the end joins the start. By default the points decide.
        surface: What the road is made of. The default is asphalt.
        runoff: m from each edge to its wall, after scaling. The default is 8, or less on a narrow road.
            For an occupancy map, these walls replace its own.
        columns: Names for the columns of a table or an array, such as "x,y,speed", in place of any header.

    Raises:
        InputError: The source is unknown, broken, ambiguous or too large.
    """
    options = Options(
        width=width,
        scale=scale,
        reverse=reverse,
        closed=closed,
        surface=surface,
        runoff=runoff,
        columns=columns,
    )
    return _load("track", source, options)


def load_tracks(track: TrackSource | Sequence[TrackSource]) -> tuple[Track, ...]:
    """One track, or a list or tuple of them, each as `load_track` takes it."""
    if not isinstance(track, list | tuple):
        return (_load("track", track, Options()),)
    if not track:
        raise InputError(f"track = {shown(track)} is empty; give at least one, such as ['oval', 'circuit-0']")
    if len(track) > MAX_POOL:
        raise InputError(f"track lists {len(track):,} tracks; a pool holds at most {MAX_POOL:,}")
    tracks, samples, options = [], 0, Options()
    for place, entry in enumerate(track):
        tracks.append(_load(f"track[{place}]", entry, options))
        if (samples := samples + len(tracks[-1].x)) > MAX_POOL_SAMPLES:
            raise InputError(
                f"track[{place}] takes the pool past its limit of {MAX_POOL_SAMPLES:,} samples; use fewer or "
                "shorter tracks"
            )
    return tuple(tracks)


def generated_pool(generator: str, count: int, seed: int, split: str) -> tuple[Track, ...]:
    """From one of `GENERATOR_NAMES`."""
    generate, version = GENERATOR_NAMES[generator]
    return track_pool(generate, count, seed, split, version)


def is_track_name(source: object) -> bool:
    """Whether this names a built-in track. A name comes before a file of that name."""
    return isinstance(source, str) and (source in BUILT_IN or bool(GENERATED_NAME.fullmatch(source)))


def _load(field: str, source: object, options: Options) -> Track:
    if isinstance(source, Track) or is_track_name(source):
        _refuse_options(f"{field} = {shown(source)}", options)
        return source if isinstance(source, Track) else _built_in(str(source))
    if isinstance(source, np.ndarray):
        with blaming(field):
            return import_track("track", read_array(source, options.columns), options)
    path = _find(field, source)
    track = _from_file(path, options)
    return track if options.altered else replace(track, file=str(path.absolute()))


def _from_file(path: Path, options: Options) -> Track:
    start = read_start(path, START_BYTES)
    if is_archive(start):
        track = track_from_bytes(read_bytes(path, MAX_SAVED_BYTES), path)
        _refuse_options(f"{path}: a saved track", options)
        return track
    if path.suffix.lower() == ".toml" or SECTION_HEADER.search(decode(start)):
        _refuse_options(f"{path}: a course file", options)
        return load_course(path)
    data = read_bytes(path, MAX_FILE_BYTES)
    with blaming(path):
        return import_track(path.stem, read_points(data, path, options.columns), options)


def _refuse_options(subject: str, options: Options) -> None:
    if options.altered:
        names = ", ".join(Options.model_fields)
        raise InputError(f"{subject} takes no {names}; they apply to files and arrays of points")


def _built_in(name: str) -> Track:
    if parts := GENERATED_NAME.fullmatch(name):
        return GENERATORS[parts["kind"]](
            int(parts["seed"] or 0),
            int(parts["index"]),
            parts["split"] or "train",
            int(parts["version"] or 0),
        )
    return BUILT_IN[name]()


def _find(field: str, source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"{field} = {shown(source)} must be a Track or a name such as 'oval' or 'circuit-0', a file, "
            "or a NumPy array of points"
        )
    if path := existing_file(source, field=field):
        return path
    raise InputError(
        f"{field} = {shown(os.fspath(source), 300)} is neither a file nor a built-in track; "
        f"{suggestion(source, EXAMPLE_NAMES)}, with any whole numbers in place of the zeros"
    )
