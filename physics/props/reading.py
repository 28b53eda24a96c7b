"""Every prop of every car, awake or not, as NumPy arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.packing.props import poses_of
from slipangle.physics.props.packing import PropTables
from slipangle.physics.props.poses import NOWHERE
from slipangle.physics.tracks.track import Floats

Array = NDArray[Any]
PROP_SIGNALS = {
    "position": "m, its middle in the track's coordinates: three columns",
    "orientation": "a unit quaternion, as x, y, z and w",
    "velocity": "m/s of its centre of mass, along the track's axes: three columns",
    "angular_velocity": "rad/s, likewise",
    "awake": "whether it is being simulated",
    "struck": "whether the car or its trailer has touched it since they were placed",
    "impact_speed": "m/s of its hardest impact in the last step; 0 under its `impact_threshold`",
    "joint_angle": "rad about its joint's axis, from -pi to pi",
    "joint_force": "N, the most that its joint bore in the last step; 0 while it sleeps",
    "broken": "whether its joint has broken",
}
MOVED = np.dtype([("number", "<i2"), ("position", "<f8", 3), ("orientation", "<f4", 4)])
"""A prop that is not where its track has it, as recordings store it. One that is nowhere has NaN."""
_AWAKE_ONLY = {"velocity": "velocity", "angular_velocity": "omega"} | {
    n: n for n in ("impact_speed", "joint_force")
}
_KEPT = {"awake": "is_awake", "struck": "is_struck", "broken": "is_broken", "joint_angle": "joint_angle"}


def read_props(tables: PropTables, origins: Floats, read: Callable[[str], Array]) -> dict[str, Array]:
    """`PROP_SIGNALS`, by car and then by prop. `read` gives a field of the cars.

    A prop that a car does not have, as on a track with fewer than another of the pool, has NaN for a pose.
    """
    from scipy.spatial.transform import Rotation  # Slow to import.

    originals, tracks, woken = tables.originals, read("ground.course.index"), read("rests.each.has_woken")
    firsts, places = np.cumsum(tables.counts) - tables.counts, np.arange(woken.shape[1])
    exists = places < tables.counts[tracks, None]
    rows = np.where(exists, firsts[tracks, None] + places, 0)
    cars, slots = np.nonzero(read("props.slots.is_awake"))
    numbers = read("props.slots.traits.number")[cars, slots]

    def now(asleep: Array, awake: Array) -> Array:
        values = asleep.astype(bool if asleep.dtype == bool else float)
        values[cars, numbers] = awake[cars, slots]
        return values

    def posed(part: Callable[[Callable[[str], Array]], Array], rest: Array) -> Array:
        asleep = np.where(woken[..., None], rest, part(originals.read)[rows])
        return now(asleep, part(lambda path: read(f"props.slots.{path}")))

    def turn_in(fields: Callable[[str], Array]) -> Array:
        return np.concatenate([fields("turn"), fields("turn_w")[..., None]], axis=-1)

    place = posed(
        lambda fields: fields("anchor").astype(float) + fields("position"), read("rests.each.place")
    )
    turn = np.where(
        exists[..., None], posed(turn_in, turn_in(lambda path: read(f"rests.each.{path}"))), np.nan
    )
    turn[place[..., 2] < NOWHERE / 2] = np.nan
    exists &= np.isfinite(turn).all(axis=-1) & turn.any(axis=-1)
    place[exists] += Rotation.from_quat(turn[exists]).apply(
        originals.read("spec.outline.centre")[rows[exists]]
    )
    values = {
        "position": np.where(exists[..., None], place + origins[tracks, None], np.nan),
        "orientation": turn,
    }
    values |= {
        name: now(read(f"rests.each.{path}"), read(f"props.slots.{path}")) for name, path in _KEPT.items()
    }
    for name, path in _AWAKE_ONLY.items():
        awake = read(f"props.slots.{path}")
        values[name] = now(np.zeros(woken.shape + awake.shape[2:]), awake)
    return {name: values[name][:, : tables.counts.max()] for name in PROP_SIGNALS}


def moved_props(tables: PropTables, origins: Floats, read: Callable[[str], Array]) -> list[Array]:
    """For each car, an array of `MOVED`."""
    woken = read("rests.each.has_woken")
    from_last = tables.counts[read("ground.course.index"), None] - np.arange(woken.shape[1])
    woken = woken | ((from_last > 0) & (from_last <= tables.roving))
    cars, numbers = np.nonzero(woken)
    moved = np.empty(len(cars), MOVED)
    if len(cars):
        stirred, places = np.unique(cars, return_inverse=True)
        props, moved["number"] = read_props(tables, origins, lambda path: read(path)[stirred]), numbers
        for name in "position", "orientation":
            moved[name] = props[name][places, numbers]
    return np.split(moved, woken.sum(axis=1).cumsum()[:-1])


def every_pose(track: Any, states: Sequence[Array]) -> dict[str, Floats]:
    """By state and then by prop, from the `MOVED` of each state."""
    from scipy.spatial.transform import Rotation

    middles, axes = map(np.array, zip(*poses_of(track), strict=True))
    homes = {"position": middles, "orientation": Rotation.from_matrix(axes).as_quat(canonical=True)}
    poses = {name: np.tile(home, (len(states), 1, 1)) for name, home in homes.items()}
    for index, moved in enumerate(states):
        for name, values in poses.items():
            values[index, moved["number"]] = moved[name]
    return poses
