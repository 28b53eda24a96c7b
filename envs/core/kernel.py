"""The one call per env step: drive, judge, reset and observe, block by block while each is in cache."""

import enum
from typing import Annotated

from slipangle.envs.core.actions import Action, clip_action, set_controls
from slipangle.envs.core.disturbances import Queue, delay
from slipangle.envs.core.episode import MAX_REPORTED, End, Episode, Rules
from slipangle.envs.core.starts import StartRequest, restart
from slipangle.envs.sensors.groups import Observation, observe
from slipangle.physics.packing.variants import refit
from slipangle.physics.parts.chassis import has_diverged
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    Block,
    Blocks,
    Lanes,
    Mask,
    Matrix,
    Readout,
    Row,
    any_car,
    call,
    copy_block,
    formula,
    ints,
    is_finite,
    kernel,
    lanes,
    load_rows,
    prefetch_block,
    prefetch_readout,
    prefetch_rows,
    routine,
    scratch,
    slots,
    store_readout,
    store_rows,
    where,
)

ROLLOVER_UP = 0.17
"""Vertical part of the up axis, about 80 degrees of tilt, past which a grounded body has rolled over."""
WRONG_WAY_WHEELBASES = 10.0
"""How far a car may fall back behind its best progress."""
REPORTED = {
    "reward": float,
    "terminated": bool,
    "truncated": bool,
    "end": int,
    "episode_steps": int,
    "track_index": int,
    "is_success": bool,
    "episode_return": float,
    "progress": float,
}
"""The first entries of a report. The task's statistics follow, then the total of each reward term."""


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


class Report(Block):
    columns: Annotated[Row[Lanes], MAX_REPORTED]


_new_report, _new_observation = scratch(Report), scratch(Observation)
_new_action, _new_wishes = scratch(Action), scratch(StartRequest)


@formula
def _act(car: CarState, episode: Episode, rules: Rules, action: Action) -> None:
    before = car.controls.steer
    set_controls(car, action, rules.wiring)
    episode.steer_change = car.controls.steer - before


def _track_progress(car: CarState, episode: Episode, diverged: Mask) -> None:
    spacing = car.ground.course.spacing
    gained = lanes(car.ground.passed - episode.last_passed) * spacing + (
        car.ground.along - episode.last_along
    )
    progress = lanes(car.ground.passed) * spacing + (car.ground.along - episode.start_along)
    episode.gained, episode.progress = (
        where(diverged, 0.0, gained),
        where(diverged, episode.progress, progress),
    )
    episode.last_passed, episode.last_along = car.ground.passed, car.ground.along
    further = episode.progress > episode.milestone + car.spec.wheelbase
    episode.milestone = where(further, episode.progress, episode.milestone)
    episode.milestone_step = where(further, car.steps, episode.milestone_step)


def _common_ends(car: CarState, episode: Episode, rules: Rules) -> dict[End, Mask]:
    return {
        End.ROLLOVER: car.hit_ground & (car.up.z < ROLLOVER_UP),
        End.CRASH: car.impact_speed > rules.crash_speed,
        End.WRONG_WAY: episode.progress < episode.milestone - WRONG_WAY_WHEELBASES * car.spec.wheelbase,
        End.STALL: lanes(car.steps - episode.milestone_step) * rules.period >= rules.stall_time,
        End.TIME_LIMIT: car.steps >= rules.max_steps,
    }


