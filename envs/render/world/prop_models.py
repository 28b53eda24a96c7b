"""What a prop looks like: its faces in its own frame, from its middle."""

import math
from typing import NamedTuple

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import Label, facing, normals
from slipangle.envs.render.raster.palette import Colour
from slipangle.envs.render.scene import CarShape
from slipangle.envs.render.world.bodies import Part, box
from slipangle.envs.render.world.car_model import CarModel, outline
from slipangle.envs.render.world.scenery import turned
from slipangle.physics.packing.props import centre_of_mass
from slipangle.physics.tracks.props import CONE_LOOKS, Prop, Vector

SIDES, COARSE_SIDES, CAP_RINGS = 12, 6, 3
CONE_BANDS = (0.0, 0.4, 0.62, 1.0)
FRAME_SHARE, MOST_FRAME = 0.12, 0.15
"""The width of the rim round a box's face: of its least side, and in m."""
STRIPE_LENGTH, MOST_STRIPES = 0.5, 24
SHADE = 0.72
PARKED_LIVERIES = (1, 2, 6, 9, 12, 14, 13)
WHEEL_RADIUS, WHEELBASE = 0.075, 0.6
"""In lengths of a car."""


class Look(NamedTuple):
    """All that a prop's faces follow from."""

    shape: str
    extent: Vector
    centre_of_mass: Vector
    role: str
    """Its `look`, or else what it is for."""
    livery: int


def look_of(prop: Prop, number: int, finest: float = 0.0) -> Look:
    """`finest` is as for a `DrawnTrack`: a cone is drawn no smaller than those of a cone map."""
    role = prop.look or (
        "deck" if prop.surface else "fixed" if prop.fixed else "joined" if prop.joint else "loose"
    )
    scale = max(2 * finest / prop.extent[2], 1.0) if prop.shape == "cone" else 1.0
    (x, y, z), livery = prop.extent, PARKED_LIVERIES[number % len(PARKED_LIVERIES)] * (role == "car")
    centre = 0.0, 0.0, scale * float(centre_of_mass(prop)[2])
    return Look(prop.shape, (scale * x, scale * y, scale * z), centre, role, livery)


def label_of(look: Look) -> Label:
    labels = {"car": Label.OTHER_CAR, "rider": Label.OWN_CAR, "helmet": Label.OWN_CAR, "deck": Label.RAMP}
    return labels.get(look.role, Label.CONE if look.shape == "cone" else Label.PROP)


def part_of(look: Look, is_fine: bool = True) -> Part:
    """Unlit."""
    if look.role == "car":
        shape = _car_shape(look.extent)
        return (
            CarModel(shape).at_rest(look.livery)
            if is_fine
            else _to_the_ground(outline(shape, look.livery), look)
        )
    colours = _colours(look)
    if look.shape != "box":
        return _lathed(look, colours, SIDES if is_fine else COARSE_SIDES)
    x, y, z = ((-side / 2, side / 2) for side in look.extent)
    if look.role in ("deck", "joined"):
        return _striped(look.extent, colours)
    return _framed(box(x, y, z, colours[0]), colours[1]) if is_fine else box(x, y, z, colours[0])


def _colours(look: Look) -> tuple[Colour, Colour]:
    """The main one, and that of its markings."""
    if look.role in CONE_LOOKS or (look.shape == "cone" and look.role == "loose"):
        name = {"loose": "orange", "white": "unknown"}.get(look.role, look.role)
        return palette.CONE[name], palette.DARK_STRIPE if name == "yellow" else palette.PAINT
    is_drum = look.role == "loose" and look.shape != "box"
    return palette.PROPS["drum" if is_drum else look.role]


