"""NumPy arrays of points, and .npy files."""

import io
import tokenize
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.formats.columns import Columns, check_count
from slipangle.physics.tracks.formats.headers import given_titles, read_titles
from slipangle.physics.tracks.formats.unnamed import name_columns

MAX_COLUMNS = 32


def npy_array(data: bytes) -> NDArray[Any]:
    try:
        return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
    except (ValueError, EOFError, MemoryError, SyntaxError, tokenize.TokenError):
        raise InputError("is cut short, or holds pickled objects; save a plain array of numbers") from None


def read_npy(data: bytes, names: str | None) -> Columns:
    return read_array(npy_array(data), names)


def read_array(array: NDArray[Any], names: str | None) -> Columns:
    if array.ndim != 2 or not 2 <= array.shape[1] <= MAX_COLUMNS or array.dtype.kind not in "fiu":
        raise InputError(
            f"has shape {array.shape} and type {array.dtype}; expected numbers, one row per point, such as "
            "(N, 2), (N, 3) or (N, 6)"
        )
    check_count(len(array))
    table = np.array(array, np.float64)
    if len(wrong := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise InputError(f"index {wrong[0]}: {table[wrong[0]].tolist()} must be finite numbers")
    titles = (
        name_columns(table, asks_of_three=False) if names is None else given_titles(names, table.shape[1])
    )
    values = {name: unit * table[:, place] for place, (name, unit) in reversed(read_titles(titles).items())}
    return Columns(values, np.arange(len(table)), "index")
