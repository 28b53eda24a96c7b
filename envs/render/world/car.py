"""Draws the car with its shadow and brake lights, and the ghosts of others."""

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import circle, colour_code
from slipangle.envs.render.raster.faces import Faces, packed
from slipangle.envs.render.raster.puffs import PUFF
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.bodies import Part
from slipangle.envs.render.world.camera import Camera
from slipangle.envs.render.world.car_model import braking, model_of
from slipangle.envs.render.world.hall import Floor
from slipangle.envs.render.world.pose import attitude, position, rotation
from slipangle.envs.render.world.stage import Stage
from slipangle.envs.render.world.track_mesh import TrackMesh
from slipangle.physics.tracks.track import Floats

IN_FRONT = 1.015
"""The car's bias, which puts it before a ghost in the same place."""
SHADOW_SIDES = np.pad(circle(16), [(0, 1), (0, 1)])
"""Directions on the ground, and a spare row for the top."""
AGAINST_THE_SUN = np.column_stack([np.eye(3, 2), [*palette.SHADOW_PER_HEIGHT, 0]])
SHADOW = int(packed(palette.SHADOW, 0.4))
GLOW_RADIUS, GLOW_OPACITY = 0.085, 0.5
GHOST_OPACITY, GHOST_TINT = 0.6, 0.85
GHOST_FADE = (0.45, 0.9)
"""A ghost that comes towards the camera fades out between these shares of the distance to the car."""
SMALLEST_GHOST = 5.0
"""Pixels of length."""


def add_car(stage: Stage, ground: TrackMesh | Floor, scene: Scene, car: Part) -> None:
    planes = _shadow_planes(scene, car.corners[:, 0])
    ground.add_shadow(stage, planes, SHADOW)
    stage.add(Faces(car.corners, packed(car.colours)), IN_FRONT)


def _shadow_planes(scene: Scene, points: Floats) -> Floats:
    """The sides and the top of the shaft of shade under some points."""
    sides = SHADOW_SIDES @ rotation(0.0, 0.0, float(scene.signals["yaw"])).T
    planes = np.empty((len(sides), 4))
    planes[:, :3] = sides @ AGAINST_THE_SUN
    planes[-1, :3] = 0, 0, -1
    planes[:, 3] = -(planes[:, :3] @ points.T).min(axis=1)
    return planes


def add_ghosts(stage: Stage, scene: Scene) -> None:
    if not scene.ghosts:
        return
    camera = stage.camera
    pixels, scales = camera.project(np.array([position(car) for car in scene.cars]))
    lengths = scales * [car.shape.body_size[0] for car in scene.cars]
    inside = (np.abs(pixels - np.divide(camera.size, 2)) < np.divide(camera.size, 2) + lengths[:, None]).all(
        1
    )
    seen = np.flatnonzero((inside & (lengths > SMALLEST_GHOST))[1:]) + 1
    for index in seen[np.argsort(scales[seen])]:
        ghost = scene.ghosts[index - 1]
        if opacity := np.interp(scales[0] / scales[index], GHOST_FADE, (0, GHOST_OPACITY)):
            corners, colours = model_of(ghost.shape).posed(ghost)
            grey = 0.55 + colours.max(axis=1, keepdims=True) * (0.55 / 255)
            colours += (grey * palette.GHOST - colours) * GHOST_TINT
            # First it hides its own far parts, then its near ones tint the picture.
            stage.add(Faces(corners, packed(colours, 0.0)))
            stage.add(Faces(corners, packed(colours, opacity)), 1.001)


def brake_glow(camera: Camera, scene: Scene, car: Part) -> np.ndarray:
    """Puffs around the brake lights, unless the car's nose is towards the camera."""
    if not (brightness := braking(scene)):
        return np.empty(0, PUFF)
    turned_away = float(camera.lens.matrix[2, :3] @ rotation(*attitude(scene.signals))[:, 0])
    opacity, radius = (
        GLOW_OPACITY * brightness * min(1 + 2 * turned_away, 1),
        GLOW_RADIUS * scene.shape.body_size[0],
    )
    rest = (0, 0, 0), colour_code(palette.BRAKE_LIGHT), scene.signals["time"], opacity, radius, 0
    lamps = car.corners[model_of(scene.shape).lamps].reshape(-1, 24, 3).sum(axis=1) / 24
    return np.array([(lamp, *rest) for lamp in lamps], PUFF)
