"""Coloured quadrilaterals in the world: making them, lighting them and grouping them."""

import enum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.render.raster import palette
from slipangle.physics.tracks.track import Floats

Indices = NDArray[np.int64]

LABEL_SHIFT = 32
CHANNEL_PLACES = np.array([1 << 16, 1 << 8, 1])
AMBIENT, SKYLIGHT = 0.66, 0.06
"""The light on an upright face that the sun misses, and what a level one gets on top of that."""
SUNLIGHT = (1 - AMBIENT - SKYLIGHT) / palette.SUN[2]
UP = np.array([0.0, 0.0, 1.0])
EVERYWHERE = np.array([[0.0, 0.0, 0.0, 1e12, 1e12, 1e12]])


class Faces(NamedTuple):
    corners: Floats
    """(n, 4, 3), anticlockwise from the side that shows. A triangle repeats a corner."""
    colours: Indices
    """0xAARRGGBB, and above those bits the `Label`."""


class Label(enum.IntEnum):
    """The classes of a camera's `labels`. The painter has room for 16."""

    SKY = 0
    ROAD = 1
    LINE = 2
    KERB = 3
    GRASS = 4
    GRAVEL = 5
    ICE = 6
    RAMP = 7
    GAP = 8
    WALL = 9
    CONE = 10
    OWN_CAR = 11
    OTHER_CAR = 12
    SCENERY = 13
    PROP = 14


def packed(colours: ArrayLike, opacity: ArrayLike = 1.0) -> Indices:
    """(..., 3) colours as 0xAARRGGBB."""
    channels = np.minimum(np.add(colours, 0.5), 255).astype(np.int64)
    alpha = np.multiply(opacity, 255).astype(np.int64)
    return np.asarray(channels.dot(CHANNEL_PLACES) + (alpha << 24))


def colour_code(colour: palette.Colour) -> int:
    return colour[0] << 16 | colour[1] << 8 | colour[2]


def circle(corners: int) -> Floats:
    """A regular polygon on the unit circle."""
    angles = np.arange(corners) * (2 * np.pi / corners)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def normals(corners: Floats) -> Floats:
    """Unit vectors; zero for a face with no area."""
    first, second = corners[..., 2, :] - corners[..., 0, :], corners[..., 3, :] - corners[..., 1, :]
    across = np.cross(first, second)
    return np.asarray(across / np.maximum(np.linalg.norm(across, axis=-1, keepdims=True), 1e-30))


def light_on(directions: Floats) -> Floats:
    """(n, 1) shares of their colour that faces with these normals show. Level ground shows all of it."""
    light = AMBIENT + SKYLIGHT * directions[..., 2] + SUNLIGHT * np.maximum(directions @ palette.SUN, 0)
    return np.asarray(light[..., None])


def facing(corners: Floats, direction: Floats) -> Floats:
    """The faces, each turned to show its side that looks along `direction`."""
    wrong = (normals(corners) * direction).sum(axis=-1) < 0
    return np.where(wrong[..., None, None], corners[..., ::-1, :], corners)


def labelled(faces: Faces, labels: ArrayLike) -> Faces:
    return Faces(faces.corners, faces.colours | np.left_shift(labels, LABEL_SHIFT, dtype=np.int64))


def lit(corners: Floats, colours: ArrayLike, labels: ArrayLike = Label.SCENERY) -> Faces:
    """Opaque faces in the sun, from (..., 4, 3) corners and colours that broadcast against them."""
    codes = packed(np.multiply(light_on(normals(corners)), colours))
    return labelled(Faces(corners.reshape(-1, 4, 3), codes.reshape(-1)), labels)


def tinted(corners: Floats, colour: ArrayLike, opacity: ArrayLike = 1.0) -> Faces:
    """Faces that the light does not change."""
    colours = np.broadcast_to(packed(colour, opacity), corners.shape[:-2])
    return labelled(Faces(corners.reshape(-1, 4, 3), colours.flatten()), Label.SCENERY)


def joined(*parts: Faces) -> Faces:
    corners, colours = zip(*parts, strict=True)
    return Faces(np.concatenate(corners), np.concatenate(colours))


def quilt(points: Floats) -> Floats:
    """The (rows - 1, columns - 1, 4, 3) faces of a grid, whose rows and columns run as x and y do."""
    return np.stack([points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]], axis=2)


class Mesh(NamedTuple):
    """Faces in chunks of neighbours, so that whole chunks can be passed over."""

    corners: Floats
    colours: Indices
    starts: Indices
    """Each chunk's first face, and then the number of faces."""
    boxes: Floats
    """Each chunk's middle, and half its size."""


def chunked(faces: Faces, groups: Indices) -> Mesh:
    """A mesh with a chunk for each of the numbers that `groups` gives the faces, in rising order."""
    order = np.argsort(groups, kind="stable")
    corners, starts = faces.corners[order], np.unique(groups[order], return_index=True)[1]
    low, high = (bound.reduceat(corners.reshape(-1, 3), 4 * starts) for bound in (np.minimum, np.maximum))
    return Mesh(
        corners, faces.colours[order], np.append(starts, len(order)), np.hstack([low + high, high - low]) / 2
    )


def unchunked(faces: Faces) -> Mesh:
    return Mesh(*faces, np.array([0, len(faces.colours)]), EVERYWHERE)
