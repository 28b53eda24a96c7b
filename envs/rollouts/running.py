"""Rollouts without Python in the loop: what they are given, and what they return."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.core.batch import Batch
from slipangle.envs.core.observer import Observations
from slipangle.envs.core.signals import Array, env_signals
from slipangle.envs.policies.perceptron import Network
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.envs.rollouts.kernel import Itinerary, Source, Stash, Tally, Tape, roll_out
from slipangle.physics.common.errors import InputError, check_choice, check_indices, shown
from slipangle.physics.races.grid import lane_values
from slipangle.physics.simd import SLOT_BYTES, WIDTH, Blocks, pack_table, run_stoppably

MAX_STEPS = 1_000_000
MAX_TAPE_BYTES = 8 * 2**30
"""Of the actions, and of what is kept."""
SLICE_ROWS = 250_000
"""Signals are worked out for about this many env steps at a time, which bounds the memory for that."""
CALL_STEPS = 250_000
"""Env steps per thread in one call of the kernel. Progress is told between calls."""
OBSERVATION = "observation"
_NO_TAPE = np.empty((0, 0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class Rollout:
    """The results of `rollout`. Arrays have one row per env."""

    returns: NDArray[np.float64]
    """The sum of the rewards of the steps taken."""
    steps: NDArray[np.int64]
    """How many steps were taken."""
    observations: Observations
    """What to act on next."""
    info: dict[str, Any]
    """That of the last step taken, before any reset."""
    trajectory: dict[str, NDArray[Any]]
    """What `keep` named, by step and then by env. It is zero past a row's last step."""


