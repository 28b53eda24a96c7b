"""The bodies of each kind of vehicle, in a box that is scaled to the car.

x runs from -1 at the tail to 1 at the nose, y from -1 to 1, and z from 0 at the floor to 1 at the roof.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slipangle.envs.render.raster.faces import facing, quilt
from slipangle.envs.render.raster.palette import BODY, CARGO, GLASS, HEADLIGHT, RIM, TAIL_LIGHT, TRIM, Colour
from slipangle.envs.render.raster.palette import BODY_STRIPE as STRIPE
from slipangle.envs.render.scene import CarShape
from slipangle.physics.tracks.track import Floats

STRIPE_SHARE, WAIST = 0.24, 0.5

Station = tuple[float, float, float, float]
"""A cross-section: x, half its width, and the z of its bottom and its top."""
Livery = tuple[Colour, Colour, Colour, Colour]
"""Of the lower side, the upper side, the top and the stripe along it."""


class Part(NamedTuple):
    corners: Floats
    colours: Floats


def _plain(colour: Colour) -> Livery:
    return (colour,) * 4


PAINTED, ROOF, WINDOW = (BODY, BODY, BODY, STRIPE), (GLASS, GLASS, BODY, STRIPE), _plain(GLASS)


def _loft(stations: Sequence[Station], liveries: Sequence[Livery] = (PAINTED,), taper: float = 0.84) -> Part:
    """A skin over cross-sections from nose to tail. The last livery serves all further stretches."""
    x, width, low, high = np.array(stations, np.float64).T
    widths = width[:, None] * [0.94, 1, taper, STRIPE_SHARE]
    heights = low[:, None] + (high - low)[:, None] * [0, WAIST, 0.95, 1]
    left = np.stack([np.broadcast_to(x[:, None], widths.shape), widths, heights], axis=-1)
    right = left * [1, -1, 1]
    skin = quilt(np.concatenate([left, right[:, ::-1], left[:, :1]], axis=1))[..., ::-1, :]
    each = [liveries[min(index, len(liveries) - 1)] for index in range(len(skin))]
    colours = [colour for livery in each for colour in (*livery, *livery[2::-1], TRIM)]
    caps = [quilt(np.array([left[end], right[end]]))[0] for end in (0, -1)]
    ends = [facing(cap, np.array([way, 0, 0])) for cap, way in zip(caps, (1, -1), strict=True)]
    colours += [*each[0][:3], *each[-1][:3]]
    skin = facing(skin, skin.mean(axis=2) - skin.mean(axis=(1, 2))[:, None] * [1, 0, 1])
    return Part(np.concatenate([skin.reshape(-1, 4, 3), *ends]), np.array(colours, np.float64))


def box(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float], colour: Colour) -> Part:
    points = np.stack(np.meshgrid(x, y, z, indexing="ij"), axis=-1).astype(np.float64)
    sides = np.array([quilt(np.moveaxis(points, axis, 0)[end])[0, 0] for axis in range(3) for end in (0, 1)])
    return Part(facing(sides, sides.mean(axis=1) - points.mean(axis=(0, 1, 2))), np.tile(colour, (6, 1)))


def _pair(
    x: tuple[float, float], y: tuple[float, float], z: tuple[float, float], colour: Colour
) -> list[Part]:
    return [box(x, y, z, colour), box(x, (-y[1], -y[0]), z, colour)]


def _coupe() -> list[Part]:
    hull = [
        (1.0, 0.7, 0.1, 0.34),
        (0.9, 0.92, 0.02, 0.46),
        (0.62, 1.0, 0.0, 0.56),
        (0.3, 1.0, 0.0, 0.6),
        (-0.6, 1.0, 0.0, 0.63),
        (-0.92, 0.96, 0.04, 0.61),
        (-1.0, 0.86, 0.14, 0.56),
    ]
    cabin = [
        (0.42, 0.78, 0.55, 0.58),
        (0.08, 0.82, 0.55, 1.0),
        (-0.36, 0.82, 0.55, 0.99),
        (-0.72, 0.74, 0.58, 0.62),
    ]
    return [
        _loft(hull),
        _loft(cabin, [WINDOW, ROOF, WINDOW], 0.8),
        box((-1.02, -0.88), (-0.9, 0.9), (0.72, 0.75), TRIM),
        *_pair((-0.95, -0.9), (0.5, 0.56), (0.58, 0.72), TRIM),
        box((-1.01, -0.9), (-0.78, 0.78), (0.06, 0.22), TRIM),
        box((0.9, 1.01), (-0.45, 0.45), (0.1, 0.22), TRIM),
        *_pair((0.88, 0.98), (0.4, 0.72), (0.3, 0.45), HEADLIGHT),
        *_pair((-1.015, -0.96), (0.34, 0.8), (0.36, 0.52), TAIL_LIGHT),
    ]


def _single_seater() -> list[Part]:
    tub = [(1.0, 0.1, 0.1, 0.2), (0.55, 0.3, 0.08, 0.5), (0.15, 0.44, 0.0, 0.6), (-0.5, 0.4, 0.0, 0.55)]
    pods = [(0.22, 0.8, 0.0, 0.3), (0.05, 1.0, 0.0, 0.45), (-0.3, 0.92, 0.0, 0.4), (-0.55, 0.45, 0.0, 0.25)]
    return [
        _loft([*tub, (-0.92, 0.16, 0.1, 0.36)]),
        _loft(pods),
        _loft([(-0.1, 0.22, 0.5, 1.0), (-0.25, 0.26, 0.5, 0.98), (-0.75, 0.1, 0.35, 0.5)], taper=0.55),
        box((-0.1, 0.2), (-0.28, 0.28), (0.5, 0.61), TRIM),
        _loft(
            [(0.06, 0.12, 0.6, 0.76), (0.01, 0.2, 0.6, 0.86), (-0.08, 0.18, 0.6, 0.84)],
            [WINDOW, _plain(STRIPE)],
        ),
        box((0.84, 1.0), (-1.25, 1.25), (0.02, 0.07), BODY),
        box((-1.0, -0.83), (-0.8, 0.8), (0.84, 0.89), STRIPE),
        *_pair((-1.0, -0.8), (0.8, 0.85), (0.45, 0.96), BODY),
        *_pair((-0.92, -0.86), (0.06, 0.1), (0.3, 0.84), TRIM),
        box((-0.96, -0.9), (-0.14, 0.14), (0.14, 0.34), TAIL_LIGHT),
    ]


def _buggy() -> list[Part]:
    hull = [(1.0, 0.45, 0.14, 0.26), (0.5, 0.8, 0.0, 0.44), (0.1, 1.0, 0.0, 0.48), (-0.5, 1.0, 0.0, 0.5)]
    cabin = [(0.46, 0.66, 0.4, 0.44), (0.1, 0.84, 0.4, 1.0), (-0.36, 0.84, 0.4, 1.0), (-0.6, 0.74, 0.44, 0.5)]
    return [
        _loft([*hull, (-0.95, 0.75, 0.12, 0.46)]),
        _loft(cabin, [WINDOW, ROOF, WINDOW], 0.8),
        box((-0.88, -0.58), (-0.36, 0.36), (0.44, 0.6), TRIM),
        box((-1.06, -0.84), (-0.95, 0.95), (0.78, 0.82), STRIPE),
        *_pair((-1.06, -0.82), (0.95, 1.0), (0.7, 0.9), BODY),
        *_pair((-0.92, -0.86), (0.46, 0.53), (0.42, 0.78), TRIM),
        box((0.06, 0.13), (-0.5, 0.5), (0.98, 1.05), HEADLIGHT),
        *_pair((-0.975, -0.92), (0.3, 0.68), (0.26, 0.42), TAIL_LIGHT),
    ]


def _model_car() -> list[Part]:
    """A robot with no shell: a tub, a deck with a computer on it, and a lidar."""
    return [
        box((-0.82, 0.82), (-0.5, 0.5), (0.0, 0.14), TRIM),
        _loft([(1.0, 0.55, 0.04, 0.26), (0.84, 0.8, 0.04, 0.3)], [_plain(TRIM)]),
        *_pair((-0.3, 0.3), (0.2, 0.62), (0.14, 0.42), BODY),
        *_pair((0.46, 0.52), (0.34, 0.44), (0.14, 0.6), STRIPE),
        *_pair((-0.62, -0.56), (0.34, 0.44), (0.14, 0.6), STRIPE),
        box((-0.78, 0.72), (-0.56, 0.56), (0.6, 0.66), BODY),
        box((-0.56, -0.06), (-0.36, 0.36), (0.66, 0.92), CARGO),
        box((-0.46, -0.16), (-0.24, 0.24), (0.92, 0.98), TRIM),
        box((0.3, 0.56), (-0.25, 0.25), (0.66, 0.92), TRIM),
        _loft([(0.54, 0.14, 0.92, 1.2), (0.43, 0.23, 0.92, 1.2), (0.32, 0.14, 0.92, 1.2)], [ROOF]),
        *_pair((-0.86, -0.8), (0.2, 0.46), (0.04, 0.2), TAIL_LIGHT),
    ]


def _lorry() -> list[Part]:
    return [
        box((-0.98, 0.95), (-0.6, 0.6), (0.0, 0.26), TRIM),
        _loft([(1.0, 0.96, 0.02, 0.48), (0.94, 1.0, 0.02, 0.5), (0.5, 1.0, 0.2, 0.5)], taper=1.0),
        _loft(
            [(0.99, 0.94, 0.48, 0.5), (0.92, 0.98, 0.48, 0.8), (0.5, 0.98, 0.48, 0.84)], [WINDOW, ROOF], 0.92
        ),
        _loft([(0.46, 1.06, 0.26, 1.0), (-1.0, 1.06, 0.26, 1.0)], [(BODY, CARGO, CARGO, BODY)], 0.98),
        box((-1.004, -0.99), (-0.012, 0.012), (0.28, 0.96), TRIM),
        *_pair((0.98, 1.01), (0.55, 0.88), (0.1, 0.18), HEADLIGHT),
        *_pair((-1.01, -0.97), (0.5, 0.98), (0.15, 0.25), TAIL_LIGHT),
    ]


def _machine() -> list[Part]:
    """A motorcycle whose rider has come off."""
    frame = [(0.85, 0.3, 0.5, 0.6), (0.5, 1.0, 0.2, 0.84), (0.2, 1.0, 0.0, 0.76), (-0.25, 0.8, 0.05, 0.6)]
    return [
        _loft([*frame, (-0.45, 0.7, 0.48, 0.62), (-0.98, 0.4, 0.66, 0.76)]),
        box((0.46, 0.52), (-1.5, 1.5), (0.84, 0.89), TRIM),
        box((-1.01, -0.94), (-0.42, 0.42), (0.64, 0.75), TAIL_LIGHT),
    ]


def _motorcycle() -> list[Part]:
    rider = [
        (0.3, 1.15, 0.92, 1.16),
        (0.1, 1.25, 0.78, 1.2),
        (-0.35, 0.95, 0.6, 0.9),
        (-0.45, 0.8, 0.6, 0.74),
    ]
    helmet = [(0.5, 0.4, 1.14, 1.3), (0.42, 0.66, 1.1, 1.4), (0.3, 0.66, 1.1, 1.4), (0.22, 0.4, 1.14, 1.32)]
    return [
        *_machine(),
        _loft(rider, [(TRIM, TRIM, TRIM, STRIPE)]),
        _loft(helmet, [WINDOW, PAINTED], 0.7),
        *_pair((-0.3, 0.1), (0.8, 1.35), (0.5, 0.68), TRIM),
        *_pair((-0.2, -0.04), (0.8, 1.25), (0.15, 0.5), TRIM),
        *_pair((0.2, 0.52), (1.1, 1.55), (0.84, 0.98), TRIM),
    ]


def _tractor() -> list[Part]:
    return [
        box((-0.98, 0.95), (-0.4, 0.4), (0.0, 0.2), TRIM),
        _loft([(1.0, 0.96, 0.02, 0.48), (0.94, 1.0, 0.02, 0.5), (0.3, 1.0, 0.2, 0.5)], taper=1.0),
        _loft(
            [
                (0.99, 0.94, 0.48, 0.5),
                (0.92, 0.98, 0.48, 0.8),
                (0.62, 0.98, 0.48, 0.86),
                (0.3, 0.98, 0.48, 1.0),
            ],
            [WINDOW, ROOF, PAINTED],
            0.92,
        ),
        *_pair((-0.2, 0.28), (0.4, 0.95), (0.0, 0.17), RIM),
        box((-0.68, -0.4), (-0.36, 0.36), (0.2, 0.23), RIM),
        *_pair((0.98, 1.01), (0.55, 0.88), (0.1, 0.18), HEADLIGHT),
        *_pair((-1.01, -0.97), (0.4, 0.9), (0.1, 0.17), TAIL_LIGHT),
    ]


def _semi() -> list[Part]:
    return [
        _loft([(1.0, 1.06, 0.07, 1.0), (-1.0, 1.06, 0.07, 1.0)], [(BODY, CARGO, CARGO, BODY)], 0.98),
        box((-1.0, 0.5), (-0.5, 0.5), (-0.04, 0.07), TRIM),
        box((-1.003, -0.99), (-0.012, 0.012), (0.09, 0.96), TRIM),
        *_pair((-1.005, -0.98), (0.5, 0.98), (0.0, 0.07), TAIL_LIGHT),
    ]


def _caravan() -> list[Part]:
    shell = [(1.0, 1.0, 0.06, 0.6), (0.84, 1.06, 0.0, 0.94), (0.6, 1.06, 0.0, 1.0), (-0.9, 1.06, 0.0, 1.0)]
    return [
        _loft(
            [*shell, (-1.0, 1.04, 0.08, 0.86)],
            [(CARGO, CARGO, GLASS, GLASS), (CARGO, CARGO, CARGO, BODY)],
            0.96,
        ),
        *(each for x in ((-0.75, -0.25), (0.05, 0.6)) for each in _pair(x, (1.0, 1.07), (0.52, 0.76), GLASS)),
        *_pair((-0.88, 0.82), (1.0, 1.065), (0.34, 0.41), BODY),
        box((-1.006, -0.99), (-0.6, 0.6), (0.52, 0.74), GLASS),
        *_pair((-1.012, -0.98), (0.62, 0.94), (0.14, 0.26), TAIL_LIGHT),
    ]


def _carrier() -> list[Part]:
    hull = [(1.0, 0.9, 0.2, 0.34), (0.7, 1.0, 0.0, 0.5), (-0.85, 1.0, 0.0, 0.5), (-1.0, 0.96, 0.2, 0.48)]
    cabin = [(0.72, 0.74, 0.48, 0.52), (0.52, 0.78, 0.48, 1.0), (-0.1, 0.78, 0.48, 1.0)]
    return [
        _loft(hull, taper=0.96),
        _loft(cabin, [WINDOW, ROOF], 0.88),
        box((-0.88, -0.2), (-0.74, 0.74), (0.5, 0.56), TRIM),
        *_pair((0.96, 1.01), (0.45, 0.75), (0.24, 0.32), HEADLIGHT),
        *_pair((-1.015, -0.97), (0.5, 0.85), (0.3, 0.42), TAIL_LIGHT),
    ]


KINDS = {"coupe": _coupe, "tractor": _tractor, "semi": _semi, "caravan": _caravan, "crawler": _carrier}
KINDS["machine"] = _machine


def drawbar(shape: CarShape) -> Part:
    """In metres, from the body's nose to the coupling."""
    (x, _, z), beam = shape.coupling, shape.body_size[0] / 100
    nose = min(shape.body_centre[0] + 0.45 * shape.body_size[0], x - beam)
    return _loft(
        [(x, beam, z - beam, z + beam), (nose, shape.body_size[1] / 4, z - beam, z + beam)], [_plain(TRIM)]
    )


