"""A motorcycle's rider as twelve props on joints, in the pose in which he rides."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.cars.car import Rider
from slipangle.physics.packing.props import Pose, Roving
from slipangle.physics.tracks.props import Prop
from slipangle.physics.tracks.track import Floats

PARTS, HEIGHT = 12, 1.75
"""The lengths below are those of a rider so tall."""
SEAT = -0.22, 0.0, 0.3
"""m from the centre of mass of the machine with its rider, to the pelvis."""
MOST_BEND, LEAST_BEND = 150.0, 2.0
"""Degrees, of a knee or an elbow."""
_CLOTHED = {"friction": 0.7, "restitution": 0.1, "rolling_resistance": 0.3, "angular_damping": 2.0}
_Point = tuple[float, float, float]


class _Part(NamedTuple):
    start: _Point
    end: _Point
    """These two are the ends of its axis, from the pelvis."""
    radius: float
    share: float
    """Of the mass."""
    parent: str = ""
    cone: float = 0.0
    """Degrees by which it can swing either way; with none, it is on a hinge."""
    twist: float = 0.0
    pivot: _Point | None = None
    """By default, its start."""


_TRUNK = {
    "pelvis": _Part((0.0, -0.07, 0.0), (0.0, 0.07, 0.0), 0.11, 0.11),
    "belly": _Part((0.07, -0.05, 0.19), (0.07, 0.05, 0.19), 0.1, 0.16, "pelvis", 25, 15, (0.035, 0, 0.1)),
    "chest": _Part((0.17, -0.07, 0.38), (0.17, 0.07, 0.38), 0.125, 0.16, "belly", 25, 25, (0.11, 0, 0.28)),
    "head": _Part((0.29, 0.0, 0.62), (0.29, 0.0, 0.62), 0.125, 0.07, "chest", 40, 60, (0.23, 0, 0.5)),
}
_LEFT_LIMBS = {
    "upper arm": _Part((0.2, 0.21, 0.44), (0.38, 0.3, 0.24), 0.048, 0.027, "chest", 85, 45),
    "forearm": _Part((0.38, 0.3, 0.24), (0.68, 0.29, 0.2), 0.042, 0.023, "upper arm"),
    "thigh": _Part((0.0, 0.1, 0.0), (0.38, 0.22, -0.17), 0.075, 0.14, "pelvis", 60, 30),
    "shin": _Part((0.38, 0.22, -0.17), (0.14, 0.24, -0.55), 0.055, 0.06, "thigh"),
}


@functools.lru_cache(maxsize=16)
def doll_of(rider: Rider, corner: tuple[float, float] | None = None) -> Roving:
    """In the frame of the machine. On a terrain, `corner` is a place that the props can be stated at."""
    parts, place = dict(_parts()), {"x": corner[0], "y": corner[1]} if corner else {"distance": 0.0}
    return tuple(_posed(name, parts, rider, place) for name in parts)


def _parts() -> Iterator[tuple[str, _Part]]:
    yield from _TRUNK.items()
    for side, sign in ("left", 1), ("right", -1):
        for name, part in _LEFT_LIMBS.items():
            start, end = ((x, sign * y, z) for x, y, z in part[:2])
            parent = part.parent if part.parent in _TRUNK else f"{side} {part.parent}"
            yield f"{side} {name}", part._replace(start=start, end=end, parent=parent)


def _unit(vector: Any) -> Floats:
    return np.asarray(vector / math.hypot(*vector))


def _way(part: _Part) -> Floats:
    return _unit(np.subtract(part.end, part.start)) if part.start != part.end else np.array([0.0, 0.0, 1.0])


def _posed(name: str, parts: dict[str, _Part], rider: Rider, place: dict[str, float]) -> tuple[Prop, Pose]:
    part, scale = parts[name], rider.height / HEIGHT
    middle, along = np.add(part.start, part.end) / 2, _way(part)
    across = _unit(np.cross(along, [1.0, 0.0, 0.0]))
    axes = np.column_stack([np.cross(across, along), across, along])
    values: dict[str, Any] = {"name": name, "radius": scale * part.radius, "mass": rider.mass * part.share}
    length = scale * (math.dist(part.start, part.end) + 2 * part.radius)
    capsule = {"shape": "capsule", "length": length, "look": "rider"}
    values |= {"shape": "sphere", "look": "helmet"} if name == "head" else capsule
    if part.parent:
        to_pivot = (part.pivot or part.start) - middle
        axis, limits = _joint(part, parts[part.parent], to_pivot)
        at, axis = (each.round(6).tolist() for each in (scale * to_pivot @ axes, axis @ axes))
        values["joint"] = {"to": part.parent, "at": at, "axis": axis, **limits}
    return Prop(**values | place | _CLOTHED), Pose(scale * (middle + SEAT), axes)


def _joint(part: _Part, parent: _Part, to_pivot: Floats) -> tuple[Floats, dict[str, Any]]:
    """Its axis and its limits."""
    if part.cone:
        limits = {"kind": "ball", "cone": part.cone, "min_angle": -part.twist, "max_angle": part.twist}
        return _unit(-to_pivot), limits
    bend = round(math.degrees(math.acos(_way(parent) @ _way(part))))
    limits = {"min_angle": LEAST_BEND - bend, "max_angle": MOST_BEND - bend}
    return _unit(np.cross(_way(parent), _way(part))), limits
