"""Draws a car from above: its shadow, a lit body that leans, steered wheels and brake lights."""

import math

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.camera import Camera
from slipangle.envs.render.canvas import Canvas, circle
from slipangle.envs.render.car_model import CABIN, HULL, TAIL_LIGHTS, WHEEL, Mesh
from slipangle.envs.render.pose import attitude, position, rotation
from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.track import Floats

LEAN_GAIN = 1.5
LEAN_LIMIT = 0.07
"""rad. A few degrees cannot be seen from above, so lean up to about this is drawn larger than it is."""
EYE_HEIGHT = 6.0
"""Car lengths. A car this far off the ground is drawn twice as large."""
AMBIENT = 0.55
SHADOW_OPACITY = 0.4
ALONG_SUNLIGHT = np.vstack([np.eye(2), palette.SHADOW_PER_HEIGHT])
FULL_GLOW_BRAKE = 0.25
LAMP_CENTRES = (TAIL_LIGHTS.faces.min(axis=1) + TAIL_LIGHTS.faces.max(axis=1)) / 2
GLOW_OPACITY = 0.16
GLOW = np.array([0.045, 0.07, 0.095])[:, None, None] * circle(12)
"""Rings around a brake light, in car lengths."""


def draw_car(canvas: Canvas, camera: Camera, scene: Scene) -> None:
    faces, colours = _assemble(scene)
    normals = _normals(faces)
    _draw_shadow(canvas, camera, scene, faces[normals @ palette.SUN > 0])
    upward = normals[:, 2] > 0
    light = AMBIENT + (1 - AMBIENT) * np.maximum(normals[upward] @ palette.SUN, 0) / palette.SUN[2]
    pixels = _project(camera, scene, faces[upward])
    # A dark silhouette keeps the ground from showing through the seams between faces.
    canvas.fill(pixels, palette.OUTLINE)
    canvas.fill(pixels, np.minimum(colours[upward] * light[:, None], 255))
    _draw_glow(canvas, camera, scene)


def _body_rotation(scene: Scene) -> Floats:
    *lean, yaw = attitude(scene)
    roll, pitch = (angle + LEAN_GAIN * LEAN_LIMIT * math.tanh(angle / LEAN_LIMIT) for angle in lean)
    return rotation(roll, pitch, yaw)


def _fit(scene: Scene, faces: Floats, to_world: Floats) -> Floats:
    """Faces of the unit body, scaled to this car and turned about its centre of mass."""
    points = faces.reshape(-1, 3) * scene.shape.body_size / 2 + scene.shape.body_centre
    fitted: Floats = (points @ to_world.T).reshape(faces.shape)
    return fitted


def _wheels(scene: Scene) -> Mesh:
    shape, steer = scene.shape, scene.signals["wheel_steer"][:, None]
    x, y, z = WHEEL.faces.reshape(-1, 3).T
    x, y, z = (
        x * shape.wheel_radii[:, None],
        y * shape.wheel_widths[:, None] / 2,
        z * shape.wheel_radii[:, None],
    )
    steered = np.stack([x * np.cos(steer) - y * np.sin(steer), x * np.sin(steer) + y * np.cos(steer), z], -1)
    points = (steered + shape.wheel_positions[:, None]) @ rotation(*attitude(scene)).T
    return Mesh(points.reshape(-1, *WHEEL.faces.shape[1:]), np.tile(WHEEL.colours, (len(steer), 1)))


def _braking(scene: Scene) -> float:
    return min(max(float(scene.signals["brake"]) / FULL_GLOW_BRAKE, 0.0), 1.0)


def _assemble(scene: Scene) -> Mesh:
    """Every face, from the centre of mass in the world's axes. Wheels cover the hull, so that steer shows."""
    to_world = _body_rotation(scene)
    lit = TAIL_LIGHTS.colours + (palette.BRAKE_LIGHT - TAIL_LIGHTS.colours) * _braking(scene)
    hull, lights, cabin = (
        Mesh(_fit(scene, faces, to_world), colours)
        for faces, colours in (HULL, (TAIL_LIGHTS.faces, lit), CABIN)
    )
    upright = to_world[2, 2] > 0
    parts = [hull, lights, _wheels(scene), cabin] if upright else [cabin, hull, _wheels(scene)]
    return Mesh(
        np.concatenate([part.faces for part in parts]), np.concatenate([part.colours for part in parts])
    )


def _normals(faces: Floats) -> Floats:
    """The cross product of each face's diagonals, written out because `np.cross` is slow on small arrays."""
    (ax, ay, az), (bx, by, bz) = (faces[:, 2] - faces[:, 0]).T, (faces[:, 3] - faces[:, 1]).T
    x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    unit: Floats = np.array([x, y, z]) / np.sqrt(x * x + y * y + z * z)
    return unit.T


def _project(camera: Camera, scene: Scene, points: Floats) -> Floats:
    nearness = 1 + max(float(scene.signals["height"]), 0.0) / (EYE_HEIGHT * scene.shape.body_size[0])
    return camera.project(points[..., :2] * nearness, position(scene))


def _draw_shadow(canvas: Canvas, camera: Camera, scene: Scene, faces: Floats) -> None:
    below = position(scene) + scene.signals["height"] * palette.SHADOW_PER_HEIGHT
    canvas.fill(camera.project(faces @ ALONG_SUNLIGHT, below), palette.SHADOW, SHADOW_OPACITY)


def _draw_glow(canvas: Canvas, camera: Camera, scene: Scene) -> None:
    if braking := _braking(scene):
        lamps = _project(camera, scene, _fit(scene, LAMP_CENTRES, _body_rotation(scene)))
        for ring in GLOW * (scene.shape.body_size[0] * camera.scale):
            canvas.fill(lamps[:, None] + ring, palette.BRAKE_LIGHT, GLOW_OPACITY * braking)
