"""Rollouts without Python in the loop: what they are given, and what they return."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.core.actions import checked_actions
from slipangle.envs.core.perceptron import Network
from slipangle.envs.core.rollout_kernel import Itinerary, Source, Tally, Tape, roll_out
from slipangle.envs.core.signals import Array, env_signals, outcome_readers
from slipangle.physics.common.errors import InputError, check_choice, check_indices, shown
from slipangle.physics.simd import WIDTH, Blocks, Matrix, pack_table, run_blocks

if TYPE_CHECKING:
    from slipangle.envs.core.batch import Batch

MAX_STEPS = 1_000_000
MAX_TAPE_BYTES = 8 * 2**30
CALL_STEPS = 250_000
"""Env steps per thread in one call of the kernel. Ctrl-C is heard between calls."""
OBSERVATION = "observation"
_NO_TAPE = np.empty((0, 0, 0), np.float32)


@runtime_checkable
class TrainedPolicy(Protocol):
    @property
    def network(self) -> Blocks[Network]: ...

    def check_fits(self, batch: "Batch") -> None: ...


@dataclass(frozen=True, eq=False)
class Rollout:
    """The results of `rollout`. Arrays have one row per env."""

    returns: NDArray[np.float64]
    """The sum of the rewards of the steps taken."""
    steps: NDArray[np.int64]
    """How many steps were taken."""
    observations: Matrix
    """What to act on next."""
    info: dict[str, Any]
    """That of the last step taken, before any reset."""
    trajectory: dict[str, NDArray[Any]]
    """What `keep` named, by step and then by env. It is zero past a row's last step."""


