"""Envs in which wild driving hits props, with a trailer or a rider. Child processes import it."""

import hashlib
from dataclasses import replace

import numpy as np
from env_support import ring, vector, wild_actions

from slipangle.physics import Prop

_EDGES = [ring(30).points(side)[::12] + np.array([0, 0, side < 0]) for side in (2.5, -2.5)]
_GATE = Prop(distance=12, height=0.1, size=(0.05, 3, 1), mass=20, joint={"at": (0, 1.5, 0), "stiffness": 50})
TRACK = replace(ring(30, width=5, runoff=3), cones=np.vstack(_EDGES)).with_props(_GATE)
LOOSE = {"count": 8, "shapes": ("box", "cylinder", "sphere"), "fixed": False, "spacing": 3, "passage": 1}
SCENES = {
    "props": {"obstacles": LOOSE},
    "trailer": {"car": {"base": "hatchback", "trailer": "caravan"}, "obstacles": LOOSE},
    "rider": {
        "car": {"base": "motorcycle", "rider": {}},
        "obstacles": 4,
        "disabled_ends": ("crash", "rollover"),
    },
}
SHARED = {
    "track": TRACK,
    "loose_cones": True,
    "start": "rolling",
    "off_track": "penalty",
    "sensors": ("motion", "props"),
}
ACTIONS = wild_actions(60, 512)


def drive(name, cars, **settings):
    """By row, the bits of all observations and of the last state, and in how many steps props were awake."""
    envs = vector(len(cars), autoreset_mode="SameStep", **SHARED | SCENES[name] | settings)
    parts, events = [envs.reset(seed=cars.tolist())[0]], 0
    for actions in ACTIONS[:, cars]:
        parts.append(envs.step(actions)[0])
        events += envs.telemetry("props_awake")["props_awake"] > 11 * (name == "rider")
    parts += [values.reshape(len(cars), -1) for values in envs.get_state().fields.values()]
    return np.hstack([np.ascontiguousarray(each).view(np.uint8) for each in parts]), events


def digest(name):
    return hashlib.sha256(drive(name, np.arange(32))[0]).hexdigest()
