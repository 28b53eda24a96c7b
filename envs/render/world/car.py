"""Draws the car, its trailer and its rivals with their shadows, its brake lights, and ghosts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import Faces, circle, colour_code, packed
from slipangle.envs.render.raster.puffs import PUFF
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.bodies import Part
from slipangle.envs.render.world.camera import Camera
from slipangle.envs.render.world.car_model import braking, model_of, own_model
from slipangle.envs.render.world.hall import Floor
from slipangle.envs.render.world.pose import Posed, attitude, position, rotation, towed
from slipangle.envs.render.world.stage import Stage
from slipangle.envs.render.world.terrain_mesh import TerrainMesh
from slipangle.envs.render.world.track_mesh import TrackMesh
from slipangle.physics.tracks.track import Floats

Ground = TrackMesh | Floor | TerrainMesh
P = TypeVar("P", bound=Posed)

IN_FRONT = 1.015
"""A car's bias, which puts it before a ghost in the same place."""
SHADOW_SIDES = np.pad(circle(16), [(0, 1), (0, 1)])
"""Directions on the ground, and a spare row for the top."""
AGAINST_THE_SUN = np.column_stack([np.eye(3, 2), [*palette.SHADOW_PER_HEIGHT, 0]])
SHADOW = int(packed(palette.SHADOW, 0.4))
GLOW_RADIUS, GLOW_OPACITY = 0.085, 0.5
GHOST_OPACITY, GHOST_TINT = 0.6, 0.85
GHOST_FADE = (0.45, 0.9)
"""A ghost that comes towards the camera fades out between these shares of the distance to the car."""
SMALLEST_GHOST, SMALLEST_RIVAL = 5.0, 1.0
"""Pixels of length."""
FAINT_OPACITY, FAINT_TINT = 0.5, 0.25
"""Of a car in a race that passes through others, or that would hide the one that is looked at."""
SIGHT_LINE = np.linspace(0.0, 0.7, 12)[:, None]
"""The shares of the way from the camera to the car, at which no rival may be."""


class Drawn(NamedTuple):
    car: Posed
    part: Part
    is_faint: bool
    bias: float


def add_cars(stage: Stage, ground: Ground, scene: Scene, car: Part) -> None:
    """Shadows, then what is solid, then what is not, since a face tints only those listed before it."""
    drawn = [*_drawn(stage.camera, ground, scene, car)]
    for each in drawn:
        if not each.is_faint and each.bias == IN_FRONT:
            ground.add_shadow(
                stage, shadow_planes(float(each.car.signals["yaw"]), each.part.corners[:, 0]), SHADOW
            )
    for each in sorted(drawn, key=lambda each: each.is_faint):
        if each.is_faint:
            _add_ghost(stage, each.part, FAINT_TINT, FAINT_OPACITY, each.bias)
        else:
            stage.add(Faces(each.part.corners, packed(each.part.colours)), each.bias)
    for ghost, share in _in_view(stage.camera, scene, scene.ghosts, SMALLEST_GHOST):
        if opacity := float(np.interp(share, GHOST_FADE, (0, GHOST_OPACITY))):
            for body in filter(None, (towed(ghost), ghost)):
                _add_ghost(stage, model_of(body.shape).posed(body), GHOST_TINT, opacity)


def _drawn(camera: Camera, ground: Ground, scene: Scene, car: Part) -> Iterator[Drawn]:
    """The scene's own car stays solid once it has finished."""
    for rival, depth in _in_view(camera, scene, scene.rivals, SMALLEST_RIVAL):
        part, bias = model_of(rival.shape).posed(rival, rival.seat), IN_FRONT * ground.bias_at(rival)
        is_faint = rival.signals["passes_through"] or (depth < 1 and _hides(rival, scene, camera))
        yield Drawn(rival, part, bool(is_faint), bias)
    is_ghost = scene.race is not None and scene.signals["passes_through"] > scene.signals["has_finished"]
    yield Drawn(scene, car, bool(is_ghost), IN_FRONT)
    if trailer := towed(scene):
        yield Drawn(trailer, model_of(trailer.shape).posed(trailer), False, IN_FRONT)


def _in_view(camera: Camera, scene: Scene, others: Sequence[P], smallest: float) -> list[tuple[P, float]]:
    """From the furthest to the nearest, each with its depth over that of the scene's own car."""
    if not others:
        return []
    cars: list[Posed] = [scene, *others]
    pixels, scales = camera.project(np.array([position(car) for car in cars]))
    lengths, middle = scales * [car.shape.body_size[0] for car in cars], np.divide(camera.size, 2)
    inside = (np.abs(pixels - middle) < middle + lengths[:, None]).all(1)
    seen = np.flatnonzero((inside & (lengths > smallest) & (scales * camera.sight > camera.focal))[1:]) + 1
    return [(others[index - 1], scales[0] / scales[index]) for index in seen[np.argsort(scales[seen])]]


def _hides(rival: Posed, scene: Scene, camera: Camera) -> bool:
    points = camera.eye + SIGHT_LINE * (position(scene) - camera.eye) - position(rival)
    from_middle = points @ rotation(*attitude(rival.signals)) - rival.shape.body_centre
    return bool((2 * np.abs(from_middle) < rival.shape.body_size).all(axis=1).any())


def _add_ghost(stage: Stage, car: Part, tint: float, opacity: float, bias: float = 1.0) -> None:
    grey = 0.55 + car.colours.max(axis=1, keepdims=True) * (0.55 / 255)
    colours = car.colours + (grey * palette.GHOST - car.colours) * tint
    # First it hides its own far parts, then its near ones tint the picture.
    stage.add(Faces(car.corners, packed(colours, 0.0)), bias)
    stage.add(Faces(car.corners, packed(colours, opacity)), 1.001 * bias)


def shadow_planes(yaw: float, points: Floats) -> Floats:
    """The sides and the top of the shaft of shade under some points."""
    sides = SHADOW_SIDES @ rotation(0.0, 0.0, yaw).T
    planes = np.empty((len(sides), 4))
    planes[:, :3] = sides @ AGAINST_THE_SUN
    planes[-1, :3] = 0, 0, -1
    planes[:, 3] = -(planes[:, :3] @ points.T).min(axis=1)
    return planes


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
    lamps = car.corners[own_model(scene).lamps].reshape(-1, 24, 3).sum(axis=1) / 24
    return np.array([(lamp, *rest) for lamp in lamps], PUFF)
