"""Faces as the painter reads them: sixteen to a block, under two levels of boxes that cull them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.raster.faces import LABEL_SHIFT
from slipangle.envs.render.world.still import Layer
from slipangle.physics.simd import WIDTH, Block, Blocks, Ints, Lanes, Vec3
from slipangle.physics.tracks.track import Floats

LIFTS_PER_OCTAVE, NO_LIFT = 64, 192
"""A bias is kept as a lift from 0 to 255, on a scale of powers of two."""
GRAIN = 2.0**-12
"""m. Corners are rounded to it, since the last bits of NumPy's results follow the CPU."""
NOWHERE = -1e30
"""The half size of a box that holds nothing."""


class Quads(Block):
    a: Vec3
    b: Vec3
    c: Vec3
    d: Vec3
    paint: Ints
    """The label, red, green and blue, from the highest byte down."""


class Boxes(Block):
    middle: Vec3
    half: Vec3


class Bundles(Boxes):
    """Each lane is about one block of `Quads`."""

    lift: Ints
    own: Lanes
    rival: Lanes
    """Those two are its layer's `rivalry`."""


ENTRY = np.dtype([(name, np.int64) for name in ("quads", "bundles", "groups", "count")])
"""The addresses of a mesh's blocks, and how many blocks of groups it has. A group is a block of `Bundles`."""


def lift_for(bias: float) -> int:
    return NO_LIFT + round(LIFTS_PER_OCTAVE * math.log2(bias))


class PackedMesh:
    def __init__(self, layers: Iterable[Layer], origin: Floats | float = 0.0) -> None:
        kept = [layer for layer in layers if len(layer.faces.colours)]
        padded = [_padded(layer, origin) for layer in kept]
        corners, codes = (np.concatenate(each) for each in zip(*padded, strict=True))
        self._quads = Blocks(Quads, len(codes))
        for name, corner in zip("abcd", corners.swapaxes(0, 1), strict=True):
            self._quads.write(name, corner)
        self._quads.write("paint", codes >> LABEL_SHIFT << 24 | codes & 0xFFFFFF)
        by_axis = np.stack([self._quads.array[name] for name in "abcd"])
        low, high = by_axis.min(axis=0).min(axis=2), by_axis.max(axis=0).max(axis=2)
        self._bundles = _boxes(Bundles, low, high)
        firsts = np.arange(0, len(low), WIDTH)
        self._groups = _boxes(Boxes, np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts))
        values = np.array([(lift_for(layer.bias), *layer.rivalry) for layer in kept])
        by_bundle = values.repeat([len(each) // WIDTH for _, each in padded], axis=0)
        for name, column in zip(("lift", "own", "rival"), by_bundle.T, strict=True):
            self._bundles.write(name, np.resize(column, self._bundles.count))

    @property
    def entry(self) -> tuple[int, int, int, int]:
        return self._quads.address, self._bundles.address, self._groups.address, len(self._groups)

    @property
    def nbytes(self) -> int:
        return sum(each.array.nbytes for each in (self._quads, self._bundles, self._groups))


def _padded(layer: Layer, origin: Floats | float) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """To whole blocks, with faces that have no area."""
    corners, codes = layer.faces
    corners, spare = (np.rint((corners - origin) / GRAIN) * GRAIN).astype(np.float32), -len(codes) % WIDTH
    points = np.broadcast_to(corners[-1, 0], (spare, 4, 3))
    return np.concatenate([corners, points]), np.append(codes, np.zeros(spare, np.int64))


def _boxes(kind: Any, low: NDArray[np.float32], high: NDArray[np.float32]) -> Blocks[Any]:
    spare = [(0, -len(low) % WIDTH), (0, 0)]
    boxes = Blocks(kind, len(low) + spare[0][1])
    boxes.write("middle", np.pad((low + high) / 2, spare))
    boxes.write("half", np.pad((high - low) / 2, spare, constant_values=NOWHERE))
    return boxes
