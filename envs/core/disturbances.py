"""What stands between an agent and its car: late actions and noisy observations."""

from typing import NamedTuple

from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Row,
    Stream,
    Table,
    formula,
    ints,
    normal,
    routine,
    side_key,
    where,
)

MAX_DELAY = 100
CONDITIONS_BRANCH, NOISE_BRANCH, TASK_BRANCH = 1, 2, 3
"""Of each car's stream. Drawing beside it leaves the tracks and starts as they would have been."""


class Queue(Block):
    waiting: Row[Lanes]
    """Earlier actions, newest first, by age and then by channel."""


class Noise(NamedTuple):
    deviation: Lanes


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
