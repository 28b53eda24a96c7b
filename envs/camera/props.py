"""Props in a picture. A row of readings ends with their poses, sixteen to a block, and each has a mesh."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.camera.meshes import ENTRY, NOWHERE, PackedMesh
from slipangle.envs.camera.projecting import Lens, in_view
from slipangle.envs.camera.shots import Figure, Frame, Poses
from slipangle.envs.render.raster.faces import lit
from slipangle.envs.render.world.car import IN_FRONT
from slipangle.envs.render.world.prop_models import Look, label_of, look_of, part_of
from slipangle.envs.render.world.still import Layer
from slipangle.physics.props.poses import axes_of
from slipangle.physics.simd import WIDTH, Block, Lanes, Mask, Vec3, formula
from slipangle.physics.simd.addresses import block_at
from slipangle.physics.tracks.props import Prop


class Radii(Block):
    each: Lanes


class PropMeshes(NamedTuple):
    """Those of a pool's props, one track's after another's. Each track's fill whole blocks."""

    entries: NDArray[Any]
    """Coarse and fine."""
    radii: NDArray[np.float32]


class _Box(NamedTuple):
    middle: Vec3
    half: Vec3


poses_at, radii_at = block_at(Poses), block_at(Radii)


def in_whole_blocks(count: int) -> int:
    return count + -count % WIDTH


def pack_prop_meshes(
    places: Sequence[tuple[Sequence[Prop], float]],
) -> tuple[PropMeshes, list[int], list[Any]]:
    """From the props of each place and its finest width. Also where each one's begin, and what holds them."""
    firsts = np.cumsum([0, *(in_whole_blocks(len(props)) for props, _ in places)]).tolist()
    meshes = PropMeshes(np.zeros((firsts[-1], 2), ENTRY), np.full(firsts[-1], NOWHERE, np.float32))
    packed = functools.cache(_packed)
    kept = []
    for first, (props, finest) in zip(firsts, places, strict=False):
        for number, prop in enumerate(props):
            kept.append(pair := packed(look_of(prop, number, finest)))
            meshes.entries[first + number], meshes.radii[first + number] = (
                [each.entry for each in pair[0]],
                pair[1],
            )
    return meshes, firsts[:-1], kept


def _packed(look: Look) -> tuple[list[PackedMesh], float]:
    parts = [part_of(look, is_fine) for is_fine in (False, True)]
    meshes = [
        PackedMesh([Layer(lit(*part, label_of(look)), IN_FRONT)], np.array(look.centre_of_mass))
        for part in parts
    ]
    return meshes, round(
        float(np.linalg.norm(parts[1].corners - look.centre_of_mass, axis=-1).max()), 3
    ) + 0.01


@formula
def are_in_view(poses: Poses, radii: Radii, lens: Lens) -> Mask:
    box: Any = _Box(poses.place, Vec3(radii.each, radii.each, radii.each))
    return in_view(box, lens)


@formula
def figures_of(poses: Poses, radii: Radii) -> Figure:
    return Figure(radii.each, radii.each * 0.0, 2.0 * radii.each, Frame(poses.place, *axes_of(poses)))
