"""The stages of a task. They hold its formulas to what it declares, and keep the accounts of an episode."""

import functools
import operator
from collections.abc import Collection, Mapping
from typing import Any

from slipangle.envs.core.actions import UNUSED
from slipangle.envs.core.episode import MAX_TERMS, Episode, Verdict
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.rules import Rules
from slipangle.envs.core.task import DIVERGED, REPORTED, TIME_LIMIT, Task
from slipangle.physics.common.errors import blaming
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    Code,
    FormulaError,
    Lanes,
    Mask,
    Row,
    clear,
    everyone,
    ints,
    is_finite,
    lanes,
    value_fields,
    where,
)


def task_stages(rig: Rig) -> dict[str, Code]:
    """By their fields in `Rules`."""
    return {
        "begin": rig.code(_begin, ()),
        "judge": rig.code(_judge, (Rules,)),
        "report": rig.code(_report, (Row[Lanes],)),
    }


def _begin(rig: Rig, car: CarState, world: World, episode: Episode) -> None:
    """The task's formula writes to every car, and those that go on then get their values back."""
    before = {name: getattr(episode, name) for name in value_fields(type(episode))}
    chosen = episode.restart
    car.steps = where(chosen, 0, car.steps)
    episode.rewind(car, chosen)
    for row, length in ((episode.action.columns, UNUSED), (episode.totals, MAX_TERMS)):
        for index in range(length):
            row[index] = where(chosen, 0.0, row[index])
    clear(episode, everyone())
    for name in episode.lasting:
        setattr(episode, name, before[name])
    episode.begin_all(rig.now(car, world, episode))
    for name, value in before.items():
        setattr(episode, name, where(chosen, getattr(episode, name), value))


def _judge(rig: Rig, car: CarState, world: World, episode: Episode, rules: Rules) -> None:
    limits = {name: getattr(rules, name) for name in ("crash_speed", "stall_time", "end_on_hit")}
    now = rig.now(car, world, episode, "", disabled_ends=rig.disabled_ends, **limits)
    task, diverged, late = rig.task, episode.has_diverged(now), car.steps >= rules.max_steps
    verdict = _checked(task, episode.judge_all(now, task.terms))
    end = where(late, TIME_LIMIT, ints(0))
    for reason in reversed(task.reasons):
        if reason not in rig.disabled_ends:
            end = where(verdict.ends[reason], task.end_names.index(reason), end)
    episode.end, episode.truncated = where(diverged, DIVERGED, end), diverged | late
    episode.terminated = (end != 0) & (end != TIME_LIMIT) & ~diverged
    finishes = (episode.end == task.end_names.index(reason) for reason in task.finishes)
    finished = functools.reduce(operator.or_, finishes, Mask.of(False))
    failed = episode.terminated & ~finished
    episode.is_success |= (finished if verdict.success is None else verdict.success) & ~failed & ~diverged
    _pay(task, episode, rules, {"crash": episode.close_step(now, failed), **verdict.terms}, diverged)


def _pay(task: Task, episode: Episode, rules: Rules, terms: Mapping[str, Any], diverged: Mask) -> None:
    reward = lanes(0.0)
    for index, name in enumerate(task.terms):
        value = lanes(terms[name])
        term = where(diverged | ~is_finite(value), 0.0, value * rules.weights[index])
        episode.totals[index] += term
        reward += term
    episode.reward = reward


def _report(rig: Rig, car: CarState, world: World, episode: Episode, columns: Row[Lanes]) -> None:
    task, from_car = rig.task, {"episode_steps": car.steps, "track_index": car.ground.course.index}
    names = REPORTED | task.all_statistics
    values = [from_car[name] if name in from_car else getattr(episode, name) for name in names]
    columns.put(0, [*map(lanes, values), *(episode.totals[index] for index in range(len(task.terms)))])


def _checked(task: Task, verdict: Verdict) -> Verdict:
    judge = f"{task.episode.__name__}.judge"
    _check_names(judge, "terms", ["crash", *verdict.terms], task.terms, "rewards")
    _check_names(judge, "ends", verdict.ends, task.reasons, "failures or finishes")
    for name, value in verdict.terms.items():
        with blaming(f"{judge}: terms[{name!r}]", FormulaError):
            lanes(value)
    for name, condition in verdict.ends.items():
        with blaming(f"{judge}: ends[{name!r}]", FormulaError):
            Mask.of(condition)
    with blaming(f"{judge}: success", FormulaError):
        Mask.of(verdict.success is None or verdict.success)
    return verdict


def _check_names(judge: str, part: str, given: Collection[str], declared: Collection[str], at: str) -> None:
    if extra := [name for name in given if name not in declared]:
        raise FormulaError(f"{judge} gives {part}[{extra[0]!r}]; add that name to {at} in register_task")
    if missing := [name for name in declared if name not in given]:
        raise FormulaError(f"{judge} must give {part}[{missing[0]!r}], since register_task lists it in {at}")
