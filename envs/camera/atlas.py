"""The meshes of a batch's tracks and cars, which are made as they are needed."""

import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.camera.meshes import ENTRY, PackedMesh
from slipangle.envs.camera.props import PropMeshes, pack_prop_meshes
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
EAGER_ROWS, EAGER_MESHES = 16, 512
"""A batch of so many rows soon visits a whole pool of so many, so it makes them before it steps."""
SKY_SHADES = np.append(0, np.linspace(1, 128, WIDTH - 1).astype(np.intp))
"""Of a backdrop's colours: that below the horizon, and then the sky's from the lowest up."""
PLACE = np.dtype([("mesh", ENTRY), ("sky", np.int32, WIDTH), ("first_prop", np.int64), ("props", np.int64)])
"""A track at one level of detail. The sky has the paints of `SKY_SHADES`."""

_IN_USE: weakref.WeakValueDictionary[tuple[Track, Detail], PackedMesh] = weakref.WeakValueDictionary()


class Meshes(NamedTuple):
    """As the kernel takes them."""

    places: NDArray[Any]
    """By detail and then by track, in one axis."""
    cars: NDArray[Any]
    """By model; by number in the race from the camera's own car, with a trailer last; then coarse, fine,
    and fine with no rider."""
    props: PropMeshes


class Atlas:
    """`details` has one for each model, so that a car's pictures do not depend on what else is in a batch."""

    def __init__(self, fleet: Fleet, details: Sequence[Detail]) -> None:
        self._fleet, self._given, self._details = fleet, details, [*dict.fromkeys(details)]
        self._firsts = np.array([*map(self._details.index, details)]) * len(fleet.tracks)
        self._tracks: dict[int, PackedMesh] = {}
        self._cars = [pair for fit in fleet.fits for pair in _figures(car_shape(fit), fleet.seating.grid)]
        cars = np.array([[mesh.entry for mesh in pair] for pair in self._cars], ENTRY)
        places = np.zeros(len(self._details) * len(fleet.tracks), PLACE)
        listed = [(track.props, detail.finest) for detail in self._details for track in fleet.tracks]
        props, places["first_prop"], self._props = pack_prop_meshes(listed)
        places["props"] = [len(each) for each, _ in listed]
        self.meshes = Meshes(places, cars.reshape(len(fleet.fits), -1, 3), props)
        if fleet.count >= EAGER_ROWS and len(places) <= EAGER_MESHES:
            self._make(place for place in range(len(places)) if self._bytes < MOST_BYTES)

    def places_of(self, tracks: NDArray[np.intp], variants: NDArray[np.intp]) -> NDArray[np.intp]:
        """For some cars, where in `meshes.places` their tracks are ready."""
        wanted, places = self._firsts[variants // self._fleet.variant_count] + tracks, self.meshes.places
        if not (counts := places["mesh"]["count"][wanted]).all():
            if self._bytes > MOST_BYTES:
                for place in self._tracks.keys() - {*wanted.tolist()}:
                    places["mesh"][place] = 0
                    del self._tracks[place]
            self._make(np.unique(wanted[counts == 0]).tolist())
        return np.asarray(wanted)

    @property
    def _bytes(self) -> int:
        return sum(mesh.nbytes for mesh in self._tracks.values())

    def __reduce__(self) -> tuple[Any, ...]:
        return Atlas, (self._fleet, self._given)

    def _make(self, places: Iterable[int]) -> None:
        for place in places:
            level, number = divmod(place, len(self._fleet.tracks))
            track, origin = self._fleet.tracks[number], self._fleet.tables.origins[number]
            self._tracks[place] = _track_mesh(track, self._details[level], origin)
            sky = backdrop_of(track)[SKY_SHADES] & 0xFFFFFF
            sky[0] |= Label.SCENERY << 24
            self.meshes.places[["mesh", "sky"]][place] = self._tracks[place].entry, sky


def _track_mesh(track: Track, detail: Detail, origin: Floats) -> PackedMesh:
    mesh = _IN_USE.get((track, detail))
    if mesh is None:
        mesh = _IN_USE[track, detail] = PackedMesh(layers_of(track, detail), origin)
    return mesh


def _figures(shape: CarShape, grid: int) -> list[list[PackedMesh]]:
    trailers = [_car_meshes(shape.trailer, 0)] if shape.trailer else []
    return [*(_car_meshes(shape, number) for number in range(grid)), *trailers]


def _car_meshes(shape: CarShape, number: int) -> list[PackedMesh]:
    label = Label.OTHER_CAR if number else Label.OWN_CAR
    parts = [outline(shape, number), model_of(shape).at_rest(number)]
    parts += [model_of(shape, rider_off=True).at_rest(number)] * (len(shape.wheel_radii) == 2)
    meshes = [PackedMesh([Layer(lit(*part, label), IN_FRONT)]) for part in parts]
    return [*meshes[:2], meshes[-1]]
