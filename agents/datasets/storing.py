"""A dataset in Minari's folder, which opens at any time with the episodes that have reached it."""

import itertools
import json
import re
import shutil
import time
import uuid
from pathlib import Path
from typing import Any

import minari
import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import gen_dataset_id, parse_dataset_id
from minari.dataset.minari_storage import METADATA_FILE_NAME, MinariStorage
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from slipangle.agents.datasets.episodes import Episode
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.common.writing import replacing, writing

FLUSH_STEPS, FLUSH_SECONDS = 20_000, 5.0
"""Episodes go to disk when either is reached. That bounds memory, and what a killed process loses."""
DATA = "data"


def check_name(name: Any, overwrite: bool) -> None:
    """That a dataset may be written under this name."""
    try:
        parse_dataset_id(name)
    except (TypeError, ValueError):  # Minari fails with the first where the version is missing
        like = f"{name}-v0" if re.fullmatch(r"[-\w]+", str(name)) else "racing/expert-v0"
        form = f"must be a Minari id, with a version and any namespace of 2 letters or more, such as {like!r}"
        raise InputError(f"out = {shown(name)} {form}; MINARI_DATASETS_PATH chooses the folder") from None
    with writing(folder := get_dataset_path(name)):
        if folder.exists() and not (folder / DATA).is_dir():
            raise InputError(f"{folder} exists, and is no dataset; choose another name")
        if folder.exists() and not overwrite:
            raise InputError(
                f"dataset {name} exists in {folder}; choose another name, or replace it with overwrite=True "
                "or --overwrite"
            )


class Store:
    """One that is to replace another has a spare name until it is finished, so that neither can be lost."""

    def __init__(
        self, name: str, overwrite: bool, spaces: tuple[Space[Any], Space[Any]], spec: EnvSpec | None
    ) -> None:
        self._wanted, self.name = name, _spare_name(name) if overwrite and _exists(name) else name
        self.steps, self.episodes = 0, 0
        """On disk."""
        self._waiting: list[Episode] = []
        self._waiting_steps, self._since = 0, time.monotonic()
        with writing(self.folder):
            if (namespace := parse_dataset_id(name)[0]) and namespace not in list_local_namespaces():
                create_namespace(namespace)
            self.folder.mkdir()  # fails if another process was quicker
            self._storage = MinariStorage.new(self.folder / DATA, *spaces, spec, jpeg_encoding=False)
        self.describe({"dataset_id": self.name, "minari_version": minari.__version__, "dataset_size": 0.0})

    @property
    def folder(self) -> Path:
        return Path(get_dataset_path(self.name)).absolute()  # Minari cannot write by a relative path

    def describe(self, metadata: dict[str, Any]) -> None:
        with writing(self.folder):
            self._storage.update_metadata(metadata)

    def add(self, episode: Episode) -> None:
        self._waiting.append(episode)
        self._waiting_steps += len(episode.rewards)
        if self._waiting_steps >= FLUSH_STEPS or time.monotonic() - self._since >= FLUSH_SECONDS:
            self._flush()

    def close(self, steps: int) -> None:
        """With all of `steps` it is finished, and with none it is removed."""
        self._flush()
        with writing(self.folder):
            if not self.episodes:
                shutil.rmtree(self.folder)
            elif self.steps == steps and self.name != self._wanted:
                self._take_place()

    def _flush(self) -> None:
        episodes, self._waiting, self._waiting_steps, self._since = self._waiting, [], 0, time.monotonic()
        if not episodes:
            return
        notes = [{"end_reason": each.end_reason, "rewards_sum": each.rewards.sum()} for each in episodes]
        with writing(self.folder):
            self._storage.update_episodes(map(_buffer, episodes))
            first, self.episodes = self.episodes, self.episodes + len(episodes)
            self.steps += sum(len(each.rewards) for each in episodes)
            self._storage.update_episode_metadata(notes, range(first, self.episodes))

    def _take_place(self) -> None:
        target = Path(get_dataset_path(self._wanted))
        old = target.with_name(f".replaced-{uuid.uuid4().hex}")
        metadata = MinariStorage.read_raw_metadata(self.folder / DATA) | {"dataset_id": self._wanted}
        with replacing(self.folder / DATA / METADATA_FILE_NAME) as file:  # Minari has no way to rename
            file.write(json.dumps(metadata).encode())
        if target.exists():
            target.rename(old)
        self.folder.rename(target)
        self.name = self._wanted
        shutil.rmtree(old, ignore_errors=True)


def _exists(name: str) -> bool:
    return bool(get_dataset_path(name).exists())


def _spare_name(name: str) -> str:
    namespace, stem, version = parse_dataset_id(name)
    names = (gen_dataset_id(namespace, f"{stem}-unfinished-{count}", version) for count in itertools.count(1))
    return str(next(itertools.filterfalse(_exists, names)))


def _buffer(episode: Episode) -> Any:
    last = np.arange(len(episode.rewards)) == len(episode.rewards) - 1
    arrays: dict[str, Any] = {
        "observations": episode.observations,
        "actions": episode.actions,
        "rewards": episode.rewards,
        "terminations": last & episode.terminated,
        "truncations": last & episode.truncated,
    }
    return EpisodeBuffer(seed=episode.seed, infos={}, **arrays)
