"""The public recorder: checks its arguments, listens to a batch, and hands rows to the journal."""

import atexit
import base64
import json
import os
import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from slipangle.envs.core.batch import NO_LIMIT, Batch, Flags, Step
from slipangle.envs.core.observer import Observations
from slipangle.envs.interfaces.shared import find_batch
from slipangle.envs.recording.columns import ALWAYS, PROPS, Columns
from slipangle.envs.recording.header import describe
from slipangle.envs.recording.rows import RowMaker, Rows
from slipangle.envs.render.scene import STANDING_SIGNALS
from slipangle.physics.common.errors import InputError, check_choice, check_rows, import_extra, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.simd import Matrix
from slipangle.physics.terrains.loading import ground_to_bytes
from slipangle.physics.tracks.track import check_flag

FLUSH_ROWS, FLUSH_STEPS, FLUSH_SECONDS, FLUSH_BYTES = 10_000, 250, 2.0, 2**25
"""Rows go to disk when any of these is reached. That bounds memory, and what a killed process loses."""


class Recorder:
    """Writes every step of an env to a Parquet file, from now until it is closed.

    Args:
        env: From `gymnasium.make`, `gymnasium.make_vec` or `make_sb3_env`, wrapped or not. Go on using it
            as before. To keep the seed, make the recorder before the reset.
        path: Ends in .parquet.
        rows: Indices or a mask of the rows of a vector env to record; by default all. Each brings
            every car of its race.
        signals: Names from `telemetry()` to record beside the car's pose; by default all.
        observations: Whether to record them too, as the env gives them to any wrapper.
        overwrite: Whether to replace a file that exists. It stays until the new one is whole.
    """

    def __init__(
        self,
        env: Any,
        path: str | os.PathLike[str],
        *,
        rows: ArrayLike | None = None,
        signals: Iterable[str] | None = None,
        observations: bool = False,
        overwrite: bool = False,
    ) -> None:
        import_extra("pyarrow", "analysis")
        from slipangle.envs.recording.journal import Journal

        if not isinstance(overwrite, int | np.integer | np.bool_ | None):
            raise InputError(f"overwrite = {shown(overwrite)} must be True or False")
        check_flag("observations", observations)
        self.path, batch = _checked_path(path), find_batch(env)
        chosen = _checked_rows(rows, batch), _checked_signals(signals, batch)
        maker = RowMaker(batch, *chosen, _limit_of(env), observations)
        self._listener: _Listener | None = _Listener(maker, Journal(self.path.absolute(), overwrite))
        batch.listeners.append(self._listener)
        atexit.register(self.close)

    def close(self) -> None:
        """Stop recording and write the file. If the env took no step, there is none."""
        listener, self._listener = self._listener, None
        atexit.unregister(self.close)
        if listener is not None:
            listener.close()
            if not listener.progress.end and listener.is_own_process():
                warnings.warn(f"{self.path} was not written: the env took no step", stacklevel=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


@dataclass
class _Progress:
    """Replaced in one assignment after each flush, so that an interrupt neither drops nor repeats rows."""

    end: int = 0
    """Bytes of the journal that are whole."""
    tracks: frozenset[int] = frozenset()
    waiting: list[Rows] = field(default_factory=list)
    row_count: int = 0
    size: int = 0
    since: float = field(default_factory=time.monotonic)


class _Listener:
    def __init__(self, maker: RowMaker, journal: Any) -> None:
        self._maker, self._journal, self._process = maker, journal, os.getpid()
        self._settings = maker.batch.settings
        self.progress = _Progress()

    def is_own_process(self) -> bool:
        """A forked copy shares the open journal, and must leave it alone."""
        return os.getpid() == self._process

    def on_reset(self, chosen: Flags, seeds: Sequence[int | None], seen: Observations) -> None:
        self._maker.reset(chosen, seeds, seen)

    def on_step(self, actions: Matrix, step: Step) -> None:
        if not self.is_own_process():
            return
        progress, rows = self.progress, self._maker.step(actions, step)
        if count := len(rows.columns["env"]):
            progress.waiting.append(rows)
            progress.row_count += count
            progress.size += sum(values.nbytes for values in rows.columns.values())
            progress.size += sum(map(len, rows.columns.get(PROPS, ())))
        full = progress.row_count >= FLUSH_ROWS or len(progress.waiting) >= FLUSH_STEPS
        if full or progress.size >= FLUSH_BYTES or time.monotonic() - progress.since >= FLUSH_SECONDS:
            self._flush()

    def close(self) -> None:
        self._maker.batch.listeners.remove(self)
        try:
            if self.is_own_process():
                self._flush()
                self._journal.finish()
        finally:
            self._journal.abandon()

    def _flush(self) -> None:
        from slipangle.envs.recording.storage import HEADER, SEEDS, TRACK

        done, batch = self.progress, self._maker.batch
        if not done.waiting:
            return
        columns = self._maker.watched.split(_joined([rows.columns for rows in done.waiting]))
        tracks = frozenset(np.unique(columns["track_index"]).tolist())
        notes = {SEEDS: json.dumps([seed for rows in done.waiting for seed in rows.seeds])}
        for index in tracks - done.tracks:
            notes[f"{TRACK}{index}"] = base64.b64encode(ground_to_bytes(batch.fleet.tracks[index])).decode()
        if not done.end:
            notes[HEADER] = describe(batch, self._settings, self._maker.watched, columns)
        self.progress = _Progress(self._journal.write(done.end, columns, notes), done.tracks | tracks)


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _checked_path(name: object) -> Path:
    if (path := user_path("path", name)).suffix.lower() != ".parquet":
        raise InputError(f"path = {shown(name, 300)} must be a file name that ends in .parquet")
    return path


def _limit_of(env: Any) -> int:
    """The step limit that a single env leaves to Gymnasium's `TimeLimit` wrapper."""
    spec = env.spec if isinstance(env, gymnasium.Env) else None
    return (spec and spec.max_episode_steps) or NO_LIMIT


def _checked_rows(rows: ArrayLike | None, batch: Batch) -> Any:
    if not len(checked := np.unique(check_rows(rows, batch.num_envs))):
        raise InputError(f"rows = {shown(rows)} must choose at least one row")
    return checked


def _checked_signals(signals: Iterable[str] | None, batch: Batch) -> tuple[str, ...]:
    if signals is not None and not np.iterable(signals):
        raise InputError(f"signals = {shown(signals)} must list names of signals")
    known = batch.signal_names
    chosen = known if signals is None else [signals] if isinstance(signals, str) else signals
    checked = [check_choice("signals", name, known) for name in chosen]
    always = (*ALWAYS, *STANDING_SIGNALS * (batch.fleet.seating.grid > 1))
    return tuple(dict.fromkeys([*(name for name in always if name in known), *checked, *batch.fleet.drawn]))
