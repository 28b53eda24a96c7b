"""Starting and resuming a training run."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from slipangle.agents.training.config import TrainConfig, completed, env_values
from slipangle.agents.training.run_folder import RunFolder, Status
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, import_extra, shown
from slipangle.physics.common.files import user_path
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
    folder = RunFolder(user_path("out", out))
    find_task(config.task)  # It may import the module that registers the stored run's task.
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
    if find_task(task := stated.pop("task", stored.task)).env_id != find_task(stored.task).env_id:
        raise _differs("task", stored.task, task)
    after = merge(before, stated)
    after["env"] = env_values(stored.task, after["env"])
    for difference in _differences(before, TrainConfig(**after).model_dump(mode="json")):
        raise _differs(*difference)
    budget = {name: getattr(given, name) for name in BUDGETS}
    return stored.replace(budget) if any(budget.values()) else stored


def _differs(name: str, old: Any, new: Any) -> InputError:
    return InputError(
        f"{name} = {shown(new)} differs from the run's {shown(old)}; "
        "a resumed run can change only minutes and steps"
    )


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
