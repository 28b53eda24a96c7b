"""Many env steps in one call. Each block of cars takes them all while it is in cache."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.episode import Episode
from slipangle.envs.core.lifecycle import (
    count,
    drive,
    has_ended,
    new_observation,
    note_arrays,
    observe,
    renew,
)
from slipangle.envs.core.rules import EnvBlock, Stores, env_at
from slipangle.envs.policies.perceptron import Network, run_network
from slipangle.physics.simd import (
    Block,
    Blocks,
    Ints,
    Lanes,
    Mask,
    Row,
    Table,
    any_car,
    everyone,
    formula,
    ints,
    kernel,
    load_rows,
    only,
    pick,
    routine,
    slot_count,
    slots,
    store_rows,
    where,
    whole_slots,
)

Tape = NDArray[np.float32]
"""By step, car and column."""


class Source(NamedTuple):
    of_car: int
    """1 for a slot of the car, and 0 for one of the episode."""
    slot: int


class Itinerary(Block):
    autoreset: Mask
    goal_slot: int
    """A slot of the episode that stops a car once it is not zero, or -1."""
    leaders: Ints
    """The lane of the row whose action each lane is given, as in a step."""
    taped: Table[Source]
    """By column of the tape of fields."""
    stopped: int
    """Set from another thread, to end the rollout after the present step."""


class Tally(Block):
    limit: Ints
    steps: Ints
    total: Lanes


class Stash(Block):
    """Holds a block of cars, their episodes and their queues of actions."""

    slots: Row[Lanes]


@routine
def _stash(fields: Row[Lanes], size: int, stash: Row[Lanes], first: int, cars: Mask, back: bool) -> int:
    for index in range(size):
        if back:
            fields[index] = where(cars, stash[first + index], fields[index])
        else:
            stash[first + index] = where(cars, fields[index], stash[first + index])
    return first + size


@routine
def _stash_all(
    rows: tuple[Row[Lanes], ...], counts: tuple[int, ...], stash: Row[Lanes], cars: Mask, back: bool
) -> None:
    first = 0
    for part in range(len(rows)):
        first = _stash(rows[part], counts[part], stash, first, cars, back)


@formula
def _tally(episode: Episode, tally: Tally, running: Mask) -> None:
    tally.total += where(running, episode.reward, 0.0)
    tally.steps += ints(running)


@routine
def _may_go_on(episode: Episode, tally: Tally, plan: Itinerary) -> Mask:
    going = (tally.steps < tally.limit) & (plan.autoreset | ~has_ended(episode))
    return going & (whole_slots(episode)[plan.goal_slot] == 0) if plan.goal_slot >= 0 else going


@routine
def _tape_fields(env: EnvBlock, plan: Itinerary, columns: Row[Lanes], width: int) -> None:
    for column in range(width):
        source = plan.taped[column]
        columns[column] = slots(env.car)[source.slot] if source.of_car else slots(env.episode)[source.slot]


@kernel
def roll_out(
    stashes: Blocks[Stash],
    all_stores: Blocks[Stores],
    plans: Blocks[Itinerary],
    networks: Blocks[Network],
    tallies: Blocks[Tally],
    tapes: tuple[Tape, Tape, Tape],
    start: int,
    stop: int,
) -> None:
    """Leaves each car just after its last step. One that stops early drives on, and is then put back."""
    actions, seen, fields = tapes
    stores, plan, network = all_stores[0], plans[0], networks[0]
    stash, columns = stashes[0].slots, new_observation().columns
    counts = slot_count(stores.cars), slot_count(stores.episodes), slot_count(stores.queues)
    for block in range(start, stop):
        env, tally = env_at(stores, block), tallies[block]
        episode, stashed, step = env.episode, ~everyone(), 0
        state, running = (slots(env.car), slots(episode), slots(env.queue)), _may_go_on(episode, tally, plan)
        while any_car(running) and not plan.stopped:
            if any_car(~running & ~stashed):
                _stash_all(state, counts, stash, ~running & ~stashed, False)
                stashed = ~running
            if env.rules.same_step:
                renew(env)
            if network.depth or len(seen) or env.rules.most_lag:
                observe(env, columns, running)
            if env.rules.most_lag:
                note_arrays(env, running)
            if len(seen):
                store_rows(seen[step], block, columns)
            if network.depth:
                run_network(network, columns, episode.action.columns, env.rules.action_count)
                for column in range(env.rules.action_count if env.rules.has_marshals else 0):
                    episode.action.columns[column] = pick(episode.action.columns[column], plan.leaders)
            else:
                load_rows(actions[step], block, episode.action.columns)
            drive(env, only(env.car))
            count(episode)
            _tally(episode, tally, running)
            if len(fields):
                _tape_fields(env, plan, columns, fields.shape[2])
                store_rows(fields[step], block, columns)
            running, step = running & _may_go_on(episode, tally, plan), step + 1
        if any_car(stashed):
            _stash_all(state, counts, stash, stashed, True)
