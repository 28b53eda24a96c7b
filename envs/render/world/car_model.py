"""A car's body and wheels at its own size, and their faces in a given pose."""

import math
import weakref
from dataclasses import replace

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import circle, facing, light_on, normals, quilt
from slipangle.envs.render.scene import CarShape, Scene
from slipangle.envs.render.world.bodies import Part, belts, body_for, box, drawbar, has_open_wheels
from slipangle.envs.render.world.pose import Posed, attitude, hubs, position, rotation
from slipangle.physics.tracks.track import Floats

LEAN_GAIN, LEAN_LIMIT = 0.8, 0.06
"""A few degrees are hard to see, so the body's lean up to about this limit, in rad, is drawn larger."""
TYRE_SHOWN = 0.45
"""Of its width, how far a tyre stands out of the body, so that steering shows from above."""
WHEEL_SIDES, RIM_SHARE = 12, 0.6
FULL_GLOW_BRAKE = 0.25


class CarModel:
    def __init__(self, shape: CarShape) -> None:
        body = _fitted_body(shape)
        sizes = np.column_stack([shape.wheel_radii, shape.wheel_widths / 2, shape.wheel_radii])
        parts = [body, *(Part(WHEEL.corners * size, WHEEL.colours) for size in sizes)]
        corners, colours = (np.concatenate(each) for each in zip(*parts, strict=True))
        # Each face is its corners and its normal. A fourth coordinate says which of them a shift moves.
        points = np.ones((len(corners), 5, 4))
        points[:, :4, :3], points[:, 4, :3], points[:, 4, 3] = corners, normals(corners), 0
        self._body = points[: len(body.corners)].reshape(-1, 4)
        self._wheels = points[len(body.corners) :].reshape(len(sizes), -1, 4)
        self._hubs = shape.wheel_positions
        self.lamps = np.flatnonzero((colours == palette.TAIL_LIGHT).all(axis=1))
        """The faces of the brake lights, six to each."""
        self._liveries = np.array([_repainted(colours, livery) for livery in palette.LIVERIES])

    def at_rest(self, seat: int) -> Part:
        """The faces in the car's own frame, unlit."""
        wheels = self._wheels[..., :3] + self._wheels[..., 3:] * self._hubs[:, None]
        points = np.concatenate([self._body[:, :3], *wheels]).reshape(-1, 5, 3)
        return Part(points[:, :4], self._liveries[seat])

    def posed(self, car: Posed, seat: int = 0) -> Part:
        """The faces in the world, and their colours in the light, as the car in that seat has them."""
        frames = _frames(car)
        points = np.concatenate([self._body @ frames[0], *(self._wheels @ frames[1:])]).reshape(-1, 5, 3)
        colours = self._liveries[seat] * light_on(points[:, 4])
        if brightness := braking(car):
            colours[self.lamps] += (palette.BRAKE_LIGHT - colours[self.lamps]) * brightness
        return Part(np.ascontiguousarray(points[:, :4]), colours)


_MODELS: weakref.WeakKeyDictionary[CarShape, dict[bool, CarModel]] = weakref.WeakKeyDictionary()


def model_of(shape: CarShape, rider_off: bool = False) -> CarModel:
    models = _MODELS.setdefault(shape, {})
    if rider_off not in models:
        models[rider_off] = CarModel(replace(shape, kind="machine") if rider_off else shape)
    return models[rider_off]


def own_model(scene: Scene) -> CarModel:
    return model_of(scene.shape, bool(scene.signals.get("rider_off", False)))


def outline(shape: CarShape, seat: int) -> Part:
    """`at_rest` for a car that covers few pixels: its box, with glass and a stripe that show its heading."""
    middle, half = np.array(shape.body_centre), np.divide(shape.body_size, 2)
    paint, stripe = palette.LIVERIES[seat]
    hull = box((-1, 1), (-1, 1), (-1, 1), paint)
    roof = quilt(np.array([[(x, y, 1) for y in (-1, 1)] for x in (-1, -0.7, 0.1, 0.5, 1)]))[:, 0]
    corners = np.concatenate([hull.corners[:-1], roof]) * half + middle
    return Part(corners, np.array([*hull.colours[:-1], stripe, paint, palette.GLASS, paint], np.float64))


def braking(car: Posed) -> float:
    """How brightly the brake lights shine, from 0 to 1."""
    return min(max(float(car.signals.get("brake", 0.0)) / FULL_GLOW_BRAKE, 0.0), 1.0)


def _repainted(colours: Floats, livery: tuple[palette.Colour, palette.Colour]) -> Floats:
    painted = colours.copy()
    for old, new in zip(palette.LIVERIES[0], livery, strict=True):
        painted[(colours == old).all(axis=1)] = new
    return painted


def _frames(car: Posed) -> Floats:
    """The (4, 3) matrices that take the body and then each wheel into the world."""
    roll, pitch, yaw = attitude(car.signals)
    lean = (angle + LEAN_GAIN * LEAN_LIMIT * math.tanh(angle / LEAN_LIMIT) for angle in (roll, pitch))
    steer, axes = car.signals["wheel_steer"], rotation(roll, pitch, yaw).T
    frames = np.zeros((1 + len(steer), 4, 3))
    frames[1:, 0, 0] = frames[1:, 1, 1] = np.cos(steer)
    frames[1:, 0, 1], frames[1:, 1, 0], frames[1:, 2, 2] = np.sin(steer), -np.sin(steer), 1
    frames[1:, 3] = hubs(car)
    frames = frames @ axes
    frames[0, :3] = rotation(*lean, yaw).T
    frames[:, 3] += position(car)
    return frames


def _fitted_body(shape: CarShape) -> Part:
    length, width, height = shape.body_size
    sides = np.abs(shape.wheel_positions[:, 1] - shape.body_centre[1])
    covered = (sides + (0.5 - TYRE_SHOWN) * shape.wheel_widths).max()
    scale = np.array([length / 2, min(width / 2, covered) if covered > width / 3 else width / 2, height])
    floor = np.subtract(shape.body_centre, [0, 0, height / 2])
    parts = [Part(part.corners * scale + floor, part.colours) for part in body_for(shape)]
    if shape.kind == "caravan":
        parts.append(drawbar(shape))
    elif shape.kind == "crawler":
        parts += belts(shape)
    elif has_open_wheels(shape):
        for (x, y, z), beam in zip(shape.wheel_positions, shape.wheel_radii / 7, strict=True):
            parts.append(box((x - beam, x + beam), (0, y), (z, z + 2 * beam), palette.TRIM))
    return Part(*(np.concatenate(each).astype(np.float64) for each in zip(*parts, strict=True)))


def _wheel() -> Part:
    """Of radius 1, from y = -1 to 1."""
    left, right = (np.insert(circle(WHEEL_SIDES), 1, side, axis=1) for side in (1.0, -1.0))
    tread = quilt(np.array([left, right])[:, np.arange(WHEEL_SIDES + 1) % WHEEL_SIDES])[0]
    slices = np.array([[k, k + 1, -k - 2, -k - 1] for k in range(WHEEL_SIDES // 2 - 1)])
    walls = np.concatenate([left[slices], right[slices]])
    corners = np.concatenate([tread, walls, walls * [RIM_SHARE, 1.08, RIM_SHARE]])
    colours = [palette.TYRE] * (len(tread) + len(walls)) + [palette.RIM] * len(walls)
    return Part(facing(corners, corners.mean(axis=1)), np.array(colours, np.float64))


WHEEL = _wheel()
