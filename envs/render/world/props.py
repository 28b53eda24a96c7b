"""Draws a track's props where a scene has them."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from slipangle.envs.render.raster.faces import Faces, Mesh, chunked, light_on, normals, packed
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.car import IN_FRONT, SHADOW, shadow_planes
from slipangle.envs.render.world.pose import position
from slipangle.envs.render.world.prop_models import look_of, part_of
from slipangle.envs.render.world.stage import Stage
from slipangle.physics.packing.props import poses_of
from slipangle.physics.tracks.track import Floats

MOST_SHADOWS, SHADOW_REACH = 16, 12.0
"""The nearest props cast one, within so many lengths of the car."""


class Props:
    def __init__(self, track: Any) -> None:
        shared = functools.cache(part_of)
        self._parts = [shared(look_of(prop, number)) for number, prop in enumerate(track.props)]
        self._middles, self._axes = map(np.array, zip(*poses_of(track), strict=True))
        self._homes = self._mesh(np.arange(len(self._parts)), self._middles, self._axes)

    def add_to(self, stage: Stage, ground: Any, scene: Scene) -> None:
        """With their shadows first, since a face tints only those listed before it."""
        moved, at_home = scene.props, np.ones(len(self._parts), bool)
        at_home[moved["number"]] = False
        moved = moved[np.isfinite(moved["position"]).all(axis=1)]
        meshes = [_some(self._homes, at_home)]
        axes = self._axes[at_home]
        if len(moved):
            turns = Rotation.from_quat(moved["orientation"]).as_matrix()
            meshes, axes = (
                [*meshes, self._mesh(moved["number"], moved["position"], turns)],
                np.concatenate([axes, turns]),
            )
        for planes in _shafts(meshes, axes, scene):
            ground.add_shadow(stage, planes, SHADOW)
        for mesh in meshes:
            stage.add_mesh(mesh, IN_FRONT)

    def _mesh(self, numbers: NDArray[Any], middles: Floats, axes: Floats) -> Mesh:
        """With a chunk for each."""
        parts = [self._parts[number] for number in numbers.tolist()]
        posed = zip(parts, middles, axes, strict=True)
        corners = np.concatenate([part.corners @ turn.T + middle for part, middle, turn in posed])
        colours = np.concatenate([part.colours for part in parts]) * light_on(normals(corners))
        owners = np.arange(len(parts)).repeat([len(part.colours) for part in parts])
        return chunked(Faces(corners, packed(colours)), owners)


def _some(mesh: Mesh, chosen: NDArray[np.bool_]) -> Mesh:
    """Of its chunks."""
    if chosen.all():
        return mesh
    sizes = np.diff(mesh.starts)
    faces = chosen.repeat(sizes)
    return Mesh(
        mesh.corners[faces], mesh.colours[faces], np.append(0, sizes[chosen].cumsum()), mesh.boxes[chosen]
    )


def _shafts(meshes: list[Mesh], axes: Floats, scene: Scene) -> Iterator[Floats]:
    chunks = [(mesh, index) for mesh in meshes for index in range(len(mesh.boxes))]
    away = np.linalg.norm(np.concatenate([mesh.boxes[:, :3] for mesh in meshes]) - position(scene), axis=1)
    for near in np.argsort(away, kind="stable")[:MOST_SHADOWS].tolist():
        if away[near] < SHADOW_REACH * scene.shape.body_size[0]:
            mesh, index = chunks[near]
            level = axes[near][:, abs(axes[near][2]).argmin()]
            points = mesh.corners[mesh.starts[index] : mesh.starts[index + 1]].reshape(-1, 3)
            yield shadow_planes(float(np.arctan2(level[1], level[0])), points)
