"""Starting and resuming a training run."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slipangle.agents.config import TrainConfig
from slipangle.agents.recipes import recipe_for
from slipangle.agents.training.run_folder import RunFolder, Status
from slipangle.envs import TASKS
from slipangle.envs.core.actions import CHANNELS
from slipangle.physics.common.errors import InputError, check_choice, import_extra, shown
from slipangle.physics.common.settings import merge

BUDGETS = ("minutes", "steps")


def train(
    config: TrainConfig,
    out: str | os.PathLike[str],
    resume: bool = False,
    on_progress: Callable[[Status], None] | None = None,
) -> Status:
    """Train a policy until the budget ends, or Ctrl-C or SIGTERM arrives.

    Args:
        config: The settings of the run.
        out: A new or empty folder, which `load_policy` and `evaluate` can read afterwards.
        resume: Continue the run in `out` with its stored settings. A budget in `config` replaces the stored
            one, and includes what is already used. Anything else that `config` states must be unchanged.
        on_progress: Called when learning starts, and after each round of it.

    Returns:
        The state of the run at its end. `finished` is false if it was interrupted.
    """
    if not isinstance(config, TrainConfig):
        raise InputError(f"config = {shown(config)} must be a TrainConfig")
    folder = RunFolder(Path(out).expanduser())
    if not resume:
        folder.check_unused()
    config = _resumed(folder.read_config(), config) if resume else completed(config)
    for module in ("stable_baselines3", "tensorboard"):
        import_extra(module, "train")
    from slipangle.agents.training.loop import Trainer

    # Whatever is wrong with the settings shows while the trainer is made, before the folder is touched.
    with Trainer(config, folder) as trainer, folder.locked(), _stop_requests() as stop:
        if not resume:
            folder.check_unused()
        return trainer.run(stop.is_set, on_progress or (lambda _: None))


def _resumed(stored: TrainConfig, given: TrainConfig) -> TrainConfig:
    before = stored.model_dump(mode="json")
    stated = {name: value for name, value in given.stated().items() if name not in BUDGETS}
    after = merge(before, stated)
    after["env"] = env_values(stored.task, after["env"])
    for name, old, new in _differences(before, TrainConfig(**after).model_dump(mode="json")):
        raise InputError(
            f"{name} = {shown(new)} differs from the run's {shown(old)}; "
            "a resumed run can change only minutes and steps"
        )
    budget = {name: getattr(given, name) for name in BUDGETS}
    return stored.replace(budget) if any(budget.values()) else stored


def _differences(old: Any, new: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    elif old != new:
        yield name, old, new


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that learning stops where its state is whole."""
    stop = threading.Event()
    # Python lets only the main thread handle signals.
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def completed(config: TrainConfig) -> TrainConfig:
    """`config` over its task's recipe, checked and with every value stated, as a run stores it."""
    recipe = recipe_for(config.task)
    values = merge(recipe.config, config.stated())
    if config.minutes is None and config.steps is None:
        values["minutes"] = recipe.minutes
    values["env"] = env_values(config.task, values.get("env", {}))
    full = TrainConfig(**TrainConfig(**values).model_dump(mode="json"))
    for term in full.reward_ramp:
        check_choice("reward_ramp", term, full.env["rewards"])
    for channel in full.initial_actions:
        check_choice("initial_actions", channel, CHANNELS)
    return full


def env_values(task: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """All of an env's arguments as JSON values, with a car file read in."""
    values: dict[str, Any] = TASKS[task].settings(**arguments).model_dump(mode="json")
    return values
