"""Cameras for the tests, and a pinhole that is worked out from the documented mounting alone."""

import numpy as np
from env_support import vector
from scipy.spatial.transform import Rotation

ID = "slipangle/Racing-v1"


def filming(num_envs=1, env_id=ID, sensors=(), **settings):
    return vector(num_envs, env_id, sensors=sensors, **{"camera": {}} | settings).unwrapped


def picture(track, camera, options=None, **settings):
    envs = filming(track=track, camera=camera, start="line", **settings)
    return envs.reset(seed=0, options=options)[0][0]


def pinhole(envs, row=0):
    """The eye, and by pixel the ray of depth 1, of a camera whose position, pitch and field are given."""
    camera, now = envs.settings.sensor("camera"), {name: each[row] for name, each in envs.telemetry().items()}
    angles = [now["yaw"], now["pitch"], now["roll"]] if camera.view == "onboard" else [now["yaw"], 0, 0]
    frame = Rotation.from_euler("ZYX", angles)
    lens = frame * Rotation.from_euler("ZYX", [camera.yaw, camera.pitch, camera.roll], degrees=True)
    (height, width), tangent = camera.size, np.tan(np.radians(camera.field_of_view) / 2)
    down, right = (np.indices(camera.size) + 0.5 - [[[height / 2]], [[width / 2]]]) * (2 * tangent / width)
    rays = np.stack([np.ones(camera.size), -right, -down], axis=-1) @ lens.as_matrix().T
    return np.array([now[axis] for axis in "xyz"]) + frame.apply(camera.position), rays


def survey(track, camera, options, **settings):
    """By pixel: the label, the depth, and the point of the world that they put there."""
    labels = picture(track, camera | {"mode": "labels"}, options, **settings)[..., 0]
    envs = filming(track=track, camera=camera | {"mode": "depth"}, start="line", **settings)
    depths = envs.reset(seed=0, options=options)[0][0]
    eye, rays = pinhole(envs)
    return labels, depths[..., 0], eye + rays * depths
