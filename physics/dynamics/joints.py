"""Joints between two bodies: a pivot, with locks, stops and a drive on how they turn about it.

A joint is a list of ties, each of which sets one relative speed. Every tie is made blind to those before it
that hold both ways, by Gram-Schmidt in the metric of the masses. So one sweep meets a pivot and its locks
exactly, whatever the ratio of the masses, and a stop or a motor does not disturb them.
"""

import math
from typing import Annotated, NamedTuple

from slipangle.physics.dynamics.body import Body, spin_from, to_world
from slipangle.physics.dynamics.contact import Constraint, closing_limit, settle_on, shortfall
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    atan2,
    clamp,
    cross,
    dot,
    everyone,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    norm,
    routine,
    unit,
    where,
    with_sign,
)

Pair = tuple[Body, Body]
BALL, UNIVERSAL, HINGE = range(3)
"""How many ways the axes are locked together."""
MOST_TIES = 8
LEAST_YIELD = 1e-20
"""1/kg. Two bodies that cannot move at all still give a finite mass."""


class Mount(Block):
    """Where a joint lies in the frame of one of its bodies."""

    point: Vec3
    axis: Vec3
    across: Vec3
    """At right angles to the axis. The joint's angle is that from the second body's to the first's."""


class Drive(Block):
    """Turns a joint at `speed + gain * (target - angle)`, up to `top_speed`. A spring is a soft drive."""

    torque: Lanes
    """N m at most; zero for no drive."""
    speed: Lanes
    gain: Lanes
    target: Lanes
    top_speed: Lanes
    softness: Lanes
    """rad/s by which it falls short, for each N m s."""


class JointSpec(Block):
    first: Mount
    second: Mount
    locks: Ints
    recovery: Lanes
    """Share of the pivot's or a lock's error that one step undoes."""
    cone: Lanes
    """rad, the most between the two axes."""
    least_angle: Lanes
    most_angle: Lanes
    drive: Drive


class Tie(Constraint):
    """Its normal need not be of unit length, and is zero if it only turns the bodies."""

    softness: Lanes
    least_impulse: Lanes
    most_impulse: Lanes


class Ties(Block):
    listed: Annotated[Row[Tie], MOST_TIES]


class Stance(NamedTuple):
    """The axes of a joint in the world."""

    axis: Vec3
    across: Vec3
    base_axis: Vec3
    base_across: Vec3


@formula
def stance_of(bodies: Pair, spec: JointSpec) -> Stance:
    mounts = zip(bodies, (spec.first, spec.second), strict=True)
    return Stance(*(to_world(body, way) for body, mount in mounts for way in (mount.axis, mount.across)))


@formula
def angle_of(stance: Stance) -> Lanes:
    """rad about the axis, from -pi to pi, once any swing between the two axes is undone."""
    third, base_third = cross(stance.axis, stance.across), cross(stance.base_axis, stance.base_across)
    return atan2(
        dot(stance.across, base_third) - dot(third, stance.base_across),
        dot(stance.across, stance.base_across) + dot(third, base_third),
    )


def _twist_axis(stance: Stance) -> Vec3:
    """Along which a relative spin changes the angle."""
    return (stance.axis + stance.base_axis) / maximum(1.0 + dot(stance.axis, stance.base_axis), 0.1)


@formula
def arms_of(bodies: Pair, spec: JointSpec) -> tuple[Vec3, Vec3]:
    return to_world(bodies[0], spec.first.point), to_world(bodies[1], spec.second.point)


def apart(bodies: Pair) -> Vec3:
    """m from the second body's centre of mass to the first's."""
    first, second = bodies
    return (first.anchor - second.anchor) + (first.position - second.position)


def _aim(tie: Tie, chosen: Mask, speed: Lanes, bounds: tuple[Lanes | float, Lanes | float]) -> bool:
    tie.active, tie.least_speed, tie.softness, tie.impulse = chosen, speed, lanes(0.0), lanes(0.0)
    tie.least_impulse, tie.most_impulse = map(lanes, bounds)
    return any_car(chosen)


def aim_along(tie: Tie, normal: Vec3, arms: tuple[Vec3, Vec3]) -> None:
    tie.normal = normal
    tie.levers[0].twist, tie.levers[1].twist = cross(arms[0], normal), cross(normal, arms[1])


def _aim_about(tie: Tie, axis: Vec3) -> None:
    tie.normal, tie.levers[0].twist, tie.levers[1].twist = Vec3(0.0, 0.0, 0.0), axis, -axis


@formula
def _tie_pivot(bodies: Pair, spec: JointSpec, ties: Row[Tie], chosen: Mask, dt: Lanes) -> None:
    """It allows for the arcs on which the bodies carry the pivot in this step."""
    arms = arms_of(bodies, spec)
    first, second = (
        cross(body.omega, cross(body.omega, arm)) for body, arm in zip(bodies, arms, strict=True)
    )
    gap = apart(bodies) + (arms[0] - arms[1])
    for index, speed in enumerate(((second - first) * (0.5 * dt) - gap * (spec.recovery / dt)).axes):
        aim_along(ties[index], Vec3(*(float(axis == index) for axis in range(3))), arms)
        _aim(ties[index], chosen, speed, (-math.inf, math.inf))


