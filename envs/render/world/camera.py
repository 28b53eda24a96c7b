"""Cameras: behind the car, straight above it, and over the whole track."""

import cmath
import math
import operator
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from slipangle.envs.render.raster.projecting import Lens
from slipangle.envs.render.scene import CarShape, Scene
from slipangle.envs.render.world.pose import attitude, rotation, towed
from slipangle.envs.render.world.sections import Drawn
from slipangle.physics.tracks.track import Floats

# Pairs are the values at rest and flat out. Distances are in units of `bulk`.
FOLLOW_DISTANCE, FOLLOW_FOCAL = (2.7, 2.9), (1.15, 0.98)
"""The focal length is in heights of the picture."""
FOLLOW_PITCH, FOLLOW_ELEVATION = math.radians(15.0), math.radians(25.0)
"""How far the camera looks down, and how far down it sees the car."""
GRADE_FOLLOWED, LIFT_FOLLOWED, LIFT_SLACK = 0.8, 0.6, 0.85
"""A car that leaps rises in the picture, by up to the slack."""
TOWED_SHARE, TOWING_PITCH = 0.45, math.radians(17.0)
"""How much of a trailer's length counts, and how much more the camera looks down, to see over it."""
LEAST_SIGHT = 15
"""Times the distance to the car."""
OVERHEAD_SPAN, OVERHEAD_LEAD, OVERHEAD_FOCAL = (6.0, 10.0), (0.1, 0.27), 1.3
"""How much the picture's height covers, and the share of it from the middle down to the car."""
TRACK_FOCAL, TRACK_MARGIN = 6.0, 1.2
NEAR_SHARE = 0.08
"""Of the distance to what the camera looks at, within which nothing shows."""
SQUAREST = 0.9
"""A picture that is higher than this share of its width shows more above and below, not less beside."""
CLEAR_AIR = 1e9
"""m."""

BRISK_SPEED = 7.0
"""Car lengths per second at which the camera is three quarters of the way out."""
NOSE_PULL = 1.0
"""Car lengths per second. Slower than this, the direction of travel is noise, and the nose leads."""
LAGS = (0.3, 0.9, 0.1, 0.5)
"""s, for each field of `Aim`."""


class Aim(NamedTuple):
    """The part of the camera that lags behind the car."""

    heading: float
    """rad, the direction in the world that points up the picture."""
    pace: float
    """From 0 at rest to 1 flat out."""
    lift: float
    """m from the road, without its ramps and gaps, up to the car."""
    grade: float

    def towards(self, target: "Aim", seconds: float) -> "Aim":
        target = target._replace(
            heading=self.heading + math.remainder(target.heading - self.heading, math.tau)
        )
        moves = zip(self, target, LAGS, strict=True)
        return Aim(*(now - (goal - now) * math.expm1(-seconds / lag) for now, goal, lag in moves))

    def paced(self, pair: tuple[float, float]) -> float:
        return pair[0] + (pair[1] - pair[0]) * self.pace


def bulk(shape: CarShape) -> float:
    """m. A car's length, or more for one that is tall for its length, or that tows."""
    own = max(shape.body_size[0], 2.8 * shape.body_size[2])
    return own + TOWED_SHARE * shape.trailer.body_size[0] if shape.trailer else own


def aim_at(scene: Scene, ribbon: Drawn) -> Aim:
    """Where the camera would settle. It follows the travel, so a drift or a flip turns only the car."""
    signals, length = scene.signals, scene.shape.body_size[0]
    grounded = not signals["airborne"]
    forward = abs(signals["vx"]) if signals["gear"] < 0 and grounded else signals["vx"]
    travel = np.array([forward + NOSE_PULL * length * grounded, signals["vy"], signals["vz"]])
    x, y, _ = rotation(*attitude(signals)) @ travel
    heading, road = math.atan2(y, x), ribbon.road_at(scene)
    pace = math.tanh(abs(float(signals["speed"])) / length / BRISK_SPEED)
    return Aim(
        heading, pace, float(signals["z"]) - road.height, road.grade * math.cos(heading - road.heading)
    )


class View(NamedTuple):
    target: Iterable[float]
    distance: float
    heading: float
    pitch: float
    """rad below the horizon."""


