"""Errors that a user can mend, and the checks that raise them."""

import difflib
import importlib
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray


class InputError(ValueError):
    """A wrong argument, action or file. The message names the field, the value and what is allowed."""

    def __str__(self) -> str:
        return legible(super().__str__())


class UnknownArgumentError(InputError, TypeError):
    """Libraries such as TorchRL try an argument, and take Python's own error and words to mean no."""


class NetworkError(ConnectionError):
    """The other side cannot be reached, has refused, has sent what makes no sense, or is in another state."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the line that installs it."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name or module} is not installed; get it with: pip install 'slipangle[{extra}]'"
        ) from error


@contextmanager
def blaming(source: object, kind: type[Exception] = InputError) -> Iterator[None]:
    """Put the name of a file, a place in one or a value before the message of an error of this kind."""
    try:
        yield
    except kind as error:
        raise kind(f"{source}: {error}") from None


def legible(text: str) -> str:
    """With a mark for each byte of a file name that is not text, since libraries and fonts refuse those."""
    return re.sub("[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)


def shown(value: object, limit: int = 80) -> str:
    """A value as a message quotes it: on one line, and cut short if it is long."""
    text = " ".join(repr(value.item() if isinstance(value, np.generic) else value).split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def suggestion(name: object, allowed: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest one, then all that are allowed."""
    names = list(allowed)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    return (f"did you mean {nearest[0]!r}? " if nearest else "") + f"allowed: {', '.join(names)}"


def check_choice(field: str, value: object, allowed: Iterable[str]) -> str:
    """Return `value` if it is one of the allowed names."""
    names = list(allowed)
    if not isinstance(value, str) or value not in names:
        raise InputError(f"{field} = {shown(value)} is unknown; {suggestion(value, names)}")
    return value


def check_named(field: str, value: object) -> None:
    """That `value` is a dict with names for keys."""
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise InputError(f"{field} = {shown(value)} must be a dict whose keys are names")


def check_integer(field: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int if it is a whole number from `low` to `high`."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        whole = int(value)
        if low <= whole and (high is None or whole <= high):
            return whole
    span = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{field} = {shown(value)} must be a whole number {span}")


def check_numbers(
    field: str, value: Any, shape: tuple[int, ...], low: float = -np.inf, high: float = np.inf
) -> NDArray[np.float64]:
    """Return `value` broadcast to `shape`, if it holds finite numbers from `low` to `high`."""
    try:
        array = np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{field} = {shown(value)} must hold numbers") from None
    try:
        spread = np.broadcast_to(array, shape)
    except ValueError:
        wanted = f"shape {shape}, or one that broadcasts to it" if shape else "one number"
        raise InputError(f"{field} has shape {array.shape}; expected {wanted}") from None
    wrong = ~(np.isfinite(array) & (array >= low) & (array <= high))
    if wrong.any():
        place = str([int(index) for index in np.argwhere(wrong)[0]]) if array.ndim else ""
        span = "" if np.isinf([low, high]).all() else f" from {low:g} to {high:g}"
        found = array[wrong][0] if array.ndim else value
        raise InputError(f"{field}{place} = {shown(found)} must be a finite number{span}")
    return spread


def check_indices(field: str, value: Any, shape: tuple[int, ...], count: int) -> NDArray[np.intp]:
    """Return `value` broadcast to `shape`, if it holds whole numbers from 0 to below `count`."""
    array = check_numbers(field, value, shape, 0, count - 1)
    if np.asarray(value).dtype == bool or (array % 1).any():
        raise InputError(f"{field} = {shown(value)} must hold whole numbers from 0 to {count - 1}")
    return array.astype(np.intp)


def check_rows(rows: Any, count: int) -> NDArray[np.intp]:
    """Row numbers from indices or a mask. None is all `count` of them."""
    try:
        given = np.arange(count) if rows is None else np.asarray(rows)
    except ValueError:
        raise InputError(f"rows = {shown(rows)} must be row numbers or a mask") from None
    if given.dtype == bool and given.shape == (count,):
        return np.flatnonzero(given)
    return check_indices("rows", given if rows is None else rows, (given.size,), count)