@formula
def _tie_lock(tie: Tie, stance: Stance, number: int, chosen: Mask, rate: Lanes) -> None:
    """Keeps the axis at right angles to one direction of the second body."""
    way = where(lanes(number) > 0.0, cross(stance.base_axis, stance.base_across), stance.base_across)
    _aim_about(tie, cross(stance.axis, way))
    _aim(tie, chosen, -rate * dot(stance.axis, way), (-math.inf, math.inf))


@formula
def _tie_cone(tie: Tie, spec: JointSpec, stance: Stance, within: Lanes, dt: Lanes) -> bool:
    back = cross(stance.axis, stance.base_axis)
    gap = spec.cone - atan2(norm(back), dot(stance.axis, stance.base_axis))
    _aim_about(tie, unit(back))
    return _aim(tie, (gap < within) & (spec.cone < math.pi), closing_limit(gap, dt), (0.0, math.inf))


@formula
def _tie_stop(tie: Tie, spec: JointSpec, stance: Stance, angle: Lanes, within: Lanes, dt: Lanes) -> bool:
    """The nearer of the two."""
    above, below = angle - spec.least_angle, spec.most_angle - angle
    gap = minimum(above, below)
    _aim_about(tie, _twist_axis(stance) * with_sign(1.0, below - above))
    return _aim(tie, gap < within, closing_limit(gap, dt), (0.0, math.inf))


@formula
def _tie_drive(tie: Tie, drive: Drive, stance: Stance, angle: Lanes, chosen: Mask, dt: Lanes) -> None:
    speed = clamp(drive.speed + drive.gain * (drive.target - angle), -drive.top_speed, drive.top_speed)
    _aim_about(tie, _twist_axis(stance))
    _aim(tie, chosen, speed, (-drive.torque * dt, drive.torque * dt))
    tie.softness = drive.softness


def _coupling(bodies: Pair, tie: Tie, other: Tie) -> Lanes:
    """The speed along one tie that a unit impulse along the other gives."""
    sliding = dot(tie.normal, other.normal) * (1.0 / bodies[0].spec.mass + 1.0 / bodies[1].spec.mass)
    first, second = (dot(tie.levers[side].twist, other.levers[side].spin) for side in range(2))
    return sliding + first + second


@formula
def _blind_to(bodies: Pair, tie: Tie, held: Tie) -> None:
    share = _coupling(bodies, tie, held) * held.mass
    parts = [(tie.levers[side], held.levers[side], "twist") for side in range(2)]
    for own, other, name in [*parts, (tie, held, "normal"), (tie, held, "least_speed")]:
        value = getattr(own, name)
        setattr(own, name, where(held.active, value - getattr(other, name) * share, value))


@formula
def weigh_tie(bodies: Pair, tie: Tie) -> None:
    for side, body in enumerate(bodies):
        tie.levers[side].spin = spin_from(body, tie.levers[side].twist)
    tie.mass = 1.0 / maximum(_coupling(bodies, tie, tie) + tie.softness, LEAST_YIELD)


@routine
def tie_joint(
    bodies: Pair, spec: JointSpec, ties: Row[Tie], chosen: Mask, within: Lanes, dt: Lanes
) -> tuple[int, int]:
    """List a joint's ties, with the stops that are `within` so many rad.

    Returns how many hold both ways, and how many there are in all.
    """
    stance, held = stance_of(bodies, spec), 3
    _tie_pivot(bodies, spec, ties, chosen, dt)
    for lock in range(HINGE):
        locked = chosen & (spec.locks > lock)
        if any_car(locked):
            _tie_lock(ties[held], stance, lock, locked, spec.recovery / dt)
            held += 1
    angle, within, count = angle_of(stance), where(chosen, within, -math.inf), held
    driven = chosen & (spec.drive.torque > 0.0)
    if any_car(driven):
        _tie_drive(ties[count], spec.drive, stance, angle, driven, dt)
        count += 1
    count += _tie_cone(ties[count], spec, stance, within, dt)
    count += _tie_stop(ties[count], spec, stance, angle, within, dt)
    for number in range(count):
        for earlier in range(min(number, held)):
            _blind_to(bodies, ties[number], ties[earlier])
        weigh_tie(bodies, ties[number])
    return held, count


@formula
def _pull(bodies: Pair, tie: Tie, chosen: Mask) -> Mask:
    total = tie.impulse + (shortfall(bodies, tie) - tie.softness * tie.impulse) * tie.mass
    return settle_on(bodies, tie, chosen & tie.active, clamp(total, tie.least_impulse, tie.most_impulse))


@routine
def pull(bodies: Pair, ties: Row[Tie], count: int, chosen: Mask) -> Mask:
    """Meet each tie once, and return the lanes in which that made a difference."""
    moved = ~everyone()
    for number in range(count):
        moved |= _pull(bodies, ties[number], chosen)
    return moved


@formula
def _plus(total: Vec3, tie: Tie) -> Vec3:
    return where(tie.active, total + tie.normal * tie.impulse, total)


@inlined
def total_impulse(start: Vec3, ties: Row[Tie], count: int) -> Vec3:
    """`start`, and the N s that the ties have given the first body."""
    for number in range(count):
        start = _plus(start, ties[number])
    return start
