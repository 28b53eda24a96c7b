"""A rigid body: its frames and its motion. Vectors are in the world frame unless they say otherwise."""

from typing import NamedTuple

from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Vec3,
    cross,
    dot,
    floor,
    flush,
    formula,
    norm,
    sin_cos,
    sqrt,
    where,
)


class Box(Block):
    """In the body's frame."""

    centre: Vec3
    half: Vec3


class BodySpec(Block):
    mass: Lanes
    inertia: Vec3
    gravity: Lanes
    scale: Lanes
    """m, a length that its tolerances are shares of."""
    body: Box
    outline: Box
    """Holds the box and whatever stands out from it, such as wheels at rest."""
    friction: Lanes
    restitution: Lanes


class Body(Block):
    spec: BodySpec
    anchor: Vec3
    """Whole metres of the position. Keeping them apart lets a body crawl far from the origin."""
    position: Vec3
    """Of the centre of mass, from the anchor."""
    velocity: Vec3
    acceleration: Vec3
    """From the forces of the last step, without gravity and impacts."""
    turn_w: Lanes
    """The orientation, as a unit quaternion."""
    turn: Vec3
    ahead: Vec3
    left: Vec3
    up: Vec3
    momentum: Vec3
    """Angular, about the centre of mass."""
    omega: Vec3


class Load(Block):
    """The sum of what pushes a body in one step."""

    force: Vec3
    torque: Vec3


class Turn(NamedTuple):
    """A rotation as a quaternion."""

    w: Lanes
    axis: Vec3


@formula
def zero_vector() -> Vec3:
    return Vec3(0.0, 0.0, 0.0)


def turn_about(axis: Vec3, angle: Lanes) -> Turn:
    sine, cosine = sin_cos(0.5 * angle)
    return Turn(cosine, axis * sine)


def compose(outer: Turn, inner: Turn) -> Turn:
    axis = inner.axis * outer.w + outer.axis * inner.w + cross(outer.axis, inner.axis)
    return Turn(outer.w * inner.w - dot(outer.axis, inner.axis), axis)


def orient(body: Body, turn: Turn) -> None:
    """Set the orientation, from a quaternion of any length."""
    scale = 1.0 / sqrt(turn.w * turn.w + dot(turn.axis, turn.axis))
    body.turn_w, body.turn = w, axis = flush(turn.w * scale), flush(turn.axis * scale)
    x, y, z = axis.axes
    body.ahead = Vec3(0.5 - y * y - z * z, x * y + w * z, x * z - w * y) * 2.0
    body.left = Vec3(x * y - w * z, 0.5 - x * x - z * z, y * z + w * x) * 2.0
    body.up = Vec3(x * z + w * y, y * z - w * x, 0.5 - x * x - y * y) * 2.0


def to_world(body: Body, vector: Vec3) -> Vec3:
    return body.ahead * vector.x + body.left * vector.y + body.up * vector.z


def to_body(body: Body, vector: Vec3) -> Vec3:
    return Vec3(dot(vector, body.ahead), dot(vector, body.left), dot(vector, body.up))


def spin_from(body: Body, momentum: Vec3) -> Vec3:
    """The angular velocity that an angular momentum gives."""
    return to_world(body, to_body(body, momentum) / body.spec.inertia)


def velocity_at(body: Body, arm: Vec3) -> Vec3:
    return body.velocity + cross(body.omega, arm)


def reach_along(box: Box, direction: Vec3) -> Lanes:
    """How far a box reaches from the centre of mass along a direction in the body's frame."""
    return dot(box.centre, direction) + dot(box.half, Vec3(*map(abs, direction.axes)))


def push(load: Load, force: Vec3, arm: Vec3) -> None:
    load.force += force
    load.torque += cross(arm, force)


def apply_impulse(body: Body, chosen: Mask, impulse: Vec3, arm: Vec3) -> None:
    twist = cross(arm, impulse)
    body.velocity = where(chosen, body.velocity + impulse * (1.0 / body.spec.mass), body.velocity)
    body.momentum = where(chosen, body.momentum + twist, body.momentum)
    body.omega = where(chosen, body.omega + spin_from(body, twist), body.omega)


@formula
def accelerate(body: Body, load: Load, dt: Lanes) -> None:
    body.acceleration = load.force * (1.0 / body.spec.mass)
    body.velocity = flush(body.velocity + (body.acceleration - Vec3(0.0, 0.0, body.spec.gravity)) * dt)
    body.momentum = flush(body.momentum + load.torque * dt)
    body.omega = spin_from(body, body.momentum)


@formula
def move(body: Body, dt: Lanes) -> Vec3:
    """Advance the pose, and return how far the anchor moved.

    Turning at the rate of mid-step keeps a tumbling body from gaining energy.
    """
    position = body.position + body.velocity * dt
    whole = Vec3(*(floor(axis + 0.5) for axis in position.axes))
    body.anchor, body.position = body.anchor + whole, position - whole

    momentum, half_step = to_body(body, body.momentum), 0.5 * dt
    omega = momentum / body.spec.inertia
    half = (momentum - cross(omega, momentum) * half_step) / body.spec.inertia * half_step
    # w is half / tan(half) to second order, so that the angle turned is right once normalised.
    orient(body, compose(Turn(body.turn_w, body.turn), Turn(1.0 - dot(half, half) * (1 / 3), half)))
    body.omega = spin_from(body, body.momentum)
    return whole


@formula
def radius_of(body: Body) -> Lanes:
    """Of a ball round its centre of mass that holds it."""
    return norm(body.spec.outline.centre) + norm(body.spec.outline.half)
