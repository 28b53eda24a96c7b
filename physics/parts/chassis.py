"""The rigid body: its frames, the forces of gravity and air, and its motion."""

from typing import NamedTuple

from slipangle.physics.ground.ribbon import Station, move_station, project, smooth_height, survey
from slipangle.physics.parts.state import CarState, Work, World
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Lanes,
    Mask,
    Vec3,
    cross,
    dot,
    floor,
    flush,
    formula,
    is_finite,
    maximum,
    minimum,
    norm,
    sqrt,
    where,
)

DIVERGED_SPEED = 1000.0
"""m/s and rad/s. No sound simulation gets here."""


class Turn(NamedTuple):
    """A rotation as a quaternion."""

    w: Lanes
    axis: Vec3


def compose(outer: Turn, inner: Turn) -> Turn:
    axis = inner.axis * outer.w + outer.axis * inner.w + cross(outer.axis, inner.axis)
    return Turn(outer.w * inner.w - dot(outer.axis, inner.axis), axis)


def normalise(turn: Turn) -> Turn:
    scale = 1.0 / sqrt(turn.w * turn.w + dot(turn.axis, turn.axis))
    return Turn(flush(turn.w * scale), flush(turn.axis * scale))


def set_axes(car: CarState) -> None:
    w, (x, y, z) = car.turn_w, car.turn.axes
    car.ahead = Vec3(0.5 - y * y - z * z, x * y + w * z, x * z - w * y) * 2.0
    car.left = Vec3(x * y - w * z, 0.5 - x * x - z * z, y * z + w * x) * 2.0
    car.up = Vec3(x * z + w * y, y * z - w * x, 0.5 - x * x - y * y) * 2.0


def to_world(car: CarState, vector: Vec3) -> Vec3:
    return car.ahead * vector.x + car.left * vector.y + car.up * vector.z


def to_car(car: CarState, vector: Vec3) -> Vec3:
    return Vec3(dot(vector, car.ahead), dot(vector, car.left), dot(vector, car.up))


def spin_from(car: CarState, momentum: Vec3) -> Vec3:
    """The angular velocity that an angular momentum gives."""
    return to_world(car, to_car(car, momentum) / car.spec.inertia)


def velocity_at(car: CarState, arm: Vec3) -> Vec3:
    return car.velocity + cross(car.omega, arm)


def push(work: Work, force: Vec3, arm: Vec3) -> None:
    work.force += force
    work.torque += cross(arm, force)


def apply_impulse(car: CarState, cars: Mask, impulse: Vec3, arm: Vec3) -> None:
    twist = cross(arm, impulse)
    car.velocity = where(cars, car.velocity + impulse * (1.0 / car.spec.mass), car.velocity)
    car.momentum = where(cars, car.momentum + twist, car.momentum)
    car.omega = where(cars, car.omega + spin_from(car, twist), car.omega)


def has_diverged(car: CarState) -> Mask:
    fastest = maximum(norm(car.velocity), norm(car.omega))
    return ~((fastest < DIVERGED_SPEED) & is_finite(car.height + car.engine_speed + car.drive_force))


@formula
def meet_air(car: CarState, world: World, work: Work) -> None:
    """Start the step's sums with drag, downforce and damping."""
    spec, forward = car.spec, dot(car.velocity, car.ahead)
    # Resistance may stop the car within a step, but never turn it back.
    resistance = minimum(
        spec.drag * norm(car.velocity) + spec.linear_damping * spec.mass, spec.mass / world.dt
    )
    downforce = spec.downforce * forward * forward
    # Like any lift it acts across the flow, and so cannot speed the car up.
    along_flow = dot(car.up, car.velocity) / (dot(car.velocity, car.velocity) + NEGLIGIBLE)
    work.force = -car.velocity * resistance - (car.up - car.velocity * along_flow) * downforce
    work.torque = car.left * (downforce * spec.downforce_arm) - car.momentum * spec.angular_damping


@formula
def accelerate(car: CarState, world: World, work: Work) -> None:
    car.acceleration = work.force * (1.0 / car.spec.mass)
    car.velocity = flush(car.velocity + (car.acceleration - Vec3(0.0, 0.0, car.spec.gravity)) * world.dt)
    car.momentum = flush(car.momentum + work.torque * world.dt)
    car.omega = spin_from(car, car.momentum)


@formula
def move(car: CarState, world: World) -> None:
    """Advance the pose. Turning at the rate of mid-step keeps a tumbling car from gaining energy."""
    position = car.position + car.velocity * world.dt
    whole = Vec3(*(floor(axis + 0.5) for axis in position.axes))
    car.anchor, car.position = car.anchor + whole, position - whole
    car.road.origin -= whole

    momentum, half_step = to_car(car, car.momentum), 0.5 * world.dt
    omega = momentum / car.spec.inertia
    half = (momentum - cross(omega, momentum) * half_step) / car.spec.inertia * half_step
    # w is half / tan(half) to second order, so that the angle turned is right once normalised.
    step = Turn(1.0 - dot(half, half) * (1 / 3), half)
    car.turn_w, car.turn = normalise(compose(Turn(car.turn_w, car.turn), step))
    set_axes(car)
    car.omega = spin_from(car, car.momentum)


@formula
def follow_road(car: CarState, world: World) -> None:
    """Move the car's station to keep up with it. Being local, this is right where a track crosses itself."""
    station, passed = move_station(
        car.course, Station(car.sample, car.along), project(car.road, car.position).ahead
    )
    car.sample, car.along = station
    car.passed += passed
    survey(car.road, world.samples, station, car.course.spacing, car.anchor)
    place = project(car.road, car.position)
    car.offset, car.height = place.offset, car.position.z - smooth_height(car.road, place)