def belts(shape: CarShape) -> list[Part]:
    """In metres. Each is a band round the wheels of one side, which show through it."""
    (ahead, side, z), (behind, _, _) = shape.wheel_positions.max(axis=0), shape.wheel_positions.min(axis=0)
    radius, half = 1.08 * float(shape.wheel_radii.max()), 0.5 * float(shape.wheel_widths.max())
    angles = np.linspace(-np.pi / 2, np.pi / 2, 5)
    arc = np.column_stack([np.cos(angles), np.sin(angles)]) * radius + [ahead, z]
    loop = np.concatenate([arc, np.subtract([ahead + behind, 2 * z], arc), arc[:1]])
    edges = [[np.insert(loop, 1, y + edge, axis=1) for edge in (-half, half)] for y in (side, -side)]
    bands = [quilt(np.array(pair))[0] for pair in edges]
    return [Part(each, np.tile(TRIM, (len(each), 1))) for band in bands for each in (band, band[:, ::-1])]


def body_for(shape: CarShape) -> list[Part]:
    """The body of its kind, or else that which suits its proportions."""
    (length, width, height), wheels = shape.body_size, len(shape.wheel_radii)
    if shape.kind in KINDS:
        return KINDS[shape.kind]()
    if wheels <= 2:
        return _motorcycle()
    if wheels > 4 or length > 6.0:
        return _lorry()
    if length < 1.0:
        return _model_car()
    if has_open_wheels(shape):
        return _single_seater() if height < length / 4 and height < width else _buggy()
    return _coupe()


def has_open_wheels(shape: CarShape) -> bool:
    inner_sides = np.abs(shape.wheel_positions[:, 1]) - shape.wheel_widths / 2
    return bool(inner_sides.max() > 0.45 * shape.body_size[1])
