"""The folder of a training run: its files, and who may write to it."""

import importlib.metadata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from slipangle.agents.policies.loading import POLICY_FILE
from slipangle.agents.policies.trained import stored_env_id
from slipangle.agents.training.config import TrainConfig, env_values
from slipangle.envs.registry import find_task
from slipangle.physics.common import archives
from slipangle.physics.common.errors import InputError, import_extra, shown
from slipangle.physics.common.settings import Settings
from slipangle.physics.common.writing import is_draft

LOCK_NAME = ".lock"


class Status(Settings):
    """What a checkpoint stores beside the network, and what `train` reports."""

    steps: int = Field(0, ge=0, description="env steps so far, over all cars")
    seconds: float = Field(0.0, ge=0, description="s of learning so far, validation included")
    budget_used: float = Field(0.0, ge=0, le=1, description="share of the budget")
    recent: dict[str, Any] | None = Field(None, description="results of the latest training episodes")
    latest: dict[str, Any] | None = Field(None, description="results of the last validation, with its steps")
    best: dict[str, Any] | None = Field(None, description="the same for the policy that the run keeps")

    @property
    def finished(self) -> bool:
        return self.budget_used >= 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.json"

    @property
    def policy_file(self) -> Path:
        return self.path / POLICY_FILE

    @property
    def model_file(self) -> Path:
        return self.path / "model.zip"

    @property
    def checkpoint_file(self) -> Path:
        return self.path / "checkpoint.npz"

    @property
    def history_file(self) -> Path:
        return self.path / "history.csv"

    @property
    def log_folder(self) -> Path:
        return self.path / "tensorboard"

    def check_unused(self) -> None:
        """Refuse a place where a new run would overwrite or mix with anything."""
        if self.config_file.exists():
            raise InputError(f"{self.path}: already holds a run; add --resume, or choose another folder")
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: is a file; choose a new or empty folder")
        if self.path.exists() and not all(map(_is_leftover, self.path.iterdir())):
            raise InputError(f"{self.path}: is not empty; choose a new or empty folder")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other trainers out. The system drops the lock when its process dies, however that happens."""
        filelock = import_extra("filelock", "train")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = filelock.FileLock(self.path / LOCK_NAME).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{self.path}: another trainer is using this folder") from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror}") from None
        with held:
            yield

    def write_config(self, config: TrainConfig) -> None:
        release = importlib.metadata.version("slipangle")
        header = {
            "slipangle_version": release,
            "env_id": find_task(config.task).env_id,
            "config": config.model_dump(mode="json"),
        }
        archives.write_json(self.config_file, "run", header)

    def read_config(self) -> TrainConfig:
        if not self.config_file.exists():
            raise InputError(f"{self.path}: holds no run to resume; leave out --resume to start one")
        header = archives.read_json(self.config_file, "run")
        with archives.reading(self.config_file, "run"):
            config = TrainConfig(**header["config"])
            env_id = stored_env_id(config.task, header.get("env_id"))
            if find_task(config.task).env_id != env_id:
                raise InputError(f"task = {shown(config.task)} is not the run's env id, {shown(env_id)}")
            # Settings that the env has gained since the run began take their defaults.
            return config.model_copy(update={"env": env_values(env_id, config.env)})


def _is_leftover(path: Path) -> bool:
    """Whether this is all that a trainer left when it was killed before it had stored anything."""
    return path.name == LOCK_NAME or is_draft(path)
