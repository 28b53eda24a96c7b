"""A recording as one Parquet file."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from slipangle.physics.common.errors import InputError

Notes = dict[str, str]
"""What the file's key-value metadata holds."""

HEADER, SEEDS, TRACK = "slipangle", "slipangle.seeds", "slipangle.track."
GROUP_ROWS, GROUP_BYTES = 50_000, 2**26
"""Rows are compressed together, and so are in memory together, until either is reached."""


def write_parquet(pieces: Iterable[Any], file: BinaryIO) -> None:
    """Join Arrow tables, and the notes that they carry."""
    notes: Notes = {}
    groups = _groups(_noting(pieces, notes))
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


def _noting(pieces: Iterable[Any], notes: Notes) -> Iterator[Any]:
    """Pass the pieces on, and move their notes to `notes`."""
    seeds = []
    for piece in pieces:
        notes |= {key.decode(): text.decode() for key, text in (piece.schema.metadata or {}).items()}
        seeds += json.loads(notes.pop(SEEDS))
        yield piece.replace_schema_metadata()
    notes[SEEDS] = json.dumps(seeds)


def _groups(pieces: Iterable[Any]) -> Iterator[Any]:
    waiting, rows, size = [], 0, 0
    for piece in pieces:
        waiting.append(piece)
        rows, size = rows + piece.num_rows, size + piece.nbytes
        if rows >= GROUP_ROWS or size >= GROUP_BYTES:
            yield pa.concat_tables(waiting)
            waiting, rows, size = [], 0, 0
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
