"""Works out where props stand, what they weigh and how their joints hold, in the kernel's terms."""

import math
from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.dynamics.joints import BALL, HINGE
from slipangle.physics.packing.joints import Mounting, joint_values
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.props import Joint, Placed, Prop
from slipangle.physics.tracks.sections import SectionedTrack
from slipangle.physics.tracks.track import Floats, Track

SLOPE_STEP = 0.01
"""m to each side, over which the slope of the ground is found."""
SERVO_GAIN = 10.0
"""1/s: the speed at which a motor makes for its angle, over the way left."""
JOINT_RECOVERY = 0.2
DIGITS = 9
"""To which poses are rounded, so that the last bits of a machine's trigonometry do not count."""


class Pose(NamedTuple):
    middle: Floats
    """In the track's coordinates."""
    axes: Floats
    """The prop's x, y and z, as columns."""


Roving = tuple[tuple[Prop, Pose], ...]
"""Props that are nowhere until a kernel puts them down, each with its pose in the frame that it is given."""


def _round_each(places: list[tuple[float, float]]) -> Floats:
    """The two coordinates of each place, and of four points round it."""
    steps = SLOPE_STEP * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    return np.asarray(np.moveaxis(np.array(places)[:, None] + steps, -1, 0))


def _points_on_track(track: Track, things: tuple[Placed, ...]) -> tuple[Floats, Floats]:
    distances, offsets = _round_each([(each.distance, each.offset) for each in things])
    points = (
        SectionedTrack(track).sections(distances.ravel()).points(offsets.reshape(-1, 1)).reshape(-1, 5, 3)
    )
    points[..., 2] = track.ground_height(distances, offsets)
    return points, np.asarray(np.interp(distances[:, 0], track.distance, track.heading))


def _points_on_terrain(terrain: Terrain, things: tuple[Placed, ...]) -> tuple[Floats, Floats]:
    x, y = _round_each([(each.x or 0.0, each.y or 0.0) for each in things])
    return np.stack([x, y, terrain.ground_height(x, y)], axis=-1), np.zeros(len(things))


def ground_poses(ground: Track | Terrain, things: tuple[Placed, ...]) -> tuple[Floats, Floats, Floats]:
    """For each, the point of the ground, the direction of any track in rad, and the ground's normal."""
    points, heading = (
        _points_on_track(ground, things) if isinstance(ground, Track) else _points_on_terrain(ground, things)
    )
    # Of the slopes on its two sides, the lesser is not that of the edge of a patch.
    ahead, behind = points[:, 1::2] - points[:, :1], points[:, :1] - points[:, 2::2]
    along, across = np.where(abs(ahead[..., 2:]) < abs(behind[..., 2:]), ahead, behind).swapaxes(0, 1)
    normal = np.cross(along, across)
    return points[:, 0], heading, normal / np.linalg.norm(normal, axis=1, keepdims=True)


def poses_of(track: Track | Terrain) -> list[Pose]:
    from scipy.spatial.transform import Rotation  # Slow to import.

    points, headings, normals = ground_poses(track, track.props)
    tilts = np.column_stack([-normals[:, 1], normals[:, 0], 0 * headings, 1 + normals[:, 2]])
    angles = np.radians([(each.heading, each.pitch, each.roll) for each in track.props]) + np.outer(
        headings, [1, 0, 0]
    )
    turns = (Rotation.from_quat(tilts) * Rotation.from_euler("ZYX", angles)).as_matrix()
    return [
        Pose((point + normal * (prop.height + _reach(prop, -normal @ axes))).round(DIGITS), axes)
        for prop, point, normal, axes in zip(track.props, points, normals, turns, strict=True)
    ]


def _rounding(prop: Prop) -> float:
    return prop.extent[0] / 2 if prop.shape in ("sphere", "capsule") else 0.0


def _reach(prop: Prop, way: Floats) -> float:
    """From its middle, along a direction in its frame."""
    half = np.array(prop.extent) / 2 - _rounding(prop)
    out, up = half[0] * math.hypot(*way[:2]), half[2] * way[2]
    lathed = max(out - up, out * (prop.shape != "cone") + up) + _rounding(prop)
    return float(half @ abs(way) if prop.shape == "box" else lathed)


def centre_of_mass(prop: Prop) -> Floats:
    """From its middle, in its frame."""
    return np.array([0.0, 0.0, -prop.extent[2] / 4 if prop.shape == "cone" else 0.0])


