"""Where the parts of a car are, from its signals."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.scene import TOWED_SIGNALS, CarSignals, Entrant, Ghost, Scene
from slipangle.physics.tracks.track import Floats

Posed = Scene | Entrant | Ghost
ANGLES = ("roll", "pitch", "yaw")
FLOWING = (
    *("time", "x", "y", "z", "wheel_steer", "wheel_compression", "speed", "engine_speed", "steer"),
    *("trailer_x", "trailer_y", "trailer_z", "trailer_wheel_compression"),
)
"""Signals that change smoothly from one step to the next, and in which a jump would show."""


def towed(car: Posed) -> Ghost | None:
    """Its trailer, as a car of its own."""
    if car.shape.trailer is None:
        return None
    own = {name.removeprefix("trailer_"): car.signals[name] for name in TOWED_SIGNALS}
    shared = {name: car.signals[name] for name in ("time", "brake") if name in car.signals}
    return Ghost(car.shape.trailer, own | shared | {"wheel_steer": np.zeros_like(own["wheel_load"])})


def position(car: Posed) -> Floats:
    """The centre of mass."""
    return np.array([car.signals["x"], car.signals["y"], car.signals["z"]], np.float64)


def attitude(signals: CarSignals, prefix: str = "") -> tuple[float, float, float]:
    return float(signals[f"{prefix}roll"]), float(signals[f"{prefix}pitch"]), float(signals[f"{prefix}yaw"])


@functools.lru_cache(maxsize=64)
def rotation(roll: float, pitch: float, yaw: float) -> Floats:
    """The matrix from the car's frame to the world's. It is shared, and so read-only."""
    cos_roll, cos_pitch, cos_yaw = math.cos(roll), math.cos(pitch), math.cos(yaw)
    sin_roll, sin_pitch, sin_yaw = math.sin(roll), math.sin(pitch), math.sin(yaw)
    # Where the car's z axis would point if it did not roll.
    up_x, up_y = cos_yaw * sin_pitch, sin_yaw * sin_pitch
    matrix = np.array(
        [
            (cos_yaw * cos_pitch, up_x * sin_roll - sin_yaw * cos_roll, up_x * cos_roll + sin_yaw * sin_roll),
            (sin_yaw * cos_pitch, up_y * sin_roll + cos_yaw * cos_roll, up_y * cos_roll - cos_yaw * sin_roll),
            (-sin_pitch, cos_pitch * sin_roll, cos_pitch * cos_roll),
        ]
    )
    matrix.flags.writeable = False
    return matrix


def to_world(car: Posed, points: Floats) -> Floats:
    """(..., 3) points of the car's frame."""
    return np.asarray(position(car) + points @ rotation(*attitude(car.signals)).T)


def hubs(car: Posed) -> Floats:
    """The wheels' centres in the car's frame, as far up their travel as they now are."""
    centres = car.shape.wheel_positions.astype(np.float64)
    centres[:, 2] += np.minimum(car.signals["wheel_compression"], car.shape.travel) - car.shape.wheel_sags
    return centres


def contact_points(car: Posed) -> Floats:
    """The bottom of each tyre, in the world."""
    bottoms = hubs(car)
    bottoms[:, 2] -= car.shape.wheel_radii
    return to_world(car, bottoms)


def between(before: CarSignals, after: CarSignals, share: float) -> CarSignals:
    """The signals part of the way through a step, for showing more frames than there are steps."""
    if share >= 1 or after["time"] <= before["time"]:
        return after
    if before.get("is_wrecked") and not after["is_wrecked"]:  # It was put back on the road.
        return {**after, "time": before["time"] + (after["time"] - before["time"]) * share}
    flowing = {name: before[name] + (after[name] - before[name]) * share for name in FLOWING if name in after}
    if "distance" in after and abs(after["distance"] - before["distance"]) < 2 * after["speed"]:
        flowing["distance"] = before["distance"] + (after["distance"] - before["distance"]) * share
    for prefix in ("", "trailer_") if "trailer_yaw" in after else ("",):
        # Angles jump where a flip passes the vertical; the axes do not.
        first, last = (rotation(*attitude(each, prefix)) for each in (before, after))
        ahead, left, up = ((1 - share) * first + share * last).T
        angles = np.arctan2([left[2], -ahead[2], ahead[1]], [up[2], math.hypot(*ahead[:2]), ahead[0]])
        flowing |= {prefix + name: angle for name, angle in zip(ANGLES, angles, strict=True)}
    return {**after, **flowing}


def _props_between(before: NDArray[Any], after: NDArray[Any], share: float) -> NDArray[Any]:
    """One that has only just stirred or appeared is shown as it is after."""
    before, props = before[np.isfinite(before["position"]).all(axis=1)], after.copy()
    _, earlier, later = np.intersect1d(before["number"], after["number"], return_indices=True)
    first, last = before[earlier], after[later]
    is_opposed = (first["orientation"] * last["orientation"]).sum(axis=1) < 0
    first["orientation"][is_opposed] *= -1
    for name in ("position", "orientation"):
        props[name][later] = first[name] + (last[name] - first[name]) * share
    return props


def scene_between(before: Scene, after: Scene, share: float) -> Scene:
    """`between`, for every car of a race and every prop."""
    if before.race is None or after.race is None:
        props = _props_between(before.props, after.props, share) if len(after.props) else after.props
        return dataclasses.replace(after, signals=between(before.signals, after.signals, share), props=props)
    cars = tuple(
        car._replace(signals=between(earlier.signals, car.signals, share))
        for earlier, car in zip(before.race.cars, after.race.cars, strict=True)
    )
    return dataclasses.replace(after, signals=cars[after.seat].signals, race=after.race._replace(cars=cars))
