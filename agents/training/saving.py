"""Keeps a run's files in step with its checkpoint.

The checkpoint is saved first, and the others follow from it. So after a kill, damage or a lock, a file that
does not match the checkpoint is written again. What stood in its place is renamed, and never overwritten.
"""

import io
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from slipangle.agents.training.checkpoints import Checkpoint, Copies, Status
from slipangle.agents.training.config import TrainConfig
from slipangle.agents.training.history import EventLog, History, Row
from slipangle.agents.training.run_folder import RunFolder, config_header, content_of, fault_of
from slipangle.agents.training.selection import Choice
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics.common import archives
from slipangle.physics.common.errors import InputError
from slipangle.physics.common.writing import WriteError, replacing, writing

Write = Callable[[Path], object]


class Saver:
    """The caller holds the folder's lock."""

    def __init__(self, folder: RunFolder, config: TrainConfig) -> None:
        self._folder, self._config = folder, config_header(config)
        self._history, self._events = History(), EventLog(folder.log_folder)
        self._due: dict[Path, Write] = {}
        """Files that are still to be written."""
        self._faults: dict[Path, str] = {}
        """Those of them that were found wrong, with what to tell the user."""
        self._failures: dict[Path, WriteError] = {}
        """Those whose last write failed."""
        self._model_checksum: int | None = None

    def take_up(self, checkpoint: Checkpoint, choice: Choice, model: bytes | None) -> None:
        """Go on from a checkpoint. The next `save` mends the files that do not match it."""
        folder, copies = self._folder, checkpoint.copies
        try:
            folder.read_config()
        except InputError as error:
            self._faults[folder.config_file] = f"{error}; it is restored from the checkpoint"
        self._history, fault = folder.read_history(checkpoint)
        if fault:
            remedy = "it is restored from the checkpoint" if copies else "it goes on from its whole rows"
            self._faults[folder.history_file] = f"{fault}; {remedy}"
        self.keep(choice.policy, model)
        if choice.fault:
            self._faults[folder.policy_file] = choice.fault
        else:
            del self._due[folder.policy_file]
        if model is not None and folder.model_file.exists():
            self._take_up_model(copies, choice.as_before)

    def _take_up_model(self, copies: Copies | None, same_policy: bool) -> None:
        """A sound model.zip stays, since one made now would have a later critic."""
        checksum = zlib.crc32(found := content_of(path := self._folder.model_file))
        sound = checksum == copies.model_checksum if copies else _is_whole_zip(found)
        if sound and same_policy:
            self._model_checksum = checksum
            del self._due[path]
        else:
            fault = f"{path}: is whole, but its policy is not the one now kept" if sound else fault_of(path)
            self._faults[path] = f"{fault}; it is made again from the run's policy"

    def save_config(self) -> None:
        self._due[self._folder.config_file] = lambda path: archives.write_json(path, "run", self._config)
        self._write_due(self._folder.config_file)

    def log(self, status: Status, figures: Row) -> None:
        self._history.add(status.steps, status.seconds, figures)
        self._attempt(self._folder.log_folder, lambda _: self._events.add(status.steps, figures))

    def keep(self, policy: NetworkPolicy, model: bytes | None) -> None:
        """Make this the run's policy, from the next `save` on."""
        self._policy, self._model_checksum = policy, None if model is None else zlib.crc32(model)
        if model is not None:
            self._due[self._folder.model_file] = _writer(model)
        self._due[self._folder.policy_file] = policy.save

    def save(self, status: Status, tracks: str | None, learner: archives.Arrays) -> None:
        """A checkpoint may fail once. After that, learning on would only put more work at risk."""
        path, history = self._folder.checkpoint_file, self._history.as_csv()
        copies = Copies(self._config, self._policy, history, self._model_checksum)
        failed_before = path in self._failures
        self._due[path] = Checkpoint(status, tracks, learner, copies).save
        self._due[self._folder.history_file] = _writer(history)
        self._write_due(path, *(other for other in self._due if other != path))
        if failed_before:
            self._require(path, "the run has stopped, and --resume goes on from the last checkpoint")

    def finish(self) -> None:
        """No sitting ends well without its checkpoint and its policy on disk."""
        self._write_due(*self._due)
        self._require(self._folder.checkpoint_file, "--resume goes on from the last checkpoint")
        self._require(self._folder.policy_file, "the checkpoint has a copy, which --resume restores")

    def _require(self, path: Path, advice: str) -> None:
        if error := self._failures.get(path):
            raise WriteError(f"{error}; {advice}") from error

    def _write_due(self, *paths: Path) -> None:
        for path in paths:
            if self._attempt(path, self._due[path]):
                del self._due[path]

    def _attempt(self, path: Path, write: Write) -> bool:
        """Returns whether it worked. Another program may hold a file, which is no reason to stop learning."""
        try:
            if path in self._faults:
                old = f", and the old one is now {_set_aside(path).name}" if path.exists() else ""
                warnings.warn(self._faults.pop(path) + old, stacklevel=1)
            write(path)
        except WriteError as error:
            if path not in self._failures:
                advice = "training goes on, and tries again later. Close any program that has it open"
                warnings.warn(f"{error}; {advice}", stacklevel=1)
            self._failures[path] = error
            return False
        self._failures.pop(path, None)
        return True


def _set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.old-{number}{path.suffix}") for number in itertools.count(1))
    with writing(path):
        return path.rename(next(name for name in names if not name.exists()))


def _writer(content: bytes) -> Write:
    def write(path: Path) -> None:
        with replacing(path) as file:
            file.write(content)

    return write


def _is_whole_zip(content: bytes) -> bool:
    with suppress(InputError), archives.reading("model.zip", "model"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        # Once its end is cut off, a zip file opens as the last one that is stored within it.
        return any(entry.header_offset == 0 for entry in archive.infolist()) and archive.testzip() is None
    return False
