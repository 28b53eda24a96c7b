"""All that stands still on a track, as plain lists of faces for a picture with few pixels."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import Faces, Indices, Label, Mesh, lit, quilt
from slipangle.envs.render.world.cells import Cells
from slipangle.envs.render.world.cones import cone_mesh
from slipangle.envs.render.world.hall import HALL_BIAS, Floor, Hall, is_bare_floor, is_indoors
from slipangle.envs.render.world.relief import FINEST, DrawnTerrain, Outskirts, Survey, ground_faces, unit_for
from slipangle.envs.render.world.scenery import LAND_BIAS, Scenery
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.envs.render.world.stage import ON_GROUND
from slipangle.envs.render.world.track_mesh import (
    GRID_SPACING,
    GRID_WIDTH,
    chunk_at,
    is_pad,
    ribbon_faces,
    rivalry,
    start_lines,
)
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.track import Floats, Track, has_painted_cones

TOLERANCE, COARSE_TOLERANCE = 0.03, 0.25
"""How far an edge may stray, in the ribbon's units; or as a share of the finest width, if that is more."""
GROUND_TOLERANCE, MOST_STEPS, MOST_GROUND_FACES = 0.15, 1448, 2**20
"""Of a terrain. The first is in its units, and the second comes to at most 2,048 a side."""
MOST_GRID_SQUARES = 20_000
GRID_PAINT = 0.65
"""Of the brightness of a road's lines."""


class Detail(NamedTuple):
    car_length: float
    finest: float
    """m, as for a `DrawnTrack`."""
    has_scenery: bool


class Layer(NamedTuple):
    """Neighbours in the list of faces are near each other."""

    faces: Faces
    bias: float = 1.0
    rivalry: tuple[float, float] = (0.0, 0.0)
    """At a crossing: its distance along the track, and that of the part which shares its ground."""


def backdrop_of(track: Track | Terrain) -> Indices:
    return (Hall if isinstance(track, Track) and is_indoors(track) else Scenery).backdrop


def layers_of(track: Track | Terrain, detail: Detail) -> Iterator[Layer]:
    return _terrain_layers(track, detail) if isinstance(track, Terrain) else _track_layers(track, detail)


def _terrain_layers(terrain: Terrain, detail: Detail) -> Iterator[Layer]:
    drawn = DrawnTerrain(terrain, unit_for(detail.car_length), detail.finest)
    step = max(drawn.step_near(FINEST * drawn.unit), drawn.step_near(max(terrain.size) / MOST_STEPS))
    count = 2 ** max(math.ceil(math.log2(max(terrain.size) / step)), 1)
    tolerance = max(GROUND_TOLERANCE * drawn.unit, COARSE_TOLERANCE * drawn.finest)
    yield Layer(ground_faces(drawn, Survey((0, 0), count, step, tolerance, MOST_GROUND_FACES)))
    if detail.has_scenery:
        yield from _scenery(Outskirts(drawn))


def _track_layers(track: Track, detail: Detail) -> Iterator[Layer]:
    ribbon = DrawnTrack(track, detail.finest)
    yield from [_layer(Floor(ribbon).tiles)] if is_bare_floor(track) else _ribbon(ribbon)
    yield _layer(start_lines(ribbon, 0.0), ON_GROUND)
    if is_pad(ribbon):
        yield Layer(_grid(ribbon, detail.car_length), ON_GROUND)
    if has_painted_cones(track):
        yield _layer(cone_mesh(ribbon), ON_GROUND)
    if is_indoors(track):
        hall = Hall(ribbon)
        yield from (_layer(hall.ducts), _layer(hall.walls, HALL_BIAS))
    elif detail.has_scenery:
        yield from _scenery(Scenery(ribbon))


def _scenery(scenery: Scenery) -> tuple[Layer, Layer]:
    return _layer(scenery.land, LAND_BIAS), Layer(scenery.trees.simple)


def _layer(mesh: Mesh, bias: float = 1.0) -> Layer:
    return Layer(Faces(mesh.corners, mesh.colours), bias)


def _ribbon(ribbon: DrawnTrack) -> Iterator[Layer]:
    tolerance = max(TOLERANCE * ribbon.unit, COARSE_TOLERANCE * ribbon.finest)
    faces, distances = ribbon_faces(Cells(ribbon, 1, tolerance))
    order, (middles, rivals) = np.argsort(distances, kind="stable"), rivalry(ribbon)
    chunks = chunk_at(ribbon, distances[order])
    crossing = np.where((rivals != middles)[chunks], chunks, -1)
    firsts = np.flatnonzero(np.diff(crossing, prepend=-2))
    for chunk, run in zip(chunks[firsts], np.split(order, firsts[1:]), strict=True):
        yield Layer(Faces(faces.corners[run], faces.colours[run]), 1.0, (middles[chunk], rivals[chunk]))


def _grid(ribbon: DrawnTrack, car_length: float) -> Faces:
    """Lines all over a pad, so that motion shows where no edge is in view."""
    (right, left), length = np.abs(ribbon.whole.edges).min(axis=0) * [-1, 1], ribbon.track.length
    spacing = max(GRID_SPACING * car_length, math.sqrt((left - right) * length / MOST_GRID_SQUARES))
    sides = [0.0, max(GRID_WIDTH * spacing, ribbon.finest)]
    distances, offsets = (
        np.add.outer(np.arange(low, high - sides[1], spacing), sides).ravel()
        for low, high in ((0.0, length), (right, left))
    )
    squares = quilt(ribbon.sections(distances).points(offsets))
    along, across = np.indices(squares.shape[:2]) % 2
    is_line = (along + across < 2) & _is_level(ribbon, distances, offsets)
    return lit(squares[is_line], np.multiply(palette.PAINT, GRID_PAINT), Label.LINE)


def _is_level(ribbon: DrawnTrack, distances: Floats, offsets: Floats) -> NDArray[np.bool_]:
    """Which squares between these lines meet no ramp and no gap."""
    middles, lengths = (distances[1:] + distances[:-1]) / 2, np.diff(distances)
    is_level = np.ones((len(lengths), len(offsets[1:])), bool)
    for patch in ribbon.track.patches:
        if patch.depth or patch.start_height or patch.end_height:
            along = 2 * np.abs(ribbon.apart(middles, patch.start + patch.length / 2)) < patch.length + lengths
            is_level[along] &= (offsets[1:] <= patch.right) | (offsets[:-1] >= patch.left)
    return is_level
