"""Scenes made by hand, and ways to read their pictures."""

import numpy as np

from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import DEBUG_SIGNALS, DRAWN_SIGNALS, CarShape, RenderOptions, Scene
from slipangle.envs.render.world.camera import CAMERAS, aim_at
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.physics.tracks import make_track

SIZE = (600, 400)
STRAIGHT = make_track([(0, 0), (400, 0)], closed=False)
HEIGHT = 0.51
"""m from the ground to the centre of mass of a full-size car."""
_RENDERER = Renderer(SIZE)


def car_shape(wheels=4, scale=1.0):
    hubs = [(x, y, -0.2) for x in np.linspace(1.25, -1.3, wheels // 2) for y in (0.77, -0.77)]
    radii, widths = np.full(wheels, 0.31 * scale), np.full(wheels, 0.22 * scale)
    size = (4.2 * scale, 1.8 * scale, 1.1 * scale)
    return CarShape((0.0, 0.0, 0.2 * scale), size, np.array(hubs) * scale, radii, widths, 7000.0)


CAR = car_shape()


def scene_on(track, distance=100.0, offset=0.0, shape=CAR, height=HEIGHT, **given):
    x, y, z, yaw = (np.interp(distance, track.distance, v) for v in (*track.points(offset).T, track.heading))
    signals = dict.fromkeys(DRAWN_SIGNALS + DEBUG_SIGNALS, 0.0)
    signals |= {"x": x, "y": y, "z": z + height, "yaw": yaw, "vx": given.get("speed", 0.0), "gear": 1}
    signals |= {"distance": distance, "offset": offset, "engine_speed": 100.0, "wheel_load": 3000.0} | given

    def size(name):
        return len(shape.wheel_radii) if name.startswith("wheel") else 3 if name.endswith("turned") else ()

    return Scene(track, shape, {name: np.full(size(name), signals[name], float) for name in signals})


def renderer(**options):
    return Renderer(SIZE, RenderOptions(**{"hud": False} | options))


def picture(scene, **options):
    """With no history, and by default with no instruments."""
    _RENDERER.options = RenderOptions(**{"hud": False} | options)
    _RENDERER.forget()
    return _RENDERER.frame(scene)


def pixels_of(frame, colour, tolerance=30):
    """The x and y of the pixels near a colour."""
    y, x = np.nonzero(np.abs(frame.astype(int) - colour).max(axis=2) <= tolerance)
    return x, y


def paintwork(frame):
    """The x and y of the car's orange, in any light."""
    red, green, blue = frame.astype(float).transpose(2, 0, 1)
    y, x = np.nonzero((red > 140) & (np.abs(green - 0.53 * red) < 8) & (blue < 0.15 * red))
    return x, y


def changed(one, other, least=10):
    y, x = np.nonzero(np.abs(one.astype(int) - other).max(axis=2) > least)
    return x, y


def pixel_at(scene, point, camera="follow"):
    ribbon = DrawnTrack(scene.track)
    return CAMERAS[camera](scene, aim_at(scene, ribbon), ribbon, SIZE).project(np.array([point], float))[0][0]


def colour_at(scene, point, camera="follow"):
    x, y = pixel_at(scene, point, camera).astype(int)
    return picture(scene, camera=camera)[y, x].astype(float)