def _gyration(prop: Prop) -> tuple[float, float, float]:
    """m2: its inertia over its mass."""
    x, y, length = prop.extent
    if prop.shape == "box":
        return (y * y + length**2) / 12, (x * x + length**2) / 12, (x * x + y * y) / 12
    radius, tube = x / 2, length - 2 * _rounding(prop)
    across, about = radius**2 / 4 + tube**2 / 12, radius**2 / 2
    if prop.shape == "cone":
        across, about = 3 / 20 * radius**2 + 3 / 80 * length**2, 0.3 * radius**2
    elif _rounding(prop):
        caps = 4 / 3 * radius / (4 / 3 * radius + tube)
        across += caps * (0.4 * radius**2 + tube**2 / 4 + 3 / 8 * tube * radius - across)
        about += caps * (0.4 * radius**2 - about)
    return across, across, about


def body_values(prop: Prop, pose: Pose, origin: Floats) -> dict[str, Any]:
    """Those of a `PropState` but for its traits, by path."""
    from scipy.spatial.transform import Rotation

    place, turn = (
        _place(prop, pose) - origin,
        Rotation.from_matrix(pose.axes).as_quat(canonical=True).round(DIGITS),
    )
    mass, half = prop.mass or np.inf, np.array(prop.extent) / 2
    spec = {"mass": mass, "inertia": mass * np.array(_gyration(prop)), "scale": np.median(prop.extent)}
    spec |= {"friction": prop.friction, "restitution": prop.restitution}
    for box in "body", "outline":
        spec |= {f"{box}.centre": -centre_of_mass(prop), f"{box}.half": half}
    return {
        **{f"spec.{name}": value for name, value in spec.items()},
        **{"anchor": place.round(), "position": place - place.round(), "turn": turn[:3], "turn_w": turn[3]},
        "ground.height": round(
            prop.height + _reach(prop, -pose.axes[2]) + pose.axes[2] @ centre_of_mass(prop), DIGITS
        ),
        **{
            "form.is_round": prop.shape != "box",
            "form.taper": prop.shape == "cone",
            "form.rounding": _rounding(prop),
        },
    }


def _place(prop: Prop, pose: Pose) -> Floats:
    return np.asarray(pose.middle + pose.axes @ centre_of_mass(prop))


def hinge_values(
    joint: Joint, own: tuple[Prop, Pose], parent: tuple[Prop, Pose] | None, origin: Floats, dt: float
) -> dict[str, Any]:
    """Those of `Traits` that tell of its joint, by path."""
    (prop, pose), axis = own, np.array(joint.axis) / np.linalg.norm(joint.axis)
    across = np.cross(axis, np.eye(3)[abs(axis).argmin()])
    ways = np.array([axis, across / np.linalg.norm(across)])
    pivot = pose.middle + pose.axes @ joint.at
    base, axes = (_place(*parent), parent[1].axes) if parent else (pivot.round(), np.eye(3))
    seen = np.array([pivot - base, *ways @ pose.axes.T]) @ axes
    mounts = Mounting(joint.at - centre_of_mass(prop), *ways), Mounting(*seen.round(DIGITS))
    locks, stops = HINGE if joint.kind == "hinge" else BALL, (joint.min_angle, joint.max_angle)
    values = joint_values(mounts, locks, joint.cone, stops) | {"recovery": JOINT_RECOVERY}
    values |= {f"drive.{name}": value for name, value in _drive(joint, dt).items()}
    return {f"joint.{path}": value for path, value in values.items()} | {
        "joint_anchor": base - origin,
        "reports_above": joint.reports_above or np.inf,
        "breaks_above": joint.breaks_above or np.inf,
    }


def _drive(joint: Joint, dt: float) -> dict[str, float]:
    target, speed = math.radians(joint.angle or 0.0), math.radians(joint.speed)
    if resistance := joint.damping + joint.stiffness * dt:
        soft = {"gain": joint.stiffness / resistance, "softness": 1 / (resistance * dt)}
        return soft | {"torque": np.inf, "target": target, "top_speed": np.inf}
    aim = {"speed": speed} if joint.angle is None else {"gain": SERVO_GAIN, "target": target}
    return aim | {"torque": joint.torque, "top_speed": abs(speed)}
