"""The speeds at which a car can follow a given path.

Speeds are squared throughout, since a steady force changes the square in proportion to the distance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.lines.envelope import SPEED_STEPS, Envelope
from slipangle.physics.lines.path import Indices, Road
from slipangle.physics.packing.cars import Floats
from slipangle.physics.parts.tyres import MAX_LOAD_LOSS
from slipangle.physics.simd import inlined, kernel

STANDSTILL = 1e-4
"""(m/s)2, the least that any square falls to."""
STEERING_LOSS = 0.8
"""More grip that a bend takes per rad of steering, since the front tyres then pull partly backward."""
HALVINGS = 18
LONGEST_STEP = 20.0
"""m over which the forces count as steady."""
DRIVING, BRAKING = 1, -1
"""The directions in which the two limits spread along a path."""


class Forces(NamedTuple):
    """Per kg of the car, at one point or at each of many."""

    grip: Any
    """The tyres' load, less what the surface and the load itself take from their grip."""
    side: Any
    """What the tyres must give, to the left."""
    resistance: Any
    """Of the slope, the air and the tyres' slip angle."""
    driving: Any
    """The acceleration at full throttle, if the tyres could pass it on."""
    braking: Any
    """The same for slowing, at full brake."""


def forces(car: Envelope, point: Any, curvature: Any, square: Any) -> Forces:
    """At a row of a `Road`, or at all of it."""
    level, upright = np.sqrt(1.0 - point["grade"] ** 2), np.sqrt(1.0 - point["bank"] ** 2)
    down, left = car.gravity * level + square * point["dip"], square * level * level * curvature
    load, side = (
        down * upright - left * point["bank"] + square * car.wings,
        left * upright + down * point["bank"],
    )
    # The last term keeps the line out of bends that are tighter than the car can steer.
    side *= 1.0 + STEERING_LOSS * car.wheelbase * np.abs(curvature) + (curvature / car.tightest) ** 6
    loss = np.minimum(car.load_sensitivity * (load / car.gravity - 1.0), MAX_LOAD_LOSS)
    grip, speed = load * point["grip"] * (1.0 - loss), np.sqrt(square)
    scrub = side * side / (car.stiffness * np.maximum(grip, np.abs(side) / car.cornering + 1e-9))
    resistance = car.gravity * point["grade"] + car.drag * square + car.damping * speed + scrub
    coasting = resistance + load * (car.rolling + point["rolling"])
    row = np.intp(np.minimum(speed / car.top_speed, 1.0) * SPEED_STEPS + 0.5)
    return Forces(grip, side, resistance, (car.pull[row] - coasting) / car.inertia[row], car.pads + coasting)


_forces = inlined(forces)


@inlined
def _holds(car: Envelope, point: np.void, speed: float) -> bool:
    """Whether the car neither slides outward nor leaves the ground."""
    at = _forces(car, point, point["curvature"], speed * speed)
    return bool(max(math.copysign(1.0, point["curvature"]) * at.side, 0.0) < car.cornering * at.grip)


@inlined
def _gain(car: Envelope, point: np.void, square: float, direction: int) -> float:
    """m/s2 of driving or of braking, with the grip that a friction ellipse leaves."""
    at = _forces(car, point, point["curvature"], square)
    spare = math.sqrt(max(at.grip**2 - (at.side / car.cornering) ** 2, 0.0))
    if direction == DRIVING:
        return float(min(car.traction * spare - at.resistance, at.driving))
    spare *= 1.0 - car.unloading * abs(at.side) / max(car.cornering * at.grip, abs(at.side), 1e-9)
    return float(min(car.braking * spare + at.resistance, at.braking))


@kernel
def _find_limits(car: Envelope, road: Road, squares: Floats) -> None:
    for index in range(len(road)):
        low, high = 0.0, car.top_speed
        if _holds(car, road[index], high):
            low = high
        for _ in range(HALVINGS if low < high else 0):
            middle = (low + high) / 2
            low, high = (middle, high) if _holds(car, road[index], middle) else (low, middle)
        squares[index] = max(low * low, STANDSTILL)


@kernel
def _spread(car: Envelope, road: Road, order: Indices, direction: int, squares: Floats) -> None:
    """Lower each square in turn to what the car can drive up to, or brake down from."""
    for at in range(1, len(order)):
        point, square = road[order[at - 1]], squares[order[at - 1]]
        step = point["step"] if direction == DRIVING else point["last_step"]
        parts = math.ceil(step / LONGEST_STEP)
        for _ in range(parts):
            square = max(square + 2.0 * _gain(car, point, square, direction) * step / parts, STANDSTILL)
        squares[order[at]] = min(squares[order[at]], square)


def safe_squares(car: Envelope, road: Road, closed: bool) -> Floats:
    """The most at each point from which the car can still make every bend ahead."""
    squares = np.empty(len(road))
    _find_limits(car, road, squares)
    _spread(car, road, _order(squares, closed, BRAKING), BRAKING, squares)
    return squares


def quickest_squares(car: Envelope, road: Road, closed: bool) -> Floats:
    """Of a flying lap if the path is closed, and otherwise of a run from rest."""
    squares = safe_squares(car, road, closed)
    if not closed:
        squares[0] = STANDSTILL
    _spread(car, road, _order(squares, closed, DRIVING), DRIVING, squares)
    return squares


def durations(road: Road, squares: Floats) -> Floats:
    """s from each point to the next."""
    speed = np.sqrt(squares)
    return np.asarray(2 * road["step"] / (speed + np.roll(speed, -1)))


def _order(squares: Floats, closed: bool, direction: int) -> Indices:
    """A circuit is swept twice, since the car may not reach even its lowest limit."""
    if closed:
        return (squares.argmin() + direction * np.arange(2 * len(squares))) % len(squares)
    return np.arange(len(squares))[::direction].copy()