def rollout(
    batch: "Batch",
    driver: ArrayLike | TrainedPolicy,
    steps: ArrayLike | None,
    autoreset: bool,
    keep: Sequence[str],
    goal: str | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> Rollout:
    """`goal` is a field of the episode that stops a row once set. `on_progress` gets the rows done."""
    _check_possible(batch, autoreset)
    network, actions, limits = _read_driver(batch, driver, steps)
    if not isinstance(keep, Collection):
        raise InputError(f"keep = {shown(keep)} must list names of signals")
    recording = _Recording(batch, [keep] if isinstance(keep, str) else keep, int(limits.max()))
    plan, tallies = Blocks(Itinerary), Blocks(Tally, batch.num_envs)
    plan.write("autoreset", autoreset)
    plan.write("goal_slot", -1 if goal is None else batch.episodes.slots(goal))
    plan.link("taped", recording.sources())
    tallies.write("limit", limits)
    arguments = (*batch.kernel_state(), plan, network, tallies, (actions, recording.seen, recording.fields))
    stride = batch.threads * max(CALL_STEPS // (WIDTH * int(limits.max() + 1)), 1)
    try:
        for first in range(0, len(tallies), stride):
            blocks = range(first, min(first + stride, len(tallies)))
            run_blocks(roll_out, blocks, batch.threads, *arguments, steps=int(limits.max()))
            if on_progress:
                on_progress(min(blocks.stop * WIDTH, batch.num_envs))
    finally:
        observations = batch.settle()
    taken = tallies.read("steps").astype(np.int64)
    return Rollout(
        tallies.read("total").astype(float), taken, observations, batch.report(), recording.read(taken)
    )


def _check_possible(batch: "Batch", autoreset: object) -> None:
    batch.require_reset("rollout")
    if not isinstance(autoreset, bool | np.bool_):
        raise InputError(f"autoreset = {shown(autoreset)} must be True or False")
    if autoreset and batch.mode is AutoresetMode.DISABLED:
        raise InputError("autoreset = True needs a vector env whose autoreset_mode is NextStep or SameStep")
    if batch.has_hooks:
        raise InputError(
            "rollout runs no Python, so it cannot call reward_fn or end_fn; use step, or keep signals"
        )
    if batch.listeners:
        raise InputError("rollout runs no Python, so a Recorder would miss it; close that, or keep signals")


def _is_array_like(value: Any) -> bool:
    return not isinstance(value, str | Mapping) and hasattr(value, "__getitem__") and np.iterable(value)


def _read_driver(batch: "Batch", driver: Any, steps: Any) -> tuple[Blocks[Network], Tape, NDArray[np.intp]]:
    """The network or the actions, and each row's most steps."""
    rows, channels = batch.num_envs, len(batch.action_names)
    if isinstance(driver, TrainedPolicy):
        driver.check_fits(batch)
        if steps is None:
            raise InputError("steps must be given with a policy")
        return driver.network, _NO_TAPE, check_indices("steps", steps, (rows,), MAX_STEPS + 1)
    if not _is_array_like(driver):
        raise InputError(
            f"driver = {shown(driver)} must be an array of actions, or a trained policy from load_policy; "
            "the scripted driver and other Python functions need step"
        )
    one_car = rows == 1 and np.asarray(driver[:1], object).ndim == 2
    shape = (len(driver), channels) if one_car else (len(driver), rows, channels)
    actions = checked_actions(driver, shape, batch.action_names).reshape(len(driver), rows, channels)
    limits = check_indices(
        "steps", len(driver) if steps is None else steps, (rows,), min(len(driver), MAX_STEPS) + 1
    )
    return Blocks(Network), actions, limits


class _Recording:
    """The tapes for some names. Signals are worked out afterwards, from the fields that they read."""

    def __init__(self, batch: "Batch", names: Sequence[str], steps: int) -> None:
        self._batch, self._stores = batch, (batch.episodes, batch.fleet.cars)
        self._columns: dict[tuple[int, str], slice] = {}
        self._sources: list[tuple[int, int]] = []
        signals = self._signals(self._note_field)
        self._names = [check_choice("keep", name, (OBSERVATION, *signals)) for name in names]
        for name in sorted({*self._names} - {OBSERVATION}):
            signals[name]
        widths = len(batch.observation_names) * (OBSERVATION in names), len(self._sources)
        if (size := 4 * steps * batch.num_envs * sum(widths)) > MAX_TAPE_BYTES:
            raise InputError(
                f"keep = {shown(names)} needs {size / 2**30:.1f} GiB, and at most {MAX_TAPE_BYTES >> 30} are "
                "allowed; split the rollout"
            )
        self.seen, self.fields = (np.zeros((steps * (n > 0), batch.num_envs, n), np.float32) for n in widths)

    def sources(self) -> NDArray[np.float32]:
        of_car, slot = np.array(self._sources or [(0, 0)]).T
        return pack_table(Source, of_car=of_car, slot=slot)

    def read(self, taken: NDArray[np.int64]) -> dict[str, Array]:
        signals, trajectory = self._signals(self._taped_field), {}
        for name in self._names:
            values = self.seen if name == OBSERVATION else signals[name]
            if name != OBSERVATION:
                values = values.reshape(*self.fields.shape[:2], *values.shape[1:])
            values[np.arange(len(values))[:, None] >= taken] = 0
            trajectory[name] = values
        return trajectory

    def _signals(self, read: Callable[[int, str], Array]) -> Any:
        batch, (episode, car) = self._batch, (functools.partial(read, of_car) for of_car in (0, 1))
        return env_signals(
            batch.fleet, batch.task, car, episode, outcome_readers(episode, len(batch.action_names))
        )

    def _note_field(self, of_car: int, path: str) -> Array:
        if (of_car, path) not in self._columns:
            first = len(self._sources)
            self._sources += [(of_car, slot) for slot in self._stores[of_car].slots(path).ravel().tolist()]
            self._columns[of_car, path] = slice(first, len(self._sources))
        return self._stores[of_car].read(path, np.arange(1))

    def _taped_field(self, of_car: int, path: str) -> Array:
        like = self._stores[of_car].read(path, np.arange(1))
        words = self.fields[..., self._columns[of_car, path]].reshape(-1, *like.shape[1:])
        return words.view(np.int32) != 0 if like.dtype == bool else words.view(like.dtype)