def rollout(
    batch: Batch,
    driver: ArrayLike | NetworkPolicy,
    steps: ArrayLike | None,
    autoreset: bool,
    keep: Sequence[str],
    goal: str | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> Rollout:
    """`goal` is a field of the episode that stops a row once set. `on_progress` gets the rows done."""
    _check_possible(batch, autoreset)
    seating, limits = batch.fleet.seating, _checked_limits(batch, driver, steps)
    if np.ptp(limits.reshape(seating.races, -1), axis=1).any():
        raise InputError(f"steps = {shown(steps)} must be the same for all cars of a race")
    if not isinstance(keep, Collection):
        raise InputError(f"keep = {shown(keep)} must list names of signals")
    longest = int(limits.max())
    recording = _Recording(batch, [keep] if isinstance(keep, str) else keep, longest)
    network, actions = _read_driver(batch, driver)
    batch.engine.prepare_rollout(autoreset)
    plan, tallies = Blocks(Itinerary, WIDTH), seating.blocks(Tally)
    plan.write("autoreset", autoreset)
    plan.write("goal_slot", -1 if goal is None else batch.engine.episodes.slots(goal))
    grid = lane_values(seating.grid)
    plan.write("leaders", grid["first"] + grid["seat"] * np.isin(grid["seat"], seating.seats))
    plan.link("taped", recording.sources())
    tallies.write("limit", limits)
    arguments = (batch.engine.stores, plan, network, tallies, (actions, recording.seen, recording.fields))
    room = sum(each.stride for each in (batch.fleet.cars, batch.engine.episodes, batch.engine.queues))
    piece = functools.partial(_with_own_stash, room // SLOT_BYTES)
    stride = batch.threads * max(CALL_STEPS // (WIDTH * (longest + 1)), 1)
    try:
        for first in range(0, len(tallies), stride):
            blocks = range(first, min(first + stride, len(tallies)))
            run_stoppably(
                functools.partial(batch.fleet.run, piece, blocks, batch.threads, *arguments, steps=longest),
                functools.partial(plan.write, "stopped", True),
            )
            if on_progress:
                on_progress(min(blocks.stop * seating.rows_per_block, batch.num_envs))
    finally:
        observations = batch.settle()
    taken = tallies.read("steps").astype(np.int64)
    return Rollout(
        tallies.read("total").astype(float), taken, observations, batch.reports.info(), recording.read(taken)
    )


def _with_own_stash(slots: int, *arguments: Any) -> None:
    roll_out(Blocks(Stash, WIDTH, slots), *arguments)


def _check_possible(batch: Batch, autoreset: object) -> None:
    batch.require_reset("rollout")
    if not isinstance(autoreset, bool | np.bool_):
        raise InputError(f"autoreset = {shown(autoreset)} must be True or False")
    if autoreset and batch.mode is AutoresetMode.DISABLED:
        raise InputError("autoreset = True needs a vector env whose autoreset_mode is NextStep or SameStep")
    if batch.hooks:
        hooks = " or ".join(batch.hooks)
        raise InputError(f"rollout runs no Python, so it cannot call {hooks}; use step, or keep signals")
    if batch.listeners:
        raise InputError("rollout runs no Python, so a Recorder would miss it; close that, or keep signals")


def _is_array_like(value: Any) -> bool:
    return not isinstance(value, str | Mapping) and hasattr(value, "__getitem__") and np.iterable(value)


def _checked_limits(batch: Batch, driver: Any, steps: Any) -> NDArray[np.intp]:
    """Each row's most steps."""
    if isinstance(driver, NetworkPolicy):
        driver.check_fits(batch)
        if steps is None:
            raise InputError("steps must be given with a policy")
        return check_indices("steps", steps, (batch.num_envs,), MAX_STEPS + 1)
    if not _is_array_like(driver):
        raise InputError(
            f"driver = {shown(driver)} must be an array of actions, or a trained policy from load_policy; "
            "the scripted driver and other Python functions need step"
        )
    _check_size("driver", 4 * len(driver) * batch.fleet.seating.lane_count * len(batch.action_names))
    most = min(len(driver), MAX_STEPS)
    return check_indices("steps", len(driver) if steps is None else steps, (batch.num_envs,), most + 1)


def _read_driver(batch: Batch, driver: Any) -> tuple[Blocks[Network], Tape]:
    """The network or the actions."""
    if isinstance(driver, NetworkPolicy):
        return driver.network, _NO_TAPE
    steps, rows = len(driver), batch.num_envs
    one_car = rows == 1 and np.asarray(driver[:1], object).ndim == 1 + len(batch.action_space.shape)
    actions = batch.read_actions(driver, (steps,) if one_car else (steps, rows))
    return Blocks(Network), batch.fleet.seating.by_lane(
        actions.reshape(steps, rows, len(batch.action_names)), 1
    )


def _check_size(subject: str, size: int) -> None:
    if size > MAX_TAPE_BYTES:
        allowed = f"at most {MAX_TAPE_BYTES >> 30} are allowed; split the rollout"
        raise InputError(f"{subject} needs {size / 2**30:.1f} GiB, and {allowed}")


class _Recording:
    """The tapes for some names. Signals are worked out afterwards, from the fields that they read."""

    def __init__(self, batch: Batch, names: Sequence[str], steps: int) -> None:
        self._batch, self._stores, self._steps = batch, (batch.engine.episodes, batch.fleet.cars), steps
        self._columns: dict[tuple[int, str], slice] = {}
        self._sources: list[tuple[int, int]] = []
        signals = self._signals(self._note_field)
        self._names = [check_choice("keep", name, (OBSERVATION, *signals)) for name in names]
        if OBSERVATION in names and not batch.observes_a_row:
            raise InputError("keep = 'observation' needs one row of floats; with a shaped sensor, use step")
        self._samples = {name: signals[name][0] for name in sorted({*self._names} - {OBSERVATION})}
        widths = len(batch.engine.observer.names) * (OBSERVATION in names), len(self._sources)
        signal_bytes = max(4 * widths[1], sum(sample.nbytes for sample in self._samples.values()))
        lanes = batch.fleet.seating.lane_count
        _check_size(f"keep = {shown(names)}", steps * lanes * (4 * widths[0] + signal_bytes))
        self.seen, self.fields = (np.zeros((steps * (n > 0), lanes, n), np.float32) for n in widths)

    def sources(self) -> NDArray[np.float32]:
        of_car, slot = np.array(self._sources or [(0, 0)]).T
        return pack_table(Source, of_car=of_car, slot=slot)

    def read(self, taken: NDArray[np.int64]) -> dict[str, Array]:
        """Steps that no row took are never touched, so they take no memory."""
        shape, stride = (self._steps, len(taken)), max(SLICE_ROWS // len(taken), 1)
        kept = {name: np.zeros(shape + each.shape, each.dtype) for name, each in self._samples.items()}
        by_row = self._batch.fleet.seating.by_row
        kept[OBSERVATION] = by_row(self.seen, 1)
        for first in range(0, taken.max(), stride):
            steps = slice(first, min(first + stride, taken.max()))
            signals = self._signals(functools.partial(self._taped_field, by_row(self.fields[steps], 1)))
            for name in self._names:
                if name != OBSERVATION:
                    kept[name][steps] = signals[name].reshape(kept[name][steps].shape)
                kept[name][steps][np.arange(steps.start, steps.stop)[:, None] >= taken] = 0
        return {name: kept[name] for name in self._names}

    def _signals(self, read: Callable[[int, str], Array]) -> Any:
        batch, (episode, car) = self._batch, (functools.partial(read, of_car) for of_car in (0, 1))
        return env_signals(batch.fleet, batch.task, car, episode, len(batch.action_names))

    def _note_field(self, of_car: int, path: str) -> Array:
        if (of_car, path) not in self._columns:
            first = len(self._sources)
            self._sources += [(of_car, slot) for slot in self._stores[of_car].slots(path).ravel().tolist()]
            self._columns[of_car, path] = slice(first, len(self._sources))
        return self._stores[of_car].read(path, np.arange(1))

    def _taped_field(self, tape: Tape, of_car: int, path: str) -> Array:
        like = self._stores[of_car].read(path, np.arange(1))
        words = tape[..., self._columns[of_car, path]].reshape(-1, *like.shape[1:])
        return words.view(np.int32) != 0 if like.dtype == bool else words.view(like.dtype)
