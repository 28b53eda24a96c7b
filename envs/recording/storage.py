"""A recording on disk: a journal while it grows, and then one Parquet file.

Parquet is unreadable until its footer is written, so a process that is killed would leave nothing. The
journal is a row of whole Arrow streams, of which all but a torn last one can be read.
"""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from slipangle.envs.recording.columns import Columns
from slipangle.physics.common.errors import InputError
from slipangle.physics.common.writing import replacing

Notes = dict[str, str]
"""What the file's key-value metadata holds."""

JOURNAL_SUFFIX = ".unfinished"
HEADER, SEEDS, TRACK = "slipangle", "slipangle.seeds", "slipangle.track."
GROUP_ROWS = 50_000
"""Rows that are compressed together, and so are in memory together."""


def journal_of(path: Path) -> Path:
    return path.with_name(path.name + JOURNAL_SUFFIX)


class Journal:
    """Claims `path` at once, takes rows piece by piece, and fills `path` when it is finished."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self._target, self._path, self._overwrite = path, journal_of(path), overwrite
        try:
            self._claim()
            self._file = self._path.open("x+b")
        except OSError as error:
            reason = f"{error.filename} is a file" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"cannot write the recording {path}: {reason}") from None

    def write(self, start: int, columns: Columns, notes: Notes) -> int:
        """Write a piece from byte `start`, over any that was cut short there, and return its end."""
        piece = pa.table(columns, metadata=notes)
        self._file.truncate(self._file.seek(start))
        with pa.ipc.new_stream(self._file, piece.schema) as stream:
            stream.write_table(piece)
        self._file.flush()
        return self._file.tell()

    def finish(self) -> None:
        """Write the Parquet file, if there are rows. Should that fail, the journal stays."""
        with self._file as journal:
            if not (self._path.exists() and os.path.samestat(self._path.stat(), os.fstat(journal.fileno()))):
                return  # a later recorder was told to overwrite this one
            if journal.seek(0, os.SEEK_END):
                if self._target.exists() and not self._overwrite:
                    raise InputError(f"{self._target} appeared meanwhile; the recording is in {self._path}")
                journal.seek(0)
                with replacing(self._target) as file:
                    convert(journal, file)
        self._path.unlink()

    def abandon(self) -> None:
        """Let go of the journal, and leave it on disk."""
        self._file.close()

    def _claim(self) -> None:
        if self._target.is_dir():
            raise InputError(f"cannot write the recording {self._target}: it is a folder")
        self._target.parent.mkdir(parents=True, exist_ok=True)
        if self._overwrite:
            self._path.unlink(missing_ok=True)
        for path in self._target, self._path:
            if path.exists() and not self._overwrite:
                raise InputError(f"{path} exists; choose another name, remove it, or ask to overwrite it")


def convert(journal: BinaryIO, file: Any) -> None:
    """Write the whole pieces of a journal as Parquet."""
    notes: Notes = {}
    groups = _groups(_noting(_pieces(journal), notes))
    if (group := next(groups, None)) is None:
        raise InputError("is damaged, or was cut off before its first rows")
    schema = _described(group.schema, json.loads(notes[HEADER])["units"])
    fractions = [field.name for field in schema if pa.types.is_floating(field.type)]
    with pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        use_byte_stream_split=fractions,
        use_dictionary=[name for name in schema.names if name not in fractions],
        write_statistics=["env", "episode", "step"],
        write_page_checksum=True,
    ) as writer:
        while group is not None:
            writer.write_table(group)
            group = next(groups, None)
        writer.add_key_value_metadata(notes)


def _pieces(journal: BinaryIO) -> Iterator[Any]:
    while True:
        try:
            piece = pa.ipc.open_stream(journal).read_all()
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None):  # the disk failed; Arrow's own errors have no number
                raise
            return
        if piece.num_rows:
            yield piece


def _noting(pieces: Iterable[Any], notes: Notes) -> Iterator[Any]:
    """Pass the pieces on, and move their notes to `notes`."""
    seeds = []
    for piece in pieces:
        notes |= {key.decode(): text.decode() for key, text in (piece.schema.metadata or {}).items()}
        seeds += json.loads(notes.pop(SEEDS))
        yield piece.replace_schema_metadata()
    notes[SEEDS] = json.dumps(seeds)


def _groups(pieces: Iterable[Any]) -> Iterator[Any]:
    waiting, rows = [], 0
    for piece in pieces:
        waiting.append(piece)
        rows += piece.num_rows
        if rows >= GROUP_ROWS:
            yield pa.concat_tables(waiting)
            waiting, rows = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def _described(schema: Any, units: dict[str, str]) -> Any:
    """With the units on each field, and where pandas looks for `DataFrame.attrs`."""
    fields = [field.with_metadata({"unit": units[field.name]}) for field in schema]
    return pa.schema(fields, {"PANDAS_ATTRS": json.dumps({"units": units})})


def read_notes(data: bytes) -> Notes:
    stored = pq.read_metadata(pa.BufferReader(data)).metadata or {}
    return {key.decode(): text.decode() for key, text in stored.items()}


def read_table(data: bytes, columns: list[str] | None, filters: Any) -> Any:
    source = pa.BufferReader(data)
    return pq.read_table(
        source, columns=columns, filters=filters, page_checksum_verification=True
    ).to_pandas()
