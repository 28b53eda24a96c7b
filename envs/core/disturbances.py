"""What stands between an agent and its car: late actions, late and noisy observations, and pushes."""

import math
from typing import Any, NamedTuple

from pydantic import Field

from slipangle.physics.common.settings import Settings
from slipangle.physics.dynamics.body import spin_from
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Stream,
    Table,
    Vec3,
    formula,
    fraction,
    ints,
    normal,
    routine,
    side_key,
    sin_cos,
    threefry,
    where,
)

MAX_DELAY = 100
CONDITIONS_BRANCH, NOISE_BRANCH, TASK_BRANCH, PUSH_BRANCH, RACE_BRANCH, OBSTACLE_BRANCH = range(1, 7)
"""Of each car's stream. Drawing beside it leaves the tracks and starts as they would have been."""
_DELAY_BITS = 8


class Queue(Block):
    waiting: Row[Lanes]
    """Earlier actions, newest first, by age and then by channel."""


class History(Block):
    """What one sensor has read in this episode."""

    taken: Ints
    """How many readings: one more than the step of the newest."""
    readings: Row[Lanes]
    """By value and then by age, from the newest."""


class Lookup(Block):
    """What one call of `hold_back` is about."""

    steps: Ints
    late: Ints
    kept: Mask
    """The cars whose history takes the reading in. The others are only told what they would see."""


class Lag(Block):
    """The shape of a `History`."""

    width: int
    ages: int
    """Zero for a sensor that is never late."""


class Noise(NamedTuple):
    deviation: Lanes


class Pushes(Settings):
    """Sudden shoves, at random moments. Each has a size from zero up to the largest."""

    speed: float = Field(0.0, ge=0, le=100, description="m/s, the largest change of level velocity")
    yaw_rate: float = Field(0.0, ge=0, le=100, description="rad/s, the largest change of yaw rate")
    frequency: float = Field(0.2, gt=0, description="pushes per s, on average")


def both_delays(of_actions: Ints, of_readings: Ints) -> Ints:
    """They share one field, since a step's time follows the memory of a car."""
    return of_actions | (of_readings << _DELAY_BITS)


@formula
def action_delay(both: Any) -> Any:
    """From `Ints` or an array."""
    return both & (2**_DELAY_BITS - 1)


@formula
def observation_delay(both: Any) -> Any:
    return both >> _DELAY_BITS


@routine
def delay(queue: Queue, action: Row[Lanes], channels: int, longest: int, late: Ints, steps: Ints) -> None:
    """Swap `action` for that of `late` steps ago, which is zero from before the episode's `steps`."""
    for channel in range(channels):
        newer = action[channel]
        for age in range(longest):
            older = where(steps > age, queue.waiting[age * channels + channel], 0.0)
            queue.waiting[age * channels + channel] = newer
            action[channel] = where(late == age + 1, older, action[channel])
            newer = older


@routine
def hold_back(lag: Lag, history: History, lookup: Lookup, values: Row[Lanes]) -> None:
    """Swap a sensor's values for those of `late` steps ago, or else for the episode's first.

    The history moves on only if the car has, so observing one state twice gives one result.
    """
    first, moved = (lookup.steps == 0) | (history.taken == 0), history.taken != lookup.steps + 1
    for column in range(lag.width):
        present = shifted = seen = values[column]
        for age in range(lag.ages):
            stored = history.readings[column * lag.ages + age]
            reading = where(first, present, where(moved, shifted, stored))
            history.readings[column * lag.ages + age] = where(lookup.kept, reading, stored)
            seen, shifted = where(lookup.late == age, reading, seen), stored
        values[column] = seen
    history.taken = where(lookup.kept, lookup.steps + 1, history.taken)


def push(pushes: Pushes, control_hz: int, car: CarState, stream: Stream) -> None:
    """Before a step. Like the noise, a push follows from the stream and the step, and so needs no memory."""
    key = side_key(stream, PUSH_BRANCH)
    luck, size, way, twist = (fraction(bits) for n in (0, 1) for bits in threefry(key, (car.steps, ints(n))))
    pushed, (sine, cosine) = luck < pushes.frequency / control_hz, sin_cos(way * (2.0 * math.pi))
    spin = car.up * (car.spec.inertia.z * pushes.yaw_rate * (2.0 * twist - 1.0))
    car.velocity = where(pushed, car.velocity + Vec3(cosine, sine, 0.0) * (size * pushes.speed), car.velocity)
    car.momentum = where(pushed, car.momentum + spin, car.momentum)
    car.omega = where(pushed, car.omega + spin_from(car, spin), car.omega)


@formula
def _noisy(value: Lanes, noise: Noise, key: tuple[Ints, Ints], step: Ints, column: int) -> Lanes:
    return value + noise.deviation * normal(key, (step, ints(column)))


@formula
def _noise_key(stream: Stream) -> tuple[Ints, Ints]:
    return side_key(stream, NOISE_BRANCH)


@routine
def add_noise(columns: Row[Lanes], count: int, noise: Table[Noise], stream: Stream, step: Ints) -> None:
    """The noise follows from the stream and the step, so observing one state twice gives one result."""
    key = _noise_key(stream)
    for column in range(count):
        columns[column] = _noisy(columns[column], noise[column], key, step, column)
