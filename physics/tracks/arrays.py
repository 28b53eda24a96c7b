"""Tracks as NumPy arrays and .npy files."""

import io
import tokenize
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.errors import InputError
from slipangle.physics.tracks.survey import Columns, check_count, name_columns


def read_npy(data: bytes) -> Columns:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError, tokenize.TokenError):
        raise InputError("is cut short, or holds pickled objects; save a plain array of numbers") from None
    return read_array(array)


def read_array(array: NDArray[Any]) -> Columns:
    if array.ndim != 2 or not 2 <= array.shape[1] <= 6 or array.dtype.kind not in "fiu":
        raise InputError(
            f"has shape {array.shape} and type {array.dtype}; expected numbers, one row per point, such as "
            "(N, 2), (N, 3) or (N, 6)"
        )
    check_count(len(array))
    table = np.array(array, np.float64)
    if len(wrong := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise InputError(f"index {wrong[0]}: {table[wrong[0]].tolist()} must be finite numbers")
    return Columns(dict(zip(name_columns(table), table.T, strict=True)), np.arange(len(table)), "index")
