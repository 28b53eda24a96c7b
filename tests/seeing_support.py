"""Policies that see, with drawn weights, and observations for them."""

import numpy as np

from slipangle.envs.policies.sight import Sight
from slipangle.envs.policies.trained import NetworkPolicy, PolicyHeader

SIGHTS = [
    Sight(shape=shape, channels_first=first, kind=kind, crop=crop, shrink=shrink, patches=patches)
    for shape, first, kind, crop, shrink, patches in [
        ((32, 32, 3), False, "colour", (0, 0), 2, (4, 2)),
        ((3, 23, 41), True, "colour", (4, 2), 3, (2, 3)),
        ((1, 16, 20), True, "labels", (0, 3), 2, (4,)),
        ((17, 16, 1), False, "depth", (0, 0), 1, (3, 2)),
        ((5, 7), False, "values", (1, 0), 1, (2,)),
    ]
]


def drawn_policy(sight, entries):
    random, channels, shapes = np.random.default_rng(0), sight.channels, []
    for side in sight.patches:
        shapes.append((side**2 * channels, channels := 5 + side))
    shapes += [(sight.features(channels) + entries, 10), (10, 4)]
    layers = [
        (random.normal(0, shape[0] ** -0.5, shape), random.normal(0, 0.1, shape[1])) for shape in shapes
    ]
    header = PolicyHeader(
        task="racing",
        env_id="slipangle/Racing-v0",
        env={},
        observation_names=[f"entry_{index}" for index in range(entries)],
        action_names=["throttle", "brake", "steer", "jump"],
        control_hz=20,
        activation="relu",
        output="clip",
        sight=sight,
    )
    return NetworkPolicy(header, tuple(tuple(map(np.float32, layer)) for layer in layers))


def drawn_observations(policy, cars):
    random, sight = np.random.default_rng(1), policy.header.sight
    most = {"colour": 256, "labels": 16, "depth": 50, "values": 2}[sight.kind]
    image = random.uniform(0, most, (cars, *sight.shape)).astype(sight.dtype)
    if sight.kind == "depth":
        image[:, 0] = np.inf
    state = random.normal(size=(cars, len(policy.header.observation_names))).astype(np.float32)
    return {"image": image, "state": state} if state.size else image
