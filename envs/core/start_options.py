"""Reads the options of `reset` into what the kernel is asked for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.rules import StartRequest
from slipangle.physics.common.errors import InputError, check_choice, check_indices, check_numbers
from slipangle.physics.placing import PLACE_NAMES, check_between_walls, checked_places, on_terrains
from slipangle.physics.simd import Blocks, Matrix, slot_total
from slipangle.physics.tracks import Track

OPTION_NAMES = ("track", *PLACE_NAMES, "hitch_angle", "state")
OPEN_OPTION_NAMES = tuple({"distance": "x", "offset": "y"}.get(name, name) for name in OPTION_NAMES)
FOREIGN_OPTIONS = ("minari_autoseed",)
"""Reset options that other libraries pass down to the env, and that mean nothing to it."""
_LAYOUT = Blocks(StartRequest)
REQUEST_COLUMNS = {name: _LAYOUT.slots(name) for name in _LAYOUT.paths()}
NO_REQUEST = np.full((1, slot_total(StartRequest)), np.nan, np.float32)


def requests_from(
    options: Mapping[str, Any], count: int, pool: Sequence[Any], in_use: NDArray[np.intp], on_line: bool
) -> Matrix:
    """One row of `StartRequest` per env, or one for all."""
    given = {
        check_choice(
            "options", name, OPTION_NAMES if isinstance(pool[0], Track) else OPEN_OPTION_NAMES
        ): value
        for name, value in options.items()
        if name not in FOREIGN_OPTIONS and value is not None
    }
    if not given:
        return NO_REQUEST
    if "state" in given and len(given) > 1:
        raise InputError(f"options has state, so it must leave out {min(given.keys() - {'state'})}")
    values: dict[str, Any] = checked_places(given, count)
    if "hitch_angle" in given:
        values["hitch_angle"] = check_numbers("hitch_angle", given["hitch_angle"], (count,), -np.pi, np.pi)
    if "track" in given:
        values["track"] = check_indices("track", given["track"], (count,), len(pool))
    _check_on_course(values, pool, in_use, on_line)
    if given.keys() & {"x", "y"}:
        values |= _on_terrains(given, values.get("track"), pool, in_use, count)
    requests = NO_REQUEST.repeat(count, axis=0)
    for name, value in (values | {"stay": "state" in given}).items():
        requests[:, REQUEST_COLUMNS[name]] = value
    return requests


def _on_terrains(
    given: dict[str, Any], tracks: Any, pool: Sequence[Any], in_use: NDArray[np.intp], count: int
) -> dict[str, NDArray[np.float64]]:
    if tracks is None and len({(pool[index].origin, pool[index].size) for index in in_use}) > 1:
        raise InputError("options has x or y, and the terrains differ in size or place; give track too")
    tracks = np.full(count, in_use[0]) if tracks is None else tracks
    return on_terrains(pool, tracks, given.get("x"), given.get("y"))


def _check_on_course(
    values: dict[str, Any], pool: Sequence[Track], in_use: NDArray[np.intp], on_line: bool
) -> None:
    """Where the track is left to chance, the place must suit every track that can be drawn."""
    distances, offsets = values.get("distance"), values.get("offset")
    if distances is None and offsets is None:
        return
    for index in np.unique(values.get("track", in_use)):
        track, rows = pool[index], values["track"] == index if "track" in values else slice(None)
        along = None if distances is None else distances[rows]
        if along is not None and not track.closed and (wrong := (along < 0) | (along >= track.length)).any():
            span = f"from 0 to below {track.length:.6g}"
            raise InputError(
                f"distance = {along[wrong][0]:g} must be {span} on the open track {track.name!r}"
            )
        if offsets is not None:
            at_line = along is None and (on_line or not track.closed)
            check_between_walls(track, np.zeros_like(offsets[rows]) if at_line else along, offsets[rows])
