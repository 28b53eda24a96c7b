"""The meshes of a batch's tracks and cars, which are made as they are needed."""

import weakref
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.camera.meshes import ENTRY, PackedMesh
from slipangle.envs.render.raster.faces import Label, lit
from slipangle.envs.render.scene import CarShape, car_shape
from slipangle.envs.render.world.car import IN_FRONT
from slipangle.envs.render.world.car_model import model_of, outline
from slipangle.envs.render.world.still import Detail, Layer, backdrop_of, layers_of
from slipangle.physics.fleet import Fleet
from slipangle.physics.simd import WIDTH
from slipangle.physics.tracks.track import Floats, Track

MOST_BYTES = 2**29
"""Of tracks' meshes. Past it, those that no car is on are dropped."""
EAGER_ROWS, EAGER_TRACKS = 16, 512
"""A batch of so many rows soon visits a whole pool of so many tracks, so it makes them before it steps."""
SKY_SHADES = np.append(0, np.linspace(1, 128, WIDTH - 1).astype(np.intp))
"""Of a backdrop's colours: that below the horizon, and then the sky's from the lowest up."""

_IN_USE: weakref.WeakValueDictionary[tuple[Track, Detail], PackedMesh] = weakref.WeakValueDictionary()


class Atlas:
    def __init__(self, fleet: Fleet, detail: Detail) -> None:
        self._fleet, self._detail = fleet, detail
        self._meshes: dict[int, PackedMesh] = {}
        self.tracks = np.zeros(len(fleet.tracks), ENTRY)
        self.skies = np.zeros((len(fleet.tracks), WIDTH), np.int32)
        self._cars = [
            mesh
            for shape in map(car_shape, fleet.fits)
            for number in range(fleet.seating.grid)
            for mesh in _car_meshes(shape, number)
        ]
        self.cars = np.array([mesh.entry for mesh in self._cars], ENTRY).reshape(len(fleet.fits), -1, 2)
        """By model, then by number in the race from the camera's own car, then coarse and fine."""
        if fleet.count >= EAGER_ROWS and len(fleet.tracks) <= EAGER_TRACKS:
            self._make(range(len(fleet.tracks)))

    def prepare(self, numbers: NDArray[np.intp]) -> None:
        """Make sure of the meshes of these tracks."""
        missing = numbers[self.tracks["count"][numbers] == 0]
        if len(missing):
            if sum(mesh.nbytes for mesh in self._meshes.values()) > MOST_BYTES:
                for number in self._meshes.keys() - {*numbers.tolist()}:
                    self.tracks[number] = 0
                    del self._meshes[number]
            self._make(np.unique(missing).tolist())

    def __reduce__(self) -> tuple[type, tuple[Fleet, Detail]]:
        return Atlas, (self._fleet, self._detail)

    def _make(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            track = self._fleet.tracks[number]
            self._meshes[number] = _track_mesh(track, self._detail, self._fleet.ribbon.origins[number])
            self.skies[number] = backdrop_of(track)[SKY_SHADES] & 0xFFFFFF
            self.tracks[number] = self._meshes[number].entry
        self.skies[:, 0] |= Label.SCENERY << 24


def _track_mesh(track: Track, detail: Detail, origin: Floats) -> PackedMesh:
    mesh = _IN_USE.get((track, detail))
    if mesh is None:
        mesh = _IN_USE[track, detail] = PackedMesh(layers_of(track, detail), origin)
    return mesh


def _car_meshes(shape: CarShape, number: int) -> list[PackedMesh]:
    label = Label.OTHER_CAR if number else Label.OWN_CAR
    parts = outline(shape, number), model_of(shape).at_rest(number)
    return [PackedMesh([Layer(lit(*part, label), IN_FRONT)]) for part in parts]
