"""The faces of a car's body and of a wheel, each in a box from -1 to 1 that is scaled to the car."""

from typing import NamedTuple

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.canvas import circle, quads
from slipangle.envs.render.palette import Colour
from slipangle.physics.tracks.track import Floats

CORNERS = 14
"""Every face has this many, some of them repeated, so that all fit one array."""
BELT = 0.15
"""The height at which the hull ends and the cabin begins."""

# Outlines seen from above: the left half, from nose to tail.
SILL = [(1.0, 0.36), (0.95, 0.68), (0.8, 0.88), (0.0, 0.9), (-0.75, 0.92), (-0.95, 0.82), (-1.0, 0.55)]
WINDOW_BASE = [(0.42, 0.25), (0.34, 0.68), (-0.56, 0.64), (-0.68, 0.3)]
ROOF = [(0.14, 0.2), (0.1, 0.52), (-0.36, 0.5), (-0.41, 0.24)]
HEADLIGHT = [(0.96, 0.36), (0.92, 0.62), (0.82, 0.74), (0.87, 0.4)]
TAIL_LIGHT = [(-0.88, 0.26), (-0.86, 0.78), (-0.94, 0.78), (-0.99, 0.54), (-0.99, 0.26)]
DECK_STRIPE = [(0.97, 0.06), (0.97, 0.22), (-0.97, 0.22), (-0.97, 0.06)]
ROOF_STRIPE = [(0.14, 0.06), (0.14, 0.22), (-0.41, 0.22), (-0.41, 0.06)]
DECK_SIZE = (0.97, 0.9, 1.0)
"""The top of the hull as a share of its sill."""
FLOOR_SIZE = (0.86, 0.7, 1.0)

Outline = list[tuple[float, float]]


class Mesh(NamedTuple):
    faces: Floats
    """(n, CORNERS, 3), anticlockwise seen from outside, in the order in which they cover each other."""
    colours: Floats


def _mesh(*groups: tuple[Floats | list[Floats], Colour]) -> Mesh:
    faces = [
        np.pad(face, ((0, CORNERS - len(face)), (0, 0)), "edge") for group, _ in groups for face in group
    ]
    return Mesh(np.array(faces), np.array([colour for group, colour in groups for _ in group], np.float64))


def _halves(outline: Outline, height: float) -> list[Floats]:
    left = np.array([(x, y, height) for x, y in outline])
    return [left, left[::-1] * [1, -1, 1]]


def _ring(outline: Outline, height: float) -> Floats:
    return np.concatenate(_halves(outline, height))


def _sides(lower: Floats, upper: Floats) -> Floats:
    return quads(np.vstack([lower, lower[:1]]), np.vstack([upper, upper[:1]]))


def _hull() -> Mesh:
    sill, deck = _ring(SILL, -1.0), _ring(SILL, BELT) * DECK_SIZE
    return _mesh(
        ([sill[::-1]], palette.BODY),
        ([sill[::-1] * FLOOR_SIZE], palette.UNDERSIDE),
        (_sides(sill, deck), palette.BODY),
        ([deck], palette.BODY),
        (_halves(DECK_STRIPE, BELT), palette.BODY_STRIPE),
        (_halves(HEADLIGHT, BELT), palette.HEADLIGHT),
    )


def _cabin() -> Mesh:
    roof = _ring(ROOF, 1.0)
    return _mesh(
        (_sides(_ring(WINDOW_BASE, BELT), roof), palette.GLASS),
        ([roof], palette.BODY),
        (_halves(ROOF_STRIPE, 1.0), palette.BODY_STRIPE),
    )


def _wheel() -> Mesh:
    left, right = (np.insert(circle(8), 1, side, axis=1) for side in (1.0, -1.0))
    walls = [left[::-1], right]
    rims = [wall * [0.6, 1.0, 0.6] for wall in walls]
    return _mesh((_sides(left, right), palette.TYRE), (walls, palette.TYRE), (rims, palette.RIM))


HULL, CABIN, WHEEL = _hull(), _cabin(), _wheel()
TAIL_LIGHTS = _mesh((_halves(TAIL_LIGHT, BELT), palette.TAIL_LIGHT))