def _car_shape(extent: Vector) -> CarShape:
    length, width, height = extent
    radius = min(WHEEL_RADIUS * length, height / 3)
    tread, clearance = min(0.7 * radius, width / 4), radius / 2
    hubs = [
        (x * WHEELBASE * length / 2, y * (width - tread) / 2, radius - height / 2)
        for x in (1, -1)
        for y in (1, -1)
    ]
    body = (0.0, 0.0, clearance / 2), (length, width, height - clearance)
    return CarShape(*body, np.array(hubs), np.full(4, radius), np.full(4, tread), 0.0, kind="coupe")


def _to_the_ground(part: Part, look: Look) -> Part:
    corners = part.corners.copy()
    corners[..., 2] = np.where(corners[..., 2] < 0, -look.extent[2] / 2, corners[..., 2])
    return Part(corners, part.colours)


def _framed(part: Part, rim: Colour) -> Part:
    """Each face as a panel within a rim, so that a box shows its edges and how it turns."""
    outer = part.corners
    sides = np.roll(outer, -1, axis=1) - outer
    lengths = np.linalg.norm(sides, axis=-1, keepdims=True)
    width = np.minimum(FRAME_SHARE * lengths.min(axis=1, keepdims=True), MOST_FRAME)
    inner = outer + (sides / lengths - np.roll(sides / lengths, 1, axis=1)) * width
    rims = np.stack([outer, np.roll(outer, -1, axis=1), np.roll(inner, -1, axis=1), inner], axis=2).reshape(
        -1, 4, 3
    )
    return Part(np.concatenate([inner, rims]), np.concatenate([part.colours, np.tile(rim, (len(rims), 1))]))


def _striped(extent: Vector, colours: tuple[Colour, Colour]) -> Part:
    """Across its longest side."""
    axis, half = int(np.argmax(extent)), np.divide(extent, 2)
    count = min(2 * round(extent[axis] / STRIPE_LENGTH / 2) + 1, MOST_STRIPES + 1)
    cuts, parts = np.linspace(-half[axis], half[axis], count + 1), []
    for index in range(count):
        x, y, z = (
            cuts[index : index + 2] if each == axis else (-half[each], half[each]) for each in range(3)
        )
        piece = box((x[0], x[1]), (y[0], y[1]), (z[0], z[1]), colours[index % 2])
        along = normals(piece.corners)[:, axis]
        shows = (abs(along) < 0.5) | ((along < 0) & (index == 0)) | ((along > 0) & (index == count - 1))
        parts.append(Part(piece.corners[shows], piece.colours[shows]))
    return Part(*map(np.concatenate, zip(*parts, strict=True)))


def _profile(look: Look, sides: int) -> tuple[list[tuple[float, float]], list[int]]:
    """Radius and z from the bottom up, and the colour of each band."""
    radius, half = look.extent[0] / 2, look.extent[2] / 2
    if look.shape == "cone":
        return [(0.0, -half), *((radius * (1 - up), half * (2 * up - 1)) for up in CONE_BANDS)], [0, 0, 1, 0]
    if look.shape == "cylinder":
        return [(0.0, -half), *((radius, half * up) for up in (-1, -0.3, 0.3, 1)), (0.0, half)], [
            1,
            0,
            1,
            0,
            1,
        ]
    angles = np.linspace(0, math.pi / 2, CAP_RINGS + (sides == SIDES))
    cap = [(radius * math.cos(each), half - radius + radius * math.sin(each)) for each in angles]
    points = [*((out, -up) for out, up in cap[::-1]), *cap[half == radius :]]
    return points, [1, *[0] * (len(points) - 3), 1]


def _lathed(look: Look, colours: tuple[Colour, Colour], sides: int) -> Part:
    points, bands = _profile(look, sides)
    corners = turned(points, sides)
    paint = np.tile(np.array(colours, np.float64)[bands], (sides, 1))
    if look.shape != "cone":
        paint[: len(bands) * sides // 6] *= SHADE  # So that it is seen to roll.
    return Part(facing(corners, corners.mean(axis=1) - look.centre_of_mass), paint)