@formula
def _judge(car: CarState, episode: Episode, rules: Rules) -> None:
    diverged = has_diverged(car)
    _track_progress(car, episode, diverged)
    had_succeeded = episode.is_success
    terms, ends = episode.judge(car, rules)
    ends |= _common_ends(car, episode, rules) | {End.DIVERGED: diverged}
    end = ints(End.RUNNING)
    for reason in sorted(ends, reverse=True):
        end = where(ends[reason], reason, end)
    episode.end, episode.truncated = end, diverged | ends[End.TIME_LIMIT]
    episode.terminated = (end != End.RUNNING) & (end != End.DIVERGED) & (end != End.TIME_LIMIT)
    failed = episode.terminated & (end != End.FINISH)
    episode.is_success &= had_succeeded | ~failed
    terms["crash"] = lanes(failed)
    reward = lanes(0.0)
    for index, name in enumerate(episode.task().terms):
        term = where(diverged | ~is_finite(terms[name]), 0.0, terms[name] * rules.weights[index])
        episode.totals[index] += term
        reward += term
    episode.reward = reward


@formula
def _fill_report(car: CarState, episode: Episode, columns: Row[Lanes]) -> None:
    task, from_car = episode.task(), {"episode_steps": car.steps, "track_index": car.ground.course.index}
    values = [
        from_car[name] if name in from_car else getattr(episode, name) for name in REPORTED | task.statistics
    ]
    columns.put(0, [*map(lanes, values), *(episode.totals[index] for index in range(len(task.terms)))])


@routine
def _report(car: CarState, episode: Episode, reports: Readout, block: int) -> None:
    columns = _new_report().columns
    _fill_report(car, episode, columns)
    store_readout(reports, block, columns)


@routine
def _observe(car: CarState, world: World, episode: Episode, rules: Rules, matrix: Matrix, block: int) -> None:
    columns = _new_observation().columns
    observe(car, world, rules.layout, episode, columns)
    store_rows(matrix, block, columns)


@routine
def drive(car: CarState, world: World, episode: Episode, rules: Rules, queue: Queue) -> None:
    """One step under `episode.action`."""
    action = _new_action()
    clip_action(episode.action, action)
    delay(queue, action.columns, rules.layout.action_count, rules.most_delay, episode.delay, car.steps)
    _act(car, episode, rules, action)
    call(world.advance, car, world)
    _judge(car, episode, rules)


@kernel
def step_envs(
    cars: Blocks[CarState],
    worlds: Blocks[World],
    episodes: Blocks[Episode],
    all_rules: Blocks[Rules],
    queues: Blocks[Queue],
    final_cars: Blocks[CarState],
    final_episodes: Blocks[Episode],
    matrices: tuple[Matrix, Matrix, Matrix, Matrix, Readout],
    phases: int,
    start: int,
    stop: int,
) -> None:
    actions, all_wishes, observations, final_observations, reports = matrices
    world, rules, wishes = worlds[0], all_rules[0], _new_wishes()
    load_rows(all_wishes, 0, slots(wishes))
    for block in range(start, stop):
        car, episode = cars[block], episodes[block]
        prefetch_rows(observations, block)
        prefetch_readout(reports, block)
        prefetch_block(cars, block + 1, stop)
        prefetch_block(episodes, block + 1, stop)
        if phases & _START:
            load_rows(all_wishes, block, slots(wishes))
            refit(car, world, episode.variant, episode.restart | ~episode.restart)
        if phases & _DRIVE:
            # A car that ended in the last step drives with its block, and the restart wipes the result.
            episode.restart = episode.terminated | episode.truncated
            load_rows(actions, block, episode.action.columns)
            drive(car, world, episode, rules, queues[block])
        if any_car(episode.restart):
            restart(car, world, episode, rules, wishes)
        if phases & _COUNT:
            episode.episode_return += episode.reward
        if phases & (_START | _SETTLE):
            _report(car, episode, reports, block)
        if phases & _SETTLE and rules.same_step and any_car(episode.terminated | episode.truncated):
            _observe(car, world, episode, rules, final_observations, block)
            copy_block(final_cars, cars, block)
            copy_block(final_episodes, episodes, block)
            episode.restart = episode.terminated | episode.truncated
            restart(car, world, episode, rules, wishes)
        if phases & _OBSERVE:
            _observe(car, world, episode, rules, observations, block)
