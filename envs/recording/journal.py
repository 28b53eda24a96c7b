"""A recording while it grows.

Parquet is unreadable until its footer is written, so a process that is killed would leave nothing. The
journal is a row of pieces, each an Arrow stream behind its size and checksum, of which all but a torn last
one can be read.
"""

import io
import itertools
import struct
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from slipangle.envs.recording.columns import Columns
from slipangle.envs.recording.storage import Notes, write_parquet
from slipangle.physics.common.errors import InputError, blaming
from slipangle.physics.common.locks import abandoned, create_held, is_at, remove_held
from slipangle.physics.common.writing import prepare, replacing, writing

SUFFIX = ".unfinished"
_MARK, _HEAD = b"SLJ1", struct.Struct("<4sqqI")
"""Before each piece: the mark, its size, that negated so that a wrong size is not taken for a tear, a CRC."""
_ARROW_START, _ARROW_END = b"\xff" * 4, b"\xff" * 4 + bytes(4)


def journal_of(path: Path) -> Path:
    return path.with_name(path.name + SUFFIX)


class Journal:
    """Claims `path` at once, takes rows piece by piece, and fills `path` when it is finished."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self._target, self._path, self._overwrite = path, journal_of(path), overwrite
        prepare(path)
        with writing(path):
            if path.exists() and not overwrite:
                raise InputError(
                    f"{path} exists; choose another name, or replace it with overwrite=True or --overwrite"
                )
            self._make_way()
            self._file = create_held(self._path)

    def write(self, start: int, columns: Columns, notes: Notes) -> int:
        """Write a piece from byte `start`, over any that was cut short there, and return its end."""
        piece, sink = pa.table(columns, metadata=notes), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, piece.schema) as stream:
            stream.write_table(piece)
        data = sink.getvalue()
        with writing(self._path):
            self._file.truncate(self._file.seek(start))
            self._file.writelines([_HEAD.pack(_MARK, len(data), -len(data), zlib.crc32(data)), data])
            self._file.flush()
        return self._file.tell()

    def finish(self) -> None:
        """Write the Parquet file, if there are rows. Should that fail, the journal stays."""
        if not is_at(self._file, self._path):
            return  # a later recorder was told to overwrite this one
        if self._file.seek(0, io.SEEK_END):
            if self._target.exists() and not self._overwrite:
                raise InputError(f"{self._target} appeared meanwhile; the recording is in {self._path}")
            with replacing(self._target) as file, blaming(self._path):
                write_parquet(pieces := Pieces(self._file), file)
                if pieces.damaged or pieces.end < self._file.seek(0, io.SEEK_END):
                    raise InputError(f"is damaged after {pieces.rows:,} rows, which load_recording reads")
        remove_held(self._file, self._path)

    def abandon(self) -> None:
        """Let go of the journal, and leave it on disk."""
        with writing(self._path):
            self._file.close()

    def _make_way(self) -> None:
        """Clear the journal's name. Rows that a killed recorder left there are kept under another."""
        with abandoned(self._path) as killed:
            if killed and self._path.stat().st_size:
                kept = self._path.rename(self._spare_name())
                warnings.warn(f"{self._path} was left by a killed recorder, and is now {kept}", stacklevel=4)
            elif killed or self._overwrite:
                self._path.unlink(missing_ok=True)
            elif self._path.exists():
                raise InputError(f"{self._path} exists, and its recorder is still open; choose another name")

    def _spare_name(self) -> Path:
        targets = (self._target.with_stem(f"{self._target.stem}-killed-{n}") for n in itertools.count(1))
        return next(journal_of(each) for each in targets if not (each.exists() or journal_of(each).exists()))


class Pieces:
    """The tables in a journal, up to its end, a torn last piece, or damage."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.seek(0, io.SEEK_END)
        self.rows, self.end, self.damaged = 0, 0, False
        """Of those read so far: their rows, the byte after them, and whether what follows is damaged."""

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        read = self._bare if self._file.read(len(_ARROW_START)) == _ARROW_START else self._checked
        self._file.seek(0)
        while self.end < self._size and (piece := read()) is not None:
            self.rows, self.end = self.rows + piece.num_rows, self._file.tell()
            yield piece

    def _checked(self) -> Any:
        if self._size - self.end < _HEAD.size:
            return None
        mark, size, negated, checksum = _HEAD.unpack(self._file.read(_HEAD.size))
        self.damaged = mark != _MARK or size != -negated
        if self.damaged or self._file.tell() + size > self._size:
            return None
        self.damaged = zlib.crc32(data := self._file.read(size)) != checksum
        return None if self.damaged else pa.ipc.open_stream(data).read_all()

    def _bare(self) -> Any:
        """Release 0.1.0 wrote the streams alone, so only damage to their structure shows."""
        try:
            (piece := pa.ipc.open_stream(self._file).read_all()).validate(full=True)
            if piece.num_rows:
                return piece
        except (pa.ArrowException, OSError, MemoryError) as error:
            if getattr(error, "errno", None):  # the disk failed; Arrow's own errors have no number
                raise
        stopped_early = self._file.tell() < self._size
        self._file.seek(max(self._size - len(_ARROW_END), 0))
        self.damaged = stopped_early or self._file.read(len(_ARROW_END)) == _ARROW_END
        return None
