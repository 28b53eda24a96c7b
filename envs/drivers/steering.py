"""Steers along the line, and within the room that the road and other cars leave."""

from typing import NamedTuple

from slipangle.envs.drivers.feel import Feel
from slipangle.envs.drivers.guide import CREEP_PACE, Room, View, Way, lane_at, off_line, own_line
from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    Lanes,
    atan2,
    blend,
    clamp,
    dot,
    lanes,
    maximum,
    minimum,
    sqrt,
    where,
)

INSIDE = 0.05
"""Wheelbases by which it aims inside at the limit of grip, to keep the loaded wheels off the grass."""
MOST_CORRECTION = 0.6
"""Share of the steering of the tightest bend at its speed that it uses to come back to a path."""
MOST_KEENNESS = 3.0
"""By which an error of offset counts more at a crawl, so that the car can steer round another."""
CROSSING_PACE, CROSSING_ANGLE = 0.5, 0.7
"""The most wheelbases per beat, and the most rad, at which it makes for a path."""


class _Hold(NamedTuple):
    """The steering that keeps to a way's direction, at whatever offset."""

    angle: Lanes
    course: Lanes
    """The correction for the error of course."""
    offset: Lanes
    """Where the car counts as being."""


def steer(car: CarState, world: World, view: View, feel: Feel, room: Room) -> Lanes:
    """A bound is kept by never steering further toward it than one would to drive along it."""
    here, offset = view.here, car.ground.offset
    line, lane = (_hold(car, view, feel, way) for way in (own_line(view), lane_at(view, offset)))
    free = _toward(car, view, line, here.offset)
    wanted = blend(free, _toward(car, view, lane, room.goal), room.urge)
    right, left = minimum(here.right_offset, here.offset), maximum(here.left_offset, here.offset)
    least = _toward(car, view, lane, clamp(room.least, right, left), side=-1)
    most = _toward(car, view, lane, clamp(room.most, right, left), side=1)
    kept = where(least > most, 0.5 * (least + most), clamp(wanted, least, most))
    lock = look_up(world.curves, car.spec.lock, view.motion.speed)
    return clamp(blend(free, kept, off_line(car, view, room)) / maximum(lock, 1e-6), -1.0, 1.0)


def _hold(car: CarState, view: View, feel: Feel, way: Way) -> _Hold:
    """The angle that holds the bend, less the gains times the errors from holding it."""
    spec, model, gains, motion = car.spec, view.model, view.gains, view.motion
    force = spec.mass * (way.curvature * motion.speed**2 - spec.gravity * view.here.camber)
    used = clamp(force / (model.cornering * feel.load), -1.0, 1.0)
    front, rear = (_slip_angle(car, used / grip) for grip in (model.front_grip, model.rear_grip))
    slip = motion.moving * (motion.slip + rear - model.rear_arm * way.curvature)
    yaw = dot(car.omega, car.up) - way.curvature * motion.speed
    holding = atan2(spec.wheelbase * way.curvature, lanes(1.0)) + front - rear
    return _Hold(
        holding - gains.slip * slip - gains.yaw * yaw,
        gains.course * (motion.course - way.heading),
        car.ground.offset - INSIDE * spec.wheelbase * used,
    )


def _toward(car: CarState, view: View, hold: _Hold, offset: Lanes, side: int = 0) -> Lanes:
    """A bound, on the left for a `side` of 1, may be neared at any rate that leaves room to turn away."""
    gains, pace, away = view.gains, maximum(view.motion.pace, CREEP_PACE), hold.offset - offset
    keenness = clamp(1.0 / pace**2, 1.0, MOST_KEENNESS)
    pull = keenness * gains.offset * away / sqrt(maximum(abs(away) / view.model.near, 1.0))
    crossing = gains.course * minimum(CROSSING_PACE / pace, CROSSING_ANGLE)
    pull = pull if side < 0 else minimum(pull, crossing)
    pull = pull if side > 0 else maximum(pull, -crossing)
    most = MOST_CORRECTION * (1.0 / car.spec.across.per_peak + 1.0 / pace**2)
    return hold.angle - clamp(pull + hold.course, -most, most)


def _slip_angle(car: CarState, used: Lanes) -> Lanes:
    """That at which a tyre gives this share of its grip: the inverse of its curve up to the peak."""
    tyre, square = car.spec.across, used * used
    middle = square + 0.5 * tyre.shape**2 * (1.0 - square)
    return used / (tyre.per_peak * sqrt(middle + sqrt(maximum(middle**2 - square**2, 0.0))))
