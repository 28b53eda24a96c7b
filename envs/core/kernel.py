"""The one call per env step: drive, judge, reset and observe, block by block while each is in cache."""

import enum
from typing import Annotated

from slipangle.envs.core.episode import MAX_TERMS
from slipangle.envs.core.lifecycle import (
    count,
    drive,
    has_ended,
    new_observation,
    observe,
    renew,
    start_marked,
)
from slipangle.envs.core.rules import EnvBlock, StartRequest, Stores, env_at, run
from slipangle.envs.core.task import MAX_STATISTICS, REPORTED
from slipangle.physics.packing.variants import refit
from slipangle.physics.simd import (
    Block,
    Blocks,
    Lanes,
    Matrix,
    Readout,
    Row,
    any_car,
    call,
    copy_block,
    everyone,
    kernel,
    load_rows,
    only,
    routine,
    scratch,
    slot_count,
    slots,
    store_readout,
    store_rows,
    want_all,
)


class Phase(enum.IntFlag):
    """What a call of the kernel does. The user's own reward and end condition come between two calls."""

    START = 1
    """Begin the episodes that are marked to restart."""
    DRIVE = 2
    COUNT = 4
    """Add the reward to the return."""
    SETTLE = 8
    """Report, and under `SameStep` restart what has ended."""
    OBSERVE = 16


_START, _DRIVE, _COUNT, _SETTLE, _OBSERVE = map(int, Phase)


class _Report(Block):
    columns: Annotated[Row[Lanes], len(REPORTED) + MAX_STATISTICS + MAX_TERMS]


_new_report, _new_request = scratch(_Report), scratch(StartRequest)


@routine
def _observe(env: EnvBlock, matrix: Matrix, block: int) -> None:
    columns = new_observation().columns
    observe(env, columns, everyone())
    store_rows(matrix, block, columns)


@kernel
def step_envs(
    all_stores: Blocks[Stores],
    finals: Blocks[Stores],
    matrices: tuple[Matrix, Matrix, Matrix, Readout],
    phases: int,
    start: int,
    stop: int,
) -> None:
    """`given` holds the actions, or the requests of a start. `finals` keeps what `SameStep` restarts."""
    given, observations, final_observations, reports = matrices
    stores, last, request, report = all_stores[0], finals[0], _new_request(), _new_report().columns
    for block in range(start, stop):
        env = env_at(stores, block)
        if phases & _START:
            load_rows(given, block, slots(request))
            refit(env.car, env.world, env.episode.variant, everyone())
            start_marked(env, request)
        if phases & _DRIVE:
            load_rows(given, block, env.episode.action.columns)
            upcoming = only(stores.cars[min(block + 1, stop - 1)])
            want_all(upcoming, env.world.substeps, stores.episodes, observations, reports, block)
            drive(env, upcoming)
        if phases & _COUNT:
            count(env.episode)
        if phases & (_START | _SETTLE):
            run(env.rules.report, env, report)
            store_readout(reports, block, report)
        if phases & _SETTLE and env.rules.same_step and any_car(has_ended(env.episode)):
            _observe(env, final_observations, block)
            call(env.rules.copy_cars, env.car, env.world, last.cars[block])
            copy_block(last.episodes[block], env.episode, slot_count(stores.episodes))
            renew(env)
        if phases & _OBSERVE:
            _observe(env, observations, block)
