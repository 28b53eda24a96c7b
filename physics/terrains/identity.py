"""How a snapshot knows its terrains again, on any machine: by their points, whatever their names."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from slipangle.physics.terrains.terrain import Terrain, furniture_of
from slipangle.physics.tracks.identity import Match, digest


def _points(terrain: Terrain) -> Iterator[bytes]:
    """To a tenth of a millimetre, so that the last bits of another machine's trigonometry do not count."""
    for values in (*terrain.heights.shape, terrain.spacing, *terrain.origin), terrain.heights:
        yield np.rint(np.multiply(values, 10_000)).astype("<i8").tobytes()
    yield terrain.surface.tobytes()
    if furniture := furniture_of(terrain):
        yield json.dumps(furniture, sort_keys=True).encode()


class TerrainsKey:
    """As `TracksKey`."""

    def __init__(self, terrains: Sequence[Terrain]) -> None:
        self.text = f"terrains {digest(part for terrain in terrains for part in _points(terrain))}"

    def compare(self, stored: str) -> Match:
        return Match.SAME if stored == self.text else Match.OTHER
