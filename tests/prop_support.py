"""Scenes of props, and what the tests measure in them."""

import numpy as np
from scipy.spatial.transform import Rotation

from slipangle.physics import Prop, Simulation, proving_ground
from support import G

SHAPES = {
    "box": {"size": (0.6, 0.5, 0.4)},
    "sphere": {"shape": "sphere", "radius": 0.3},
    "cylinder": {"shape": "cylinder", "radius": 0.25, "length": 0.6},
    "capsule": {"shape": "capsule", "radius": 0.15, "length": 0.8},
    "cone": {"shape": "cone", "radius": 0.2, "length": 0.5},
}
CRATE = {"size": (0.5, 0.5, 0.5)}
FLAT = proving_ground()


def prop(*changes, **settings):
    """10 kg, 50 m ahead of the car, and awake."""
    values = {"distance": 50, "awake_within": 1000} | ({} if settings.get("fixed") else {"mass": 10})
    for change in changes:
        values |= change
    return Prop(**values | settings)


def asleep(*changes, **settings):
    return prop(*changes, awake_within=0, **settings)


def scenes(*listed, track=FLAT, car="roadster", **settings):
    """A car for each list of props."""
    sim = Simulation(car, [track.with_props(*each) for each in listed], len(listed), **settings)
    sim.place(track=np.arange(len(listed)))
    return sim


def watch(sim, seconds, **controls):
    """The props' signals and the cars', by time."""
    rows = []
    for _ in range(round(seconds / sim.dt)):
        sim.step(**controls)
        rows.append(
            sim.props() | sim.telemetry("x", "z", "vx", "prop_contact", "joint_overload", "props_awake")
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def points_of(state, number, point):
    """Where a point in the frame of one prop lies, in each row."""
    turns = Rotation.from_quat(state["orientation"][..., number, :].reshape(-1, 4))
    return state["position"][..., number, :] + turns.apply(point).reshape(*state["position"].shape[:-2], 3)


def energy(sim):
    """J in each car's props, which must all be awake."""
    read = sim._fleet.cars.read
    mass, velocity, anchor, position, momentum, omega = (
        read(f"props.slots.{path}").astype(float)
        for path in ("spec.mass", "velocity", "anchor", "position", "momentum", "omega")
    )
    each = np.where(np.isinf(mass), 0, mass) * (0.5 * (velocity**2).sum(-1) + G * (anchor + position)[..., 2])
    return (each + 0.5 * (momentum * omega).sum(-1)).sum(axis=1)


def period_of(angles, dt):
    middled = angles - (angles.max() + angles.min()) / 2
    rises = np.flatnonzero((middled[:-1] < 0) & (middled[1:] >= 0))
    return np.diff(rises + middled[rises] / (middled[rises] - middled[rises + 1])).mean() * dt


def depth_inside(prop, middle, orientation, points):
    """m by which points lie within a prop, from the definition of its shape. It is negative outside."""
    x, y, z = np.moveaxis((points - middle) @ Rotation.from_quat(orientation).as_matrix(), -1, 0)
    (length, width, height), out = np.divide(prop.extent, 2), np.hypot(x, y)
    if prop.shape in ("sphere", "capsule"):
        return length - np.hypot(out, np.maximum(abs(z) - (height - length), 0))
    sides = {
        "box": np.minimum(length - abs(x), width - abs(y)),
        "cylinder": length - out,
        "cone": (length * (0.5 - 0.5 * z / height) - out) * np.cos(np.arctan2(length, 2 * height)),
    }
    return np.minimum(sides[prop.shape], height - abs(z))


def deepest(envs, points, row=0):
    """`depth_inside`, of whichever prop of one env."""
    poses, props = envs.props(), envs.batch.fleet.tracks[envs.telemetry()["track_index"][row]].props
    placed = zip(props, poses["position"][row], poses["orientation"][row], strict=False)
    return np.max([depth_inside(*each, points) for each in placed], axis=0)


def yard():
    """One of each shape and a fixed wall, all ahead of a car at 20 m, and a crate in its way."""
    row = [
        asleep(shape, distance=29 + 0.5 * at, offset=1.6 * at - 3.2, heading=25)
        for at, shape in enumerate(SHAPES.values())
    ]
    wall = asleep(size=(0.4, 5, 1.5), distance=45, offset=5, heading=-30, fixed=True)
    return FLAT.with_props(*row, wall, asleep(size=(0.7, 0.7, 0.7), distance=25, offset=0.5, heading=10))
