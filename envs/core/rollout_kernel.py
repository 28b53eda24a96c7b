"""Many env steps in one call. Each block of cars takes them all while it is in cache."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.disturbances import Queue
from slipangle.envs.core.episode import Episode, Rules
from slipangle.envs.core.kernel import drive
from slipangle.envs.core.perceptron import Network, run_network
from slipangle.envs.core.starts import StartRequest, restart
from slipangle.envs.sensors.groups import Observation, observe
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    Block,
    Blocks,
    Ints,
    Lanes,
    Mask,
    Row,
    Table,
    any_car,
    formula,
    ints,
    kernel,
    lanes,
    load_rows,
    routine,
    scratch,
    slot_count,
    slot_total,
    slots,
    store_rows,
    where,
    whole_slots,
)

Tape = NDArray[np.float32]
"""By step, car and column."""
STASH_SLOTS = 2048
"""Holds a car with the most wheels, its episode and the longest queue of actions."""
_WISH_SLOTS = slot_total(StartRequest)


class Source(NamedTuple):
    of_car: int
    """1 for a slot of the car, and 0 for one of the episode."""
    slot: int


class Itinerary(Block):
    autoreset: Mask
    goal_slot: int
    """A slot of the episode that stops a car once it is not zero, or -1."""
    taped: Table[Source]
    """By column of the tape of fields."""


class Tally(Block):
    limit: Ints
    steps: Ints
    total: Lanes


class _Stash(Block):
    slots: Annotated[Row[Lanes], STASH_SLOTS]


_new_stash, _new_observation, _new_wishes = scratch(_Stash), scratch(Observation), scratch(StartRequest)


@routine
def _stash(fields: Row[Lanes], count: int, stash: Row[Lanes], first: int, cars: Mask, back: bool) -> int:
    for index in range(count):
        if back:
            fields[index] = where(cars, stash[first + index], fields[index])
        else:
            stash[first + index] = where(cars, fields[index], stash[first + index])
    return first + count


@routine
def _stash_all(
    rows: tuple[Row[Lanes], ...], counts: tuple[int, ...], stash: Row[Lanes], cars: Mask, back: bool
) -> None:
    first = 0
    for part in range(len(rows)):
        first = _stash(rows[part], counts[part], stash, first, cars, back)


@formula
def _count(episode: Episode, tally: Tally, running: Mask) -> None:
    episode.episode_return += episode.reward
    tally.total += where(running, episode.reward, 0.0)
    tally.steps += ints(running)


@routine
def _may_go_on(episode: Episode, tally: Tally, plan: Itinerary) -> Mask:
    going = (tally.steps < tally.limit) & (plan.autoreset | ~(episode.terminated | episode.truncated))
    return going & (whole_slots(episode)[plan.goal_slot] == 0) if plan.goal_slot >= 0 else going


@routine
def _tape_fields(car: CarState, episode: Episode, plan: Itinerary, columns: Row[Lanes], count: int) -> None:
    for column in range(count):
        source = plan.taped[column]
        columns[column] = slots(car)[source.slot] if source.of_car else slots(episode)[source.slot]


@kernel
def roll_out(
    cars: Blocks[CarState],
    worlds: Blocks[World],
    episodes: Blocks[Episode],
    all_rules: Blocks[Rules],
    queues: Blocks[Queue],
    plans: Blocks[Itinerary],
    networks: Blocks[Network],
    tallies: Blocks[Tally],
    tapes: tuple[Tape, Tape, Tape],
    start: int,
    stop: int,
) -> None:
    """Leaves each car just after its last step. One that stops early drives on, and is then put back."""
    actions, seen, fields = tapes
    world, rules, plan, network = worlds[0], all_rules[0], plans[0], networks[0]
    stash, columns, wishes = _new_stash().slots, _new_observation().columns, _new_wishes()
    for slot in range(_WISH_SLOTS):
        slots(wishes)[slot] = lanes(np.nan)
    counts = slot_count(cars), slot_count(episodes), slot_count(queues)
    for block in range(start, stop):
        car, episode, queue, tally = cars[block], episodes[block], queues[block], tallies[block]
        state, stashed, step = (slots(car), slots(episode), slots(queue)), ints(0) != 0, 0
        running = _may_go_on(episode, tally, plan)
        while any_car(running):
            if any_car(~running & ~stashed):
                _stash_all(state, counts, stash, ~running & ~stashed, False)
                stashed = ~running
            episode.restart = episode.terminated | episode.truncated
            if rules.same_step and any_car(episode.restart):
                restart(car, world, episode, rules, wishes)
            if network.depth or len(seen):
                observe(car, world, rules.layout, episode, columns)
            if len(seen):
                store_rows(seen[step], block, columns)
            if network.depth:
                run_network(network, columns, episode.action.columns, rules.layout.action_count)
            else:
                load_rows(actions[step], block, episode.action.columns)
            drive(car, world, episode, rules, queue)
            if any_car(episode.restart):
                restart(car, world, episode, rules, wishes)
            _count(episode, tally, running)
            if len(fields):
                _tape_fields(car, episode, plan, columns, fields.shape[2])
                store_rows(fields[step], block, columns)
            running, step = running & _may_go_on(episode, tally, plan), step + 1
        if any_car(stashed):
            _stash_all(state, counts, stash, stashed, True)
