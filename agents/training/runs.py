"""Starting and resuming a training run."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from slipangle.agents.evaluation.scoring import check_callback
from slipangle.agents.learners.protocol import MakeLearner
from slipangle.agents.training.checkpoints import Checkpoint, Status
from slipangle.agents.training.config import TrainConfig, completed, differences, env_values
from slipangle.agents.training.loop import Trainer
from slipangle.agents.training.run_folder import RunFolder
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, import_extra, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.common.interrupts import stop_requests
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
            A file of the run that is missing or damaged is restored with a warning, or else refused.
        on_progress: Called when learning starts, and after each round of it.

    Returns:
        The state of the run at its end. `finished` is false if it was interrupted.
    """
    if not isinstance(config, TrainConfig):
        raise InputError(f"config = {shown(config)} must be a TrainConfig")
    if resume is not None and not isinstance(resume, int | np.bool_):
        raise InputError(f"resume = {shown(resume)} must be True or False")
    check_callback("on_progress", on_progress)
    folder = RunFolder(user_path("out", out))
    find_task(config.task)  # It may import the module that registers the stored run's task.
    if not resume:
        folder.check_unused()
    stored = folder.stored_config() if resume else None
    config = _resumed(stored, config) if stored else completed(config)
    # Whatever is wrong with the settings shows while the trainer is made, before the folder is touched.
    with (
        Trainer(config, folder, _learner_for(config.algo)) as trainer,
        folder.locked(),
        stop_requests() as stop,
    ):
        if not resume:
            folder.check_unused()  # again, since another trainer may have been quicker
        checkpoint = _checkpoint(folder, stored, config) if stored else None
        return trainer.run(checkpoint, stop.is_set, on_progress or (lambda _: None))


def _checkpoint(folder: RunFolder, stored: TrainConfig, config: TrainConfig) -> Checkpoint | None:
    if (checkpoint := folder.read_checkpoint()) is None:
        warnings.warn(
            f"{folder.checkpoint_file}: is missing, as are all results; starting over", stacklevel=3
        )
        return None
    status = checkpoint.status
    if any(differences(stored, config)) and config.budget_used(status.steps, status.seconds) >= 1:
        raise InputError(
            f"the run has already used {status.seconds / 60:.2f} minutes and {status.steps:,} steps; "
            "minutes and steps are totals, so give more than that"
        )
    return checkpoint


def _learner_for(algo: str) -> MakeLearner:
    import_extra("stable_baselines3", "train")
    from slipangle.agents.learners.choosing import LEARNERS

    return LEARNERS[algo]


def _resumed(stored: TrainConfig, given: TrainConfig) -> TrainConfig:
    stated = {name: value for name, value in given.stated().items() if name not in BUDGETS}
    if find_task(task := stated.pop("task", stored.task)).env_id != find_task(stored.task).env_id:
        raise _differs("task", stored.task, task)
    after = merge(stored.model_dump(mode="json"), stated)
    after["env"] = env_values(stored.task, after["env"])
    for difference in differences(stored, TrainConfig(**after)):
        raise _differs(*difference)
    budget = {name: getattr(given, name) for name in BUDGETS}
    return stored.replace(budget) if any(budget.values()) else stored


def _differs(name: str, old: Any, new: Any) -> InputError:
    return InputError(
        f"{name} = {shown(new)} differs from the run's {shown(old)}; "
        "a resumed run can change only minutes and steps"
    )
