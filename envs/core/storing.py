"""Cars and tracks among an env's arguments, as JSON: by name or file, or with a track inside."""

import base64
from typing import Any

from slipangle.physics.cars.car import Car, Trailer
from slipangle.physics.common.archives import reading
from slipangle.physics.terrains.loading import (
    ground_from_bytes,
    ground_to_bytes,
)
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks import Track

EMBEDDED = "npz_base64"
"""The one key of a dict that stands for a track, and holds what `Track.save` writes."""


def as_stored(value: Any) -> Any:
    if isinstance(value, tuple):
        return [as_stored(item) for item in value]
    if isinstance(value, Track):
        # Its bare name could load a built-in track that it was only made from.
        return value.file or f"Track({value.name})"
    if isinstance(value, Terrain):
        return value.source or f"Terrain({value.name})"
    return value.stated() if isinstance(value, Car | Trailer) else value


def embedded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [*map(embedded, value)]
    if not isinstance(value, Track | Terrain):
        return value
    return {EMBEDDED: base64.b64encode(ground_to_bytes(value)).decode()}


def unpacked(value: Any) -> Any:
    if not (isinstance(value, dict) and value.keys() == {EMBEDDED}):
        return value
    with reading(EMBEDDED, "track"):
        data = base64.b64decode(value[EMBEDDED])
    return ground_from_bytes(data, EMBEDDED)
