"""The folder of a training run: where its files are, who may write them, and what a run can go on from."""

import importlib.metadata
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from slipangle.agents.training.checkpoints import Checkpoint
from slipangle.agents.training.config import TrainConfig, differences, env_values
from slipangle.agents.training.history import History
from slipangle.envs.policies.trained import (
    CHECKPOINT_FILE,
    POLICY_FILE,
    RESTORE_ADVICE,
    NetworkPolicy,
    stored_env_id,
)
from slipangle.envs.registry import find_task
from slipangle.physics.common import archives
from slipangle.physics.common.errors import InputError, import_extra, shown
from slipangle.physics.common.writing import is_draft

LOCK_NAME = ".lock"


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
        return self.path / CHECKPOINT_FILE

    @property
    def history_file(self) -> Path:
        return self.path / "history.csv"

    @property
    def log_folder(self) -> Path:
        return self.path / "tensorboard"

    def check_unused(self) -> None:
        """Refuse a place where a new run would overwrite or mix with anything."""
        if self.config_file.exists() or self.checkpoint_file.exists():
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

    def stored_config(self) -> TrainConfig:
        """The settings in config.json, or else the checkpoint's copy of them."""
        if not (self.config_file.exists() or self._has_results()):
            raise InputError(f"{self.path}: holds no run to resume; leave out --resume to start one")
        copy = None
        with suppress(InputError), archives.reading(self.checkpoint_file, "checkpoint"):
            copies = Checkpoint.load(self.checkpoint_file).copies
            copy = copies and _config_from(copies.config)
        try:
            config = self.read_config()
        except InputError as error:
            if copy:
                return copy
            raise self._dead_end(error) from None
        for name, old, new in differences(copy or config, config):
            change = f"has {name} = {shown(new)}, but the run was trained with {shown(old)}"
            warnings.warn(f"{self.config_file}: {change}; it goes on as the file says", stacklevel=1)
        return config

    def read_config(self) -> TrainConfig:
        header = archives.read_json(existing(self.config_file), "run")
        with archives.reading(self.config_file, "run"):
            return _config_from(header)

    def read_checkpoint(self) -> Checkpoint | None:
        """None for a run that has saved nothing. One that has results never begins again over them."""
        if not self._has_results():
            return None
        try:
            return Checkpoint.load(existing(self.checkpoint_file))
        except InputError as error:
            raise self._dead_end(error) from None

    def read_history(self, checkpoint: Checkpoint | None) -> tuple[History, str | None]:
        """All that is known of the history, and what is wrong with history.csv, if anything."""
        found, steps = content_of(self.history_file), checkpoint.status.steps if checkpoint else math.inf
        if checkpoint and checkpoint.copies:
            history, whole = History.from_csv(checkpoint.copies.history), found == checkpoint.copies.history
        else:
            history = History.from_csv(found, steps)
            whole = found == history.as_csv() and steps in (history.steps, math.inf)
        return history, None if whole else fault_of(self.history_file)

    def history_fault(self) -> str | None:
        """For those who only read history.csv: what is wrong with it, if a run wrote it, and what to do."""
        try:
            checkpoint = Checkpoint.load(self.checkpoint_file)
        except InputError:
            checkpoint = None
        in_run = any(path.exists() for path in (self.config_file, self.checkpoint_file, self.policy_file))
        if not in_run or not (fault := self.read_history(checkpoint)[1]):
            return None
        if checkpoint and checkpoint.copies:
            return f"{fault}; {RESTORE_ADVICE}"
        return f"{fault}; put back a copy, or see the same figures in {self.log_folder}"

    def _has_results(self) -> bool:
        files = self.checkpoint_file, self.policy_file, self.model_file, self.history_file
        return any(path.exists() for path in files)

    def _dead_end(self, error: InputError) -> InputError:
        advice = "To resume, mend it or put back a copy; or start a new run in another folder"
        with suppress(InputError):
            NetworkPolicy.load(self.policy_file)
            advice += f". {POLICY_FILE} is whole, and eval and watch can use it"
        return InputError(f"{error}. {advice}")


def existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(fault_of(path))
    return path


def fault_of(path: Path) -> str:
    """For a file that does not hold what it should."""
    return f"{path}: {'is damaged, changed or out of date' if path.exists() else 'is missing'}"


def content_of(path: Path) -> bytes:
    """Nothing, if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError:
        return b""


def config_header(config: TrainConfig) -> archives.Header:
    """What config.json holds."""
    return {
        "slipangle_version": importlib.metadata.version("slipangle"),
        "env_id": find_task(config.task).env_id,
        "config": config.model_dump(mode="json"),
    }


def _config_from(header: archives.Header) -> TrainConfig:
    config = TrainConfig(**header["config"])
    env_id = stored_env_id(config.task, header.get("env_id"))
    if find_task(config.task).env_id != env_id:
        raise InputError(f"task = {shown(config.task)} is not the run's env id, {shown(env_id)}")
    # Settings that the env has gained since the run began take their defaults.
    return config.model_copy(update={"env": env_values(env_id, config.env)})


def _is_leftover(path: Path) -> bool:
    """Whether this is all that a trainer left when it was killed before it had stored anything."""
    return path.name == LOCK_NAME or is_draft(path)
