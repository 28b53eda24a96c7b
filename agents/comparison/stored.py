"""Finding the runs that a user means, and reading what a comparison needs of each."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from slipangle.agents.training.checkpoints import Checkpoint, Status
from slipangle.agents.training.config import TrainConfig
from slipangle.agents.training.history import History
from slipangle.agents.training.run_folder import RunFolder, existing
from slipangle.envs.policies.trained import read_policy
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.common.files import user_path

MAX_RUNS = 1000
MAX_DEPTH = 3
"""Levels of folders through which runs are looked for."""


@dataclass(frozen=True, eq=False)
class StoredRun:
    path: Path
    config: TrainConfig
    status: Status
    history: History

    @property
    def env_id(self) -> str:
        return find_task(self.config.task).env_id

    @classmethod
    def read(cls, path: Path) -> Self:
        folder = RunFolder(path)
        config = folder.read_config()
        read_policy(path)  # so that a damaged one is refused before any run is scored
        checkpoint = None
        with suppress(InputError):
            checkpoint = Checkpoint.load(folder.checkpoint_file)
        history, fault = folder.read_history(checkpoint)
        if fault and not (checkpoint and checkpoint.copies):
            warnings.warn(f"{fault}; its curve has only the rows that are whole", stacklevel=1)
        return cls(
            path, config, checkpoint.status if checkpoint else _status(folder, config, history), history
        )


def _status(folder: RunFolder, config: TrainConfig, history: History) -> Status:
    """Of a run whose checkpoint is damaged, or was not copied with it."""
    existing(folder.history_file)
    steps, seconds = int(history.steps), history.rows[-1]["seconds"] if history.rows else 0.0
    return Status(steps=steps, seconds=seconds, budget_used=config.budget_used(steps, seconds))


def find_runs(given: object) -> list[Path]:
    """Each run once, from one or more paths of runs or of folders that hold runs."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    found: dict[Path, Path] = {}
    for path in (run for name in names for run in _runs_of(user_path("run", name))):
        if found.setdefault(path.resolve(), path) is not path:
            warnings.warn(f"{path}: is given twice, and counts once", stacklevel=1)
    if not 1 <= len(found) <= MAX_RUNS:
        raise InputError(f"{len(found):,} runs are given, and from 1 to {MAX_RUNS:,} can be compared")
    return list(found.values())


def _runs_of(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on overlong names)
        raise InputError(f"run = {shown(str(path), 300)} is not a folder; give one that `train` wrote")
    if not (runs := list(_search(path, MAX_DEPTH))):
        raise InputError(f"{path}: holds no run that `train` wrote, down to {MAX_DEPTH} levels of folders")
    return runs


def _search(path: Path, depth: int) -> Iterator[Path]:
    if (folder := RunFolder(path)).config_file.exists() or folder.checkpoint_file.exists():
        yield path
    elif depth:
        for inner in sorted(path.glob("[!.]*/")):
            yield from _search(inner, depth - 1)