class Camera:
    """The map from the world to one frame. `focal` is in pixels, and haze hides all at `sight`."""

    def __init__(self, size: tuple[int, int], view: View, focal: float, sight: float = CLEAR_AIR) -> None:
        (width, height), level, down = size, math.cos(view.pitch), math.sin(view.pitch)
        self.focal, self.size, self.sight = float(focal), size, sight
        self.horizon = height / 2 - focal * down / max(level, 1e-3)
        """Its row of pixels."""
        x, y = math.cos(view.heading), math.sin(view.heading)
        right, below, ahead = (y, -x, 0.0), (-x * down, -y * down, -level), (x * level, y * level, -down)
        eye = [place - way * view.distance for place, way in zip(view.target, ahead, strict=True)]
        axes = np.array([(*axis, -sum(map(operator.mul, axis, eye))) for axis in (right, below, ahead)])
        middle = width / 2, height / 2
        # The lens's three rows, then the other two sides of the view, then its far end.
        rows = [(focal, 0, middle[0]), (0, focal, middle[1]), (0, 0, 1)]
        planes = np.array([*rows, (-focal, 0, middle[0]), (0, -focal, middle[1]), (0, 0, -1)]) @ axes
        planes[-1, 3] += sight
        self.eye = np.array(eye)
        self.lens = Lens(planes[:3], planes, self.eye, float(NEAR_SHARE * view.distance), width, height)

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """The pixels of (n, 3) points, and the pixels per metre there: 0 for a point too near to show."""
        seen = points @ self.lens.matrix[:, :3].T + self.lens.matrix[:, 3]
        per_depth = (seen[:, 2] >= self.lens.near) / np.maximum(seen[:, 2], self.lens.near)
        return seen[:, :2] * per_depth[:, None], self.focal * per_depth


def _span(size: tuple[int, int]) -> float:
    return min(size[1], SQUAREST * size[0])


def _near_car(
    scene: Scene, aim: Aim, ribbon: Drawn, ahead: float, above: float
) -> tuple[float, float, float]:
    """A point by the car, whose sudden rises and falls are smoothed."""
    (x, y, z), slack = (float(scene.signals[axis]) for axis in "xyz"), LIFT_SLACK * bulk(scene.shape)
    if trailer := towed(scene):
        x, y = (x + float(trailer.signals["x"])) / 2, (y + float(trailer.signals["y"])) / 2
    z = min(max(ribbon.road_at(scene).height + LIFT_FOLLOWED * aim.lift, z - slack), z + slack)
    return x + ahead * math.cos(aim.heading), y + ahead * math.sin(aim.heading), z + above


def follow(scene: Scene, aim: Aim, ribbon: Drawn, size: tuple[int, int]) -> Camera:
    distance, climb = aim.paced(FOLLOW_DISTANCE) * bulk(scene.shape), GRADE_FOLLOWED * math.atan(aim.grade)
    climb -= TOWING_PITCH if scene.shape.trailer else 0.0
    beyond = cmath.rect(distance, climb - FOLLOW_PITCH) - cmath.rect(distance, climb - FOLLOW_ELEVATION)
    view = View(
        _near_car(scene, aim, ribbon, beyond.real, beyond.imag), distance, aim.heading, FOLLOW_PITCH - climb
    )
    return Camera(
        size, view, aim.paced(FOLLOW_FOCAL) * _span(size), max(ribbon.sight, LEAST_SIGHT * distance)
    )


def overhead(scene: Scene, aim: Aim, ribbon: Drawn, size: tuple[int, int]) -> Camera:
    span = aim.paced(OVERHEAD_SPAN) * bulk(scene.shape)
    target = _near_car(scene, aim, ribbon, aim.paced(OVERHEAD_LEAD) * span, 0.0)
    return Camera(
        size, View(target, OVERHEAD_FOCAL * span, aim.heading, math.pi / 2), OVERHEAD_FOCAL * _span(size)
    )


def whole_track(scene: Scene, aim: Aim, ribbon: Drawn, size: tuple[int, int]) -> Camera:
    """North is up."""
    low, high = ribbon.bounds
    focal, metres_per_pixel = TRACK_FOCAL * max(size), TRACK_MARGIN * ((high - low)[:2] / size).max()
    return Camera(size, View((low + high) / 2, focal * metres_per_pixel, math.pi / 2, math.pi / 2), focal)


CAMERAS = {"follow": follow, "overhead": overhead, "track": whole_track}
